"""Sorting with a comparator subgraph."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.families.stablehlo.parts import (
    SPECIAL_FLOATS,
    TENSOR_TYPES,
    compared,
    reducer,
    roundabout,
    scalar_inputs,
    selected,
)
from circle_recipes.tensor_types import QUANTIZED
from circle_ref.errors import InvalidModelError, UndefinedResultError


def sorted_by_first(
    g: Graph, *inputs: Value, dimension: int = 0, direction: str = "LT", order: str = "NOTYPE"
) -> list[Value]:
    body = g.subgraph()
    former, latter, *_ = scalar_inputs(body, [each.type for each in inputs for _ in range(2)])
    return sorted_by(g, body.returns(compared(body, former, direction, latter, order)), *inputs, dimension=dimension)


def sorted_by(g: Graph, comparator: int, *inputs: Value, dimension: int = 0) -> list[Value]:
    out = [each.type for each in inputs]
    options: dict[str, Any] = {"dimension": dimension, "is_stable": True, "comparator_subgraph_index": comparator}
    return g.ops("STABLEHLO_SORT", *inputs, out=out, **options)


@cases("STABLEHLO_SORT", dtype=TENSOR_TYPES + QUANTIZED)
def each_type(g: Graph, dtype: str) -> list[Value]:
    return sorted_by_first(g, g.input(dtype, (7,)))


@cases("STABLEHLO_SORT", dimension=[-3, 1, -1, 2])
@rejects("STABLEHLO_SORT", InvalidModelError, "out of range", dimension=[-4, 3])
def axis(g: Graph, dimension: int) -> list[Value]:
    return sorted_by_first(g, g.input("f32", (2, 3, 5)), dimension=dimension)


@cases("STABLEHLO_SORT", length=[0, 1, 2, 16, 37], direction=["LT", "GT"])
def stable(g: Graph, length: int, direction: str) -> list[Value]:
    return sorted_by_first(g, g.input("i8", (length,), (0, 4)), g.constant(np.arange(length)), direction=direction)


@cases("STABLEHLO_SORT")
def total_order(g: Graph) -> list[Value]:
    x = g.input("f32", values=[*SPECIAL_FLOATS[::-1], np.copysign(np.nan, -1)])
    return sorted_by_first(g, x, g.constant(np.arange(8)), order="FLOAT_TOTAL_ORDER")


@cases("STABLEHLO_SORT", is_elementwise=[True, False])
def two_keys(g: Graph, is_elementwise: bool) -> list[Value]:
    body = g.subgraph()
    major, other_major, minor, other_minor = scalar_inputs(body, ["i32", "i32", "f32", "f32"])
    is_tie = compared(body, major, "EQ", other_major)
    result = selected(body, is_tie, compared(body, minor, "GT", other_minor), compared(body, major, "LT", other_major))
    comparator = body.returns(result if is_elementwise else roundabout(body, result))
    return sorted_by(g, comparator, g.input("i32", (6, 2), (0, 2)), g.input("f32", (6, 2)))


@rejects("STABLEHLO_SORT", UndefinedResultError, "not a consistent order")
def nan_among_floats(g: Graph) -> list[Value]:
    return sorted_by_first(g, g.input("f32", values=[3, np.nan, 1, 2, np.nan, 0, 5, np.nan]))


@rejects("STABLEHLO_SORT", InvalidModelError, "must have the same shape")
def differing_shapes(g: Graph) -> list[Value]:
    return sorted_by_first(g, g.input("f32", (3,)), g.input("f32", (4,)))


@rejects("STABLEHLO_SORT", InvalidModelError, "must have one scale")
def scale_for_each_element(g: Graph) -> list[Value]:
    return sorted_by_first(g, g.input(quantized("qi8", [0.5, 1, 2]), (3,)))


@rejects("STABLEHLO_SORT", InvalidModelError, "must give (BOOL)")
def comparator_gives_numbers(g: Graph) -> list[Value]:
    return sorted_by(g, reducer(g, "STABLEHLO_SUBTRACT", "i32"), g.input("i32", (3,)))
