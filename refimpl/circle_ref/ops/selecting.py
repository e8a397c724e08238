"""Operators that choose elements by a condition."""

import numpy as np

from circle_ref.dispatch import Array, Moved, Real, kernel
from circle_ref.errors import require
from circle_ref.limits import checked_shape
from circle_ref.model.types import ANY, BOOL, COMPLEX, NUMBER
from circle_ref.shapes import broadcast_shape, require_shape


@kernel("SELECT_V2", types=ANY, main="x")
def select_v2(condition: Array, x: Moved, y: Moved) -> Moved:
    """x where the boolean condition is true, and y elsewhere. All three broadcast together."""
    require(condition.dtype == bool, f"condition must be bool, not {condition.dtype}")
    broadcast_shape(condition.shape, x.shape, y.shape)
    return np.where(condition, x, y)


@kernel("SELECT", types=ANY, main="x")
def select(condition: Array, x: Moved, y: Moved) -> Moved:
    """x where the boolean condition is true, and y elsewhere. x and y have one shape.

    The condition has that shape too, or is a scalar, or is a vector that chooses along the first axis.
    Operands that all hold one element may have any ranks.
    """
    if condition.size == x.size == y.size == 1:
        return select_v2(condition, x, y)
    require_shape(y, "y", x.shape)
    require(
        condition.shape in (x.shape, x.shape[:1], ()),
        f"a condition of shape {list(condition.shape)} does not fit shape {list(x.shape)}",
    )
    return select_v2(np.expand_dims(condition, tuple(range(condition.ndim, x.ndim))), x, y)


@kernel("WHERE", types=NUMBER | COMPLEX | BOOL)
def where(condition: Real) -> Array:
    """The coordinates of each element that is true or not zero, in row-major order, as INT64 [count, rank]."""
    checked_shape((int(np.count_nonzero(condition)), condition.ndim))
    return np.argwhere(condition).astype(np.int64)
