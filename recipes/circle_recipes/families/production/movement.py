"""Operators that move data. Kernels merge axes and copy runs of bytes, so element sizes and run lengths matter."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, pairwise
from circle_recipes.families.production.data import MAIN, features, spanning
from circle_ref.model.graph import Shape

_WIDTHS = ["f32", "qi8", "qi16"]
"""A type for each size of an element."""

_PERMUTATIONS: dict[str, tuple[Shape, Shape]] = {
    "matrix": ((35, 67), (1, 0)),
    "whole_tiles": ((32, 16), (1, 0)),
    "to_planes": ((1, 5, 7, 19), (0, 3, 1, 2)),
    "to_pixels": ((2, 70, 4, 5), (0, 2, 3, 1)),
    "colors": ((1, 17, 18, 3), (0, 3, 1, 2)),
    "heads": ((2, 9, 4, 16), (0, 2, 1, 3)),
    "odd_runs": ((6, 18, 3), (1, 0, 2)),
    "keys": ((2, 3, 9, 17), (0, 1, 3, 2)),
    "reversed": ((5, 6, 17), (2, 1, 0)),
    "rotated": ((3, 4, 5, 9), (3, 0, 1, 2)),
    "scattered": ((3, 4, 5, 6), (1, 3, 0, 2)),
    "ones_between": ((7, 1, 1, 20, 1), (3, 1, 4, 2, 0)),
    "only_ones_move": ((1, 18, 1, 5), (2, 1, 0, 3)),
    "shuffle": ((1, 3, 4, 2, 29), (0, 1, 2, 4, 3)),
    "qkv": ((2, 5, 3, 4, 8), (2, 0, 3, 1, 4)),
    "windows": ((2, 2, 3, 4, 3, 5), (0, 1, 3, 2, 4, 5)),
    "pixel_shuffle": ((1, 5, 2, 3, 4, 6), (0, 1, 4, 2, 5, 3)),
}
_LARGE = {
    "rank_7": ((2, 3, 2, 4, 3, 2, 5), (0, 3, 5, 1, 6, 4, 2)),
    "large_matrix": ((259, 261), (1, 0)),
    "large_planes": ((2, 150, 149, 3), (0, 3, 1, 2)),
}


@cases("TRANSPOSE", dtype=_WIDTHS, order=_PERMUTATIONS)
@cases("TRANSPOSE", dtype=MAIN, order=_LARGE)
def permutation_routines(g: Graph, dtype: str, order: tuple[Shape, Shape]) -> Value:
    """The permutations of real networks, over several tiles, and with axes that kernels merge or drop."""
    return g.op("TRANSPOSE", features(g, dtype, order[0]), g.constant(order[1]))


_PADDINGS = {
    "around": [[0, 0], [1, 1], [1, 1], [0, 0]],
    "after": [[0, 0], [0, 1], [0, 1], [0, 0]],
    "uneven": [[0, 0], [2, 0], [1, 3], [0, 0]],
    "channels": [[0, 0], [0, 0], [0, 0], [1, 2]],
    "three_axes": [[0, 0], [0, 1], [1, 0], [1, 0]],
}


@pairwise(["PAD", "PADV2"], dtype=["f32", "qi8", "qu8", "qi16"], widths=_PADDINGS, channels=[4, 16, 67], batch=[1, 3])
@pairwise(["MIRROR_PAD"], dtype=MAIN, widths=_PADDINGS, channels=[3, 16, 67], batch=[2], mode=["REFLECT", "SYMMETRIC"])
def padded_images(g: Graph, op: str, dtype: str, widths: Any, channels: int, batch: int, **mode: Any) -> Value:
    """Padding of images, which has a path of its own, and of the other axes."""
    x = features(g, dtype, (batch, 9, 8, channels))
    value = [g.random_constant(x.type, (), x.between)] if op == "PADV2" else []
    return g.op(op, x, g.constant(widths), *value, **mode)


@cases("PAD", dtype=MAIN, widths={"colors": _PADDINGS["uneven"], "batch": [[1, 0], [0, 0], [0, 1], [0, 0]]})
def padded_photographs(g: Graph, dtype: str, widths: Any) -> Value:
    """Images of three channels, whose rows are no multiple of a word."""
    return g.op("PAD", features(g, dtype, (2, 17, 19, 3), zero="high"), g.constant(widths))


@cases("PAD", dtype=MAIN, shape=[(300, 20), (1, 30, 17), (2, 3, 4, 5, 6)])
def padded_ranks(g: Graph, dtype: str, shape: Shape) -> Value:
    """Causal padding in ranks other than 4, which kernels extend to their own rank."""
    widths = [[2, 0] if axis == len(shape) - 2 else [0, axis % 2] for axis in range(len(shape))]
    return g.op("PAD", features(g, dtype, shape, zero="high"), g.constant(widths))


_PARTS = {"two": (16, 16), "uneven": (3, 67, 8), "single_ones": (1, 20, 1), "many": (4, 2, 5, 1, 8, 3, 6, 2, 7)}


def _with_size(axis: int, size: int) -> Shape:
    return tuple(size if at == axis % 4 else other for at, other in enumerate((2, 3, 2, 5)))


@pairwise("CONCATENATION", dtype=["f32", "qi8", "qu8", "qi16"], sizes=_PARTS, axis=[0, 1, 2, -1])
@cases("CONCATENATION", dtype=MAIN, sizes={"wide": (70, 24, 33)}, axis=[3])
def branches(g: Graph, dtype: str, sizes: Shape, axis: int) -> Value:
    """Up to nine parts, long and short, along each axis."""
    type, between = spanning(g, dtype)
    return g.op("CONCATENATION", *(g.input(type, _with_size(axis, size), between) for size in sizes), axis=axis)


@cases("CONCATENATION", axis=[1, 3])
def rescaled_branches(g: Graph, axis: int) -> Value:
    """uint8 parts with scales of their own, which old converters leave to the operator."""
    parts = [features(g, "qu8", _with_size(axis, size), span, "middle") for size, span in ((19, 3), (8, 5), (35, 4))]
    return g.op("CONCATENATION", *parts, out=parts[1].type, axis=axis)


@pairwise("SPLIT_V", dtype=_WIDTHS, sizes=_PARTS, axis=[1, 3])
@cases("SPLIT_V", dtype=MAIN, sizes={"wide": (70, 24, 33)}, axis=[3])
def uneven_parts(g: Graph, dtype: str, sizes: Shape, axis: int) -> list[Value]:
    """Up to nine parts, long and short."""
    x = features(g, dtype, _with_size(axis, sum(sizes)))
    return g.ops("SPLIT_V", x, g.constant(sizes), g.constant(axis), out=[x.type] * len(sizes), num_splits=len(sizes))


@pairwise("SPLIT", dtype=_WIDTHS, parts=[(2, 67), (3, 16), (4, 5), (6, 3)], axis=[0, 2, -1])
@cases("SPLIT", dtype=MAIN, parts=[(3, 70)], axis=[3])
def gates(g: Graph, dtype: str, parts: Shape, axis: int) -> list[Value]:
    """Gates and heads split from one tensor."""
    x = features(g, dtype, _with_size(axis, parts[0] * parts[1]))
    return g.ops("SPLIT", g.constant(axis), x, out=[x.type] * parts[0], num_splits=parts[0])


@pairwise(["PACK", "UNPACK"], dtype=MAIN, count=[2, 5], axis=[0, 1, 2])
def stacked_matrices(g: Graph, op: str, dtype: str, count: int, axis: int) -> list[Value]:
    """Matrices with long rows, stacked along each axis."""
    type, between = spanning(g, dtype)
    if op == "PACK":
        return [g.op(op, *(g.input(type, (3, 67), between) for _ in range(count)), values_count=count, axis=axis)]
    x = g.input(type, tuple(np.insert([3, 67], axis, count).tolist()), between)
    return g.ops(op, x, out=[type] * count, num=count, axis=axis)


_BOXES: dict[str, tuple[Shape, Shape, Shape]] = {
    "crop": ((2, 9, 8, 19), (0, 1, 2, 0), (2, 7, 5, 19)),
    "channels": ((1, 3, 4, 140), (0, 0, 0, 67), (1, 3, 4, 70)),
    "last_step": ((3, 12, 35), (0, 11, 0), (3, 1, 35)),
    "one_item": ((4, 5, 1, 16), (2, 0, 0, 0), (1, 5, 1, 16)),
    "one_channel": ((2, 6, 7, 5), (0, 0, 0, 3), (2, 6, 7, 1)),
    "rank_5": ((3, 2, 4, 5, 18), (1, 0, 1, 0, 2), (2, 2, 2, 5, 15)),
    "ones_between": ((3, 1, 6, 1, 20), (1, 0, 2, 0, 0), (1, 1, 3, 1, 20)),
    "one_row": ((4, 5, 6, 7), (0, 2, 3, 0), (4, 1, 1, 7)),
    "far": ((70, 1000), (66, 300), (3, 290)),
}


@cases(["SLICE", "STRIDED_SLICE"], dtype=MAIN, box=_BOXES)
def boxes(g: Graph, op: str, dtype: str, box: tuple[Shape, Shape, Shape]) -> Value:
    """Slices whose inner axes are whole, partial or of size 1, which decides the runs that a kernel copies."""
    x, (begin, size) = features(g, dtype, box[0]), box[1:]
    rest = [size] if op == "SLICE" else [np.add(begin, size), [1] * len(size)]
    return g.op(op, x, g.constant(begin), *map(g.constant, rest))


@cases("STRIDED_SLICE", dtype=_WIDTHS, strides=[(1, 2, 2, 1), (1, 1, 1, 2), (1, 1, 1, -1), (1, -1, 3, 1)])
def subsampled(g: Graph, dtype: str, strides: Shape) -> Value:
    """Every other pixel or channel, and reversed axes, with the masks that converters write."""
    begin = [int(stride == 2) for stride in strides]
    masked = sum(1 << axis for axis, at in enumerate(begin) if not at)
    operands = map(g.constant, (begin, [0] * 4, strides))
    return g.op("STRIDED_SLICE", features(g, dtype, (2, 6, 7, 35)), *operands, begin_mask=masked, end_mask=15)


_LOOKUPS: dict[str, tuple[Shape, Shape, int, int]] = {
    "tokens": ((300, 67), (2, 9), 0, 0),
    "far_rows": ((4200, 16), (20,), 0, 0),
    "middle": ((3, 20, 17), (7,), 1, 0),
    "channels": ((2, 3, 4, 70), (35,), 3, 0),
    "batched": ((3, 12, 19), (3, 5), 1, 1),
}


@pairwise("GATHER", dtype=_WIDTHS, lookup=_LOOKUPS, index=["i32", "i64"])
def tables(g: Graph, dtype: str, lookup: tuple[Shape, Shape, int, int], index: str) -> Value:
    """Rows and single elements from large tables, the last row among them."""
    shape, count, axis, batch_dims = lookup
    indices = g.stream.integers(count, 0, shape[axis] - 1)
    indices.flat[1] = shape[axis] - 1
    return g.op("GATHER", features(g, dtype, shape), g.input(index, values=indices), axis=axis, batch_dims=batch_dims)


@cases("GATHER_ND", dtype=MAIN, depth=[1, 2, 3])
def many_coordinates(g: Graph, dtype: str, depth: int) -> Value:
    """Planes, rows and elements, picked by coordinates."""
    indices = np.stack([g.stream.integers((20,), 0, size - 1) for size in (5, 6, 67)[:depth]], axis=-1)
    return g.op("GATHER_ND", features(g, dtype, (5, 6, 67)), g.input("i32", values=indices))


@cases("EMBEDDING_LOOKUP", dtype=["f32", "qi8", "qi4"], width=[16, 70], axis=[None])
@cases("EMBEDDING_LOOKUP", dtype=["qi8", "qi4"], width=[70], axis=[0])
def vocabulary(g: Graph, dtype: str, width: int, axis: int | None) -> Value:
    """Token ids beyond 255 in a table of floats, or of weights that are dequantized."""
    table = g.weights(dtype, (300, width), axis=axis)
    return g.op("EMBEDDING_LOOKUP", g.input("i32", values=[299, 0, 256, 17, 130, 17]), table, out="f32")


@pairwise(["DEPTH_TO_SPACE", "SPACE_TO_DEPTH"], dtype=MAIN, block_size=[2, 3, 4], channels=[1, 3, 17])
@cases(["DEPTH_TO_SPACE"], dtype=MAIN, block_size=[2], channels=[67])
def pixel_blocks(g: Graph, op: str, dtype: str, block_size: int, channels: int) -> Value:
    """Sub-pixel upsampling and its inverse."""
    shape = (
        (2, 3, 5, channels * block_size**2) if op == "DEPTH_TO_SPACE" else (2, 3 * block_size, 5 * block_size, channels)
    )
    return g.op(op, features(g, dtype, shape), block_size=block_size)


@pairwise(["SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"], dtype=MAIN, block=[(2, 2), (3, 2), (4,)], channels=[5, 68])
def dilation_blocks(g: Graph, op: str, dtype: str, block: Shape, channels: int) -> Value:
    """The operators around a dilated convolution, whose padding must be the zero point."""
    if op == "SPACE_TO_BATCH_ND":
        shape = (2, *(6 * size - 3 for size in block), channels)
    else:
        shape = (2 * int(np.prod(block)), *(3,) * len(block), channels)
    return g.op(op, features(g, dtype, shape, zero="high"), g.constant(block), g.constant([[2, 1]] * len(block)))


@cases(["TILE", "BROADCAST_TO"], dtype=MAIN, repeats=[(3, 1, 1, 1), (1, 1, 4, 1), (2, 1, 3, 19)])
def repeated_blocks(g: Graph, op: str, dtype: str, repeats: Shape) -> Value:
    """Blocks, rows and single elements repeated, as for grouped attention heads."""
    shape = (1, 5, 1, 67 if repeats[-1] == 1 else 1)
    return g.op(op, features(g, dtype, shape), g.constant(repeats if op == "TILE" else np.multiply(shape, repeats)))


@cases("REVERSE_V2", dtype=MAIN, axis=[1, 2])
def reversed_rows(g: Graph, dtype: str, axis: int) -> Value:
    """A sequence reversed in time, or along its long rows."""
    return g.op("REVERSE_V2", features(g, dtype, (2, 9, 67)), g.constant([axis]))


@cases("RESHAPE", dtype=_WIDTHS, shape=[(2, -1), (1, 30, 67)])
def flattened(g: Graph, dtype: str, shape: Shape) -> Value:
    """A copy of many vectors and a tail."""
    return g.op("RESHAPE", features(g, dtype, (2, 3, 5, 67)), g.constant(shape))


@cases("DYNAMIC_UPDATE_SLICE", dtype=MAIN, start=[(0, 0, 0, 0), (0, 17, 0, 0), (0, 5, 1, 3)])
def cache_update(g: Graph, dtype: str, start: Shape) -> Value:
    """New keys written into an attention cache."""
    cache = features(g, dtype, (2, 20, 3, 67))
    update = g.input(cache.type, (2, 3, 3 - start[2], 67 - 2 * start[3]), cache.between)
    return g.op("DYNAMIC_UPDATE_SLICE", cache, update, g.input("i32", values=start))
