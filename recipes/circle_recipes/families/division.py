"""Quotients and remainders."""

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.arithmetic import all_pairs
from circle_recipes.families.broadcasting import DIVISIONS, pairwise
from circle_recipes.tensor_types import NUMBERS
from circle_ref.errors import UndefinedResultError

_FLOORED = ["FLOOR_DIV", "FLOOR_MOD"]
_LEAST = -(2**31)


@cases(DIVISIONS, dtype=[*NUMBERS, "qi8", "qu8", "qi16"])
def each_type(g: Graph, op: str, dtype: str) -> Value:
    return pairwise(g, op, dtype, (3, 7), (3, 7))


@cases(DIVISIONS, dtype=["f32", "i32"])
def signs(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, *all_pairs(g, dtype, [-7, -6, -1, 0, 1, 6, 7], [-3, -1, 1, 3]))


@cases(DIVISIONS)
def extreme_integers(g: Graph, op: str) -> Value:
    return g.op(op, *all_pairs(g, "i32", [_LEAST, _LEAST + 1, -5, 2**31 - 1], [_LEAST, -2, 1, 7, 2**31 - 1]))


@cases(DIVISIONS)
def next_to_overflow(g: Graph, op: str) -> Value:
    return g.op(op, g.input("i32", values=[_LEAST, _LEAST + 1]), g.input("i32", values=[1, -1]))


@cases(_FLOORED)
def nearly_whole_quotients(g: Graph, op: str) -> Value:
    return g.op(op, *all_pairs(g, "f32", [-1, 0.3, 0.9, 1, 6, -1e-9], [-0.1, 0.1, 0.3, 0.6]))


@cases(_FLOORED)
def not_finite(g: Graph, op: str) -> Value:
    values = [-np.inf, -2, 3, np.inf, np.nan]
    return g.op(op, *all_pairs(g, "f32", values, values))


@cases(DIVISIONS)
def float_by_zero(g: Graph, op: str) -> Value:
    return g.op(op, *all_pairs(g, "f32", [-1, 0, 2], [0, -0.0]))


@cases("FLOOR_MOD")
def least_by_minus_one(g: Graph) -> Value:
    return g.op("FLOOR_MOD", *all_pairs(g, "i32", [_LEAST], [-1]))


@rejects(DIVISIONS, UndefinedResultError, "division by zero")
def integer_by_zero(g: Graph, op: str) -> Value:
    return g.op(op, *all_pairs(g, "i32", [4], [2, 0]))


@rejects(["DIV", "FLOOR_DIV"], UndefinedResultError, "divided by -1 does not fit")
def overflow(g: Graph, op: str) -> Value:
    return g.op(op, *all_pairs(g, "i32", [5, _LEAST], [2, -1]))
