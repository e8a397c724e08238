"""Reductions over axes and over windows."""

import math
from collections.abc import Sequence

import numpy as np

from circle_ref.dispatch import Accuracy, Array, Context, Ints, KernelCall, Operand, Real, TensorSpec, kernel
from circle_ref.errors import require
from circle_ref.model.types import BOOL, NUMBER, QUANTIZED
from circle_ref.ops.stablehlo.bodies import (
    REORDERING,
    Reducer,
    any_order,
    at_index,
    each_of,
    reordering_error,
    require_alike,
    stored_in,
)
from circle_ref.ops.stablehlo.constraints import (
    TENSOR,
    Vector,
    distinct_axes,
    other_axes,
    positive,
    positive_operand,
    sized,
    sizes_at,
    stablehlo_kernel,
)
from circle_ref.ops.stablehlo.geometry import Windows
from circle_ref.shapes import single

_OVER_AXES = any_order(
    "body_subgraph_index", lambda call: call.operands["operands"][0].values.size // (call.result.size or 1)
)
_OVER_WINDOWS = any_order("body_subgraph_index", lambda call: math.prod(call.keywords["window_dimensions"] or ()))


@stablehlo_kernel("STABLEHLO_REDUCE", types=TENSOR | QUANTIZED, accuracy=_OVER_AXES)
def reduce(
    *operands: Operand, dimensions: Vector, body_subgraph_index: int, outputs: tuple[TensorSpec, ...], context: Context
) -> list[Array]:
    """Combine the elements along some axes with a body, and drop those axes.

    The operands are N inputs of one shape and then their N initial scalars. The body takes two tuples of N scalars and
    gives one. It has the outputs' types, which may be wider than the inputs'.

    The specification allows any bracketing of the elements in row-major order, and any number of initial values
    among them, so the body should be associative and the initial value neutral. We combine neighbours in pairs
    until one element is left, and then put the initial value once on its left.
    """
    body, inputs, initial = _prepared(operands, body_subgraph_index, outputs, context)
    shape = inputs[0].shape
    reduced = sorted(distinct_axes(dimensions, "dimensions", len(shape)))
    kept = other_axes(reduced, len(shape))
    kept_shape, count = sizes_at(shape, kept), math.prod(sizes_at(shape, reduced))
    results = each_of(initial, lambda scalar: np.broadcast_to(scalar, kept_shape))
    if count:
        rows = each_of(inputs, lambda values: values.transpose(*kept, *reduced).reshape(*kept_shape, count))
        results = body(results + _folded(body, rows))
    return stored_in(outputs, results)


@stablehlo_kernel("STABLEHLO_REDUCE_WINDOW", types=TENSOR | QUANTIZED, accuracy=_OVER_WINDOWS)
def reduce_window(
    *operands: Operand,
    window_dimensions: Vector,
    window_strides: Vector,
    base_dilations: Vector,
    window_dilations: Vector,
    padding: Vector,
    body_subgraph_index: int,
    outputs: tuple[TensorSpec, ...],
    context: Context,
) -> list[Array]:
    """Combine the elements of each window with a body. Operands and body are those of STABLEHLO_REDUCE.

    The inputs are first spread out by `base_dilations` and padded, both with their initial values; negative padding
    crops. Windows begin `window_strides` apart, and their elements lie `window_dilations` apart. They are reduced one
    axis at a time, from the last, and then the initial value is put once on the left.

    `padding` is stored flat, as before and after each axis in turn. Empty strides and dilations stand for 1,
    and empty padding for 0.
    """
    body, inputs, initial = _prepared(operands, body_subgraph_index, outputs, context)
    rank = len(inputs[0].shape)
    windows = Windows(
        positive(window_dimensions, "window_dimensions", rank),
        positive(window_strides, "window_strides", rank, default=1),
        positive(window_dilations, "window_dilations", rank, default=1),
        positive(base_dilations, "base_dilations", rank, default=1),
        sized(padding, "padding", 2 * rank, default=0),
    )
    counts = windows.counts(inputs[0].shape)
    results = each_of(initial, lambda scalar: np.broadcast_to(scalar, counts))
    if 0 not in counts:
        partial = [
            Operand(x.spec, windows.base(x.values, fill.values)) for x, fill in zip(inputs, initial, strict=True)
        ]
        for axis in reversed(range(rank)):
            partial = _folded(body, [Operand(x.spec, windows.along(x.values, axis, counts[axis])) for x in partial])
        results = body(results + partial)
    return stored_in(outputs, results)


