"""Sparse constants in each of their layouts."""

from typing import Any

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.tensor_types import NUMBERS, QUANTIZED
from circle_ref.errors import InvalidModelError
from circle_ref.model.graph import Shape
from circle_ref.numerics import sparse, storage

FORMATS = {"D": "DENSE", "S": "SPARSE_CSR"}


def densified(g: Graph, dtype: str, shape: Shape, levels: str, share: float = 0.4, **layout: Any) -> Value:
    """DENSIFY of a constant in which about that share of the values is kept, and none at index 1 of the first axis."""
    type = g.type(dtype)
    values = g.random(type, shape)
    values[g.stream.uniform(shape) >= share] = 0
    values[1] = 0
    stored, sparsity = sparse.compress(values, [FORMATS[level] for level in levels], **layout)
    data = storage.encode(type.name, stored)
    index = g.builder.tensor(type.name, shape, data=data, quantization=type.quantization, sparsity=sparsity)
    return g.op("DENSIFY", Value(index, type, shape))


@cases("DENSIFY", dtype=[*NUMBERS, *QUANTIZED, "bool"])
def each_type(g: Graph, dtype: str) -> Value:
    return densified(g, dtype, (3, 5), "DS")


@cases("DENSIFY", levels=["S", "DD", "DS", "SD", "SS", "DDS", "DSD", "SDS", "SSS", "DDDS"])
def level_formats(g: Graph, levels: str) -> Value:
    return densified(g, "f32", (5, 3, 2, 2)[: len(levels)], levels, share=0.6)


@cases("DENSIFY", order=[(1, 0), (2, 0, 1), (1, 2, 0)])
def traversal_order(g: Graph, order: Shape) -> Value:
    rank = len(order)
    return densified(g, "f32", (3, 4, 2)[:rank], "DSS"[:rank], traversal_order=order)


@cases("DENSIFY", block=[(1, 4), (2, 1), (2, 2), (3, 4)], levels=["DS", "SS"], order=[(0, 1)])
@cases("DENSIFY", block=[(3, 2)], levels=["DS"], order=[(1, 0), (0, 1, 3, 2)])
def blocks(g: Graph, block: Shape, levels: str, order: Shape) -> Value:
    return densified(g, "f32", (6, 8), levels, share=0.15, block_shape=block, traversal_order=order)


@cases("DENSIFY", table=["Int32Vector", "Uint16Vector", "Uint8Vector"])
def index_type(g: Graph, table: str) -> Value:
    """Indices pass 127, where a signed reading of bytes would go wrong."""
    return densified(g, "i8", (2, 200), "DS", share=0.1, index_table=table)


@cases("DENSIFY")
def nothing_stored(g: Graph) -> Value:
    return densified(g, "f32", (2, 3), "DS", share=0)


@rejects("DENSIFY", InvalidModelError, "must be a sparse constant")
def dense_operand(g: Graph) -> Value:
    return g.op("DENSIFY", g.input("f32", (2, 3)))
