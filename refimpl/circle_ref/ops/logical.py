"""Operations on truth values and on the bits of integers."""

import numpy as np

from circle_ref.dispatch import Bits, kernel
from circle_ref.model.types import BOOL, INTEGER
from circle_ref.shapes import broadcast_shape


@kernel("LOGICAL_AND", types=BOOL)
def logical_and(x: Bits, y: Bits) -> Bits:
    """Whether both are true, after broadcasting."""
    broadcast_shape(x.shape, y.shape)
    return x & y


@kernel("LOGICAL_OR", types=BOOL)
def logical_or(x: Bits, y: Bits) -> Bits:
    """Whether either is true, after broadcasting."""
    broadcast_shape(x.shape, y.shape)
    return x | y


@kernel("LOGICAL_NOT", types=BOOL)
def logical_not(x: Bits) -> Bits:
    """The opposite of each element."""
    return ~x


@kernel("BITWISE_XOR", types=INTEGER)
def bitwise_xor(x: Bits, y: Bits) -> Bits:
    """The bits in which x and y differ, after broadcasting. Negative numbers are in two's complement."""
    broadcast_shape(x.shape, y.shape)
    return x ^ y


@kernel("RIGHT_SHIFT", types=INTEGER)
def right_shift(x: Bits, count: Bits) -> Bits:
    """`x / 2**count` rounded down, after broadcasting. The count is clamped to 0..n-1 for a type of n bits."""
    broadcast_shape(x.shape, count.shape)
    return x >> np.clip(count, 0, 8 * x.itemsize - 1)
