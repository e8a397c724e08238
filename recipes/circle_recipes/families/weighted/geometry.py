"""Where the windows of convolutions stand, and which channels they see."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.weighted.layers import CONVOLUTIONS, Form, forms, layer, operands, spatial_rank
from circle_ref.errors import InvalidModelError, LimitError
from circle_ref.model.graph import Shape

FORWARD_2D = ["CONV_2D", "DEPTHWISE_CONV_2D"]
FORWARD = [*FORWARD_2D, "CONV_3D"]
TRANSPOSED = ["TRANSPOSE_CONV", "CONV_3D_TRANSPOSE"]
PADDINGS = ["SAME", "VALID"]
F32 = Form("f32", "f32")


@cases(FORWARD_2D, form=forms("f32", "qi8-c"), padding=PADDINGS, strides=[(1, 2), (2, 1), (2, 3), (4, 4)])
@cases(FORWARD_2D, form=forms("qu8", "qi16-qi8-c", "f32-qi8-c"), padding=["SAME"], strides=[(2, 3)])
@cases(["CONV_3D"], form=forms("f32"), padding=PADDINGS, strides=[(1, 2, 3), (2, 3, 1), (3, 1, 2)])
def strided(g: Graph, op: str, form: Form, padding: str, strides: Shape) -> Value:
    x, weights, bias = operands(g, op, form, batch=1, sizes=(4, 6, 5), channels=(3, 3))
    return layer(g, op, x, weights, bias, padding=padding, strides=strides)


@cases(FORWARD_2D, form=forms("f32", "qi8-c"), padding=PADDINGS, dilations=[(2, 1), (1, 3), (2, 3)])
@cases(["CONV_3D"], form=forms("f32"), padding=PADDINGS, dilations=[(2, 1, 3), (1, 2, 1)])
def dilated(g: Graph, op: str, form: Form, padding: str, dilations: Shape) -> Value:
    x, weights, bias = operands(g, op, form, batch=1, sizes=(3, 7, 5), channels=(2, 2))
    return layer(g, op, x, weights, bias, padding=padding, dilations=dilations, strides=(1, 2, 1))


@cases(FORWARD_2D, form=forms("f32", "qu8"), taps=[(1, 1), (4, 3), (9, 8)], padding=["SAME"])
@cases(FORWARD_2D, form=forms("f32"), taps=[(4, 3), (1, 3)], padding=["VALID"])
def filter_sizes(g: Graph, op: str, form: Form, taps: Shape, padding: str) -> Value:
    """From one pixel, over the whole image, to so far beyond it that the outer taps meet only padding."""
    return layer(g, op, *operands(g, op, form, batch=1, sizes=(4, 3), taps=taps), padding=padding)


@cases(FORWARD_2D, taps=[(2, 3), (3, 3), (4, 3)], dilations=[(5, 3), (9, 2), (1000, 30000)])
def far_dilation(g: Graph, op: str, taps: Shape, dilations: Shape) -> Value:
    """Some taps, or all of them, never reach the image."""
    x, weights, bias = operands(g, op, F32, batch=1, sizes=(5, 3), taps=taps, channels=(2, 2))
    return layer(g, op, x, weights, bias, dilations=dilations, strides=(3, 1))


@cases(FORWARD_2D)
def far_stride(g: Graph, op: str) -> Value:
    return layer(g, op, *operands(g, op, F32), strides=(30000, 4))


@cases(FORWARD, height=[5, 7])
def no_window_fits(g: Graph, op: str, height: int) -> Value:
    x, weights, bias = operands(g, op, F32, taps=(1, height, 2))
    return layer(g, op, x, weights, bias, padding="VALID", strides=(1, 2, 1))


@cases(FORWARD_2D)
def empty_image(g: Graph, op: str) -> Value:
    return layer(g, op, *operands(g, op, F32, sizes=(0, 3), taps=(3, 2)))


@cases("CONV_2D", form=forms("f32", "qi8-c", "qu8", "qi16-qi8-c", "f32-qi8-c"), groups=[2, 6])
def grouped(g: Graph, form: Form, groups: int) -> Value:
    x = g.input(form.x, (2, 3, 2, 6))
    weights = g.weights(
        form.weights, (12 if groups == 6 else 4, 2, 3, 6 // groups), axis=0 if form.per_channel else None
    )
    return layer(g, "CONV_2D", x, weights, g.bias(x, weights), strides=(2, 1))


@cases("DEPTHWISE_CONV_2D", form=forms("f32", "qi8-c"), channels=[(1, 1), (1, 5), (3, 3), (2, 6)])
def multiplier(g: Graph, form: Form, channels: tuple[int, int]) -> Value:
    return layer(g, "DEPTHWISE_CONV_2D", *operands(g, "DEPTHWISE_CONV_2D", form, batch=1, channels=channels))


@cases(FORWARD_2D, shape=[(1, 61, 47), (9, 23, 20)])
def many_windows(g: Graph, op: str, shape: Shape) -> Value:
    """Large enough to be worked through in pieces: rows of one image, or several images at a time."""
    form = Form("qi8", "qi8", per_channel=True)
    return layer(g, op, *operands(g, op, form, batch=shape[0], sizes=shape[1:], taps=(3, 3), channels=(6, 12)))


def _spread(g: Graph, op: str, form: Form, sizes: Shape, taps: Shape, output_sizes: Shape, **options: Any) -> Value:
    x, weights, bias = operands(g, op, form, batch=1, sizes=sizes, taps=taps, channels=(3, 2))
    return layer(g, op, x, weights, bias, output_shape=g.constant([1, *output_sizes, 2]), **options)


@cases("TRANSPOSE_CONV", form=forms("f32", "qi8-c"), taps=[(3, 3), (4, 2), (1, 5)], size=[(5, 3), (6, 4)])
@cases("TRANSPOSE_CONV", form=forms("qu8", "qi16-qi8-c", "f32-qi8-c"), taps=[(3, 3)], size=[(5, 4)])
def upsampled_same(g: Graph, form: Form, taps: Shape, size: Shape) -> Value:
    """Two output sizes suit one input, and they are cropped differently."""
    return _spread(g, "TRANSPOSE_CONV", form, (3, 2), taps, size, strides=(2, 2))


@cases("TRANSPOSE_CONV", form=forms("f32", "qi8-c"), strides=[(1, 1), (2, 3), (4, 1)], spare=[False, True])
def upsampled_valid(g: Graph, form: Form, strides: Shape, spare: bool) -> Value:
    """The output may have up to `stride - 1` spare rows and columns, which hold only the bias."""
    size = (strides[0] + 3 + spare * (strides[0] - 1), 2 * strides[1] + 2 + spare * (strides[1] - 1))
    return _spread(g, "TRANSPOSE_CONV", form, (2, 3), (3, 2), size, strides=strides, padding="VALID")


@cases("TRANSPOSE_CONV", form=forms("f32", "qi8-c"), padding=PADDINGS, size=[(4, 5), (3, 7), (10, 2)])
def other_window_count(g: Graph, form: Form, padding: str, size: Shape) -> Value:
    """The output has room for fewer windows than the input has pixels, or for more, as after ONE merges a SLICE."""
    return _spread(g, "TRANSPOSE_CONV", form, (3, 2), (3, 4), size, strides=(2, 2), padding=padding)


@cases("TRANSPOSE_CONV")
def filter_beyond_output(g: Graph) -> Value:
    return _spread(g, "TRANSPOSE_CONV", F32, (2, 3), (8, 7), (3, 3), strides=(2, 1))


@cases(
    "CONV_3D_TRANSPOSE", padding=PADDINGS, strides=[(1, 2, 3), (2, 1, 1)], dilations=[(1, 1, 1), (2, 1, 3), (1, 2, 1)]
)
def upsampled(g: Graph, padding: str, strides: Shape, dilations: Shape) -> Value:
    sizes, taps = (2, 3, 1), (2, 2, 3)
    output_sizes = tuple(
        size * stride if padding == "SAME" else (size - 1) * stride + (count - 1) * dilation + 1
        for size, count, stride, dilation in zip(sizes, taps, strides, dilations, strict=True)
    )
    return _spread(
        g, "CONV_3D_TRANSPOSE", F32, sizes, taps, output_sizes, strides=strides, dilations=dilations, padding=padding
    )


@cases(TRANSPOSED, form=forms("f32"))
@cases(["TRANSPOSE_CONV"], form=forms("qi8-c"))
def output_shape_as_input(g: Graph, op: str, form: Form) -> Value:
    x, weights, bias = operands(g, op, form, batch=1, sizes=(1, 3, 2), channels=(3, 2))
    depth = [1] * (spatial_rank(op) - 2)
    output_shape = g.input("i32", values=[1, *depth, 5, 4, 2])
    g.call()
    g.call(x.values, np.array([1, *depth, 6, 3, 2], np.int32))
    return layer(g, op, x, weights, bias, output_shape=output_shape, strides=(1, 2, 2))


@rejects(CONVOLUTIONS, InvalidModelError, "must be positive", strides=[(1, 0, 1), (1, 1, -1)])
def bad_stride(g: Graph, op: str, strides: Shape) -> Value:
    return layer(g, op, *operands(g, op, F32), strides=strides)


@rejects([*FORWARD, "CONV_3D_TRANSPOSE"], InvalidModelError, "must be positive")
def zero_dilation(g: Graph, op: str) -> Value:
    return layer(g, op, *operands(g, op, F32), dilations=(1, 1, 0))


@rejects(CONVOLUTIONS, InvalidModelError, "must be positive")
def empty_filter(g: Graph, op: str) -> Value:
    return layer(g, op, *operands(g, op, F32, taps=(1, 0, 2)))


@rejects(FORWARD, InvalidModelError, "does not fit")
def filter_far_too_large(g: Graph, op: str) -> Value:
    return layer(g, op, *operands(g, op, F32, taps=(1, 8, 2)), padding="VALID", strides=(1, 2, 1))


@rejects(CONVOLUTIONS, InvalidModelError, "the input must have rank", form=forms("f32"))
@rejects([*FORWARD_2D, "TRANSPOSE_CONV"], InvalidModelError, "the input must have rank", form=forms("f32-qi8", "qi8"))
def wrong_input_rank(g: Graph, op: str, form: Form) -> Value:
    _, weights, _ = operands(g, op, form)
    return layer(g, op, g.input(form.x, (2,)), weights)


@rejects("CONV_2D", InvalidModelError, "do not divide", channels=[0, 3, 6], depth=[0, 4])
def wrong_depth(g: Graph, channels: int, depth: int) -> Value:
    return layer(g, "CONV_2D", g.input("f32", (1, 3, 3, channels)), g.weights("f32", (2, 1, 1, depth)))


@rejects("CONV_2D", InvalidModelError, "cannot be shared among 2 groups")
def uneven_groups(g: Graph) -> Value:
    return layer(g, "CONV_2D", g.input("f32", (1, 3, 3, 4)), g.weights("f32", (3, 1, 1, 2)))


@rejects("DEPTHWISE_CONV_2D", InvalidModelError, "cannot be shared among", channels=[(2, 3), (0, 2), (4, 2)])
def uneven_multiplier(g: Graph, channels: tuple[int, int]) -> Value:
    return layer(g, "DEPTHWISE_CONV_2D", *operands(g, "DEPTHWISE_CONV_2D", F32, channels=channels))


@rejects("DEPTHWISE_CONV_2D", InvalidModelError, "must be 1, not 2")
def two_sets_of_weights(g: Graph) -> Value:
    return layer(g, "DEPTHWISE_CONV_2D", g.input("f32", (1, 3, 3, 4)), g.weights("f32", (2, 1, 1, 4)))


def _asking_for(g: Graph, op: str, shape: list[int], strides: Shape = (1, 2, 2)) -> Value:
    """An input that suits [2, 7 or 8, 5 or 6, 4], with a depth of 1 where there is one."""
    shape = [shape[0], *[1] * (spatial_rank(op) - 2), *shape[1:]]
    return layer(g, op, *operands(g, op, F32), output_shape=g.constant(shape), strides=strides)


@rejects(TRANSPOSED, InvalidModelError, "the input must have shape", shape=[[1, 8, 6, 4]])
@rejects(["CONV_3D_TRANSPOSE"], InvalidModelError, "the input must have shape", shape=[[2, 9, 6, 4], [2, 8, 4, 4]])
@rejects(TRANSPOSED, InvalidModelError, "channels, but the weights", shape=[[2, 8, 6, 3]])
@rejects(TRANSPOSED, InvalidModelError, "output_shape must have shape", shape=[[2, 8, 6]])
@rejects(TRANSPOSED, InvalidModelError, "negative size", shape=[[2, -1, 6, 4]])
def wrong_output_shape(g: Graph, op: str, shape: list[int]) -> Value:
    return _asking_for(g, op, shape)


@rejects(TRANSPOSED, LimitError, "over the limit")
def huge_output(g: Graph, op: str) -> Value:
    return _asking_for(g, op, [2, 4 * 10**5, 3 * 10**5, 4], strides=(1, 10**5, 10**5))


@rejects(["TRANSPOSE_CONV"], InvalidModelError, "the input must have shape")
def wrong_input_channels(g: Graph, op: str) -> Value:
    return layer(g, op, g.input("f32", (1, 3, 3, 4)), g.weights("f32", (2, 1, 1, 2)))
