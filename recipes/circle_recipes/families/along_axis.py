"""Running sums along one axis, and the positions of its extremes."""

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.tensor_types import NUMBERS, QUANTIZED
from circle_ref.errors import InvalidModelError
from circle_ref.model.graph import Shape

_SEARCHES = ["ARG_MAX", "ARG_MIN"]
_ALL = ["CUMSUM", *_SEARCHES]


def _along(g: Graph, op: str, x: Value, axis: Value) -> Value:
    if op == "CUMSUM":
        return g.op(op, x, axis, out_range=6)
    return g.op(op, x, axis, out="i32", output_type="INT32")


@cases(["CUMSUM"], dtype=NUMBERS + QUANTIZED)
@cases(_SEARCHES, dtype=[*NUMBERS, *QUANTIZED, "bool"])
def each_type(g: Graph, op: str, dtype: str) -> Value:
    return _along(g, op, g.input(dtype, (3, 5, 4)), g.constant(1))


@cases("CUMSUM", axis=[0, 1, -1], exclusive=[False, True], reverse=[False, True])
def directions(g: Graph, axis: int, exclusive: bool, reverse: bool) -> Value:
    return g.op("CUMSUM", g.input("f32", (2, 3, 4)), g.constant(axis), exclusive=exclusive, reverse=reverse)


@cases("CUMSUM", size=[0, 1])
def exclusive_on_short_axis(g: Graph, size: int) -> Value:
    return g.op("CUMSUM", g.input("i32", (2, size)), g.constant(1), exclusive=True)


@cases("CUMSUM", exclusive=[False, True])
def not_finite(g: Graph, exclusive: bool) -> Value:
    x = g.input("f32", values=[[1, np.inf, 2, -np.inf], [1, 2, np.nan, 3]])
    return g.op("CUMSUM", x, g.constant(1), exclusive=exclusive)


@cases("CUMSUM")
def wraps_around(g: Graph) -> Value:
    return g.op("CUMSUM", g.input("i32", values=[2**31 - 1, 1, -5]), g.constant(0))


@cases(_SEARCHES, axis=[0, -1, -3], output_type=["i32", "i64"])
def index_types(g: Graph, op: str, axis: int, output_type: str) -> Value:
    x = g.input("f32", (3, 4, 5))
    return g.op(op, x, g.constant([axis], output_type), out=output_type, output_type=g.type(output_type).name)


@cases(_SEARCHES, dtype=["f32", "qi8", "qu8"], axis=[0, 1])
def first_of_equals(g: Graph, op: str, dtype: str, axis: int) -> Value:
    return _along(g, op, g.input(dtype, values=g.random("i32", (7, 37), (1, 4))), g.constant(axis))


@cases(_SEARCHES)
def infinities(g: Graph, op: str) -> Value:
    x = g.input("f32", values=[[1, np.inf, -np.inf], [-np.inf] * 3, [np.inf] * 3, [-0.0, 0, -0.0]])
    return _along(g, op, x, g.constant(1))


@cases(_SEARCHES)
def nan(g: Graph, op: str) -> Value:
    return _along(g, op, g.input("f32", values=[[np.nan, 1, 2], [1, np.nan, np.nan], [1, 2, np.nan]]), g.constant(1))


@cases(_SEARCHES)
def nan_after_a_number(g: Graph, op: str) -> Value:
    x = g.input("f32", values=[[2, 5, np.nan, 4], [3, np.nan, -1, 0.5], [np.nan] * 4])
    return _along(g, op, x, g.constant(1))


@cases(_SEARCHES)
def nan_before_infinity(g: Graph, op: str) -> Value:
    return _along(g, op, g.input("f32", values=[[np.nan, -np.inf], [np.nan, np.inf]]), g.constant(1))


@cases(_SEARCHES, axis=[0, 1])
def nan_leads_a_vector(g: Graph, op: str, axis: int) -> Value:
    """Four floats fill a vector register, which LiteRT uses along the last axis."""
    rows = np.array([[np.nan, np.nan, np.nan, 1], [np.nan, 2, 3, 1]])
    return _along(g, op, g.input("f32", values=rows if axis else rows.T), g.constant(axis))


@cases(_SEARCHES)
def per_channel(g: Graph, op: str) -> Value:
    return _along(g, op, g.input(quantized("qi8", [0.01, 1, 0.1], axis=1), (12, 3)), g.constant(1))


@cases(_ALL, shape=[(5,), (0, 3), (2, 1, 2, 1, 2, 3)])
def shapes(g: Graph, op: str, shape: Shape) -> Value:
    return _along(g, op, g.input("f32", shape), g.constant(-1))


@cases(_ALL)
def axis_at_run_time(g: Graph, op: str) -> Value:
    x, axis = g.input("f32", (3, 4)), g.input("i32", values=[0])
    g.call()
    g.call(x.values, np.array([1], np.int32))
    return _along(g, op, x, axis)


@rejects(_ALL, InvalidModelError, "out of range for rank 2", axis=[2, -3])
def axis_out_of_range(g: Graph, op: str, axis: int) -> Value:
    return _along(g, op, g.input("f32", (2, 3)), g.constant(axis))


@rejects(_ALL, InvalidModelError, "axis must hold one element")
def two_axes(g: Graph, op: str) -> Value:
    return _along(g, op, g.input("f32", (2, 3)), g.constant([0, 1]))


@rejects(_SEARCHES, InvalidModelError, "no elements to choose from")
def empty_axis(g: Graph, op: str) -> Value:
    return _along(g, op, g.input("f32", (2, 0)), g.constant(1))


@cases(_SEARCHES)
def unset_output_type(g: Graph, op: str) -> Value:
    return g.op(op, g.input("f32", (2, 5)), g.constant(1), out="i32")


@rejects(_SEARCHES, InvalidModelError, "output_type must be INT32 or INT64")
def narrow_index(g: Graph, op: str) -> Value:
    return g.op(op, g.input("f32", (3,)), g.constant(0), out="i16", output_type="INT16")


@rejects(_SEARCHES, InvalidModelError, "it gives INT64")
def index_type_differs_from_tensor(g: Graph, op: str) -> Value:
    return g.op(op, g.input("f32", (3,)), g.constant(0), out="i32", output_type="INT64")
