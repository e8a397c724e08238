"""Products and powers. Two operands broadcast against each other, and have one type."""

import numpy as np

from circle_ref.dispatch import (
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
from circle_ref.errors import require_defined
from circle_ref.model.types import BOOL, COMPLEX, NUMBER, QUANTIZED
from circle_ref.ops.common.binary import ONE_OPERATION, has_integer_rule
from circle_ref.quantization.activation import Activation, activate, activate_quantized
from circle_ref.quantization.requantize import requantize
from circle_ref.quantization.rounding import shift_rounding
from circle_ref.shapes import broadcast_shape


@kernel("MUL", types=NUMBER | COMPLEX | BOOL, accuracy=ONE_OPERATION)
def mul(x: Real, y: Real, *, fused_activation_function: Activation) -> Real:
    """`x * y` for each pair of elements, after broadcasting. Floats overflow to infinity, and integers wrap around.

    Truth values, which TICO writes for masks, are joined by and.
    """
    broadcast_shape(x.shape, y.shape)
    return activate(x * y, fused_activation_function)


@kernel("MUL", types=QUANTIZED, when=has_integer_rule)
def mul_quantized(
    x: Quantized,
    y: Quantized,
    *,
    output: QuantizedOutput,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
    rule: Rule,
) -> Array:
    """The accumulator is the product of the centered values.

    It is requantized by `x.scale * y.scale / output.scale` with the rule `double_rounding`. The zero point and the
    clamp follow.
    """
    broadcast_shape(x.shape, y.shape)
    product = requantize(x.centered * y.centered, rule.ratio(x.scale * y.scale, output.scale), rule)
    return activate_quantized(product, output, fused_activation_function, arithmetic)


def _narrows_fractions(node: Node) -> bool:
    """Whether the output has 8 bits and one scale, `x.scale * y.scale / output.scale` is 2**-23, and the fused
    activation is a clamp.
    """
    is_byte = node.output.label in ("qi8", "qu8") and node.output.is_per_tensor
    return is_byte and node["x"].scale * node["y"].scale / node.output.scale == 2**-23 and has_integer_rule(node)


@kernel("MUL", types={"qi16"}, when=_narrows_fractions)
def mul_to_8_bits(
    x: Quantized, y: Quantized, *, output: TensorSpec, fused_activation_function: Activation, arithmetic: Arithmetic
) -> Array:
    """Two int16 operands and an 8-bit output, as in an LSTM cell.

    The product is shifted right by 15 bits with ties up, and then by 8 bits with ties away from zero.
    """
    broadcast_shape(x.shape, y.shape)
    product = (x.centered * y.centered + 2**14) >> 15
    return activate_quantized(shift_rounding(product, 8), output, fused_activation_function, arithmetic)


def _power_error(call: KernelCall) -> Array:
    """Runtimes raise to a whole exponent by multiplying, which rounds once for each factor."""
    exponent = call.operands["y"]
    factors = np.where(exponent % 1 == 0, np.abs(exponent), 0)
    return (4 + factors) * call.unit * np.abs(call.result)


@kernel(
    "POW",
    types=NUMBER,
    accuracy=Accuracy("(4 + n) * u * |y|, where n is the size of a whole exponent and 0 for others", _power_error),
)
def power(x: Real, y: Real) -> Real:
    """x to the power y, after broadcasting. `0**0` is 1, and a negative float to a fractional power is NaN.

    For integers, a negative exponent or a power beyond the type has no defined result.
    """
    broadcast_shape(x.shape, y.shape)
    if x.dtype.kind == "f":
        return np.power(x, y)
    require_defined((y >= 0).all(), "an integer exponent must not be negative")
    wrapped = np.power(x, y)
    estimate = np.abs(x.astype(np.float64)) ** y * np.where(y % 2 == 1, np.sign(x), 1)
    require_defined(np.allclose(wrapped, estimate), f"a power does not fit in {x.dtype}")
    return wrapped
