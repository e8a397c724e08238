"""What convolutions and FULLY_CONNECTED have in common: types, biases and activations."""

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.families.weighted.layers import (
    CONVOLUTIONS_2D,
    CONVOLUTIONS_3D,
    INTEGER_LAYERS,
    LAYERS,
    Form,
    forms,
    layer,
    operands,
    spatial_rank,
    weights_shape,
)
from circle_ref.errors import InvalidModelError


@cases(LAYERS, form=forms("f32"))
@cases(INTEGER_LAYERS, form=forms("qi8", "qi8-c", "qu8", "qi16-qi8", "qi16-qi8-c", "qi16-qi8-c-b32"))
@cases(INTEGER_LAYERS, form=forms("qi8-qi4-c", "qi16-qi4-c"))
@cases(["FULLY_CONNECTED"], form=forms("qi8-qi4", "qi8-qi2", "qi8-qi2-c", "qi16", "qi16-c"))
def each_form(g: Graph, op: str, form: Form) -> Value:
    return layer(g, op, *operands(g, op, form))


@cases(LAYERS, form=forms("f16", "bf16", "f64"))
@cases(["DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED"], form=forms("f32-f16"))
def other_floats(g: Graph, op: str, form: Form) -> Value:
    return layer(g, op, *operands(g, op, form, batch=1))


@cases(["CONV_2D", "FULLY_CONNECTED"])
def dequantized_float16_weights(g: Graph, op: str) -> Value:
    x, weights, bias = operands(g, op, Form("f32", "f16"))
    return layer(g, op, x, g.op("DEQUANTIZE", weights, out="f32", out_shape=weights.shape), bias)


@cases(CONVOLUTIONS_2D, form=forms("qu8-c", "qi16-c"))
def one_scheme(g: Graph, op: str, form: Form) -> Value:
    return layer(g, op, *operands(g, op, form))


@cases(INTEGER_LAYERS, form=forms("qi16-qu4-c", "qu8-qi8-c"))
@cases(["FULLY_CONNECTED"], form=forms("qu8-c", "qi16-qu8-c", "mxint8-qu8-c", "mxfp4-qu4-c"))
@cases(CONVOLUTIONS_3D, form=forms("qi8-c"))
def no_integer_kernel(g: Graph, op: str, form: Form) -> Value:
    """These are dequantized, computed and quantized."""
    return layer(g, op, *operands(g, op, form))


@cases(["CONV_2D", "FULLY_CONNECTED"], form=forms("qi8-c", "qi16-c"))
@cases(["FULLY_CONNECTED"], form=forms("qi8", "qi16"))
def weights_with_zero_points(g: Graph, op: str, form: Form) -> Value:
    x, symmetric, bias = operands(g, op, form)
    scales = symmetric.type.scales
    zero_points = g.stream.integers(scales.shape, 20, 40) * (200 if form.x == "qi16" else 1)
    weights = g.constant(np.asarray(symmetric.values), quantized(form.weights, scales, zero_points))
    return layer(g, op, x, weights, bias)


@cases(["FULLY_CONNECTED"], form=forms("qi8-c"))
def scales_along_the_inputs(g: Graph, op: str, form: Form) -> Value:
    return layer(g, op, g.input(form.x, (3, 6)), g.weights(form.weights, (6, 6), axis=1))


@cases(CONVOLUTIONS_2D)
def scales_along_the_height(g: Graph, op: str) -> Value:
    shape, _ = weights_shape(op, 2, 4, (3, 2))
    return layer(g, op, g.input("qi8", (1, 4, 3, 2)), g.weights("qi8", shape, axis=1), g.random_constant("f32", (4,)))


@rejects(INTEGER_LAYERS, InvalidModelError, "3 scales", dtype=["f32", "qi8"])
def wrong_scale_count(g: Graph, op: str, dtype: str) -> Value:
    x, weights, _ = operands(g, op, Form(dtype, "qi8"), channels=(1, 1))
    axis = 3 if op == "DEPTHWISE_CONV_2D" else 0
    return layer(g, op, x, g.constant(np.asarray(weights.values), quantized("qi8", [1, 2, 3], axis=axis)))


@cases(LAYERS, form=forms("f32"), spelling=["short", "minus_one"])
@cases(INTEGER_LAYERS, form=forms("qi8-c", "qu8", "qi16-qi8-c", "f32-qi8-c"), spelling=["short"])
def no_bias(g: Graph, op: str, form: Form, spelling: str) -> Value:
    x, weights, _ = operands(g, op, form, batch=1)
    return layer(g, op, x, weights, *([] if spelling == "short" else [None]))


@cases(["CONV_2D"])
def bias_without_scale(g: Graph, op: str) -> Value:
    x, weights, bias = operands(g, op, Form("qi8", "qi8", per_channel=True))
    return layer(g, op, x, weights, g.constant(np.asarray(bias.values), "i32"))


