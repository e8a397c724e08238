"""Sliding windows as strided views, which copy nothing."""

import math
import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from circle_ref.limits import checked_shape, spend
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array

Sweep = tuple[int, int, int, int, int, int]
"""Along one axis: the image's size, taps, stride, dilation, positions, and the padding before the image."""


class Layout(NamedTuple):
    """How windows lie in a padded array. Each field has an entry for each spatial axis.

    Taps that never leave the padding are dropped, so that no window, however large or dilated, needs more padding
    than the image's own size on either side.
    """

    strides: Shape
    dilations: Shape
    positions: Shape
    taps: tuple[slice, ...]
    """The taps that are kept."""
    padded_sizes: Shape
    image: tuple[slice, ...]
    """Where the image lies in the padded array."""
    origin: Shape
    """Where the first kept tap of the first window lies in the padded array."""

    def windows(self, x: Array, fill: float = 0) -> Array:
        """The windows [batch, *positions, *taps, channels] of x [batch, *sizes, channels]."""
        if self.padded_sizes == x.shape[1:-1]:
            return self._view(np.ascontiguousarray(x))
        padded = np.full(checked_shape((len(x), *self.padded_sizes, x.shape[-1])), fill, x.dtype)
        padded[(slice(None), *self.image)] = x
        return self._view(padded)

    def _view(self, padded: Array) -> Array:
        batch_step, *steps, channel_step = padded.strides
        shape = (len(padded), *self.positions, *(taps.stop - taps.start for taps in self.taps), padded.shape[-1])
        if 0 in shape:
            return np.empty(shape, padded.dtype)
        spend(math.prod(shape))
        position_steps, tap_steps = map(operator.mul, steps, self.strides), map(operator.mul, steps, self.dilations)
        start = sum(map(operator.mul, steps, self.origin))
        return np.ndarray(shape, padded.dtype, padded, start, (batch_step, *position_steps, *tap_steps, channel_step))


@lru_cache(maxsize=1024)
def layout_of(*sweeps: Sweep) -> Layout:
    return Layout(*zip(*map(_along_axis, sweeps), strict=True))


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
    """First down each window's columns, then along its one remaining row."""

    def unmoved(size: int) -> Sweep:
        return size, 1, 1, 1, size, 0

    down, across = sweeps
    for layout in layout_of(down, unmoved(across[0])), layout_of(unmoved(down[4]), across):
        x = combine.reduce(layout.windows(x, neutral), axis=(3, 4), initial=neutral)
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
