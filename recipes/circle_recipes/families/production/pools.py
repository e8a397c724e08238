"""Pools and resizing."""

from typing import Any

from circle_recipes import Graph, Value, cases, pairwise
from circle_recipes.families.production.data import ACTIVATIONS, TYPES, features, levelled, stored
from circle_recipes.families.production.layers import SLIDES, Slide, with_margin
from circle_ref.model.graph import Shape

POOLS = ["AVERAGE_POOL_2D", "MAX_POOL_2D"]
RESIZES = ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"]
MODES = {"plain": {}, "half_pixel": {"half_pixel_centers": True}, "corners": {"align_corners": True}}

_WINDOWS: dict[str, Any] = {
    "window": [(2, 2), (3, 3), (5, 5), (1, 4), (3, 2)],
    "slide": SLIDES,
    "channels": [1, 4, 7, 16, 35, 72],
    "image": [(1, 6, 8), (1, 7, 5), (2, 5, 6), (1, 2, 9)],
    "activation": ACTIVATIONS,
}


def pool(g: Graph, op: str, x: Value, window: Shape, slide: Slide, activation: str = "NONE") -> Value:
    sizes = {"filter_height": window[0], "filter_width": window[1]}
    options: dict[str, Any] = {**sizes, "stride_h": slide.strides[0], "stride_w": slide.strides[1]}
    return g.op(op, x, padding=slide.padding, fused_activation_function=activation, **options)


@pairwise(POOLS, dtype=["qi8"], **_WINDOWS)
@pairwise(POOLS, dtype=["f32", "qu8", "qi16"], **_WINDOWS)
@pairwise(
    ["L2_POOL_2D"], dtype=["f32"], **{**_WINDOWS, "window": [(3, 3)], "channels": [19, 72], "activation": ["NONE"]}
)
def channel_tiles(
    g: Graph, op: str, dtype: str, window: Shape, slide: Slide, channels: int, image: Shape, activation: str
) -> Value:
    """The usual windows, inside the image and over its borders, on channel counts around the widths of vectors."""
    shape = (*with_margin(image, window, slide.padding), channels)
    if activation != "NONE":
        zero, span = ("middle", 15) if op == "MAX_POOL_2D" else ("low", 11)
        return pool(g, op, levelled(g, dtype, shape, (1, 2), zero, span), window, slide, activation)
    # A channel's level may be negative throughout, so that a maximum must not start at zero or take in the padding.
    return pool(g, op, levelled(g, dtype, shape, (1, 2)), window, slide)


@cases(POOLS, dtype=TYPES, window=[(2, 2), (3, 3)], padding=["SAME", "VALID"])
def halving(g: Graph, op: str, dtype: str, window: Shape, padding: str) -> Value:
    """The commonest pools in every combination, on whole vectors of channels."""
    return pool(g, op, levelled(g, dtype, (1, 8, 7, 32), (1, 2)), window, Slide(padding, (2, 2)))


@pairwise(POOLS, dtype=TYPES, shape=[(1, 7, 7, 264), (2, 4, 4, 64), (1, 25, 5, 17), (1, 24, 25, 9), (1, 1, 300, 20)])
def whole_image(g: Graph, op: str, dtype: str, shape: Shape) -> Value:
    """Global pooling, with more channels than one pass holds, and with sums that pass 16 bits."""
    window = shape[1:3]
    return pool(g, op, levelled(g, dtype, shape, (1, 2)), window, Slide("VALID", window if shape[0] > 1 else (1, 1)))


@cases(POOLS, dtype=["f32", "qi8"], window=[(9, 9), (13, 13), (1, 1)])
def pyramid(g: Graph, op: str, dtype: str, window: Shape) -> Value:
    """Windows so large that all touch the padding, as in YOLO's pyramid pooling, and a 1x1 window that subsamples."""
    slide = Slide("SAME", (2, 2) if window == (1, 1) else (1, 1))
    return pool(g, op, levelled(g, dtype, (1, 7, 8, 20), (1, 2)), window, slide)


@cases(POOLS, dtype=TYPES, last=[-2, 8])
def clamped_tail(g: Graph, op: str, dtype: str, last: float) -> Value:
    """An odd number of results, the last of which lies beyond a limit of the activation."""
    type, real = g.type(dtype, (-3, 9)), g.stream.uniform((1, 6, 10, 19), 0, 5)
    real[:, -2:, -2:, -3:] = last
    return pool(g, op, g.input(type, values=stored(type, real)), (2, 2), Slide("VALID", (2, 2)), "RELU6")


@cases(POOLS, dtype=["f32", "qi8", "qu8"], shape=[(1, 4, 5, 260), (1, 258, 259, 1)])
def large_maps(g: Graph, op: str, dtype: str, shape: Shape) -> Value:
    """Several windows of more than 256 channels, and more than 65,535 pixels."""
    return pool(g, op, features(g, dtype, shape), (2, 2), Slide("SAME", (2, 2)))


_SIZES = {
    "doubled": ((5, 6), (10, 12)),
    "eightfold": ((2, 3), (16, 24)),
    "halved": ((8, 10), (4, 5)),
    "odd": ((5, 7), (13, 9)),
    "mixed": ((9, 4), (4, 11)),
    "from_one_row": ((1, 3), (5, 4)),
    "same": ((4, 5), (4, 5)),
}


_SPECIAL_SIZES = {"twice": ((3, 4), (6, 8)), "eight_times": ((2, 2), (16, 16))}


def resize(g: Graph, op: str, x: Value, size: Shape, mode: dict[str, Any]) -> Value:
    return g.op(op, x, g.constant(size), **mode)


@pairwise(RESIZES, dtype=TYPES, sizes=_SIZES, mode=MODES, channels=[3, 8, 21, 68], batch=[1, 2])
@cases(RESIZES, dtype=["f32", "qi8", "qu8"], sizes=_SPECIAL_SIZES, mode=MODES, channels=[16], batch=[2])
def scale_factors(
    g: Graph, op: str, dtype: str, sizes: tuple[Shape, Shape], mode: dict[str, Any], channels: int, batch: int
) -> Value:
    """The factors that have kernels of their own, and ones that do not, in each way to place the pixels."""
    return resize(g, op, features(g, dtype, (batch, *sizes[0], channels)), sizes[1], mode)


@pairwise(RESIZES, dtype=["f32", "qi8"], widths=[(300, 77), (65, 513)], mode=MODES)
def wide_images(g: Graph, op: str, dtype: str, widths: Shape, mode: dict[str, Any]) -> Value:
    """Rows so long that a step in fixed point drifts, and an index passes 8 bits."""
    return resize(g, op, features(g, dtype, (1, 2, widths[0], 2)), (3, widths[1]), mode)
