"""TRANSPOSE_CONV and CONV_3D_TRANSPOSE."""

from typing import Any

from circle_recipes import Graph, Value, cases, pairwise
from circle_recipes.families.production.layers import (
    ENDINGS,
    FLOAT,
    HYBRID,
    INT8,
    INT16,
    TRANSPOSED,
    UINT8,
    Slide,
    slides,
    transposed_convolution,
)
from circle_ref.model.graph import Shape

_UPSAMPLING: dict[str, Any] = {
    "taps": [(3, 3), (4, 4), (5, 3), (3, 6)],
    "slide": slides("SAME-1", "SAME-2", "SAME-3", "SAME-2x1", "VALID-1", "VALID-2", "VALID-1x3"),
    "channels": [(3, 2), (8, 5), (16, 16), (17, 9), (24, 67)],
    "image": [(1, 4, 3), (2, 3, 4), (1, 1, 6), (1, 5, 1)],
    "spare": [0, 1],
    **ENDINGS,
}


@pairwise(TRANSPOSED, form=INT8, **_UPSAMPLING)
@pairwise(TRANSPOSED, form=FLOAT | UINT8 | INT16 | HYBRID, **_UPSAMPLING)
def overlapping(g: Graph, **layer: Any) -> Value:
    """Filters that overlap, with padding and output sizes that are and are not multiples of the stride."""
    return transposed_convolution(g, **layer)


@pairwise(
    TRANSPOSED,
    form=FLOAT | INT8 | INT16,
    taps=[(2, 2), (4, 4), (1, 2), (1, 1)],
    padding=["SAME", "VALID"],
    channels=[(4, 3), (32, 18)],
    image=[(1, 3, 5), (2, 2, 3), (1, 1, 1)],
)
def side_by_side(g: Graph, taps: Shape, padding: str, **layer: Any) -> Value:
    """The stride equals the filter's size, as in U-Net."""
    return transposed_convolution(g, taps=taps, slide=Slide(padding, taps), **layer)


@pairwise(
    TRANSPOSED,
    form=FLOAT | INT8,
    taps=[(1, 1), (2, 3), (5, 5)],
    slide=slides("SAME-2", "SAME-4", "VALID-3"),
    channels=[(5, 17), (20, 24)],
    image=[(1, 1, 1), (1, 3, 1), (2, 2, 3)],
    spare=[0, 2, 3],
)
def wide_strides(g: Graph, **layer: Any) -> Value:
    """Strides beyond the filter, which leave only the bias in between, and outputs narrower than one stride."""
    return transposed_convolution(g, **layer)


@cases(TRANSPOSED, form=FLOAT | INT8, slide=slides("SAME-3x1", "SAME-2x3", "VALID-3x2"))
def one_wide_stride(g: Graph, **layer: Any) -> Value:
    """A deep layer that would run as a convolution with a reversed filter, but for the stride of one axis."""
    return transposed_convolution(g, image=(1, 3, 4), channels=(24, 9), taps=(3, 3), **layer)


@pairwise(
    "CONV_3D_TRANSPOSE",
    taps=[(2, 2, 2), (3, 3, 3)],
    slide=slides("SAME-2x2x2", "SAME-1x2x2", "VALID-2x1x2"),
    channels=[(4, 17), (18, 67)],
    image=[(1, 2, 3, 4), (2, 2, 1, 3)],
    bias=[True, False],
)
def volumes(g: Graph, **layer: Any) -> Value:
    """Upsampling in three dimensions, with many channels."""
    return transposed_convolution(g, FLOAT["f32"], **layer)
