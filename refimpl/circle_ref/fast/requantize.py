"""Requantization with its roundings folded into as few products, sums and shifts as it can be, all in int64."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from circle_ref.fast.products import FLOAT32_INTEGERS
from circle_ref.model.types import Array

Multiplier = tuple[Array, Array, Array]
"""Mantissa, shift and ratio."""

_BLOCK_ELEMENTS = 2**14  # The output stage passes over its values many times, so they should stay in the cache.
_FEW_ELEMENTS = 2**12
_ALMOST_HALF = np.nextafter(0.5, 0)
_SATURATED = np.int64(-(2**32)), np.int64(2**32)


class _Step(NamedTuple):
    factor: Array
    offset: Array
    negative_offset: Array
    """Added as well where the product is negative."""
    bits: Array
    to_even: bool = False

    def apply(self, values: Array) -> Array:
        results = np.asarray(values * self.factor)
        if self.to_even:
            results -= ~(results >> self.bits) & (self.bits > 0)
        else:
            results += (results >> 63) & self.negative_offset
        results += self.offset
        results >>= self.bits
        return results


class _Folded(NamedTuple):
    steps: tuple[_Step, ...]
    capacity: int
    """The greatest magnitude of a value for which all of this fits in int64."""

    def apply(self, values: Array) -> Array:
        for step in self.steps:
            values = step.apply(values)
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
def _fold_once(rule: Any, mantissa: int, shift: int) -> _Folded | None:
    return _fold(rule, np.array(mantissa), np.array(shift))


def _half(bits: Array) -> Array:
    return np.where(bits > 0, np.int64(1) << np.maximum(bits - 1, 0), 0)


def _peak(values: Array) -> int:
    return max(-int(np.minimum.reduce(values, None, initial=0)), int(np.maximum.reduce(values, None, initial=0)))


def _is_plain_float(rule: Any) -> bool:
    return rule.multiplier == "float64" and rule.rounding == ("ties_away",) and not rule.vector_lanes


def _rounded(products: Array) -> Array:
    return np.trunc(products + np.copysign(_ALMOST_HALF, products))


def multiplied(accumulator: Array, multiplier: Multiplier, rule: Any) -> Array | None:
    mantissa, shift, ratio = multiplier
    if _is_plain_float(rule):
        return _rounded(accumulator * ratio).clip(*_SATURATED).astype(np.int64)
    if isinstance(rule.multiplier, str):
        return None
    if mantissa.ndim == shift.ndim == 0:
        folded = _fold_once(rule, int(mantissa), int(shift))
    else:
        folded = _fold(rule, mantissa, shift)
    if folded is None or _peak(accumulator) > folded.capacity:
        return None
    return folded.apply(accumulator.astype(np.int64, copy=False)).clip(*_SATURATED)


class _Stage:
    """Where the rounding is one product, sum and shift, the bias is folded into that sum.

    Negative results that the clamp makes 0 anyway need not be rounded with care.
    """

    def __init__(self, folded: _Folded, bias: Array, zero_point: int, clamp: tuple[int, int], dtype: Any) -> None:
        self.capacity = folded.capacity - _peak(bias)
        self._bias, self._folded, self._last = bias, folded, folded.steps[-1]
        self._low, self._high = (np.array(limit - zero_point) for limit in clamp)
        self._zero_point, self._dtype = np.array(zero_point), dtype
        is_signless = self._low >= 0 or not self._last.negative_offset.any()
        self._is_linear = bool(is_signless) and len(folded.steps) == 1 and not self._last.to_even
        self._offset = bias * self._last.factor + self._last.offset

    def __call__(self, sums: Array) -> Array:
        values = sums.astype(np.int64)
        if self._is_linear:
            values *= self._last.factor
            values += self._offset
            values >>= self._last.bits
        else:
            values += self._bias
            values = self._folded.apply(values)
        values.clip(self._low, self._high, out=values)
        values += self._zero_point
        return values.astype(self._dtype)


@lru_cache(maxsize=512)
def _stage(rule: Any, zero_point: int, clamp: tuple[int, int], dtype: Any, size: int, *arrays: bytes) -> _Stage | None:
    """With a size, each array is repeated to that length, because NumPy is slow to start a broadcast."""
    given = (np.frombuffer(each, np.int64) for each in arrays)
    bias, mantissa, shift = (np.resize(each, size) if size else each for each in given)
    folded = _fold(rule, mantissa, shift)
    return _Stage(folded, bias, zero_point, clamp, dtype) if folded else None


def output_stage(
    sums: Array,
    bias: Array,
    multiplier: Multiplier,
    rule: Any,
    zero_point: int,
    clamp: tuple[int, int],
    dtype: np.dtype[Any],
) -> Array | None:
    if _is_plain_float(rule):
        values = _rounded((sums.astype(np.int64) + bias) * multiplier[2]) + zero_point
        return values.clip(float(clamp[0]), float(clamp[1])).astype(dtype)
    size = sums.size if sums.size <= _FEW_ELEMENTS else 0
    stage = _stage(
        rule, zero_point, clamp, dtype, size, bias.tobytes(), multiplier[0].tobytes(), multiplier[1].tobytes()
    )
    if stage is None or (FLOAT32_INTEGERS if sums.dtype == np.float32 else _peak(sums)) > stage.capacity:
        return None
    if size:
        return stage(sums.ravel()).reshape(sums.shape)
    if sums.size <= _BLOCK_ELEMENTS:
        return stage(sums)
    stored, channels = np.empty(sums.shape, dtype), sums.shape[-1]
    sum_rows, stored_rows = sums.reshape(-1, channels), stored.reshape(-1, channels)
    count = max(_BLOCK_ELEMENTS // channels, 1)
    for start in range(0, len(sum_rows), count):
        stored_rows[start : start + count] = stage(sum_rows[start : start + count])
    return stored