def _prepared(
    operands: Sequence[Operand], index: int, outputs: Sequence[TensorSpec], context: Context
) -> tuple[Reducer, list[Operand], list[Operand]]:
    """The body, and the inputs and initial values in its types."""
    count = len(outputs)
    require(len(operands) == 2 * count > 0, f"{count} outputs need as many inputs and initial values, and at least one")
    inputs, initial = operands[:count], each_of(operands[count:], lambda values: single(values, "an initial value"))
    require_alike(inputs)
    have_same_types = [each.spec.type for each in inputs] == [each.spec.type for each in initial]
    require(have_same_types, "each initial value must have the type of its input")
    body = Reducer(context, index, outputs)
    return body, body.promoted(inputs), body.promoted(initial)


def _folded(body: Reducer, rows: list[Operand]) -> list[Operand]:
    """Reduce the last axis by combining neighbours, which halves it with each call."""
    while (count := rows[0].shape[-1]) > 1:
        end = count - count % 2
        pairs = body(at_index(rows, np.s_[..., 0:end:2]) + at_index(rows, np.s_[..., 1:end:2]))
        rows = [
            Operand(pair.spec, np.concatenate([pair.values, row.values[..., end:]], axis=-1))
            for pair, row in zip(pairs, rows, strict=True)
        ]
    return at_index(rows, np.s_[..., 0])


_FUNCTIONS: dict[str, np.ufunc] = {
    "ADD": np.add,
    "MUL": np.multiply,
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "ALL": np.logical_and,
    "ANY": np.logical_or,
}


def _window_error(call: KernelCall) -> Array:
    if call.keywords["reduce_function"] not in ("ADD", "MUL"):
        return np.zeros(())
    return reordering_error(call, math.prod(call.operands["window_shape"].tolist()))


@kernel(
    "REDUCE_WINDOW", types=NUMBER | BOOL, accuracy=Accuracy(f"exact, but for ADD and MUL: {REORDERING}", _window_error)
)
def reduce_window_by_function(
    x: Real, initial: Real, window_shape: Ints, strides: Ints, dilations: Ints, *, reduce_function: str
) -> Real:
    """Combine one initial value and the elements of each window by ADD, MUL, MINIMUM, MAXIMUM, ALL or ANY.

    The last three operands have an entry for each axis. Windows begin `strides` apart, their elements lie `dilations`
    apart, and there is no padding. ALL and ANY take any number but 0 as true, and give 0 or 1. Integers wrap around.
    """
    require(reduce_function in _FUNCTIONS, f"reduce_function must be one of {', '.join(_FUNCTIONS)}")
    combine, initial = _FUNCTIONS[reduce_function], single(initial, "the initial value")
    windows = Windows(
        positive_operand(window_shape, "window_shape", x.ndim),
        positive_operand(strides, "strides", x.ndim),
        positive_operand(dilations, "dilations", x.ndim),
        base_dilations=(1,) * x.ndim,
        padding=(0, 0) * x.ndim,
    )
    counts = windows.counts(x.shape)
    if 0 in counts:
        return np.zeros(counts, x.dtype)
    partial = x
    for axis, count in enumerate(counts):
        partial = combine.reduce(windows.along(partial, axis, count), axis=-1).astype(x.dtype)
    return combine(initial, partial).astype(x.dtype)
