"""CONV_2D and CONV_3D. Each recipe stays on one path of optimized kernels, and varies what that path branches on."""

from typing import Any

from circle_recipes import Graph, Value, pairwise
from circle_recipes.families.production.data import ACTIVATIONS
from circle_recipes.families.production.layers import (
    BESIDE_INT8,
    CONV,
    FLOAT,
    HYBRID,
    INT4,
    INT8,
    INT16,
    SLIDES,
    UINT8,
    USUAL_SLIDES,
    Slide,
    convolution,
    slides,
)
from circle_recipes.families.weighted.layers import Form, forms
from circle_ref.model.graph import Shape

_RARER = forms("qi16-qi8-c-b32", "f32-qi8")
_POINTWISE: dict[str, Any] = {
    "channels": [(3, 8), (4, 5), (7, 3), (8, 16), (16, 18), (24, 7), (33, 32), (64, 67), (130, 9)],
    "image": [(1, 1, 2), (1, 3, 5), (1, 4, 8), (2, 3, 7)],
    "slide": slides("SAME-1", "VALID-1", "SAME-2", "VALID-1x2", "SAME-3x1"),
    "activation": ACTIVATIONS,
}
_THREE_BY_THREE: dict[str, Any] = {
    "channels": [(1, 8), (3, 16), (4, 7), (8, 9), (16, 16), (19, 34), (32, 65)],
    "image": [(1, 6, 8), (1, 7, 5), (2, 5, 6), (1, 1, 9)],
    "slide": USUAL_SLIDES,
    "activation": ACTIVATIONS,
}
_FILTERS: dict[str, Any] = {
    "taps": [(2, 2), (5, 5), (7, 7), (1, 7), (5, 1), (4, 3)],
    "channels": [(1, 4), (3, 9), (8, 6), (17, 16)],
    "image": [(1, 8, 9), (2, 5, 6), (1, 2, 3)],
    "slide": SLIDES,
    "activation": ACTIVATIONS,
}
_ONE_ROW: dict[str, Any] = {
    "taps": [(1, 2), (1, 3), (1, 5), (1, 8)],
    "channels": [(1, 8), (2, 5), (4, 8), (6, 3), (16, 17)],
    "image": [(1, 1, 4), (1, 1, 16), (1, 1, 23), (2, 1, 10)],
    "slide": slides("SAME-1", "SAME-1x2", "SAME-1x3", "VALID-1", "VALID-2"),
    "activation": ACTIVATIONS,
}


@pairwise(CONV, form=INT8, **_POINTWISE)
@pairwise(CONV, form=BESIDE_INT8 | _RARER, **_POINTWISE)
def pointwise(g: Graph, **layer: Any) -> Value:
    """1x1 filters, which run as a matrix product, with whole and partial tiles of pixels and channels."""
    return convolution(g, CONV, taps=(1, 1), **layer)


@pairwise(CONV, form=INT8, **_THREE_BY_THREE)
@pairwise(CONV, form=BESIDE_INT8 | _RARER, **_THREE_BY_THREE)
def three_by_three(g: Graph, **layer: Any) -> Value:
    """3x3 filters with no, equal and unequal padding, on channel counts around the widths of vectors."""
    return convolution(g, CONV, taps=(3, 3), **layer)


@pairwise(CONV, form=INT8, **_FILTERS)
@pairwise(CONV, form=BESIDE_INT8, **_FILTERS)
def other_filters(g: Graph, **layer: Any) -> Value:
    """Even, oblong and large filters, also on images that are smaller than the filter."""
    return convolution(g, CONV, **layer)


@pairwise(
    CONV,
    form=FLOAT | INT8 | UINT8 | INT16 | _RARER,
    channels=[(65, 7), (128, 18)],
    taps=[(3, 3), (1, 9)],
    image=[(1, 3, 5), (2, 2, 3)],
    slide=slides("SAME-1", "VALID-1"),
)
def deep_filters(g: Graph, **layer: Any) -> Value:
    """More than 512 terms, which kernels add in several blocks or in a wider type."""
    return convolution(g, CONV, **layer)


@pairwise(CONV, form=INT8, **_ONE_ROW)
@pairwise(CONV, form=FLOAT | INT16 | INT4, **_ONE_ROW)
def one_row(g: Graph, **layer: Any) -> Value:
    """1-D convolutions as converters write them: a 1xN filter on an image of one row."""
    return convolution(g, CONV, **layer)


@pairwise(
    CONV,
    form=FLOAT | INT8 | INT16,
    taps=[(3, 1), (8, 1)],
    channels=[(4, 8), (13, 17)],
    image=[(1, 21, 1), (2, 12, 1)],
    slide=slides("SAME-1", "SAME-2x1", "VALID-2"),
)
def one_column(g: Graph, **layer: Any) -> Value:
    """1-D convolutions along the height, on an image of one column."""
    return convolution(g, CONV, **layer)


@pairwise(
    CONV,
    form=FLOAT | INT8 | INT16 | forms("qi8"),
    groups=[2, 3, 16],
    each=[(1, 1), (1, 2), (3, 5), (4, 8), (16, 3)],
    taps=[(1, 1), (3, 3), (1, 3)],
    image=[(1, 5, 4), (2, 3, 4), (1, 1, 9)],
    slide=slides("SAME-1", "SAME-2", "VALID-1"),
)
def channel_groups(g: Graph, groups: int, each: Shape, **layer: Any) -> Value:
    """Grouped convolutions, down to one input channel for each group."""
    return convolution(g, CONV, channels=(groups * each[0], groups * each[1]), groups=groups, **layer)


@pairwise(
    CONV,
    form=FLOAT | INT8 | UINT8 | INT16 | HYBRID,
    taps=[(4, 4), (3, 7)],
    patches=[(1, 1, 1), (3, 1, 1), (1, 3, 2)],
    channels=[(3, 24), (16, 33)],
)
def whole_patches(g: Graph, form: Form, taps: Shape, patches: Shape, channels: Shape) -> Value:
    """Windows that do not overlap, or one that is the whole image, which kernels turn into a dense layer."""
    image = patches[0], *((count - 1) * tap + 1 for count, tap in zip(patches[1:], taps, strict=True))
    strides = taps if max(patches[1:]) > 1 else (1, 1)
    return convolution(g, CONV, form, image, channels, taps, Slide("VALID", strides))


@pairwise(
    "CONV_3D",
    taps=[(1, 1, 1), (3, 3, 3), (1, 3, 3), (3, 1, 2)],
    channels=[(3, 16), (8, 17), (18, 67)],
    slide=slides("SAME-1x1x1", "SAME-2x2x2", "VALID-1x2x1"),
    image=[(1, 3, 4, 5), (2, 2, 3, 4)],
    bias=[True, False],
    activation=ACTIVATIONS,
)
def video(g: Graph, **layer: Any) -> Value:
    """The filters of video networks, with many channels."""
    return convolution(g, "CONV_3D", FLOAT["f32"], **layer)
