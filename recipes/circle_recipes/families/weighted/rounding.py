"""How integer convolutions and FULLY_CONNECTED round, saturate and overflow, under each arithmetic."""

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.families.weighted.layers import (
    CONVOLUTIONS_2D,
    INTEGER_LAYERS,
    Form,
    centered,
    forms,
    layer,
    operands,
    spatial_rank,
    stored_bias,
    summing_to,
    weights_shape,
)
from circle_ref.errors import InvalidModelError

WITH_BIAS_TYPE = ["CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED"]


def _rescaled(
    g: Graph,
    op: str,
    form: Form,
    scales: tuple[float, float, float],
    values: range | list[int],
    bias: tuple[int, int] = (0, 0),
) -> Value:
    """An operator that only rescales these values, plus a bias, by the scales of its input, weights and output."""
    x_type, weights_type = centered(op, form.x, scales[0]), centered(op, form.weights, scales[1], form.per_channel)
    x, weights = summing_to(g, op, x_type, weights_type, values)
    return layer(g, op, x, weights, stored_bias(g, x, weights, form, bias), out=centered(op, form.x, scales[2]))


@cases(INTEGER_LAYERS, form=forms("qi8-c", "qu8", "qi16-qi8-c"), divisor=[2, 8])
@cases(WITH_BIAS_TYPE, form=forms("qi16-qi8-b32"), divisor=[8])
@cases(["FULLY_CONNECTED"], form=forms("qi16", "qi16-b32"), divisor=[8])
def ties(g: Graph, op: str, form: Form, divisor: int) -> Value:
    return _rescaled(g, op, form, (1, 1, divisor), range(-13, 14))


@cases(CONVOLUTIONS_2D, form=forms("qu8-c", "qi16-c"))
def one_scheme_ties(g: Graph, op: str, form: Form) -> Value:
    return _rescaled(g, op, form, (1, 1, 8), range(-13, 14))


@cases(["FULLY_CONNECTED"], arithmetic=["luci"], form=forms("qi8", "qu8"))
@cases(["FULLY_CONNECTED"], arithmetic=["micro"], form=forms("qi8", "qi8-c", "qi16-qi8-c", "qi16-qi8-b32"))
@cases(["CONV_2D"], arithmetic=["real"], form=forms("qi8"))
def named_ties(g: Graph, op: str, arithmetic: str, form: Form) -> Value:
    g.arithmetic = arithmetic
    return _rescaled(g, op, form, (1, 1, 8), range(-13, 14))


# The product of the first two is just under 1, and exactly 1 in float32. That decides the ties of a halving.
NEARLY_HALF = (1 + 2**-13, 1 - 2**-13, 2)


@cases(INTEGER_LAYERS, form=forms("qi8", "qi8-c", "qu8", "qi16-qi8-c"))
@cases(["FULLY_CONNECTED"], form=forms("qi16", "qi16-c"))
def scale_product(g: Graph, op: str, form: Form) -> Value:
    return _rescaled(g, op, form, NEARLY_HALF, range(-5, 6))


@cases(CONVOLUTIONS_2D, form=forms("qu8-c", "qi16-c"))
def one_scheme_scale_product(g: Graph, op: str, form: Form) -> Value:
    return _rescaled(g, op, form, NEARLY_HALF, range(-5, 6))


@cases(["CONV_2D", "DEPTHWISE_CONV_2D"], arithmetic=["luci"], form=forms("qi8-c", "qu8"))
@cases(["TRANSPOSE_CONV"], arithmetic=["luci"], form=forms("qu8"))
@cases(["FULLY_CONNECTED"], arithmetic=["luci"], form=forms("qi8", "qu8"))
def named_scale_product(g: Graph, op: str, arithmetic: str, form: Form) -> Value:
    g.arithmetic = arithmetic
    return _rescaled(g, op, form, NEARLY_HALF, range(-5, 6))


@cases(INTEGER_LAYERS, form=forms("qi8-c", "qu8", "qi16-qi8-c"))
def saturating(g: Graph, op: str, form: Form) -> Value:
    """A ratio above 1, on both sides of both limits."""
    ratio = 768 if form.x == "qi16" else 3
    return _rescaled(g, op, form, (1, ratio, 1), [-100, -43, -42, -1, 0, 1, 42, 43, 100])


@cases(CONVOLUTIONS_2D, form=forms("qi16-c"))
def one_scheme_saturating(g: Graph, op: str, form: Form) -> Value:
    return _rescaled(g, op, form, (1, 1, 1), [-32768, -32767, -32766, 32767], bias=(0, 1))


@cases(["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"], arithmetic=["luci"], form=forms("qi8"))
def named_saturating(g: Graph, op: str, arithmetic: str, form: Form) -> Value:
    g.arithmetic = arithmetic
    return _rescaled(g, op, form, (1, 1, 1), [-128, -127, -126, 127], bias=(0, 1))


@cases(["CONV_2D", "FULLY_CONNECTED"], form=forms("qi8", "qi16-qi8"))
def huge_ratio(g: Graph, op: str, form: Form) -> Value:
    return _rescaled(g, op, form, (2**20, 2**20, 1), [-100, -1, 0, 1, 100])


@cases(["CONV_2D", "FULLY_CONNECTED"], form=forms("qi8"))
def vanishing_ratio(g: Graph, op: str, form: Form) -> Value:
    return _rescaled(g, op, form, (1, 1, 2**33), [-1, 0, 1], bias=(2**31 - 2, 2 - 2**31))


@cases(INTEGER_LAYERS, form=forms("qi8-c", "qi16-qi8-c"))
def large_bias(g: Graph, op: str, form: Form) -> Value:
    """Beside a bias that float32 cannot hold, one unit of the sum still decides the rounding."""
    step = 2**26 if form.x == "qi16" else 2**23
    tie = step * (20_000 if form.x == "qi16" else 100) + step // 2
    return _rescaled(g, op, form, (1, 1, step), range(-3, 4), bias=(tie, -tie))


