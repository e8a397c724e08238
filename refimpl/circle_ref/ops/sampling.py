"""Random numbers: exact functions of the seeds and of how much the operator has drawn since the last reset."""

import math

import numpy as np

from circle_ref.dispatch import Array, Context, Ints, Real, TensorSpec, kernel, ulps
from circle_ref.errors import require, require_defined
from circle_ref.limits import checked_shape
from circle_ref.model.types import FLOAT32
from circle_ref.ops.common.philox import WORDS_PER_BLOCK, fractions_of, philox_blocks
from circle_ref.ops.common.ranking import stored_positions
from circle_ref.shapes import require_rank, single

Place = tuple[int, int]


@kernel("RANDOM_UNIFORM", types=FLOAT32, main="output")
def random_uniform(shape: Ints, *, seed: int, seed2: int, place: Place, context: Context) -> Real:
    """Numbers in [0, 1) in the given shape: the low 23 bits of successive words of Philox4x32-10, over 2**23.

    The key is `seed`. The counter's upper half is `seed2`, and its lower half counts the blocks of four words that
    this operator has drawn. Each call starts a new block.

    Seeds of 0 and 0 ask for an unpredictable stream, so runtimes agree neither with each other nor with this one.
    Here they stand for `seed = -1 - subgraph` and `seed2 = position of the operator`, so that runs repeat and
    two such operators are independent.
    """
    sizes = _sizes(shape)
    count = math.prod(sizes)
    words = _Stream(seed, seed2, place, context).draw(count)
    return fractions_of(words[:count]).astype(np.float32).reshape(sizes)


@kernel("RANDOM_STANDARD_NORMAL", types=FLOAT32, main="output", accuracy=ulps(3))
def random_standard_normal(shape: Ints, *, seed: int, seed2: int, place: Place, context: Context) -> Real:
    """Gaussian numbers with mean 0 and deviation 1, from pairs (a, b) of the numbers that RANDOM_UNIFORM would give.

    A pair gives r * sin(t) and r * cos(t), where r = sqrt(-2 * log(max(a, 1e-7))) and t = float32(2 * pi * b).
    """
    sizes = _sizes(shape)
    count = math.prod(sizes)
    a, b = fractions_of(_Stream(seed, seed2, place, context).draw(count)).reshape(-1, 2).T
    radius = np.sqrt(-2 * np.log(np.maximum(a, 1e-7)))
    angle = (2 * np.pi * b).astype(np.float32).astype(np.float64)
    pairs = np.stack([radius * np.sin(angle), radius * np.cos(angle)], axis=1)
    return pairs.ravel()[:count].astype(np.float32).reshape(sizes)


@kernel("MULTINOMIAL", types=FLOAT32)
def multinomial(
    logits: Real, num_samples: Ints, *, seed: int, seed2: int, place: Place, context: Context, output: TensorSpec
) -> Array:
    """For each row of logits, [batch, classes], draw num_samples classes with weights exp(logit).

    A logit that is not finite has no weight, and each row needs one that is. A draw takes two words of the stream
    described under RANDOM_UNIFORM: 20 bits of the first and all of the second make a fraction, and the class is the
    first whose running weight exceeds that fraction of the total. A call moves the stream on by 512 blocks for each
    draw, counting num_samples up to a multiple of 4.
    """
    require_rank(logits, "logits", 2)
    (batch, classes), samples = logits.shape, int(single(num_samples, "num_samples"))
    require(samples >= 0, f"num_samples must not be negative, but is {samples}")
    require(classes > 0, "there must be at least one class")
    checked_shape((batch, samples))
    is_finite = np.isfinite(logits)
    require_defined(is_finite.any(axis=1).all(), "a row has no finite logit")
    usable = np.where(is_finite, logits, -np.inf)
    running = np.cumsum(np.exp(usable - usable.max(axis=1, keepdims=True)), axis=1)

    count = 2 * batch * samples
    words = _Stream(seed, seed2, place, context).draw(count, advance=512 * batch * 4 * math.ceil(samples / 4))
    high, low = words[:count].reshape(-1, 2).T
    fractions = ((high % 2**20 * 2.0**32 + low) / 2**52).reshape(batch, samples)
    drawn = [np.searchsorted(row, each * row[-1], side="right") for row, each in zip(running, fractions, strict=True)]
    return stored_positions(np.reshape(drawn, (batch, samples)), classes, output)


class _Stream:
    """One operator's generator."""

    def __init__(self, seed: int, seed2: int, place: Place, context: Context) -> None:
        subgraph, position = place
        self._key, self._upper_counter = (seed, seed2) if seed or seed2 else (-1 - subgraph, position)
        self._state, self._name = context.state, ("blocks drawn", place)

    def draw(self, count: int, advance: int | None = None) -> Array:
        """Whole blocks that hold at least `count` words. The stream moves past them, or on by `advance` blocks."""
        blocks, drawn = math.ceil(count / WORDS_PER_BLOCK), self._state.get(self._name, 0)
        self._state[self._name] = drawn + (advance or blocks)
        return philox_blocks(self._key, (self._upper_counter << 64) + drawn, blocks).ravel()


def _sizes(shape: Array) -> tuple[int, ...]:
    require_rank(shape, "shape", 1)
    return checked_shape(shape)
