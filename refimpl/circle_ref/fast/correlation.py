"""The sums of products behind the convolutions, as matrix products over a few rows of windows at a time."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from circle_ref.fast.windows import Sweep, landings, layout_of
from circle_ref.limits import STEPS_PER_OPERATOR, checked_shape, spend, spend_products
from circle_ref.model.types import Array

_BLOCK_ELEMENTS = 2**17  # Windows overlap, so they are copied out only a few rows at a time.


def correlated(x: Array, weights: Array, sweeps: Sequence[Sweep]) -> Array:
    filters, depth, layout = len(weights), weights.shape[-1], layout_of(x, sweeps)
    groups, shape = x.shape[-1] // depth, checked_shape((*layout.places, filters))
    count, taps = layout.place_count, layout.tap_count
    if not count * filters:
        return np.empty(shape, x.dtype)

    windows = layout.windows(x)
    if weights.size != filters * taps * depth:
        weights = weights[(slice(None), *layout.taps)]
    spend_products(count * filters * taps * depth)
    if groups == 1 and windows.size <= _BLOCK_ELEMENTS:
        return windows.reshape(count, taps * depth).dot(weights.reshape(filters, taps * depth).T).reshape(shape)

    sums, columns = np.empty(shape, x.dtype), weights.reshape(groups, filters // groups, taps * depth).swapaxes(1, 2)
    for block in _blocks(windows):
        results = sums[block].reshape(-1, groups, filters // groups).swapaxes(0, 1)
        count = results.shape[1]
        rows = windows[block].reshape(count, taps, groups, depth).transpose(2, 0, 1, 3)
        np.matmul(rows.reshape(groups, count, taps * depth), columns, out=results)
    return sums


def correlated_by_channel(x: Array, weights: Array, sweeps: Sequence[Sweep]) -> Array:
    """Width and channels make one long axis, with the weights repeated along it."""
    channels, layout = x.shape[-1], layout_of(x, sweeps)
    windows, weights = layout.windows(x), weights[layout.taps]
    batch, height, width = layout.places
    if width == 1:
        return np.einsum("nhwijc,ijc->nhwc", windows, weights)

    line_shape = checked_shape((*layout.tap_counts, width * channels))
    weights = weights[:, :, np.newaxis].repeat(width, axis=2).reshape(line_shape)
    windows, sums = windows.transpose(0, 1, 3, 4, 2, 5), np.empty((batch, height, width * channels), x.dtype)
    for block in _blocks(windows):
        results = sums[block]
        np.einsum("nhijk,ijk->nhk", windows[block].reshape(results.shape[:2] + line_shape), weights, out=results)
    return sums.reshape(batch, height, width, channels)


def scattered(x: Array, weights: Array, sweeps: Sequence[Sweep]) -> Array:
    """One matrix product for each tap."""
    sums = np.zeros((len(x), *(size for size, *_ in sweeps), len(weights)), x.dtype)
    if not (x.size and sums.size):
        return sums

    rows = x.reshape(-1, x.shape[-1])
    spend_products(len(rows) * weights.size)
    spend(STEPS_PER_OPERATOR * math.prod(weights.shape[1:-1]))
    for landing in itertools.product(*map(landings, sweeps)):
        tap, sources, targets = zip(*landing, strict=True)
        products = (rows @ weights[(slice(None), *tap)].T).reshape(*x.shape[:-1], -1)
        sums[(slice(None), *targets)] += products[(slice(None), *sources)]
    return sums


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
