"""SOFTMAX and LOG_SOFTMAX."""

import math

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.sweeps import centered, limits, zero_to_one
from circle_recipes.tensor_types import FLOATS, QUANTIZED, Type
from circle_ref.errors import InvalidModelError

_BOTH = ["SOFTMAX", "LOG_SOFTMAX"]
_EIGHT_BIT = ["qi8", "qu8"]


def _apply(g: Graph, op: str, x: Value, beta: float = 1, out: Type | None = None) -> Value:
    """The operator, by default with the output quantization that TFLite prescribes."""
    label = x.type.label
    if op == "SOFTMAX":
        return g.op(op, x, out=out or (zero_to_one(label) if label in QUANTIZED else label), beta=beta)
    return g.op(op, x, out=out or (quantized(label, 1 / 16, limits(label)[1]) if label in _EIGHT_BIT else label))


@cases(_BOTH, dtype=FLOATS)
def floats(g: Graph, op: str, dtype: str) -> Value:
    return _apply(g, op, g.input(dtype, (3, 7), (-4, 4)))


@cases(_BOTH, dtype=["f32", "qi8"], shape=[(6,), (4, 1), (0, 3), (3, 0), (2, 1, 3, 2, 5), (1, 250)])
def shapes(g: Graph, op: str, dtype: str, shape: tuple[int, ...]) -> Value:
    return _apply(g, op, g.input(dtype, shape, (-4, 4)))


@cases(_BOTH)
def dynamic_shape(g: Graph, op: str) -> Value:
    x = g.input("f32", (2, 3), dynamic=[0, 1])
    g.call()
    g.call(g.random("f32", (3, 5)))
    return _apply(g, op, x)


@cases(_BOTH)
def large_inputs(g: Graph, op: str) -> Value:
    return _apply(g, op, g.input("f32", values=[[1e3, 1001, 999], [-1e3, -1002, -1001], [1e30, 0, -1e30]]))


@cases(_BOTH)
def masked(g: Graph, op: str) -> Value:
    return _apply(g, op, g.input("f32", values=[[0.5, -math.inf, 2], [-math.inf, 1, -math.inf], [1, -3e38, 2]]))


@cases(_BOTH)
def not_finite(g: Graph, op: str) -> Value:
    return _apply(g, op, g.input("f32", values=[[1, math.nan], [math.inf, 1], [-math.inf, -math.inf], [1.0, 2.0]]))


@cases("SOFTMAX", dtype=["f32", *QUANTIZED], beta=[0.0, 0.3, 2.5, -1.5])
def temperature(g: Graph, dtype: str, beta: float) -> Value:
    return _apply(g, "SOFTMAX", g.input(dtype, (4, 7), (-3, 3)), beta)


@cases("SOFTMAX")
def negative_beta_on_large_inputs(g: Graph) -> Value:
    return _apply(g, "SOFTMAX", g.input("f32", values=[900, 0, 1]), -1)


@cases(_BOTH, dtype=_EIGHT_BIT, scale=[0.002, 0.03, 1 / 16, 0.124, 0.126, 0.4, 3, 40])
def every_difference(g: Graph, op: str, dtype: str, scale: float) -> Value:
    least, greatest = limits(dtype)
    pairs = [[value, greatest] for value in range(least, greatest + 1)]
    return _apply(g, op, g.input(centered(dtype, scale), values=pairs))


@cases("SOFTMAX", scale=[0.00003, 10 / 65535, 2**-12, 0.002])
def every_int16_difference(g: Graph, scale: float) -> Value:
    pairs = np.stack([np.arange(-32768, 32768), np.full(65536, 32767)], axis=1)
    return _apply(g, "SOFTMAX", g.input(quantized("qi16", scale), values=pairs))


@cases(_BOTH, dtype=_EIGHT_BIT, depth=[3, 10, 61])
@cases(["SOFTMAX"], dtype=["qi16"], depth=[3, 10, 61])
def many_rows(g: Graph, op: str, dtype: str, depth: int) -> Value:
    return _apply(g, op, g.input(dtype, (6000 // depth, depth), (-3, 5)))


@cases("SOFTMAX", dtype=_EIGHT_BIT, depth=[2, 9], limit=[1, 12])
def int16_output(g: Graph, dtype: str, depth: int, limit: float) -> Value:
    x = g.input(dtype, (2000, depth), (-limit, limit))
    return _apply(g, "SOFTMAX", x, out=quantized("qi16", 2**-16, -32768))


@cases(_BOTH, depth=[2, 511, 512, 5000])
def flat_row(g: Graph, op: str, depth: int) -> Value:
    return _apply(g, op, g.input(quantized("qi8", 0.1), values=np.full((1, depth), 5)))


@cases(_BOTH, exponent=[-25, -26])
def tiny_scale(g: Graph, op: str, exponent: int) -> Value:
    return _apply(g, op, g.input(quantized("qi8", 2.0**exponent), (2, 5)))


@cases("SOFTMAX", dtype=["qu8", "qi16"], depth=[2, 10])
def one_output_scale(g: Graph, dtype: str, depth: int) -> Value:
    """ONE's quantizer lets the greatest stored value stand for 1."""
    return _apply(g, "SOFTMAX", g.input(dtype, (40, depth), (-5, 5)), 1.3, quantized(dtype, 1 / limits(dtype)[1]))


@cases("SOFTMAX", depth=[6, 10], beta=[0.0, 1.0])
def float_table_ties(g: Graph, depth: int, beta: float) -> Value:
    """255 steps shared equally end in a half, so the order of the float32 steps decides."""
    x = g.input(quantized("qu8", 0.1), values=np.full((1, depth), 9))
    return _apply(g, "SOFTMAX", x, beta, quantized("qu8", 1 / 255))


@cases("SOFTMAX")
def uniform_int16(g: Graph) -> Value:
    return _apply(g, "SOFTMAX", g.input("qi16", (2, 3)), beta=0)


@cases("SOFTMAX", steps=[255.7, 255.8, 256.2, 256.3])
def nearly_prescribed_scale(g: Graph, steps: float) -> Value:
    return _apply(g, "SOFTMAX", g.input("qi8", (60, 2), (-4, 4)), out=quantized("qi8", 1 / steps, -128))


@cases(_BOTH, dtype=QUANTIZED)
def other_output_range(g: Graph, op: str, dtype: str) -> Value:
    return _apply(g, op, g.input(dtype, (4, 6)), out=g.type(dtype, (-6, 2)))


@cases(_BOTH, dtype=_EIGHT_BIT)
def float_table(g: Graph, op: str, dtype: str) -> Value:
    """The two forms of SOFTMAX differ in about one value in 50,000, so this needs many rows."""
    g.arithmetic = "luci"
    return _apply(g, op, g.input(centered(dtype, 0.125), (20000, 3)))


@cases("SOFTMAX")
def float32_tables(g: Graph) -> Value:
    g.arithmetic = "micro"
    return _apply(g, "SOFTMAX", g.input("qi16", (4000, 3), (-3, 3)))


@rejects(_BOTH, InvalidModelError, "rank 1 or more", dtype=["f32", "qi8"])
def scalar(g: Graph, op: str, dtype: str) -> Value:
    return _apply(g, op, g.input(dtype, ()))
