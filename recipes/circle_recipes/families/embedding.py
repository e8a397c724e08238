"""Operators that look rows up in a table."""

from typing import Any

from circle_recipes import Graph, Type, Value, cases, quantized, rejects
from circle_recipes.tensor_types import EVERY_TYPE
from circle_ref.errors import InvalidModelError, LimitError, UndefinedResultError
from circle_ref.model import BlockwiseQuantization, Quantization

IDS = [3, 0, 4, 3]
COMBINERS = ["SUM", "MEAN", "SQRTN"]


def lookup(g: Graph, table: Value, ids: Any = IDS, out: str | Type | None = None) -> Value:
    return g.op("EMBEDDING_LOOKUP", g.input("i32", values=ids), table, out=out or table.type)


@cases("EMBEDDING_LOOKUP", dtype=EVERY_TYPE)
def each_type(g: Graph, dtype: str) -> Value:
    return lookup(g, g.input(dtype, (5, 3)))


@cases("EMBEDDING_LOOKUP", ids={"none": [], "some": IDS})
def rows_are_matrices(g: Graph, ids: list[int]) -> Value:
    return lookup(g, g.random_constant("f32", (5, 2, 3)), ids)


@cases("EMBEDDING_LOOKUP", ids={"scalar": 2, "matrix": [[1, 4, 0], [2, 2, 3]]}, table=[(5,), (5, 2)])
def other_ranks(g: Graph, ids: Any, table: tuple[int, ...]) -> Value:
    return lookup(g, g.input("f32", table), ids)


@cases("EMBEDDING_LOOKUP", dtype=["qi8", "qi4"], axis=[None, 0], out=["f32", "f16"])
def dequantized(g: Graph, dtype: str, axis: int | None, out: str) -> Value:
    return lookup(g, g.weights(dtype, (5, 2, 3), axis=axis), out=out)


@cases("EMBEDDING_LOOKUP")
def old_spelling_of_int8(g: Graph) -> Value:
    return lookup(g, g.random_constant(quantized("qu8", 0.03), (5, 6)), out="f32")


@cases("EMBEDDING_LOOKUP", dtype=["qu8", "qu4"], axis=[None, 0])
def with_zero_points(g: Graph, dtype: str, axis: int | None) -> Value:
    return lookup(g, g.weights(dtype, (5, 6), axis=axis), out="f32")


@cases("EMBEDDING_LOOKUP")
def int16_table(g: Graph) -> Value:
    return lookup(g, g.weights("qi16", (5, 6)), out="f32")


@cases("EMBEDDING_LOOKUP")
def scale_for_each_column(g: Graph) -> Value:
    return lookup(g, g.weights("qi8", (5, 6), axis=1), out="f32")


@cases("EMBEDDING_LOOKUP")
def rows_start_inside_a_byte(g: Graph) -> Value:
    return lookup(g, g.weights("qi4", (5, 3)), out="f32")


