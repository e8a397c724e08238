"""A layer with weights, scaled so that its sums have a standard deviation of about 2 whatever their length."""

import math
from typing import Any, NamedTuple

import numpy as np

from circle_recipes import Graph, Value, quantized
from circle_recipes.families.production.data import features, mean_square, one_of, result_type
from circle_recipes.families.weighted.layers import Form, forms, layer, weights_shape
from circle_recipes.sweeps import limits
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array

CONV, DEPTHWISE, TRANSPOSED, DENSE = "CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED"
FLOAT, INT8, INT16 = forms("f32"), forms("qi8-c"), forms("qi16-qi8-c")
UINT8, INT4, HYBRID = forms("qu8"), forms("qi8-qi4-c"), forms("f32-qi8-c")
BESIDE_INT8 = FLOAT | UINT8 | INT16 | INT4 | HYBRID
ENDINGS: dict[str, Any] = {"bias": [True, False], "activation": ["NONE", "RELU", "RELU6"]}


class Slide(NamedTuple):
    padding: str = "VALID"
    strides: Shape = (1, 1)


def slides(*names: str) -> dict[str, Slide]:
    """By names such as "SAME-2", for stride 2 along both axes, and "VALID-1x2"."""
    named = {}
    for name in names:
        padding, steps = name.split("-")
        named[name] = Slide(padding, tuple(map(int, steps.split("x"))) * (1 if "x" in steps else 2))
    return named


USUAL_SLIDES = slides("SAME-1", "SAME-2", "VALID-1", "VALID-2")
SLIDES = USUAL_SLIDES | slides("SAME-2x1", "VALID-1x3")


def with_margin(image: Shape, extents: Shape, padding: str) -> Shape:
    """An image is a batch and sizes. For VALID the sizes grow by what SAME would pad, so that any filter fits."""
    batch, *sizes = image
    return batch, *(size + (extent - 1) * (padding == "VALID") for size, extent in zip(sizes, extents, strict=True))


def random_weights(g: Graph, form: Form, shape: Shape, axis: int, limit: float, positive: bool = False) -> Value:
    """Uniform in about +-limit. With `positive`, the channels whose sum is negative are mirrored."""
    reach = {"qi4": 8, "qi8": 127, "qu8": one_of(g, [105, 116, 127])}.get(form.weights, 2**15 - 1)
    steps = g.stream.integers(shape, -reach, reach)
    if positive:
        others = tuple(at for at in range(len(shape)) if at != axis)
        steps *= np.where(steps.sum(others, keepdims=True) < 0, -1, 1)
    factors = g.stream.uniform((shape[axis],), 0.55, 1.3) if form.per_channel else g.stream.uniform((1,), 0.9, 1.1)
    scales = factors * limit / reach
    if not form.weights.startswith("q"):
        return as_float32(g, g.constant(steps * scales, form.weights))
    zero_point = one_of(g, [reach, 255 - reach]) if form.weights == "qu8" else 0
    # Converters leave out -128, but ai-edge-quantizer uses the -8 of int4.
    values = np.minimum(steps + zero_point, limits(form.weights)[1])
    return g.constant(values, quantized(form.weights, scales, zero_point, axis * form.per_channel))


def as_float32(g: Graph, weights: Value) -> Value:
    """Converters put a DEQUANTIZE after float16 weights."""
    return weights if weights.type.label == "f32" else g.op("DEQUANTIZE", weights, out="f32", out_shape=weights.shape)


