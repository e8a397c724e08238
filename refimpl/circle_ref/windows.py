"""Sliding windows: their geometry, and the sums over them that convolution and pooling are made of.

Images are [batch, *sizes, channels]. A tap is one element of a window. Sums have the type of x, as must the weights.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from circle_ref.errors import require
from circle_ref.fast import correlation as fast_correlation
from circle_ref.fast import windows as fast_windows
from circle_ref.fast.twins import quicker
from circle_ref.limits import checked_shape
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array
from circle_ref.shapes import require_rank, require_shape


class Sweep(NamedTuple):
    """How a window moves along one axis of an image."""

    size: int
    taps: int
    stride: int
    dilation: int
    positions: int
    """How many places the window takes, which is the size of the output."""
    padding_before: int

    def indices(self) -> Array:
        """[positions, taps]: the index in the image that each tap reads. Those outside the image are padding."""
        positions, taps = np.indices(checked_shape((self.positions, self.taps)))
        return positions * self.stride + taps * self.dilation - self.padding_before


class Window(NamedTuple):
    """The options that move a window over the spatial axes: (height, width), or (depth, height, width)."""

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

    def sweeps(self, image_sizes: Shape, window_sizes: Shape) -> tuple[Sweep, ...]:
        require(min(window_sizes) >= 1, f"the window's sizes {list(window_sizes)} must be positive")
        axes = zip(image_sizes, window_sizes, self.strides, self.dilations, strict=True)
        return tuple(_sweep(self.padding, *axis) for axis in axes)


@lru_cache(maxsize=1024)
def _sweep(mode: str, size: int, taps: int, stride: int, dilation: int) -> Sweep:
    """SAME gives ceil(size / stride) positions and pads to suit, the odd element at the end. VALID does not pad."""
    span = (taps - 1) * dilation + 1
    if mode == "SAME":
        positions = (size + stride - 1) // stride
    else:
        require(span < size + 2 * stride, f"a window that spans {span} does not fit a size of {size} unpadded")
        positions = max((size - span) // stride + 1, 0)
    padding = max((positions - 1) * stride + span - size, 0)
    return Sweep(size, taps, stride, dilation, positions, padding // 2)


def _windows(x: Array, sweeps: Sequence[Sweep], fill: float) -> Array:
    """[batch, *positions, *taps, channels]: what each tap reads at each position, which is `fill` in the padding."""
    rank = len(sweeps)
    x = np.pad(x, [(0, 0), *[(0, 1)] * rank, (0, 0)], constant_values=fill)
    for axis, sweep in enumerate(sweeps):
        indices = sweep.indices()
        x = x.take(np.where((indices >= 0) & (indices < sweep.size), indices, -1), axis=1 + 2 * axis)
    return x.transpose(0, *range(1, 2 * rank, 2), *range(2, 2 * rank + 1, 2), -1)


def windows_of(x: Array, window: Window, sizes: Shape, fill: float) -> Array:
    """[N, rows, columns, *sizes, C]: each window of x [N, H, W, C], with `fill` in the padding."""
    require_rank(x, "the input", 4)
    sweeps = window.sweeps(x.shape[1:3], sizes)
    checked_shape((len(x), *(max(sweep.positions, sweep.size) * sweep.taps for sweep in sweeps), x.shape[3]))
    return _windows(x, sweeps, fill)


def pool(x: Array, window: Window, sizes: Shape, combine: np.ufunc, neutral: float) -> Array:
    """Combine the elements of each window of x [N, H, W, C], channel by channel. Padding holds the neutral value."""
    require_rank(x, "the input", 4)
    return _pooled(x, window.sweeps(x.shape[1:3], sizes), combine, neutral)


@quicker(fast_windows.pooled)
def _pooled(x: Array, sweeps: Sequence[Sweep], combine: np.ufunc, neutral: float) -> Array:
    return combine.reduce(_windows(x, sweeps, neutral), axis=(3, 4), initial=neutral)


def correlate(x: Array, weights: Array, window: Window) -> Array:
    """The product of each window of x [N, *sizes, I * groups] with each of the filters [O, *taps, I].

    The channels and the filters are cut into equally many groups, and each filter sees the channels of its own.
    """
    return _correlated(x, weights, _grouped_sweeps(x.shape, weights.shape, window))


@lru_cache(maxsize=1024)
def _grouped_sweeps(x: Shape, weights: Shape, window: Window) -> tuple[Sweep, ...]:
    _require_ranks(x, weights, window)
    channels, filters, depth = x[-1], weights[0], weights[-1]
    require(
        0 < depth <= channels and channels % depth == 0, f"filters of depth {depth} do not divide {channels} channels"
    )
    require(filters % (channels // depth) == 0, f"{filters} filters cannot be shared among {channels // depth} groups")
    return window.sweeps(x[1:-1], weights[1:-1])


@quicker(fast_correlation.correlated)
def _correlated(x: Array, weights: Array, sweeps: Sequence[Sweep]) -> Array:
    filters, taps, depth = len(weights), math.prod(weights.shape[1:-1]), weights.shape[-1]
    groups, places = x.shape[-1] // depth, (len(x), *(sweep.positions for sweep in sweeps))
    windows = _windows(x, sweeps, 0).reshape(*places, taps, groups, depth)
    sums = np.einsum("...tgi,goti->...go", windows, weights.reshape(groups, filters // groups, taps, depth))
    return sums.reshape(*places, filters)


def correlate_depthwise(x: Array, weights: Array, window: Window) -> Array:
    """Filter each channel of x [N, H, W, C] on its own, M times, with weights [1, height, width, C * M]."""
    sweeps = _depthwise_sweeps(x.shape, weights.shape, window)
    if (filters := weights.shape[3]) != x.shape[3]:
        checked_shape((*x.shape[:3], filters))
        x = x.repeat(filters // x.shape[3], axis=3)
    return _correlated_by_channel(x, weights[0], sweeps)


@lru_cache(maxsize=1024)
def _depthwise_sweeps(x: Shape, weights: Shape, window: Window) -> tuple[Sweep, ...]:
    _require_ranks(x, weights, window)
    channels, filters = x[-1], weights[-1]
    require(weights[0] == 1, f"the first size of the weights must be 1, not {weights[0]}")
    require(channels > 0 and filters % channels == 0, f"{filters} filters cannot be shared among {channels} channels")
    return window.sweeps(x[1:3], weights[1:3])


@quicker(fast_correlation.correlated_by_channel)
def _correlated_by_channel(x: Array, weights: Array, sweeps: Sequence[Sweep]) -> Array:
    return np.einsum("nhwijc,ijc->nhwc", _windows(x, sweeps, 0), weights)


def scatter(x: Array, weights: Array, window: Window, output_shape: Array) -> Array:
    """The transpose of `correlate`: each element of x [N, *positions, I] adds weights [O, *taps, I] to its window."""
    _require_ranks(x.shape, weights.shape, window)
    require_shape(output_shape, "output_shape", (x.ndim,))
    shape = checked_shape(output_shape)
    require(shape[-1] == len(weights), f"output_shape has {shape[-1]} channels, but the weights {len(weights)}")
    require_shape(x, f"for output_shape {list(shape)}, the input", (shape[0], *x.shape[1:-1], weights.shape[-1]))
    sweeps = zip(window.sweeps(shape[1:-1], weights.shape[1:-1]), x.shape[1:-1], strict=True)
    return _scattered(x, weights, [sweep._replace(positions=size) for sweep, size in sweeps])


@quicker(fast_correlation.scattered)
def _scattered(x: Array, weights: Array, sweeps: Sequence[Sweep]) -> Array:
    sums = np.zeros((len(x), *(sweep.size for sweep in sweeps), len(weights)), x.dtype)
    meetings = [[(*at, i) for at, i in np.ndenumerate(sweep.indices()) if 0 <= i < sweep.size] for sweep in sweeps]
    every = (slice(None),)
    for meeting in itertools.product(*meetings):
        position, tap, index = zip(*meeting, strict=True)
        sums[every + index] += x[every + position] @ weights[every + tap].T
    return sums


def _require_ranks(x: Shape, weights: Shape, window: Window) -> None:
    rank = len(window.strides) + 2
    for name, shape in ("the input", x), ("the weights", weights):
        require(len(shape) == rank, f"{name} must have rank {rank}, not shape {list(shape)}")
