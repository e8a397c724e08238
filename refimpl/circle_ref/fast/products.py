"""Matrix products with weights that are too large to keep in float64."""

import math

import numpy as np

from circle_ref.limits import checked_shape, spend_products
from circle_ref.model.types import Array
from circle_ref.quantization.tensors import Operand

_BLOCK_ELEMENTS = 2**16  # Widened, a block still fits in a processor's second-level cache.


def matmul_transposed(x: Array, weights: Array) -> Array:
    """`x @ weights.T` in float64, for x [..., K] and weights [N, K]. Weights are widened a few rows at a time."""
    units, depth = weights.shape
    x = x.astype(np.float64, copy=False)
    result = np.empty(checked_shape((*x.shape[:-1], units)))
    spend_products(result.size * depth)
    # Each block reads all of x again, so a tall x calls for taller blocks.
    rows = max(_BLOCK_ELEMENTS // max(depth, 1), min(math.prod(x.shape[:-1]), 512), 1)
    for start in range(0, units, rows):
        block = weights[start : start + rows].astype(np.float64, copy=False)
        np.matmul(x, block.T, out=result[..., start : start + rows])
    return result


def centered_product(x: Array, weights: Operand) -> Array:
    """`x @ (weights - their zero points).T` in float64, for weights with one zero point or one for each row."""
    sums = matmul_transposed(x, weights.values)
    if weights.spec.zero_points.any():
        sums -= x.sum(axis=-1, keepdims=True) * weights.spec.zero_points
    return sums
