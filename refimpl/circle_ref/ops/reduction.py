"""Reductions over a list of axes, and running sums along one."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from circle_ref.dispatch import (
    DOT_PRODUCT,
    LUCI,
    Accuracy,
    Arithmetic,
    Array,
    Ints,
    KernelCall,
    Moved,
    Node,
    Operand,
    Quantized,
    QuantizedOutput,
    Real,
    Rule,
    TensorSpec,
    kernel,
)
from circle_ref.dispatch.accuracy import sum_error, sum_noise
from circle_ref.errors import require_defined
from circle_ref.limits import checked_shape
from circle_ref.model.types import BOOL, NUMBER, QUANTIZED, is_float
from circle_ref.ops.common import approximations
from circle_ref.quantization.activation import activate_quantized
from circle_ref.quantization.requantize import Multiplier, requantize
from circle_ref.quantization.rounding import divide_rounding, round_half_away
from circle_ref.quantization.rules import DOUBLE_ROUNDING_UP, FLOAT64
from circle_ref.shapes import checked_axis, single


def _reduced_axes(x: Array, axes: Array) -> tuple[int, ...]:
    """The distinct axes in order. A scalar has none, but may be reduced as if it had one."""
    named = {checked_axis(axis, max(x.ndim, 1)) for axis in np.unique(axes).tolist()}
    # Reducing an empty axis makes elements out of none.
    checked_shape(size for axis, size in enumerate(x.shape) if axis not in named)
    return tuple(axis for axis in range(x.ndim) if axis in named)


def _term_count(x: Array, axes: Array) -> int:
    """How many elements go into each result."""
    return math.prod(x.shape[axis] for axis in _reduced_axes(x, axes))


def _mean_error(call: KernelCall) -> Array:
    x, axes = call.operands["x"], call.operands["axes"]
    return sum_error(_term_count(x, axes) + 1, call.rerun(x=np.abs(x)), call.unit)


def _mean_noise(call: KernelCall) -> Array:
    return sum_noise(call, _term_count(call.operands["x"], call.operands["axes"]) + 1)


def _product_error(call: KernelCall) -> Array:
    return _term_count(call.operands["x"], call.operands["axes"]) * call.unit * np.abs(call.result)


@kernel("SUM", types=NUMBER | BOOL, accuracy=DOT_PRODUCT)
def reduce_sum(x: Real, axes: Ints, *, keep_dims: bool) -> Real:
    """The sum over the axes, which is 0 for no elements. Integers wrap around, and truth values are joined by or.

    Negative axes count from the back, repeated ones count once, and an empty list reduces nothing.
    The reduced axes vanish, or stay with size 1 under `keep_dims`.
    """
    return x.sum(_reduced_axes(x, axes), x.dtype, keepdims=keep_dims)


def _centered_sum(x: Operand, axes: Array, keep_dims: bool) -> Array:
    total = x.values.sum(_reduced_axes(x.values, axes), np.int64, keepdims=keep_dims)
    return np.asarray(total - x.zero_point * _term_count(x.values, axes))


def _requantized_sum(total: Array, multiplier: Multiplier, rule: Rule) -> Array:
    """The integer rule works in 32 bits. Beyond them, the result is the integer nearest to the real product."""
    nearest = requantize(total, multiplier, FLOAT64)
    return np.where(np.maximum(np.abs(total), np.abs(nearest)) < 2**31, requantize(total, multiplier, rule), nearest)


def _scales_in_float32(node: Node) -> bool:
    """Whether the arithmetic has `mean = "float32"`."""
    return node.arithmetic.mean == "float32"


def _stored_in_float32(total: Array, count: int, factor: Any, x: Operand, output: TensorSpec) -> Array:
    offset = output.zero_point - np.float32(count * x.zero_point) * factor
    return output.saturate(np.rint(np.float32(total + count * x.zero_point) * factor + offset))


@kernel("SUM", types={"qi8", "qu8"}, when=_scales_in_float32, source="XNNPACK")
def sum_of_stored_in_float32(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool) -> Array:
    """`sum * factor + (output.zero_point - n * x.zero_point * factor)` in float32, rounded with ties to even.

    The sum is that of the n stored values, and the factor is `x.scale / output.scale`.
    """
    total, count = _centered_sum(x, axes, keep_dims), _term_count(x.values, axes)
    return _stored_in_float32(total, count, np.float32(x.scale / output.scale), x, output)


def _sums_stored(node: Node) -> bool:
    """Whether the arithmetic has `mean = "stored_sum"`."""
    return node.arithmetic.mean == "stored_sum"


@kernel("SUM", types={"qi8", "qu8"}, when=_sums_stored, source="LiteRT's optimized kernel")
def sum_of_stored(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool) -> Array:
    """`sum * ratio - x.zero_point * ratio * n` in float32 is rounded with ties away, and the zero point is added.

    The sum is that of the n stored values, and the ratio is `x.scale / output.scale`.
    """
    count, ratio = _term_count(x.values, axes), np.float32(x.scale / output.scale)
    stored = np.float32(_centered_sum(x, axes, keep_dims) + count * x.zero_point)
    return output.saturate(round_half_away(stored * ratio - x.zero_point * ratio * count) + output.zero_point)


@kernel("SUM", types=QUANTIZED)
def sum_quantized(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool, rule: Rule) -> Array:
    """The exact sum of the centered values, requantized by `x.scale / output.scale`."""
    total = _requantized_sum(_centered_sum(x, axes, keep_dims), Multiplier.of(rule.ratio(x.scale, output.scale)), rule)
    return output.saturate(total + output.zero_point)


@kernel(
    "MEAN",
    types=NUMBER,
    accuracy=Accuracy("as for a sum of K + 1 terms, the last for the division", _mean_error, _mean_noise).quantized(
        approximations.ZERO_POINT_APART
    ),
)
def mean(x: Real, axes: Ints, *, keep_dims: bool) -> Real:
    """The mean over the axes, which are given as for SUM. For integers, the exact mean rounded towards zero.

    The mean of no floats is NaN, and that of no integers is not defined.
    """
    count = _term_count(x, axes)
    if x.dtype.kind == "f":
        return reduce_sum(x, axes, keep_dims=keep_dims) / count
    unbounded = object if x.itemsize == 8 else np.int64
    total = np.asarray(x.astype(unbounded).sum(_reduced_axes(x, axes), keepdims=keep_dims), unbounded)
    _require_terms(count, total)
    return np.asarray(np.sign(total) * (np.abs(total) // count), x.dtype)


def _require_terms(count: int, total: Array) -> None:
    require_defined(count or not total.size, "the mean of no integers is not defined")


def _sum_and_divisor(x: Operand, axes: Array, keep_dims: bool) -> tuple[Array, int]:
    total, count = _centered_sum(x, axes, keep_dims), _term_count(x.values, axes)
    _require_terms(count, total)
    return total, max(count, 1)


def _divides(node: Node) -> bool:
    """Whether the arithmetic has `mean = "division"`."""
    return node.arithmetic.mean == "division"


@kernel("MEAN", types={"qu8"}, when=_divides, rule="luci", source=LUCI)
def mean_in_float32(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool) -> Array:
    """`round(mean * ratio - x.zero_point * ratio)`, with every step in float32.

    The mean is that of the stored values, the ratio is `x.scale / output.scale`, and ties go away from zero.
    """
    total, count = _sum_and_divisor(x, axes, keep_dims)
    mean = np.float32(total + x.zero_point * count) / np.float32(count)
    ratio = np.float32(x.scale) / np.float32(output.scale)
    return output.saturate(round_half_away(mean * ratio - x.zero_point * ratio) + output.zero_point)


@kernel("MEAN", types={"qi16"}, when=_divides, rule="luci", source=LUCI)
def mean_by_division(
    x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool, arithmetic: Arithmetic, rule: Rule
) -> Array:
    """The sum is requantized by `x.scale / output.scale`, and then divided by its count.

    The division sends ties away from zero.
    """
    total, count = _sum_and_divisor(x, axes, keep_dims)
    requantized = _requantized_sum(total, Multiplier.of(rule.ratio(x.scale, output.scale)), rule)
    return activate_quantized(divide_rounding(requantized, count), output, "NONE", arithmetic)


@kernel("MEAN", types={"qi8", "qu8"}, when=_scales_in_float32, source="XNNPACK")
def mean_of_stored_in_float32(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool) -> Array:
    """As for SUM of the n stored values in float32, with the factor `x.scale / output.scale * (1 / n)`."""
    total, count = _sum_and_divisor(x, axes, keep_dims)
    return _stored_in_float32(total, count, np.float32(x.scale / output.scale) * np.float32(1 / count), x, output)


def _sums_stored_image(node: Node) -> bool:
    """Whether the arithmetic has `mean = "stored_sum"`, x has rank 4, and `keep_dims` is set."""
    return node.arithmetic.mean == "stored_sum" and len(node["x"].tensor.shape or ()) == 4 and node.options["keep_dims"]


@kernel("MEAN", types={"qi8", "qu8"}, when=_sums_stored_image, source="LiteRT's optimized kernel")
def mean_of_stored_image(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool, rule: Rule) -> Array:
    """Over the height and width, the sum of the n stored values is requantized by `x.scale / (n * output.scale)`.

    `x.zero_point * x.scale / output.scale` is rounded apart and subtracted. Both ratios are float32. Whole groups
    of 16 channels have the rule `double_rounding_up`. Over other axes it is the usual MEAN.
    """
    if axes.size != 2 or sorted(axes.ravel()) != [1, 2]:
        return mean_quantized(x, axes, output=output, keep_dims=keep_dims, rule=rule)
    total, count = _sum_and_divisor(x, axes, keep_dims)
    scale, output_scale = np.float32(x.scale), np.float32(output.scale)
    ratio, in_vectors = float(scale / (count * output_scale)), replace(DOUBLE_ROUNDING_UP, vector_lanes=16)
    offset = output.zero_point - round_half_away(x.zero_point * scale / output_scale)
    return output.saturate(requantize(total + count * x.zero_point, ratio, in_vectors) + offset)


def _divides_ratio(node: Node) -> bool:
    """Whether the arithmetic has `mean = "ratio"`."""
    return node.arithmetic.mean == "ratio"


@kernel("MEAN", types=QUANTIZED, when=_divides_ratio, source="this project")
def mean_by_ratio(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool, rule: Rule) -> Array:
    """The sum of the n centered values is requantized by `x.scale / (n * output.scale)`."""
    total, count = _sum_and_divisor(x, axes, keep_dims)
    multiplier = Multiplier.of(rule.ratio(x.scale, count * output.scale))
    return output.saturate(_requantized_sum(total, multiplier, rule) + output.zero_point)


@kernel("MEAN", types=QUANTIZED)
def mean_quantized(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool, rule: Rule) -> Array:
    """The accumulator is the sum of the n centered values. One requantization, by `double_rounding`, also divides it.

    The multiplier of `x.scale / output.scale` has a mantissa and a shift. With `k = floor(log2(n))`, they become
    `(mantissa << k) // n` and `shift - k`. The zero point is added, and the result saturates. A mean of nothing is
    not defined.
    """
    total, count = _sum_and_divisor(x, axes, keep_dims)
    mantissa, shift, ratio = Multiplier.of(rule.ratio(x.scale, output.scale))
    k = count.bit_length() - 1
    divided = Multiplier((mantissa << k) // count, shift - k, ratio / count)
    return output.saturate(_requantized_sum(total, divided, rule) + output.zero_point)


@kernel(
    "REDUCE_PROD",
    types=NUMBER | BOOL,
    accuracy=Accuracy("K * u * |y| for K factors", _product_error).quantized(approximations.FEEDBACK),
)
def reduce_prod(x: Real, axes: Ints, *, keep_dims: bool) -> Real:
    """The product over the axes, which are given as for SUM. It is 1 for no elements. Integers wrap around."""
    return x.prod(_reduced_axes(x, axes), x.dtype, keepdims=keep_dims)


@kernel("REDUCE_PROD", types={"qi8", "qi16"})
def prod_quantized(x: Quantized, axes: Ints, *, output: QuantizedOutput, keep_dims: bool, rule: Rule) -> Array:
    """The n centered values are multiplied in row-major order, and requantized after each product and once at the end.

    Each requantization is by `x.scale / output.scale**(1 / n)`, with the rule `short_multiplier`.
    Where that ratio reaches 2**14, or the running product passes 32 bits, the real product is quantized instead.
    """
    nearest = output.store(reduce_prod(x.real, axes, keep_dims=keep_dims))
    count, reduced = _term_count(x.values, axes), _reduced_axes(x.values, axes)
    if not x.values.size or (ratio := x.scale / output.scale ** (1 / count)) >= 2**14:
        return nearest
    factors = np.moveaxis(x.centered, reduced, range(len(reduced))).reshape(count, *nearest.shape)
    multiplier, product, overflowed = Multiplier.of(ratio), factors[0], np.zeros(nearest.shape, bool)
    for factor in [*factors[1:], 1]:
        product = requantize(product * factor, multiplier, rule)
        overflowed |= np.abs(product) >= 2**31
    return np.where(overflowed, nearest, output.saturate(product + output.zero_point))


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
    return x.max(_reduced_axes(x, axes), keepdims=keep_dims, initial=least)


@kernel("REDUCE_MIN", types=NUMBER | QUANTIZED | BOOL)
def reduce_min(x: Moved, axes: Ints, *, keep_dims: bool) -> Moved:
    """The least element over the axes, which are given as for SUM, or NaN if any is NaN.

    For no elements it is the type's greatest value, which for floats is infinity.
    """
    _, greatest = _ends_of_type(x)
    return x.min(_reduced_axes(x, axes), keepdims=keep_dims, initial=greatest)


@kernel("REDUCE_ANY", types=BOOL)
def reduce_any(x: Array, axes: Ints, *, keep_dims: bool) -> Array:
    """Whether any element over the axes, which are given as for SUM, is true. False for no elements."""
    return np.asarray(x.any(_reduced_axes(x, axes), keepdims=keep_dims))


@kernel("REDUCE_ALL", types=BOOL)
def reduce_all(x: Array, axes: Ints, *, keep_dims: bool) -> Array:
    """Whether every element over the axes, which are given as for SUM, is true. True for no elements."""
    return np.asarray(x.all(_reduced_axes(x, axes), keepdims=keep_dims))


@kernel("CUMSUM", types=NUMBER, accuracy=DOT_PRODUCT)
def cumsum(x: Real, axis: Ints, *, exclusive: bool, reverse: bool) -> Real:
    """Each element plus all before it along the axis, or all after it with `reverse`. Integers wrap around.

    `exclusive` leaves the element itself out. `axis` holds one value, which may count from the back.
    """
    along = checked_axis(int(single(axis, "axis")), x.ndim)
    order = slice(None, None, -1 if reverse else 1)
    sums = np.cumsum(np.moveaxis(x, along, 0)[order], 0, x.dtype)
    if exclusive:
        sums = np.concatenate([np.zeros_like(sums[:1]), sums[:-1]])
    return np.moveaxis(sums[order], 0, along)
