"""Operators that read or write the elements that a tensor of indices names."""

from typing import Any

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.moved_types import HUGE, INDEX_TYPES, WITH_PACKED, in_each_type, operand
from circle_recipes.tensor_types import COMPLEXES, NUMBERS, Type, quantized
from circle_ref.errors import InvalidModelError, LimitError, UndefinedResultError
from circle_ref.model import BlockwiseQuantization, Quantization, types
from circle_ref.model.graph import Shape


@in_each_type("GATHER", WITH_PACKED)
def typical_gather(g: Graph, dtype: Type, out: Type) -> Value:
    shape = (4,) if dtype.label == "str" else (4, 2)  # LiteRT gathers strings only from a vector.
    return g.op("GATHER", operand(g, dtype, shape), g.input("i32", values=[3, 0, 3]), out=out)


@cases("GATHER", axis=[0, 1, 2, -1, -3], picks=[(), (3,), (2, 2)])
@cases("GATHER", axis=[1], picks=[(0,), (1, 2, 1, 2)])
@rejects("GATHER", InvalidModelError, "out of range for rank", axis=[3, -4], picks=[(1,)])
def along_axis(g: Graph, axis: int, picks: Shape) -> Value:
    return g.op("GATHER", g.input("i32", (3, 4, 5)), g.input("i32", picks, (0, 2)), axis=axis)


@cases("GATHER", batch_dims=[1, 2, -1, -2], axis=[2, 3], picks=[(2, 3, 2)])
@cases("GATHER", batch_dims=[1], axis=[1], picks=[(2,), (2, 4)])
@cases("GATHER", batch_dims=[-1], axis=[1], picks=[(5,)])
@rejects("GATHER", InvalidModelError, "batch_dims", batch_dims=[2, -4], axis=[1], picks=[(2, 3, 2)])
@rejects("GATHER", InvalidModelError, "batch_dims", batch_dims=[2], axis=[2], picks=[(2,)])
@rejects("GATHER", InvalidModelError, "must begin with", batch_dims=[1], axis=[1], picks=[(1, 2), (3, 2)])
def batched(g: Graph, batch_dims: int, axis: int, picks: Shape) -> Value:
    return g.op("GATHER", g.input("i32", (2, 3, 4, 5)), g.input("i32", picks, (0, 2)), axis=axis, batch_dims=batch_dims)


@cases("GATHER", index=[0, 3], index_type=INDEX_TYPES)
@rejects("GATHER", UndefinedResultError, "out of range for an axis of size 4", index=[-1, 4], index_type=["i32"])
@rejects("GATHER", UndefinedResultError, "out of range for an axis of size 4", index=[2**32], index_type=["i64"])
@rejects("GATHER", InvalidModelError, "integer type", index=[0], index_type=["f32"])
def index_range(g: Graph, index: int, index_type: str) -> Value:
    return g.op("GATHER", g.random_constant("f32", (4, 2)), g.input(index_type, values=[1, index]))


@cases("GATHER", declared=[(1, 1), (1, 1, 1)])
def scalar_index(g: Graph, declared: Shape) -> Value:
    return g.op("GATHER", g.input("f32", (1, 1, 6)), g.constant(4), out_shape=declared, axis=2)


@cases("GATHER", shape=[(3,), (3, 0)])
def small_result(g: Graph, shape: Shape) -> Value:
    return g.op("GATHER", g.input("f32", shape), g.constant(2))


@cases("GATHER", dtype=sorted(types.GGML))
def ggml_table(g: Graph, dtype: str) -> Value:
    return g.op("GATHER", g.random_constant(dtype, (5, 32)), g.input("i32", values=[[4, 1]]), out="f32")


@cases("GATHER", dtype=["qi4", "qu4", "qi8", "qu8", "qi16"], scale_axis=[0])
@cases("GATHER", dtype=["qu8"], scale_axis=[None, 1])
def dequantizing(g: Graph, dtype: str, scale_axis: int | None) -> Value:
    return g.op("GATHER", g.weights(dtype, (5, 3), axis=scale_axis), g.input("i32", values=[4, 0, 2]), out="f32")


@cases("GATHER", axis=[0, 1])
def dequantizing_blocks(g: Graph, axis: int) -> Value:
    scales = g.random_constant("f16", (3, 2), (0.1, 1))
    blockwise = Type("qi4", Quantization(details=BlockwiseQuantization(scales.index, -1, block_size=2)))
    table = g.constant(g.random("i4", (3, 4)), blockwise)
    return g.op("GATHER", table, g.input("i32", values=[2, 0]), out="f32", axis=axis)


@cases("GATHER")
def channel_scales(g: Graph) -> Value:
    return g.op("GATHER", g.weights("qi8", (5, 3), axis=1), g.input("i32", values=[4, 0]))