@cases(["CONV_2D"], form=forms("qi16-qi8"))
def extreme_bias(g: Graph, op: str, form: Form) -> Value:
    return _rescaled(g, op, form, (1, 1, 4), [-1, 0, 1], bias=(2**63 - 1, -(2**63)))


@cases(["CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED"], form=forms("qu8", "qi16-qi8"))
@cases(["CONV_2D"], form=forms("qi16-qi8-b32"))
def large_sums(g: Graph, op: str, form: Form) -> Value:
    """Sums that pass 2**24 for uint8, and 2**32 for int16. The bias cancels all but their last bits, where it can."""
    terms, ones = 1101, (1,) * spatial_rank(op)
    greatest, weight = (255, 255) if form.x == "qu8" else (32767, 127)
    values = np.full((3, *ones, terms), greatest)
    values[..., 0] = np.reshape([greatest, greatest - 1, greatest - 2], (3, *ones))
    filters = np.full((2, *ones, terms), weight)
    filters[..., 0] = 1
    x, weights = g.input(quantized(form.x, 1), values=values), g.constant(filters, quantized(form.weights, 1))
    total = greatest * weight * (terms - 1) + greatest
    offsets, scale = ([0, 0], 2**18) if form.bias else ([5 - total, 10 - total], 1)
    return layer(g, op, x, weights, stored_bias(g, x, weights, form, offsets), out=quantized(form.x, scale))


@cases(["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"])
def distant_channel_scales(g: Graph, op: str) -> Value:
    """Each channel has its own shift: far to the right, none, and to the left."""
    ones = (1,) * spatial_rank(op)
    shape, axis = weights_shape(op, 1, 3, ones)
    x = g.input(quantized("qi8", 1), values=np.arange(-24, 25, 2).reshape(-1, *ones, 1))
    weights = g.constant(np.reshape([125, 1, -1], shape), quantized("qi8", [0.002, 0.75, 4.25], axis=axis))
    return layer(g, op, x, weights, g.bias(x, weights, size=3), out=quantized("qi8", 1))


@cases(WITH_BIAS_TYPE, bias_type=["INT32", "INT64"])
def stated_bias_type(g: Graph, op: str, bias_type: str) -> Value:
    form = Form("qi16", "qi8", per_channel=True, bias=f"qi{bias_type[3:]}")
    return layer(g, op, *operands(g, op, form), quantized_bias_type=bias_type)


@cases(WITH_BIAS_TYPE, bias_type=["INT32", "INT64"])
def no_bias_of_stated_type(g: Graph, op: str, bias_type: str) -> Value:
    """Without a bias, only the option tells the width of the sums."""
    if op == "FULLY_CONNECTED":
        g.arithmetic = "micro"
    x, weights = summing_to(g, op, quantized("qi16", 1), quantized("qi8", 1), range(-13, 14))
    return layer(g, op, x, weights, out=quantized("qi16", 8), quantized_bias_type=bias_type)


@rejects(WITH_BIAS_TYPE, InvalidModelError, "the bias is INT64, not INT32")
def other_bias_type(g: Graph, op: str) -> Value:
    return layer(g, op, *operands(g, op, Form("qi16", "qi8")), quantized_bias_type="INT32")


@rejects(WITH_BIAS_TYPE, InvalidModelError, "cannot be INT8")
def narrow_bias_type(g: Graph, op: str) -> Value:
    return layer(g, op, *operands(g, op, Form("qi16", "qi8")), quantized_bias_type="INT8")


@cases(["CONV_2D"], form=forms("qi8"))
def multiplier_carries(g: Graph, op: str, form: Form) -> Value:
    """The ratio's 31 bits round up to exactly a half, which leaves no second rounding for the ties."""
    return _rescaled(g, op, form, (1 + 2**-17, 1 - 2**-17, 2), range(-5, 6))


@cases(["CONV_2D"], form=forms("qi16-qi8"), ratio=[4096.25, 8192.5, 16385])
def few_bits_to_round(g: Graph, op: str, form: Form, ratio: float) -> Value:
    """The 15-bit multiplier is odd, and shifts by two bits, one and none."""
    return _rescaled(g, op, form, (1, ratio, 1), range(-3, 4))


@cases(["CONV_2D"], form=forms("qi16-qi8"), bits=[47, 49, 62], ratio=[0.99 * 2**-35, 7.9])
def bias_beyond_48_bits(g: Graph, op: str, form: Form, bits: int, ratio: float) -> Value:
    return _rescaled(g, op, form, (1, ratio, 1), [-1, 0, 1], bias=(2**bits - 9, 9 - 2**bits))


@cases(["CONV_2D"], sign=[1, -1])
def sums_times_multiplier_beyond_64_bits(g: Graph, op: str, sign: int) -> Value:
    x = g.input(quantized("qi16", 1), values=np.full((1, 1, 1, 1101), sign * 32767))
    weights = g.constant(np.full((2, 1, 1, 1101), 127), quantized("qi8", 1))
    bias = g.constant([0, 0], quantized("qi32", 1))
    return layer(g, op, x, weights, bias, out=quantized("qi16", 1.01 * 2**18), quantized_bias_type="INT32")


@cases(["CONV_2D"], form=forms("qi16-qi8"))
def greatest_short_multiplier(g: Graph, op: str, form: Form) -> Value:
    """The fraction would round up to 2**15, and stops just below."""
    return _rescaled(g, op, form, (1, 1 - 2**-20, 1), [-32767, -20000, -10000, 10000, 20000, 32767])
