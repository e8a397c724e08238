"""Quotients and remainders. Two operands broadcast against each other, and have one type."""

import numpy as np

from circle_ref.dispatch import Array, Real, kernel
from circle_ref.errors import require_defined
from circle_ref.model.types import NUMBER
from circle_ref.ops.arithmetic import ONE_OPERATION
from circle_ref.quantization.activation import Activation, activate
from circle_ref.shapes import broadcast_shape


def require_nonzero(divisor: Array) -> None:
    require_defined(divisor.all(), "integer division by zero")


def _require_quotient(x: Array, y: Array) -> None:
    require_nonzero(y)
    overflows = (x == np.iinfo(x.dtype).min) & (y == -1)
    require_defined(not overflows.any(), f"the least {x.dtype} divided by -1 does not fit in its type")


@kernel("DIV", types=NUMBER, accuracy=ONE_OPERATION)
def div(x: Real, y: Real, *, fused_activation_function: Activation) -> Real:
    """`x / y` for each pair of elements, after broadcasting. A float divided by zero is infinite or NaN.

    Integer quotients are rounded towards zero. Dividing by zero, or the least integer by -1, has no defined result.
    """
    broadcast_shape(x.shape, y.shape)
    if x.dtype.kind == "f":
        return activate(x / y, fused_activation_function)
    _require_quotient(x, y)
    return activate((x - np.fmod(x, y)) // y, fused_activation_function)


@kernel("FLOOR_DIV", types=NUMBER)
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


@kernel("FLOOR_MOD", types=NUMBER)
def floor_mod(x: Real, y: Real) -> Real:
    """`x - floor(x / y) * y`, after broadcasting: the remainder that has the sign of y.

    Where y is zero, floats give NaN and integers have no defined result.
    """
    broadcast_shape(x.shape, y.shape)
    if x.dtype.kind != "f":
        require_nonzero(y)
    return np.mod(x, y)
