"""Mathematical functions of one operand, element by element."""

import math

import numpy as np

from circle_ref.dispatch import (
    ELEMENTWISE,
    ROUNDED_ONCE,
    Accuracy,
    Array,
    KernelCall,
    Node,
    Quantized,
    QuantizedOutput,
    Real,
    Rule,
    kernel,
    ulps,
)
from circle_ref.errors import require_defined
from circle_ref.model.types import FLOAT, SIGNED
from circle_ref.ops.common import approximations
from circle_ref.quantization import fixed_point, transcendental
from circle_ref.quantization.lookup_tables import look_up
from circle_ref.quantization.requantize import Multiplier, requantize
from circle_ref.quantization.rounding import shift_rounding

_SIGNED_QUANTIZED = {"qi8", "qi16"}


@kernel("ABS", types=FLOAT | SIGNED)
def absolute(x: Real) -> Real:
    """The absolute value. The least value of an integer type wraps around to itself."""
    return np.abs(x)


@kernel("ABS", types=_SIGNED_QUANTIZED)
def absolute_quantized(x: Quantized, *, output: QuantizedOutput, rule: Rule) -> Array:
    """The absolute centered value, requantized by `x.scale / output.scale`."""
    requantized = requantize(np.abs(x.centered), rule.ratio(x.scale, output.scale), rule)
    return output.saturate(requantized + output.zero_point)


@kernel("NEG", types=FLOAT | SIGNED)
def neg(x: Real) -> Real:
    """`-x`. The least value of an integer type wraps around to itself."""
    return np.negative(x)


@kernel("SIGN", types=FLOAT | SIGNED)
def sign(x: Real) -> Real:
    """-1, 0 or 1, as x is negative, zero or positive. NaN stays NaN."""
    return np.sign(x)


@kernel("SQUARE", types=FLOAT, accuracy=ROUNDED_ONCE)
def square(x: Real) -> Real:
    """`x * x`."""
    return np.square(x)


@kernel("SQRT", types=FLOAT, accuracy=ulps(4).quantized(approximations.ROUNDED_DOWN))
def sqrt(x: Real) -> Real:
    """The square root, which is NaN for a negative x."""
    return np.sqrt(x)


def _require_not_negative(x: Quantized) -> None:
    require_defined((x.centered >= 0).all(), "a negative value has no quantized square root")


@kernel("SQRT", types=_SIGNED_QUANTIZED)
def sqrt_quantized(x: Quantized, *, output: QuantizedOutput) -> Array:
    """`sqrt(x) / output.scale` in float32, rounded down. x must not be negative."""
    _require_not_negative(x)
    return output.saturate(np.floor(np.sqrt(x.dequantized) / output.scale) + output.zero_point)


@kernel("RSQRT", types=FLOAT, accuracy=ulps(4).quantized(approximations.INVERSE_ROOT))
def rsqrt(x: Real) -> Real:
    """`1 / sqrt(x)`, which is infinite for zero and NaN for a negative x."""
    return 1 / np.sqrt(x)


def _has_no_table(node: Node) -> bool:
    """Whether x is int8, or the arithmetic has `int16_rsqrt = "fixed_point"`."""
    return node["x"].type == "INT8" or node.arithmetic.int16_rsqrt == "fixed_point"


@kernel("RSQRT", types=_SIGNED_QUANTIZED, when=_has_no_table)
def rsqrt_fixed_point(x: Quantized, *, output: QuantizedOutput, rule: Rule) -> Array:
    """The fixed-point inverse root of the centered value, to 20 bits, is requantized.

    The ratio is `1 / (sqrt(x.scale) * output.scale)`. Zero gives the greatest value. x must not be negative.
    """
    _require_not_negative(x)
    inverse_root = fixed_point.inverse_sqrt(x.centered)
    roots = shift_rounding(inverse_root.mantissa, 31 - 20 - inverse_root.shift)
    requantized = requantize(roots, Multiplier.of(1 / (math.sqrt(x.scale) * output.scale)).shifted(-20), rule)
    return output.saturate(np.where(x.centered == 0, output.limits[1], requantized + output.zero_point))


@kernel("RSQRT", types={"qi16"})
def rsqrt_table(x: Quantized, *, output: QuantizedOutput) -> Array:
    """Interpolation between 513 entries that are built in float32, with the greatest value for those up to zero.

    x must not be negative.
    """
    _require_not_negative(x)
    greatest = np.float32(output.limits[1] * output.scale)
    return look_up(lambda real: np.where(real > 0, rsqrt(real), greatest), x, output)


def _exp_error(call: KernelCall) -> Array:
    """A runtime that computes `2**(x * log2(e))` rounds that constant and that product, each by up to u|x|."""
    return (8 + 2 * np.abs(call.operands["x"])) * call.unit * call.result


@kernel("EXP", types=FLOAT, accuracy=Accuracy("(8 + 2 * |x|) * u * y", _exp_error).quantized(approximations.TABLE))
def exp(x: Real) -> Real:
    """e to the power x."""
    return np.exp(x)


@kernel("EXP", types=_SIGNED_QUANTIZED)
def exp_quantized(x: Quantized, *, output: QuantizedOutput) -> Array:
    """A table that is built in float32: an entry for each 8-bit value, or 513 to interpolate between for int16."""
    return look_up(transcendental.exp, x, output)


@kernel("LOG", types=FLOAT, accuracy=ELEMENTWISE.quantized(approximations.TABLE))
def log(x: Real) -> Real:
    """The natural logarithm, which is minus infinity for zero and NaN for a negative x."""
    return np.log(x)


@kernel("LOG", types=_SIGNED_QUANTIZED)
def log_quantized(x: Quantized, *, output: QuantizedOutput) -> Array:
    """A table like that of EXP, whose entries for zero and for negative values hold the least value."""
    least = np.float32((output.limits[0] - output.zero_point) * output.scale)
    return look_up(lambda real: np.where(real > 0, transcendental.log(real), least), x, output)


@kernel("FLOOR", types=FLOAT)
def floor(x: Real) -> Real:
    """The greatest whole number that is not above x."""
    return np.floor(x)


@kernel("CEIL", types=FLOAT)
def ceil(x: Real) -> Real:
    """The least whole number that is not below x."""
    return np.ceil(x)


@kernel("ROUND", types=FLOAT)
def round_to_even(x: Real) -> Real:
    """The nearest whole number. Ties go to the even one, unlike those of quantization."""
    return np.rint(x)
