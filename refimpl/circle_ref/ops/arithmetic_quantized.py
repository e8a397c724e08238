"""The integer kernels of arithmetic on two broadcast operands. A centered value is a stored one less its zero point."""

import math

import numpy as np

from circle_ref.dispatch import Arithmetic, Array, Node, Operand, Quantized, QuantizedOutput, TensorSpec, kernel
from circle_ref.model.types import QUANTIZED
from circle_ref.ops.division import require_nonzero
from circle_ref.quantization import fixed_point
from circle_ref.quantization.activation import Activation, activate_quantized, is_clamp
from circle_ref.quantization.requantize import Multiplier, rescale
from circle_ref.quantization.rounding import shift_rounding
from circle_ref.shapes import broadcast_shape

_SQUARE_HEADROOM = 7
_GREATEST_ZERO_POINT = 256
"""Real files have zero points just outside their type. Farther ones would overflow 32 bits."""


def _has_integer_rule(node: Node) -> bool:
    """Whether the operands' zero points lie within ±256, and the fused activation is a clamp."""
    zero_points_fit = all(abs(node[name].zero_point) <= _GREATEST_ZERO_POINT for name in "xy")
    return zero_points_fit and is_clamp(node.options.get("fused_activation_function", "NONE"))


def _exponent(spec: TensorSpec) -> int:
    return round(math.log2(spec.scale))


def _adds_by_shifting(node: Node) -> bool:
    """Whether the arithmetic is `litert`, an option table sets `pot_scale_int16`, the fused activation is a clamp, and
    the three scales are powers of two (to within 0.001 in their base-2 logarithms) of which the output's equals the
    greater of the operands'.
    """
    # LiteRT reads a missing option table as false, although the schema's default is true.
    is_asked = node.operator.options is not None and node.options["pot_scale_int16"]
    specs = (node["x"], node["y"], node.output)
    are_powers_of_two = all(abs(math.log2(spec.scale) - _exponent(spec)) < 1e-3 for spec in specs)
    coarser_is_output = max(_exponent(node["x"]), _exponent(node["y"])) == _exponent(node.output)
    can_shift = node.arithmetic.int16_power_of_two and are_powers_of_two and coarser_is_output
    return is_asked and can_shift and _has_integer_rule(node)


def _shifted(x: Operand, output: TensorSpec) -> Array:
    # Any int16 has vanished after 17 bits.
    return shift_rounding(x.centered, min(_exponent(output) - _exponent(x.spec), 17))


@kernel("ADD", types={"qi16"}, when=_adds_by_shifting)
def add_power_of_two(
    x: Quantized,
    y: Quantized,
    *,
    output: QuantizedOutput,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
) -> Array:
    """The finer operand is shifted to the output's scale, with ties away from zero, and added to the other.

    This rule needs `pot_scale_int16`, and three scales that are powers of two (to within 0.001 in their logarithms),
    of which the output's equals the coarser operand's. An operator with no option table does not use it.
    """
    broadcast_shape(x.shape, y.shape)
    return activate_quantized(_shifted(x, output) + _shifted(y, output), output, fused_activation_function, arithmetic)


@kernel("SUB", types={"qi16"}, when=_adds_by_shifting)
def sub_power_of_two(
    x: Quantized,
    y: Quantized,
    *,
    output: QuantizedOutput,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
) -> Array:
    """The finer operand is shifted to the output's scale before subtracting, under the same conditions as in ADD."""
    broadcast_shape(x.shape, y.shape)
    return activate_quantized(_shifted(x, output) - _shifted(y, output), output, fused_activation_function, arithmetic)


def _headroom(spec: TensorSpec, arithmetic: Arithmetic) -> int:
    return arithmetic.int16_add_shift if spec.type == "INT16" else 20


def _common_scale(x: TensorSpec, y: TensorSpec, headroom: int) -> float:
    return 2 * max(x.scale, y.scale) / 2**headroom


def _raised(x: Operand, headroom: int, ratio: float) -> Array:
    """The centered values, shifted left by the headroom and rescaled."""
    if x.values.itemsize > 1:
        return rescale(x.centered << headroom, ratio)
    # Looking up each byte takes one pass over a large operand, where rescaling takes ten.
    every_byte = Operand(x.spec, np.arange(256, dtype=np.uint8).view(x.values.dtype))
    return rescale(every_byte.centered << headroom, ratio).take(x.values.view(np.uint8))


def _in_common_scale(x: Operand, y: Operand, headroom: int) -> tuple[Array, Array, float]:
    """Both operands in their common scale, and that scale."""
    broadcast_shape(x.shape, y.shape)
    common = _common_scale(x.spec, y.spec, headroom)
    first, second = (_raised(each, headroom, each.scale / common / 2**headroom) for each in (x, y))
    return first, second, common


def _resolves_sum(node: Node) -> bool:
    """Whether the common scale, whose int16 headroom depends on whether the arithmetic is `luci`, is less than the
    output's scale, the operands' zero points lie within ±256, and the fused activation is a clamp.
    """
    common = _common_scale(node["x"], node["y"], _headroom(node.output, node.arithmetic))
    return common < node.output.scale and _has_integer_rule(node)


