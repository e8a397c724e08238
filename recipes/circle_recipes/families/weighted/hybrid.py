"""A float input with quantized weights."""

import numpy as np

from circle_recipes import Graph, Value, cases, quantized
from circle_recipes.families.weighted.layers import (
    CONVOLUTIONS_2D,
    INTEGER_LAYERS,
    Form,
    forms,
    layer,
    operands,
    spatial_rank,
    weights_shape,
)

ROWS = {
    "zeros": [[0, 0, 0, 0], [1, -2, 0.3, 0.7]],
    "one_sign": [[1, 2, 3, 4.7], [-1, -2, -3, -4.7]],
    "distant_ranges": [[1e-6, -2.3e-6, 3e-7, 0], [1e6, 2.3e6, -3e5, 0]],
    "symmetric_ties": [[127, 0.5, 1.5, 2.5], [-127, -0.5, -1.5, -2.5]],
    "asymmetric_ties": [[-100, 155, 0.5, 28.5], [-200, 55, -0.5, -72.5]],
    "zero_point_ties": [[-100.5, 154.5, 1, 2], [-200.5, 54.5, 1, 2], [-127.5, 127.5, 1, 2]],
}


@cases(INTEGER_LAYERS, form=forms("f32-qi8-c"))
@cases(["CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED"], form=forms("f32-qi8"))
@cases(["CONV_2D", "FULLY_CONNECTED"], form=forms("f32-qi4", "f32-qi4-c"))
@cases(["FULLY_CONNECTED"], form=forms("f32-qi2", "f32-qi2-c"))
def hybrid(g: Graph, op: str, form: Form) -> Value:
    return layer(g, op, *operands(g, op, form))


@cases(["FULLY_CONNECTED"], form=forms("f32-qi8", "f32-qi8-c", "f32-qi4-c"))
def hybrid_asymmetric(g: Graph, op: str, form: Form) -> Value:
    return layer(g, op, *operands(g, op, form, between=(-1, 3)), asymmetric_quantize_inputs=True)


@cases(["FULLY_CONNECTED"], rows=ROWS, asymmetric=[False, True])
def hybrid_rows(g: Graph, op: str, rows: list[list[float]], asymmetric: bool) -> Value:
    """The weights are the identity, so the output is the input as it was quantized."""
    weights = g.constant(np.eye(4), quantized("qi8", 1))
    return layer(g, op, g.input("f32", values=rows), weights, None, asymmetric_quantize_inputs=asymmetric)


@cases(["FULLY_CONNECTED"], asymmetric=[False, True])
def hybrid_not_finite(g: Graph, op: str, asymmetric: bool) -> Value:
    x = g.input("f32", values=np.array([[1, np.inf, 2], [1, np.nan, 2], [1, -3, 2]]))
    return layer(g, op, x, g.weights("qi8", (4, 3)), None, asymmetric_quantize_inputs=asymmetric)


@cases(CONVOLUTIONS_2D)
def hybrid_distant_images(g: Graph, op: str) -> Value:
    """Each image has its own scale, which all its pixels share."""
    x = g.input("f32", values=g.random("f32", (3, 3, 2, 2), (-1, 3)) * np.reshape([0.01, 0, 50], (3, 1, 1, 1)))
    shape, axis = weights_shape(op, 2, 4, (2, 3))
    weights = g.weights("qi8", shape, axis=axis)
    return layer(g, op, x, weights, g.bias(x, weights, size=4))


@cases(["CONV_2D"], groups=[1, 2])
def hybrid_equal_scales(g: Graph, op: str, groups: int) -> Value:
    x = g.input("f32", (2, 3, 2, 3 * groups), (-1, 3))
    weights = g.random_constant(quantized("qi8", [0.01] * 4), (4, 2, 2, 3))
    return layer(g, op, x, weights, g.bias(x, weights))


@cases(["CONV_2D", "FULLY_CONNECTED"])
def hybrid_int8_spelled_uint8(g: Graph, op: str) -> Value:
    x, weights, bias = operands(g, op, Form("f32", "qi8"))
    return layer(g, op, x, g.constant(np.asarray(weights.values).view(np.uint8), quantized("qu8", 0.01)), bias)


@cases(INTEGER_LAYERS, form=forms("f32-qi16-c", "f32-qu8-c", "f32-qu4-c"))
@cases(["DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"], form=forms("f32-qi4-c"))
@cases(["FULLY_CONNECTED"], form=forms("f32-qu8", "f32-qu4"))
def weights_only(g: Graph, op: str, form: Form) -> Value:
    """No hybrid kernel takes these weights, so they are dequantized and the input is left as it is."""
    return layer(g, op, *operands(g, op, form, batch=1))


@cases(["CONV_2D", "FULLY_CONNECTED"])
def weights_only_with_zero_point(g: Graph, op: str) -> Value:
    ones = (1,) * spatial_rank(op)
    x, weights = g.input("f32", (3, *ones, 5)), g.random_constant(quantized("qi8", 0.01, 30), (4, *ones, 5))
    return layer(g, op, x, weights, g.bias(x, weights))


@cases(["CONV_2D", "FULLY_CONNECTED"], arithmetic=["luci", "real"], form=forms("f32-qi4-c"))
def named_weights_only(g: Graph, op: str, arithmetic: str, form: Form) -> Value:
    g.arithmetic = arithmetic
    return layer(g, op, *operands(g, op, form, batch=1))


@cases("BATCH_MATMUL")
def hybrid_weights_with_two_batch_axes(g: Graph) -> Value:
    x, weights = g.input("f32", (2, 4), (-1, 3)), g.weights("qi8", (2, 3, 4, 5))
    return g.op("BATCH_MATMUL", x, weights, asymmetric_quantize_inputs=True)


@cases("DEPTHWISE_CONV_2D")
def hybrid_with_one_scale(g: Graph) -> Value:
    x, weights = g.input("f32", (1, 3, 4, 2)), g.weights("qi8", (1, 2, 2, 2))
    bias = g.bias(x, weights, size=2)
    return g.op("DEPTHWISE_CONV_2D", x, weights, bias, padding="VALID", stride_h=1, stride_w=1, depth_multiplier=1)


@cases("FULLY_CONNECTED")
def hybrid_least_weight(g: Graph) -> Value:
    """Converters stop at -127."""
    weights = g.constant([[-128] * 32, [-127] * 32], quantized("qi8", 2**-7))
    return g.op("FULLY_CONNECTED", g.input("f32", (1, 32)), weights, None)
