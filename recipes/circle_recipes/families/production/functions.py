"""Elementwise operators of one operand: activations, and conversions between types."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Type, Value, cases, pairwise, quantized
from circle_recipes.families.production.data import MAIN, features, spanning
from circle_recipes.sweeps import minus_one_to_one, zero_to_one
from circle_recipes.tensor_types import Range
from circle_ref.model.graph import Shape

_FUNCTIONS: dict[str, tuple[Range, Range]] = {
    "RELU": ((-2, 6), (0, 6)),
    "RELU6": ((-1, 7), (0, 6)),
    "RELU_N1_TO_1": ((-1.3, 1.4), (-1, 1)),
    "LEAKY_RELU": ((-5, 3), (-1, 3)),
    "HARD_SWISH": ((-4, 6), (-0.375, 6)),
    "GELU": ((-3, 4), (-0.17, 4)),
    "ELU": ((-3, 3), (-1, 3)),
    "LOGISTIC": ((-6, 5), (0, 1)),
    "TANH": ((-2.5, 3), (-1, 1)),
    "EXP": ((-2, 1.5), (0, 4.5)),
    "ABS": ((-3, 2), (0, 3)),
    "RSQRT": ((0.2, 4), (0, 2.3)),
    "SQRT": ((0.01, 9), (0, 3)),
    "LOG": ((0.1, 9), (-2.4, 2.2)),
    **dict.fromkeys(["NEG", "SQUARE", "SIN", "COS", "FLOOR", "CEIL", "ROUND"], ((-20.0, 20.0), (0.0, 0.0))),
}
"""The range of each function's input, and that of its results where it has a quantized form."""
_LENGTHS = [(1, 31), (2, 64), (1, 3, 5, 67)]


def unary(g: Graph, op: str, dtype: str, shape: Shape) -> Value:
    between, results = _FUNCTIONS[op]
    fixed = {"LOGISTIC": zero_to_one, "TANH": minus_one_to_one}.get(op)
    out = fixed(dtype) if fixed and dtype != "f32" else g.type(dtype, results)
    options: dict[str, Any] = {"alpha": 0.2} if op == "LEAKY_RELU" else {}
    return g.op(op, g.input(dtype, shape, between), out=out, **options)


@cases(list(_FUNCTIONS)[:12], dtype=MAIN, shape=_LENGTHS)
@cases(list(_FUNCTIONS)[12:], dtype=["f32"], shape=_LENGTHS[2:])
@cases(["RELU", "RELU6", "LEAKY_RELU", "LOGISTIC", "TANH"], dtype=["qu8", "qi16"], shape=_LENGTHS[2:])
@cases(["RELU6", "LOGISTIC"], dtype=MAIN, shape=[(1, 66001)])
@cases(["HARD_SWISH"], dtype=["qu8"], shape=_LENGTHS[2:])
def vector_tails(g: Graph, op: str, dtype: str, shape: Shape) -> Value:
    """Whole vectors, and vectors with a tail."""
    return unary(g, op, dtype, shape)


@cases(["LOGISTIC", "TANH", "GELU", "ELU", "HARD_SWISH"])
def outliers(g: Graph, op: str) -> Value:
    """A few values in each vector lie beyond where an approximation holds, or an exponential overflows."""
    x = g.random("f32", (4, 67), (-3, 3)) * np.resize([1, 1, 4, 1, 1, 1, 1, 10, 1, 1, 60], (4, 67))
    return g.op(op, g.input("f32", values=x))


@cases("GELU", dtype=MAIN)
def approximated_vectors(g: Graph, dtype: str) -> Value:
    """The approximation by tanh, over many vectors."""
    return g.op("GELU", g.input(dtype, _LENGTHS[2], (-3, 4)), out_range=(-0.17, 4), approximate=True)


@cases(["QUANTIZE"], out=["qi8", "qu8", "qi16"])
@cases(["ROUND"], out=["f32"])
def ties_in_vectors(g: Graph, op: str, out: str) -> Value:
    """Halves in whole vectors, where a processor's own rounding may differ from that of the scalar tail."""
    halves = g.stream.integers((3, 67), -240, 240) / 2
    return g.op(op, g.input("f32", values=halves), out=quantized(out, 1, {"qi8": -3, "qu8": 131}.get(out, 0)))


_CONVERSIONS = [("f32", "qi8"), ("f32", "qu8"), ("f32", "qi16"), ("qi8", "qi8"), ("qu8", "qi8"), ("qi8", "qu8")]
_CONVERSIONS += [("qu8", "qu8"), ("qi8", "qi16"), ("qi16", "qi8"), ("qi16", "qi16")]


@pairwise("QUANTIZE", types=_CONVERSIONS, narrowing=[0.3, 1.2], shape=_LENGTHS, zero=["least", "middle", "high"])
def conversions(g: Graph, types: tuple[str, str], narrowing: float, shape: Shape, zero: str) -> Value:
    """Quantizing and requantizing many vectors, into a wider range and into one that clips a little."""
    zero = "middle" if "qi16" in types else zero
    return g.op("QUANTIZE", features(g, types[0], shape, zero=zero), out=spanning(g, types[1], 4 / narrowing, zero)[0])


@cases("QUANTIZE", types=[("qi8", "qu8"), ("qu8", "qi8")], shape=_LENGTHS[1:])
def sign_change(g: Graph, types: tuple[str, str], shape: Shape) -> Value:
    """Between int8 and uint8 at one scale, which kernels do by flipping the top bit."""
    x = features(g, types[0], shape)
    return g.op(
        "QUANTIZE", x, out=quantized(types[1], x.type.scale, x.type.zero_point + (128 if types[1] == "qu8" else -128))
    )


@cases("QUANTIZE", dtype=["qi8", "qu8"], scales=[(0.05, 0.08), (0.03, 0.04), (0.07, 0.056), (0.1, 0.12)])
def decimal_scales(g: Graph, dtype: str, scales: Range) -> Value:
    """Scales whose ratio lands on ties in float32 but not in float64, or the other way round."""
    first, second = (quantized(dtype, scale, 128 * (dtype == "qu8")) for scale in scales)
    return g.op("QUANTIZE", g.input(first, (4, 256)), out=second)


@pairwise("DEQUANTIZE", dtype=["qi8", "qu8", "qi16", "f16"], shape=_LENGTHS, zero=["least", "high", "greatest"])
def restored(g: Graph, dtype: str, shape: Shape, zero: str) -> Value:
    """Dequantizing many vectors, with zero points up to both ends of the type."""
    return g.op("DEQUANTIZE", features(g, dtype, shape, zero=zero), out="f32")


@cases("DEQUANTIZE", dtype=["qi8", "qi4"], axis=[0, 3])
def restored_weights(g: Graph, dtype: str, axis: int) -> Value:
    """Weights with a scale for each of many channels."""
    return g.op("DEQUANTIZE", g.weights(dtype, (19, 3, 3, 35), axis=axis), out="f32")


@cases("CAST", types=[("f32", "i32"), ("i32", "f32"), ("u8", "f32"), ("f32", "u8"), ("i64", "i32"), ("i32", "i64")])
def many_vectors(g: Graph, types: tuple[str, str]) -> Value:
    """The casts that networks hold, over many vectors and a tail."""
    x, result = g.input(types[0], (3, 5, 67), (0, 255) if "u8" in types else (-9000, 9000)), Type(types[1])
    return g.op("CAST", x, out=result, in_data_type=x.type.name, out_data_type=result.name)
