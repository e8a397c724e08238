"""One way to write any operator that has an input, weights and a bias, in any of its forms."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from circle_recipes import Graph, Type, Value, quantized
from circle_ref.model.graph import Shape

CONVOLUTIONS_2D = ["CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"]
CONVOLUTIONS_3D = ["CONV_3D", "CONV_3D_TRANSPOSE"]
CONVOLUTIONS = CONVOLUTIONS_2D + CONVOLUTIONS_3D
INTEGER_LAYERS = [*CONVOLUTIONS_2D, "FULLY_CONNECTED"]
LAYERS = [*CONVOLUTIONS, "FULLY_CONNECTED"]


class Form(NamedTuple):
    x: str
    weights: str
    per_channel: bool = False
    bias: str | None = None


def forms(*names: str) -> dict[str, Form]:
    """Forms by name: the input's type, the weights' if it differs, "c" for per channel, and a bias such as "b32"."""
    named = {}
    for name in names:
        parts = name.split("-")
        labels = [part for part in parts if part not in ("c", "b32")]
        named[name] = Form(labels[0], labels[-1], "c" in parts, "qi32" if "b32" in parts else None)
    return named


def weights_shape(op: str, inputs: int, outputs: int, taps: Shape) -> tuple[Shape, int]:
    """The layout of this operator's weights, and the axis of their output channels."""
    if op == "DEPTHWISE_CONV_2D":
        return (1, *taps, outputs), 3
    if op == "CONV_3D":
        return (*taps, inputs, outputs), 4
    if op == "CONV_3D_TRANSPOSE":
        return (*taps, outputs, inputs), 3
    return (outputs, *taps, inputs), 0


def spatial_rank(op: str) -> int:
    return 0 if op == "FULLY_CONNECTED" else 3 if op in CONVOLUTIONS_3D else 2


def operands(
    g: Graph,
    op: str,
    form: Form,
    *,
    batch: int = 2,
    sizes: Shape = (1, 4, 3),
    taps: Shape = (2, 3, 2),
    channels: tuple[int, int] | None = None,
    **input_fields: Any,
) -> tuple[Value, Value, Value]:
    """A random input, weights and bias. Of `sizes` and `taps`, an operator takes as many as it needs from the end."""
    unused = slice(len(sizes) - spatial_rank(op), None)
    inputs, outputs = channels or ((19, 11) if op == "FULLY_CONNECTED" else (2, 4))
    shape, axis = weights_shape(op, inputs, outputs, taps[unused])
    x = g.input(form.x, (batch, *sizes[unused], inputs), **input_fields)
    weights = g.weights(form.weights, shape, axis=axis if form.per_channel else None)
    return x, weights, g.bias(x, weights, size=outputs, dtype=form.bias)


def layer(
    g: Graph,
    op: str,
    x: Value,
    weights: Value,
    *bias: Value | None,
    strides: Sequence[int] = (1, 1, 1),
    dilations: Sequence[int] | None = None,
    output_shape: Value | None = None,
    out: Type | str | None = None,
    **options: Any,
) -> Value:
    """Add the operator. Unless told otherwise, a transposed convolution keeps the input's sizes."""
    axes = "dhw"[3 - spatial_rank(op) :]
    for axis, stride in zip(axes[::-1], strides[::-1], strict=False):
        options[f"stride_{axis}"] = stride
    for axis, dilation in zip(axes[::-1], (dilations or ())[::-1], strict=False):
        options[f"dilation_{axis}_factor"] = dilation
    x_shape, shape = x.shape or (), weights.shape or ()
    inputs = [x, weights]
    if op == "DEPTHWISE_CONV_2D":
        options["depth_multiplier"] = shape[-1] // max(x_shape[-1], 1)
    if "TRANSPOSE" in op:
        filters = shape[0 if op == "TRANSPOSE_CONV" else 3]
        inputs = [output_shape or g.constant([*x_shape[:-1], filters]), weights, x]
    return g.op(op, *inputs, *bias, out=out or g.type(x.type.label, (-7, 7)), **options)


def summing_to(g: Graph, op: str, x: Type, weights: Type, values: ArrayLike, *, weight: int = 1) -> tuple[Value, Value]:
    """An input and two channels of weights for which the centered sums are `values * weight`."""
    ones = (1,) * spatial_rank(op)
    stored = np.reshape(np.add(values, x.zero_point), (-1, *ones, 1))
    shape, _ = weights_shape(op, 1, 2, ones)
    return g.input(x, values=stored), g.constant(np.full(shape, weight + weights.zero_point), weights)


def centered(op: str, label: str, scale: float, per_channel: bool = False) -> Type:
    """A type whose zero point is the middle of its range."""
    axis = 3 if op == "DEPTHWISE_CONV_2D" and per_channel else 0
    return quantized(label, [scale] * (2 if per_channel else 1), 128 if label == "qu8" else 0, axis)


def stored_bias(g: Graph, x: Value, weights: Value, form: Form, values: Sequence[int] = (0, 0)) -> Value:
    label = form.bias or ("qi64" if form.x == "qi16" else "qi32")
    return g.constant(values, quantized(label, x.type.scale * weights.type.scales))
