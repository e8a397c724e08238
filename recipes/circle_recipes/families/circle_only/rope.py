"""ROPE. The tables are random, so that no two of their elements can be confused."""

import math

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.tensor_types import FLOATS, QUANTIZED
from circle_ref.errors import InvalidModelError
from circle_ref.model.graph import Shape

_MODES = ["GPT_NEOX", "GPT_J"]


def _rope(g: Graph, x: Value, table: Shape, mode: str = "GPT_NEOX") -> Value:
    sin, cos = (g.random_constant(x.type.label, table, (-1, 1)) for _ in range(2))
    return g.op("ROPE", x, sin, cos, out_range=3, mode=mode)


@cases("ROPE", dtype=FLOATS + QUANTIZED)
def each_type(g: Graph, dtype: str) -> Value:
    return _rope(g, g.input(dtype, (1, 2, 3, 8)), (1, 1, 1, 8))


@cases("ROPE", mode=_MODES, shape=[(2, 3, 1, 6), (1, 2, 3, 2), (1, 1, 1, 80), (1, 2, 0, 4)])
def one_row(g: Graph, mode: str, shape: Shape) -> Value:
    return _rope(g, g.input("f32", shape), (1, 1, 1, shape[-1]), mode)


@cases("ROPE", mode=_MODES, table=[(1, 1, 4, 6), (2, 1, 4, 6), (1, 3, 1, 6), (2, 3, 4, 6)])
def several_rows(g: Graph, mode: str, table: Shape) -> Value:
    return _rope(g, g.input("f32", (2, 3, 4, 6)), table, mode)


@cases("ROPE", shape=[(4,), (3, 4), (2, 1, 2, 3, 4)])
def other_rank(g: Graph, shape: Shape) -> Value:
    return _rope(g, g.input("f32", shape), shape[-2:])


@cases("ROPE")
def computed_tables(g: Graph) -> Value:
    return g.op("ROPE", g.input("f32", (1, 2, 3, 4)), g.input("f32", (1, 1, 1, 4)), g.input("f32", (1, 1, 1, 4)))


@cases("ROPE")
def not_finite(g: Graph) -> Value:
    return _rope(g, g.input("f32", values=[[[[math.inf, 1, 2, 3], [1, 2, 3, math.nan]]]]), (1, 1, 1, 4))


@rejects("ROPE", InvalidModelError, "must be even", shape=[(1, 1, 2, 5), ()])
def odd_size(g: Graph, shape: Shape) -> Value:
    return _rope(g, g.input("f32", shape), shape)


@rejects("ROPE", InvalidModelError, "must have the last size of x", at=[0, 1], table=[(2,), (1,), (), (2, 1, 3, 4)])
def table_shape(g: Graph, at: int, table: Shape) -> Value:
    x = g.input("f32", (1, 2, 3, 4))
    return g.op("ROPE", x, *(g.input("f32", table if each == at else (4,)) for each in range(2)))


@rejects("ROPE", InvalidModelError, "do not broadcast")
def more_rows_than_positions(g: Graph) -> Value:
    return _rope(g, g.input("f32", (1, 2, 3, 4)), (1, 1, 5, 4))
