"""TensorFlow operators that ONE takes as custom ones, and that are builtin operators or nearly so.

The options T, Tidx and the like repeat the tensors' types, and are not read.
"""

import math

import numpy as np

from circle_ref.dispatch import DOT_PRODUCT, Array, Ints, Moved, Real, TensorSpec, kernel, ulps
from circle_ref.errors import require
from circle_ref.limits import checked_shape
from circle_ref.model.types import ANY, BOOL, COMPLEX, FLOAT, FLOAT32, NUMBER
from circle_ref.ops.addition import add
from circle_ref.ops.common.philox import WORDS_PER_BLOCK, fractions_of, philox_blocks
from circle_ref.ops.joining import split_v
from circle_ref.ops.reduction import reduce_all
from circle_ref.ops.reshaping import broadcast_to
from circle_ref.ops.weighted.batch_matmul import batch_matmul
from circle_ref.quantization import transcendental
from circle_ref.shapes import require_rank, require_shape, single

TENSORFLOW = "TensorFlow's operator"


@kernel("CUSTOM.AddV2", types=NUMBER | COMPLEX, source=TENSORFLOW)
def add_v2(x: Real, y: Real) -> Real:
    """ADD without an activation."""
    return add(x, y, fused_activation_function="NONE")


@kernel("CUSTOM.All", types=BOOL, source=TENSORFLOW)
def all_true(x: Array, axes: Ints, *, keep_dims: bool = False) -> Array:
    """REDUCE_ALL."""
    return reduce_all(x, axes, keep_dims=keep_dims)


@kernel("CUSTOM.BatchMatMulV2", types=FLOAT, accuracy=DOT_PRODUCT, source=TENSORFLOW)
def batch_matmul_v2(x: Real, y: Real, *, adj_x: bool = False, adj_y: bool = False) -> Real:
    """BATCH_MATMUL, where `adj_x` and `adj_y` first swap the last two axes of their operand."""
    return batch_matmul(x, y, adjoint_lhs=adj_x, adjoint_rhs=adj_y)


@kernel("CUSTOM.MatMul", types=FLOAT, accuracy=DOT_PRODUCT, source=TENSORFLOW)
def matmul(a: Real, b: Real, *, transpose_a: bool = False, transpose_b: bool = False) -> Real:
    """The product of two matrices, which `transpose_a` and `transpose_b` transpose first."""
    require_rank(a, "a", 2)
    require_rank(b, "b", 2)
    return batch_matmul(a, b, adjoint_lhs=transpose_a, adjoint_rhs=transpose_b)


@kernel("CUSTOM.BroadcastTo", types=ANY, source=TENSORFLOW)
def custom_broadcast_to(x: Moved, shape: Ints) -> Moved:
    """BROADCAST_TO."""
    return broadcast_to(x, shape)


@kernel("CUSTOM.SplitV", types=ANY, source=TENSORFLOW)
def custom_split_v(x: Moved, sizes: Ints, axis: Ints, *, outputs: tuple[TensorSpec, ...]) -> list[Moved]:
    """SPLIT_V into as many parts as there are outputs."""
    return split_v(x, sizes, axis, num_splits=len(outputs), outputs=outputs)


@kernel("CUSTOM.Erf", types=FLOAT, accuracy=ulps(4), source=TENSORFLOW)
def erf(x: Real) -> Real:
    """The error function of each element: 2 / sqrt(pi) times the integral of exp(-t**2) from 0 to x."""
    return transcendental.erf(x)


@kernel("CUSTOM.MatrixBandPart", types=ANY, source=TENSORFLOW)
def matrix_band_part(x: Moved, num_lower: Ints, num_upper: Ints, *, zero: Array) -> Moved:
    """Each matrix in the last two axes, with zeros outside a band around the diagonal.

    The band takes in num_lower diagonals below it and num_upper above it. A negative number takes in all on its side.
    """
    require(x.ndim >= 2, f"the input must have at least two axes, not shape {list(x.shape)}")
    lower, upper = int(single(num_lower, "num_lower")), int(single(num_upper, "num_upper"))
    if x.size == 0:
        return x
    row, column = np.arange(x.shape[-2])[:, np.newaxis], np.arange(x.shape[-1])
    in_band = ((lower < 0) | (row - column <= lower)) & ((upper < 0) | (column - row <= upper))
    return np.where(in_band, x, zero)


@kernel("CUSTOM.StatelessRandomUniform", types=FLOAT32, main="output", source=TENSORFLOW)
def stateless_random_uniform(shape: Ints, seed: Ints) -> Real:
    """Numbers in [0, 1) as RANDOM_UNIFORM draws them, from a stream that depends only on the two seeds.

    The seeds are scrambled first. As 64-bit integers they are the lower and upper half of a counter, whose block
    under the key 0x02461E293EC8F720 gives the stream's key and the upper half of its counter.
    """
    require_rank(shape, "shape", 1)
    require_shape(seed, "seed", (2,))
    sizes, (low, high) = checked_shape(shape), seed.astype(np.uint64).tolist()
    a, b, c, d = philox_blocks(0x02461E293EC8F720, high << 64 | low, 1)[0].tolist()
    count = math.prod(sizes)
    words = philox_blocks(b << 32 | a, d << 96 | c << 64, math.ceil(count / WORDS_PER_BLOCK))
    return fractions_of(words.ravel()[:count]).reshape(sizes)
