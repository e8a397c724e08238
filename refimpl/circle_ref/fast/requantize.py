"""Requantization with its roundings folded into as few products, sums and shifts as it can be, all in int64."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from circle_ref.fast.products import FLOAT32_INTEGERS
from circle_ref.model.types import Array

Multiplier = tuple[Array, Array, Array]
"""Mantissa, shift and ratio."""

_BLOCK_ELEMENTS = 2**14  # The output stage passes over its values many times, so they should stay in the cache.
_ALMOST_HALF = np.nextafter(0.5, 0)
_SATURATED = np.int64(-(2**32)), np.int64(2**32)


class _Step(NamedTuple):
    factor: Array
    offset: Array
    negative_offset: Array
    """Added as well where the product is negative."""
    bits: Array
    to_even: bool = False

    def apply(self, values: Array, *, clamped_at_zero: bool = False) -> Array:
        """A caller that will clamp negative results to 0 need not have them rounded with care."""
        results = np.asarray(values * self.factor)
        if self.to_even:
            results -= ~(results >> self.bits) & (self.bits > 0)
        elif not clamped_at_zero:
            results += (results < 0) * self.negative_offset
        results += self.offset
        results >>= self.bits
        return results


class _Folded(NamedTuple):
    steps: tuple[_Step, ...]
    capacity: int
    """The greatest magnitude of a value for which all of this fits in int64."""

    def apply(self, values: Array, *, clamped_at_zero: bool = False) -> Array:
        for step in self.steps:
            values = step.apply(values, clamped_at_zero=clamped_at_zero and step is self.steps[-1])
        return values


def _step(factor: Array, bits: Array, mode: str) -> _Step:
    zero = np.zeros_like(bits)
    negative_offset = {"ties_away": -np.minimum(bits, 1), "towards_zero": (1 << bits) - 1}.get(mode, zero)
    return _Step(factor, _half(bits) if mode.startswith("ties") else zero, negative_offset, bits, mode == "ties_even")


def _fold(rule: Any, mantissa: Array, shift: Array) -> _Folded | None:
    width = rule.multiplier
    if isinstance(width, str) or rule.vector_lanes or shift.max(initial=0) > width:
        return None
    is_usual = width == 31 and not (rule.first_shift or rule.second_shift or rule.shift_first)
    if is_usual and rule.rounding == ("ties_up", "ties_away"):
        bits, first_half = np.minimum(31 - shift, 63), np.where(shift < 0, 2**30, 0)
        step = _Step(np.where(shift < -32, 0, mantissa), _half(bits) + first_half, -2 * first_half, bits)
        return _Folded((step,), 2**31)
    total = width - shift
    return _Folded(_steps(rule, mantissa, total), 2 ** (62 - width)) if total.max(initial=0) <= 62 else None


def _steps(rule: Any, mantissa: Array, total: Array) -> tuple[_Step, ...]:
    if len(rule.rounding) == 1:
        return (_step(mantissa, total, rule.rounding[0]),)
    one, (first_mode, second_mode) = np.ones_like(mantissa), rule.rounding
    if rule.shift_first:
        first = np.maximum(total - rule.multiplier, 0)
        return _step(one, first, first_mode), _step(mantissa, total - first, second_mode)
    first = np.clip(total - rule.second_shift if rule.second_shift else rule.first_shift or rule.multiplier, 0, total)
    if first_mode == second_mode == "ties_up":
        step = _step(mantissa, total, "ties_up")
        return (step._replace(offset=step.offset + np.where(first < total, _half(first), 0)),)
    return _step(mantissa, first, first_mode), _step(one, total - first, second_mode)


@lru_cache(maxsize=1024)
def _fold_once(rule: Any, mantissa: bytes, shift: bytes, shape: tuple[int, ...]) -> _Folded | None:
    return _fold(rule, *(np.frombuffer(each, np.int64).reshape(shape) for each in (mantissa, shift)))


def _half(bits: Array) -> Array:
    return np.where(bits > 0, np.int64(1) << np.maximum(bits - 1, 0), 0)


def _peak(values: Array) -> int:
    return max(-int(values.min(initial=0)), int(values.max(initial=0)))


@lru_cache(maxsize=1024)
def _peak_once(values: bytes) -> int:
    return _peak(np.frombuffer(values, np.int64))


def multiplied(accumulator: Array, multiplier: Multiplier, rule: Any) -> Array | None:
    mantissa, shift, ratio = multiplier
    if rule.multiplier == "float64" and rule.rounding == ("ties_away",) and not rule.vector_lanes:
        products = accumulator * ratio
        return np.trunc(products + np.copysign(_ALMOST_HALF, products)).clip(*_SATURATED).astype(np.int64)
    if isinstance(rule.multiplier, str):
        return None
    if mantissa.ndim == shift.ndim == 0:
        folded = _fold_once(rule, mantissa.tobytes(), shift.tobytes(), ())
    else:
        folded = _fold(rule, mantissa, shift)
    if folded is None or _peak(accumulator) > folded.capacity:
        return None
    return folded.apply(accumulator.astype(np.int64, copy=False)).clip(*_SATURATED)


def output_stage(
    sums: Array,
    bias: Array,
    multiplier: Multiplier,
    rule: Any,
    zero_point: int,
    clamp: tuple[int, int],
    dtype: np.dtype[Any],
) -> Array | None:
    mantissa, shift, _ = multiplier
    folded = _fold_once(rule, mantissa.tobytes(), shift.tobytes(), shift.shape)
    if folded is None or sums.size == 0:
        return None
    if _peak_once(bias.tobytes()) + (FLOAT32_INTEGERS if sums.dtype == np.float32 else _peak(sums)) > folded.capacity:
        return None
    stored, channels = np.empty(sums.shape, dtype), sums.shape[-1]
    sum_rows, stored_rows = sums.reshape(-1, channels), stored.reshape(-1, channels)
    low, high = (np.int64(limit - zero_point) for limit in clamp)
    count = max(_BLOCK_ELEMENTS // channels, 1)
    for start in range(0, len(sum_rows), count):
        block = sum_rows[start : start + count].astype(np.int64)
        block += bias
        block = folded.apply(block, clamped_at_zero=bool(low >= 0))
        block.clip(low, high, out=block)
        block += zero_point
        stored_rows[start : start + count] = block
    return stored
