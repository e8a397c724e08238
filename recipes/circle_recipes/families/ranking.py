"""Operators that compare values to find their places."""

from math import inf, nan
from typing import Any

import numpy as np

from circle_recipes import Graph, Type, Value, cases, quantized, rejects
from circle_recipes.tensor_types import EVERY_TYPE, NUMBERS, QUANTIZED
from circle_ref.errors import InvalidModelError


def top(g: Graph, x: Value, k: Any, index: str = "i32") -> list[Value]:
    return g.ops("TOPK_V2", x, g.constant(k), out=[x.type, index])


@cases("TOPK_V2", dtype=NUMBERS + QUANTIZED)
def greatest_of_each_type(g: Graph, dtype: str) -> list[Value]:
    return top(g, g.input(dtype, (2, 7)), 3)


@cases("TOPK_V2", shape=[(6,), (2, 1, 3, 6)], k=[0, 1, 6])
def ends_of_k(g: Graph, shape: tuple[int, ...], k: int) -> list[Value]:
    return top(g, g.input("f32", shape), k)


@cases("TOPK_V2", dtype=["i32", "i16"])
def k_at_run_time(g: Graph, dtype: str) -> list[Value]:
    x, k = g.input("f32", (2, 5)), g.input(dtype, (1,))
    for count in (4, 2):
        g.call(x.values, np.array([count], k.type.dtype))
    return g.ops("TOPK_V2", x, k, out=["f32", "i32"])


@cases("TOPK_V2", k=[5, 40])
def ties(g: Graph, k: int) -> list[Value]:
    return top(g, g.input("i32", (40,), (0, 3)), k)


@cases("TOPK_V2", dtype=["i8", "u8", "i64"])
def extremes(g: Graph, dtype: str) -> list[Value]:
    ends = np.iinfo(Type(dtype).dtype)
    return top(g, g.input(dtype, values=[1, ends.min, ends.max - 1, 0, ends.max, ends.min + 1]), 6)


@cases("TOPK_V2")
def zeros_and_infinities(g: Graph) -> list[Value]:
    return top(g, g.input("f32", values=[-0.0, -inf, 0.0, inf, -0.0, 1]), 6)


@cases("TOPK_V2")
def nan_ranks_last(g: Graph) -> list[Value]:
    return top(g, g.input("f32", values=[nan, -inf, 2, nan, 3]), 4)


@cases("TOPK_V2", index=["i16", "i64"])
def index_type(g: Graph, index: str) -> list[Value]:
    return top(g, g.input("f32", (2, 5)), 2, index)


@cases("TOPK_V2")
def widest_row_for_int8(g: Graph) -> list[Value]:
    return top(g, g.input("f32", values=range(128)), 2, "i8")


@cases("TOPK_V2")
def differing_scales(g: Graph) -> list[Value]:
    x = g.input(quantized("qi8", 0.25, 5), (2, 7))
    return g.ops("TOPK_V2", x, g.constant(3), out=[quantized("qi8", 0.5, -9), "i32"])


@rejects("TOPK_V2", InvalidModelError, "k must lie in 0..4", shape=[(2, 4)], k=[-1, 5])
@rejects("TOPK_V2", InvalidModelError, "must hold one element", shape=[(2, 4)], k=[(1, 1)])
@rejects("TOPK_V2", InvalidModelError, "at least one axis", shape=[()], k=[1])
def bad_k(g: Graph, shape: tuple[int, ...], k: Any) -> list[Value]:
    return top(g, g.input("f32", shape), k)


@rejects("TOPK_V2", InvalidModelError, "cannot number 129 positions", index=["i8"])
@rejects("TOPK_V2", InvalidModelError, "must be of an integer type", index=["f32"])
def bad_index_type(g: Graph, index: str) -> list[Value]:
    return top(g, g.input("f32", (129,)), 1, index)


def distinct(g: Graph, x: Value, index: str = "i32") -> list[Value]:
    return g.ops("UNIQUE", x, out=[x.type, index], idx_out_type=Type(index).name)


@cases("UNIQUE", dtype=EVERY_TYPE, index=["i32"])
@cases("UNIQUE", dtype=["f32", "i64"], index=["i64"])
def repeats(g: Graph, dtype: str, index: str) -> list[Value]:
    return distinct(g, g.input(dtype, values=g.random(dtype, (5,))[[3, 1, 3, 0, 4, 1, 1, 2, 0]]), index)


@cases("UNIQUE", values={"empty": [], "one": [3], "zeros": [1, -0.0, inf, 0.0, -inf, inf], "nan": [1, nan, 2, nan, 1]})
def special(g: Graph, values: list[float]) -> list[Value]:
    return distinct(g, g.input("f32", values=values))


@cases("UNIQUE")
def beyond_float64(g: Graph) -> list[Value]:
    return distinct(g, g.input("i64", values=[2**60 + 1, 2**60, 2**60 + 1]))


@cases("UNIQUE")
def length_differs_between_calls(g: Graph) -> list[Value]:
    for values in ([4, 4, 4, 4], [3, 1, 2, 1]):
        g.call(np.array(values, np.int32))
    return distinct(g, g.input("i32", (4,)))


@rejects("UNIQUE", InvalidModelError, "must have rank 1", shape=[(), (2, 2)])
def not_a_vector(g: Graph, shape: tuple[int, ...]) -> list[Value]:
    return distinct(g, g.input("f32", shape))


@rejects("UNIQUE", InvalidModelError, "the indices must be INT64")
def option_disagrees(g: Graph) -> list[Value]:
    return g.ops("UNIQUE", g.input("f32", (3,)), out=["f32", "i32"], idx_out_type="INT64")


@cases("BUCKETIZE", dtype=[*NUMBERS, "qi8"])
def buckets(g: Graph, dtype: str) -> Value:
    return g.op("BUCKETIZE", g.input(dtype, (3, 5), (-6, 9)), out="i32", boundaries=[-2.5, 0, 1, 4.5, 7])


@cases("BUCKETIZE", boundaries=[(), (1,), (-inf, 0, 1, 1, inf)])
def on_a_boundary(g: Graph, boundaries: tuple[float, ...]) -> Value:
    x = g.input("f32", values=[-inf, -0.0, 0, 1 - 2**-24, 1, inf, nan])
    return g.op("BUCKETIZE", x, out="i32", boundaries=boundaries)


@cases("BUCKETIZE", dtype=["i32", "i64", "f64"])
def finer_than_float32(g: Graph, dtype: str) -> Value:
    return g.op("BUCKETIZE", g.input(dtype, values=[2**26 - 3, 2**26 - 1, 2**26]), out="i32", boundaries=[2**26])


@cases("BUCKETIZE", shape=[(), (2, 0)])
def edge_shape(g: Graph, shape: tuple[int, ...]) -> Value:
    return g.op("BUCKETIZE", g.input("f32", shape), out="i32", boundaries=[-3, 3])


@rejects("BUCKETIZE", InvalidModelError, "ascending order", boundaries=[(0, 2, 1), (0, nan)])
def unordered(g: Graph, boundaries: tuple[float, ...]) -> Value:
    return g.op("BUCKETIZE", g.input("f32", (3,)), out="i32", boundaries=boundaries)
