"""Sliding windows as strided views, which copy nothing."""

import math
import operator
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from circle_ref.limits import checked_shape, spend
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array

Sweep = tuple[int, int, int, int, int, int]
"""Along one axis: the image's size, taps, stride, dilation, positions, and the padding before the image."""


class Layout:
    """How the windows of an image of one shape lie in a padded copy of it. All but the copying is worked out once.

    Taps that never leave the padding are dropped, so that no window, however large or dilated, needs more padding
    than the image's own size on either side.
    """

    def __init__(self, shape: Shape, itemsize: int, sweeps: Sequence[Sweep]) -> None:
        strides, dilations, positions, taps, padded_sizes, image, origin = zip(*map(_along_axis, sweeps), strict=True)
        self.places: Shape = (shape[0], *positions)
        self.taps: tuple[slice, ...] = taps
        """Along each axis, the taps that are kept."""
        self.tap_counts: Shape = tuple(kept.stop - kept.start for kept in taps)
        self.place_count, self.tap_count = math.prod(self.places), math.prod(self.tap_counts)
        self._shape = (*self.places, *self.tap_counts, shape[-1])
        self._size = math.prod(self._shape)
        self._padded_shape, self._image = (shape[0], *padded_sizes, shape[-1]), (slice(None), *image)
        batch_step, *steps = (itemsize * math.prod(self._padded_shape[axis:]) for axis in range(1, len(shape)))
        self._start = sum(map(operator.mul, steps, origin))
        self._steps = batch_step, *map(operator.mul, steps, strides), *map(operator.mul, steps, dilations), itemsize

    def windows(self, x: Array, fill: float = 0) -> Array:
        """The windows [batch, *positions, *taps, channels] of x [batch, *sizes, channels]."""
        if not self._size:
            return np.empty(self._shape, x.dtype)
        if self._padded_shape == x.shape:
            padded = np.ascontiguousarray(x)
        else:
            padded = np.empty(checked_shape(self._padded_shape), x.dtype)
            padded.fill(fill)
            padded[self._image] = x
        spend(self._size)
        return np.ndarray(self._shape, x.dtype, padded, self._start, self._steps)


_layout = lru_cache(maxsize=1024)(Layout)


def layout_of(x: Array, sweeps: Sequence[Sweep]) -> Layout:
    return _layout(x.shape, x.itemsize, tuple(sweeps))


def _along_axis(sweep: Sweep) -> tuple[int, int, int, slice, int, slice, int]:
    size, taps, stride, dilation, positions, before = sweep
    if positions == 0:
        return stride, dilation, 0, slice(0, 0), size, slice(0, size), 0

    travel = (positions - 1) * stride
    first_tap = max(_divide_up(before - travel, dilation), 0)
    end_tap = min(_divide_up(before + size, dilation), taps)
    start = first_tap * dilation - before  # in the image's coordinates
    end = (end_tap - 1) * dilation - before + travel + 1
    if first_tap == end_tap:
        start = end = 0
    lead = max(-start, 0)
    kept = slice(first_tap, end_tap)
    return stride, dilation, positions, kept, lead + max(size, end), slice(lead, lead + size), lead + start


def pooled(x: Array, sweeps: Sequence[Sweep], combine: np.ufunc, neutral: float) -> Array:
    """First down each window's columns, then along its one remaining row. A single window is reduced at once."""

    def unmoved(size: int) -> Sweep:
        return size, 1, 1, 1, size, 0

    down, across = sweeps
    is_single = down[4] == across[4] == 1
    for moves in [sweeps] if is_single else [(down, unmoved(across[0])), (unmoved(down[4]), across)]:
        x = combine.reduce(layout_of(x, moves).windows(x, neutral), axis=(3, 4), initial=neutral)
    return x


def landings(sweep: Sweep) -> list[tuple[int, slice, slice]]:
    """For each tap that meets the image: at which of the window's positions it does, and where."""
    size, taps, stride, dilation, positions, before = sweep
    found = []
    for tap in range(taps):
        start = tap * dilation - before
        first, end = max(_divide_up(-start, stride), 0), min(_divide_up(size - start, stride), positions)
        if first < end:
            found.append((tap, slice(first, end), slice(start + first * stride, start + end * stride, stride)))
    return found


def _divide_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
