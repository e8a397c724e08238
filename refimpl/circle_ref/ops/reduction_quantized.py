"""The integer kernels of the reductions. A centered value is a stored one less its zero point."""

import numpy as np

from circle_ref.kernels import Array, Ints, Operand, Quantized, QuantizedOutput, kernel
from circle_ref.model.types import QUANTIZED
from circle_ref.numerics.rescaling import Multiplier, rescale, rescale_wide
from circle_ref.numerics.rounding import round_half_away
from circle_ref.ops.reduction import reduce_prod, reduced_axes, require_terms, term_count


def _centered_sum(x: Operand, axes: Array, keep_dims: bool) -> Array:
    total = x.values.sum(reduced_axes(x.values, axes), np.int64, keepdims=keep_dims)
    return np.asarray(total - x.zero_point * term_count(x.values, axes))


def _rescaled_sum(total: Array, multiplier: Multiplier, ratio: float) -> Array:
    """The integer rule takes sums of 32 bits. Greater ones get the nearest integer to their real product."""
    nearest = round_half_away(np.clip(total * ratio, -(2.0**32), 2.0**32)).astype(np.int64)
    return np.where(np.abs(total) < 2**31, rescale(total, multiplier), nearest)


@kernel("SUM", types=QUANTIZED)
def sum_quantized(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool) -> Array:
    """The exact sum of the centered values, rescaled by `x.scale / output.scale`."""
    ratio = x.scale / output.scale
    total = _rescaled_sum(_centered_sum(x, axes, keep_dims), Multiplier.of(ratio), ratio)
    return output.saturate(total + output.zero_point)


@kernel("MEAN", types=QUANTIZED)
def mean_quantized(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool) -> Array:
    """The exact sum of the n centered values is rescaled once, by a multiplier that takes in the division.

    The multiplier of `x.scale / output.scale` has a fraction q and an exponent e. With
    `k = min(floor(log2(n)), 31 + e)`, they become `(q << k) // n` and `e - k`. A mean of nothing is not defined.
    """
    count, total = term_count(x.values, axes), _centered_sum(x, axes, keep_dims)
    require_terms(count, total)
    count, ratio = max(count, 1), x.scale / output.scale
    fraction, exponent = Multiplier.of(ratio)
    shift = np.minimum(count.bit_length() - 1, 31 + exponent)
    divided = Multiplier((fraction << shift) // count, exponent - shift)
    return output.saturate(_rescaled_sum(total, divided, ratio / count) + output.zero_point)


@kernel("REDUCE_PROD", types={"qi8", "qi16"})
def prod_quantized(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool) -> Array:
    """The n centered values are multiplied in row-major order, and rescaled after each product and once at the end.

    Each rescaling is by `x.scale / output.scale**(1 / n)`, with the fraction cut to 15 bits and ties up.
    Where that ratio reaches 2**14, or the running product passes 32 bits, the real product is quantized instead.
    """
    nearest = output.store(reduce_prod(x.real, axes, keep_dims=keep_dims))
    count, reduced = term_count(x.values, axes), reduced_axes(x.values, axes)
    if not x.values.size or (ratio := x.scale / output.scale ** (1 / count)) >= 2**14:
        return nearest
    factors = np.moveaxis(x.centered, reduced, range(len(reduced))).reshape(count, *nearest.shape)
    multiplier, product, overflowed = Multiplier.of(ratio), factors[0], np.zeros(nearest.shape, bool)
    for factor in [*factors[1:], 1]:
        product = rescale_wide(product * factor, multiplier)
        overflowed |= np.abs(product) >= 2**31
    return np.where(overflowed, nearest, output.saturate(product + output.zero_point))
