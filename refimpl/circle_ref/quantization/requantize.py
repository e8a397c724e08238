"""Requantization: multiplying an integer accumulator by a real ratio of scales, as integer-only hardware does it."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from circle_ref.fast import requantize as fast
from circle_ref.fast.twins import quicker
from circle_ref.model.types import Array
from circle_ref.quantization.rounding import round_half_away


class Multiplier(NamedTuple):
    """A ratio in fixed point: nearly `mantissa * 2**(shift - 31)`, where the mantissa has 31 bits."""

    mantissa: Array
    shift: Array
    """To the left if it is positive, and to the right if it is negative."""
    ratio: Array
    """The real number that it stands for."""

    @classmethod
    def of(cls, ratio: ArrayLike) -> "Multiplier":
        """The mantissa is the ratio's fraction in [0.5, 1), rounded. A ratio below 2**-32 becomes 0."""
        ratio = np.asarray(ratio, np.float64)
        fraction, exponent = np.frexp(ratio)
        mantissa = round_half_away(fraction * 2**31).astype(np.int64)
        carry = mantissa == 2**31
        mantissa, shift = mantissa >> carry, exponent.astype(np.int64) + carry
        return cls(np.where(shift < -31, 0, mantissa), np.where(shift < -31, 0, shift), ratio)

    def shifted(self, bits: Array | int) -> "Multiplier":
        """Times 2**bits."""
        return Multiplier(self.mantissa, self.shift + bits, self.ratio * 2.0**bits)


def _shift_half_up(values: Array, bits: Array | int) -> Array:
    """Division by 2**bits, with ties up."""
    return (2 * values + 2**bits) >> (bits + 1)


def _left_and_right(shift: Array) -> tuple[Array, Array]:
    return np.maximum(shift, 0).astype(object), np.maximum(-shift, 0).astype(object)


def _double_rounding(accumulator: Array, multiplier: Multiplier) -> Array:
    """TFLite's usual rule: shift left, multiply and round with ties up, then shift right with ties away from zero."""
    left, right = _left_and_right(multiplier.shift)
    product = _shift_half_up((accumulator << left) * multiplier.mantissa, 31)
    return np.sign(product) * _shift_half_up(np.abs(product), right)


def _double_rounding_up(accumulator: Array, multiplier: Multiplier) -> Array:
    """The same with ties up in both roundings."""
    left, right = _left_and_right(multiplier.shift)
    return _shift_half_up(_shift_half_up((accumulator << left) * multiplier.mantissa, 31), right)


def _short_multiplier(accumulator: Array, multiplier: Multiplier) -> Array:
    """For 64-bit accumulators: the mantissa is rounded to 15 bits, and the product once, both with ties up."""
    short = np.minimum(_shift_half_up(multiplier.mantissa, 16), 2**15 - 1)
    left, right = _left_and_right(multiplier.shift - 15)
    return _shift_half_up((accumulator << left) * short, right)


def _float64(accumulator: Array, multiplier: Multiplier) -> Array:
    """One float64 product, rounded with ties away from zero."""
    return round_half_away(accumulator.astype(np.float64) * multiplier.ratio)


Rule = Literal["double_rounding", "double_rounding_up", "short_multiplier", "float64"]

RULES: dict[Rule, Callable[[Array, Multiplier], Array]] = {
    "double_rounding": _double_rounding,
    "double_rounding_up": _double_rounding_up,
    "short_multiplier": _short_multiplier,
    "float64": _float64,
}

_multiplier_of = lru_cache(maxsize=4096)(Multiplier.of)


def requantize(accumulator: Array, ratio: Multiplier | float, rule: Rule = "double_rounding") -> Array:
    """`accumulator * ratio` as int64, rounded by the rule. Every requantization is a call of this function."""
    return _requantized(accumulator, ratio if isinstance(ratio, Multiplier) else _multiplier_of(ratio), rule)


@quicker(fast.requantized)
def _requantized(accumulator: Array, multiplier: Multiplier, rule: Rule) -> Array:
    """Nothing wraps around: the rule works on Python's integers, and its result stops where every type saturates."""
    unbounded = accumulator[np.newaxis].astype(object)  # with no axis, NumPy would fall back to int64
    return np.clip(RULES[rule](unbounded, multiplier), -(2**32), 2**32).astype(np.int64)[0]
