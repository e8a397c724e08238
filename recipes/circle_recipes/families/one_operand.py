"""What all elementwise operators on one operand share: float types, edge shapes, special values and refusals."""

import math

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.tensor_types import FLOATS, Range
from circle_ref.errors import InvalidModelError

_OPERATORS = [
    *("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "LEAKY_RELU", "ELU", "GELU", "HARD_SWISH", "LOGISTIC", "TANH"),
    *("ABS", "NEG", "SIGN", "SQUARE", "SQRT", "RSQRT", "EXP", "LOG", "SIN", "COS", "FLOOR", "CEIL", "ROUND"),
]


def _domain(op: str) -> Range:
    return (0.01, 8) if op in ("SQRT", "RSQRT", "LOG") else (-8, 8)


def _apply(g: Graph, op: str, x: Value) -> Value:
    return g.op(op, x, alpha=0.3) if op == "LEAKY_RELU" else g.op(op, x)


@cases(_OPERATORS, dtype=FLOATS)
def floats(g: Graph, op: str, dtype: str) -> Value:
    return _apply(g, op, g.input(dtype, (3, 11), _domain(op)))


@cases(_OPERATORS, shape=[(), (2, 0, 3), (2, 1, 3, 1, 2, 2)])
def edge_shapes(g: Graph, op: str, shape: tuple[int, ...]) -> Value:
    return _apply(g, op, g.input("f32", shape, _domain(op)))


@cases(_OPERATORS)
def dynamic_shape(g: Graph, op: str) -> Value:
    x = g.input("f32", (3, 2), _domain(op), dynamic=[0])
    g.call()
    g.call(g.random("f32", (5, 2), _domain(op)))
    return _apply(g, op, x)


@cases(_OPERATORS)
def landmarks(g: Graph, op: str) -> Value:
    sizes = [0.0, 1e-20, 1e-4, 0.49999997, 0.5, 1, 1.5, 2.5, 3, 6, 6.5, 20, 80]
    return _apply(g, op, g.input("f32", values=[sizes, [-size for size in sizes]]))


@cases(_OPERATORS)
def not_finite(g: Graph, op: str) -> Value:
    return _apply(g, op, g.input("f32", values=[math.inf, -math.inf, math.nan, 2]))


@rejects(_OPERATORS, InvalidModelError, "not defined for types")
def boolean(g: Graph, op: str) -> Value:
    return _apply(g, op, g.input("bool", (3,)))
