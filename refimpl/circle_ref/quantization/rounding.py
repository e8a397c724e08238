"""Rounding to integers. NumPy sends ties to the even neighbour; quantization sends them away from zero."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from circle_ref.model.types import Array

Mode = Literal["ties_up", "ties_away", "ties_even", "floor", "towards_zero"]


def round_half_away(values: ArrayLike) -> Array:
    """Round floats as C's `round` does, keeping their type."""
    values = np.asarray(values)
    # Adding exactly 0.5 would carry the float just below 0.5 up to 1.
    almost_half = np.nextafter(values.dtype.type(0.5), values.dtype.type(0))
    return np.trunc(values + np.copysign(almost_half, values))


def divide_rounding(values: Array, divisor: Array | int) -> Array:
    """Integer division by a positive divisor, with ties away from zero."""
    return np.sign(values) * ((np.abs(values) + divisor // 2) // divisor)


def shift_rounding(values: Array, bits: Array | int) -> Array:
    """Division of int64 values by 2**bits, with ties away from zero."""
    half = (np.int64(1) << bits) >> 1
    return np.sign(values) * ((np.abs(values) + half) >> bits)


def round_floats(values: Array, mode: Mode) -> Array:
    """Floats rounded to whole numbers in any mode, keeping their type."""
    if mode == "ties_up":
        return np.floor(values) + (values - np.floor(values) >= 0.5)
    if mode == "ties_away":
        return round_half_away(values)
    return {"ties_even": np.rint, "floor": np.floor, "towards_zero": np.trunc}[mode](values)


def shift_right(values: Array, bits: Array | int, mode: Mode) -> Array:
    """Division of integers by 2**bits, rounded in any mode."""
    floor = values >> bits
    rest = values - (floor << bits)
    if mode == "floor":
        return floor
    if mode == "towards_zero":
        return floor + ((rest > 0) & (values < 0))
    tie_goes_up = {"ties_up": True, "ties_away": values > 0, "ties_even": floor % 2 == 1}[mode]
    return floor + (2 * rest + tie_goes_up > 2**bits)
