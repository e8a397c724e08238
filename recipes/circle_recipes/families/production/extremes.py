"""Layers at the ends of what quantization gives them: zero points, multipliers and the size of sums."""

import math
from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, pairwise, quantized
from circle_recipes.families.production.data import features, spanning, stored
from circle_recipes.families.production.layers import (
    CONV,
    DENSE,
    DEPTHWISE,
    FLOAT,
    INT8,
    INT16,
    TRANSPOSED,
    UINT8,
    Slide,
    any_layer,
    bias_of,
    convolution,
    dense,
    transposed_convolution,
)
from circle_recipes.families.weighted.layers import Form, forms, layer, weights_shape
from circle_recipes.sweeps import limits
from circle_ref.model.graph import Shape


@pairwise([CONV, DEPTHWISE], form=INT8 | UINT8, zero=["least", "middle", "greatest"], taps=[(1, 1), (3, 3), (5, 5)])
@cases([TRANSPOSED, DENSE], form=INT8 | UINT8, zero=["least", "middle", "greatest"])
def input_zero_points(g: Graph, op: str, **layer: Any) -> Value:
    """An input whose zero point is 0 or an end of its type, where an offset is skipped or needs nine bits."""
    return any_layer(g, op, **layer)


@cases(
    [CONV, DEPTHWISE, TRANSPOSED, DENSE], form=forms("f32", "qi8-c", "qi8", "qu8", "qi16-qi8-c", "f32-qi8-c", "f32-f16")
)
def narrow_clamp(g: Graph, op: str, form: Form) -> Value:
    """RELU_N1_TO_1 inside a wider output range, on each way to store scales and biases."""
    activation = "RELU" if op == TRANSPOSED else "RELU_N1_TO_1"
    return any_layer(g, op, form, activation=activation, deviation=0.6, out=g.type(form.x, (-1.6, 2)))


def _operands(op: str, taps: Shape, depth: int, channels: int, rows: int) -> tuple[Shape, Shape, int]:
    """The shapes of an input and of weights that give `rows` sums in each channel, and the weights' channel axis."""
    if op == DENSE:
        return (rows, depth), (channels, depth), 0
    sizes = (1, rows) if op == TRANSPOSED else (taps[0], taps[1] + rows - 1)
    return (1, *sizes, channels if op == DEPTHWISE else depth), *weights_shape(op, depth, channels, taps)


def _add(g: Graph, op: str, x: Value, weights: Value, bias: Value | None, out: Any) -> Value:
    options: dict[str, Any] = {} if op == DENSE else {"padding": "VALID"}
    return layer(g, op, x, weights, *([bias] if bias or op in (CONV, DENSE) else []), out=out, **options)


