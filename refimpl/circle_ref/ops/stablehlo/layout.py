"""StableHLO operators that rearrange, cut and pad tensors."""

import math
from collections.abc import Sequence

import numpy as np

from circle_ref.dispatch import Array, Ints, Moved, Real, TensorSpec, kernel
from circle_ref.errors import require
from circle_ref.limits import checked_shape
from circle_ref.model.types import COMPLEX, NUMBER, QUANTIZED
from circle_ref.ops import slicing
from circle_ref.ops.stablehlo.constraints import (
    TENSOR,
    Vector,
    distinct_axes,
    other_axes,
    positive,
    positive_operand,
    sized,
    sizes_at,
    sizes_within,
    stablehlo_kernel,
    static_shape,
)
from circle_ref.ops.stablehlo.geometry import padded
from circle_ref.shapes import single


@stablehlo_kernel("STABLEHLO_RESHAPE", types=TENSOR)
def reshape(x: Moved, *, output: TensorSpec) -> Moved:
    """The same elements in row-major order, in the static shape that the output declares."""
    shape = static_shape(output)
    require(math.prod(shape) == x.size, f"shape {list(x.shape)} cannot become {list(shape)}")
    return x.reshape(shape)


@stablehlo_kernel("STABLEHLO_TRANSPOSE", types=TENSOR)
def transpose(x: Moved, *, permutation: Vector) -> Moved:
    """Axis i of the result is axis `permutation[i]` of x."""
    return x.transpose(distinct_axes(sized(permutation, "permutation", x.ndim), "permutation", x.ndim))


@stablehlo_kernel("STABLEHLO_BROADCAST_IN_DIM", types=TENSOR)
def broadcast_in_dim(x: Moved, *, broadcast_dimensions: Vector, output: TensorSpec) -> Moved:
    """Repeat x to fill the static shape that the output declares.

    Axis i of x becomes axis `broadcast_dimensions[i]`, and has either that axis' size or size 1.
    """
    shape = static_shape(output)
    axes = sized(broadcast_dimensions, "broadcast_dimensions", x.ndim)
    distinct_axes(axes, "broadcast_dimensions", len(shape))
    fits = all(size in (1, shape[axis]) for size, axis in zip(x.shape, axes, strict=True))
    require(fits, f"shape {list(x.shape)} does not stretch to axes {list(axes)} of {list(shape)}")
    in_order = x.transpose(np.argsort(axes))
    return np.broadcast_to(np.expand_dims(in_order, other_axes(axes, len(shape))), shape)


@stablehlo_kernel("STABLEHLO_CONCATENATE", types=TENSOR)
def concatenate(first: Moved, *rest: Moved, dimension: int) -> Moved:
    """Join the operands in order along one axis. Their other sizes must agree."""
    others = other_axes(distinct_axes((dimension,), "dimension", first.ndim), first.ndim)
    for part in rest:
        fits = part.ndim == first.ndim and sizes_at(part.shape, others) == sizes_at(first.shape, others)
        require(fits, f"shapes {list(first.shape)} and {list(part.shape)} may differ only along axis {dimension}")
    checked_shape([first.size + sum(part.size for part in rest)])
    return np.concatenate([first, *rest], dimension)


@stablehlo_kernel("STABLEHLO_IOTA", types=NUMBER | COMPLEX | QUANTIZED)
def iota(*, iota_dimension: int, output: TensorSpec) -> Real:
    """Each element's own index along one axis, in the static shape that the output declares."""
    shape = static_shape(output)
    others = other_axes(distinct_axes((iota_dimension,), "iota_dimension", len(shape)), len(shape))
    indices = np.arange(shape[iota_dimension]).astype(np.float64 if output.is_encoded else output.dtype)
    return np.broadcast_to(np.expand_dims(indices, others), shape)


@stablehlo_kernel("STABLEHLO_SLICE", types=TENSOR)
def static_slice(x: Moved, *, start_indices: Vector, limit_indices: Vector, strides: Vector) -> Moved:
    """x[start:limit:stride] along each axis, where 0 <= start <= limit <= size and 0 < stride."""
    limits = sizes_within(limit_indices, "limit_indices", x.shape)
    starts = sizes_within(start_indices, "start_indices", limits)
    return x[tuple(map(slice, starts, limits, positive(strides, "strides", x.ndim)))]


@stablehlo_kernel("STABLEHLO_DYNAMIC_SLICE", types=TENSOR)
def dynamic_slice(x: Moved, *starts: Ints, slice_sizes: Vector) -> Moved:
    """The block of shape `slice_sizes` that begins at the starts, one scalar for each axis.

    A start is moved as far as needed for the block to lie inside x.
    """
    sizes = np.array(sizes_within(slice_sizes, "slice_sizes", x.shape), np.int64)
    corner = np.clip(_start_vector(starts, x.ndim), 0, np.array(x.shape, np.int64) - sizes)
    return x[tuple(map(slice, corner, corner + sizes))]


@stablehlo_kernel("STABLEHLO_DYNAMIC_UPDATE_SLICE", types=TENSOR)
def dynamic_update_slice(x: Moved, update: Moved, *starts: Ints) -> Moved:
    """x with `update` written over the block that begins at the starts, one scalar for each axis.

    A start is moved as far as needed for the block to lie inside x.
    """
    return slicing.dynamic_update_slice(x, update, _start_vector(starts, x.ndim))


def _start_vector(starts: Sequence[Array], rank: int) -> Array:
    require(len(starts) == rank, f"rank {rank} needs as many starts, not {len(starts)}")
    return np.array([single(start, "a start") for start in starts], np.int64)


@stablehlo_kernel("STABLEHLO_PAD", types=TENSOR)
def pad(
    x: Moved, padding_value: Moved, *, edge_padding_low: Vector, edge_padding_high: Vector, interior_padding: Vector
) -> Moved:
    """Put copies of one value between the neighbours along each axis, and then before and after them.

    Negative edge padding removes elements, those of the interior padding among them.
    """
    low = sized(edge_padding_low, "edge_padding_low", x.ndim)
    high = sized(edge_padding_high, "edge_padding_high", x.ndim)
    interior = sized(interior_padding, "interior_padding", x.ndim)
    require(all(count >= 0 for count in interior), f"interior_padding must not be negative: {list(interior)}")
    return padded(x, single(padding_value, "padding_value"), low, high, [count + 1 for count in interior])


@kernel("DILATE", types=TENSOR)
def dilate(x: Moved, dilations: Ints, padding_value: Moved) -> Moved:
    """Spread the elements `dilations[axis]` apart along each axis, and fill the gaps with one value."""
    steps = positive_operand(dilations, "dilations", x.ndim)
    no_edges = (0,) * x.ndim
    return padded(x, single(padding_value, "padding_value"), no_edges, no_edges, steps)
