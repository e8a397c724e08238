"""Entry points, and the strict binding of a caller's arrays to their inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from circle_ref.errors import InvalidInputError, require
from circle_ref.model import Model, Tensor, types
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array
from circle_ref.quantization.tensors import TensorSpec

Inputs = Sequence[Any] | Mapping[str, Any] | Array


@dataclass(frozen=True)
class Entry:
    """Subgraph 0 under its tensors' names, or a signature under its own names and in its own order."""

    subgraph: int
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    input_tensors: tuple[Tensor, ...]
    output_tensors: tuple[Tensor, ...]


@dataclass(frozen=True)
class Call:
    inputs: tuple[Array, ...]
    signature: str | None = None
    reset: bool = False
    """Whether the state is reset before this call."""
    is_seeded: bool = False
    """Whether the inputs were made up for a user's model, and so may be to blame if it fails."""


def entry_point(model: Model, signature: str | None = None) -> Entry:
    signatures = {each.signature_key or "": each for each in reversed(model.signature_defs or ())}
    if signature is not None and signature not in signatures:
        known = ", ".join(map(repr, sorted(signatures))) or "none"
        raise InvalidInputError(f"the model has no signature {signature!r}; it has {known}")
    number = 0 if signature is None else signatures[signature].subgraph_index
    require(number < len(model.subgraphs), f"the model has no subgraph {number}")
    graph = model.subgraphs[number]
    inputs, outputs = graph.inputs, graph.outputs
    if signature is not None:
        maps = signatures[signature].inputs or (), signatures[signature].outputs or ()
        inputs, outputs = (tuple(entry.tensor_index for entry in side) for side in maps)
    for index in inputs + outputs:
        require(0 <= index < len(graph.tensors), f"input or output {index} is not one of {len(graph.tensors)} tensors")
    input_tensors, output_tensors = (tuple(graph.tensors[index] for index in side) for side in (inputs, outputs))
    named = (input_tensors, output_tensors) if signature is None else maps
    input_names, output_names = (tuple(each.name or "" for each in side) for side in named)
    return Entry(number, inputs, outputs, input_names, output_names, input_tensors, output_tensors)


def in_order(inputs: Inputs, names: Sequence[str]) -> list[Any]:
    """One item for each name, from a sequence, a mapping by name, or a lone array."""
    expected = f"the model takes {len(names)} inputs ({', '.join(map(repr, names))})"
    if isinstance(inputs, Mapping):
        if len(set(names)) < len(names):
            raise InvalidInputError(f"{expected}, whose names repeat; give them by position")
        if set(inputs) != set(names):
            raise InvalidInputError(f"{expected}, but got {', '.join(map(repr, inputs)) or 'none'}")
        return [inputs[name] for name in names]
    items = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    if len(items) != len(names):
        raise InvalidInputError(f"{expected}, but got {len(items)}")
    return items


def bound_inputs(entry: Entry, inputs: Inputs, quantize: bool = False) -> list[Array]:
    """Private, read-only copies of the inputs, once each has its tensor's type and shape."""
    arrays = []
    for position, item in enumerate(in_order(inputs, entry.input_names)):
        try:
            arrays.append(_checked(item, entry.input_tensors[position], quantize))
        except ValueError as error:
            raise InvalidInputError(f"input {position} ({entry.input_names[position]!r}) {error}") from None
    return arrays


def fits(shape: Shape, declared: Shape) -> bool:
    """Whether a shape is one that a declared shape, with -1 for any size, allows."""
    return len(shape) == len(declared) and all(want in (-1, size) for want, size in zip(declared, shape, strict=True))


def _checked(item: Any, tensor: Tensor, quantize: bool) -> Array:
    dtype, declared = types.dtype_of(tensor.type), tensor.declared_shape
    is_text = tensor.type == "STRING" and (not isinstance(item, np.ndarray) or item.dtype.kind == "S")
    values = np.asarray(item, object if is_text else None)
    needs_quantizing = types.is_float(values.dtype) and types.label_of(tensor).startswith("q")
    if values.dtype.newbyteorder("=") != dtype and not (needs_quantizing and quantize):
        hint = "; to quantize it, give --quantize-inputs, or quantize_inputs=True in Python" if needs_quantizing else ""
        raise ValueError(f"must be {'an array of bytes' if dtype.kind == 'O' else dtype}, not {values.dtype}{hint}")
    if declared is not None and not fits(values.shape, declared):
        raise ValueError(f"must have shape {list(declared)}, not {list(values.shape)}")
    if needs_quantizing:
        if np.isnan(values).any():
            raise ValueError("holds NaN, which has no quantized value")
        with np.errstate(all="ignore"):
            values = TensorSpec(tensor).store(values)
    if dtype.kind == "O" and not all(isinstance(each, bytes) for each in values.flat):
        raise ValueError("must hold bytes objects")
    if tensor.type in ("INT2", "INT4", "UINT4") and values.size:
        low, high = types.range_of(tensor.type)
        if values.min() < low or values.max() > high:
            raise ValueError(f"is {tensor.type} and must lie in {low}..{high}")
    # An MX tensor has no stored form of its own, so its numbers are put on its grid as they come in.
    values = np.array(
        TensorSpec(tensor).store(values) if types.label_of(tensor) in types.MX else values, dtype, order="C"
    )
    values.flags.writeable = False
    return values
