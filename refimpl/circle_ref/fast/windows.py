"""The geometry of sliding windows, for convolution and pooling."""

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from circle_ref.errors import require
from circle_ref.limits import checked_shape, spend
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array


@dataclass(frozen=True)
class Window:
    """How a window moves over the spatial axes: (height, width), or (depth, height, width)."""

    padding: str
    strides: tuple[int, ...]
    dilations: tuple[int, ...]

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Window":
        axes = "dhw" if "stride_d" in options else "hw"
        strides = tuple(options[f"stride_{axis}"] for axis in axes)
        dilations = tuple(options.get(f"dilation_{axis}_factor", 1) for axis in axes)
        require(
            min(strides + dilations) >= 1, f"strides {list(strides)} and dilations {list(dilations)} must be positive"
        )
        return cls(options["padding"], strides, dilations)


class Sweep(NamedTuple):
    """Where a window stands on an image. Each field but the first has an entry for each spatial axis.

    A tap is one element of the window. Taps that never leave the padding are dropped, so that no window,
    however large or dilated, needs more padding than the image's own size on either side.
    """

    window: Window
    positions: Shape
    """How many places the window takes."""
    taps: tuple[slice, ...]
    """The taps that are kept."""
    padded_sizes: Shape
    image: tuple[slice, ...]
    """Where the image lies in the padded array."""
    origin: Shape
    """Where the first kept tap of the first window lies in the padded array."""

    def view(self, padded: Array) -> Array:
        """The windows [batch, *positions, *taps, channels] of a contiguous padded array, sharing its memory."""
        batch_step, *steps, channel_step = padded.strides
        shape = (len(padded), *self.positions, *(taps.stop - taps.start for taps in self.taps), padded.shape[-1])
        if 0 in shape:
            return np.empty(shape, padded.dtype)
        spend(math.prod(shape))
        position_steps = map(operator.mul, steps, self.window.strides)
        tap_steps = map(operator.mul, steps, self.window.dilations)
        start = sum(map(operator.mul, steps, self.origin))
        return np.ndarray(shape, padded.dtype, padded, start, (batch_step, *position_steps, *tap_steps, channel_step))

    def windows(self, x: Array, fill: float = 0) -> Array:
        """The windows of x [batch, *sizes, channels], with `fill` for the padding."""
        if self.padded_sizes == x.shape[1:-1]:
            return self.view(np.ascontiguousarray(x))
        padded = np.full(checked_shape((len(x), *self.padded_sizes, x.shape[-1])), fill, x.dtype)
        padded[(slice(None), *self.image)] = x
        return self.view(padded)


@lru_cache(maxsize=1024)
def sweep_of(window: Window, image_sizes: Shape, window_sizes: Shape) -> Sweep:
    """SAME gives ceil(size / stride) positions and pads to suit, the odd element at the end. VALID does not pad."""
    require(min(window_sizes) >= 1, f"the window's sizes {list(window_sizes)} must be positive")
    axes = zip(image_sizes, window_sizes, window.strides, window.dilations, strict=True)
    return Sweep(window, *zip(*(_along_axis(window.padding, *axis) for axis in axes), strict=True))


def _placement(padding: str, size: int, taps: int, stride: int, dilation: int) -> tuple[int, int]:
    """How many places the window takes along one axis, and how far ahead of the image the first one starts."""
    reach = (taps - 1) * dilation + 1
    if padding == "SAME":
        positions = _divide_up(size, stride)
    else:
        require(reach < size + 2 * stride, f"a window that spans {reach} does not fit a size of {size} unpadded")
        positions = max((size - reach) // stride + 1, 0)
    return positions, max((positions - 1) * stride + reach - size, 0) // 2


def _along_axis(padding: str, size: int, taps: int, stride: int, dilation: int) -> tuple[int, slice, int, slice, int]:
    positions, before = _placement(padding, size, taps, stride, dilation)
    if positions == 0:
        return 0, slice(0, 0), size, slice(0, size), 0

    travel = (positions - 1) * stride
    first_tap = max(_divide_up(before - travel, dilation), 0)
    end_tap = min(_divide_up(before + size, dilation), taps)
    start = first_tap * dilation - before  # in the image's coordinates
    end = (end_tap - 1) * dilation - before + travel + 1
    if first_tap == end_tap:
        start = end = 0
    lead = max(-start, 0)
    return positions, slice(first_tap, end_tap), lead + max(size, end), slice(lead, lead + size), lead + start


def landings(window: Window, axis: int, size: int, taps: int, count: int) -> list[tuple[int, slice, slice]]:
    """Along one axis, for each tap that meets the image: which of `count` windows it meets it in, and where."""
    stride, dilation = window.strides[axis], window.dilations[axis]
    _, before = _placement(window.padding, size, taps, stride, dilation)
    found = []
    for tap in range(taps):
        start = tap * dilation - before
        first, end = max(_divide_up(-start, stride), 0), min(_divide_up(size - start, stride), count)
        if first < end:
            found.append((tap, slice(first, end), slice(start + first * stride, start + end * stride, stride)))
    return found


def _divide_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
