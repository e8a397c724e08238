"""Operators that rearrange, cut, join and pad tensors."""

import math
from typing import Any

from circle_conformance.fuzzing.catalog import generates, transforms
from circle_conformance.fuzzing.sketch import ANY_VALUE, FINITE, MOVED, REAL, Sketch, reach, shape_of
from circle_recipes import Type, Value
from circle_ref.model.graph import Shape


@transforms("RESHAPE", MOVED, spreads=ANY_VALUE)
def reshape(g: Sketch, op: str, x: Value) -> Value:
    sizes = g.shuffled(shape_of(x))
    cut = g.integer(0, len(sizes))
    shape = [math.prod(sizes[:cut]), *sizes[cut:]]
    if all(shape) and g.flag():
        shape[g.integer(0, len(shape) - 1)] = -1
    return g.op(op, x, new_shape=shape) if all(shape) and g.one_in(3) else g.op(op, x, g.given(shape))


@transforms("SQUEEZE", MOVED, spreads=ANY_VALUE)
def squeeze(g: Sketch, op: str, x: Value) -> Value:
    shape = shape_of(x)
    axes = g.some([axis for axis, size in enumerate(shape) if size == 1])
    return g.op(op, x, squeeze_dims=[axis - len(shape) * g.flag() for axis in axes])


@transforms("EXPAND_DIMS", MOVED, (0, 4), ANY_VALUE)
def expand_dims(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, g.given(g.axis(len(shape_of(x)) + 1), g.index_type()))


@transforms("TRANSPOSE", MOVED, (1, 6), ANY_VALUE)
def transpose(g: Sketch, op: str, x: Value) -> Value:
    rank = len(shape_of(x))
    return g.op(op, x, g.given([axis - rank * g.one_in(6) for axis in g.shuffled(range(rank))]))


@transforms("SHAPE RANK", MOVED, chains=False)
def measure(g: Sketch, op: str, x: Value) -> Value:
    out = Type(g.index_type())
    return g.op(op, x, out=out, out_type=out.name) if op == "SHAPE" else g.op(op, x, out="i32")


@generates("BROADCAST_TO")
def broadcast_to(g: Sketch, op: str) -> Value:
    shape = g.shape(0, 6, may_be_empty=True)
    return g.op(op, g.first(g.pick(MOVED), g.stretching_to(shape), ANY_VALUE), g.given(shape, g.index_type()))


@generates("BROADCAST_ARGS")
def broadcast_args(g: Sketch, op: str) -> Value:
    shape, label = g.shape(0, 6, may_be_empty=True), g.index_type()
    return g.op(op, g.input(label, values=g.stretching_to(shape)), g.given(g.stretching_to(shape), label))


@transforms("TILE", MOVED, (0, 4), ANY_VALUE)
def tile(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, g.given(g.sizes(len(shape_of(x)), 3, 0 if g.one_in(10) else 1), g.index_type()))


def _resized(shape: Shape, axis: int, size: int) -> Shape:
    sizes = list(shape)
    sizes[axis] = size
    return tuple(sizes)


@transforms("CONCATENATION", MOVED, (1, 5), ANY_VALUE)
def concatenation(g: Sketch, op: str, x: Value) -> Value:
    axis, parts = g.axis(len(shape_of(x))), [x]
    for _ in range(g.integer(0, 3)):
        type = g.result("qu8", reach(x)) if x.type.label == "qu8" and g.flag() else x.type
        parts.append(g.operand(type, _resized(shape_of(x), axis, g.pick((1, 2, 3, 5, 0))), ANY_VALUE))
    return g.op(op, *g.shuffled(parts), axis=axis)


@transforms("PACK", MOVED, (0, 4), ANY_VALUE)
def pack(g: Sketch, op: str, x: Value) -> Value:
    others = [g.operand(x.type, shape_of(x), ANY_VALUE) for _ in range(g.integer(0, 3))]
    return g.op(op, x, *others, values_count=len(others) + 1, axis=g.axis(len(shape_of(x)) + 1))


