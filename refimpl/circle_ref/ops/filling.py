"""Operators that build a tensor from a few values."""

import math

import numpy as np

from circle_ref.dispatch import Accuracy, Array, Ints, KernelCall, Moved, Operand, Real, TensorSpec, kernel
from circle_ref.errors import require, require_defined
from circle_ref.limits import checked_shape
from circle_ref.model.types import ANY, BOOL, NUMBER, QUANTIZED, dtype_of
from circle_ref.shapes import checked_axis, require_rank, require_shape, single


@kernel("FILL", types=ANY, main="value")
def fill(shape: Ints, value: Moved) -> Moved:
    """A tensor whose sizes are the vector `shape`, with the one element of `value` everywhere."""
    require_rank(shape, "shape", 1)
    return np.full(checked_shape(shape.tolist()), single(value, "value"))


@kernel("ZEROS_LIKE", types=ANY)
def zeros_like(x: Moved, *, zero: Array) -> Moved:
    """Zeros in the shape of x: the zero point for a quantized type, false for booleans, and empty strings."""
    return np.full(x.shape, zero)


def _range_error(call: KernelCall) -> Array:
    sizes = np.abs(call.result)
    return call.unit * (np.cumsum(sizes) + 2 * sizes + sizes[:1])


_STEPS = Accuracy(
    "u * (S + 2 * |y| + |start|), where S adds up |y| so far: an element may also be `start + i * delta`", _range_error
)


@kernel("RANGE", types=NUMBER, accuracy=_STEPS)
def range_of(start: Real, limit: Real, delta: Real, *, output: TensorSpec) -> Real:
    """The vector start, start + delta, ... of ceil((limit - start) / delta) elements. Each operand holds one element.

    `delta` must not be 0 or lead away from the limit. Floats are worked in float32 (float64 for that type), both for
    the count and for each element, which is the one before it plus `delta`.
    """
    start, limit, delta = single(start, "start"), single(limit, "limit"), single(delta, "delta")
    leads_there = (delta > 0 and start <= limit) or (delta < 0 and start >= limit)
    require_defined(leads_there, f"steps of {delta} do not lead from {start} to {limit}")
    if start.dtype.kind == "f":
        precision = dtype_of("FLOAT64" if output.label == "f64" else "FLOAT32")
        start, limit, delta = (each.astype(precision) for each in (start, limit, delta))
        steps = (limit - start) / delta
        require_defined(np.isfinite(steps), f"the number of steps from {start} to {limit} is not finite")
        count = math.ceil(steps)
    else:
        count = -((int(start) - int(limit)) // int(delta))
    terms = np.full(checked_shape([count]), delta)
    terms[:1] = start
    return np.add.accumulate(terms, dtype=terms.dtype)


@kernel("ONE_HOT", types=ANY, main="on_value")
def one_hot(indices: Ints, depth: Ints, on_value: Moved, off_value: Moved, *, axis: int) -> Moved:
    """Insert an axis of size `depth` that holds `on_value` at each index and `off_value` elsewhere.

    `axis` is its place in the result. An index outside 0 to depth - 1 gives only `off_value`.
    All operands but `indices` hold one element.
    """
    axis, size = checked_axis(axis, indices.ndim + 1), int(single(depth, "depth"))
    checked_shape((*indices.shape[:axis], size, *indices.shape[axis:]))
    is_on = np.moveaxis(indices[..., np.newaxis] == np.arange(size), -1, axis)
    return np.where(is_on, single(on_value, "on_value"), single(off_value, "off_value"))


@kernel("MATRIX_DIAG", types=ANY)
def matrix_diag(diagonal: Moved, *, zero: Array) -> Moved:
    """Square matrices [..., n, n] with `diagonal` [..., n] on their main diagonals and zeros elsewhere."""
    require(diagonal.ndim >= 1, "diagonal must have at least one axis")
    zeros = np.broadcast_to(zero, checked_shape((*diagonal.shape, diagonal.shape[-1])))
    return matrix_set_diag(zeros, diagonal)


@kernel("MATRIX_SET_DIAG", types=ANY)
def matrix_set_diag(x: Moved, diagonal: Moved) -> Moved:
    """The matrices x [..., m, n] with their main diagonals replaced by `diagonal` [..., min(m, n)]."""
    require(x.ndim >= 2, f"x must have at least two axes, not shape {list(x.shape)}")
    length = min(x.shape[-2:])
    require_shape(diagonal, "diagonal", (*x.shape[:-2], length))
    result = x.copy()
    result[..., np.arange(length), np.arange(length)] = diagonal
    return result


@kernel("DENSIFY", types=NUMBER | QUANTIZED | BOOL)
def densify(x: Operand) -> Operand:
    """A sparse constant as a dense tensor. Its gaps hold a stored 0, whatever the zero point."""
    require(x.spec.tensor.sparsity is not None, "its operand must be a sparse constant")
    return x  # Every constant is expanded when it is decoded.