@cases(["CONV_2D", "FULLY_CONNECTED"], dtype=["f32", "qi8", "qi32"])
def real_bias(g: Graph, op: str, dtype: str) -> Value:
    """A bias that cannot join integer sums: a float, a narrow integer, or one with a zero point."""
    x, weights, bias = operands(g, op, Form("qi8", "qi8"))
    return layer(g, op, x, weights, g.random_constant(quantized(dtype, 0.02, 40), bias.shape or (), (-1, 1)))


@cases(LAYERS, form=forms("f32"), activation=["RELU", "RELU6", "RELU_N1_TO_1"])
@cases(INTEGER_LAYERS, form=forms("qi8-c", "qu8", "qi16-qi8-c", "f32-qi8-c"), activation=["RELU6", "RELU_N1_TO_1"])
@cases(["CONV_2D", "FULLY_CONNECTED"], form=forms("f32", "qi8-c"), activation=["TANH"])
@cases(["FULLY_CONNECTED"], form=forms("f32-qi8-c"), activation=["TANH", "SIGN_BIT"])
def fused(g: Graph, op: str, form: Form, activation: str) -> Value:
    x, weights, bias = operands(g, op, form, between=(-6, 6))
    return layer(g, op, x, weights, bias, fused_activation_function=activation)


@cases(LAYERS, form=forms("f32"))
@cases(INTEGER_LAYERS, form=forms("qi8-c", "qu8"))
def weights_as_inputs(g: Graph, op: str, form: Form) -> Value:
    """Both calls have their own weights and bias, so nothing that is derived from them may be kept."""
    x, weights, bias = operands(g, op, form, batch=1)
    given_weights = g.input(weights.type, weights.shape or ())
    given_bias = g.input(bias.type, values=bias.values)
    g.call()
    g.call(x.values, g.random(weights.type, weights.shape or ()), -np.asarray(bias.values))
    return layer(g, op, x, given_weights, given_bias)


@cases(["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"], form=forms("qi8-c"))
def shared_weights(g: Graph, op: str, form: Form) -> list[Value]:
    """Three operators use the same weights and bias, with another activation or another output scale."""
    x, weights, bias = operands(g, op, form, batch=1)
    out = g.type(form.x, (-7, 7))
    return [
        layer(g, op, x, weights, bias, out=out),
        layer(g, op, x, weights, bias, out=out, fused_activation_function="RELU"),
        layer(g, op, x, weights, bias, out=g.type(form.x, (-3, 9))),
    ]


@cases(["CONV_2D", "DEPTHWISE_CONV_2D", "CONV_3D", "FULLY_CONNECTED"], form=forms("f32"))
@cases(["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"], form=forms("qi8-c"))
def dynamic_sizes(g: Graph, op: str, form: Form) -> Value:
    rank = spatial_rank(op)
    x, weights, bias = operands(g, op, form, batch=1, dynamic=range(rank + 1))
    g.call()
    g.call(g.random(x.type, (3, *(2, 1, 5)[3 - rank :], (x.shape or ())[-1])))
    return layer(g, op, x, weights, bias)


@cases(LAYERS, form=forms("f32"))
@cases(INTEGER_LAYERS, form=forms("qi8-c", "f32-qi8-c"))
def empty_batch(g: Graph, op: str, form: Form) -> Value:
    return layer(g, op, *operands(g, op, form, batch=0))


@cases(LAYERS)
def not_finite(g: Graph, op: str) -> Value:
    """An infinity or a NaN reaches only the outputs whose sums hold it."""
    ones = (1,) * spatial_rank(op)
    x = g.input("f32", values=np.reshape([1, np.inf, -np.inf, np.nan, -2], (5, *ones, 1)))
    weights = g.constant(np.reshape([2, 0, -3], weights_shape(op, 1, 3, ones)[0]), "f32")
    return layer(g, op, x, weights, g.bias(x, weights, size=3))


@rejects(LAYERS, InvalidModelError, "values for", form=forms("f32"), size=[1])
@rejects(INTEGER_LAYERS, InvalidModelError, "values for", form=forms("qi8"), size=[1, 12])
def wrong_bias_size(g: Graph, op: str, form: Form, size: int) -> Value:
    x, weights, _ = operands(g, op, form)
    return layer(g, op, x, weights, g.bias(x, weights, size=size))


@rejects(LAYERS, InvalidModelError, "the weights must have rank", form=forms("f32"))
@rejects(INTEGER_LAYERS, InvalidModelError, "the weights must have rank", form=forms("qi8", "f32-qi8"))
def wrong_weights_rank(g: Graph, op: str, form: Form) -> Value:
    x, weights, bias = operands(g, op, form)
    return layer(g, op, x, g.weights(form.weights, (*(weights.shape or ()), 1)), bias)


@rejects(INTEGER_LAYERS, InvalidModelError, "need a scale")
def weights_without_scale(g: Graph, op: str) -> Value:
    return layer(g, op, *operands(g, op, Form("f32", "i8")))
