"""The counter-based generator Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011)."""

import numpy as np

from circle_ref.limits import checked_shape
from circle_ref.model.types import Array

WORDS_PER_BLOCK = 4

_ROUNDS = 10
_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_LOW_WORD = 2**32 - 1


def philox_blocks(key: int, counter: int, count: int) -> Array:
    """The uint32 blocks for `count` successive counters, in shape [count, 4].

    The key is taken modulo 2**64 and the counters modulo 2**128. Both are cut into 32-bit words, the lowest first.
    """
    checked_shape((count, WORDS_PER_BLOCK))
    a, b, c, d = _counter_words(counter, count)
    for round_number in range(_ROUNDS):
        low_key = (key + round_number * _KEY_STEPS[0]) & _LOW_WORD
        high_key = ((key >> 32) + round_number * _KEY_STEPS[1]) & _LOW_WORD
        first, second = a * _MULTIPLIERS[0], c * _MULTIPLIERS[1]
        a, b = (second >> 32) ^ b ^ low_key, second & _LOW_WORD
        c, d = (first >> 32) ^ d ^ high_key, first & _LOW_WORD
    return np.stack([a, b, c, d], axis=1).astype(np.uint32)


def fractions_of(words: Array) -> Array:
    """Numbers in [0, 1) from the low 23 bits of each word."""
    return words % 2**23 / 2**23


def _counter_words(counter: int, count: int) -> list[Array]:
    """The four words of each counter, held in uint64 so that products keep their high half."""
    words = []
    carry: Array = np.arange(count, dtype=np.uint64)
    for position in range(WORDS_PER_BLOCK):
        total = carry + ((counter >> 32 * position) & _LOW_WORD)
        words.append(total & _LOW_WORD)
        carry = total >> 32
    return words
