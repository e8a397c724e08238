"""Operators that combine the elements along axes, in windows or in segments."""

from typing import Any

import numpy as np

from circle_conformance.fuzzing.catalog import generates, transforms
from circle_conformance.fuzzing.sketch import (
    ANY_VALUE,
    CLAMPS,
    COMMON,
    FINITE,
    MILD,
    QUANTIZED,
    REAL,
    Sketch,
    reach,
    shape_of,
)
from circle_recipes import Type, Value


@transforms("SUM MEAN", (*COMMON, *QUANTIZED), spreads=FINITE)
@transforms("REDUCE_PROD", ("f32", "qi8", "qi16", "i32", "i64"), (0, 3), chains=False)
@transforms("REDUCE_MAX REDUCE_MIN", COMMON, spreads=ANY_VALUE)
@transforms("REDUCE_ANY REDUCE_ALL", ("bool",))
def reduction(g: Sketch, op: str, x: Value) -> Value:
    rank = len(shape_of(x))
    axes = [g.axis(rank) for _ in range(g.pick((1, 2, 1, 2, 3, 0)) if rank else 0)]
    rescales = op in ("SUM", "MEAN", "REDUCE_PROD") and g.flag()
    out = g.result(x.type.label, reach(x) * (1 if op == "MEAN" else 4)) if rescales else x.type
    return g.op(op, x, g.given(axes), out=out, keep_dims=g.flag())


@transforms(
    "ARG_MAX ARG_MIN", ("f32", "qi8", "qu8", "i32", "bool"), (1, 5), ANY_VALUE, may_be_empty=False, chains=False
)
def position(g: Sketch, op: str, x: Value) -> Value:
    out, axis = Type(g.index_type()), g.axis(len(shape_of(x)))
    return g.op(op, x, g.given([axis] if g.flag() else axis, g.index_type()), out=out, output_type=out.name)


@transforms("CUMSUM", ("f32", "i32", "i64"), (1, 5), FINITE)
def running_sum(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, g.given(g.axis(len(shape_of(x)))), exclusive=g.flag(), reverse=g.flag())


@generates("SEGMENT_SUM")
def sorted_segments(g: Sketch, op: str) -> Value:
    x = g.first(g.pick(("f32", "i32")), g.shape(1, 4), FINITE)
    steps = g.stream.integers(shape_of(x)[:1], 0, 2 if g.one_in(8) else 1)
    return g.op(op, x, g.given(np.cumsum(steps) - steps[0]))


@generates("UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN")
def unsorted_segments(g: Sketch, op: str) -> Value:
    x = g.first(g.pick(("f32", "i32")), g.shape(1, 4), ANY_VALUE if op.endswith(("MAX", "MIN")) else MILD)
    count, shape = g.integer(1, 6), shape_of(x)
    ids = g.stream.integers(shape[: g.integer(1, len(shape))], -g.integer(0, 2), count - 1)
    return g.op(op, x, g.given(ids), g.given(count))


@transforms("AVERAGE_POOL_2D", REAL, (4, 4), FINITE, may_be_empty=False)
@transforms("MAX_POOL_2D", REAL, (4, 4), ANY_VALUE, may_be_empty=False)
@transforms("L2_POOL_2D", ("f32",), (4, 4), FINITE, may_be_empty=False)
def pooling(g: Sketch, op: str, x: Value) -> Value:
    padding = g.pick(("VALID", "SAME"))
    height, width = (g.integer(1, min(size + 3 * (padding == "SAME"), 8)) for size in shape_of(x)[1:3])
    strides: dict[str, Any] = {"stride_h": g.integer(1, 3), "stride_w": g.integer(1, 3)}
    activation = g.pick(CLAMPS)
    return g.op(
        op,
        x,
        padding=padding,
        filter_height=height,
        filter_width=width,
        fused_activation_function=activation,
        **strides,
    )


@generates("AVERAGE_POOL_2D MAX_POOL_2D")
def pooling_an_image(g: Sketch, op: str) -> Value:
    return pooling(g, op, g.first(g.pick(REAL), (g.integer(1, 2), *g.sizes(2, 12), g.integer(1, 4))))
