"""The sums of products behind the convolutions. Each works in the float type of x, with weights of the same type."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from circle_ref.errors import require
from circle_ref.fast.windows import Window, landings, sweep_of
from circle_ref.limits import STEPS_PER_OPERATOR, checked_shape, spend, spend_products
from circle_ref.model.types import Array
from circle_ref.shapes import require_rank, require_shape

_BLOCK_ELEMENTS = 2**17  # Windows overlap, so they are copied out only a few rows at a time.


def correlate(x: Array, weights: Array, window: Window) -> Array:
    """The product of each window of x [N, *sizes, I * groups] with each of the filters [O, *taps, I].

    The channels and the filters are cut into equally many groups, and each filter sees the channels of its own.
    """
    _require_ranks(x, weights, window)
    channels, filters, depth = x.shape[-1], len(weights), weights.shape[-1]
    require(
        0 < depth <= channels and channels % depth == 0, f"filters of depth {depth} do not divide {channels} channels"
    )
    groups = channels // depth
    require(filters % groups == 0, f"{filters} filters cannot be shared among {groups} groups")
    sweep = sweep_of(window, x.shape[1:-1], weights.shape[1:-1])
    sums = np.empty(checked_shape((len(x), *sweep.positions, filters)), x.dtype)
    if sums.size == 0:
        return sums

    windows, weights = sweep.windows(x), weights[(slice(None), *sweep.taps)]
    taps = math.prod(weights.shape[1:-1])
    spend_products(sums.size * taps * depth)
    columns = weights.reshape(groups, filters // groups, taps * depth).swapaxes(1, 2)
    for block in _blocks(windows):
        results = sums[block].reshape(-1, groups, filters // groups).swapaxes(0, 1)
        count = results.shape[1]
        rows = windows[block].reshape(count, taps, groups, depth).transpose(2, 0, 1, 3)
        np.matmul(rows.reshape(groups, count, taps * depth), columns, out=results)
    return sums


def correlate_depthwise(x: Array, weights: Array, window: Window) -> Array:
    """Filter each channel of x [N, H, W, C] on its own, M times, with weights [1, height, width, C * M]."""
    _require_ranks(x, weights, window)
    channels, filters = x.shape[-1], weights.shape[-1]
    require(len(weights) == 1, f"the first size of the weights must be 1, not {len(weights)}")
    require(channels > 0 and filters % channels == 0, f"{filters} filters cannot be shared among {channels} channels")
    sweep = sweep_of(window, x.shape[1:3], weights.shape[1:3])
    if filters != channels:
        checked_shape((*x.shape[:3], filters))
        x = x.repeat(filters // channels, axis=3)

    # Width and channels make one long axis, with the weights repeated along it.
    height, width = sweep.positions
    weights = weights[0][sweep.taps]
    taps, line = weights.shape[:2], width * filters
    checked_shape((*taps, line))
    weights = weights[:, :, np.newaxis].repeat(width, axis=2).reshape(*taps, line)
    windows = sweep.windows(x).transpose(0, 1, 3, 4, 2, 5)
    sums = np.empty((len(x), height, line), x.dtype)
    for block in _blocks(windows):
        lines = windows[block].reshape(*sums[block].shape[:2], *taps, line)
        np.einsum("nhijk,ijk->nhk", lines, weights, out=sums[block])
    return sums.reshape(len(x), height, width, filters)


def spread(x: Array, weights: Array, window: Window, output_shape: Array) -> Array:
    """The transpose of `correlate`: each element of x [N, *positions, I] adds weights [O, *taps, I] to its window."""
    _require_ranks(x, weights, window)
    require_shape(output_shape, "output_shape", (x.ndim,))
    shape = checked_shape(output_shape)
    taps = weights.shape[1:-1]
    require(min(taps) >= 1, f"the window's sizes {list(taps)} must be positive")
    require(shape[-1] == len(weights), f"output_shape has {shape[-1]} channels, but the weights {len(weights)}")
    require_shape(x, f"for output_shape {list(shape)}, the input", (shape[0], *x.shape[1:-1], weights.shape[-1]))
    sums = np.zeros(shape, x.dtype)
    if not (x.size and sums.size):
        return sums

    rows = x.reshape(-1, x.shape[-1])
    spend_products(len(rows) * weights.size)
    spend(STEPS_PER_OPERATOR * math.prod(taps))
    axes = [landings(window, axis, shape[1 + axis], count, x.shape[1 + axis]) for axis, count in enumerate(taps)]
    for landing in itertools.product(*axes):
        tap, sources, targets = zip(*landing, strict=True)
        products = (rows @ weights[(slice(None), *tap)].T).reshape(*x.shape[:-1], -1)
        sums[(slice(None), *targets)] += products[(slice(None), *sources)]
    return sums


def _require_ranks(x: Array, weights: Array, window: Window) -> None:
    require_rank(x, "the input", len(window.strides) + 2)
    require_rank(weights, "the weights", x.ndim)


def _blocks(windows: Array) -> Iterator[tuple[slice, slice]]:
    """Pieces of the first two axes: several whole images if they are small, else some rows of one."""
    if windows.size <= _BLOCK_ELEMENTS:
        yield slice(None), slice(None)
        return
    batch, height = windows.shape[:2]
    checked_shape(windows.shape[2:])
    rows = max(_BLOCK_ELEMENTS // windows[0, 0].size, 1)
    images = max(rows // height, 1)
    for image in range(0, batch, images):
        for row in range(0, height, rows):
            yield slice(image, image + images), slice(row, row + rows)
