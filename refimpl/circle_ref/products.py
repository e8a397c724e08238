"""Matrix products. float64 also serves for accumulators, as it holds every integer up to 2**53 exactly."""

import numpy as np

from circle_ref.fast import products as fast
from circle_ref.fast.twins import quicker
from circle_ref.limits import checked_shape
from circle_ref.model.types import Array


@quicker(fast.matmul)
def matmul(x: Array, y: Array) -> Array:
    """`x @ y` in the type of x, for x [..., K] and y [..., K, N]."""
    return x @ y.astype(x.dtype)


def matmul_transposed(x: Array, weights: Array) -> Array:
    """`x @ weights.T` in float64, for x [..., K] and weights [N, K]."""
    checked_shape((*x.shape[:-1], len(weights)))
    return matmul(x.astype(np.float64, copy=False), weights.T)


def centered_product(x: Array, weights: Array, zero_points: Array) -> Array:
    """The same for weights less their zero points, of which there is one, or one for each row."""
    checked_shape((*x.shape[:-1], len(weights)))
    return _centered_product(x.astype(np.float64, copy=False), weights, zero_points)


@quicker(fast.centered_product)
def _centered_product(x: Array, weights: Array, zero_points: Array) -> Array:
    return x @ (weights.T - zero_points)
