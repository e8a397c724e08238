"""Inputs for a model whose user gives none."""

import math
from collections.abc import Iterator

import numpy as np

from circle_ref.dispatch.lookup import kernels_of
from circle_ref.dispatch.roles import Role
from circle_ref.entry import entry_point
from circle_ref.execution.locating import at
from circle_ref.execution.plan import constant_bytes
from circle_ref.limits import checked_shape, counting_work, spend
from circle_ref.model import Model, Operator, Subgraph, Tensor, types
from circle_ref.model.findings import Place
from circle_ref.model.types import Array
from circle_ref.quantization.tensors import TensorSpec
from circle_ref.seeded import Stream

_NEEDS_POSITIVE = ("LOG", "POW", "RSQRT", "SQRT")
_POSITIONS = ("axis", "axes", "begin", "ids", "indices", "pos", "start")
_STEPS_PER_DRAW = 8  # one for each byte of the digest


def seeded_inputs(model: Model, *, seed: int = 0, signature: str | None = None) -> list[Array]:
    """Reproducible inputs of the declared types and shapes. A dynamic size takes the one that the file stores.

    Floats lie in -1..1, quantized values span their type, and plain integers are small. An input that
    goes straight into an operator with a narrow domain, such as an index or a radicand, stays inside it.
    """
    entry, arrays = entry_point(model, signature), []
    graph = model.subgraphs[entry.subgraph]
    with counting_work(constant_bytes(model)):
        for position, index in enumerate(entry.inputs):
            with at(Place(model, entry.subgraph, tensor=index)):
                arrays.append(_drawn(graph, index, Stream(f"input {position}, seed {seed}")))
    return arrays


def _drawn(graph: Subgraph, index: int, stream: Stream) -> Array:
    tensor, uses = graph.tensors[index], list(_uses(graph, index))
    spec, shape = TensorSpec(tensor), checked_shape(_shape(tensor))
    spend(_STEPS_PER_DRAW * math.prod(shape))
    is_positive = any(
        operator.name in _NEEDS_POSITIVE or (operator.name, slot) == ("DIV", 1) for operator, slot in uses
    )
    if spec.type == "STRING":
        return np.asarray(stream.integers(shape, 0, 99).astype("S")).astype(object)
    if spec.type == "BOOL":
        return np.asarray(stream.integers(shape, 0, 1) == 1)
    if spec.is_quantized:
        low, high = spec.limits
        lowest = min(max(low, spec.zero_point + 1), high) if is_positive and spec.is_per_tensor else low
        return stream.integers(shape, lowest, high).astype(spec.dtype)
    if types.is_integer(spec.type):
        low, high = min((_integer_range(graph, *use) for use in uses), key=max, default=(1, 7))
        return stream.integers(shape, low, min(high, spec.limits[1])).astype(spec.dtype)
    real = stream.uniform(shape, 0.1 if is_positive else -1, 1)
    return spec.store(real + 1j * stream.uniform(shape, -1, 1) if spec.label in types.COMPLEX else real)


def _shape(tensor: Tensor) -> tuple[int, ...]:
    declared, stored = tensor.declared_shape or (), tensor.shape or ()
    fallback = stored if len(stored) == len(declared) else (1,) * len(declared)
    return tuple(max(other, 1) if size == -1 else size for size, other in zip(declared, fallback, strict=True))


def _uses(graph: Subgraph, index: int) -> Iterator[tuple[Operator, int]]:
    for operator in graph.operators:
        yield from ((operator, slot) for slot, operand in enumerate(operator.inputs or ()) if operand == index)


def _integer_range(graph: Subgraph, operator: Operator, slot: int) -> tuple[int, int]:
    operands, options = operator.inputs or (), dict(operator.options or ())
    if (operator.name, slot) in (("GATHER", 1), ("EMBEDDING_LOOKUP", 0)) and len(operands) == 2:
        # Where the table or its axis is missing, the kernel says so.
        shape, axis = graph.tensors[operands[1 - slot]].shape or (), options.get("axis", 0)
        return 0, max(shape[axis] - 1, 0) if -len(shape) <= axis < len(shape) else 0
    for kernel in kernels_of(operator):
        if slot < len(kernel.operands) and kernel.operands[slot].role == Role.INTS:
            is_position = any(word in kernel.operands[slot].name.split("_") for word in _POSITIONS)
            return (0, 0) if is_position else (1, 1)
    return 1, 7
