"""Rounding to integers. NumPy sends ties to the even neighbour; quantization sends them away from zero."""

import numpy as np
from numpy.typing import ArrayLike

from circle_ref.model.types import Array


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