@cases("EMBEDDING_LOOKUP", block=[4, 8], out=["f32", "f16"])
def blockwise(g: Graph, block: int, out: str) -> Value:
    scales = g.random_constant("f16", (5, 8 // block), (0.01, 0.2))
    type = Type("qi4", Quantization(details=BlockwiseQuantization(scales.index, -1, block)))
    return lookup(g, g.constant(g.random("i4", (5, 8)), type), out=out)


@cases("EMBEDDING_LOOKUP", first_tensor=["ids", "scales"])
def blockwise_zero_points_unset(g: Graph, first_tensor: str) -> Value:
    """Older releases of ai-edge-quantizer leave the index at 0. Here there are as many ids as scales."""
    ids = g.input("i32", values=[3, 0, 4, 1, 1]) if first_tensor == "ids" else None
    scales = g.random_constant("f16", (5, 1), (0.01, 0.2))
    type = Type("qi4", Quantization(details=BlockwiseQuantization(scales.index, 0, 32)))
    table = g.constant(g.random("i4", (5, 32)), type)
    return g.op("EMBEDDING_LOOKUP", ids, table, out="f32") if ids else lookup(g, table, out="f32")


@cases("EMBEDDING_LOOKUP")
def blockwise_zero_points_in_tensor_0(g: Graph) -> Value:
    zero_points, scales = g.random_constant("i32", (5, 2), (1, 3)), g.random_constant("f16", (5, 2), (0.01, 0.2))
    type = Type("qi4", Quantization(details=BlockwiseQuantization(scales.index, zero_points.index, 4)))
    return lookup(g, g.constant(g.random("i4", (5, 8)), type), out="f32")


@cases("EMBEDDING_LOOKUP")
def differing_scales(g: Graph) -> Value:
    return lookup(g, g.input(quantized("qi8", 0.25, 5), (5, 3)), out=quantized("qi8", 0.5, -1))


@rejects("EMBEDDING_LOOKUP", UndefinedResultError, "not one of the table's 5 rows", id=[-1, 5], dtype=["f32", "qi8"])
def id_out_of_range(g: Graph, id: int, dtype: str) -> Value:
    return lookup(g, g.weights(dtype, (5, 3)), [0, id], out="f32")


@rejects("EMBEDDING_LOOKUP", InvalidModelError, "at least one axis")
def scalar_table(g: Graph) -> Value:
    return lookup(g, g.input("f32"))


@rejects("EMBEDDING_LOOKUP", LimitError, "over the limit")
def huge_result(g: Graph) -> Value:
    return lookup(g, g.input("f32", (1, 0, 2**30)), [0, 0, 0])


def sparse(g: Graph, combiner: str = "SUM", table: Value | None = None, **changes: Any) -> Value:
    """Five entries in rows 0, 2 and 3 of four."""
    indices = [[0, 0], [2, 0], [2, 1], [2, 3], [3, 2]]
    given: dict[str, Any] = {"ids": [1, 3, 0, 4, 1], "indices": indices, "dense_shape": [4, 6]}
    weights = changes.pop("weights", g.random("f32", (5,), (0.2, 2)))
    integers = [g.input("i32", values=values) for values in (given | changes).values()]
    operands = *integers, g.input("f32", values=weights), table or g.input("f32", (5, 3))
    return g.op("EMBEDDING_LOOKUP_SPARSE", *operands, out="f32", combiner=combiner)


@cases("EMBEDDING_LOOKUP_SPARSE", combiner=COMBINERS, table=[(5, 3), (5, 2, 3)])
def combined(g: Graph, combiner: str, table: tuple[int, ...]) -> Value:
    return sparse(g, combiner, g.input("f32", table))


@cases("EMBEDDING_LOOKUP_SPARSE", combiner=COMBINERS)
def negative_weights(g: Graph, combiner: str) -> Value:
    return sparse(g, combiner, weights=[-0.7, 1.3, -2.9, 0.4, 0.6])


@cases("EMBEDDING_LOOKUP_SPARSE", combiner=["MEAN"])
def weights_sum_to_zero(g: Graph, combiner: str) -> Value:
    return sparse(g, combiner, weights=[0, 1, -2, 1, 1])


@cases("EMBEDDING_LOOKUP_SPARSE", combiner=COMBINERS, rank=[1, 3])
def sparse_rank(g: Graph, combiner: str, rank: int) -> Value:
    indices = [[0, 0, 0], [0, 2, 1], [0, 2, 2], [1, 1, 3], [1, 1, 4]]
    return sparse(g, combiner, indices=[each[-rank:] for each in indices], dense_shape=[2, 3, 5][-rank:])


@cases("EMBEDDING_LOOKUP_SPARSE", combiner=["SUM", "MEAN"])
def unordered_entries(g: Graph, combiner: str) -> Value:
    return sparse(g, combiner, indices=[[2, 0], [0, 0], [2, 1], [3, 2], [2, 3]])


@cases("EMBEDDING_LOOKUP_SPARSE")
def quantized_table(g: Graph) -> Value:
    return sparse(g, table=g.weights("qi8", (5, 3), axis=0))


@rejects("EMBEDDING_LOOKUP_SPARSE", UndefinedResultError, "outside dense_shape", row=[-1, 4])
def index_out_of_range(g: Graph, row: int) -> Value:
    return sparse(g, indices=[[0, 0]] * 4 + [[row, 0]])


@rejects("EMBEDDING_LOOKUP_SPARSE", UndefinedResultError, "table's 5 rows", change={"id": {"ids": [0, 1, 2, 3, 5]}})
@rejects("EMBEDDING_LOOKUP_SPARSE", InvalidModelError, "ids must have rank 1", change={"ids": {"ids": [[0]] * 5}})
@rejects("EMBEDDING_LOOKUP_SPARSE", InvalidModelError, "must have rank 1", change={"rank": {"dense_shape": 4}})
@rejects("EMBEDDING_LOOKUP_SPARSE", InvalidModelError, "not be empty", change={"empty": {"dense_shape": []}})
@rejects("EMBEDDING_LOOKUP_SPARSE", InvalidModelError, "shape [5, 2]", change={"indices": {"indices": [[0, 0]]}})
@rejects("EMBEDDING_LOOKUP_SPARSE", InvalidModelError, "shape [5]", change={"weights": {"weights": [1]}})
@rejects("EMBEDDING_LOOKUP_SPARSE", LimitError, "over the limit", change={"huge": {"dense_shape": [2**30, 6]}})
def bad_operand(g: Graph, change: dict[str, Any]) -> Value:
    return sparse(g, **change)


def keyed(g: Graph, table: Value, keys: Any = (-11, 0, 8, 1234), out: Type | None = None) -> list[Value]:
    lookups = g.input("i32", values=[1234, -12, 0, 5, -11, 2000, 0])
    return g.ops("HASHTABLE_LOOKUP", lookups, g.input("i32", values=keys), table, out=[out or table.type, "u8"])


@cases("HASHTABLE_LOOKUP", dtype=EVERY_TYPE)
def hits_and_misses(g: Graph, dtype: str) -> list[Value]:
    return keyed(g, g.input(dtype, (4,) if dtype == "str" else (4, 2)))


@cases("HASHTABLE_LOOKUP", shape=[(4,), (4, 2, 3)])
def constant_table(g: Graph, shape: tuple[int, ...]) -> list[Value]:
    return keyed(g, g.random_constant("f32", shape))


@cases("HASHTABLE_LOOKUP")
def no_keys(g: Graph) -> list[Value]:
    return keyed(g, g.input("f32", (0, 2)), [])


@cases("HASHTABLE_LOOKUP")
def keys_far_apart(g: Graph) -> list[Value]:
    return keyed(g, g.input("f32", (3, 2)), [-(2**31) + 1, -(2**31) + 2, 1234])


@cases("HASHTABLE_LOOKUP")
def table_with_differing_scales(g: Graph) -> list[Value]:
    return keyed(g, g.input(quantized("qi8", 0.25, 5), (4, 2)), out=quantized("qi8", 0.5))


@rejects("HASHTABLE_LOOKUP", UndefinedResultError, "strictly ascending", keys=[(0, 2, 1), (0, 1, 1)])
@rejects("HASHTABLE_LOOKUP", InvalidModelError, "must have 2 rows", keys=[(0, 1)])
@rejects("HASHTABLE_LOOKUP", InvalidModelError, "keys must have rank 1", keys=[7])
def bad_keys(g: Graph, keys: Any) -> list[Value]:
    return keyed(g, g.input("f32", (3, 2)), keys)
