"""Arithmetic on floats and plain integers."""

from collections.abc import Sequence

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.families.broadcasting import BASIC, EXTREMES, pairwise
from circle_recipes.tensor_types import COMPLEXES, FLOATS, NUMBERS, QUANTIZED
from circle_ref.errors import InvalidModelError, UndefinedResultError

_RING = ["ADD", "SUB", "MUL"]
CLAMPS = ["RELU", "RELU6", "RELU_N1_TO_1"]


def all_pairs(g: Graph, dtype: str, first: Sequence[float], second: Sequence[float]) -> tuple[Value, Value]:
    """Two inputs of one shape that pair each value of the first list with each of the second."""
    x, y = np.meshgrid(first, second, indexing="ij")
    return g.input(dtype, values=x), g.input(dtype, values=y)


@cases(_RING, dtype=NUMBERS + COMPLEXES + QUANTIZED)
@cases(["SQUARED_DIFFERENCE", "POW"], dtype=NUMBERS + QUANTIZED)
@cases(["ATAN2"], dtype=[*FLOATS, "qi8"])
@cases(EXTREMES, dtype=NUMBERS)
def each_type(g: Graph, op: str, dtype: str) -> Value:
    return pairwise(g, op, dtype, (3, 7), (3, 7))


@cases(["ADD", "MUL"])
def truth_values(g: Graph, op: str) -> Value:
    return g.op(op, *all_pairs(g, "bool", [False, True], [False, True]))


@cases(BASIC, dtype=["f32", "i32"], activation=CLAMPS)
def fused(g: Graph, op: str, dtype: str, activation: str) -> Value:
    x, y = all_pairs(g, dtype, [-9, -1.25, 0, 0.25, 2.5, 8], [-3, 1, 1.5])
    return g.op(op, x, y, fused_activation_function=activation)


@cases(BASIC, dtype=["f32", "qi8"])
def fused_tanh(g: Graph, op: str, dtype: str) -> Value:
    return pairwise(g, op, dtype, (3, 5), (3, 5), fused_activation_function="TANH")


@rejects(["ADD"], InvalidModelError, "integers have no fused TANH")
def fused_tanh_of_integers(g: Graph, op: str) -> Value:
    return pairwise(g, op, "i32", (3,), (3,), fused_activation_function="TANH")


@rejects(["MUL"], InvalidModelError, "complex numbers have no RELU")
def fused_complex(g: Graph, op: str) -> Value:
    return pairwise(g, op, "c64", (3,), (3,), fused_activation_function="RELU")


@cases([*BASIC, "SQUARED_DIFFERENCE", "POW", "ATAN2"])
def not_finite(g: Graph, op: str) -> Value:
    values = [-np.inf, -2, -0.0, 0, 0.5, 1, np.inf, np.nan]
    return g.op(op, *all_pairs(g, "f32", values, values))


@cases(_RING)
def float_overflow(g: Graph, op: str) -> Value:
    return g.op(op, *all_pairs(g, "f32", [-3e38, 3e38], [-2e38, 1, 2e38]))


@cases(["ADD", "SUB"], dtype={"f32": ("f32", 2.0**-24), "f16": ("f16", 2.0**-11)})
def float_ties(g: Graph, op: str, dtype: tuple[str, float]) -> Value:
    label, half_step = dtype
    return g.op(op, *all_pairs(g, label, [1.5, 1.5 + 2 * half_step], [half_step, -half_step, 3 * half_step]))


@cases(_RING, dtype=["i16", "i32", "i64"])
@cases(["SQUARED_DIFFERENCE"], dtype=["i32"])
def wraps_around(g: Graph, op: str, dtype: str) -> Value:
    limits = np.iinfo(g.type(dtype).dtype)
    return g.op(op, *all_pairs(g, dtype, [limits.min, -3, limits.max], [limits.min, -1, 2, limits.max]))


