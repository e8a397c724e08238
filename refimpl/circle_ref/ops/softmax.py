"""SOFTMAX and LOG_SOFTMAX, along the last axis."""

import math
from functools import cache

import numpy as np

from circle_ref.dispatch import (
    LUCI,
    Accuracy,
    Arithmetic,
    Array,
    KernelCall,
    Node,
    Quantized,
    QuantizedOutput,
    Real,
    Rule,
    TensorSpec,
    kernel,
)
from circle_ref.dispatch.accuracy import sum_error
from circle_ref.errors import require
from circle_ref.fast.twins import tabulated
from circle_ref.model.types import FLOAT
from circle_ref.ops.common import approximations
from circle_ref.quantization import fixed_point, transcendental
from circle_ref.quantization.lookup_tables import interpolate, interpolation_table
from circle_ref.quantization.requantize import Multiplier, requantize
from circle_ref.quantization.rounding import round_half_away, shift_rounding

_EIGHT_BIT = {"qi8", "qu8"}
_MINUS_INFINITY = -(2**31)


def _row_max(x: Array) -> Array:
    require(x.ndim >= 1, "the input must have rank 1 or more")
    return x.max(axis=-1, keepdims=True) if x.size else x


def _row_sum(x: Array) -> Array:
    return x.sum(axis=-1, keepdims=True)


def _exponents(x: Array, beta: float) -> Array:
    """beta * x, less the greatest such product of its row, so that no exponential overflows."""
    oriented = -x if beta < 0 else x
    return (oriented - _row_max(oriented)) * abs(beta)


def _softmax_error(call: KernelCall) -> Array:
    """An exponent d is rounded twice, which moves exp(d) by 2u|d| of itself. 16 covers exp and the division."""
    exponents = _exponents(call.operands["x"], call.keywords["beta"])
    own_error = (2 * np.abs(exponents) + 16) * call.unit * call.result
    return own_error + sum_error(exponents.shape[-1], call.result, call.unit)


def _softmax_noise(call: KernelCall) -> Array:
    """The exponent of a small y is large, and so is the rounding error of that exponent."""
    noise = np.log(call.result, out=np.zeros_like(call.result), where=call.result > 0)
    noise -= 3 * (3 + math.sqrt(call.result.shape[-1]) / 2)
    noise *= call.result
    noise *= -call.unit / 3
    return noise


def _log_softmax_error(call: KernelCall) -> Array:
    """The relative error of the sum is the absolute error of its logarithm. Each subtraction rounds at most |y|."""
    own_error = (4 * np.abs(call.result) + 16) * call.unit
    return own_error + sum_error(call.result.shape[-1], np.ones(()), call.unit)


@kernel(
    "SOFTMAX",
    types=FLOAT,
    accuracy=Accuracy(
        "(K + 18 + 2 * |beta * (x - max(x))|) * u * y for rows of K", _softmax_error, _softmax_noise
    ).quantized(approximations.SOFTMAX),
)
def softmax(x: Real, *, beta: float) -> Real:
    """`exp(beta * x)`, divided by its sum along the last axis. x has rank 1 or more.

    The schema's default for beta is 0, which makes every row uniform.
    """
    exponentials = np.exp(_exponents(x, beta))
    return exponentials / _row_sum(exponentials)


@kernel("LOG_SOFTMAX", types=FLOAT, accuracy=Accuracy("(K + 18 + 4 * |y|) * u for rows of K", _log_softmax_error))
def log_softmax(x: Real) -> Real:
    """`x - log(sum(exp(x)))`, with the sum along the last axis. x has rank 1 or more."""
    exponents = _exponents(x, 1)
    return exponents - np.log(_row_sum(np.exp(exponents)))


def _steps_below_max(x: Quantized) -> Array:
    return _row_max(x.values) - x.values.astype(np.int64)


def _spans_zero_to_one(output: TensorSpec, zero_point: int) -> bool:
    """Whether the zero point stands for 0, and the step after the greatest value for 1, within a quarter of an LSB."""
    steps = output.limits[1] + 1 - zero_point
    return output.zero_point == zero_point and abs(1 / output.scale - steps) < 1 / 4


def _fits_fixed_point(node: Node) -> bool:
    """Whether the arithmetic has `softmax = "fixed_point"`, `beta * x.scale` is above 2**-26, and the output has x's
    type and scale 1/256, or is int16 with scale 1/65536, with its least value as zero point.
    """
    x, output = node["x"], node.output
    return (
        node.arithmetic.softmax == "fixed_point"
        and output.is_per_tensor
        and output.type in (x.type, "INT16")
        and _spans_zero_to_one(output, output.limits[0])
        and node.options["beta"] * x.scale > 2**-26
    )


@tabulated(bits=8)
def _fixed_exponents(steps: Array, step: float) -> Array:
    """`-steps * step` in Q5.26. Those that might not fit, judged by the multiplier's shift, are minus infinity."""
    multiplier = Multiplier.of(min(step * 2**26, 2**31 - 1))
    fits = steps <= (31 * 2**26) >> multiplier.shift
    return np.where(fits, requantize(-steps.astype(np.int64), multiplier), _MINUS_INFINITY)


@tabulated(bits=8)
def _fixed_exponentials(steps: Array, step: float) -> Array:
    """`exp(-steps * step)` in Q0.31."""
    exponents = _fixed_exponents(steps, step)
    return np.where(exponents == _MINUS_INFINITY, 0, fixed_point.exp_of_negative(exponents, 5))


