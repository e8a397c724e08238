"""Requantization with its roundings folded into one product, one sum and one shift, all in int64."""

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


class _Folded(NamedTuple):
    factor: Array
    offset: Array
    negative_offset: Array
    """Added as well where the product is negative."""
    bits: Array
    capacity: int
    """The greatest magnitude of a value for which all of this fits in int64."""

    def apply(self, values: Array, *, clamped_at_zero: bool = False) -> Array:
        """A caller that will clamp negative results to 0 need not have them rounded with care."""
        results = np.asarray(values * self.factor)
        if not clamped_at_zero:
            results += (results < 0) * self.negative_offset
        results += self.offset
        results >>= self.bits
        return results


def _fold(rule: str, mantissa: Array, shift: Array) -> _Folded | None:
    if rule == "double_rounding" and shift.max(initial=0) <= 31:
        bits, first_half = np.minimum(31 - shift, 63), np.where(shift < 0, 2**30, 0)
        return _Folded(np.where(shift < -32, 0, mantissa), _half(bits) + first_half, -2 * first_half, bits, 2**31)
    if rule == "double_rounding_up" and -31 <= shift.min(initial=0) <= shift.max(initial=0) <= 31:
        bits = 31 - shift
        return _Folded(mantissa, _half(bits) + np.where(shift < 0, 2**30, 0), np.zeros_like(bits), bits, 2**31)
    if rule == "short_multiplier" and -47 <= shift.min(initial=0) <= shift.max(initial=0) <= 15:
        short, bits = np.minimum((mantissa + 2**15) >> 16, 2**15 - 1), 15 - shift
        return _Folded(short, _half(bits), np.zeros_like(bits), bits, 2**47)
    return None


@lru_cache(maxsize=1024)
def _fold_once(rule: str, mantissa: bytes, shift: bytes, shape: tuple[int, ...]) -> _Folded | None:
    return _fold(rule, *(np.frombuffer(each, np.int64).reshape(shape) for each in (mantissa, shift)))


def _half(bits: Array) -> Array:
    return np.where(bits > 0, np.int64(1) << np.maximum(bits - 1, 0), 0)


def _peak(values: Array) -> int:
    return max(-int(values.min(initial=0)), int(values.max(initial=0)))


@lru_cache(maxsize=1024)
def _peak_once(values: bytes) -> int:
    return _peak(np.frombuffer(values, np.int64))


def requantized(accumulator: Array, multiplier: Multiplier, rule: str) -> Array | None:
    mantissa, shift, ratio = multiplier
    if rule == "float64":
        products = accumulator * ratio
        return np.trunc(products + np.copysign(_ALMOST_HALF, products)).clip(*_SATURATED).astype(np.int64)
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
    rule: str,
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