@generates("UNPACK SPLIT SPLIT_V")
def splitting(g: Sketch, op: str) -> list[Value]:
    shape, count = g.shape(1, 5, may_be_empty=True), g.integer(1, 4)
    axis = g.axis(len(shape))
    sizes = list(g.sizes(count, 4, 0)) if op == "SPLIT_V" else [1 if op == "UNPACK" else g.integer(1, 3)] * count
    x = g.first(g.pick(MOVED), _resized(shape, axis, sum(sizes)), ANY_VALUE)
    out = [x.type] * count
    if op == "UNPACK":
        return g.ops(op, x, out=out, num=count, axis=axis)
    if op == "SPLIT":
        return g.ops(op, g.given(axis), x, out=out, num_splits=count)
    if g.flag():
        sizes[g.integer(0, count - 1)] = -1
    return g.ops(op, x, g.given(sizes, g.index_type()), g.given(axis), out=out, num_splits=count)


@transforms("PAD PADV2", MOVED, (1, 5), ANY_VALUE)
def pad(g: Sketch, op: str, x: Value) -> Value:
    paddings = g.given([g.sizes(2, 2, 0) for _ in shape_of(x)], g.index_type())
    value = [g.operand(x.type, g.pick(((), (1,))), ANY_VALUE)] if op == "PADV2" else []
    return g.op(op, x, paddings, *value)


@transforms("MIRROR_PAD", MOVED, (1, 5), ANY_VALUE, may_be_empty=False)
def mirror_pad(g: Sketch, op: str, x: Value) -> Value:
    mode = g.pick(("REFLECT", "SYMMETRIC"))
    paddings = [g.sizes(2, min(size - (mode == "REFLECT"), 3), 0) for size in shape_of(x)]
    return g.op(op, x, g.given(paddings, g.index_type()), mode=mode)


@transforms("SLICE", MOVED, (1, 5), ANY_VALUE)
def window(g: Sketch, op: str, x: Value) -> Value:
    shape, label, least = shape_of(x), g.index_type(), 0 if g.one_in(10) else 1
    begin = [g.integer(0, size - least) for size in shape]
    left = [size - start for size, start in zip(shape, begin, strict=True)]
    sizes = [-1 if g.one_in(4) else g.integer(min(least, size), size) for size in left]
    return g.op(op, x, g.given(begin, label), g.given(sizes, label))


@transforms("STRIDED_SLICE", MOVED, (1, 5), ANY_VALUE, may_be_empty=False)
def strided_slice(g: Sketch, op: str, x: Value) -> Value:
    entries: list[tuple[str, int, int, int]] = []
    for size in shape_of(x):
        if g.one_in(10):
            entries.append(("new_axis", 0, 0, 1))
        if g.one_in(6):
            index = g.axis(size)
            entries.append(("shrink_axis", index, index + 1, 1))
            continue
        stride, low = g.pick((1, 1, 2, -1, 3, -2)), g.integer(-1, size - 1)
        ends = [end - size * g.one_in(4) for end in (low, g.integer(low + 1, size + 1))]
        begin, end = ends if stride > 0 else reversed(ends)
        entries.append(("range", begin, end, stride))
    if g.one_in(4):
        first = g.integer(0, len(entries))
        entries[first : g.integer(first, len(entries))] = [("ellipsis", 0, 0, 1)]
    elif g.one_in(6):
        del entries[g.integer(1, len(entries)) :]
    kinds, *columns = zip(*entries, strict=True)
    masks: dict[str, Any] = {
        f"{kind}_mask": sum(1 << at for at, each in enumerate(kinds) if each == kind)
        for kind in ("new_axis", "shrink_axis", "ellipsis")
    }
    ranges = [at for at, kind in enumerate(kinds) if kind == "range"]
    masks |= {name: sum(1 << at for at in g.some(ranges)) for name in ("begin_mask", "end_mask")}
    return g.op(op, x, *map(g.given, columns), **masks)


