"""The MX types: each block of 32 values along an axis shares a power-of-two scale.

A file holds no MX bytes. A tensor of these types is float32 values that lie on the type's grid.
"""

import math

import numpy as np

from circle_ref.errors import require
from circle_ref.model.types import Array

BLOCK_SIZE = 32
_LEAST_SCALE_EXPONENT = -127
# The magnitudes that an element can have, in the order of their bit patterns.
_MAGNITUDES = {
    "MXFP4": np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6]),
    "MXINT8": np.arange(128) / 64,
}


def round_to_grid(values: Array, type_name: str, axis: int) -> Array:
    """The nearest values that the type can hold, as float32.

    Ties go away from zero, as in TICO. The last block may be short.
    A block that holds an infinity or a NaN has no scale, and becomes all NaN.
    """
    require(-values.ndim <= axis < values.ndim, f"{type_name} axis {axis} is out of range for rank {values.ndim}")
    grid = _MAGNITUDES[type_name]
    magnitudes = np.abs(values.astype(np.float64))
    scales = _block_scales(magnitudes, axis, greatest_element=grid[-1])
    elements = magnitudes / scales

    midpoints = (grid[:-1] + grid[1:]) / 2
    nearest = np.searchsorted(midpoints, elements, side="right")
    rounded: Array = np.copysign(grid[nearest] * scales, values)
    with np.errstate(over="ignore"):
        return rounded.astype(np.float32)


def _block_scales(magnitudes: Array, axis: int, greatest_element: float) -> Array:
    """For each value, the power of two that gives its block's peak the exponent of the greatest element."""
    positions = np.arange(magnitudes.shape[axis])
    with np.errstate(invalid="ignore"):
        peaks = np.maximum.reduceat(magnitudes, positions[::BLOCK_SIZE], axis=axis)
    exponents = np.frexp(peaks)[1] - math.frexp(greatest_element)[1]
    scales = np.ldexp(1.0, np.maximum(exponents, _LEAST_SCALE_EXPONENT))
    return np.where(np.isfinite(peaks), scales, np.nan).take(positions // BLOCK_SIZE, axis=axis)
