"""Ranking values, and storing the positions that result."""

import numpy as np

from circle_ref.errors import require
from circle_ref.kernels.operands import Spec
from circle_ref.model import types
from circle_ref.model.types import Array


def descending_order(values: Array) -> Array:
    """Positions along the last axis from the greatest value to the least, and then NaN. Ties keep their order."""
    # The complement reverses the order of integers, where negation would overflow.
    reversed_values = -values.astype(np.float64) if types.is_float(values.dtype) else ~values
    return np.argsort(reversed_values, axis=-1, kind="stable")


def stored_positions(positions: Array, count: int, output: Spec) -> Array:
    """Positions among `count` things, in the output's type, which must be able to number them all."""
    require(output.label in types.INTEGER, f"positions must be of an integer type, not {output.label}")
    require(count - 1 <= output.limits[1], f"{output.type} cannot number {count} positions")
    return positions.astype(output.dtype)
