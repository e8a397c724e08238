"""Reductions over the slices that share a segment id."""

from math import inf, nan
from typing import Any

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.tensor_types import NUMBERS
from circle_ref.errors import InvalidModelError, LimitError, UndefinedResultError

EXTREMES = ["UNSORTED_SEGMENT_MAX", "UNSORTED_SEGMENT_MIN"]
UNSORTED = ["UNSORTED_SEGMENT_SUM", "UNSORTED_SEGMENT_PROD", *EXTREMES]


@cases("SEGMENT_SUM", dtype=[*NUMBERS, "qi8"])
def sorted_type(g: Graph, dtype: str) -> Value:
    return g.op("SEGMENT_SUM", g.input(dtype, (6, 2)), g.constant([0, 0, 0, 1, 2, 2]), out_range=5)


@cases("SEGMENT_SUM", ids=[(0,), (0, 0, 0), (0, 1, 2), (0, 1, 1, 2), ()], row=[(), (2, 3)])
def ids_at_run_time(g: Graph, ids: tuple[int, ...], row: tuple[int, ...]) -> Value:
    return g.op("SEGMENT_SUM", g.input("f32", (len(ids), *row)), g.input("i32", values=ids))


@cases("SEGMENT_SUM")
def skipped_ids(g: Graph) -> Value:
    return g.op("SEGMENT_SUM", g.input("f32", (3, 2)), g.constant([1, 1, 4]))


@cases("SEGMENT_SUM")
def sorted_sum_wraps(g: Graph) -> Value:
    return g.op("SEGMENT_SUM", g.input("i32", values=[2**31 - 1, 5, 1]), g.constant([0, 0, 1]))


@rejects("SEGMENT_SUM", UndefinedResultError, "negative or decrease", ids=[(-1, 0, 0), (0, 1, 0)])
@rejects("SEGMENT_SUM", InvalidModelError, "must be a prefix", ids=[(0, 0)])
@rejects("SEGMENT_SUM", InvalidModelError, "must have rank 1", ids=[0])
@rejects("SEGMENT_SUM", LimitError, "over the limit", ids=[(0, 0, 2**30)])
def bad_ids(g: Graph, ids: Any) -> Value:
    return g.op("SEGMENT_SUM", g.input("f32", (3, 2)), g.input("i32", values=ids))


@cases(UNSORTED, dtype=[*NUMBERS, "qi8"])
def each_type(g: Graph, op: str, dtype: str) -> Value:
    """Segment 1 is empty, and one row is left out."""
    return g.op(op, g.input(dtype, (6, 2)), g.constant([3, 0, 3, -1, 2, 3]), g.constant(4), out_range=4)


@cases(UNSORTED, ids=[(), (3, 4), (3, 4, 2)])
def rank_of_ids(g: Graph, op: str, ids: tuple[int, ...]) -> Value:
    return g.op(op, g.input("f32", (3, 4, 2)), g.input("i32", ids, (0, 2)), g.input("i32", values=[3]))


@cases(UNSORTED, count=[0, 2])
def all_left_out(g: Graph, op: str, count: int) -> Value:
    return g.op(op, g.input("f32", (2, 3)), g.constant([-1, -7]), g.constant(count))


@cases(UNSORTED)
def infinities(g: Graph, op: str) -> Value:
    data = g.input("f32", values=[inf, -inf, inf, 2, -inf, -3])
    return g.op(op, data, g.constant([0, 1, 2, 2, 3, 3]), g.constant(4))


@cases(UNSORTED)
def nan_propagates(g: Graph, op: str) -> Value:
    return g.op(op, g.input("f32", values=[nan, 1, 2, nan, 3, nan]), g.constant([0, 0, 1, 1, 2, -1]), g.constant(3))


@cases(UNSORTED[:2])
def wraps(g: Graph, op: str) -> Value:
    return g.op(op, g.input("i32", values=[2**31 - 1, 5, 3]), g.constant([0, 1, 0]), g.constant(2))


@rejects(UNSORTED, UndefinedResultError, "not below num_segments", ids=[(0, 2, 1)], count=[2])
@rejects(UNSORTED[:1], InvalidModelError, "must be a prefix", ids=[(0, 1)], count=[2])
@rejects(UNSORTED[:1], InvalidModelError, "must not be negative", ids=[(-2, -2, -2)], count=[-1])
@rejects(UNSORTED[:1], InvalidModelError, "must hold one element", ids=[(0, 0, 0)], count=[(2, 2)])
@rejects(UNSORTED[:1], LimitError, "over the limit", ids=[(0, 0, 0)], count=[2**31 - 1])
def bad_operand(g: Graph, op: str, ids: Any, count: Any) -> Value:
    return g.op(op, g.input("f32", (3, 2)), g.input("i32", values=ids), g.constant(count))
