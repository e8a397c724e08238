"""Comparisons of two broadcast operands of one type. The result is BOOL."""

import numpy as np

from circle_ref.dispatch import Array, Node, Operand, Quantized, Real, Rule, kernel
from circle_ref.model.types import BOOL, COMPLEX, NUMBER, QUANTIZED, STRING
from circle_ref.quantization.requantize import requantize
from circle_ref.shapes import broadcast_shape

_BYTES = {"qi8", "qu8"}


@kernel("EQUAL", types=NUMBER | COMPLEX | BOOL | STRING)
def equal(x: Real, y: Real) -> Array:
    """Whether `x == y`, after broadcasting. NaN equals nothing, and 0 equals -0. Strings are compared as bytes."""
    broadcast_shape(x.shape, y.shape)
    return np.equal(x, y)


@kernel("NOT_EQUAL", types=NUMBER | COMPLEX | BOOL | STRING)
def not_equal(x: Real, y: Real) -> Array:
    """The opposite of EQUAL, so true where either operand is NaN."""
    return ~equal(x, y)


@kernel("LESS", types=NUMBER)
def less(x: Real, y: Real) -> Array:
    """Whether `x < y`, after broadcasting. False where either is NaN."""
    broadcast_shape(x.shape, y.shape)
    return x < y


@kernel("LESS_EQUAL", types=NUMBER)
def less_equal(x: Real, y: Real) -> Array:
    """Whether `x <= y`, after broadcasting. False where either is NaN."""
    broadcast_shape(x.shape, y.shape)
    return x <= y


@kernel("GREATER", types=NUMBER)
def greater(x: Real, y: Real) -> Array:
    """Whether `x > y`, after broadcasting. False where either is NaN."""
    broadcast_shape(x.shape, y.shape)
    return x > y


@kernel("GREATER_EQUAL", types=NUMBER)
def greater_equal(x: Real, y: Real) -> Array:
    """Whether `x >= y`, after broadcasting. False where either is NaN."""
    broadcast_shape(x.shape, y.shape)
    return x >= y


def _scales_below_one(node: Node) -> bool:
    """Whether both scales are below 1."""
    return node["x"].scale < 1 and node["y"].scale < 1


def _in_256ths(x: Operand, rule: Rule) -> Array:
    return requantize(x.centered << 8, x.scale, rule)


@kernel("EQUAL", types=QUANTIZED, when=_scales_below_one)
def equal_quantized(x: Quantized, y: Quantized, *, rule: Rule) -> Array:
    """With scales below 1, each centered operand is shifted left by 8 bits and requantized by its own scale.

    So the operands are compared as whole multiples of 1/256, and numbers closer than that may count as equal.
    """
    return equal(_in_256ths(x, rule), _in_256ths(y, rule))


@kernel("NOT_EQUAL", types=QUANTIZED, when=_scales_below_one)
def not_equal_quantized(x: Quantized, y: Quantized, *, rule: Rule) -> Array:
    """With scales below 1, the operands are compared as whole multiples of 1/256, as in EQUAL."""
    return not_equal(_in_256ths(x, rule), _in_256ths(y, rule))


@kernel("LESS", types=_BYTES, when=_scales_below_one)
def less_quantized(x: Quantized, y: Quantized, *, rule: Rule) -> Array:
    """With scales below 1, the operands are compared as whole multiples of 1/256, as in EQUAL."""
    return less(_in_256ths(x, rule), _in_256ths(y, rule))


@kernel("LESS_EQUAL", types=_BYTES, when=_scales_below_one)
def less_equal_quantized(x: Quantized, y: Quantized, *, rule: Rule) -> Array:
    """With scales below 1, the operands are compared as whole multiples of 1/256, as in EQUAL."""
    return less_equal(_in_256ths(x, rule), _in_256ths(y, rule))


@kernel("GREATER", types=_BYTES, when=_scales_below_one)
def greater_quantized(x: Quantized, y: Quantized, *, rule: Rule) -> Array:
    """With scales below 1, the operands are compared as whole multiples of 1/256, as in EQUAL."""
    return greater(_in_256ths(x, rule), _in_256ths(y, rule))


@kernel("GREATER_EQUAL", types=_BYTES, when=_scales_below_one)
def greater_equal_quantized(x: Quantized, y: Quantized, *, rule: Rule) -> Array:
    """With scales below 1, the operands are compared as whole multiples of 1/256, as in EQUAL."""
    return greater_equal(_in_256ths(x, rule), _in_256ths(y, rule))