def bias_of(g: Graph, form: Form, x: Value, weights: Value, real: Array) -> Value:
    if not form.x.startswith("q"):
        return g.constant(real, "f32")
    scales = x.type.scale * weights.type.scales
    return g.constant(real // scales, quantized(form.bias or ("qi64" if form.x == "qi16" else "qi32"), scales))


def _input(g: Graph, form: Form, shape: Shape, options: dict[str, Any]) -> Value:
    """Takes `zero` and `dynamic` from the options. With no bias to lift the sums, a rectifier gets positive inputs."""
    needs_lift = not options.get("bias", True) and options.get("activation", "NONE") != "NONE"
    zero = options.pop("zero", "least" if needs_lift else None)
    return features(g, form.x, shape, zero=zero, dynamic=options.pop("dynamic", ()))


def weighted(
    g: Graph,
    op: str,
    form: Form,
    x: Value,
    shape: tuple[Shape, int],
    terms: float,
    bias: bool = True,
    activation: str = "NONE",
    deviation: float = 2,
    **options: Any,
) -> Value:
    """The operator with weights of this shape and channel axis, where a typical sum has this many terms."""
    # Before a rectifier the sums are lifted, so that few are clamped: by the bias, or else by the weights' signs.
    lift = activation in ("RELU", "RELU6")
    limit = deviation * math.sqrt(3 / (terms * mean_square(x)))
    weights = random_weights(g, form, *shape, limit, positive=lift and not bias)
    real = deviation * g.stream.uniform((shape[0][shape[1]],), lift - 0.75, lift + 0.75)
    operand = bias_of(g, form, x, weights, real) if bias else None
    low, high = g.stream.uniform((2,), 5, 8.5).tolist()
    options.setdefault("out", result_type(g, form.x, (-low, high + 2 * lift), activation))
    if form.bias == "qi32":  # The converter states it, and tf.lite goes by that and not by the bias.
        options["quantized_bias_type"] = "INT32"
    operands = [] if operand is None and op not in (CONV, DENSE) else [operand]
    return layer(g, op, x, weights, *operands, fused_activation_function=activation, **options)


def convolution(
    g: Graph,
    op: str,
    form: Form,
    image: Shape,
    channels: Shape,
    taps: Shape,
    slide: Slide,
    *,
    dilations: Shape | None = None,
    groups: int = 1,
    **options: Any,
) -> Value:
    """CONV_2D, DEPTHWISE_CONV_2D or CONV_3D. `channels` are those of the input and of the output."""
    steps = dilations or (1,) * len(taps)
    extents = tuple((tap - 1) * step + 1 for tap, step in zip(taps, steps, strict=True))
    image = with_margin(image, extents, slide.padding)
    x = _input(g, form, (*image, channels[0]), options)
    inside = math.prod(min(tap, -(-size // step)) for tap, size, step in zip(taps, image[1:], steps, strict=True))
    depth = 1 if op == DEPTHWISE else channels[0] // groups
    shape = weights_shape(op, depth, channels[1], taps)
    options |= {"padding": slide.padding, "strides": slide.strides, "dilations": dilations}
    return weighted(g, op, form, x, shape, inside * depth, **options)


def transposed_convolution(
    g: Graph,
    form: Form,
    image: Shape,
    channels: Shape,
    taps: Shape,
    slide: Slide,
    *,
    spare: int = 0,
    **options: Any,
) -> Value:
    """Of the output sizes that fit the image, this has the usual one, or one that is up to `spare` away from it."""
    op = TRANSPOSED if len(taps) == 2 else "CONV_3D_TRANSPOSE"
    x, sizes, terms = _input(g, form, (*image, channels[0]), options), [], float(channels[0])
    for size, tap, stride in zip(image[1:], taps, slide.strides, strict=True):
        away = min(spare, stride - 1)
        sizes.append(size * stride - away if slide.padding == "SAME" else (size - 1) * stride + tap + away)
        terms *= max(1, min(size, tap / stride))
    options |= {"padding": slide.padding, "strides": slide.strides}
    options["output_shape"] = g.constant([image[0], *sizes, channels[1]])
    return weighted(g, op, form, x, weights_shape(op, channels[0], channels[1], taps), terms, **options)


def dense(g: Graph, form: Form, shape: Shape, units: int, **options: Any) -> Value:
    x = _input(g, form, shape, options)
    return weighted(g, DENSE, form, x, ((units, shape[-1]), 0), shape[-1], **options)


def any_layer(g: Graph, op: str, form: Form, taps: Shape = (3, 3), **options: Any) -> Value:
    """A layer of 24 channels with padded windows, for cases that are about something other than its shape."""
    if op == DENSE:
        return dense(g, form, (5, 40), 24, **options)
    if op == TRANSPOSED:
        return transposed_convolution(g, form, (1, 3, 4), (12, 24), taps, Slide("SAME", (2, 2)), **options)
    channels = (24, 24) if op == DEPTHWISE else (16, 24)
    return convolution(g, op, form, (1, 5, 7), channels, taps, Slide("SAME"), **options)
