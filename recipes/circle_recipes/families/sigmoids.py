"""Quantized LOGISTIC and TANH. Their float cases are in one_operand.py."""

from circle_recipes import Graph, Value, cases, quantized
from circle_recipes.sweeps import SPANS, centered, every_value, minus_one_to_one, zero_to_one
from circle_recipes.tensor_types import QUANTIZED, Range

_OUTPUT = {"LOGISTIC": zero_to_one, "TANH": minus_one_to_one}
_BOTH = list(_OUTPUT)


@cases(_BOTH, dtype=QUANTIZED, span=SPANS | {"saturated": (-300, 200)})
def sweep(g: Graph, op: str, dtype: str, span: Range) -> Value:
    return g.op(op, every_value(g, dtype, span), out=_OUTPUT[op](dtype))


@cases(_BOTH, dtype=["qi8", "qu8"], exponent=[-8, -6, -4])
def power_of_two(g: Graph, op: str, dtype: str, exponent: int) -> Value:
    return g.op(op, every_value(g, centered(dtype, 2.0**exponent)), out=_OUTPUT[op](dtype))


@cases(_BOTH, exponent=[-32, -13, -12, -11, -10, 1])
def int16_power_of_two(g: Graph, op: str, exponent: int) -> Value:
    return g.op(op, every_value(g, quantized("qi16", 2.0**exponent)), out=_OUTPUT[op]("qi16"))


@cases(_BOTH, exponent=[-12.0011, -12.0009, -11.9991, -10.9991, -10.9989])
def int16_near_power_of_two(g: Graph, op: str, exponent: float) -> Value:
    return g.op(op, every_value(g, quantized("qi16", round(2.0**exponent, 10))), out=_OUTPUT[op]("qi16"))


@cases(_BOTH)
def int16_huge_scale(g: Graph, op: str) -> Value:
    return g.op(op, g.input(quantized("qi16", 1e20), values=[-32768, -1, 0, 1, 32767]), out=_OUTPUT[op]("qi16"))


@cases(_BOTH, dtype=QUANTIZED)
def other_output_scale(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(dtype, (40,), (-4, 4)), out_range=(-0.7, 1.3))


@cases(_BOTH, dtype=QUANTIZED, shape=[(), (2, 0)])
def quantized_edge_shapes(g: Graph, op: str, dtype: str, shape: tuple[int, ...]) -> Value:
    return g.op(op, g.input(dtype, shape), out=_OUTPUT[op](dtype))


@cases(_BOTH, scale=[2**-8, 2**-6, 0.013, 0.07, 0.13, 0.6, 4.1, 8.5])
def fixed_point(g: Graph, op: str, scale: float) -> Value:
    g.arithmetic = "micro"
    return g.op(op, every_value(g, quantized("qi8", scale, -7)), out=_OUTPUT[op]("qi8"))
