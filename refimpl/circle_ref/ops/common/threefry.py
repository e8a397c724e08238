"""The counter-based generator Threefry2x32-20 (Salmon, Moraes, Dror and Shaw, 2011)."""

import numpy as np

from circle_ref.limits import checked_shape
from circle_ref.model.types import Array

_ROUNDS = 20
_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_PARITY = 0x1BD11BDA


def threefry_blocks(key: int, counter: int, count: int) -> Array:
    """The uint32 blocks for `count` successive 64-bit counters, in shape [count, 2]. Low words come first."""
    checked_shape((count, 2))
    high_key, low_key = divmod(key, 2**32)
    keys = (low_key, high_key, low_key ^ high_key ^ _PARITY)
    counters = np.arange(count, dtype=np.uint64) + np.uint64(counter)
    a: Array = counters.astype(np.uint32) + low_key
    b: Array = (counters >> 32).astype(np.uint32) + high_key
    for round_number in range(_ROUNDS):
        rotation = _ROTATIONS[round_number % len(_ROTATIONS)]
        a = a + b
        b = ((b << rotation) | (b >> (32 - rotation))) ^ a
        if round_number % 4 == 3:
            injection = round_number // 4 + 1
            a, b = a + keys[injection % 3], b + keys[(injection + 1) % 3] + injection
    return np.stack([a, b], axis=1)
