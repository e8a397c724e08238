"""The Fourier transform, and the parts of complex numbers."""

from math import inf, nan
from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_ref.errors import InvalidModelError, LimitError

PARTS = ["REAL", "IMAG", "COMPLEX_ABS"]
PART_OF = {"c64": "f32", "c128": "f64"}


@cases("RFFT2D", length=[(4, 8), (2, 4), (8, 16), (2, 16), (8, 2), (1, 8), (4, 1), (1, 1)])
def cut_or_padded(g: Graph, length: tuple[int, int]) -> Value:
    return g.op("RFFT2D", g.input("f32", (4, 8)), g.constant(length), out="c64")


@cases("RFFT2D", shape=[(2, 3, 5), (2, 1, 3, 1, 7), (0, 2, 4), (3, 0)])
def batched(g: Graph, shape: tuple[int, ...]) -> Value:
    return g.op("RFFT2D", g.input("f32", shape), g.constant([2, 4]), out="c64")


@cases("RFFT2D")
def length_at_run_time(g: Graph) -> Value:
    return g.op("RFFT2D", g.input("f32", (3, 6)), g.input("i32", values=[4, 4]), out="c64")


@cases("RFFT2D", length=[(3, 5), (2, 6)])
def not_a_power_of_two(g: Graph, length: tuple[int, int]) -> Value:
    return g.op("RFFT2D", g.input("f32", (3, 5)), g.constant(length), out="c64")


@cases("RFFT2D")
def float64(g: Graph) -> Value:
    return g.op("RFFT2D", g.input("f64", (2, 4)), g.constant([2, 4]), out="c128")


@rejects("RFFT2D", InvalidModelError, "at least two axes", shape=[(4,)], length=[(2, 2)])
@rejects("RFFT2D", InvalidModelError, "must have shape [2]", shape=[(2, 4)], length=[(4,)])
@rejects("RFFT2D", InvalidModelError, "must be positive", shape=[(2, 4)], length=[(0, 2), (2, -4)])
@rejects("RFFT2D", LimitError, "over the limit", shape=[(2, 4)], length=[(2**20, 2**20)])
def bad_shape(g: Graph, shape: tuple[int, ...], length: Any) -> Value:
    return g.op("RFFT2D", g.input("f32", shape), g.constant(length), out="c64")


@rejects("RFFT2D", InvalidModelError, "must be complex")
def real_output(g: Graph) -> Value:
    return g.op("RFFT2D", g.input("f32", (2, 4)), g.constant([2, 4]))


@cases(PARTS, dtype=list(PART_OF), shape=[(), (2, 3, 4), (2, 0)])
def each_type(g: Graph, op: str, dtype: str, shape: tuple[int, ...]) -> Value:
    return g.op(op, g.input(dtype, shape), out=PART_OF[dtype])


@cases(PARTS)
def special(g: Graph, op: str) -> Value:
    pairs = [(3e30, -4e30), (3e-30, 4e-30), (-0.0, -0.0), (-inf, nan), (1, nan), (2, inf)]
    return g.op(op, g.input("c64", values=np.array([complex(*pair) for pair in pairs])), out="f32")


@rejects(PARTS, InvalidModelError, "it takes c128, c64", dtype=["f32"])
@rejects(PARTS, InvalidModelError, "it gives FLOAT64", dtype=["c128"])
def wrong_type(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(dtype, (2,)), out="f32")
