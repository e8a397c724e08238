"""StableHLO's generator of random bits."""

import math

import numpy as np

from circle_ref.dispatch import Array, Node, TensorSpec, kernel
from circle_ref.errors import require
from circle_ref.ops.common.philox import WORDS_PER_BLOCK, philox_blocks
from circle_ref.ops.common.threefry import threefry_blocks
from circle_ref.ops.stablehlo.constraints import static_shape


def _has_wide_integers(node: Node) -> bool:
    """Whether the second output is an integer of 32 or 64 bits."""
    return node.outputs[1].label in ("i32", "u32", "i64", "u64")


@kernel("STABLEHLO_RNG_BIT_GENERATOR", types={"u64"}, when=_has_wide_integers)
def rng_bit_generator(state: Array, *, algorithm: str, outputs: tuple[TensorSpec, ...]) -> tuple[Array, Array]:
    """The next state, and random 32-bit or 64-bit integers in the static shape that the second output declares.

    The specification leaves the bits to each implementation, and these are LiteRT's. The state holds a key and a
    counter. Each count gives a block of 32-bit words, which fill the output in little-endian order; the rest of the
    last block is dropped. The next state has the first unused count, modulo 2**64.

    THREEFRY is Threefry2x32-20. PHILOX and DEFAULT are Philox4x32-10, whose counter has 64 more bits that never
    change: the state's third element if it has one, and else the key.
    """
    shapes = [(2,)] if algorithm == "THREEFRY" else [(2,), (3,)]
    wanted = " or ".join(str(list(shape)) for shape in shapes)
    require(state.shape in shapes, f"the state for {algorithm} must have shape {wanted}, not {list(state.shape)}")
    key, counter, *rest = state.tolist()
    shape, dtype = static_shape(outputs[1]), outputs[1].dtype
    word_count = math.prod(shape) * dtype.itemsize // 4
    if algorithm == "THREEFRY":
        blocks = threefry_blocks(key, counter, math.ceil(word_count / 2))
    else:
        blocks = _philox(key, counter, rest[0] if rest else key, math.ceil(word_count / WORDS_PER_BLOCK))
    next_state = np.array([key, (counter + len(blocks)) % 2**64, *rest], np.uint64)
    words = blocks.ravel()[:word_count].astype("<u4")
    return next_state, words.view(dtype.newbyteorder("<")).astype(dtype).reshape(shape)


def _philox(key: int, counter: int, upper: int, count: int) -> Array:
    """The lower half of the counter wraps around without a carry."""
    before_wrap = min(count, 2**64 - counter)
    first = philox_blocks(key, (upper << 64) + counter, before_wrap)
    return np.concatenate([first, philox_blocks(key, upper << 64, count - before_wrap)])
