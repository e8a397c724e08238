"""Operators that choose elements by a condition."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.moved_types import in_each_type, operand, special_floats
from circle_recipes.tensor_types import COMPLEXES, NUMBERS, Type, quantized
from circle_ref.errors import InvalidModelError
from circle_ref.model.graph import Shape


@in_each_type("SELECT")
def typical_select(g: Graph, dtype: Type, out: Type) -> Value:
    condition = g.input("bool", values=[[1, 0, 0], [0, 1, 1]])
    return g.op("SELECT", condition, operand(g, dtype, (2, 3)), operand(g, dtype, (2, 3)), out=out)


@in_each_type("SELECT_V2")
def typical_select_v2(g: Graph, dtype: Type, out: Type) -> Value:
    condition = g.input("bool", values=[1, 0, 1])
    return g.op("SELECT_V2", condition, operand(g, dtype, (2, 3)), operand(g, dtype, (2, 1)), out=out)


@cases(["SELECT", "SELECT_V2"], condition={"true": True, "false": False, "vector": [True, False, True]})
def low_rank_condition(g: Graph, op: str, condition: Any) -> Value:
    """On a square, only the values show that SELECT chooses rows where SELECT_V2 chooses columns."""
    return g.op(op, g.input("bool", values=condition), g.input("f32", (3, 3)), g.input("f32", (3, 3)), out="f32")


@cases(
    "SELECT",
    shapes={
        "scalars": [(), (), ()],
        "single_elements": [(1, 1), (), (1,)],
        "first_axis": [(4,), (4, 2, 3), (4, 2, 3)],
        "empty": [(0, 2)] * 3,
        "rank_6": [(2, 1, 2, 1, 3, 2)] * 3,
    },
)
@rejects(
    "SELECT",
    InvalidModelError,
    "y must have shape",
    shapes={"stretched_y": [(2,), (2,), (1,)], "long_y": [(), (), (2,)]},
)
@rejects(
    "SELECT",
    InvalidModelError,
    "does not fit",
    shapes={"last_axis": [(3,), (2, 3), (2, 3)], "two_axes": [(2, 3), (2, 3, 1), (2, 3, 1)], "long": [(2,), (), ()]},
)
def operand_shapes(g: Graph, shapes: list[Shape]) -> Value:
    return g.op("SELECT", g.input("bool", shapes[0]), g.input("f32", shapes[1]), g.input("f32", shapes[2]), out="f32")


@cases(
    "SELECT_V2",
    shapes={
        "same": [(2, 5)] * 3,
        "scalars": [(), (), ()],
        "scalar_choices": [(2, 5), (), ()],
        "one_axis_each": [(4, 1, 1), (3, 1), (2,)],
        "empty": [(0, 1), (3,), ()],
        "rank_5": [(2, 1, 3, 1, 2), (2, 1, 2, 1), (3, 1, 1)],
        "rank_6": [(2, 1, 2, 1, 3, 1), (2, 1, 1, 1, 2), ()],
    },
)
@rejects(
    "SELECT_V2",
    InvalidModelError,
    "do not broadcast",
    shapes={"first_axis": [(2,), (2, 3), ()], "choices": [(), (2,), (3,)]},
)
def broadcast(g: Graph, shapes: list[Shape]) -> Value:
    condition, x, y = g.input("bool", shapes[0]), g.input("f32", shapes[1]), g.input("f32", shapes[2])
    return g.op("SELECT_V2", condition, x, y, out="f32")


@cases(["SELECT", "SELECT_V2"])
def special_values(g: Graph, op: str) -> Value:
    """NaN on the side that is not chosen must leave no trace."""
    condition = g.input("bool", values=[[0, 0, 1], [1, 1, 1]])
    return g.op(op, condition, special_floats(g), g.input("f32", (2, 3)), out="f32")


@rejects(["SELECT", "SELECT_V2"], InvalidModelError, "condition must be bool", condition=["i32"], y=["f32"])
@rejects(["SELECT", "SELECT_V2"], InvalidModelError, "mix the types", condition=["bool"], y=["i32"])
def wrong_types(g: Graph, op: str, condition: str, y: str) -> Value:
    return g.op(op, g.input(condition, (2,)), g.input("f32", (2,)), g.input(y, (2,)), out="f32")


@cases("WHERE", dtype=[*NUMBERS, *COMPLEXES, "bool"])
def each_type(g: Graph, dtype: str) -> Value:
    return g.op("WHERE", g.input(dtype, values=[[0, 3, 0], [1, 0, 100]]), out="i64")


@cases("WHERE", shape=[(7,), (2, 3, 4), (2, 1, 2, 1, 3), (0, 2)])
def coordinates(g: Graph, shape: Shape) -> Value:
    return g.op("WHERE", g.input("bool", shape), out="i64")


@cases("WHERE", values={"all_zero": [0, 0], "special": [-0.0, np.nan, -np.inf, 0, -1], "scalar": 1})
def floats(g: Graph, values: Any) -> Value:
    return g.op("WHERE", g.input("f32", values=values), out="i64")


@cases("WHERE", zero_point=[0, 3])
def quantized_zeros(g: Graph, zero_point: int) -> Value:
    return g.op("WHERE", g.input(quantized("qi8", 0.5, zero_point), values=[0, 3, -1]), out="i64")


@rejects("WHERE", InvalidModelError, "it gives INT64")
def narrow_result(g: Graph) -> Value:
    return g.op("WHERE", g.input("bool", (3,)), out="i32")