@kernel("SOFTMAX", types=_EIGHT_BIT, when=_fits_fixed_point)
def softmax_8_bit(x: Quantized, *, output: TensorSpec, beta: float) -> Array:
    """Each value's distance below its row's maximum is requantized to Q5.26, and goes through `exp_of_negative`.

    The exponentials are summed in Q12.19, and each is multiplied by the `reciprocal` of that sum. The product is
    shifted right to the output's scale, with ties away from zero.
    """
    exponentials = _fixed_exponentials(_steps_below_max(x).astype(np.uint8), beta * x.scale)
    reciprocal, shift = fixed_point.reciprocal(_row_sum(shift_rounding(exponentials, 12)), 12)
    output_bits = 8 * output.dtype.itemsize
    shares = shift_rounding(fixed_point.multiply(exponentials, reciprocal), shift + 31 - output_bits)
    return output.saturate(shares + output.zero_point)


def _fits_float_table(node: Node) -> bool:
    """Whether the output's zero point is its least value, and beta is finite and not negative."""
    return node.output.zero_point == node.output.limits[0] and 0 <= node.options["beta"] < math.inf


def _float32_exponentials(x: Quantized, beta: float) -> tuple[Array, Array]:
    """The exponentials, and the sum of each row, which is taken in order."""
    table = transcendental.exp(-np.float32(x.scale * beta) * np.arange(256, dtype=np.float32))
    exponentials = table[_steps_below_max(x)]
    return exponentials, np.cumsum(exponentials, axis=-1)[..., -1:]


@kernel("SOFTMAX", types=_EIGHT_BIT, when=_fits_float_table, rule="luci", source=LUCI)
def softmax_float_table(x: Quantized, *, output: QuantizedOutput, beta: float) -> Array:
    """`round(e * (1 / (sum(e) * output.scale)))` for the exponentials e, with each step in float32.

    The output's zero point is its least value. This serves any output scale, such as ONE's 1/255.
    """
    exponentials, sums = _float32_exponentials(x, beta)
    shares = exponentials * (1 / (sums * output.scale))
    return output.saturate(round_half_away(shares) + output.zero_point)


def _fits_int16_tables(node: Node) -> bool:
    """Whether the output has scale 1/32768, and beta is finite and not negative."""
    return _spans_zero_to_one(node.output, 0) and 0 <= node.options["beta"] < math.inf


@cache
def _int16_tables(precision: str) -> tuple[Array, Array]:
    """exp(x) from -10 to 0, and 1 / (1 + x) from 0 to 1."""
    number = np.dtype(precision).type
    scale = number(2 / 65535)
    return (
        interpolation_table(transcendental.exp, number(-10), number(0), scale),
        interpolation_table(lambda x: 1 / (1 + x), number(0), number(1), scale),
    )


@kernel("SOFTMAX", types={"qi16"}, when=_fits_int16_tables)
def softmax_16_bit(x: Quantized, *, output: QuantizedOutput, beta: float, arithmetic: Arithmetic, rule: Rule) -> Array:
    """Interpolation in two tables: of exp from -10 to 0, and of the reciprocal of the sum's leading 17 bits.

    Exponents below -10 count as -10. The output has scale 1/32768.
    """
    exp_table, reciprocal_table = _int16_tables(arithmetic.int16_softmax_tables)
    exponents = requantize(-_steps_below_max(x), x.scale * beta / (10 / 65535), rule)
    exponentials = interpolate(exp_table, fixed_point.saturate(exponents + 32767, 16))
    sums = _row_sum(exponentials)
    length = fixed_point.bit_length(sums)
    leading_bits = shift_rounding(sums << 17, length)
    reciprocal = interpolate(reciprocal_table, fixed_point.saturate(leading_bits - 2**16 - 2**15, 16))
    return output.saturate(shift_rounding(exponentials * reciprocal, length - 1))


def _spans_minus_16_to_zero(node: Node) -> bool:
    return (node.output.scale, node.output.zero_point) == (1 / 16, node.output.limits[1])


def _log_fits_float_table(node: Node) -> bool:
    """Whether the arithmetic has `softmax = "float_table"`, and the output has scale 1/16 and its greatest value as
    zero point.
    """
    return node.arithmetic.softmax == "float_table" and _spans_minus_16_to_zero(node)


@kernel("LOG_SOFTMAX", types=_EIGHT_BIT, when=_log_fits_float_table, rule="luci", source=LUCI)
def log_softmax_float_table(x: Quantized, *, output: QuantizedOutput) -> Array:
    """`x - (max(x) + log(sum(e)))` for the exponentials e, with each step in float32. Ties go to even."""
    _, sums = _float32_exponentials(x, 1)
    stored = x.values.astype(np.float32)
    offset = (x.scale * _row_max(stored) + transcendental.log(sums)) / output.scale
    return output.saturate(np.rint(x.scale / output.scale * stored - offset) + output.zero_point)


def _log_fits_fixed_point(node: Node) -> bool:
    """Whether `x.scale` is above 2**-26, and the output has scale 1/16 and its greatest value as zero point."""
    return _spans_minus_16_to_zero(node) and node["x"].scale > 2**-26


@kernel("LOG_SOFTMAX", types=_EIGHT_BIT, when=_log_fits_fixed_point)
def log_softmax_8_bit(x: Quantized, *, output: QuantizedOutput) -> Array:
    """`x - max(x)` in Q5.26, less the fixed-point logarithm of the sum that 8-bit SOFTMAX forms.

    The output has scale 1/16, and its zero point is its greatest value.
    """
    steps = _steps_below_max(x).astype(np.uint8)
    exponents, exponentials = _fixed_exponents(steps, x.scale), _fixed_exponentials(steps, x.scale)
    log_of_sum = fixed_point.log(_row_sum(shift_rounding(exponentials, 12)), 12, 5)
    return output.saturate(shift_rounding(exponents - log_of_sum, 22) + output.zero_point)
