"""Operators that build a tensor from a few values."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.moved_types import HUGE, in_each_type, operand, special_floats
from circle_recipes.tensor_types import NUMBERS, Type
from circle_ref.errors import InvalidModelError, LimitError, UndefinedResultError
from circle_ref.model.graph import Shape


@in_each_type("FILL")
def typical_fill(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("FILL", g.constant([2, 3]), operand(g, dtype, ()), out=out)


@cases("FILL", shape=[(), (1,), (2, 0), (2, 1, 3, 1, 2, 2)], index_type=["i32", "i64"])
@rejects("FILL", InvalidModelError, "negative size", shape=[(2, -1)], index_type=["i32"])
@rejects("FILL", InvalidModelError, "must have rank 1", shape={"scalar": 2}, index_type=["i32"])
@rejects("FILL", LimitError, "over the limit", shape=[(HUGE, HUGE)], index_type=["i32"])
def shape_as_input(g: Graph, shape: Shape, index_type: str) -> Value:
    return g.op("FILL", g.input(index_type, values=shape), g.constant(-1.5, "f32"), out="f32")


@rejects("FILL", InvalidModelError, "one element")
def several_values(g: Graph) -> Value:
    return g.op("FILL", g.constant([2]), g.input("i32", (2,)))


@in_each_type("ZEROS_LIKE")
def typical_zeros_like(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("ZEROS_LIKE", operand(g, dtype, (2, 3)), out=out)


@cases("ZEROS_LIKE", shape=[(), (2, 0), (2, 1, 3, 1, 2)])
def any_shape(g: Graph, shape: Shape) -> Value:
    return g.op("ZEROS_LIKE", g.input("f32", shape))


@cases("ZEROS_LIKE")
def special_values(g: Graph) -> Value:
    return g.op("ZEROS_LIKE", special_floats(g))


@rejects("ZEROS_LIKE", InvalidModelError, "mix the types")
def changed_type(g: Graph) -> Value:
    return g.op("ZEROS_LIKE", g.input("f32", (2,)), out="i32")


@cases("RANGE", dtype=NUMBERS)
def each_type(g: Graph, dtype: str) -> Value:
    return g.op("RANGE", *(g.input(dtype, values=each) for each in (3, 20, 4)))


@cases(
    "RANGE",
    dtype=["i32", "f32"],
    steps=[(0, 6, 2), (0, 7, 2), (5, -4, -3), (5, -5, -3), (2, 2, 1), (2, 2, -1), (1, 2, 9)],
)
@cases("RANGE", dtype=["i64"], steps={"beyond_float64": (2**60 + 1, 2**60 + 8, 3)})
@cases("RANGE", dtype=["i32"], steps={"whole_type": (-HUGE, HUGE, 2**30)})
@cases("RANGE", dtype=["f32", "f64"], steps={"accumulated": (0, 3, 0.1), "count_rounds": (0.1, 0.4, 0.1)})
@cases("RANGE", dtype=["f32"], steps={"falling": (1, -1.2, -0.3), "absorbed": (2**24, 2**24 + 4, 1)})
@rejects(
    "RANGE", UndefinedResultError, "do not lead", dtype=["i32"], steps=[(0, 3, 0), (3, 0, 0), (0, 1, -1), (1, 0, 1)]
)
@rejects("RANGE", UndefinedResultError, "do not lead", dtype=["f32"], steps=[(0, np.nan, 1)])
@rejects("RANGE", UndefinedResultError, "not finite", dtype=["f32"], steps=[(0, np.inf, 1)])
@rejects("RANGE", LimitError, "over the limit", dtype=["f32", "i64"], steps=[(0, 2**40, 1)])
@rejects("RANGE", InvalidModelError, "one element", dtype=["i32"], steps={"two_limits": (0, [3, 4], 1)})
def stepping(g: Graph, dtype: str, steps: tuple[Any, ...]) -> Value:
    return g.op("RANGE", *(g.constant(each, dtype) for each in steps))


@in_each_type("ONE_HOT")
def typical_one_hot(g: Graph, dtype: Type, out: Type) -> Value:
    on, off = operand(g, dtype, ()), operand(g, dtype, ())
    if dtype.label == "bool":
        on, off = g.constant(True, dtype), g.constant(False, dtype)
    return g.op("ONE_HOT", g.input("i32", values=[2, 0]), g.constant(3), on, off, out=out, axis=-1)


@cases("ONE_HOT", shape=[(2, 3)], axis=[-1, 0, 1, 2], depth=[4])
@cases("ONE_HOT", shape=[(), (0,), (3,)], axis=[-1], depth=[0, 1, 4])
@rejects("ONE_HOT", InvalidModelError, "out of range", shape=[(3,)], axis=[2, -3], depth=[4])
@rejects("ONE_HOT", InvalidModelError, "negative size", shape=[(3,)], axis=[0], depth=[-1])
@rejects("ONE_HOT", InvalidModelError, "one element", shape=[(3,)], axis=[0], depth=[(2, 2)])
@rejects("ONE_HOT", LimitError, "over the limit", shape=[(3,)], axis=[0], depth=[HUGE])
def new_axis(g: Graph, shape: Shape, axis: int, depth: int) -> Value:
    operands = g.input("i32", shape, (0, 3)), g.input("i32", values=depth), g.constant(5), g.constant(-1)
    return g.op("ONE_HOT", *operands, axis=axis)


@cases("ONE_HOT", index_type=["i32", "i64"])
def index_out_of_range(g: Graph, index_type: str) -> Value:
    on, off = g.constant([1], "f32"), g.constant([0], "f32")
    return g.op("ONE_HOT", g.input(index_type, values=[-1, 0, 2, 3]), g.constant(3), on, off, out="f32", axis=-1)


@in_each_type("MATRIX_DIAG")
def typical_matrix_diag(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("MATRIX_DIAG", operand(g, dtype, (3,)), out=out)


@cases("MATRIX_DIAG", shape=[(1,), (2, 3), (2, 1, 3, 2), (2, 0), (0, 2)])
@rejects("MATRIX_DIAG", InvalidModelError, "at least one axis", shape=[()])
@rejects("MATRIX_DIAG", LimitError, "over the limit", shape=[(0, 2**16)])
def diagonals(g: Graph, shape: Shape) -> Value:
    return g.op("MATRIX_DIAG", g.input("f32", shape))


@in_each_type("MATRIX_SET_DIAG")
def typical_matrix_set_diag(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("MATRIX_SET_DIAG", operand(g, dtype, (3, 3)), operand(g, dtype, (3,)), out=out)


@cases("MATRIX_SET_DIAG", shape=[(3, 3), (2, 4), (4, 2), (2, 3, 3), (2, 2, 3), (2, 3, 2), (2, 1, 3, 2, 2), (2, 0, 3)])
def matrices(g: Graph, shape: Shape) -> Value:
    return g.op("MATRIX_SET_DIAG", g.input("i32", shape), g.input("i32", (*shape[:-2], min(shape[-2:])), (100, 200)))


@rejects("MATRIX_SET_DIAG", InvalidModelError, "diagonal must have shape", shape=[(2, 2, 3)], diagonal=[(2,), (2, 3)])
@rejects("MATRIX_SET_DIAG", InvalidModelError, "at least two axes", shape=[(3,)], diagonal=[(3,)])
def misfit_diagonal(g: Graph, shape: Shape, diagonal: Shape) -> Value:
    return g.op("MATRIX_SET_DIAG", g.input("f32", shape), g.input("f32", diagonal))