@in_each_type("GATHER_ND")
def typical_gather_nd(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("GATHER_ND", operand(g, dtype, (2, 3, 2)), g.constant([[1, 2], [0, 1], [1, 0]]), out=out)


@cases("GATHER_ND", picks=[(), (4,), (2, 2), (0,)], depth=[1, 2, 3])
@cases("GATHER_ND", picks=[(2,)], depth=[0])
@rejects("GATHER_ND", InvalidModelError, "have 4 coordinates", picks=[(2,)], depth=[4])
def coordinates(g: Graph, picks: Shape, depth: int) -> Value:
    return g.op("GATHER_ND", g.input("i32", (3, 4, 5)), g.input("i32", (*picks, depth), (0, 2)))


@cases("GATHER_ND", index=[(1, 2)], index_type=INDEX_TYPES)
@rejects("GATHER_ND", UndefinedResultError, "out of range", index=[(2, 0), (0, 3), (1, -1)], index_type=["i32"])
@rejects("GATHER_ND", InvalidModelError, "at least one axis", index={"scalar": 0}, index_type=["i32"])
def coordinate_range(g: Graph, index: Shape, index_type: str) -> Value:
    return g.op("GATHER_ND", g.input("f32", (2, 3)), g.input(index_type, values=index))


@cases("SCATTER_ND", dtype=[*NUMBERS, *COMPLEXES, "bool"])
def each_type(g: Graph, dtype: str) -> Value:
    indices, updates = g.constant([[3], [0], [3]]), operand(g, g.type(dtype), (3, 2))
    return g.op("SCATTER_ND", indices, updates, g.constant([4, 2]), out=dtype)


@cases("SCATTER_ND", dtype=["qi8"], zero_point=[0, -7])
def quantized_sums(g: Graph, dtype: str, zero_point: int) -> Value:
    updates = g.input(quantized(dtype, 0.1, zero_point), (3, 2), (-5, 5))
    return g.op("SCATTER_ND", g.constant([[3], [0], [3]]), updates, g.constant([4, 2]), out=updates.type)


@cases("SCATTER_ND", picks=[(9,), (2, 3), (0,)], depth=[1, 2, 3])
@cases("SCATTER_ND", picks=[()], depth=[1, 3])
@cases("SCATTER_ND", picks=[(2,)], depth=[0])
def summed(g: Graph, picks: Shape, depth: int) -> Value:
    shape = (2, 3, 4)
    indices, updates = g.input("i32", (*picks, depth), (0, 1)), g.input("f32", (*picks, *shape[depth:]))
    return g.op("SCATTER_ND", indices, updates, g.input("i32", values=shape), out="f32")


@rejects("SCATTER_ND", UndefinedResultError, "out of range", index=[-1, 4], updates=[(1, 2)], shape=[(4, 2)])
@rejects("SCATTER_ND", InvalidModelError, "updates must have", index=[0], updates=[(1, 1), (2,)], shape=[(4, 2)])
@rejects("SCATTER_ND", InvalidModelError, "must have rank 1", index=[0], updates=[(1,)], shape={"scalar": 4})
@rejects("SCATTER_ND", LimitError, "over the limit", index=[0], updates=[(1, 2)], shape=[(HUGE, 2)])
def misfit_updates(g: Graph, index: int, updates: Shape, shape: Shape) -> Value:
    return g.op("SCATTER_ND", g.constant([[index]]), g.input("f32", updates), g.constant(shape), out="f32")


@in_each_type("SPARSE_TO_DENSE")
def typical_sparse_to_dense(g: Graph, dtype: Type, out: Type) -> Value:
    values, default = operand(g, dtype, (2,)), operand(g, dtype, ())
    return g.op("SPARSE_TO_DENSE", g.constant([[0, 1], [1, 2]]), g.constant([2, 3]), values, default, out=out)


@cases(
    "SPARSE_TO_DENSE",
    layout={
        "scalar_index": (3, [5], ()),
        "vector_of_indices": ([0, 4], [5], (2,)),
        "one_value_for_all": ([[0, 1], [1, 0]], [2, 3], ()),
        "unsorted": ([4, 0, 2], [5], (3,)),
        "repeated": ([1, 3, 1], [5], (3,)),
        "no_indices": ([], [3], (0,)),
        "rank_4": ([[0, 2, 1, 3], [1, 0, 0, 1]], [2, 3, 2, 4], (2,)),
    },
    index_type=["i32", "i64"],
)
def placed(g: Graph, layout: tuple[Any, Any, Shape], index_type: str) -> Value:
    indices, shape = (g.input(index_type, values=each) for each in layout[:2])
    values, default = g.input("i32", layout[2]), g.constant(99)
    return g.op("SPARSE_TO_DENSE", indices, shape, values, default, out="i32", validate_indices=True)


@rejects("SPARSE_TO_DENSE", UndefinedResultError, "out of range", change={"high": {0: [[0, 3]]}, "low": {0: [[1, -1]]}})
@rejects("SPARSE_TO_DENSE", InvalidModelError, "indices must have shape", change={"short_rows": {0: [[1]]}})
@rejects("SPARSE_TO_DENSE", InvalidModelError, "indices must have rank", change={"deep_indices": {0: [[[0, 1]]]}})
@rejects("SPARSE_TO_DENSE", InvalidModelError, "shape must have rank", change={"deep_shape": {1: [[2, 3]]}})
@rejects("SPARSE_TO_DENSE", LimitError, "over the limit", change={"huge": {1: [HUGE, 3]}})
@rejects("SPARSE_TO_DENSE", InvalidModelError, "values must have shape", change={"two_values": {2: [5, 6]}})
@rejects("SPARSE_TO_DENSE", InvalidModelError, "one element", change={"two_defaults": {3: [0, 0]}})
def misfit_operand(g: Graph, change: dict[int, Any]) -> Value:
    operands: dict[int, Any] = {0: [[0, 1]], 1: [2, 3], 2: [5], 3: 0}
    return g.op("SPARSE_TO_DENSE", *(g.constant(values) for values in (operands | change).values()))