@cases("POW")
def negative_base(g: Graph) -> Value:
    return g.op("POW", *all_pairs(g, "f32", [-2.5, -1, -0.5], [-3, -2, -0.5, 0, 1, 1.5, 2, 3]))


@cases("POW", exponent=[2, 3, 17])
def constant_exponent(g: Graph, exponent: int) -> Value:
    return g.op("POW", g.input("f32", (3, 7)), g.constant(exponent, "f32"))


@cases("POW")
def greatest_integers(g: Graph) -> Value:
    x = g.input("i32", values=[2, -2, 46340, -1290, 0, 0, 1, -1, -1])
    return g.op("POW", x, g.input("i32", values=[30, 31, 2, 3, 0, 5, 2**31 - 1, 2**31 - 1, 2**31 - 2]))


@rejects("POW", UndefinedResultError, "does not fit in int32", operands=[(2, 31), (-2, 32), (46341, 2), (3, 5000)])
def integer_overflow(g: Graph, operands: tuple[int, int]) -> Value:
    return g.op("POW", *all_pairs(g, "i32", [1, operands[0]], [1, operands[1]]))


@rejects("POW", UndefinedResultError, "must not be negative")
def negative_integer_exponent(g: Graph) -> Value:
    return g.op("POW", *all_pairs(g, "i32", [1], [2, -1]))


@cases(EXTREMES, dtype=QUANTIZED)
def shared_scale(g: Graph, op: str, dtype: str) -> Value:
    type = g.type(dtype)
    return g.op(op, g.input(type, (3, 7)), g.input(type, (7,)))


@cases(EXTREMES, dtype=QUANTIZED)
def differing_scales(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(dtype, (3, 7), (-1, 3)), g.input(dtype, (3, 7), (-3, 2)), out_range=4)


@cases(EXTREMES)
def infinities(g: Graph, op: str) -> Value:
    return g.op(op, *all_pairs(g, "f32", [-np.inf, 1, np.inf], [-np.inf, 2, np.inf]))


@cases(EXTREMES)
def nan(g: Graph, op: str) -> Value:
    return g.op(op, *all_pairs(g, "f32", [1, np.nan], [2, np.nan]))


@cases("ADD_N", dtype=NUMBERS + QUANTIZED)
def three_operands(g: Graph, dtype: str) -> Value:
    return g.op("ADD_N", *(g.input(dtype, (3, 5)) for _ in range(3)), out_range=6)


@cases("ADD_N", count=[1, 2, 9])
def operand_count(g: Graph, count: int) -> Value:
    return g.op("ADD_N", *(g.input("f32", (2, 3)) for _ in range(count)))


@cases("ADD_N", shape=[(), (2, 0), (2, 1, 3, 1, 2, 2)])
def repeated_and_constant(g: Graph, shape: tuple[int, ...]) -> Value:
    x = g.input("i32", shape)
    return g.op("ADD_N", x, g.random_constant("i32", shape), x)


@rejects("ADD_N", InvalidModelError, "every operand must have shape [2, 3]")
def no_broadcasting(g: Graph) -> Value:
    return g.op("ADD_N", g.input("f32", (2, 3)), g.input("f32", (2, 3)), g.input("f32", (3,)))


@cases(_RING)
def per_channel_constant(g: Graph, op: str) -> Value:
    constant = g.constant([-100, 40, 127], quantized("qi8", [0.01, 0.03, 0.002]))
    return g.op(op, g.input("qi8", (4, 3)), constant, out_range=4)


@cases("ATAN2")
def stretches_its_first_operand(g: Graph) -> Value:
    return g.op("ATAN2", g.input("f32", (2, 1)), g.input("f32", (2, 3)))


@cases("MUL", activation=CLAMPS)
def fused_unsigned(g: Graph, activation: str) -> Value:
    return g.op("MUL", *all_pairs(g, "u32", [0, 1, 7], [1]), fused_activation_function=activation)