@pairwise([CONV, DEPTHWISE], form=INT8 | UINT8 | INT16, taps=[(1, 1), (3, 3)], multiplier=[0.7, 3])
@cases([CONV, DEPTHWISE], form=INT8, taps=[(1, 1), (3, 3), (1, 5)], multiplier=[1.5])
@cases([TRANSPOSED, DENSE], form=INT8 | forms("qi8", "qu8", "qi16-qi8-c"), taps=[(1, 1)], multiplier=[0.7, 3])
@cases([CONV, DEPTHWISE], form=INT8 | INT16, taps=[(1, 1), (3, 3)], multiplier=[1.2], bias=[False])
@cases([TRANSPOSED, DENSE], form=INT8 | forms("qi8", "qi16-qi8"), taps=[(1, 1)], multiplier=[1.2], bias=[False])
def large_multipliers(g: Graph, op: str, form: Form, taps: Shape, multiplier: float, bias: bool = True) -> Value:
    """Multipliers near and above 1, which shift by nothing or to the left. Small operands keep the results in range."""
    channels = 32 if multiplier == 1.5 else 19
    x_shape, shape, axis = _operands(op, taps, 8, channels, 7)
    type, _ = spanning(g, form.x, zero="low")
    terms = math.prod(shape) // channels
    reach = max(1, int(limits(form.x)[1] // (2 if form.x == "qu8" else 1) / (3 * multiplier * math.sqrt(terms))))
    x = g.input(type, values=g.stream.integers(x_shape, -reach, reach) + type.zero_point)
    scales = g.stream.uniform((channels,), 0.006, 0.016) if form.per_channel else 0.01
    zero_point = 131 if form.weights == "qu8" else 0
    values = g.stream.integers(shape, 1, 2) * (2 * g.stream.integers(shape, 0, 1) - 1) + zero_point
    weights = g.constant(values, quantized(form.weights, scales, zero_point, axis * form.per_channel))
    step = type.scale * 0.01 / multiplier
    operand = bias_of(g, form, x, weights, g.stream.uniform((channels,), -25, 25) * step) if bias else None
    return _add(g, op, x, weights, operand, quantized(form.x, step, {"qi8": -9, "qu8": 120}.get(form.x, 0)))


@cases([CONV, DEPTHWISE], form=INT8 | INT16, taps=[(1, 1), (3, 3), (1, 4)])
@cases([TRANSPOSED, DENSE], form=INT8 | INT16, taps=[(1, 1)])
def faint_channels(g: Graph, op: str, form: Form, taps: Shape) -> Value:
    """Batch normalization leaves some channels tiny scales: their shifts pass 31, and their biases reach 2**30."""
    x_shape, shape, axis = _operands(op, taps, 8, 35, 5)
    x = g.input(spanning(g, form.x, zero="middle")[0], x_shape)
    # Every other channel is ordinary, and the rest fade by a factor of 4 each.
    fading = np.ldexp(1.0, -np.arange(35) * (np.arange(35) % 2))
    scales = g.stream.uniform((35,), 0.5, 1) * fading * 2.5 / (127 * math.sqrt(math.prod(shape) // 35))
    weights = g.constant(g.stream.integers(shape, -127, 127), quantized("qi8", scales, 0, axis))
    largest = np.minimum(3, 2.0**30 * x.type.scale * scales)
    bias = bias_of(g, form, x, weights, g.stream.uniform((35,), -1, 1) * largest)
    return _add(g, op, x, weights, bias, g.type(form.x, (-5, 6)))


@cases([CONV, DEPTHWISE, TRANSPOSED, DENSE], form=INT8 | INT16)
def multipliers_near_powers(g: Graph, op: str, form: Form) -> Value:
    """Multipliers at and just beside a power of two, whose fraction rounds up to 1 when it is shortened."""
    x_shape, shape, axis = _operands(op, (3, 3) if op == DEPTHWISE else (1, 1), 9, 18, 12)
    x = g.input(quantized(form.x, (1 + 2**-16) / 64, 5 * (form.x == "qi8")), x_shape)
    # The first gap gives a product that is 2**-32 below the power.
    gaps = np.resize([-(2**-16), -(2**-15), -(2**-14), -(2**-11), 0, 2**-12], 18)
    weights = g.constant(g.stream.integers(shape, -127, 127), quantized("qi8", (1 + gaps) / 128, 0, axis))
    bias = bias_of(g, form, x, weights, g.stream.uniform((18,), -1, 1))
    return _add(g, op, x, weights, bias, quantized(form.x, 1 / 16))


@cases([DENSE], units=[3, 22], depth=[7, 36], bias=[True, False])
def weights_zero_point(g: Graph, op: str, units: int, depth: int, bias: bool) -> Value:
    """int8 weights with a zero point, which kernels for microcontrollers have a second path for."""
    x = features(g, "qi8", (6, depth), zero="high")
    weights = g.random_constant(quantized("qi8", 0.02 / math.sqrt(depth), -9), (units, depth))
    return _add(g, op, x, weights, g.bias(x, weights) if bias else None, g.type("qi8", (-8, 7)))


@cases([CONV, DEPTHWISE, TRANSPOSED, DENSE], form=FLOAT | INT8)
def beyond_16_bits(g: Graph, op: str, form: Form) -> Value:
    """More than 65,535 pixels, or terms in a row."""
    if op == DENSE:
        return dense(g, form, (1, 66000), 3)
    if op == TRANSPOSED:
        return transposed_convolution(g, form, (1, 129, 130), (2, 1), (3, 3), Slide("SAME", (2, 2)))
    return convolution(g, op, form, (1, 257, 258), (1, 1), (3, 3), Slide("SAME"))


@cases([CONV], form=FLOAT | INT8 | INT16, channels=[(40, 35)])
@cases([DEPTHWISE], form=FLOAT | INT8 | INT16, channels=[(1400, 1400), (175, 1400), (700, 1400)])
def many_weights(g: Graph, op: str, form: Form, channels: Shape) -> Value:
    """More than 65,535 weights."""
    return convolution(g, op, form, (1, 1, 2), channels, (7, 7), Slide("VALID"))


_LONG = forms("qi8-c", "qu8", "qi16-qi8-c")


@cases([DENSE], form=_LONG | forms("f32", "qi8", "qi16-qi8", "f32-qi8-c"), terms=[1030, 4096], bias=[True, False])
@cases([CONV], form=_LONG | forms("f32-qi8-c"), terms=[1030, 4608], bias=[True])
@cases([CONV], form=INT16, terms=[1030, 4608], bias=[False])
@cases([DEPTHWISE], form=_LONG, terms=[500, 1030], bias=[True])
@cases([DEPTHWISE], form=INT16, terms=[1030], bias=[False])
@cases([TRANSPOSED], form=_LONG, terms=[500, 1030], bias=[True, False])
def long_sums(g: Graph, op: str, form: Form, terms: int, bias: bool) -> Value:
    """Large terms of one sign, whose sums pass 24 bits in int8 and 32 bits in int16."""
    taps = (10, terms // 10) if op == DEPTHWISE else (3, 3) if terms % 9 == 0 else (1, 1)
    x_shape, shape, axis = _operands(op, taps, terms // math.prod(taps), 7, 3)
    type, (_, high) = spanning(g, form.x, zero="least")
    x = g.input(type, values=stored(type, high * g.stream.uniform(x_shape, 0.7, 1)))
    levels = np.reshape([120, -118, 95, -70, 45, -20, 108], [-1 if at == axis else 1 for at in range(len(shape))])
    values = levels + g.stream.integers(shape, -7, 7)
    scales = g.stream.uniform((7 if form.per_channel else 1,), 0.8, 1) * 6 / (terms * 120 * 0.85 * high)
    if form.weights == "f32":
        weights = g.constant(values * scales, "f32")
    else:
        zero_point = 128 if form.weights == "qu8" else 0
        weights = g.constant(values + zero_point, quantized(form.weights, scales, zero_point, axis * form.per_channel))
    operand = bias_of(g, form, x, weights, g.stream.uniform((7,), -1, 1)) if bias else None
    return _add(g, op, x, weights, operand, g.type(form.x, (-7, 7.5)))


@cases("BATCH_MATMUL", dtype=["qi8", "qi16"], depth=[40, 1030])
def long_products(g: Graph, dtype: str, depth: int) -> Value:
    """Two inputs of one sign each, whose sums pass 24 bits in int8 and 32 bits in int16."""
    type, (_, high) = spanning(g, dtype, zero="least")
    shapes = [((3, 1), (3, depth)), ((1, 6), (depth, 6))]
    shares = [g.stream.uniform(level, 0.4, 1) * g.stream.uniform(shape, 0.8, 1) for level, shape in shapes]
    x, y = (g.input(type, values=stored(type, high * share)) for share in shares)
    return g.op("BATCH_MATMUL", x, y, out_range=(0, 0.85 * depth * high * high))
