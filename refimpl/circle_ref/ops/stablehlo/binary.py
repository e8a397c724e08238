"""StableHLO's arithmetic and bitwise operators on two operands of one shape and type."""

import numpy as np

from circle_ref.dispatch import ELEMENTWISE, Real, TensorSpec, ulps
from circle_ref.errors import require_defined
from circle_ref.model.types import BOOL, COMPLEX, INTEGER, NUMBER
from circle_ref.ops.stablehlo.constraints import TENSOR, require_elementwise, stablehlo_kernel


@stablehlo_kernel("STABLEHLO_ADD", types=TENSOR)
def add(x: Real, y: Real, *, output: TensorSpec) -> Real:
    """x + y for each pair of elements. For booleans, OR."""
    require_elementwise(output, x, y)
    return x + y


@stablehlo_kernel("STABLEHLO_SUBTRACT", types=NUMBER | COMPLEX)
def subtract(x: Real, y: Real, *, output: TensorSpec) -> Real:
    """x - y for each pair of elements."""
    require_elementwise(output, x, y)
    return x - y


@stablehlo_kernel("STABLEHLO_MULTIPLY", types=COMPLEX, accuracy=ulps(2))
@stablehlo_kernel("STABLEHLO_MULTIPLY", types=NUMBER | BOOL)
def multiply(x: Real, y: Real, *, output: TensorSpec) -> Real:
    """x * y for each pair of elements. For booleans, AND."""
    require_elementwise(output, x, y)
    return x * y


@stablehlo_kernel("STABLEHLO_DIVIDE", types=NUMBER | COMPLEX, accuracy=ulps(4))
def divide(x: Real, y: Real, *, output: TensorSpec) -> Real:
    """x / y for each pair of elements. Integers round toward zero, and have no result when y is 0."""
    require_elementwise(output, x, y)
    if output.label in INTEGER:
        return (x - remainder(x, y, output=output)) // y
    return x / y


@stablehlo_kernel("STABLEHLO_REMAINDER", types=NUMBER)
def remainder(x: Real, y: Real, *, output: TensorSpec) -> Real:
    """x - y * trunc(x / y), exactly, which has the sign of x. Integers have no result when y is 0.

    The specification does not yet define it for complex numbers.
    """
    require_elementwise(output, x, y)
    require_defined(output.label not in INTEGER or y.all(), "integer division by zero")
    return np.fmod(x, y)


@stablehlo_kernel("STABLEHLO_POWER", types=NUMBER | COMPLEX, accuracy=ELEMENTWISE)
def power(x: Real, y: Real, *, output: TensorSpec) -> Real:
    """x to the power y for each pair of elements.

    A negative power of an integer rounds toward zero, so it is 0 unless x is 1 or -1. For x = 0 it has no result.
    """
    require_elementwise(output, x, y)
    if output.label not in INTEGER:
        return np.power(x, y)
    is_reciprocal = y < 0
    require_defined(not (is_reciprocal & (x == 0)).any(), "the integer 0 has no negative power")
    powers = np.power(x, np.where(is_reciprocal, y % 2, y))
    return np.where(is_reciprocal & (np.abs(x) != 1), 0, powers)


@stablehlo_kernel("STABLEHLO_AND", types=INTEGER | BOOL)
def bitwise_and(x: Real, y: Real, *, output: TensorSpec) -> Real:
    """The bits that are set in both x and y."""
    require_elementwise(output, x, y)
    return x & y


@stablehlo_kernel("STABLEHLO_OR", types=INTEGER | BOOL)
def bitwise_or(x: Real, y: Real, *, output: TensorSpec) -> Real:
    """The bits that are set in x or in y."""
    require_elementwise(output, x, y)
    return x | y


@stablehlo_kernel("STABLEHLO_SHIFT_LEFT", types=INTEGER)
def shift_left(x: Real, count: Real, *, output: TensorSpec) -> Real:
    """The bits of x moved up by `count` places, and filled with zeros.

    As in StableHLO's own interpreter, a count that is negative, or not below the type's width, gives 0.
    """
    require_elementwise(output, x, count)
    is_in_range = (count >= 0) & (count < 8 * x.itemsize)
    return np.where(is_in_range, x << count, 0)
