"""Ranking values, and storing the positions that result."""

import numpy as np

from circle_ref.errors import require
from circle_ref.model import types
from circle_ref.model.types import Array
from circle_ref.quantization.tensors import TensorSpec

REPEATS_OUTPUT_TYPE = "if it is set, it must be the output's type"


def descending_order(values: Array) -> Array:
    """Positions along the last axis from the greatest value to the least, and then NaN. Ties keep their order."""
    # The complement reverses the order of integers, where negation would overflow.
    reversed_values = -values.astype(np.float64) if types.is_float(values.dtype) else ~values
    return np.argsort(reversed_values, axis=-1, kind="stable")


def index_type(stated: str, option: str, output: TensorSpec) -> str:
    """The type that an option states. Left unset it reads FLOAT32, and microcontroller runtimes go by the output."""
    name = output.type if stated == "FLOAT32" else stated
    require(name in ("INT32", "INT64"), f"{option} must be INT32 or INT64, not {name}")
    return name


def stored_positions(positions: Array, count: int, output: TensorSpec) -> Array:
    """Positions among `count` things, in the output's type, which must be able to number them all."""
    require(output.label in types.INTEGER, f"positions must be of an integer type, not {output.label}")
    require(count - 1 <= output.limits[1], f"{output.type} cannot number {count} positions")
    return positions.astype(output.dtype)
