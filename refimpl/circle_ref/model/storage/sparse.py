"""Sparse tensors: a tree with one level for each axis, whose leaves are the stored values.

Axes 0 to rank - 1 are the tensor's. If `block_map[k]` is a, then axis a counts blocks, and the extra axis
rank + k runs inside a block. `traversal_order` gives the axis of each level, and `dim_metadata` its format:

    DENSE        every node of the level above has all `dense_size` children
    SPARSE_CSR   node n has the children `array_indices[array_segments[n]:array_segments[n + 1]]`
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circle_ref.errors import InvalidModelError, require
from circle_ref.limits import checked_shape
from circle_ref.model.graph import DimensionMetadata, IndexVector, Shape, Sparsity
from circle_ref.model.types import Array

_GREATEST_INDEX = {"Int32Vector": 2**31 - 1, "Uint16Vector": 2**16 - 1, "Uint8Vector": 2**8 - 1}


class _Level(NamedTuple):
    metadata: DimensionMetadata
    size: int
    stride: int


def stored_count(sparsity: Sparsity, shape: Shape) -> int:
    """How many values the buffer must hold. This checks the parameters, and allocates nothing larger than they are."""
    count = 1
    for number, level in enumerate(_levels(sparsity, shape)):
        try:
            count = _checked_node_count(level, count)
        except InvalidModelError as error:
            raise InvalidModelError(f"sparsity level {number}: {error.message}") from None
    return count


def expand(stored: Array, sparsity: Sparsity, shape: Shape) -> Array:
    """The dense tensor. Its gaps hold a stored 0, whatever the zero point."""
    count = stored_count(sparsity, shape)
    require(stored.size == count, f"the sparsity parameters place {count} values, but {stored.size} are stored")
    dense = np.zeros(shape, stored.dtype)
    if count:
        dense.reshape(-1)[_leaf_positions(_levels(sparsity, shape))] = stored.reshape(-1)
    return dense


def compress(
    values: Array,
    formats: Sequence[str],
    *,
    traversal_order: Sequence[int] | None = None,
    block_shape: Sequence[int] | None = None,
    index_table: str = "Int32Vector",
) -> tuple[Array, Sparsity]:
    """The stored values and the parameters that `expand` turns back into `values`.

    `formats` has "DENSE" or "SPARSE_CSR" for each of the first `values.ndim` levels; the levels inside a block are
    dense. `block_shape` has a size for each axis, 1 where it is not cut. `traversal_order` may leave out block axes.
    """
    rank = values.ndim
    block_shape = block_shape or [1] * rank
    require(len(formats) == len(block_shape) == rank, f"formats and block_shape must each have {rank} entries")
    block_map = tuple(axis for axis in range(rank) if block_shape[axis] != 1)
    order = tuple(traversal_order or ())
    order += tuple(range(len(order), rank + len(block_map)))
    _check_order(order, block_map, rank)
    sizes, strides = _axes(values.shape, block_map, [block_shape[axis] for axis in block_map])

    # The flat position of every element, arranged with one axis for each level.
    positions = np.zeros((), np.int64)
    for axis in order:
        positions = np.add.outer(positions, np.arange(sizes[axis]) * strides[axis])
    nodes = values.reshape(-1)[positions][np.newaxis]

    levels = []
    for level_format in [*formats, *["DENSE"] * len(block_map)]:
        require(level_format in ("DENSE", "SPARSE_CSR"), f"{level_format} is neither DENSE nor SPARSE_CSR")
        if level_format == "DENSE":
            kept = np.ones(nodes.shape[:2], bool)
            levels.append(DimensionMetadata("DENSE", nodes.shape[1]))
        else:
            kept = np.asarray(np.any(nodes != 0, axis=tuple(range(2, nodes.ndim))))
            segments = _index_vector([0, *np.cumsum(kept.sum(axis=1))], index_table)
            indices = _index_vector(np.nonzero(kept)[1].tolist(), index_table)
            levels.append(DimensionMetadata("SPARSE_CSR", 0, segments, indices))
        nodes = nodes[kept]
    return nodes, Sparsity(order, block_map or None, tuple(levels))


def _levels(sparsity: Sparsity, shape: Shape) -> list[_Level]:
    shape = checked_shape(shape)
    order, block_map = sparsity.traversal_order or (), sparsity.block_map or ()
    entries = sparsity.dim_metadata or ()
    _check_order(order, block_map, len(shape))
    require(len(entries) == len(order), f"dim_metadata has {len(entries)} entries, but traversal_order {len(order)}")
    metadata = dict(zip(order, entries, strict=True))
    block_sizes = [
        _block_size(shape[axis], metadata[axis], metadata[len(shape) + k]) for k, axis in enumerate(block_map)
    ]
    sizes, strides = _axes(shape, block_map, block_sizes)
    return [_Level(metadata[axis], sizes[axis], strides[axis]) for axis in order]


def _leaf_positions(levels: Sequence[_Level]) -> Array:
    """Where each stored value lies in the flattened dense tensor."""
    positions: Array = np.zeros(1, np.int64)
    for metadata, size, stride in levels:
        if metadata.format == "DENSE":
            positions = np.add.outer(positions, np.arange(size) * stride).reshape(-1)
        else:
            child_counts = np.diff(_index_array(metadata.array_segments))
            positions = np.repeat(positions, child_counts) + _index_array(metadata.array_indices) * stride
    return positions


def _checked_node_count(level: _Level, parent_count: int) -> int:
    metadata, size, _ = level
    if metadata.format == "DENSE":
        require(metadata.dense_size == size, f"dense_size is {metadata.dense_size}, but the axis has size {size}")
        return parent_count * size

    require(metadata.format == "SPARSE_CSR", f"{metadata.format} is neither DENSE nor SPARSE_CSR")
    segments, indices = _index_array(metadata.array_segments), _index_array(metadata.array_indices)
    require(
        segments.size == parent_count + 1,
        f"array_segments has {segments.size} entries, but the level above calls for {parent_count + 1}",
    )
    require(
        segments[0] == 0 and segments[-1] == indices.size and np.all(np.diff(segments) >= 0),
        f"array_segments must rise from 0 to {indices.size}, the length of array_indices",
    )
    require(np.all((indices >= 0) & (indices < size)), f"array_indices must be from 0 to {size - 1}")
    parents = np.repeat(np.arange(parent_count), np.diff(segments))
    children = np.sort(parents * size + indices)
    require(np.all(children[:-1] != children[1:]), "array_indices repeats an index within a segment")
    return indices.size


def _check_order(order: Sequence[int], block_map: Sequence[int], rank: int) -> None:
    require(
        len(set(block_map)) == len(block_map) and all(0 <= axis < rank for axis in block_map),
        f"block_map {list(block_map)} must name different axes of a tensor of rank {rank}",
    )
    require(
        sorted(order[:rank]) + sorted(order[rank:]) == list(range(rank + len(block_map))),
        f"traversal_order {list(order)} must list each of the {rank} axes, then each of {len(block_map)} block axes",
    )


def _block_size(axis_size: int, outer: DimensionMetadata, inner: DimensionMetadata) -> int:
    """A sparse level need not state its size, but then the number of blocks tells it."""
    if inner.format == "DENSE" or inner.dense_size:
        return inner.dense_size
    require(outer.dense_size > 0, "no dense_size tells the size of the sparse blocks")
    return axis_size // outer.dense_size


def _axes(shape: Shape, block_map: Sequence[int], block_sizes: Sequence[int]) -> tuple[list[int], list[int]]:
    """The size of each axis, block axes included, and how far a step along it moves in the flattened tensor."""
    sizes = list(shape)
    strides = [int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]
    for axis, block_size in zip(block_map, block_sizes, strict=True):
        require(
            block_size > 0 and shape[axis] % block_size == 0,
            f"axis {axis} of size {shape[axis]} cannot be cut into sparse blocks of {block_size}",
        )
        sizes.append(block_size)
        strides.append(strides[axis])
        sizes[axis] //= block_size
        strides[axis] *= block_size
    return sizes, strides


def _index_array(vector: IndexVector | None) -> Array:
    if vector is None:
        raise InvalidModelError("SPARSE_CSR needs both array_segments and array_indices")
    return np.array(vector.values or (), np.int64)


def _index_vector(indices: Sequence[int], table: str) -> IndexVector:
    require(table in _GREATEST_INDEX, f"index_table must be one of {', '.join(_GREATEST_INDEX)}")
    greatest = max(indices, default=0)
    require(greatest <= _GREATEST_INDEX[table], f"the sparse index {greatest} does not fit a {table}")
    return IndexVector(tuple(map(int, indices)), table)
