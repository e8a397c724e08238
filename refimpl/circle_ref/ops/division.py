"""Quotients and remainders. Two operands broadcast against each other, and have one type."""

import numpy as np

from circle_ref.dispatch import Accuracy, Arithmetic, Array, KernelCall, Quantized, QuantizedOutput, Real, Rule, kernel
from circle_ref.errors import require_defined
from circle_ref.model.types import NUMBER, QUANTIZED
from circle_ref.ops.common.binary import QUOTIENT, has_integer_rule
from circle_ref.quantization import fixed_point
from circle_ref.quantization.activation import Activation, activate, activate_quantized
from circle_ref.quantization.requantize import Multiplier, requantize
from circle_ref.shapes import broadcast_shape


def _require_nonzero(divisor: Array) -> None:
    require_defined(divisor.all(), "integer division by zero")


def _require_quotient(x: Array, y: Array) -> None:
    _require_nonzero(y)
    overflows = (x == np.iinfo(x.dtype).min) & (y == -1)
    require_defined(not overflows.any(), f"the least {x.dtype} divided by -1 does not fit in its type")


@kernel("DIV", types=NUMBER, accuracy=QUOTIENT)
def div(x: Real, y: Real, *, fused_activation_function: Activation) -> Real:
    """`x / y` for each pair of elements, after broadcasting. A float divided by zero is infinite or NaN.

    Integer quotients are rounded towards zero. Dividing by zero, or the least integer by -1, has no defined result.
    """
    broadcast_shape(x.shape, y.shape)
    if x.dtype.kind == "f":
        return activate(x / y, fused_activation_function)
    _require_quotient(x, y)
    return activate((x - np.fmod(x, y)) // y, fused_activation_function)


@kernel("DIV", types=QUANTIZED, when=has_integer_rule)
def div_quantized(
    x: Quantized,
    y: Quantized,
    *,
    output: QuantizedOutput,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
    rule: Rule,
) -> Array:
    """The centered x, shifted left until it fills 32 bits, is multiplied by the `reciprocal` of the centered y.

    A negative y first passes its sign to x. The product is requantized by `x.scale / (y.scale * output.scale)`, and by
    the power of two that undoes the shifts. A y at its zero point has no defined result.
    """
    broadcast_shape(x.shape, y.shape)
    _require_nonzero(y.centered)
    dividend = x.centered * np.sign(y.centered)
    reciprocal, reciprocal_shift = fixed_point.reciprocal(np.abs(y.centered), integer_bits=31)
    headroom = 31 - fixed_point.bit_length(np.where(dividend < 0, ~dividend, dividend))
    quotient = fixed_point.multiply(dividend << headroom, reciprocal)
    multiplier = Multiplier.of(x.scale / (y.scale * output.scale)).shifted(-reciprocal_shift - headroom)
    return activate_quantized(requantize(quotient, multiplier, rule), output, fused_activation_function, arithmetic)


def _rounded_quotient_error(call: KernelCall) -> Array:
    quotient = call.operands["x"] / call.operands["y"]
    return np.abs(np.floor(quotient.astype(call.output.dtype).astype(np.float64)) - call.result)


_FLOOR = Accuracy("exact, or the floor of the quotient after it is rounded to the type", _rounded_quotient_error)
_REMAINDER = Accuracy(
    "2 * u * (|x| + |result|), as `floor(x / y) * y` may be rounded",
    lambda call: 2 * call.unit * (np.abs(call.operands["x"]) + np.abs(call.result)),
)


@kernel("FLOOR_DIV", types=NUMBER, accuracy=_FLOOR)
def floor_div(x: Real, y: Real) -> Real:
    """`x / y` rounded down, after broadcasting. A float divided by zero is infinite or NaN.

    Floats are divided in float64, so 1 by the float32 0.1, which is a little more than a tenth, gives 9.
    Dividing an integer by zero, or the least integer by -1, has no defined result.
    """
    broadcast_shape(x.shape, y.shape)
    if x.dtype.kind == "f":
        return np.floor(x / y)
    _require_quotient(x, y)
    return x // y


@kernel("FLOOR_MOD", types=NUMBER, accuracy=_REMAINDER)
def floor_mod(x: Real, y: Real) -> Real:
    """`x - floor(x / y) * y`, after broadcasting: the remainder that has the sign of y.

    Where y is zero, floats give NaN and integers have no defined result.
    """
    broadcast_shape(x.shape, y.shape)
    if x.dtype.kind != "f":
        _require_nonzero(y)
    return np.mod(x, y)
