"""TensorFlow operators that are builtin operators or nearly so."""

from math import inf, nan
from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.families.custom import encoded
from circle_recipes.tensor_types import COMPLEXES, EVERY_TYPE, FLOATS, NUMBERS
from circle_ref.errors import InvalidModelError, LimitError, MalformedFileError

Shape = tuple[int, ...]


@cases("CUSTOM.AddV2", dtype=[*NUMBERS, *COMPLEXES, "qi8"])
def sums(g: Graph, dtype: str) -> Value:
    return g.op("CUSTOM.AddV2", g.input(dtype, (2, 1, 3)), g.input(dtype, (2, 1)), out_range=4)


@cases("CUSTOM.AddV2")
def type_option(g: Graph) -> Value:
    return g.op("CUSTOM.AddV2", g.input("f32"), g.input("f32", (3,)), custom_options=encoded(T=0))


@rejects("CUSTOM.AddV2", InvalidModelError, "do not broadcast")
def unequal_shapes(g: Graph) -> Value:
    return g.op("CUSTOM.AddV2", g.input("f32", (2,)), g.input("f32", (3,)))


def all_true(g: Graph, axes: Any, options: bytes | None) -> Value:
    x = g.input("bool", values=[[[1, 1, 1], [1, 0, 1]], [[1, 1, 0], [1, 1, 1]]])
    return g.op("CUSTOM.All", x, g.constant(axes), custom_options=options)


@cases("CUSTOM.All", axes=[1, (-1,), (0, 1), ()], keep_dims=[False, True])
def over_axes(g: Graph, axes: Any, keep_dims: bool) -> Value:
    return all_true(g, axes, encoded(keep_dims=keep_dims, Tidx=2))


@cases("CUSTOM.All")
def without_options(g: Graph) -> Value:
    return all_true(g, 0, None)


@rejects("CUSTOM.All", InvalidModelError, "keep_dims must be of type bool", options={"text": encoded(keep_dims="no")})
@rejects("CUSTOM.All", MalformedFileError, "not a FlexBuffers map", options={"cut": encoded(keep_dims=True)[4:]})
def bad_options(g: Graph, options: bytes) -> Value:
    return all_true(g, 0, options)


@cases(["CUSTOM.BatchMatMulV2", "CUSTOM.MatMul"], dtype=[*FLOATS, "qi8"])
def products(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(dtype, (2, 4)), g.input(dtype, (4, 3)), out_range=6)


@cases("CUSTOM.BatchMatMulV2", adj_x=[False, True], adj_y=[False, True])
def adjoints(g: Graph, adj_x: bool, adj_y: bool) -> Value:
    x, y = g.input("f32", (2, 1, 5, 3) if adj_x else (2, 1, 3, 5)), g.input("f32", (3, 4, 5) if adj_y else (3, 5, 4))
    return g.op("CUSTOM.BatchMatMulV2", x, y, custom_options=encoded(adj_x=adj_x, adj_y=adj_y, T=0))


@cases("CUSTOM.MatMul", first=[False, True], second=[False, True])
def transposed(g: Graph, first: bool, second: bool) -> Value:
    a, b = g.input("f32", (5, 3) if first else (3, 5)), g.random_constant("f32", (4, 5) if second else (5, 4))
    return g.op("CUSTOM.MatMul", a, b, custom_options=encoded(transpose_a=first, transpose_b=second, T=0))


@rejects("CUSTOM.MatMul", InvalidModelError, "must have rank 2", shapes=[((1, 2, 2), (2, 2)), ((2, 2), (1, 2, 2))])
def batched(g: Graph, shapes: tuple[Shape, Shape]) -> Value:
    return g.op("CUSTOM.MatMul", *(g.input("f32", shape) for shape in shapes))


@rejects("CUSTOM.BatchMatMulV2", InvalidModelError, "do not broadcast")
def unequal_batches(g: Graph) -> Value:
    return g.op("CUSTOM.BatchMatMulV2", g.input("f32", (2, 2, 2)), g.input("f32", (3, 2, 2)))


@cases("CUSTOM.BroadcastTo", dtype=EVERY_TYPE)
def stretched(g: Graph, dtype: str) -> Value:
    return g.op("CUSTOM.BroadcastTo", g.input(dtype, (3, 1)), g.constant([2, 3, 2]))


@rejects("CUSTOM.BroadcastTo", LimitError, "over the limit")
def huge(g: Graph) -> Value:
    return g.op("CUSTOM.BroadcastTo", g.input("f32", (1,)), g.constant([2**20, 2**20]))