@transforms("STRIDED_SLICE", MOVED, (1, 5), ANY_VALUE, may_be_empty=False)
def slice_by_distance(g: Sketch, op: str, x: Value) -> Value:
    """With no masks, since beside them LiteRT writes past the output, and a later model would get the blame."""
    entries = []
    for size in shape_of(x):
        begin, stride = g.integer(0, size - 1), g.pick((1, 1, 2, 3, -1))
        entries.append((begin, g.integer(1, size - begin) if stride > 0 else -g.integer(1, begin + 1), stride))
    return g.op(op, x, *map(g.given, zip(*entries, strict=True)), offset=True)


@transforms("DYNAMIC_UPDATE_SLICE", MOVED, (1, 5), ANY_VALUE, may_be_empty=False)
def update_slice(g: Sketch, op: str, x: Value) -> Value:
    update = g.operand(x.type, tuple(g.integer(1, size) for size in shape_of(x)), ANY_VALUE)
    return g.op(op, x, update, g.given([g.integer(-1, size + 1) for size in shape_of(x)], g.index_type()))


@transforms("REVERSE_V2", MOVED, (1, 5), ANY_VALUE)
def reverse(g: Sketch, op: str, x: Value) -> Value:
    rank = len(shape_of(x))
    axes = g.shuffled(range(rank))[: g.pick((1, 1, 2, 3))]
    return g.op(op, x, g.given([axis - rank * g.one_in(4) for axis in axes]))


@transforms("REVERSE_SEQUENCE", MOVED, (2, 5), ANY_VALUE, may_be_empty=False)
def reverse_sequence(g: Sketch, op: str, x: Value) -> Value:
    shape = shape_of(x)
    batch, sequence = g.shuffled(range(len(shape)))[:2]
    lengths = g.given(g.stream.integers((shape[batch],), 0, shape[sequence]), g.index_type())
    return g.op(op, x, lengths, seq_dim=sequence, batch_dim=batch)


@generates("SPACE_TO_DEPTH DEPTH_TO_SPACE")
def depth_blocks(g: Sketch, op: str) -> Value:
    block = g.integer(1, 3)
    factors = (1, block, block, 1) if op == "SPACE_TO_DEPTH" else (1, 1, 1, block**2)
    shape = tuple(g.integer(1, 3) * factor for factor in factors)
    return g.op(op, g.first(g.pick(MOVED), shape, ANY_VALUE), block_size=block)


@transforms("SPACE_TO_BATCH_ND", MOVED, (3, 4), ANY_VALUE, may_be_empty=False)
def space_to_batch(g: Sketch, op: str, x: Value) -> Value:
    sizes = shape_of(x)[1:-1]
    blocks, paddings = g.sizes(len(sizes), 3), []
    for size, block in zip(sizes, blocks, strict=True):
        before = g.integer(0, 3)
        paddings.append([before, -(size + before) % block + block * g.flag()])
    return g.op(op, x, g.given(blocks), g.given(paddings))


@generates("BATCH_TO_SPACE_ND")
def batch_to_space(g: Sketch, op: str) -> Value:
    blocks = g.sizes(g.integer(1, 2), 3)
    sizes, crops = g.sizes(len(blocks), 4), []
    for size, block in zip(sizes, blocks, strict=True):
        before = g.integer(0, size * block - 1)
        crops.append([before, g.integer(0, size * block - 1 - before)])
    x = g.first(g.pick(MOVED), (g.integer(1, 2) * math.prod(blocks), *sizes, g.integer(1, 3)), ANY_VALUE)
    return g.op(op, x, g.given(blocks), g.given(crops))


@transforms("RESIZE_NEAREST_NEIGHBOR", MOVED, (4, 4), ANY_VALUE, may_be_empty=False)
@transforms("RESIZE_BILINEAR", REAL, (4, 4), FINITE, may_be_empty=False)
def resize(g: Sketch, op: str, x: Value) -> Value:
    corners, centers = g.pick(((False, False), (True, False), (False, True)))
    return g.op(op, x, g.given(g.sizes(2, g.pick((6, 24)))), align_corners=corners, half_pixel_centers=centers)
