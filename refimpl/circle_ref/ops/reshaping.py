"""Operators that change or report a tensor's shape, or repeat it to a greater one."""

import math
from collections.abc import Sequence

import numpy as np

from circle_ref.dispatch import Array, Ints, Moved, TensorSpec, kernel
from circle_ref.errors import require
from circle_ref.limits import checked_shape
from circle_ref.model.types import ANY, PACKED, dtype_of
from circle_ref.ops.common.ranking import REPEATS_OUTPUT_TYPE, index_type
from circle_ref.shapes import broadcast_shape, checked_axis, require_rank, require_shape, single


@kernel("RESHAPE", types=ANY)
def reshape(x: Moved, shape: Ints | None, *, new_shape: Sequence[int] | None, output: TensorSpec) -> Moved:
    """The elements of x in row-major order, under another shape. One size may be -1, for whatever is left.

    The operand `shape` decides if it is a vector, and otherwise the option `new_shape`. With neither, one element
    becomes a scalar, and any other number takes the output's declared shape. Old files also spell a scalar as a
    `new_shape` of [0]. Where a -1 stands beside a 0, the zeros of both shapes are left out in finding it, so
    [0, 2, 3] under [0, -1] is [0, 6].
    """
    if shape is not None and shape.ndim == 1:
        sizes = shape.tolist()
    elif x.size == 1:
        sizes = [] if list(new_shape or ()) == [0] else list(new_shape or ())
    else:
        sizes = list(new_shape or output.tensor.declared_shape or ())
    require(sizes.count(-1) <= 1, f"shape {sizes} has more than one -1")
    known = checked_shape(size for size in sizes if size != -1)
    rest = _nonzero_product(x.shape) // _nonzero_product(known) if 0 in known else x.size // math.prod(known)
    resolved = [rest if size == -1 else size for size in sizes]
    require(math.prod(resolved) == x.size, f"{x.size} elements do not fill shape {sizes}")
    return x.reshape(resolved)


def _nonzero_product(sizes: Sequence[int]) -> int:
    return math.prod(size for size in sizes if size)


@kernel("SQUEEZE", types=ANY)
def squeeze(x: Moved, *, squeeze_dims: Sequence[int] | None) -> Moved:
    """Remove the listed axes, which must have size 1. If none is listed, remove every axis of size 1."""
    axes = {checked_axis(axis, x.ndim) for axis in squeeze_dims or ()}
    for axis in axes:
        require(x.shape[axis] == 1, f"axis {axis} of shape {list(x.shape)} must have size 1")
    return x.squeeze(tuple(axes) or None)


@kernel("EXPAND_DIMS", types=ANY)
def expand_dims(x: Moved, axis: Ints) -> Moved:
    """Insert an axis of size 1. `axis` holds one element: the new axis's place in the result."""
    return np.expand_dims(x, checked_axis(int(single(axis, "axis")), x.ndim + 1))


@kernel("TRANSPOSE", types=ANY | PACKED)
def transpose(x: Moved, permutation: Ints) -> Moved:
    """Reorder the axes: axis i of the result is axis `permutation[i]` of x.

    An empty permutation reverses the axes, as in onert.
    """
    if permutation.shape == (0,):
        return x.transpose()
    require_shape(permutation, "permutation", (x.ndim,))
    axes = [checked_axis(axis, x.ndim) for axis in permutation.tolist()]
    require(len(set(axes)) == x.ndim, f"permutation {permutation.tolist()} repeats an axis")
    return x.transpose(axes)


@kernel("SHAPE", types=(), ignores={"out_type": REPEATS_OUTPUT_TYPE})
def shape_of(x: Array, *, out_type: str, output: TensorSpec) -> Array:
    """The size of each axis of x, as a vector of `out_type`, which is INT32 or INT64. x may have any type.

    If `out_type` is left unset, the output's own type decides.
    """
    return np.array(x.shape, dtype_of(index_type(out_type, "out_type", output)))


@kernel("RANK", types=())
def rank_of(x: Array) -> Array:
    """The number of axes of x, as an INT32 scalar. x may have any type."""
    return np.array(x.ndim, np.int32)


@kernel("BROADCAST_TO", types=ANY)
def broadcast_to(x: Moved, shape: Ints) -> Moved:
    """Stretch x to the vector `shape`. Aligned at the last axis, each size of x must be 1 or already match."""
    require_rank(shape, "shape", 1)
    sizes = checked_shape(shape.tolist())
    require(broadcast_shape(x.shape, sizes) == sizes, f"shape {list(x.shape)} does not stretch to {list(sizes)}")
    return np.broadcast_to(x, sizes)


@kernel("TILE", types=ANY)
def tile(x: Moved, multiples: Ints) -> Moved:
    """Repeat the whole of x `multiples[axis]` times along each axis."""
    require_shape(multiples, "multiples", (x.ndim,))
    counts = multiples.tolist()
    require((multiples >= 0).all(), f"multiples {counts} must not be negative")
    shape = checked_shape(size * count for size, count in zip(x.shape, counts, strict=True))
    return np.empty(shape, x.dtype) if 0 in shape else np.tile(x, counts)


@kernel("BROADCAST_ARGS", types={"i32", "i64"})
def broadcast_args(first: Array, second: Array) -> Array:
    """The shape that two shapes broadcast to. All three are vectors of one type."""
    require(first.dtype == second.dtype, f"the shapes must have one type, not {first.dtype} and {second.dtype}")
    for shape in (first, second):
        require_rank(shape, "a shape", 1)
        require((shape >= 0).all(), f"shape {shape.tolist()} has a negative size")
    return np.array(broadcast_shape(first.tolist(), second.tolist()), first.dtype)
