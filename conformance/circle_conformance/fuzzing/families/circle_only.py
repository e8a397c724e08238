"""The operators that Circle adds to TFLite."""

import math
from typing import Any

from circle_conformance.fuzzing.catalog import generates, transforms
from circle_conformance.fuzzing.sketch import CLAMPS, FINITE, Sketch, shape_of
from circle_recipes import Type, Value
from circle_ref.model import types

_F32 = Type("f32")


def _norm_vector(g: Sketch, channels: int) -> Value:
    return g.operand(_F32, g.pick(((channels,), (1,))))


@transforms("RMS_NORM", ("f32",), (1, 4), FINITE, may_be_empty=False, chains=False)
def rms_norm(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, _norm_vector(g, shape_of(x)[-1]), epsilon=g.pick((1e-6, 1e-3, 0.5)))


@transforms("INSTANCE_NORM", ("f32",), (3, 4), may_be_empty=False, chains=False)
def instance_norm(g: Sketch, op: str, x: Value) -> Value:
    channels = shape_of(x)[1 if len(shape_of(x)) == 3 else 3]
    gamma, beta = _norm_vector(g, channels), _norm_vector(g, channels)
    return g.op(op, x, gamma, beta, epsilon=g.pick((1e-5, 1e-3, 0.5)), fused_activation_function=g.pick(CLAMPS))


@generates("ROPE")
def rope(g: Sketch, op: str) -> Value:
    leading, size = g.sizes(3, 3), 2 * g.integer(1, 6)
    x, shape = g.first("f32", (*leading, size)), (*g.stretching_to(leading), size)
    return g.op(op, x, g.operand(_F32, shape), g.operand(_F32, shape), mode=g.pick(("GPT_NEOX", "GPT_J")))


@generates("GRU")
def gru(g: Sketch, op: str) -> Value:
    time, batch, features, units = g.sizes(4, 4)
    operands: list[Value | None] = [g.first("f32", (time, batch, features))]
    for size in (features, units):
        operands += [g.weights("f32", (3 * units, size)), g.weights("f32", (3 * units,)) if g.flag() else None]
    return g.op(op, *operands, g.operand(_F32, (batch, units)), return_sequences=g.flag())


@generates("BCQ_GATHER BCQ_FULLY_CONNECTED")
def binary_coded(g: Sketch, op: str) -> Value:
    clusters, columns = [g.sizes(2, 3) for _ in range(g.integer(1, 3))], g.integer(1, 70)
    planes, rows = sum(map(math.prod, clusters)), sum(count for _, count in clusters)
    scales = g.weights("f32", (planes,))
    bits = g.random_constant("i32", (planes, math.ceil(columns / 32)), types.range_of("INT32"))
    if op == "BCQ_GATHER":
        axis = g.integer(0, 1)
        indices = g.input("i32", g.sizes(g.integer(1, 2)), (0, (rows, columns)[axis] - 1))
        return g.op(op, scales, bits, indices, g.constant(clusters), input_hidden_size=columns, axis=axis)
    x, bias = g.first("f32", (columns, g.integer(1, 3))), g.weights("f32", (rows,)) if g.flag() else None
    options: dict[str, Any] = {"weights_hidden_size": columns, "fused_activation_function": g.pick(CLAMPS)}
    return g.op(op, x, scales, bits, bias, g.constant(clusters), **options)


@generates("ATTENTION")
def attention(g: Sketch, op: str) -> Value:
    heads, size, slots = g.integer(1, 3), 2 * g.integer(1, 4), g.integer(1, 6)
    width = heads * size
    x, weights = g.input("f32", (1, 1, width)), [g.weights("f32", (width, width), limit=0.5) for _ in range(4)]
    tables = [g.input("f32", (1, 1, size), (-1, 1)) for _ in range(2)]
    mask, caches = (
        g.input("f32", (1, 1, 1, slots), (-3, 0)),
        [g.input("f32", (1, slots, heads, size)) for _ in range(2)],
    )
    return g.op(op, x, *weights, *tables, mask, *caches, g.input("i64", values=[g.integer(0, slots - 1)]))
