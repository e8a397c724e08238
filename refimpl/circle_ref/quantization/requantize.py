"""Requantization: multiplying an integer accumulator by a real ratio of scales, as integer-only hardware does it."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from circle_ref.fast import requantize as fast
from circle_ref.fast.twins import quicker
from circle_ref.model.types import Array
from circle_ref.quantization.rounding import round_floats, round_half_away, shift_right
from circle_ref.quantization.rules import DOUBLE_ROUNDING, Rule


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

    def for_rule(self, rule: Rule) -> "Multiplier":
        """With as many bits in the mantissa as the rule's multiplier has."""
        bits, mode = rule.multiplier, rule.multiplier_rounding
        if isinstance(bits, str) or (bits == 31 and rule.has_plain_multiplier):
            return self
        if mode == "from_31_bits":
            mantissa = np.minimum(shift_right(self.mantissa << 1, 32 - bits, "ties_up"), 2**bits - 1)
            return self._replace(mantissa=mantissa)
        exponent = np.frexp(self.ratio)[1]
        if rule.fraction_bits:
            exponent = np.maximum(exponent, bits - rule.fraction_bits)
        mantissa = round_floats(np.ldexp(self.ratio, bits - exponent), mode).astype(np.int64)
        if rule.saturate_multiplier:
            mantissa = np.minimum(mantissa, 2**bits - 1)
        carry = mantissa == 2**bits
        return Multiplier(mantissa >> carry, exponent.astype(np.int64) + carry, self.ratio)


@lru_cache(maxsize=4096)
def _multiplier_of(ratio: float, rule: Rule) -> Multiplier:
    return Multiplier.of(ratio).for_rule(rule)


def requantize(accumulator: Array, ratio: Multiplier | float, rule: Rule = DOUBLE_ROUNDING) -> Array:
    """`accumulator * ratio` as int64, rounded by the rule."""
    multiplier = ratio.for_rule(rule) if isinstance(ratio, Multiplier) else _multiplier_of(ratio, rule)
    return multiplied(accumulator, multiplier, rule)


@quicker(fast.multiplied)
def multiplied(accumulator: Array, multiplier: Multiplier, rule: Rule) -> Array:
    """Every requantization ends here, with a multiplier that is made `for_rule`.

    Nothing wraps around: the rule works on Python's integers, and its result stops where every type saturates.
    """
    if rule.vector_lanes:
        return _by_lanes(accumulator, multiplier, rule, rule.vector_lanes)
    if isinstance(rule.multiplier, str):
        product = accumulator.astype(rule.multiplier) * multiplier.ratio.astype(rule.multiplier)
        result = round_floats(np.where(accumulator == 0, 0, product), rule.rounding[0])  # The factor may be infinite.
    else:
        unbounded = accumulator[np.newaxis].astype(object)  # with no axis, NumPy would fall back to int64
        result = _in_fixed_point(unbounded, multiplier, rule.multiplier, rule)[0, ...]
    return np.asarray(np.clip(result, -(2**32), 2**32)).astype(np.int64)


def _by_lanes(accumulator: Array, multiplier: Multiplier, rule: Rule, lanes: int) -> Array:
    in_vectors = multiplied(accumulator, multiplier, replace(rule, vector_lanes=None))
    return vectors_or_rest(lanes, in_vectors, requantize(accumulator, Multiplier.of(multiplier.ratio)))


def vectors_or_rest(lanes: int, in_vectors: Array, rest: Array) -> Array:
    """Along the last axis, the first results for all whole groups of `lanes` elements, and the second for the rest."""
    count = rest.shape[-1] if rest.ndim else 1
    return np.where(np.arange(count) < count - count % lanes, in_vectors, rest).reshape(rest.shape)


def _in_fixed_point(accumulator: Array, multiplier: Multiplier, bits: int, rule: Rule) -> Array:
    """`accumulator * mantissa / 2**(bits - shift)`. The division is one rounding right shift, or two."""
    mantissa, shift = (np.array(each, ndmin=accumulator.ndim).astype(object) for each in multiplier[:2])
    accumulator, total = accumulator << np.maximum(shift - bits, 0), np.maximum(bits - shift, 0)
    if len(rule.rounding) == 1:
        return shift_right(accumulator * mantissa, total, rule.rounding[0])
    first_mode, second_mode = rule.rounding
    if rule.shift_first:
        first = np.maximum(-shift, 0)
        return shift_right(shift_right(accumulator, first, first_mode) * mantissa, total - first, second_mode)
    first = np.clip(total - rule.second_shift if rule.second_shift else rule.first_shift or bits, 0, total)
    return shift_right(shift_right(accumulator * mantissa, first, first_mode), total - first, second_mode)
