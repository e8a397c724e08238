"""Operators that add a border to a tensor."""

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.tensor_types import EVERY_TYPE
from circle_ref.errors import InvalidModelError


@cases("PAD", dtype=EVERY_TYPE)
def each_type(g: Graph, dtype: str) -> Value:
    return g.op("PAD", g.input(dtype, (2, 3)), g.constant([[1, 0], [2, 1]]))


@cases("PAD", dtype=["qi8"])
def differing_scales(g: Graph, dtype: str) -> Value:
    return g.op("PAD", g.input(dtype, (2, 3)), g.constant([[1, 0], [2, 1]]), out_range=3)


@rejects("PAD", InvalidModelError, "must not be negative")
def negative(g: Graph) -> Value:
    return g.op("PAD", g.input("f32", (3,)), g.constant([[1, -1]]))
