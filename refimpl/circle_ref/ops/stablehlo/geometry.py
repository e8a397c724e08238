"""StableHLO's padding and windows, whose sizes are all stated one by one for each axis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from circle_ref.dispatch import Array
from circle_ref.limits import checked_shape
from circle_ref.model.graph import Shape


def dilated_size(size: int, step: int) -> int:
    return (size - 1) * step + 1 if size else 0


def padded(x: Array, fill: Array, low: Sequence[int], high: Sequence[int], steps: Sequence[int]) -> Array:
    """Element i of each axis goes to `low + i * step`, and is dropped if that lies outside the result."""
    shape, sources, targets = [], [], []
    for size, before, after, step in zip(x.shape, low, high, steps, strict=True):
        length = before + dilated_size(size, step) + after
        first = max(-(before // step), 0)
        places = range(before + first * step, length, step)[: max(size - first, 0)]
        shape.append(length)
        sources.append(slice(first, first + len(places)))
        targets.append(slice(places.start, places.start + len(places) * step, step))
    result = np.full(checked_shape(shape), fill, x.dtype)
    result[tuple(targets)] = x[tuple(sources)]
    return result


@dataclass(frozen=True)
class Windows:
    """Windows over the leading axes of a tensor, which is first dilated and then padded."""

    sizes: Sequence[int]
    strides: Sequence[int]
    window_dilations: Sequence[int]
    base_dilations: Sequence[int]
    padding: Sequence[int]
    """Before and after the first axis, before and after the second, and so on."""

    def counts(self, shape: Shape) -> Shape:
        """How many windows fit along each of the leading axes."""
        counts = []
        for axis, size in enumerate(self.sizes):
            length = dilated_size(shape[axis], self.base_dilations[axis]) + sum(self.padding[2 * axis : 2 * axis + 2])
            room = length - dilated_size(size, self.window_dilations[axis])
            counts.append(room // self.strides[axis] + 1 if room >= 0 and length > 0 else 0)
        return checked_shape(counts)

    def base(self, x: Array, fill: Array) -> Array:
        """The tensor that the windows move over."""
        rest = x.ndim - len(self.sizes)
        padding = [*self.padding, *[0, 0] * rest]
        return padded(x, fill, padding[::2], padding[1::2], [*self.base_dilations, *[1] * rest])

    def along(self, base: Array, axis: int, count: int) -> Array:
        """The first `count` windows along one axis. A new last axis runs through each window."""
        checked_shape((*base.shape[:axis], count, *base.shape[axis + 1 :], self.sizes[axis]))
        starts = np.arange(count) * self.strides[axis]
        offsets = np.arange(self.sizes[axis]) * self.window_dilations[axis]
        return np.moveaxis(base.take(starts[:, np.newaxis] + offsets, axis), axis + 1, -1)
