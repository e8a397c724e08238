"""Operators that trade blocks of the spatial axes for channels or batch items."""

import math

import numpy as np

from circle_ref.dispatch import Array, Ints, Moved, kernel
from circle_ref.errors import require
from circle_ref.limits import checked_shape
from circle_ref.model.types import ANY
from circle_ref.ops.padding import pad
from circle_ref.shapes import require_rank, require_shape


def _quotient(size: int, divisor: int, name: str) -> int:
    require(size % divisor == 0, f"{name} {size} is not a multiple of {divisor}")
    return size // divisor


@kernel("SPACE_TO_DEPTH", types=ANY)
def space_to_depth(x: Moved, *, block_size: int) -> Moved:
    """Move each square block of x [batch, height, width, channels] into the channels of one position.

    With n = block_size, `y[b, h, w, (i * n + j) * channels + c] = x[b, h * n + i, w * n + j, c]`.
    """
    require_rank(x, "x", 4)
    require(block_size > 0, f"block_size must be positive, not {block_size}")
    batch, height, width, channels = x.shape
    rows, columns = _quotient(height, block_size, "height"), _quotient(width, block_size, "width")
    blocks = x.reshape(checked_shape((batch, rows, block_size, columns, block_size, channels)))
    return blocks.swapaxes(2, 3).reshape(batch, rows, columns, block_size**2 * channels)


@kernel("DEPTH_TO_SPACE", types=ANY)
def depth_to_space(x: Moved, *, block_size: int) -> Moved:
    """Spread the channels of each position of x [batch, height, width, channels] over a square block.

    This is the inverse of SPACE_TO_DEPTH.
    """
    require_rank(x, "x", 4)
    require(block_size > 0, f"block_size must be positive, not {block_size}")
    batch, height, width, channels = x.shape
    depth = _quotient(channels, block_size**2, "channel count")
    blocks = x.reshape(checked_shape((batch, height, width, block_size, block_size, depth)))
    return blocks.swapaxes(2, 3).reshape(batch, height * block_size, width * block_size, depth)


def _block_sizes(x: Array, block_shape: Array) -> list[int]:
    require_rank(block_shape, "block_shape", 1)
    blocks = block_shape.tolist()
    require(len(blocks) < x.ndim, f"shape {list(x.shape)} has no batch axis and {len(blocks)} spatial axes")
    require((block_shape > 0).all(), f"block_shape {blocks} must be positive")
    return blocks


def _blocks_first(spatial_rank: int) -> tuple[range, range]:
    """The places of the axes within a block: in [batch, count, block, count, block, ...], and ahead of the batch."""
    return range(2, 2 * spatial_rank + 1, 2), range(spatial_rank)


@kernel("SPACE_TO_BATCH_ND", types=ANY)
def space_to_batch(x: Moved, block_shape: Ints, paddings: Ints, *, zero: Array) -> Moved:
    """Pad the spatial axes of x [batch, spatial..., rest...] with zeros, and give each place in a block its own batch.

    `block_shape` has a size, and `paddings` a pair of counts, for each spatial axis. For a block shape [m, n],
    `y[(i * n + j) * batch + b, h, w] = padded[b, h * m + i, w * n + j]`.
    """
    blocks = _block_sizes(x, block_shape)
    rank = len(blocks)
    require_shape(paddings, "paddings", (rank, 2))
    borders = np.zeros((x.ndim, 2), np.int64)
    borders[1 : 1 + rank] = paddings
    padded = pad(x, borders, None, zero=zero)
    batch, spatial, rest = x.shape[0], padded.shape[1 : 1 + rank], x.shape[1 + rank :]
    counts = [_quotient(size, block, "padded size") for size, block in zip(spatial, blocks, strict=True)]
    shape = checked_shape((math.prod(blocks) * batch, *counts, *rest))
    interleaved = [size for pair in zip(counts, blocks, strict=True) for size in pair]
    in_space, in_batch = _blocks_first(rank)
    return np.moveaxis(padded.reshape(batch, *interleaved, *rest), in_space, in_batch).reshape(shape)


@kernel("BATCH_TO_SPACE_ND", types=ANY)
def batch_to_space(x: Moved, block_shape: Ints, crops: Ints | None) -> Moved:
    """Interleave batch items into blocks of the spatial axes, then cut `crops[axis]` off the two ends of each.

    This is the inverse of SPACE_TO_BATCH_ND. Without `crops` nothing is cut, as in onert.
    """
    blocks = _block_sizes(x, block_shape)
    rank = len(blocks)
    crops = np.zeros((rank, 2), np.int64) if crops is None else crops
    require_shape(crops, "crops", (rank, 2))
    batch = _quotient(x.shape[0], math.prod(blocks), "batch size")
    counts, rest = x.shape[1 : 1 + rank], x.shape[1 + rank :]
    spatial = [count * block for count, block in zip(counts, blocks, strict=True)]
    shape = checked_shape((batch, *spatial, *rest))
    window = [slice(None)]
    for size, (before, after) in zip(spatial, crops.tolist(), strict=True):
        require(0 <= before <= size - after <= size, f"cannot crop {before} and {after} off an axis of size {size}")
        window.append(slice(before, size - after))
    in_space, in_batch = _blocks_first(rank)
    return np.moveaxis(x.reshape(*blocks, batch, *counts, *rest), in_batch, in_space).reshape(shape)[tuple(window)]
