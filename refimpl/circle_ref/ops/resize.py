"""Resizing the height and width of [batch, height, width, channels] images."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from circle_ref.dispatch import (
    LUCI,
    Accuracy,
    Approximation,
    Arithmetic,
    Array,
    Ints,
    KernelCall,
    Moved,
    Node,
    Real,
    kernel,
)
from circle_ref.errors import require
from circle_ref.limits import checked_shape
from circle_ref.model.types import ANY, FLOAT
from circle_ref.quantization.rounding import round_half_away, shift_right
from circle_ref.shapes import require_rank, require_shape


class _Axis(NamedTuple):
    """The map from the output's pixels to the input's along one axis."""

    input_size: int
    output_size: int
    align_corners: bool
    half_pixel_centers: bool

    @property
    def spans(self) -> tuple[int, int]:
        """The lengths in the input and in the output that cover each other."""
        if self.align_corners and self.output_size > 1:
            return self.input_size - 1, self.output_size - 1
        return self.input_size, self.output_size

    def scaled_pixels(self) -> Array:
        """Each output pixel, or its center, times the ratio of the spans. This is float32, as it decides indices."""
        input_span, output_span = self.spans
        pixels = np.arange(self.output_size).astype(np.float32) + self.half_pixel_centers / 2
        return pixels * (np.float32(input_span) / np.float32(output_span))

    def positions(self) -> Array:
        return self.scaled_pixels() - self.half_pixel_centers / 2

    def positions_in_1024ths(self) -> Array:
        input_span, output_span = self.spans
        step = (1024 * input_span + output_span // 2) // output_span
        return np.arange(self.output_size) * step + (step // 2 - 512 if self.half_pixel_centers else 0)

    def positions_in_2048ths(self) -> Array:
        input_span, output_span = self.spans
        ratio = np.float32(input_span) / np.float32(output_span)
        offset = ratio / 2 - 0.5 if self.half_pixel_centers else 0
        return np.rint((np.arange(self.output_size, dtype=np.float32) * ratio + offset) * 2048)

    def positions_in_65536ths(self) -> Array:
        return np.arange(self.output_size) * (65536 * self.input_size // self.output_size + 1)

    def indices(self, whole_positions: Array) -> Array:
        return np.clip(whole_positions.astype(np.int64), 0, self.input_size - 1)


def _axes(x: Array, size: Array, align_corners: bool, half_pixel_centers: bool) -> list[_Axis]:
    require_rank(x, "the input", 4)
    require_shape(size, "size", (2,))
    require(size.min() > 0, f"size {size.tolist()} must be positive")
    require(min(x.shape[1:3]) > 0, f"an image of shape {list(x.shape)} has no pixels to resize")
    checked_shape((x.shape[0], *size, x.shape[3]))
    return [_Axis(x.shape[1 + at], int(size[at]), align_corners, half_pixel_centers) for at in range(2)]


def _steps_in_fixed_point(node: Node) -> bool:
    """Whether the arithmetic has `nearest = "fixed_point"`, and neither option is set."""
    return node.arithmetic.nearest == "fixed_point" and not any(node.options.values())


@kernel("RESIZE_NEAREST_NEIGHBOR", types={"u8", "qu8"}, when=_steps_in_fixed_point, source=LUCI)
def resize_nearest_in_65536ths(x: Moved, size: Ints) -> Moved:
    """The ratio is rounded down to 65536ths, and one of those is added. Output pixel i copies `floor(i * ratio)`."""
    axes = _axes(x, size, align_corners=False, half_pixel_centers=False)
    rows, columns = (axis.indices(axis.positions_in_65536ths() >> 16) for axis in axes)
    return x[:, rows[:, None], columns]


@kernel("RESIZE_NEAREST_NEIGHBOR", types=ANY)
def resize_nearest_neighbor(x: Moved, size: Ints, *, align_corners: bool, half_pixel_centers: bool) -> Moved:
    """Resize x, of shape [batch, height, width, channels], to the positive `size` [height, width] by copying pixels.

    Output pixel i copies `floor(i * ratio)`, where the ratio is input size over output size, all in float32.
    half_pixel_centers adds 0.5 to i. align_corners takes 1 from both sizes (unless the output's is 1), and rounds to
    the nearest pixel with ties up. Positions past the edge take the last pixel.
    """
    to_whole = round_half_away if align_corners else np.floor
    axes = _axes(x, size, align_corners, half_pixel_centers)
    rows, columns = (axis.indices(to_whole(axis.scaled_pixels())) for axis in axes)
    return x[:, rows[:, None], columns]


def _neighbours(
    x: Array, axes: list[_Axis], positions_on: Callable[[_Axis], Array], pixel: int = 1
) -> list[list[tuple[Array, Array]]]:
    """For each axis, the indices and weights of the pixels before and after each position. `pixel` is their unit."""
    require(not (axes[0].align_corners and axes[0].half_pixel_centers), "align_corners excludes half_pixel_centers")

    def along(axis: _Axis) -> list[tuple[Array, Array]]:
        positions = positions_on(axis).astype(x.dtype)
        before, after = axis.indices(positions // pixel), axis.indices(-(-positions // pixel))
        past = positions - pixel * before.astype(x.dtype)
        return [(before, pixel - past), (after, past)]

    return [along(axis) for axis in axes]


def _blend(x: Array, axes: list[_Axis], positions_on: Callable[[_Axis], Array], pixel: int = 1) -> Array:
    """The weighted sum of the four pixels around each position, in x's type."""
    rows, columns = _neighbours(x, axes, positions_on, pixel)
    total = np.zeros((), x.dtype)
    for column, column_weight in columns:
        for row, row_weight in rows:
            total = total + x[:, row[:, None], column] * row_weight[:, None, None] * column_weight[:, None]
    return total


def _bilinear_error(call: KernelCall) -> Array:
    """16 covers the products and sums. A runtime that orders its steps otherwise moves a position p by up to 2u * p."""
    x = call.operands["x"]
    greatest = np.abs(x).max(axis=(1, 2), keepdims=True, initial=0, where=np.isfinite(x))
    return (16 + 4 * (x.shape[1] + x.shape[2])) * call.unit * greatest


def _position_error(call: KernelCall) -> Array:
    x, error = call.operands["x"], np.zeros(())
    for at, axis in enumerate(
        _axes(x, call.operands["size"], call.keywords["align_corners"], call.keywords["half_pixel_centers"]), start=1
    ):
        moves = np.abs(axis.positions_in_1024ths() / 1024 - axis.positions())
        moves = np.maximum.accumulate(moves) + moves.any() / 2048
        slope = np.abs(np.diff(x, axis=at)).max(axis=(1, 2), keepdims=True, initial=0)
        error = error + moves.reshape((-1,) + (1,) * (3 - at)) * slope
    return error / call.output.affine_map(call.result.shape)[0]


_SHORT_POSITIONS = Approximation(
    "along each axis, the error of a position in 1024ths times the channel's greatest step between neighbours",
    _position_error,
)


@kernel(
    "RESIZE_BILINEAR",
    types=FLOAT,
    accuracy=Accuracy(
        "(16 + 4 * (height + width)) * u * max(|x|), over each channel of the input", _bilinear_error
    ).quantized(_SHORT_POSITIONS),
)
def resize_bilinear(x: Real, size: Ints, *, align_corners: bool, half_pixel_centers: bool) -> Real:
    """Resize x, of shape [batch, height, width, channels], to the positive `size` [height, width] by interpolation.

    Output pixel i lies at `i * ratio`, where the ratio is input size over output size, all in float32.
    half_pixel_centers makes that `(i + 0.5) * ratio - 0.5`. align_corners, which excludes it, takes 1 from both
    sizes (unless the output's is 1). Positions past an edge take the pixel at that edge.
    """
    return _blend(x, _axes(x, size, align_corners, half_pixel_centers), _Axis.positions)


def _keeps_quantization(node: Node) -> bool:
    """Whether input and output have the same type, scale and zero point."""
    return node["x"].stores_like(node.output)


def _weighs_in_2048ths(node: Node) -> bool:
    """Whether the arithmetic has `bilinear = "2048ths"`, and input and output have one type, scale and zero point."""
    return node.arithmetic.bilinear == "2048ths" and _keeps_quantization(node)


@kernel("RESIZE_BILINEAR", types={"qi8", "qu8"}, when=_weighs_in_2048ths, source="XNNPACK")
def resize_bilinear_in_2048ths(x: Array, size: Ints, *, align_corners: bool, half_pixel_centers: bool) -> Array:
    """Each position is rounded to 2048ths. The stored values are interpolated exactly, and rounded with ties up."""
    axes = _axes(x, size, align_corners, half_pixel_centers)
    return ((_blend(x.astype(np.int64), axes, _Axis.positions_in_2048ths, 2048) + 2**21) >> 22).astype(x.dtype)


def _multiplies_weights_first(node: Node) -> bool:
    """Whether the arithmetic has `bilinear = "weights_first"`, and input and output have the same type, scale and zero
    point.
    """
    return node.arithmetic.bilinear == "weights_first" and _keeps_quantization(node)


@kernel("RESIZE_BILINEAR", types={"u8", "qu8"}, when=_multiplies_weights_first, source=LUCI)
def resize_bilinear_weights_first(x: Array, size: Ints, *, align_corners: bool, half_pixel_centers: bool) -> Array:
    """In float32, each of the four pixels is weighted by the product of its two weights, and they are added by rows.

    The sum is rounded with ties up.
    """
    stored = x.astype(np.float32)
    rows, columns = _neighbours(stored, _axes(x, size, align_corners, half_pixel_centers), _Axis.positions)
    total = np.zeros((), np.float32)
    for row, row_weight in rows:
        for column, column_weight in columns:
            total = total + stored[:, row[:, None], column] * (row_weight[:, None, None] * column_weight[:, None])
    return (total + 0.5).astype(x.dtype)


@kernel("RESIZE_BILINEAR", types={"u8"})
@kernel("RESIZE_BILINEAR", types={"qu8"}, when=_keeps_quantization)
def resize_bilinear_unsigned(x: Array, size: Ints, *, align_corners: bool, half_pixel_centers: bool) -> Array:
    """The stored values are interpolated in float32, and rounded with ties up."""
    blended = _blend(x.astype(np.float32), _axes(x, size, align_corners, half_pixel_centers), _Axis.positions)
    return (blended + 0.5).astype(x.dtype)


@kernel("RESIZE_BILINEAR", types={"i8", "i16"})
@kernel("RESIZE_BILINEAR", types={"qi8", "qi16"}, when=_keeps_quantization)
def resize_bilinear_signed(
    x: Array, size: Ints, *, align_corners: bool, half_pixel_centers: bool, arithmetic: Arithmetic
) -> Array:
    """The ratio is rounded to 1024ths. The stored values are interpolated exactly, and rounded with ties away.

    Under `single-rounding` ties go up.
    """
    axes = _axes(x, size, align_corners, half_pixel_centers)
    blended = _blend(x.astype(np.int64), axes, _Axis.positions_in_1024ths, 1024)
    return shift_right(blended, 20, "ties_up" if arithmetic.bilinear == "ties_up" else "ties_away").astype(x.dtype)
