"""The RELU family. Float cases on one operand are in one_operand.py."""

import math

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.sweeps import SPANS, centered, every_value
from circle_recipes.tensor_types import FLOATS, QUANTIZED, Range
from circle_ref.errors import InvalidModelError

_CLAMPS = ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1"]

# Scales whose quotient in float32 sends some int16 value to the other side of a tie.
_FINE, _COARSE = 0.000133, 0.000170913


@cases(_CLAMPS, dtype=QUANTIZED, span=SPANS)
def sweep(g: Graph, op: str, dtype: str, span: Range) -> Value:
    return g.op(op, every_value(g, dtype, span), out_range=(span[0] / 2, span[1] * 0.8))


@cases(_CLAMPS, dtype=["qi8", "qu8"])
def same_quantization(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, every_value(g, dtype, (-3, 8)))


@cases(_CLAMPS, dtype=["qi8", "qi16"])
def ties(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(quantized(dtype, 1 / 16), values=range(-20, 21)), out=quantized(dtype, 1 / 4))


@cases(["RELU", "LEAKY_RELU"], arithmetic=["litert", "luci"])
def ratio_precision(g: Graph, op: str, arithmetic: str) -> Value:
    g.arithmetic = arithmetic
    x, out = every_value(g, quantized("qi16", _FINE)), quantized("qi16", _COARSE)
    return g.op(op, x, out=out, alpha=0.7) if op == "LEAKY_RELU" else g.op(op, x, out=out)


@cases(["RELU", "RELU6"], bits=[32, 64])
def plain_integers(g: Graph, op: str, bits: int) -> Value:
    """TICO writes these for `relu` and `clamp(0, 6)` on integer tensors."""
    greatest = 2 ** (bits - 1) - 1
    return g.op(op, g.input(f"i{bits}", values=[-greatest - 1, -1, 0, 1, 5, 6, 7, greatest]))


@cases("RELU6")
def six_beyond_32_bits(g: Graph) -> Value:
    return g.op("RELU6", g.input(quantized("qi16", 1e-9), (12,)), out=quantized("qi16", 2e-9))


@cases("RELU")
def int16_zero_point(g: Graph) -> Value:
    return g.op("RELU", g.input(quantized("qi16", 0.001, 300), (24,)), out=quantized("qi16", 0.0007, -20000))


@cases("LEAKY_RELU", alpha=[0.0, 1.0, 2.5, -0.5])
def slope(g: Graph, alpha: float) -> Value:
    return g.op("LEAKY_RELU", g.input("f32", (12,)), alpha=alpha)


@cases("LEAKY_RELU", dtype=QUANTIZED, alpha=[0.0, 0.01, 0.2, 1.7, -0.6])
def leaky_sweep(g: Graph, dtype: str, alpha: float) -> Value:
    return g.op("LEAKY_RELU", every_value(g, dtype, (-5, 4)), out_range=(-2, 3.5), alpha=alpha)


@cases("LEAKY_RELU", dtype=QUANTIZED, alpha=[0.5, -0.5])
def leaky_ties(g: Graph, dtype: str, alpha: float) -> Value:
    return g.op("LEAKY_RELU", every_value(g, centered(dtype, 1)), out=centered(dtype, 2), alpha=alpha)


@cases("LEAKY_RELU")
def infinite_slope(g: Graph) -> Value:
    return g.op("LEAKY_RELU", g.input(quantized("qi8", 0.5), values=[-3, -1, 0, 5]), alpha=math.inf)


@cases("PRELU", dtype=FLOATS)
def floats(g: Graph, dtype: str) -> Value:
    return g.op("PRELU", g.input(dtype, (2, 3, 5)), g.random_constant(dtype, (5,)))


def _alpha_type(dtype: str) -> str:
    return "qi8" if dtype == "qi16" else dtype


@cases("PRELU", dtype=["f32", *QUANTIZED], alpha=[(), (5,), (1, 1, 5), (3, 1, 1), (3, 2, 5), (2, 3, 2, 5)])
def broadcast(g: Graph, dtype: str, alpha: tuple[int, ...]) -> Value:
    return g.op("PRELU", g.input(dtype, (2, 3, 2, 5)), g.random_constant(_alpha_type(dtype), alpha), out_range=3)


@cases("PRELU", dtype=["f32", *QUANTIZED])
def alpha_at_run_time(g: Graph, dtype: str) -> Value:
    x, alpha = g.input(dtype, (3, 5)), g.input(_alpha_type(dtype), (5,))
    g.call()
    g.call()
    return g.op("PRELU", x, alpha, out_range=3)


@cases("PRELU", dtype=["f32", "qi8"], shape=[(), (2, 0, 3)])
def edge_shapes(g: Graph, dtype: str, shape: tuple[int, ...]) -> Value:
    return g.op("PRELU", g.input(dtype, shape, (-2, -1)), g.random_constant(dtype, shape[-1:]), out_range=4)


@cases("PRELU")
def high_rank(g: Graph) -> Value:
    return g.op("PRELU", g.input("f32", (2, 1, 3, 2, 4)), g.random_constant("f32", (3, 1, 4)))


@cases("PRELU")
def alpha_stretches_input(g: Graph) -> Value:
    return g.op("PRELU", g.input("f32", (4, 1)), g.random_constant("f32", (3,)))


@cases("PRELU")
def not_finite(g: Graph) -> Value:
    x = g.input("f32", values=[math.inf, -math.inf, math.nan, 0, 2, -2])
    return g.op("PRELU", x, g.constant([0.5, -0.5, 1, math.inf, math.nan, math.inf], "f32"))


@cases("PRELU", dtype=QUANTIZED)
def prelu_ties(g: Graph, dtype: str) -> Value:
    alpha = g.constant([3], quantized(_alpha_type(dtype), 1 / 4))
    return g.op("PRELU", every_value(g, centered(dtype, 1)), alpha, out=centered(dtype, 2))


@cases("PRELU", arithmetic=["litert", "luci"])
def prelu_ratio_precision(g: Graph, arithmetic: str) -> Value:
    g.arithmetic = arithmetic
    alpha = g.constant([77], quantized("qi8", 0.009))
    return g.op("PRELU", every_value(g, quantized("qi16", _FINE)), alpha, out=quantized("qi16", _COARSE))


@cases("PRELU", dtype=QUANTIZED, axis=[0, 2])
def per_channel_alpha(g: Graph, dtype: str, axis: int) -> Value:
    alpha = g.weights(dtype, (5,) if axis == 0 else (1, 1, 5), axis=axis)
    return g.op("PRELU", g.input(dtype, (1, 3, 4, 5)), alpha, out_range=1.8)


@cases("PRELU", zero_point=[0, 900])
def int16_alpha(g: Graph, zero_point: int) -> Value:
    alpha = g.constant([23456], quantized("qi16", 0.00003, zero_point))
    return g.op("PRELU", every_value(g, quantized("qi16", _FINE)), alpha, out=quantized("qi16", _COARSE))


@rejects("PRELU", InvalidModelError, "do not broadcast", dtype=["f32", "qi8", "qi16"])
def unequal_sizes(g: Graph, dtype: str) -> Value:
    return g.op("PRELU", g.input(dtype, (2, 3)), g.random_constant(dtype, (2,)))
