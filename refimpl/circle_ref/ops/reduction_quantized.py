"""The integer kernels of the reductions. A centered value is a stored one less its zero point."""

import numpy as np

from circle_ref.dispatch import LUCI, Arithmetic, Array, Ints, Node, Operand, Quantized, QuantizedOutput, kernel
from circle_ref.model.types import QUANTIZED
from circle_ref.ops.reduction import reduce_prod, reduced_axes, require_terms, term_count
from circle_ref.quantization.activation import activate_quantized
from circle_ref.quantization.requantize import Multiplier, rescale, rescale_wide
from circle_ref.quantization.rounding import divide_rounding, round_half_away


def _centered_sum(x: Operand, axes: Array, keep_dims: bool) -> Array:
    total = x.values.sum(reduced_axes(x.values, axes), np.int64, keepdims=keep_dims)
    return np.asarray(total - x.zero_point * term_count(x.values, axes))


def _rescaled_sum(total: Array, multiplier: Multiplier, ratio: float) -> Array:
    """The integer rule works in 32 bits. Beyond them, the result is the integer nearest to the real product."""
    nearest = round_half_away(np.clip(total * ratio, -(2.0**62), 2.0**62)).astype(np.int64)
    return np.where(np.maximum(np.abs(total), np.abs(nearest)) < 2**31, rescale(total, multiplier), nearest)


@kernel("SUM", types=QUANTIZED)
def sum_quantized(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool) -> Array:
    """The exact sum of the centered values, rescaled by `x.scale / output.scale`."""
    ratio = x.scale / output.scale
    total = _rescaled_sum(_centered_sum(x, axes, keep_dims), Multiplier.of(ratio), ratio)
    return output.saturate(total + output.zero_point)


def _sum_and_divisor(x: Operand, axes: Array, keep_dims: bool) -> tuple[Array, int]:
    total, count = _centered_sum(x, axes, keep_dims), term_count(x.values, axes)
    require_terms(count, total)
    return total, max(count, 1)


def _divides(node: Node) -> bool:
    """Whether the arithmetic is `luci`, which divides by the count."""
    return node.arithmetic.mean == "division"


@kernel("MEAN", types={"qu8"}, when=_divides, rule="luci", source=LUCI)
def mean_in_float32(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool) -> Array:
    """Where the arithmetic divides: `round(mean * ratio - x.zero_point * ratio)`, with every step in float32.

    The mean is that of the stored values, the ratio is `x.scale / output.scale`, and ties go away from zero.
    """
    total, count = _sum_and_divisor(x, axes, keep_dims)
    mean = np.float32(total + x.zero_point * count) / np.float32(count)
    ratio = np.float32(x.scale) / np.float32(output.scale)
    return output.saturate(round_half_away(mean * ratio - x.zero_point * ratio) + output.zero_point)


@kernel("MEAN", types={"qi16"}, when=_divides, rule="luci", source=LUCI)
def mean_by_division(
    x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool, arithmetic: Arithmetic
) -> Array:
    """Where the arithmetic divides: the sum is rescaled by `x.scale / output.scale`, and then divided by its count.

    The division sends ties away from zero.
    """
    total, count = _sum_and_divisor(x, axes, keep_dims)
    ratio = x.scale / output.scale
    rescaled = _rescaled_sum(total, Multiplier.of(ratio), ratio)
    return activate_quantized(divide_rounding(rescaled, count), output, "NONE", arithmetic)


@kernel("MEAN", types=QUANTIZED)
def mean_quantized(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool) -> Array:
    """The exact sum of the n centered values is rescaled once, by a multiplier that takes in the division.

    The multiplier of `x.scale / output.scale` has a fraction q and an exponent e. With `k = floor(log2(n))`,
    they become `(q << k) // n` and `e - k`. A mean of nothing is not defined.
    """
    total, count = _sum_and_divisor(x, axes, keep_dims)
    ratio = x.scale / output.scale
    fraction, exponent = Multiplier.of(ratio)
    shift = count.bit_length() - 1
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
