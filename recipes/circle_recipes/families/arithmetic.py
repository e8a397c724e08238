"""Arithmetic on two broadcast operands."""

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.tensor_types import COMPLEXES, NUMBERS, QUANTIZED
from circle_ref.errors import InvalidModelError


@cases(["MUL"], dtype=NUMBERS + COMPLEXES + QUANTIZED)
def broadcast(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(dtype, (2, 1, 5)), g.input(dtype, (3, 1)), out_range=4)


@cases(["MUL"], dtype=["f32", "qi8"], activation=["RELU", "RELU6", "RELU_N1_TO_1"])
def fused(g: Graph, op: str, dtype: str, activation: str) -> Value:
    x, y = g.input(dtype, (3, 7), (-4, 4)), g.input(dtype, (3, 7), (-4, 4))
    return g.op(op, x, y, out_range=12, fused_activation_function=activation)


@cases("MUL", dtype=["qi8", "qi16"])
def ties(g: Graph, dtype: str) -> Value:
    x, one = g.input(quantized(dtype, 1), values=range(-16, 17)), g.constant(1, quantized(dtype, 1))
    return g.op("MUL", x, one, out=quantized(dtype, 4))


@rejects(["MUL"], InvalidModelError, "do not broadcast")
def unequal_sizes(g: Graph, op: str) -> Value:
    return g.op(op, g.input("f32", (2, 3)), g.input("f32", (2,)))
