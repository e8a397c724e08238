"""Sums and differences. Two operands broadcast against each other, and have one type."""

import math
from functools import reduce

import numpy as np

from circle_ref.dispatch import (
    DOT_PRODUCT,
    Arithmetic,
    Array,
    Node,
    Operand,
    Quantized,
    QuantizedOutput,
    Real,
    Rule,
    TensorSpec,
    kernel,
    ulps,
)
from circle_ref.fast.twins import tabulated
from circle_ref.model import Operator
from circle_ref.model.types import BOOL, COMPLEX, NUMBER, QUANTIZED
from circle_ref.ops.common import approximations
from circle_ref.ops.common.binary import ONE_OPERATION, has_integer_rule
from circle_ref.quantization.activation import Activation, activate, activate_quantized
from circle_ref.quantization.requantize import requantize, vectors_or_rest
from circle_ref.quantization.rounding import shift_rounding
from circle_ref.quantization.sums import scaled_sum
from circle_ref.shapes import broadcast_shape, require_shape

_SQUARE_HEADROOM = 7
_SHIFTING_DOWN = Rule(31, ("ties_up", "floor"))
_SHIFTING_FIRST = Rule(31, ("floor", "ties_up"), shift_first=True)


@kernel("ADD", types=NUMBER | COMPLEX | BOOL, accuracy=ONE_OPERATION.quantized(approximations.ADDITION))
def add(x: Real, y: Real, *, fused_activation_function: Activation) -> Real:
    """`x + y` for each pair of elements, after broadcasting. Floats overflow to infinity, and integers wrap around.

    Truth values, which TICO writes for masks, are joined by or.
    """
    broadcast_shape(x.shape, y.shape)
    return activate(x + y, fused_activation_function)


@kernel("SUB", types=NUMBER | COMPLEX, accuracy=ONE_OPERATION.quantized(approximations.ADDITION))
def sub(x: Real, y: Real, *, fused_activation_function: Activation) -> Real:
    """`x - y` for each pair of elements, after broadcasting. Floats overflow to infinity, and integers wrap around."""
    broadcast_shape(x.shape, y.shape)
    return activate(x - y, fused_activation_function)


def _exponent(spec: TensorSpec) -> int:
    return round(math.log2(spec.scale))


def _adds_by_shifting(node: Node) -> bool:
    """Whether the arithmetic has `int16_power_of_two = true`, an option table sets `pot_scale_int16`, the fused
    activation is a clamp, and the three scales are powers of two (to within 0.001 in their base-2 logarithms) of which
    the output's equals the greater of the operands'.
    """
    # LiteRT reads a missing option table as false, although the schema's default is true.
    is_asked = node.operator.options is not None and node.options["pot_scale_int16"]
    specs = (node["x"], node["y"], node.output)
    are_powers_of_two = all(abs(math.log2(spec.scale) - _exponent(spec)) < 1e-3 for spec in specs)
    coarser_is_output = max(_exponent(node["x"]), _exponent(node["y"])) == _exponent(node.output)
    can_shift = node.arithmetic.int16_power_of_two and are_powers_of_two and coarser_is_output
    return is_asked and can_shift and has_integer_rule(node)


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
    """The operand with the lesser scale is shifted right to the output's, with ties away from zero, and added."""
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
    """The operand with the lesser scale is shifted right to the output's before subtracting, as in ADD."""
    broadcast_shape(x.shape, y.shape)
    return activate_quantized(_shifted(x, output) - _shifted(y, output), output, fused_activation_function, arithmetic)


def _adds_directly(node: Node) -> bool:
    """Whether the arithmetic has `add = "direct"`, the operands' zero points lie within ±256, and the fused activation
    is a clamp.
    """
    return node.arithmetic.add == "direct" and has_integer_rule(node)


@kernel("ADD", types={"qi8", "qu8"}, when=_adds_directly, source="XNNPACK")
@kernel("SUB", types={"qi8", "qu8"}, when=_adds_directly, source="XNNPACK")
def add_directly(
    x: Quantized,
    y: Quantized,
    *,
    output: QuantizedOutput,
    fused_activation_function: Activation,
    operator: Operator,
    arithmetic: Arithmetic,
    rule: Rule,
) -> Array:
    """Each centered operand is multiplied by `scale / output.scale`, and only their sum or difference is rounded.

    The two multipliers share the shift of the greater one.
    """
    broadcast_shape(x.shape, y.shape)
    x_ratio, y_ratio = (rule.ratio(each.scale, output.scale) for each in (x, y))
    result = scaled_sum(x.centered, x_ratio, -y.centered if operator.name == "SUB" else y.centered, y_ratio, rule)
    return activate_quantized(result, output, fused_activation_function, arithmetic)


def _headroom(spec: TensorSpec, arithmetic: Arithmetic) -> int:
    return arithmetic.int16_add_shift if spec.type == "INT16" else 20


def _common_scale(x: TensorSpec, y: TensorSpec, headroom: int) -> float:
    return 2 * max(x.scale, y.scale) / 2**headroom


@tabulated(bits=8)
def _raised(stored: Array, zero_point: int, headroom: int, ratio: float, rule: Rule) -> Array:
    return requantize((stored.astype(np.int64) - zero_point) << headroom, ratio, rule)


def _in_common_scale(x: Operand, y: Operand, headroom: int, rule: Rule) -> tuple[Array, Array, float]:
    """Both operands in their common scale, and that scale."""
    broadcast_shape(x.shape, y.shape)
    common = _common_scale(x.spec, y.spec, headroom)
    first, second = (
        _raised(each.values, each.zero_point, headroom, rule.ratio(each.scale, common * 2**headroom), rule)
        for each in (x, y)
    )
    return first, second, common


