"""StableHLO's arithmetic and bitwise operators."""

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.families.stablehlo.parts import SPECIAL_FLOATS, TENSOR_TYPES, hlo
from circle_recipes.tensor_types import COMPLEXES, INTEGERS, NUMBERS
from circle_ref.errors import InvalidModelError, UndefinedResultError

ARITHMETIC = hlo("ADD", "SUBTRACT", "MULTIPLY", "DIVIDE", "REMAINDER", "POWER", "MAXIMUM", "MINIMUM")
ALL = [*ARITHMETIC, *hlo("AND", "OR", "SHIFT_LEFT")]


@cases(hlo("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"), dtype=TENSOR_TYPES)
@cases(hlo("SUBTRACT"), dtype=NUMBERS + COMPLEXES)
@cases(hlo("AND", "OR"), dtype=[*INTEGERS, "bool"])
def each_type(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(dtype, (3, 4)), g.input(dtype, (3, 4)))


@cases(hlo("DIVIDE", "POWER"), dtype=NUMBERS + COMPLEXES)
@cases(hlo("REMAINDER"), dtype=NUMBERS)
@cases(hlo("SHIFT_LEFT"), dtype=INTEGERS)
def positive_right_side(g: Graph, op: str, dtype: str) -> Value:
    is_real_power = op == "STABLEHLO_POWER" and dtype not in INTEGERS
    x = g.input(dtype, (3, 4), (0.2, 2) if is_real_power else None)
    return g.op(op, x, g.input(dtype, (3, 4), (1, 7) if dtype in INTEGERS else (0.3, 2)))


@cases(ARITHMETIC)
def special_values(g: Graph, op: str) -> Value:
    x, y = np.meshgrid(SPECIAL_FLOATS, SPECIAL_FLOATS)
    return g.op(op, g.input("f32", values=x), g.input("f32", values=y))


@cases(hlo("ADD", "MAXIMUM"), shape=[(), (2, 0, 3), (2, 1, 2, 1, 3, 1, 2)])
def edge_shape(g: Graph, op: str, shape: tuple[int, ...]) -> Value:
    return g.op(op, g.input("f32", shape), g.random_constant("f32", shape))


@cases(hlo("ADD", "SUBTRACT", "MULTIPLY"), dtype=["i8", "u64"])
def wrapping(g: Graph, op: str, dtype: str) -> Value:
    whole = (-(2**64), 2**64)
    return g.op(op, g.input(dtype, (8,), whole), g.input(dtype, (8,), whole))


@cases(hlo("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"))
def differing_scales(g: Graph, op: str) -> Value:
    return g.op(op, g.input("qi8", (3, 4)), g.input("qi8", (3, 4), (-1, 3)), out_range=4)


@cases(hlo("MAXIMUM", "MINIMUM"))
def same_scale(g: Graph, op: str) -> Value:
    dtype = quantized("qi8", 0.25, 3)
    return g.op(op, g.input(dtype, (3, 4)), g.input(dtype, (3, 4)))


@cases(hlo("DIVIDE", "REMAINDER"), dtype=["i32", "f32"])
def each_sign(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(dtype, values=[7, -7, 7, -7, -6, 0]), g.input(dtype, values=[3, 3, -3, -3, 3, -3]))


@cases(hlo("DIVIDE", "REMAINDER"))
def extreme_integers(g: Graph, op: str) -> Value:
    x = g.input("i64", values=[-(2**63), -(2**63), 2**63 - 1, 2**63 - 1])
    return g.op(op, x, g.input("i64", values=[-1, 3, 10, -(2**63)]))


@cases("STABLEHLO_POWER")
def integer_exponents(g: Graph) -> Value:
    x, y = np.meshgrid([-128, -2, -1, 1, 2], [-128, -3, -2, -1, 0, 1, 127])
    return g.op("STABLEHLO_POWER", g.input("i8", values=x), g.input("i8", values=y))


@cases("STABLEHLO_POWER")
def powers_of_zero(g: Graph) -> Value:
    return g.op("STABLEHLO_POWER", g.input("i32", values=[0, 0]), g.input("i32", values=[0, 1]))


@cases("STABLEHLO_SHIFT_LEFT", counts={"inside": [0, 1, 30, 31], "outside": [-1, 32, 33, 64]})
def extreme_counts(g: Graph, counts: list[int]) -> Value:
    return g.op("STABLEHLO_SHIFT_LEFT", g.input("i32", values=[3, -3, 3, 3]), g.input("i32", values=counts))


@rejects(ALL, InvalidModelError, "must have the same shape")
def scalar_right_side(g: Graph, op: str) -> Value:
    return g.op(op, g.input("i32", (3,)), g.constant(2), out_shape=(3,))


@rejects("STABLEHLO_ADD", InvalidModelError, "must have the same shape")
def broadcast(g: Graph) -> Value:
    return g.op("STABLEHLO_ADD", g.input("f32", (2, 3)), g.input("f32", (3,)))


@rejects(hlo("DIVIDE", "REMAINDER"), UndefinedResultError, "division by zero")
def by_zero(g: Graph, op: str) -> Value:
    return g.op(op, g.input("i32", (2,)), g.constant([1, 0]))


@rejects("STABLEHLO_POWER", UndefinedResultError, "no negative power")
def reciprocal_of_zero(g: Graph) -> Value:
    return g.op("STABLEHLO_POWER", g.constant([2, 0]), g.input("i32", values=[1, -1]))


@rejects(ALL, InvalidModelError, "must have the same shape")
def stretched_right_side(g: Graph, op: str) -> Value:
    dtype = "f32" if op in ARITHMETIC else "i32"
    return g.op(op, g.input(dtype, (2, 3)), g.input(dtype, (3,)), out_shape=(2, 3))
