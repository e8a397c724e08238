"""What all elementwise operators with two operands share: their shapes, and the agreement of their types."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Type, Value, cases, rejects
from circle_recipes.tensor_types import Range
from circle_ref.errors import InvalidModelError, LimitError
from circle_ref.model.graph import Shape

BASIC = ["ADD", "SUB", "MUL", "DIV"]
EQUALITIES = ["EQUAL", "NOT_EQUAL"]
ORDERINGS = ["LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
COMPARISONS = EQUALITIES + ORDERINGS
DIVISIONS = ["DIV", "FLOOR_DIV", "FLOOR_MOD"]
EXTREMES = ["MAXIMUM", "MINIMUM"]

_USUAL_TYPES = {"LOGICAL_AND": "bool", "LOGICAL_OR": "bool", "BITWISE_XOR": "i32", "RIGHT_SHIFT": "i32"}
_WITH_INTEGER_KERNELS = [*BASIC, "SQUARED_DIFFERENCE", *COMPARISONS]
_ALL = [*_WITH_INTEGER_KERNELS, *EXTREMES, "FLOOR_DIV", "FLOOR_MOD", "POW", "ATAN2", *_USUAL_TYPES]


def divisor(g: Graph, dtype: str | Type, shape: Shape, between: Range = (-4, 4)) -> Value:
    """An input with no zeros."""
    type = g.type(dtype, between)
    values = g.random(type, shape, between)
    return g.input(type, values=np.where(values == type.zero_point, values + 1, values))


def pairwise(g: Graph, op: str, dtype: str | None, first: Shape, second: Shape, **options: Any) -> Value:
    """The operator on random operands inside its domain, with an output range that suits it."""
    dtype = dtype or _USUAL_TYPES.get(op, "f32")
    if op in COMPARISONS:
        return g.op(op, _few_values(g, dtype, first), _few_values(g, dtype, second), out="bool")
    if op == "POW":
        return g.op(op, g.input(dtype, first, (0.25, 3)), g.input(dtype, second, (0, 4)), out_range=(0, 40))
    x = g.input(dtype, first)
    if op in DIVISIONS:
        y = divisor(g, dtype, second, (-9, 9) if dtype[0] in "iu" else (-2, 2))
    else:
        y = g.input(dtype, second, (0, 5) if op == "RIGHT_SHIFT" else None)
    return g.op(op, x, y, out_range=4, **options)


def _few_values(g: Graph, dtype: str, shape: Shape) -> Value:
    """An input drawn from so few values that many pairs are equal."""
    if dtype[0] in "qsc" or dtype == "bool":
        return g.input(dtype, shape)
    return g.input(dtype, values=g.random("i32", shape, (0 if dtype[0] == "u" else -2, 2)))


@cases(_ALL, shapes={"both": ((2, 1, 5), (3, 1)), "scalar_first": ((), (2, 7)), "scalar_second": ((2, 7), ())})
def broadcast(g: Graph, op: str, shapes: tuple[Shape, Shape]) -> Value:
    return pairwise(g, op, None, *shapes)


@cases(
    _WITH_INTEGER_KERNELS, shapes={"crossed": ((2, 1, 5), (3, 1)), "channels": ((1, 2, 3, 5), (5,)), "rank_0": ((), ())}
)
def quantized_broadcast(g: Graph, op: str, shapes: tuple[Shape, Shape]) -> Value:
    return pairwise(g, op, "qi8", *shapes)


@cases(_ALL)
def rank_0(g: Graph, op: str) -> Value:
    return pairwise(g, op, None, (), ())


@cases(_ALL)
def empty(g: Graph, op: str) -> Value:
    return pairwise(g, op, None, (2, 0, 3), (2, 0, 3))


@cases(BASIC, dtype=["f32", "qi8"])
def empty_broadcast(g: Graph, op: str, dtype: str) -> Value:
    return pairwise(g, op, dtype, (2, 1, 3), (0, 3))


@cases([op for op in _ALL if op != "ATAN2"])
def high_rank(g: Graph, op: str) -> Value:
    return pairwise(g, op, None, (2, 1, 3, 1, 2, 1), (2, 1, 1, 1, 2))


@cases([*BASIC, *EXTREMES], dtype=["f32", "qi8"])
def constant_operand(g: Graph, op: str, dtype: str) -> Value:
    type = g.type(dtype)
    return g.op(op, g.input(type, (2, 3, 5)), g.random_constant(type, (5,), (0.5, 1.5)))


@cases([*BASIC, "MAXIMUM", "LESS"])
def dynamic_batch(g: Graph, op: str) -> Value:
    x, y = g.input("f32", (3, 4), dynamic=[0]), g.random_constant("f32", (4,))
    g.call()
    g.call(g.random("f32", (2, 4)))
    return g.op(op, x, y, out="bool" if op == "LESS" else None)


@rejects(_ALL, InvalidModelError, "do not broadcast")
def unequal_sizes(g: Graph, op: str) -> Value:
    return pairwise(g, op, None, (2, 3), (2,))


@rejects(_WITH_INTEGER_KERNELS, InvalidModelError, "do not broadcast")
def quantized_unequal_sizes(g: Graph, op: str) -> Value:
    return pairwise(g, op, "qi8", (2, 3), (2,))


@rejects(["ADD", "LESS"], LimitError, "over the limit")
def huge_broadcast(g: Graph, op: str) -> Value:
    return pairwise(g, op, "i8", (2**16, 1), (2**16,))


@rejects([*BASIC, *EXTREMES, "BITWISE_XOR", "RIGHT_SHIFT"], InvalidModelError, "mix the types")
def mixed_types(g: Graph, op: str) -> Value:
    return g.op(op, g.input("i32", (3,)), g.input("i16", (3,), (1, 5)))
