"""Sparse constants in each of their layouts."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.tensor_types import NUMBERS, QUANTIZED
from circle_ref.errors import InvalidModelError
from circle_ref.model import storage
from circle_ref.model.graph import DimensionMetadata, IndexVector, Shape, Sparsity
from circle_ref.model.storage import sparse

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


def dense(size: int) -> DimensionMetadata:
    return DimensionMetadata("DENSE", size)


def csr(segments: Shape, indices: Shape, size: int = 0) -> DimensionMetadata:
    return DimensionMetadata("SPARSE_CSR", size, IndexVector(segments), IndexVector(indices))


def stated(g: Graph, sparsity: Sparsity) -> Value:
    """DENSIFY of a constant [2, 4] that stores the values 1, 2 and 3 under these parameters."""
    type, data = g.type("f32"), storage.encode("FLOAT32", np.arange(1, 4))
    return g.op("DENSIFY", Value(g.builder.tensor(type.name, (2, 4), data=data, sparsity=sparsity), type, (2, 4)))


ROWS = (dense(2), csr((0, 2, 3), (0, 3, 1)))


@cases("DENSIFY", indices={"falling": (3, 0, 1), "same_in_both_rows": (0, 1, 1), "row_ends": (0, 3, 0)})
def index_order(g: Graph, indices: Shape) -> Value:
    return stated(g, Sparsity((0, 1), None, (dense(2), csr((0, 2, 3), indices))))


@cases("DENSIFY", size=[0, 4])
def sparse_inside_blocks(g: Graph, size: int) -> Value:
    """A block's size is stated, or follows from the number of blocks."""
    return stated(g, Sparsity((0, 1, 2), (1,), (dense(2), dense(1), csr((0, 2, 3), (0, 3, 1), size))))


@rejects("DENSIFY", InvalidModelError, "level 1: array_segments has", second={"short": csr((0, 3), (0, 3, 1))})
@rejects(
    "DENSIFY",
    InvalidModelError,
    "array_segments must rise",
    second={
        "late_start": csr((1, 2, 3), (0, 3, 1)),
        "early_end": csr((0, 1, 2), (0, 3, 1)),
        "falling": csr((0, 4, 3), (0, 3, 1)),
    },
)
@rejects(
    "DENSIFY",
    InvalidModelError,
    "array_indices must be from 0 to 3",
    second={"negative": csr((0, 2, 3), (0, 3, -1)), "beyond": csr((0, 2, 3), (0, 4, 1))},
)
@rejects("DENSIFY", InvalidModelError, "repeats an index", second={"repeat": csr((0, 3, 3), (1, 2, 1))})
@rejects("DENSIFY", InvalidModelError, "needs both", second={"no_arrays": DimensionMetadata("SPARSE_CSR")})
@rejects("DENSIFY", InvalidModelError, "dense_size is 3", second={"dense_size": dense(3)})
@rejects("DENSIFY", InvalidModelError, "the buffer holds 12 bytes", second={"too_few_values": dense(4)})
def broken_level(g: Graph, second: DimensionMetadata) -> Value:
    return stated(g, Sparsity((0, 1), None, (dense(2), second)))


@rejects("DENSIFY", InvalidModelError, "must list each", order=[(0, 0), (0,), (1, 2)])
def broken_order(g: Graph, order: Shape) -> Value:
    return stated(g, Sparsity(order, None, ROWS))


@rejects("DENSIFY", InvalidModelError, "dim_metadata has 1 entries")
def missing_level(g: Graph) -> Value:
    return stated(g, Sparsity((0, 1), None, ROWS[:1]))


@rejects("DENSIFY", InvalidModelError, "must name different axes", block_map=[(2,), (-1,), (1, 1)])
def broken_block_map(g: Graph, block_map: Shape) -> Value:
    return stated(g, Sparsity(tuple(range(2 + len(block_map))), block_map, ROWS + (dense(1),) * len(block_map)))


@rejects("DENSIFY", InvalidModelError, "cannot be cut", inside={"0": dense(0), "3": dense(3)})
@rejects("DENSIFY", InvalidModelError, "no dense_size tells", inside={"unknown": csr((0, 1, 2, 3), (0, 0, 0))})
def broken_block_size(g: Graph, inside: DimensionMetadata) -> Value:
    return stated(g, Sparsity((0, 1, 2), (1,), (*ROWS, inside)))


@cases("DENSIFY", bits=[8, 16])
def greatest_index(g: Graph, bits: int) -> Value:
    values = np.zeros((1, 2**bits), np.int8)
    values[0, -1] = 7
    stored, sparsity = sparse.compress(values, ["DENSE", "SPARSE_CSR"], index_table=f"Uint{bits}Vector")
    index = g.builder.tensor("INT8", values.shape, data=stored.tobytes(), sparsity=sparsity)
    return g.op("DENSIFY", Value(index, g.type("i8"), values.shape))
