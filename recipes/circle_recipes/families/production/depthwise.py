"""DEPTHWISE_CONV_2D, which has the most special paths of all operators, and what CONV_2D shares with it."""

from typing import Any

from circle_recipes import Graph, Value, cases, pairwise
from circle_recipes.families.production.data import ACTIVATIONS
from circle_recipes.families.production.layers import (
    BESIDE_INT8,
    CONV,
    DEPTHWISE,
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
from circle_ref.model.graph import Shape

_THREE_BY_THREE: dict[str, Any] = {
    "channels": [3, 4, 8, 13, 16, 24, 32, 70, 128],
    "image": [(1, 6, 8), (1, 7, 5), (1, 9, 10), (1, 2, 1), (2, 5, 6)],
    "slide": USUAL_SLIDES | slides("SAME-1x2"),
    "activation": ACTIVATIONS,
}
_FILTERS: dict[str, Any] = {
    "taps": [(5, 5), (7, 7), (2, 2), (1, 3), (3, 1), (2, 5), (1, 1)],
    "channels": [5, 8, 16, 35, 130],
    "image": [(1, 6, 7), (1, 2, 3), (1, 1, 12), (2, 5, 4)],
    "slide": SLIDES,
    "activation": ACTIVATIONS,
}
_MULTIPLIED: dict[str, Any] = {
    "widening": [(1, 4), (1, 8), (1, 20), (1, 32), (2, 2), (2, 8), (3, 3), (4, 4), (5, 16), (8, 2), (17, 2), (19, 4)],
    "taps": [(3, 3), (5, 4), (1, 3)],
    "image": [(1, 6, 7), (1, 3, 4), (2, 4, 5)],
    "slide": slides("SAME-1", "SAME-2", "VALID-2x1"),
    "activation": ACTIVATIONS,
}
_DILATED: dict[str, Any] = {
    "dilations": [(2, 2), (1, 3), (3, 2), (2, 3), (6, 6)],
    "taps": [(3, 3), (1, 3), (3, 4)],
    "channels": [(3, 3), (16, 16), (5, 20), (9, 18)],
    "image": [(1, 7, 8), (2, 5, 4), (1, 1, 14)],
    "slide": slides("SAME-1", "VALID-1", "SAME-2"),
}


@pairwise(DEPTHWISE, form=INT8, **_THREE_BY_THREE)
@pairwise(DEPTHWISE, form=BESIDE_INT8, **_THREE_BY_THREE)
def three_by_three(g: Graph, channels: int, **layer: Any) -> Value:
    """3x3 filters with a depth multiplier of 1, for which most libraries have kernels of their own."""
    return convolution(g, DEPTHWISE, channels=(channels, channels), taps=(3, 3), **layer)


@cases([DEPTHWISE], form=FLOAT | UINT8 | INT16, taps=[(3, 3)], slide=USUAL_SLIDES, channels=[32, 19])
@cases([DEPTHWISE], form=FLOAT | INT8, taps=[(5, 5)], slide=USUAL_SLIDES, channels=[32, 19])
@cases([CONV], form=FLOAT | UINT8 | INT16 | HYBRID, taps=[(3, 3)], slide=USUAL_SLIDES, channels=[16])
def usual_layers(g: Graph, op: str, channels: int, **layer: Any) -> Value:
    """The commonest layers in every combination, because their kernels are chosen by all conditions at once."""
    return convolution(g, op, image=(1, 8, 6), channels=(channels, channels), **layer)


@pairwise(DEPTHWISE, form=INT8, **_FILTERS)
@pairwise(DEPTHWISE, form=BESIDE_INT8, **_FILTERS)
def other_filters(g: Graph, channels: int, **layer: Any) -> Value:
    """Filters of 1 to 49 taps, which take one pass or several, with a depth multiplier of 1."""
    return convolution(g, DEPTHWISE, channels=(channels, channels), **layer)


@pairwise(DEPTHWISE, form=INT8, **_MULTIPLIED)
@pairwise(DEPTHWISE, form=FLOAT | UINT8 | INT16 | INT4, **_MULTIPLIED)
def depth_multipliers(g: Graph, widening: Shape, **layer: Any) -> Value:
    """The pairs of an input depth and a depth multiplier that kernels specialize, and some that they do not."""
    depth, multiplier = widening
    return convolution(g, DEPTHWISE, channels=(depth, depth * multiplier), **layer)


@pairwise([CONV, DEPTHWISE], form=INT8, **_DILATED)
@pairwise([CONV, DEPTHWISE], form=FLOAT | UINT8 | INT4 | HYBRID, **_DILATED)
@pairwise([CONV, DEPTHWISE], form=INT16, **_DILATED)
def atrous(g: Graph, op: str, **layer: Any) -> Value:
    """Dilated filters, also ones that reach past both borders, which must stay off the paths for dense filters."""
    return convolution(g, op, **layer)


@cases([CONV, DEPTHWISE], form=FLOAT | INT8, dilations=[(2, 1), (1, 2)], channels=[(16, 16), (4, 16)])
def one_axis_dilated(g: Graph, op: str, **layer: Any) -> Value:
    """A layer that would take a fast path, but for the dilation of one axis."""
    return convolution(g, op, image=(1, 6, 7), taps=(3, 3), slide=Slide("SAME"), **layer)


_UNBIASED: dict[str, Any] = {
    "form": FLOAT | INT8 | INT16,
    "taps": [(1, 1), (3, 3), (1, 4)],
    "slide": slides("SAME-1", "VALID-2"),
    "image": [(1, 5, 7), (2, 1, 9)],
    "activation": ["NONE", "RELU6"],
}


@pairwise([CONV], channels=[(16, 16), (7, 19)], **_UNBIASED)
@pairwise([DEPTHWISE], channels=[(16, 16), (19, 19), (3, 12)], **_UNBIASED)
@cases(
    [CONV, DEPTHWISE],
    form=INT8 | INT16,
    taps=[(1, 1), (3, 3)],
    slide=slides("SAME-1"),
    image=[(1, 3, 5)],
    channels=[(23, 23)],
)
def bias_left_out(g: Graph, op: str, **layer: Any) -> Value:
    """No bias operand on each fast path. TensorFlow's converter writes zeros instead, but other tools do not."""
    return convolution(g, op, bias=False, **layer)