@kernel("ADD", types=QUANTIZED, when=_resolves_sum)
def add_quantized(
    x: Quantized,
    y: Quantized,
    *,
    output: QuantizedOutput,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
) -> Array:
    """The operands are brought to a common scale, which must be finer than the output's, and their sum is rescaled.

    With m twice the greater scale of the two, each centered operand is shifted left by h bits (20, or 15 for int16)
    and rescaled by `scale / m`. The sum is rescaled by `m / 2**h / output.scale`.
    """
    first, second, common = _in_common_scale(x, y, _headroom(output, arithmetic))
    result = rescale(first + second, common / output.scale)
    return activate_quantized(result, output, fused_activation_function, arithmetic)


@kernel("SUB", types=QUANTIZED, when=_resolves_sum)
def sub_quantized(
    x: Quantized,
    y: Quantized,
    *,
    output: QuantizedOutput,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
) -> Array:
    """The operands are brought to a common scale as in ADD, and their difference is rescaled to the output's."""
    first, second, common = _in_common_scale(x, y, _headroom(output, arithmetic))
    result = rescale(first - second, common / output.scale)
    return activate_quantized(result, output, fused_activation_function, arithmetic)


def _resolves_square(node: Node) -> bool:
    """Whether the square of the common scale is less than the output's scale, and the operands' zero points lie within
    ±256.
    """
    return _common_scale(node["x"], node["y"], _SQUARE_HEADROOM) ** 2 < node.output.scale and _has_integer_rule(node)


@kernel("SQUARED_DIFFERENCE", types={"qi8"}, when=_resolves_square)
def squared_difference_quantized(x: Quantized, y: Quantized, *, output: QuantizedOutput) -> Array:
    """The operands are brought to a common scale as in ADD, with h = 7, and their squared difference is rescaled.

    The square of the common scale must be finer than the output's scale.
    """
    first, second, common = _in_common_scale(x, y, _SQUARE_HEADROOM)
    return output.saturate(rescale((first - second) ** 2, common**2 / output.scale) + output.zero_point)


def _squares_int16(node: Node) -> bool:
    """Whether the arithmetic is `micro`."""
    return node.arithmetic.int16_squared_difference


@kernel("SQUARED_DIFFERENCE", types={"qi16"}, when=_squares_int16)
def squared_difference_int16(x: Quantized, y: Quantized, *, output: QuantizedOutput) -> Array:
    """Only under the rule `int16_squared_difference`: as for int8, but with h = 0, so each operand loses a bit."""
    first, second, common = _in_common_scale(x, y, 0)
    return output.saturate(rescale((first - second) ** 2, common**2 / output.scale))


@kernel("MUL", types=QUANTIZED, when=_has_integer_rule)
def mul_quantized(
    x: Quantized,
    y: Quantized,
    *,
    output: QuantizedOutput,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
) -> Array:
    """The exact product of the centered values, rescaled by `x.scale * y.scale / output.scale`."""
    broadcast_shape(x.shape, y.shape)
    product = rescale(x.centered * y.centered, x.scale * y.scale / output.scale)
    return activate_quantized(product, output, fused_activation_function, arithmetic)


def _narrows_fractions(node: Node) -> bool:
    """Whether the output has 8 bits and one scale, `x.scale * y.scale / output.scale` is 2**-23, and the fused
    activation is a clamp.
    """
    is_byte = node.output.label in ("qi8", "qu8") and node.output.is_per_tensor
    return is_byte and node["x"].scale * node["y"].scale / node.output.scale == 2**-23 and _has_integer_rule(node)


@kernel("MUL", types={"qi16"}, when=_narrows_fractions)
def mul_to_8_bits(
    x: Quantized, y: Quantized, *, output: TensorSpec, fused_activation_function: Activation, arithmetic: Arithmetic
) -> Array:
    """Two int16 operands and an 8-bit output, where `x.scale * y.scale / output.scale` is 2**-23, as in an LSTM cell.

    The product is shifted right by 15 bits with ties up, and then by 8 bits with ties away from zero.
    """
    broadcast_shape(x.shape, y.shape)
    product = (x.centered * y.centered + 2**14) >> 15
    return activate_quantized(shift_rounding(product, 8), output, fused_activation_function, arithmetic)


@kernel("DIV", types=QUANTIZED, when=_has_integer_rule)
def div_quantized(
    x: Quantized,
    y: Quantized,
    *,
    output: QuantizedOutput,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
) -> Array:
    """The centered x, shifted left until it fills 32 bits, is multiplied by gemmlowp's reciprocal of the centered y.

    A negative y first passes its sign to x. The product is rescaled by `x.scale / (y.scale * output.scale)`, and by
    the power of two that undoes the shifts. A y at its zero point has no defined result.
    """
    broadcast_shape(x.shape, y.shape)
    require_nonzero(y.centered)
    dividend = x.centered * np.sign(y.centered)
    reciprocal, reciprocal_shift = fixed_point.reciprocal(np.abs(y.centered), integer_bits=31)
    headroom = 31 - fixed_point.bit_length(np.where(dividend < 0, ~dividend, dividend))
    quotient = fixed_point.multiply(dividend << headroom, reciprocal)
    fraction, exponent = Multiplier.of(x.scale / (y.scale * output.scale))
    # Any 32-bit word has vanished after 33 bits.
    multiplier = Multiplier(fraction, np.maximum(exponent - reciprocal_shift - headroom, -33))
    return activate_quantized(rescale(quotient, multiplier), output, fused_activation_function, arithmetic)
