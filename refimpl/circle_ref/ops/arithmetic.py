"""Arithmetic on floats and plain integers. Two operands broadcast against each other, and have one type."""

from functools import reduce

import numpy as np

from circle_ref.dispatch import DOT_PRODUCT, Accuracy, Array, KernelCall, Moved, Real, kernel, ulps
from circle_ref.errors import require_defined
from circle_ref.model.types import BOOL, COMPLEX, FLOAT, NUMBER, QUANTIZED
from circle_ref.quantization.activation import Activation, activate
from circle_ref.shapes import broadcast_shape, require_shape


def _one_operation(call: KernelCall) -> Array:
    """IEEE 754 fixes a real result. A complex product may be off by sqrt(5) * u, and our rounding adds one u."""
    if call.keywords["fused_activation_function"] == "TANH":
        return np.full(call.result.shape, 16 * call.unit)
    return np.abs(call.result) * (4 * call.unit if np.iscomplexobj(call.result) else 0)


ONE_OPERATION = Accuracy("exact; 4 * u * |y| for complex numbers; 16 * u with a fused TANH", _one_operation)


def _power_error(call: KernelCall) -> Array:
    """Runtimes raise to a whole exponent by multiplying, which rounds once for each factor."""
    exponent = call.operands["y"]
    factors = np.where(exponent % 1 == 0, np.abs(exponent), 0)
    return (4 + factors) * call.unit * np.abs(call.result)


@kernel("ADD", types=NUMBER | COMPLEX | BOOL, accuracy=ONE_OPERATION)
def add(x: Real, y: Real, *, fused_activation_function: Activation) -> Real:
    """`x + y` for each pair of elements, after broadcasting. Floats overflow to infinity, and integers wrap around.

    Truth values, which TICO writes for masks, are joined by or.
    """
    broadcast_shape(x.shape, y.shape)
    return activate(x + y, fused_activation_function)


@kernel("SUB", types=NUMBER | COMPLEX, accuracy=ONE_OPERATION)
def sub(x: Real, y: Real, *, fused_activation_function: Activation) -> Real:
    """`x - y` for each pair of elements, after broadcasting. Floats overflow to infinity, and integers wrap around."""
    broadcast_shape(x.shape, y.shape)
    return activate(x - y, fused_activation_function)


@kernel("MUL", types=NUMBER | COMPLEX | BOOL, accuracy=ONE_OPERATION)
def mul(x: Real, y: Real, *, fused_activation_function: Activation) -> Real:
    """`x * y` for each pair of elements, after broadcasting. Floats overflow to infinity, and integers wrap around.

    Truth values, which TICO writes for masks, are joined by and.
    """
    broadcast_shape(x.shape, y.shape)
    return activate(x * y, fused_activation_function)


@kernel("SQUARED_DIFFERENCE", types=NUMBER, accuracy=ulps(2))
def squared_difference(x: Real, y: Real) -> Real:
    """`(x - y)**2` for each pair of elements, after broadcasting. Integers wrap around."""
    broadcast_shape(x.shape, y.shape)
    return np.square(x - y)


@kernel("ADD_N", types=NUMBER, accuracy=DOT_PRODUCT)
def add_n(first: Real, *others: Real) -> Real:
    """The sum of one or more operands of the same shape. They do not broadcast. Integers wrap around."""
    for other in others:
        require_shape(other, "every operand", first.shape)
    return reduce(np.add, others, first)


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


@kernel("ATAN2", types=FLOAT, accuracy=ulps(2))
def atan2(y: Real, x: Real) -> Real:
    """The angle of the point (x, y), from -pi to pi, after broadcasting. The first operand is y."""
    broadcast_shape(y.shape, x.shape)
    return np.arctan2(y, x)


@kernel("MAXIMUM", types=NUMBER | QUANTIZED)
def maximum(x: Moved, y: Moved) -> Moved:
    """The greater of each pair of elements, after broadcasting, or NaN if either is NaN."""
    broadcast_shape(x.shape, y.shape)
    return np.maximum(x, y)


@kernel("MINIMUM", types=NUMBER | QUANTIZED)
def minimum(x: Moved, y: Moved) -> Moved:
    """The lesser of each pair of elements, after broadcasting, or NaN if either is NaN."""
    broadcast_shape(x.shape, y.shape)
    return np.minimum(x, y)
