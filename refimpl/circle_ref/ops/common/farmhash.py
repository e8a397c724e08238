"""FarmHash's Fingerprint64, for many keys of one length at once.

All arithmetic is on uint64 and wraps. The steps and constants have no meaning beyond scrambling bits.
"""

import numpy as np

from circle_ref.model.types import Array

_K0, _K1, _K2 = (np.uint64(k) for k in (0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F))
_CHUNK = 64

_State = tuple[Array, Array, Array, tuple[Array, Array], tuple[Array, Array]]


def fingerprint64(keys: Array) -> Array:
    """The hash of each row of a uint8 matrix. A row has at least four bytes."""
    length = keys.shape[1]
    if length > _CHUNK:
        return _long(keys)
    factor = np.full(len(keys), _K2) + 2 * length
    if length < 8:
        return _merge(length + (_word(keys, 0, "<u4") << 3), _word(keys, length - 4, "<u4"), factor)
    if length <= 16:
        first, last = _word(keys, 0) + _K2, _word(keys, length - 8)
        return _merge(_rotate(last, 37) * factor + first, (_rotate(first, 25) + last) * factor, factor)
    first = _word(keys, 0) * (_K1 if length <= 32 else _K2)
    last, before_last = _word(keys, length - 8) * factor, _word(keys, length - 16) * _K2
    partial, merged = _merge_four(first, _word(keys, 8), last, before_last, _K2, factor)
    if length <= 32:
        return merged
    third, fourth = (partial + _word(keys, length - 32)) * factor, (merged + _word(keys, length - 24)) * factor
    return _merge_four(_word(keys, 16) * factor, _word(keys, 24), third, fourth, first, factor)[1]


def _long(keys: Array) -> Array:
    """Absorb whole chunks from the front, and then the last 64 bytes, which may overlap them."""
    length = keys.shape[1]
    zero = np.zeros(len(keys), np.uint64)
    seed = zero + 81
    y = seed * _K1 + 113
    state = seed * _K2 + _word(keys, 0), y, _fold(y * _K2 + 113) * _K2, (zero, zero), (zero, zero)
    for start in range(0, length - _CHUNK, _CHUNK):
        state = _absorb(state, keys[:, start : start + _CHUNK], _K1, weight=1)

    x, y, z, v, w = state
    factor = _K1 + ((z & 0xFF) << 1)
    marked = w[0] + (length - 1) % _CHUNK
    state = x, y, z, (v[0] + marked, v[1]), (v[0] + 2 * marked, w[1])
    x, y, z, v, w = _absorb(state, keys[:, -_CHUNK:], factor, weight=9)
    return _merge(_merge(v[0], w[0], factor) + _fold(y) * _K0 + z, _merge(v[1], w[1], factor) + x, factor)


def _absorb(state: _State, chunk: Array, factor: Array | np.uint64, weight: int) -> _State:
    x, y, z, v, w = state
    words = [_word(chunk, start) for start in range(0, _CHUNK, 8)]
    x = (_rotate(x + y + v[0] + words[1], 37) * factor) ^ (w[1] * weight)
    y = _rotate(y + v[1] + words[6], 42) * factor + v[0] * weight + words[5]
    z = _rotate(z + w[0], 33) * factor
    return z, y, x, _stir(words[:4], v[1] * factor, x + w[0]), _stir(words[4:], z + w[1], y + words[2])


def _stir(words: list[Array], a: Array, b: Array) -> tuple[Array, Array]:
    start = a + words[0]
    total = start + words[1] + words[2]
    return total + words[3], _rotate(b + start + words[3], 21) + _rotate(total, 44) + start


def _merge_four(a: Array, b: Array, c: Array, d: Array, salt: Array | np.uint64, factor: Array) -> tuple[Array, Array]:
    partial = _rotate(a + b, 43) + _rotate(c, 30) + d
    return partial, _merge(partial, a + _rotate(b + salt, 18) + c, factor)


def _merge(a: Array, b: Array, factor: Array) -> Array:
    return _fold((b ^ _fold((a ^ b) * factor)) * factor) * factor


def _fold(values: Array) -> Array:
    return values ^ (values >> 47)


def _rotate(values: Array, bits: int) -> Array:
    return (values >> bits) | (values << (64 - bits))


def _word(keys: Array, start: int, dtype: str = "<u8") -> Array:
    word_bytes = keys[:, start : start + np.dtype(dtype).itemsize]
    return np.ascontiguousarray(word_bytes).view(dtype).ravel().astype(np.uint64)
