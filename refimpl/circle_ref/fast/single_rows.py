"""A batch of one has one number for each row, and Python computes with one number much sooner than NumPy does."""

import numpy as np

from circle_ref.model.types import Array

_ALMOST_HALF = np.nextafter(np.float32(0.5), np.float32(0))


def quantized_row(x: Array, asymmetric: bool) -> tuple[Array, Array] | None:
    if asymmetric or not x.size or x.size != x.shape[-1]:
        return None
    values = x.astype(np.float32)
    least = np.minimum.reduce(values, None)
    peak = max(-least, np.maximum.reduce(values, None))
    if not 1e-30 < peak < 1e30:
        return None
    values *= 127 / peak
    values += _ALMOST_HALF if least >= 0 else np.copysign(_ALMOST_HALF, values)
    return np.trunc(values, out=values), np.array(peak / 127, np.float64, ndmin=x.ndim)


def reciprocal(x: Array, integer_bits: int) -> tuple[Array, Array] | None:
    if x.size != 1 or not 0 < (word := x.item()) < 2**31:
        return None
    length, one = word.bit_length(), 2**29
    divisor = word << (31 - length)
    estimate = round(48 / 17 * one) + (divisor * round(-32 / 17 * one) + 2**30 >> 31)
    for _ in range(3):
        error = one - (divisor * estimate + 2**30 >> 31)
        estimate += (estimate * error + 2**30 >> 31) << 2
    return np.array(min(2 * estimate, 2**31 - 1), ndmin=x.ndim), np.array(length + integer_bits - 32, ndmin=x.ndim)