def _resolves_sum(node: Node) -> bool:
    """Whether the common scale, whose int16 headroom is the arithmetic's `int16_add_shift`, is less than the output's
    scale, the operands' zero points lie within ±256, and the fused activation is a clamp.
    """
    common = _common_scale(node["x"], node["y"], _headroom(node.output, node.arithmetic))
    return common < node.output.scale and has_integer_rule(node)


def _adds_vectors(node: Node) -> bool:
    """Whether the arithmetic has `add = "vectors"`, and the usual rule applies."""
    return node.arithmetic.add == "vectors" and _resolves_sum(node)


@kernel("ADD", types=QUANTIZED, when=_adds_vectors, source="LiteRT's optimized kernel")
def add_in_vectors(
    x: Quantized,
    y: Quantized,
    *,
    output: QuantizedOutput,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
    rule: Rule,
) -> Array:
    """As usual, but whole groups of 16 signed elements are shifted before they are multiplied, and so reach the common
    scale in one rounding. For whole groups of 8 uint8 elements, the second rounding on that way is a floor.

    If an operand is broadcast, it is the usual ADD.
    """
    headroom = _headroom(output, arithmetic)
    first, second, common = _in_common_scale(x, y, headroom, rule)
    total = first + second
    if x.shape == y.shape:
        lanes, in_vectors = (8, _SHIFTING_DOWN) if output.type == "UINT8" else (16, _SHIFTING_FIRST)
        first, second, _ = _in_common_scale(x, y, headroom, in_vectors)
        total = vectors_or_rest(lanes, np.ravel(first + second), np.ravel(total)).reshape(x.shape)
    result = requantize(total, rule.ratio(common, output.scale), rule)
    return activate_quantized(result, output, fused_activation_function, arithmetic)


@kernel("ADD", types=QUANTIZED, when=_resolves_sum)
def add_quantized(
    x: Quantized,
    y: Quantized,
    *,
    output: QuantizedOutput,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
    rule: Rule,
) -> Array:
    """The operands are brought to a common scale, and their sum is requantized. The zero point and the clamp follow.

    With m twice the greater scale of the two, each centered operand is shifted left by h bits of headroom and
    requantized by `scale / m`. That gives the common scale `m / 2**h`, so the sum is requantized by
    `m / 2**h / output.scale`. h is 20, or for int16 15 (12 under the arithmetic `luci`).
    All three requantizations have the rule `double_rounding`.
    """
    first, second, common = _in_common_scale(x, y, _headroom(output, arithmetic), rule)
    result = requantize(first + second, rule.ratio(common, output.scale), rule)
    return activate_quantized(result, output, fused_activation_function, arithmetic)


@kernel("SUB", types=QUANTIZED, when=_resolves_sum)
def sub_quantized(
    x: Quantized,
    y: Quantized,
    *,
    output: QuantizedOutput,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
    rule: Rule,
) -> Array:
    """The operands are brought to a common scale as in ADD, and their difference is requantized to the output's."""
    first, second, common = _in_common_scale(x, y, _headroom(output, arithmetic), rule)
    result = requantize(first - second, rule.ratio(common, output.scale), rule)
    return activate_quantized(result, output, fused_activation_function, arithmetic)


@kernel("SQUARED_DIFFERENCE", types=NUMBER, accuracy=ulps(2).quantized(approximations.SQUARED_DIFFERENCE))
def squared_difference(x: Real, y: Real) -> Real:
    """`(x - y)**2` for each pair of elements, after broadcasting. Integers wrap around."""
    broadcast_shape(x.shape, y.shape)
    return np.square(x - y)


def _resolves_square(node: Node) -> bool:
    """Whether the square of the common scale is less than the output's scale, and the operands' zero points lie within
    ±256.
    """
    return _common_scale(node["x"], node["y"], _SQUARE_HEADROOM) ** 2 < node.output.scale and has_integer_rule(node)


@kernel("SQUARED_DIFFERENCE", types={"qi8"}, when=_resolves_square)
def squared_difference_quantized(x: Quantized, y: Quantized, *, output: QuantizedOutput, rule: Rule) -> Array:
    """The operands are brought to a common scale as in ADD, with h = 7, and their squared difference is requantized."""
    first, second, common = _in_common_scale(x, y, _SQUARE_HEADROOM, rule)
    return output.saturate(
        requantize((first - second) ** 2, rule.ratio(common**2, output.scale), rule) + output.zero_point
    )


def _squares_int16(node: Node) -> bool:
    """Whether the arithmetic has `int16_squared_difference = true`."""
    return node.arithmetic.int16_squared_difference


@kernel("SQUARED_DIFFERENCE", types={"qi16"}, when=_squares_int16)
def squared_difference_int16(x: Quantized, y: Quantized, *, output: QuantizedOutput, rule: Rule) -> Array:
    """As for int8, but with h = 0, so each operand loses a bit."""
    first, second, common = _in_common_scale(x, y, 0, rule)
    return output.saturate(requantize((first - second) ** 2, rule.ratio(common**2, output.scale), rule))


@kernel("ADD_N", types=NUMBER, accuracy=DOT_PRODUCT)
def add_n(first: Real, *others: Real) -> Real:
    """The sum of one or more operands of the same shape. They do not broadcast. Integers wrap around."""
    for other in others:
        require_shape(other, "every operand", first.shape)
    return reduce(np.add, others, first)
