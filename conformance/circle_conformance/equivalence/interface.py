"""Which input or output of the second model stands for which of the first, in what layout and type."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from circle_conformance.equivalence.criteria import Axes, Criteria
from circle_recipes.graph import Call
from circle_ref import InvalidInputError
from circle_ref.inner import Entry, Operand, TensorSpec
from circle_ref.model import Model, Tensor, types
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array

TO_NHWC, TO_NCHW = (0, 2, 3, 1), (0, 3, 1, 2)


def counterparts(names: Sequence[str], others: Sequence[str]) -> list[int]:
    """Where each name stands among the others if both sides use the same names, and otherwise its own position."""
    is_by_name = len(set(names)) == len(names) and set(names) == set(others)
    return [others.index(name) if is_by_name else at for at, name in enumerate(names)]


def permutation(shape: Shape | None, other: Shape | None, stated: Axes | None) -> Axes | None:
    """The transposition between two shapes, if there is one.

    Only a change between NCHW and NHWC is taken for granted, and only if the shapes differ. At most one of the two
    then fits. Any other is more likely a TRANSPOSE that a pass has lost.
    """
    if shape is None or other is None:
        return None
    candidates = [stated] if stated else [TO_NHWC, TO_NCHW] if shape != other else []
    fitting = (axes for axes in candidates if len(axes) == len(shape) and tuple(shape[at] for at in axes) == other)
    return next((axes for axes in fitting if list(axes) != sorted(axes)), None)


def input_permutations(first: Entry, second: Entry, criteria: Criteria) -> list[Axes | None]:
    """For each input of the second model."""
    if len(first.inputs) != len(second.inputs):
        raise InvalidInputError(f"it takes {len(second.inputs)} inputs, and the first takes {len(first.inputs)}")
    return [
        permutation(first.input_tensors[at].declared_shape, tensor.declared_shape, criteria.permute_inputs)
        for at, tensor in zip(counterparts(second.input_names, first.input_names), second.input_tensors, strict=True)
    ]


def translated(call: Call, first: Entry, second: Entry, criteria: Criteria) -> Call:
    """The same call as the second model takes it."""
    permutations = input_permutations(first, second, criteria)
    sources = counterparts(second.input_names, first.input_names)
    inputs = (
        _converted(call.inputs[at], first.input_tensors[at], tensor, axes)
        for at, tensor, axes in zip(sources, second.input_tensors, permutations, strict=True)
    )
    return replace(call, inputs=tuple(inputs), is_seeded=False)


def _converted(values: Array, source: Tensor, target: Tensor, axes: Axes | None) -> Array:
    ours, theirs = TensorSpec(source), TensorSpec(target)
    is_same = (source.type, source.quantization) == (target.type, target.quantization) or ours.stores_like(theirs)
    if is_same or not (stands_for_reals(ours) and stands_for_reals(theirs)):
        return values.transpose(axes) if axes else values
    real = Operand(ours, values).real
    with np.errstate(over="ignore"):
        return theirs.store(real.transpose(axes) if axes else real)


def stands_for_reals(spec: TensorSpec) -> bool:
    return spec.is_encoded or spec.label in types.FLOAT


def numbers(spec: TensorSpec, values: Array) -> Array:
    """Quantized values as the real numbers that they stand for, without rounding. Others stay as they are."""
    if not step_of(spec):
        return values
    scale, zero_point = spec.affine_map(values.shape)
    return np.asarray(scale * (values.astype(np.float64) - zero_point))


def step_of(spec: TensorSpec) -> float:
    """The largest scale of a quantized tensor, and 0 for any other."""
    return float(spec.scales.max(initial=0)) if spec.is_quantized else 0


def lsb_of(model: Model, entry: Entry, position: int) -> float:
    """The step of an output, or of the tensor that it dequantizes."""
    graph, index = model.subgraphs[entry.subgraph], entry.outputs[position]
    for operator in graph.operators:
        if operator.name == "DEQUANTIZE" and operator.outputs == (index,) and operator.inputs:
            return step_of(TensorSpec(graph.tensors[operator.inputs[0]]))
    return step_of(TensorSpec(graph.tensors[index]))
