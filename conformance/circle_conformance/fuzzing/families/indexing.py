"""Operators that pick, place, rank and fill elements."""

import numpy as np

from circle_conformance.fuzzing.catalog import generates, transforms
from circle_conformance.fuzzing.sketch import ANY_VALUE, COMMON, FINITE, MOVED, Sketch, shape_of
from circle_recipes import Type, Value
from circle_recipes.families.densify import FORMATS
from circle_ref.model import storage
from circle_ref.model.graph import Shape
from circle_ref.model.storage import sparse
from circle_ref.model.types import Array

# With a narrow type that it does not know, LiteRT writes past the output, and a later model would get the blame.
_DIAGONAL = (*COMMON, "i8", "u8", "i16", "u32", "f64")


def _coordinates(g: Sketch, shape: Shape, within: Shape) -> Array:
    return np.stack([g.stream.integers(shape, 0, size - 1) for size in within], axis=-1)


@transforms("GATHER", MOVED, (1, 4), ANY_VALUE, may_be_empty=False)
def gather(g: Sketch, op: str, x: Value) -> Value:
    shape = shape_of(x)
    axis = g.axis(len(shape))
    batch_dims = g.integer(0, axis % len(shape))
    indices = g.stream.integers(shape[:batch_dims] + g.sizes(g.integer(0, 2), 3), 0, shape[axis] - 1)
    return g.op(op, x, g.given(indices, g.pick(("i32", "i64", "i16"))), axis=axis, batch_dims=batch_dims)


@transforms("GATHER_ND", MOVED, (1, 4), ANY_VALUE, may_be_empty=False)
def gather_nd(g: Sketch, op: str, x: Value) -> Value:
    within = shape_of(x)[: g.integer(1, len(shape_of(x)))]
    return g.op(op, x, g.given(_coordinates(g, g.sizes(g.integer(0, 2), 3), within), g.pick(("i32", "i64", "i16"))))


@generates("SCATTER_ND")
def scatter_nd(g: Sketch, op: str) -> Value:
    shape, count = g.shape(1, 4), g.sizes(g.integer(1, 2), 4)
    depth = g.integer(1, len(shape))
    updates = g.first(g.pick(("f32", "i32", "i64", "i8", "u8", "bool")), count + shape[depth:], FINITE)
    return g.op(op, g.given(_coordinates(g, count, shape[:depth])), updates, g.given(shape), out=updates.type)


@generates("SPARSE_TO_DENSE")
def sparse_to_dense(g: Sketch, op: str) -> Value:
    shape, count, label = g.shape(1, 4), g.integer(1, 6), g.index_type()
    values = g.first(g.pick(MOVED), () if g.flag() else (count,), ANY_VALUE)
    indices = _coordinates(g, (count,), shape)
    given = g.given(indices.ravel() if len(shape) == 1 and g.flag() else indices, label)
    return g.op(op, given, g.given(shape, label), values, g.operand(values.type, ()), out=values.type)


@generates("SELECT SELECT_V2")
def select(g: Sketch, op: str) -> Value:
    shape = g.shape(may_be_empty=True)
    shapes = [g.pick((shape, shape[:1], ())), shape, shape]
    if op == "SELECT_V2":
        shapes = [g.stretching_to(shape) for _ in shapes]
    x = g.first(g.pick(MOVED), shapes[1], ANY_VALUE)
    return g.op(op, g.operand(Type("bool"), shapes[0]), x, g.operand(x.type, shapes[2], ANY_VALUE), out=x.type)


@transforms("WHERE", ("bool", "f32", "i32", "i64", "i8", "u8", "u32"), (1, 5), ANY_VALUE, chains=False)
def where(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, out="i64")


@generates("FILL")
def fill(g: Sketch, op: str) -> Value:
    value = g.first(g.pick(MOVED), (), ANY_VALUE)
    return g.op(op, g.given(g.shape(may_be_empty=True), g.index_type()), value, out=value.type)


