"""Elementwise StableHLO operators that compare and choose."""

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.stablehlo.parts import SPECIAL_FLOATS, TENSOR_TYPES, compared, hlo, selected
from circle_recipes.tensor_types import FLOATS, QUANTIZED
from circle_ref.errors import InvalidModelError

DIRECTIONS = ("EQ", "NE", "GE", "GT", "LE", "LT")


def in_each_direction(g: Graph, x: Value, y: Value, order: str) -> list[Value]:
    return [compared(g, x, direction, y, order) for direction in DIRECTIONS]


@cases("STABLEHLO_COMPARE", dtype=TENSOR_TYPES + QUANTIZED)
def each_type(g: Graph, dtype: str) -> list[Value]:
    order = "UNSIGNED" if dtype == "bool" else {"i": "SIGNED", "u": "UNSIGNED"}.get(dtype[0], "FLOAT")
    return in_each_direction(g, g.input(dtype, (2, 4), (-2, 2)), g.input(dtype, (2, 4), (-2, 2)), order)


@cases("STABLEHLO_COMPARE", dtype=["f32"], order=["NOTYPE", "FLOAT"])
@cases("STABLEHLO_COMPARE", dtype=FLOATS, order=["FLOAT_TOTAL_ORDER"])
def special_values(g: Graph, dtype: str, order: str) -> list[Value]:
    values = [np.copysign(np.nan, -1), *SPECIAL_FLOATS]
    x, y = np.meshgrid(values, values)
    return in_each_direction(g, g.input(dtype, values=x), g.input(dtype, values=y), order)


@cases("STABLEHLO_COMPARE")
def equal_real_parts(g: Graph) -> list[Value]:
    return in_each_direction(g, g.input("c64", values=[1, 1 + 1j, 1 + 2j]), g.constant([1 + 1j] * 3, "c64"), "FLOAT")


@cases("STABLEHLO_COMPARE", direction=["EQ", "NE"])
def complex_equality(g: Graph, direction: str) -> Value:
    return compared(g, g.input("c64", values=[1, 1j, 1 + 1j]), direction, g.constant([1 + 1j] * 3, "c64"))


@rejects("STABLEHLO_COMPARE", InvalidModelError, "compare_type must be", dtype=["u8", "f32", "bool"], order=["SIGNED"])
@rejects(
    "STABLEHLO_COMPARE", InvalidModelError, "compare_type must be", dtype=["i8", "c64"], order=["FLOAT_TOTAL_ORDER"]
)
def unfitting_order(g: Graph, dtype: str, order: str) -> Value:
    return compared(g, g.input(dtype, (2,)), "LT", g.input(dtype, (2,)), order)


@rejects("STABLEHLO_COMPARE", InvalidModelError, "cannot compare")
def mixed_types(g: Graph) -> Value:
    return compared(g, g.input("i32", (2,)), "LT", g.input("i64", (2,)))


@rejects("STABLEHLO_COMPARE", InvalidModelError, "must have the same shape")
def broadcast(g: Graph) -> Value:
    return compared(g, g.input("i32", (2,)), "LT", g.input("i32", (1,)))


@cases(hlo("MAXIMUM", "MINIMUM"))
def signed_zeros(g: Graph, op: str) -> Value:
    zeros = g.op(op, g.input("f32", values=[0.0, 0.0, -0.0, -0.0]), g.input("f32", values=[0.0, -0.0, 0.0, -0.0]))
    return g.op("STABLEHLO_DIVIDE", g.constant([1] * 4, "f32"), zeros)


@cases(hlo("MAXIMUM", "MINIMUM"))
def complex_ties(g: Graph, op: str) -> Value:
    return g.op(op, g.input("c64", values=[1, 1 + 1j, 1 + 2j]), g.constant([1 + 1j] * 3, "c64"))


@cases("STABLEHLO_CLAMP", dtype=TENSOR_TYPES)
def crossing_limits(g: Graph, dtype: str) -> Value:
    return g.op("STABLEHLO_CLAMP", *(g.input(dtype, (3, 4)) for _ in range(3)))


@cases("STABLEHLO_CLAMP")
def scalar_limits(g: Graph) -> Value:
    x = g.input("f32", values=SPECIAL_FLOATS)
    return g.op("STABLEHLO_CLAMP", g.constant(-1, "f32"), x, g.constant(0.5, "f32"), out_shape=x.shape)


@rejects("STABLEHLO_CLAMP", InvalidModelError, "must have the same shape")
def short_limit(g: Graph) -> Value:
    return g.op("STABLEHLO_CLAMP", g.input("f32"), g.input("f32", (2, 3)), g.input("f32", (3,)))


@cases("STABLEHLO_SELECT", dtype=[*TENSOR_TYPES, "qi8"])
def mixed_condition(g: Graph, dtype: str) -> Value:
    return selected(g, g.input("bool", (3, 4)), g.input(dtype, (3, 4)), g.input(dtype, (3, 4)))


@cases("STABLEHLO_SELECT", condition=[False, True])
def scalar_condition(g: Graph, condition: bool) -> Value:
    return selected(g, g.input("bool", values=condition), g.input("f32", (2, 3)), g.input("f32", (2, 3)))


@rejects("STABLEHLO_SELECT", InvalidModelError, "must have the same shape", dtype=["bool"], shape=[(3,)])
@rejects("STABLEHLO_SELECT", InvalidModelError, "must be bool", dtype=["i32"], shape=[(2, 3)])
def bad_condition(g: Graph, dtype: str, shape: tuple[int, ...]) -> Value:
    return selected(g, g.input(dtype, shape), g.input("f32", (2, 3)), g.input("f32", (2, 3)))
