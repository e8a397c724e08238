"""Reductions on floats, plain integers and truth values."""

from collections.abc import Sequence

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.tensor_types import NUMBERS, QUANTIZED
from circle_ref.errors import InvalidModelError, LimitError, UndefinedResultError
from circle_ref.model.graph import Shape

_EXTREMES = ["REDUCE_MAX", "REDUCE_MIN"]
_NUMERIC = ["SUM", "MEAN", "REDUCE_PROD", *_EXTREMES]
_LOGICAL = ["REDUCE_ANY", "REDUCE_ALL"]
_ALL = _NUMERIC + _LOGICAL


def _operand(g: Graph, op: str, shape: Shape, dtype: str | None = None) -> Value:
    """Truth values are mostly the one that leaves the result open, so that results differ."""
    if dtype == "bool" or op in _LOGICAL:
        rare = g.random("i32", shape, (0, 5)) == 0
        return g.input("bool", values=~rare if op in ("REDUCE_ALL", "REDUCE_MIN", "REDUCE_PROD") else rare)
    return g.input(dtype or "f32", shape, (-3, 3) if op == "REDUCE_PROD" else None)


@cases(["SUM", "REDUCE_PROD"], dtype=[*NUMBERS, "bool"])
@cases(["MEAN"], dtype=NUMBERS)
@cases(_EXTREMES, dtype=[*NUMBERS, *QUANTIZED, "bool"])
def each_type(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, _operand(g, op, (3, 4, 5), dtype), g.constant([1]))


@cases(_ALL, axes=[(0,), (-1,), (2, 0), (1, -2, 1), (0, 1, 2), ()], keep_dims=[False, True])
def axis_lists(g: Graph, op: str, axes: Sequence[int], keep_dims: bool) -> Value:
    return g.op(op, _operand(g, op, (2, 3, 4)), g.constant(axes), keep_dims=keep_dims)


@cases(_ALL)
def axes_at_run_time(g: Graph, op: str) -> Value:
    x, axes = _operand(g, op, (2, 3, 4)), g.input("i32", values=[0])
    g.call()
    g.call(x.values, np.array([-1], np.int32))
    return g.op(op, x, axes)


@cases(["SUM", "MEAN"], axes={"scalar": (-3, "i32"), "matrix": ([[0], [2]], "i32"), "int64": ([1], "i64")})
def axes_tensor(g: Graph, op: str, axes: tuple[list[int], str]) -> Value:
    return g.op(op, _operand(g, op, (2, 3, 4)), g.constant(*axes))


@cases(_ALL, axes=[(), (0,)])
def rank_0(g: Graph, op: str, axes: Sequence[int]) -> Value:
    return g.op(op, _operand(g, op, ()), g.constant(axes), keep_dims=True)


@cases(_ALL)
def high_rank(g: Graph, op: str) -> Value:
    return g.op(op, _operand(g, op, (2, 1, 3, 2, 1, 2, 2)), g.constant([5, 2, 4]))


@cases(_ALL, axis=[1, 2])
def empty(g: Graph, op: str, axis: int) -> Value:
    return g.op(op, _operand(g, op, (2, 0, 3)), g.constant([axis]))


@cases(["SUM", "REDUCE_PROD", *_EXTREMES], dtype=["i32", "bool"])
@cases(_EXTREMES, dtype=["qi8"])
def identity(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(dtype, (2, 0)), g.constant([1]))


@cases(_NUMERIC)
def infinities(g: Graph, op: str) -> Value:
    x = g.input("f32", values=[[1, np.inf], [-np.inf, 0], [np.inf, -np.inf], [-np.inf, -np.inf], [np.inf, np.inf]])
    return g.op(op, x, g.constant([1]))


@cases(_NUMERIC)
def nan(g: Graph, op: str) -> Value:
    return g.op(op, g.input("f32", values=[[np.nan, 1, 2], [1, np.nan, 2], [1, 2, np.nan]]), g.constant([1]))


@cases(["SUM", "MEAN"])
def many_terms(g: Graph, op: str) -> Value:
    return g.op(op, g.input("f32", (2, 15, 17, 3), (-1, 3)), g.constant([1, 2]), keep_dims=True)


@cases(["SUM", "MEAN", "REDUCE_PROD"], dtype=["i32", "i64"])
def beyond_the_type(g: Graph, op: str, dtype: str) -> Value:
    """Sums and products wrap around, but a mean always fits."""
    limits = np.iinfo(g.type(dtype).dtype)
    x = g.input(dtype, values=[[limits.max, limits.max, 3], [limits.min, limits.min + 1, -1]])
    return g.op(op, x, g.constant([1]))


@cases("MEAN", dtype=["i32", "i64"])
def rounds_towards_zero(g: Graph, dtype: str) -> Value:
    x = g.input(dtype, values=[[-4, -3, -1], [-1, 0, 0], [1, 1, 0], [4, 3, 1], [-3, -3, -3]])
    return g.op("MEAN", x, g.constant([1]))


@cases("MEAN", dtype=["i32", "i64"])
def integers_to_scalar(g: Graph, dtype: str) -> Value:
    return g.op("MEAN", g.input(dtype, (2, 3), (-90, 10)), g.constant([0, 1]))


@cases("MEAN", dtype=["i32", "qi8"])
def no_means_wanted(g: Graph, dtype: str) -> Value:
    return g.op("MEAN", g.input(dtype, (0, 0)), g.constant([1]))


@cases(_EXTREMES, dtype=QUANTIZED)
def differing_scales(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(dtype, (7, 3)), g.constant([1]), out_range=3)


@rejects("MEAN", UndefinedResultError, "the mean of no integers", dtype=["i32", "qi8"])
def of_nothing(g: Graph, dtype: str) -> Value:
    return g.op("MEAN", g.input(dtype, (2, 0)), g.constant([1]))


@rejects(_ALL, InvalidModelError, "out of range for rank 2", axis=[2, -3])
def axis_out_of_range(g: Graph, op: str, axis: int) -> Value:
    return g.op(op, _operand(g, op, (2, 3)), g.constant([0, axis]))


@rejects("SUM", InvalidModelError, "axis 1 is out of range")
def second_axis_of_scalar(g: Graph) -> Value:
    return g.op("SUM", g.input("f32", ()), g.constant([1]))


@rejects("SUM", LimitError, "over the limit")
def huge_result_of_nothing(g: Graph) -> Value:
    return g.op("SUM", g.input("f32", values=np.empty((2**20, 0, 2**20))), g.constant([1]))


@rejects(_LOGICAL, InvalidModelError, "not defined for types")
def integers(g: Graph, op: str) -> Value:
    return g.op(op, g.input("i32", (3,)), g.constant([0]))
