"""The Fourier transform of integers, with the roundings of KISS FFT.

A complex number is a last axis of two. Factors are fractions of the type's greatest value, and products round with
ties up. Each stage divides by its radix first, so the result is the transform divided by its length. Sums wrap.
"""

import numpy as np

from circle_ref.model.types import Array

_CONJUGATE = np.array([1, -1], np.int8)


def real_transform(x: Array) -> Array:
    """[..., N / 2 + 1, 2] for signed integers [..., N], where N is a power of two and at least 4.

    Pairs of samples are transformed as N / 2 complex numbers. Its bins k and N / 2 - k give those of the result.
    """
    half = x.shape[-1] // 2
    paired = _complex_transform(x.reshape(*x.shape[:-1], half, 2))
    k = np.arange(1, half // 2 + 1)
    low, high = _divided(paired[..., k, :], 2), _divided(paired[..., half - k, :] * _CONJUGATE, 2)
    even = (low + high).astype(np.int64)
    odd = _rotated(low - high, -np.pi * (k / half + 0.5)).astype(np.int64)
    y = np.zeros((*x.shape[:-1], half + 1, 2), x.dtype)
    y[..., k, :] = (even + odd) >> 1
    y[..., half - k, :] = ((even - odd) * _CONJUGATE) >> 1
    real, imaginary = np.moveaxis(_divided(paired[..., :1, :], 2), -1, 0)
    y[..., :1, 0], y[..., half:, 0] = real + imaginary, real - imaginary
    return y


def _complex_transform(z: Array) -> Array:
    """Decimation in time for z [..., n, 2], by radix 4, and by radix 2 for the last two."""
    n = z.shape[-2]
    if n == 1:
        return z
    radix = min(n, 4)
    parts = _divided(_complex_transform(np.stack([z[..., r::radix, :] for r in range(radix)])), radix)
    angles = -2 * np.pi * np.arange(n // radix) / n
    terms = [parts[0], *(_rotated(parts[r], r * angles) for r in range(1, radix))]
    if radix == 2:
        return np.concatenate([terms[0] + terms[1], terms[0] - terms[1]], axis=-2)
    a, b, c, d = terms
    turned = (b - d)[..., ::-1] * _CONJUGATE  # times -i
    return np.concatenate([a + c + (b + d), a - c + turned, a + c - (b + d), a - c - turned], axis=-2)


def _divided(z: Array, divisor: int) -> Array:
    return _rounded(z.astype(np.int64) * (np.iinfo(z.dtype).max // divisor), z)


def _rotated(z: Array, angles: Array) -> Array:
    cos, sin = np.floor(np.iinfo(z.dtype).max * np.array([np.cos(angles), np.sin(angles)]) + 0.5).astype(np.int64)
    real, imaginary = z[..., 0], z[..., 1]
    return _rounded(np.stack([real * cos - imaginary * sin, real * sin + imaginary * cos], axis=-1), z)


def _rounded(products: Array, like: Array) -> Array:
    fraction_bits = 8 * like.itemsize - 1
    return ((products + (1 << fraction_bits - 1)) >> fraction_bits).astype(like.dtype)
