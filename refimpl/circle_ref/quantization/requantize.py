"""Multiplying integers by a real ratio of scales, as integer-only hardware does it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from circle_ref.model.types import Array
from circle_ref.quantization.rounding import round_half_away

_JUST_BEYOND_32_BITS = np.int64(-(2**32)), np.int64(2**32)


class Multiplier(NamedTuple):
    """The ratio `fraction * 2**(exponent - 31)`, where the fraction has 31 bits."""

    fraction: Array
    exponent: Array

    @classmethod
    def of(cls, ratio: ArrayLike) -> "Multiplier":
        mantissa, exponent = np.frexp(np.asarray(ratio, np.float64))
        fraction = round_half_away(mantissa * 2**31).astype(np.int64)
        carried = fraction == 2**31
        fraction, exponent = fraction >> carried, exponent.astype(np.int64) + carried
        vanishes = exponent < -31
        return cls(np.where(vanishes, 0, fraction), np.where(vanishes, 0, exponent))


class Scaling(NamedTuple):
    """A multiplier and its rounding, folded into one product, one sum and one shift."""

    factor: Array
    offset: Array
    negative_offset: Array
    """Added as well where the product is negative."""
    bits: Array
    capacity: int
    """The greatest magnitude of a value for which all of this fits in int64."""

    @classmethod
    def rounding_twice(cls, multiplier: Multiplier) -> "Scaling":
        """The rule of `rescale`. Only an exponent below 0 leaves bits for a second rounding."""
        fraction, exponent = multiplier
        bits = np.clip(31 - exponent, 0, 63)
        first_half = np.where(exponent < 0, 2**30, 0)
        return cls(np.where(exponent < -32, 0, fraction), _half(bits) + first_half, -2 * first_half, bits, 2**31)

    @classmethod
    def rounding_wide(cls, multiplier: Multiplier) -> "Scaling":
        """The rule of `rescale_wide`."""
        fraction, exponent = multiplier
        short_fraction = np.minimum((fraction + 2**15) >> 16, 2**15 - 1)
        bits, lift = np.maximum(15 - exponent, 0), np.clip(exponent - 15, 0, 17)
        return cls(short_fraction << lift, _half(bits), np.zeros_like(bits), bits, 2**47 >> int(lift.max(initial=0)))

    def apply(self, values: Array, peak: int, *, clamped_at_zero: bool = False) -> Array:
        """The scaled values, none of which has a magnitude above `peak`, as int64.

        A caller that will clamp negative results to 0 need not have them rounded with care.
        """
        is_too_wide = peak > self.capacity
        integers = object if is_too_wide else np.int64  # Python's own have no limit
        results = np.asarray(np.multiply(values, self.factor, dtype=integers), integers)
        if not clamped_at_zero:
            results += (results < 0) * self.negative_offset
        results += self.offset
        results >>= self.bits
        return np.asarray(results.clip(-(2**62), 2**62), np.int64) if is_too_wide else results


def _half(bits: Array) -> Array:
    return np.where(bits > 0, np.int64(1) << np.maximum(bits - 1, 0), 0)


def peak_of(values: Array) -> int:
    """The greatest magnitude."""
    return max(-int(values.min(initial=0)), int(values.max(initial=0)))


def rescale(values: Array, ratio: Multiplier | ArrayLike) -> Array:
    """`values * ratio` as int64, rounded twice: the product to 31 bits with ties up, then the shift with ties away.

    A product that overflows the 32 bits of a runtime comes out beyond them here, so that it saturates.
    """
    scaling = _scaling_by(ratio) if isinstance(ratio, float) else Scaling.rounding_twice(_multiplier(ratio))
    values = values.astype(np.int64, copy=False)
    return scaling.apply(values, peak_of(values)).clip(*_JUST_BEYOND_32_BITS)


def rescale_wide(values: Array, ratio: Multiplier | ArrayLike) -> Array:
    """`values * ratio` for 48-bit sums: the fraction is cut to 15 bits, and the product rounded once with ties up."""
    values = values.astype(np.int64, copy=False)
    return Scaling.rounding_wide(_multiplier(ratio)).apply(values, peak_of(values))


def _multiplier(ratio: Multiplier | ArrayLike) -> Multiplier:
    return ratio if isinstance(ratio, Multiplier) else Multiplier.of(ratio)


@lru_cache(maxsize=4096)
def _scaling_by(ratio: float) -> Scaling:
    return Scaling.rounding_twice(Multiplier.of(ratio))