@transforms("ZEROS_LIKE", ("f32", "i32", "i64"), spreads=ANY_VALUE)
@transforms("MATRIX_DIAG", _DIAGONAL, (1, 2), ANY_VALUE, chains=False)
def zeros_around(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x)


@transforms("MATRIX_SET_DIAG", _DIAGONAL, (2, 4), ANY_VALUE)
def set_diagonal(g: Sketch, op: str, x: Value) -> Value:
    shape = shape_of(x)
    return g.op(op, x, g.operand(x.type, (*shape[:-2], min(shape[-2:])), ANY_VALUE))


@generates("RANGE")
def progression(g: Sketch, op: str) -> Value:
    label, start = g.pick(("i32", "f32", "i64")), g.integer(-20, 20)
    delta = g.pick((1, -1)) * (g.pick((1, 0.1, g.number(0.01, 3))) if label == "f32" else g.integer(1, 7))
    limit = start + delta * g.integer(0, 90) / 3
    return g.op(op, g.input(label, values=start), g.given(limit, label), g.given(delta, label))


@generates("ONE_HOT")
def one_hot(g: Sketch, op: str) -> Value:
    shape, depth = g.shape(0, 3, may_be_empty=True), g.integer(1, 6)
    indices, on = g.given(g.stream.integers(shape, -1, depth), g.index_type()), g.first(g.pick(MOVED), (), ANY_VALUE)
    return g.op(op, indices, g.given(depth), on, g.operand(on.type, ()), out=on.type, axis=g.integer(-1, len(shape)))


@generates("DENSIFY")
def densify(g: Sketch, op: str) -> Value:
    type, shape = g.result(g.pick(("f32", "qi8", "f16")), 2), g.sizes(g.integer(1, 4), 4)
    values = g.random(type, shape)
    values[g.stream.uniform(shape) < g.number(0, 0.8)] = 0
    levels = [g.pick(list(FORMATS.values())) for _ in shape]
    stored, sparsity = sparse.compress(values, levels, traversal_order=tuple(g.shuffled(range(len(shape)))))
    data = storage.encode(type.name, stored)
    index = g.builder.tensor(type.name, shape, data=data, quantization=type.quantization, sparsity=sparsity)
    return g.op(op, Value(index, type, shape))


@generates("TOPK_V2")
def top_k(g: Sketch, op: str) -> list[Value]:
    x = g.first(g.pick(COMMON), g.shape(1, 4), ANY_VALUE)
    return g.ops(op, x, g.given(g.integer(0, shape_of(x)[-1])), out=[x.type, g.pick(("i32", "i16"))])


@generates("UNIQUE")
def unique(g: Sketch, op: str) -> list[Value]:
    x, index = g.first(g.pick(COMMON), (g.integer(0, 40),), ANY_VALUE), Type(g.index_type())
    return g.ops(op, x, out=[x.type, index], idx_out_type=index.name)


@transforms("BUCKETIZE", ("f32", "f64", "i32", "i64"), spreads=ANY_VALUE, chains=False)
def bucketize(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, out="i32", boundaries=np.sort(g.data(Type("f32"), g.sizes(1, 8), FINITE)).tolist())


@generates("NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5")
def suppression(g: Sketch, op: str) -> list[Value]:
    count = g.integer(1, 12)
    operands = [g.input("f32", (count, 4), (0, 1)), g.input("f32", (count,), (0, 1)), g.given(g.integer(0, count + 2))]
    operands += [g.given(g.number(0.05, 0.9), "f32"), g.given(g.number(0, 0.5), "f32")]
    if op.endswith("V4"):
        return g.ops(op, *operands, out=["i32", "i32"])
    return g.ops(op, *operands, g.given(g.pick((0, 0.5, g.number(0.05, 1))), "f32"), out=["i32", "f32", "i32"])
