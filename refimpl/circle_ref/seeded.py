"""Test data that depends on nothing but its seed."""

import hashlib
import math
from collections.abc import Sequence

import numpy as np

from circle_ref.limits import checked_shape
from circle_ref.model.types import Array


class Stream:
    """Numbers from SHAKE-256, so that they are the same for every NumPy version and platform.

    Draw n, counted from 0, reads the digest of the UTF-8 text "SEED/n" as little-endian 64-bit words.
    """

    def __init__(self, seed: str | int) -> None:
        self._seed = seed
        self._draws = 0

    def words(self, shape: Sequence[int]) -> Array:
        text = f"{self._seed}/{self._draws}".encode(errors="surrogateescape")
        self._draws += 1
        digest = hashlib.shake_256(text).digest(8 * math.prod(checked_shape(shape)))
        return np.frombuffer(digest, "<u8").reshape(shape)

    def uniform(self, shape: Sequence[int], low: float = 0.0, high: float = 1.0) -> Array:
        """float64 values in [low, high), from the top 53 bits of each word."""
        return np.asarray(low + (high - low) * ((self.words(shape) >> 11) * 2.0**-53))

    def integers(self, shape: Sequence[int], low: int, high: int) -> Array:
        """Integers from low to high, both included, as int64 (uint64 if high needs it)."""
        span = high - low + 1
        offsets = self.words(shape) if span == 2**64 else self.words(shape) % np.uint64(span)
        values = np.asarray(np.add(offsets, np.uint64(low % 2**64)))
        return values if high >= 2**63 else values.view(np.int64)

    def normal(self, shape: Sequence[int], mean: float = 0.0, deviation: float = 1.0) -> Array:
        """Nearly Gaussian float64 values: sums of twelve uniform ones, which need no libm function."""
        quarters = np.ascontiguousarray(self.words((*shape, 3))).view("<u2")
        return np.asarray(mean + deviation * ((quarters.sum(axis=-1, dtype=np.int64) + 6) / 2**16 - 6))