def split(g: Graph, x: Value, sizes: list[int], axis: int) -> list[Value]:
    operands = x, g.constant(sizes, "i64"), g.constant(axis)
    return g.ops("CUSTOM.SplitV", *operands, out=[x.type] * len(sizes), custom_options=encoded(num_split=len(sizes)))


@cases("CUSTOM.SplitV", dtype=EVERY_TYPE)
def parts(g: Graph, dtype: str) -> list[Value]:
    return split(g, g.input(dtype, (2, 6)), [1, -1, 2], -1)


@rejects("CUSTOM.SplitV", InvalidModelError, "do not partition")
def too_short(g: Graph) -> list[Value]:
    return split(g, g.input("f32", (6,)), [1, 4], 0)


@cases("CUSTOM.Erf", dtype=[*FLOATS, "qi8"])
def error_function(g: Graph, dtype: str) -> Value:
    return g.op("CUSTOM.Erf", g.input(dtype, (4, 6), (-3, 3)), out_range=1)


@cases("CUSTOM.Erf")
def special(g: Graph) -> Value:
    return g.op("CUSTOM.Erf", g.input("f32", values=[-inf, -0.0, 1e-20, 10, inf, nan]))


@rejects("CUSTOM.Erf", InvalidModelError, "not defined for types")
def integers(g: Graph) -> Value:
    return g.op("CUSTOM.Erf", g.input("i32", (2,)))


def band(g: Graph, x: Value, lower: Any, upper: Any) -> Value:
    return g.op("CUSTOM.MatrixBandPart", x, g.constant(lower, "i64"), g.constant(upper, "i64"))


@cases("CUSTOM.MatrixBandPart", dtype=EVERY_TYPE)
def band_of_each_type(g: Graph, dtype: str) -> Value:
    return band(g, g.input(dtype, (3, 4)), 0, 1)


@cases("CUSTOM.MatrixBandPart", lower=[-1, 0, 2], upper=[-1, 0, 1])
def widths(g: Graph, lower: int, upper: int) -> Value:
    return band(g, g.input("f32", (2, 4, 3)), lower, upper)


@cases("CUSTOM.MatrixBandPart", shape=[(0, 3), (0, 2**15, 2**15)])
def empty(g: Graph, shape: Shape) -> Value:
    return band(g, g.input("f32", shape), 0, 0)


@cases("CUSTOM.MatrixBandPart")
def fills_with_the_zero_point(g: Graph) -> Value:
    return band(g, g.input(quantized("qu8", 0.5, 100), (3, 3)), 0, 0)


@rejects("CUSTOM.MatrixBandPart", InvalidModelError, "at least two axes", shape=[(3,)], limits=[(0, 0)])
@rejects("CUSTOM.MatrixBandPart", InvalidModelError, "one element", shape=[(3, 3)], limits=[((0, 0), 0), (0, (1, 1))])
def bad_shape(g: Graph, shape: Shape, limits: tuple[Any, Any]) -> Value:
    return band(g, g.input("f32", shape), *limits)


UNIFORM = "CUSTOM.StatelessRandomUniform"


def uniform(g: Graph, shape: Value, seed: Value) -> Value:
    return g.op(UNIFORM, shape, seed, out="f32", custom_options=encoded())


@cases(UNIFORM, shape=[(1,), (4,), (2, 3, 5)], seed=[(0, 0), (7, 2**31 - 1)])
@cases(UNIFORM, shape=[(6,)], seed=[(-1, 5), (5, -1)])
def stream(g: Graph, shape: tuple[int, ...], seed: tuple[int, int]) -> Value:
    return uniform(g, g.constant(shape), g.input("i32", values=seed))


@cases(UNIFORM)
def wide_seeds(g: Graph) -> Value:
    return uniform(g, g.constant([6]), g.input("i64", values=[2**40 + 1, -(2**50)]))


@cases(UNIFORM)
def calls_repeat(g: Graph) -> Value:
    seed = g.input("i32", values=[3, 4])
    for values in ([3, 4], [3, 4], [4, 3]):
        g.call(np.array(values, np.int32))
    return uniform(g, g.constant([5]), seed)


@rejects(UNIFORM, InvalidModelError, "seed must have shape [2]", shape=[(3,)], seed=[(1,), (1, 2, 3)])
@rejects(UNIFORM, InvalidModelError, "has a negative size", shape=[(-1,)], seed=[(1, 2)])
def bad_operand(g: Graph, shape: tuple[int, ...], seed: tuple[int, ...]) -> Value:
    return uniform(g, g.constant(shape), g.input("i32", values=seed))
