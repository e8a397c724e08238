"""Reductions over a list of axes, on floats, plain integers and truth values."""

import math

import numpy as np

from circle_ref.dispatch import DOT_PRODUCT, Accuracy, Array, Ints, KernelCall, Moved, Real, kernel
from circle_ref.dispatch.accuracy import sum_error
from circle_ref.errors import require_defined
from circle_ref.limits import checked_shape
from circle_ref.model.types import BOOL, NUMBER, QUANTIZED, is_float
from circle_ref.shapes import checked_axis


def reduced_axes(x: Array, axes: Array) -> tuple[int, ...]:
    """The distinct axes in order. A scalar has none, but may be reduced as if it had one."""
    named = {checked_axis(axis, max(x.ndim, 1)) for axis in np.unique(axes).tolist()}
    # Reducing an empty axis makes elements out of none.
    checked_shape(size for axis, size in enumerate(x.shape) if axis not in named)
    return tuple(axis for axis in range(x.ndim) if axis in named)


def term_count(x: Array, axes: Array) -> int:
    """How many elements go into each result."""
    return math.prod(x.shape[axis] for axis in reduced_axes(x, axes))


def _mean_error(call: KernelCall) -> Array:
    x, axes = call.operands["x"], call.operands["axes"]
    return sum_error(term_count(x, axes) + 1, call.rerun(x=np.abs(x)), call.unit)


def _product_error(call: KernelCall) -> Array:
    return term_count(call.operands["x"], call.operands["axes"]) * call.unit * np.abs(call.result)


@kernel("SUM", types=NUMBER | BOOL, accuracy=DOT_PRODUCT)
def reduce_sum(x: Real, axes: Ints, *, keep_dims: bool) -> Real:
    """The sum over the axes, which is 0 for no elements. Integers wrap around, and truth values are joined by or.

    Negative axes count from the back, repeated ones count once, and an empty list reduces nothing.
    The reduced axes vanish, or stay with size 1 under `keep_dims`.
    """
    return x.sum(reduced_axes(x, axes), x.dtype, keepdims=keep_dims)


@kernel("MEAN", types=NUMBER, accuracy=Accuracy("as for a sum of K + 1 terms, the last for the division", _mean_error))
def mean(x: Real, axes: Ints, *, keep_dims: bool) -> Real:
    """The mean over the axes, which are given as for SUM. For integers, the exact mean rounded towards zero.

    The mean of no floats is NaN, and that of no integers is not defined.
    """
    count = term_count(x, axes)
    if x.dtype.kind == "f":
        return reduce_sum(x, axes, keep_dims=keep_dims) / count
    unbounded = object if x.itemsize == 8 else np.int64
    total = np.asarray(x.astype(unbounded).sum(reduced_axes(x, axes), keepdims=keep_dims), unbounded)
    require_terms(count, total)
    return np.asarray(np.sign(total) * (np.abs(total) // count), x.dtype)


def require_terms(count: int, total: Array) -> None:
    require_defined(count or not total.size, "the mean of no integers is not defined")


@kernel("REDUCE_PROD", types=NUMBER | BOOL, accuracy=Accuracy("K * u * |y| for K factors", _product_error))
def reduce_prod(x: Real, axes: Ints, *, keep_dims: bool) -> Real:
    """The product over the axes, which are given as for SUM. It is 1 for no elements. Integers wrap around."""
    return x.prod(reduced_axes(x, axes), x.dtype, keepdims=keep_dims)


def _ends_of_type(x: Array) -> Array:
    if is_float(x.dtype):
        return np.array([-np.inf, np.inf], x.dtype)
    return np.array([False, True] if x.dtype == bool else [np.iinfo(x.dtype).min, np.iinfo(x.dtype).max], x.dtype)


@kernel("REDUCE_MAX", types=NUMBER | QUANTIZED | BOOL)
def reduce_max(x: Moved, axes: Ints, *, keep_dims: bool) -> Moved:
    """The greatest element over the axes, which are given as for SUM, or NaN if any is NaN.

    For no elements it is the type's least value, which for floats is minus infinity.
    """
    least, _ = _ends_of_type(x)
    return x.max(reduced_axes(x, axes), keepdims=keep_dims, initial=least)


@kernel("REDUCE_MIN", types=NUMBER | QUANTIZED | BOOL)
def reduce_min(x: Moved, axes: Ints, *, keep_dims: bool) -> Moved:
    """The least element over the axes, which are given as for SUM, or NaN if any is NaN.

    For no elements it is the type's greatest value, which for floats is infinity.
    """
    _, greatest = _ends_of_type(x)
    return x.min(reduced_axes(x, axes), keepdims=keep_dims, initial=greatest)


@kernel("REDUCE_ANY", types=BOOL)
def reduce_any(x: Array, axes: Ints, *, keep_dims: bool) -> Array:
    """Whether any element over the axes, which are given as for SUM, is true. False for no elements."""
    return np.asarray(x.any(reduced_axes(x, axes), keepdims=keep_dims))


@kernel("REDUCE_ALL", types=BOOL)
def reduce_all(x: Array, axes: Ints, *, keep_dims: bool) -> Array:
    """Whether every element over the axes, which are given as for SUM, is true. True for no elements."""
    return np.asarray(x.all(reduced_axes(x, axes), keepdims=keep_dims))
