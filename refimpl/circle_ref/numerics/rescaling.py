"""Multiplying integers by a real ratio of scales, as integer-only hardware does it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from circle_ref.model.types import Array
from circle_ref.numerics.rounding import round_half_away, shift_rounding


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


def rescale(values: Array, ratio: Multiplier | ArrayLike) -> Array:
    """`values * ratio` as int64, rounded twice: the product to 31 bits with ties up, then the shift with ties away.

    A product that overflows the 32 bits of a runtime comes out beyond them here, so that it saturates.
    """
    fraction, exponent = ratio if isinstance(ratio, Multiplier) else Multiplier.of(ratio)
    headroom = np.clip(exponent, 0, 31)
    raised = np.clip(np.clip(values.astype(np.int64), -(2**32), 2**32 - 1) << headroom, -(2**32), 2**32 - 1)
    return shift_rounding((raised * fraction + 2**30) >> 31, np.maximum(-exponent, 0))


def rescale_wide(values: Array, ratio: Multiplier | ArrayLike) -> Array:
    """`values * ratio` for 48-bit sums: the fraction is cut to 15 bits, and the product rounded once with ties up."""
    fraction, exponent = ratio if isinstance(ratio, Multiplier) else Multiplier.of(ratio)
    short_fraction = np.minimum((fraction + 2**15) >> 16, 2**15 - 1)
    bits = np.maximum(15 - exponent, 0)
    return (values.astype(np.int64) * short_fraction + ((1 << bits) >> 1)) >> bits
