"""Matrix products through BLAS: integers as floats that hold them exactly, and large weights a block at a time."""

import math

import numpy as np

from circle_ref.limits import spend, spend_products
from circle_ref.model.types import Array

FLOAT32_INTEGERS = 2**24
"""float32 holds every integer up to this one."""

_BLOCK_ELEMENTS = 2**16  # Widened, a block still fits in a processor's second-level cache.


def as_exact_floats(weights: Array, greatest_input: int) -> Array | None:
    """Integer weights [..., channels] in the narrowest float type that holds every sum of their products exactly."""
    greatest_sum = greatest_input * np.abs(weights).sum(tuple(range(weights.ndim - 1)), np.float64).max(initial=1)
    if greatest_sum >= 2**53:
        return None
    return weights.astype(np.float32 if greatest_sum <= FLOAT32_INTEGERS else np.float64, order="C")


def matmul(x: Array, y: Array) -> Array:
    """A lone matrix on the right may be a model's weights, and is never widened whole."""
    batch = x.shape[:-2] if y.ndim == 2 else np.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    shape = (*batch, *x.shape[-2:-1], y.shape[-1])
    (spend if x.dtype.kind in "iu" else spend_products)(math.prod(shape) * x.shape[-1])
    depth, units = y.shape[-2:]
    if y.dtype == x.dtype or y.size != depth * units or y.size <= _BLOCK_ELEMENTS:
        return x @ y.astype(x.dtype, copy=False)
    result, weights = np.empty((*x.shape[:-1], units), x.dtype), y.reshape(depth, units).T
    # Each block reads all of x again, so a tall x calls for taller blocks.
    rows = max(_BLOCK_ELEMENTS // max(depth, 1), min(math.prod(x.shape[:-1]), 512), 1)
    for start in range(0, units, rows):
        np.matmul(x, weights[start : start + rows].astype(x.dtype).T, out=result[..., start : start + rows])
    return result.reshape(shape)


def centered_product(x: Array, weights: Array, zero_points: Array) -> Array:
    """The zero points are taken out of the sums, so that the weights need no copy."""
    sums = matmul(x, weights.T)
    if np.count_nonzero(zero_points):
        sums -= x.sum(axis=-1, keepdims=True) * zero_points
    return sums
