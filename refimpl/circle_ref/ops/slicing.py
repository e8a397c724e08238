"""Operators that read, replace or reverse a window of a tensor."""

from types import EllipsisType

import numpy as np

from circle_ref.dispatch import Array, Ints, Moved, kernel
from circle_ref.errors import require, require_defined
from circle_ref.model.types import ANY, PACKED
from circle_ref.shapes import checked_axis, require_rank, require_shape


@kernel("SLICE", types=ANY | PACKED)
def slice_of(x: Moved, begin: Ints, size: Ints) -> Moved:
    """Along each axis, `size[axis]` elements from `begin[axis]` on. A size of -1 reaches to the end.

    The window must lie inside x.
    """
    require_shape(begin, "begin", (x.ndim,))
    require_shape(size, "size", (x.ndim,))
    window = []
    for start, count, extent in zip(begin.tolist(), size.tolist(), x.shape, strict=True):
        stop = extent if count == -1 else start + count
        require_defined(0 <= start <= stop <= extent, f"begin {start} and size {count} leave an axis of size {extent}")
        window.append(slice(start, stop))
    return x[tuple(window)]


@kernel("STRIDED_SLICE", types=ANY)
def strided_slice(
    x: Moved,
    begin: Ints,
    end: Ints,
    strides: Ints,
    *,
    begin_mask: int,
    end_mask: int,
    ellipsis_mask: int,
    new_axis_mask: int,
    shrink_axis_mask: int,
    offset: bool,
) -> Moved:
    """Python's `x[...]`, with one entry for each element of the vectors `begin`, `end` and `strides`.

    Bit i of each mask describes entry i, and the first of these that applies decides:

        ellipsis_mask      `...`, in at most one entry
        new_axis_mask      `None`
        shrink_axis_mask   the index `begin`, which must be in range; the stride must be positive
        otherwise          `begin:end:stride`; as in Python, negative bounds count from the back and are clamped

    `begin_mask` and `end_mask` leave that bound out; an index that is left out is 0. Axes with no entry stay whole.
    With `offset`, `end` is the distance from the first element, and the elements that it spans must exist.
    """
    require_rank(begin, "begin", 1)
    require_shape(end, "end", begin.shape)
    require_shape(strides, "strides", begin.shape)
    entries = range(begin.size)
    ellipses = sum(_bit(ellipsis_mask, entry) for entry in entries)
    require(ellipses <= 1, f"ellipsis_mask {ellipsis_mask} marks more than one entry")
    indexed = sum(not _bit(ellipsis_mask | new_axis_mask, entry) for entry in entries)
    require(indexed <= x.ndim, f"it indexes {indexed} axes of a tensor of rank {x.ndim}")

    index: list[EllipsisType | int | slice | None] = []
    axis = 0
    for entry in entries:
        if _bit(ellipsis_mask, entry):
            index.append(...)
            axis += x.ndim - indexed
        elif _bit(new_axis_mask, entry):
            index.append(None)
        else:
            start = None if _bit(begin_mask, entry) else int(begin[entry])
            stop = None if _bit(end_mask, entry) else int(end[entry])
            stride, size = int(strides[entry]), x.shape[axis]
            require(stride != 0, "a stride must not be 0")
            if _bit(shrink_axis_mask, entry):
                index.append(_single_index(start or 0, stride, size))
            elif offset and stop is not None:
                index.append(_slice_by_distance(start, stop, stride, size))
            else:
                index.append(slice(start, stop, stride))
            axis += 1
    return x[tuple(index)]


def _bit(mask: int, position: int) -> bool:
    return bool(mask >> position & 1)


def _single_index(index: int, stride: int, size: int) -> int:
    require(stride > 0, f"the stride of a shrunk axis must be positive, not {stride}")
    require_defined(-size <= index < size, f"index {index} is out of range for an axis of size {size}")
    return index


def _slice_by_distance(start: int | None, distance: int, stride: int, size: int) -> slice:
    available = range(size)[start::stride]
    wanted = range(available.start, available.start + distance, stride)
    if not wanted:
        return slice(0)
    require_defined(wanted[-1] in available, f"offset {distance} from {wanted.start} leaves an axis of size {size}")
    return slice(wanted.start, wanted.stop if wanted.stop >= 0 else None, stride)


@kernel("DYNAMIC_UPDATE_SLICE", types=ANY | PACKED)
def dynamic_update_slice(x: Moved, update: Moved, start: Ints) -> Moved:
    """x with a window replaced by `update`, which has the same rank and is no larger along any axis.

    The window begins at `start[axis]`, clamped so that the window lies inside x.
    """
    require_rank(update, "update", x.ndim)
    require_shape(start, "start", (x.ndim,))
    room = np.subtract(x.shape, update.shape)
    require((room >= 0).all(), f"an update of shape {list(update.shape)} does not fit in shape {list(x.shape)}")
    result = x.copy()
    paste(update, result, np.clip(start, 0, room))
    return result


def paste(part: Array, target: Array, corner: Array) -> None:
    """Write a part into the window of the target that begins at these coordinates."""
    window: list[EllipsisType | slice] = [...]  # With the ellipsis, a target of rank 0 is still indexed as an array.
    window += [slice(first, first + size) for first, size in zip(corner, part.shape, strict=True)]
    target[tuple(window)] = part


@kernel("REVERSE_V2", types=ANY)
def reverse(x: Moved, axes: Ints) -> Moved:
    """Reverse the order of elements along each axis in the vector `axes`. No axis may be listed twice."""
    require_rank(axes, "axes", 1)
    reversed_axes = {checked_axis(axis, x.ndim) for axis in axes.tolist()}
    require(len(reversed_axes) == axes.size, f"axes {axes.tolist()} repeat an axis")
    return np.flip(x, tuple(reversed_axes))


@kernel("REVERSE_SEQUENCE", types=ANY)
def reverse_sequence(x: Moved, lengths: Ints, *, seq_dim: int, batch_dim: int) -> Moved:
    """For each index b along `batch_dim`, reverse the first `lengths[b]` elements along `seq_dim`."""
    axes = checked_axis(batch_dim, x.ndim), checked_axis(seq_dim, x.ndim)
    require(axes[0] != axes[1], f"batch_dim and seq_dim are both axis {axes[0]}")
    sequences = np.moveaxis(x, axes, (0, 1))
    batches, steps = sequences.shape[:2]
    require_shape(lengths, "lengths", (batches,))
    require_defined(((lengths >= 0) & (lengths <= steps)).all(), f"lengths must be from 0 to {steps}")
    batch, step = np.ogrid[:batches, :steps]
    source = np.where(step < lengths[batch], lengths[batch] - 1 - step, step)
    return np.moveaxis(sequences[batch, source], (0, 1), axes)
