"""Operators that read or write the elements that a tensor of indices names."""

import math
from collections.abc import Sequence

import numpy as np

from circle_ref.dispatch import DOT_PRODUCT, Array, Ints, Moved, Node, Operand, Real, TensorSpec, kernel
from circle_ref.errors import UndefinedResultError, require
from circle_ref.limits import checked_shape
from circle_ref.model.types import ANY, BOOL, COMPLEX, GGML, NUMBER, PACKED, QUANTIZED
from circle_ref.shapes import checked_axis, require_rank, require_shape, single


def _require_in_range(indices: Array, size: int) -> None:
    outside = indices[(indices < 0) | (indices >= size)]
    if outside.size:
        raise UndefinedResultError(f"index {outside[0]} is out of range for an axis of size {size}")


def _gathered(table: Array, indices: Array, axis: int, batch_dims: int, output: TensorSpec) -> Array:
    axis = checked_axis(axis, table.ndim)
    batch_rank = batch_dims + indices.ndim if batch_dims < 0 else batch_dims
    require(
        0 <= batch_rank <= min(axis, indices.ndim),
        f"batch_dims {batch_dims} is out of range for axis {axis} and indices of rank {indices.ndim}",
    )
    batch, picks = indices.shape[:batch_rank], indices.shape[batch_rank:]
    require(table.shape[:batch_rank] == batch, f"shape {list(table.shape)} must begin with the batch {list(batch)}")
    _require_in_range(indices, table.shape[axis])
    if indices.ndim == 0 and len(output.tensor.shape or ()) == table.ndim:
        picks = (1,)
    shape = checked_shape((*table.shape[:axis], *picks, *table.shape[axis + 1 :]))
    # Indexing reads only the chosen elements, where np.take would first copy a table that is a view.
    leading = np.indices((*table.shape[:axis], 1), sparse=True)[:-1]
    along_axis = indices.reshape(*batch, *[1] * (axis - batch_rank), math.prod(picks))
    return table[(*leading, along_axis)].reshape(shape)


def _changes_quantization(node: Node) -> bool:
    """Whether the output's type or quantization differs from the table's, or the table has several scales."""
    return not node["table"].stores_like(node.output)


@kernel("GATHER", types=QUANTIZED | {"qi4", "qu4"}, when=_changes_quantization, rule="real")
def gather_dequantizing(table: Operand, indices: Ints, *, axis: int, batch_dims: int, output: TensorSpec) -> Real:
    """`gather` into floats or another quantization. Only the slices that are picked are dequantized."""
    affine_map = table.derived("affine map", lambda: table.spec.affine_map(table.shape))
    stored, scale, zero_point = (
        _gathered(each, indices, axis, batch_dims, output) for each in np.broadcast_arrays(table.values, *affine_map)
    )
    return np.asarray(scale * (stored - zero_point), np.float32)


@kernel("GATHER", types=ANY | PACKED | GGML)
def gather(table: Moved, indices: Ints, *, axis: int, batch_dims: int, output: TensorSpec) -> Moved:
    """Pick slices along an axis: `y[b..., m..., i..., n...] = table[b..., m..., indices[b..., i...], n...]`.

    The first `batch_dims` axes, b, are common to both operands; a negative count is added to the rank of `indices`.
    Indices run from 0, and a negative one is out of range. A scalar index removes the axis, unless the file declares
    an output of the table's rank, as ONE's tools may: then the axis stays, with size 1.
    """
    return _gathered(table, indices, axis, batch_dims, output)


def _coordinates(indices: Array, shape: Sequence[int]) -> tuple[tuple[Array, ...], tuple[int, ...]]:
    """For indices [picks..., k] into the first k axes: an index into `tensor[np.newaxis]`, and the shape it selects.

    The extra axis makes k = 0, where each pick is the whole tensor, no special case.
    """
    require(indices.ndim > 0, "indices must have at least one axis")
    *picks, depth = indices.shape
    require(depth <= len(shape), f"indices have {depth} coordinates for a tensor of rank {len(shape)}")
    selected = checked_shape((*picks, *shape[depth:]))
    coordinates = [indices[..., axis] for axis in range(depth)]
    for coordinate, size in zip(coordinates, shape, strict=False):
        _require_in_range(coordinate, size)
    return (np.broadcast_to(0, picks), *coordinates), selected


@kernel("GATHER_ND", types=ANY)
def gather_nd(table: Moved, indices: Ints) -> Moved:
    """Pick elements or slices by their coordinates: `y[i..., n...] = table[*indices[i..., :], n...]`."""
    index, _ = _coordinates(indices, table.shape)
    return table[np.newaxis][index]


@kernel("SCATTER_ND", types=NUMBER | COMPLEX | BOOL, main="updates", accuracy=DOT_PRODUCT)
def scatter_nd(indices: Ints, updates: Real, shape: Ints) -> Real:
    """Start from zeros of the given shape, and add each update: `y[*indices[i..., :], n...] += updates[i..., n...]`.

    Integer sums wrap, and the sum of booleans is their OR.
    """
    require_rank(shape, "shape", 1)
    sizes = checked_shape(shape.tolist())
    index, selected = _coordinates(indices, sizes)
    require_shape(updates, "updates", selected)
    result = np.zeros(sizes, updates.dtype)
    np.add.at(result[np.newaxis], index, updates)
    return result


@kernel(
    "SPARSE_TO_DENSE",
    types=ANY,
    main="values",
    ignores={"validate_indices": "LiteRT takes unsorted and repeated indices either way"},
)
def sparse_to_dense(indices: Ints, shape: Ints, values: Moved, default: Moved) -> Moved:
    """A tensor of the given shape that holds `values[i]` at the coordinates `indices[i]`, and `default` elsewhere.

    `indices` is [count, rank], or for a result of rank 1 also [count] or a scalar. `values` is [count], or a scalar
    for all of them. Where coordinates repeat, the last value stays.
    """
    require_rank(shape, "shape", 1)
    require_rank(indices, "indices", 0, 1, 2)
    sizes = checked_shape(shape.tolist())
    rows = indices if indices.ndim == 2 else indices.reshape(-1, 1)
    require_shape(rows, "indices", (len(rows), len(sizes)))
    if values.ndim:
        require_shape(values, "values", (len(rows),))
    index, _ = _coordinates(rows, sizes)
    result = np.full(sizes, single(default, "default"), values.dtype)
    result[np.newaxis][index] = values
    return result
