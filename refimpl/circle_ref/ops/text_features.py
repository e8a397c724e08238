"""Operators that turn text and other data into features: n-grams, and locality-sensitive hashes."""

import math

import numpy as np

from circle_ref.dispatch import Array, Operand, Real, kernel
from circle_ref.errors import require
from circle_ref.limits import checked_loop, checked_shape
from circle_ref.model import storage
from circle_ref.model.types import ANY, STRING
from circle_ref.ops.common.farmhash import fingerprint64
from circle_ref.shapes import require_rank, require_shape, single

_WORDS_PER_TURN = 32  # Handling this many takes about as long as one turn of a loop over arrays.


@kernel("LSH_PROJECTION", types=ANY, main="items")
def lsh_projection(seeds: Operand, items: Operand, weights: Real | None, *, type: str) -> Array:
    """One bit for each of the FLOAT32 seeds, [functions, bits]: whether a weighted sum of hashes is positive.

    The bytes of `items`, as a file stores them, are cut into one equal part for each index of its first axis. A part's
    hash is FarmHash's Fingerprint64 of the seed's bytes and its own, read as a signed integer. Weights default to 1.

    DENSE gives all bits in a vector. SPARSE gives, for function i, `i * 2**bits` plus the number that its bits spell
    with the first one highest. Both are INT32, which wraps, and a function has at most 32 bits.
    """
    require(type != "UNKNOWN", "the type must be SPARSE or DENSE")
    require(seeds.spec.type == "FLOAT32", f"the seeds must be FLOAT32, not {seeds.spec.type}")
    require_rank(seeds.values, "the seeds", 2)
    functions, width = seeds.shape
    require(width <= 32, f"a function has at most 32 bits, not {width}")
    require(items.shape and items.shape[0] > 0, f"there must be at least one item, not shape {list(items.shape)}")
    weights = np.ones(items.shape[0]) if weights is None else weights
    require_shape(weights, "weights", items.shape[:1])

    # The order of the sum is fixed, because its sign decides a bit.
    bits = np.cumsum(_hashes(seeds.values.ravel(), items) * weights.astype(np.float64), axis=1)[:, -1] > 0
    if type == "DENSE":
        return bits.astype(np.int32)
    numbers = bits.reshape(functions, width) @ 2 ** np.arange(width)[::-1]
    return (np.arange(functions) * 2**width + numbers).astype(np.int32)


def _hashes(seeds: Array, items: Operand) -> Array:
    """The int64 hash of each seed with each item."""
    data, count = np.frombuffer(storage.encode(items.spec.type, items.values), np.uint8), items.shape[0]
    size = len(data) // count
    keys = np.empty(checked_shape((len(seeds), count, 4 + size)), np.uint8)
    keys[..., :4] = seeds.astype("<f4").view(np.uint8).reshape(-1, 1, 4)
    keys[..., 4:] = data[: count * size].reshape(count, size)
    return fingerprint64(keys.reshape(-1, 4 + size)).view(np.int64).reshape(len(seeds), count)


@kernel("SKIP_GRAM", types=STRING)
def skip_gram(text: Array, *, ngram_size: int, max_skip_size: int, include_all_ngrams: bool) -> Array:
    """Every choice of `ngram_size` words of one string, in order, with at most `max_skip_size` left out between two.

    Words are parted by ASCII white space, and joined by one space. `include_all_ngrams` adds all shorter choices.
    The result is ordered by the words' positions, with a choice after those that extend it. A text with fewer than
    `ngram_size` words gives nothing.
    """
    require(ngram_size >= 1, f"ngram_size must be positive, but is {ngram_size}")
    require(max_skip_size >= 0, f"max_skip_size must not be negative, but is {max_skip_size}")
    words = single(text, "the text").item().split()
    if len(words) < ngram_size:
        return np.array([], object)
    sizes = range(1 if include_all_ngrams else ngram_size, ngram_size + 1)
    total = 0
    for size in sizes:
        total += _count_of_grams(len(words), size, max_skip_size)
        checked_shape((total, ngram_size))
    checked_loop(total * ngram_size // _WORDS_PER_TURN)
    grams = [gram for size in sizes for gram in _grams(len(words), size, max_skip_size)]
    grams.sort(key=lambda gram: (*gram, math.inf))
    return np.array([b" ".join(words[at] for at in gram) for gram in grams], object)


def _grams(words: int, size: int, max_skip: int) -> list[tuple[int, ...]]:
    """The positions of each choice of `size` words."""
    grams: list[tuple[int, ...]] = [(start,) for start in range(words - size + 1)]
    for still_to_follow in reversed(range(size - 1)):
        end = words - still_to_follow
        grams = [(*gram, at) for gram in grams for at in range(gram[-1] + 1, min(gram[-1] + 2 + max_skip, end))]
    return grams


def _count_of_grams(words: int, size: int, max_skip: int) -> int:
    """Their number can grow exponentially, so it is counted, and refused if need be, before any is built."""
    ways = np.ones(words - size + 1, np.int64)  # by the number of words left out so far
    for _ in range(size - 1):
        checked_shape((ways.sum(), size))
        ways = np.cumsum(ways)
        ways[max_skip + 1 :] -= ways[: -max_skip - 1].copy()
    return int(ways.sum())
