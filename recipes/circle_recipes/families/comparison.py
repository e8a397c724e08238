"""Comparisons."""

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.families.arithmetic import all_pairs
from circle_recipes.families.broadcasting import COMPARISONS, EQUALITIES, ORDERINGS, pairwise
from circle_recipes.tensor_types import COMPLEXES, NUMBERS, QUANTIZED
from circle_ref.errors import InvalidModelError


@cases(ORDERINGS, dtype=NUMBERS)
@cases(EQUALITIES, dtype=[*NUMBERS, "bool", "str"])
def each_type(g: Graph, op: str, dtype: str) -> Value:
    return pairwise(g, op, dtype, (5, 7), (5, 7))


@cases(EQUALITIES, dtype=COMPLEXES)
def complex_parts(g: Graph, op: str, dtype: str) -> Value:
    x, y = g.input(dtype, values=[1 + 2j, 1 - 2j, 2j, 1]), g.input(dtype, values=[1 + 2j] * 4)
    return g.op(op, x, y, out="bool")


@cases(EQUALITIES)
def strings_broadcast(g: Graph, op: str) -> Value:
    x = g.input("str", values=[[b""], [b"a"], [b"ab"], [b"a\0b"]])
    return g.op(op, x, g.constant([b"a", b"a\0c", b"A", b"", b"a\0b"], "str"), out="bool")


@cases(COMPARISONS)
def not_finite(g: Graph, op: str) -> Value:
    values = [-np.inf, -0.0, 0, 1, np.inf, np.nan]
    return g.op(op, *all_pairs(g, "f32", values, values), out="bool")


@cases(COMPARISONS)
def beyond_float64(g: Graph, op: str) -> Value:
    values = [-(2**63), 2**53, 2**53 + 1, 2**63 - 1]
    return g.op(op, *all_pairs(g, "i64", values, values), out="bool")


def _steps(g: Graph, op: str, dtype: str, first_scale: float, second_scale: float) -> Value:
    """Every pair of a few stored values around two different zero points."""
    first, second = {"qi8": (-20, 7), "qu8": (100, 135), "qi16": (0, 0)}[dtype]
    x = g.input(quantized(dtype, first_scale, first), values=np.arange(-4, 5).reshape(-1, 1) + first)
    y = g.input(quantized(dtype, second_scale, second), values=np.arange(-3, 4) + second)
    return g.op(op, x, y, out="bool")


@cases(COMPARISONS, dtype=QUANTIZED)
def shared_scale(g: Graph, op: str, dtype: str) -> Value:
    return _steps(g, op, dtype, 0.03, 0.03)


@cases(COMPARISONS, dtype=QUANTIZED)
def differing_scales(g: Graph, op: str, dtype: str) -> Value:
    return _steps(g, op, dtype, 0.25, 0.5)


@cases(COMPARISONS, dtype=QUANTIZED)
def closer_than_a_256th(g: Graph, op: str, dtype: str) -> Value:
    return _steps(g, op, dtype, 2**-10, 2**-10)


@cases(COMPARISONS)
def scale_just_below_one(g: Graph, op: str) -> Value:
    return _steps(g, op, "qi8", 0.9999, 0.9998)


@cases(COMPARISONS, scales=[(1, 0.9999), (0.9999, 1), (3, 2)])
def scale_from_one_up(g: Graph, op: str, scales: tuple[float, float]) -> Value:
    return _steps(g, op, "qi8", *scales)


@rejects(COMPARISONS, InvalidModelError, "mix the types")
def mixed_types(g: Graph, op: str) -> Value:
    return g.op(op, g.input("f32", (3,)), g.input("i32", (3,)), out="bool")


@rejects(ORDERINGS, InvalidModelError, "not defined for types", dtype=["str", "c64"])
def no_order(g: Graph, op: str, dtype: str) -> Value:
    return pairwise(g, op, dtype, (3,), (3,))


@rejects(["EQUAL"], InvalidModelError, "it gives BOOL")
def float_output(g: Graph, op: str) -> Value:
    return g.op(op, g.input("f32", (3,)), g.input("f32", (3,)))
