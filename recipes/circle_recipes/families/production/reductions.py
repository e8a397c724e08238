"""Reductions, and operators that normalize or rank a row."""

import math
from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, pairwise, quantized
from circle_recipes.families.production.data import MAIN, TYPES, features, levelled, range_of, spanning, stored
from circle_recipes.sweeps import minus_one_to_one, zero_to_one
from circle_ref.model.graph import Shape

_IMAGES = [(1, 7, 7, 72), (2, 4, 5, 19), (1, 3, 2, 8), (1, 24, 23, 16), (3, 1, 9, 33)]
_OTHER_AXES: dict[str, tuple[Shape, Shape]] = {
    "last_of_3": ((2, 9, 67), (-1,)),
    "last_of_4": ((1, 4, 5, 16), (3,)),
    "long_rows": ((18, 1030), (1,)),
    "time": ((2, 300, 17), (1,)),
    "first": ((9, 5, 14), (0,)),
    "width": ((1, 4, 8, 20), (2,)),
    "planes": ((2, 19, 6, 7), (2, 3)),
    "apart": ((3, 5, 6, 7), (0, 2)),
    "unsorted": ((1, 5, 6, 36), (2, 1)),
    "negative": ((3, 4, 18, 5), (-1, 1)),
    "ones": ((2, 1, 9, 1, 17), (2, 3)),
    "rank_5": ((2, 3, 4, 9, 5), (1, 2, 4)),
}


def reduction(g: Graph, op: str, x: Value, axes: Shape, keep_dims: bool, rescaled: bool = False) -> Value:
    low, high = range_of(x)
    count = math.prod((x.shape or ())[axis] for axis in axes) if op == "SUM" else 1
    out_range = (0.9 * low * count, 0.95 * high * count) if rescaled or op == "SUM" else None
    return g.op(op, x, g.constant(axes), out_range=out_range, keep_dims=keep_dims)


@pairwise(["MEAN"], dtype=["qi8"], shape=_IMAGES, keep_dims=[True, False], rescaled=[True, False])
@pairwise(["MEAN"], dtype=["f32", "qu8", "qi16"], shape=_IMAGES, keep_dims=[True, False], rescaled=[True, False])
@pairwise(["SUM", "REDUCE_MAX", "REDUCE_MIN"], dtype=["f32", "qi8", "qi16"], shape=_IMAGES[:4], keep_dims=[True, False])
def over_images(g: Graph, op: str, dtype: str, shape: Shape, **options: Any) -> Value:
    """Global pooling as a reduction over height and width, which has kernels of its own."""
    return reduction(g, op, levelled(g, dtype, shape, (1, 2)), (1, 2), **options)


@pairwise(["MEAN"], dtype=TYPES, axes=_OTHER_AXES, keep_dims=[True, False], rescaled=[True, False])
@pairwise(["SUM", "REDUCE_MAX"], dtype=MAIN, axes=_OTHER_AXES, keep_dims=[True, False])
def over_other_axes(g: Graph, op: str, dtype: str, axes: tuple[Shape, Shape], **options: Any) -> Value:
    """Axes that are innermost, outermost, adjacent or apart, which kernels merge and walk in different ways."""
    return reduction(g, op, levelled(g, dtype, *axes), axes[1], **options)


@cases(["MEAN", "SUM"], dtype=["qi8", "qi16"])
def whole_tensor(g: Graph, op: str, dtype: str) -> Value:
    """One sum of 70,000 values, whose count passes 16 bits."""
    return reduction(g, op, levelled(g, dtype, (1, 100, 100, 7), (0, 1, 2, 3)), (0, 1, 2, 3), False, True)


def softmax(g: Graph, op: str, x: Value, beta: float = 1) -> Value:
    if op == "SOFTMAX":
        return g.op(op, x, out=zero_to_one(x.type.label) if x.type.quantization else "f32", beta=beta)
    return g.op(op, x, out=quantized(x.type.label, 1 / 16, 127 if x.type.label == "qi8" else 255))


_ROWS = [(40, 2), (9, 3), (5, 10), (1, 16), (2, 3, 17), (1, 2, 4, 35), (3, 64)]


@pairwise(["SOFTMAX"], dtype=TYPES, shape=_ROWS, beta=[1, 0.6])
@pairwise(["LOG_SOFTMAX"], dtype=MAIN, shape=[(9, 3), (2, 3, 17), (3, 130)], beta=[1])
def row_lengths(g: Graph, op: str, dtype: str, shape: Shape, beta: float) -> Value:
    """Rows below, at and above the widths of vectors."""
    return softmax(g, op, features(g, dtype, shape, 3.5), beta)


@cases("SOFTMAX", dtype=TYPES, shape=[(2, 130), (3, 1001)], span=[16, 100])
def many_classes(g: Graph, dtype: str, shape: Shape, span: float) -> Value:
    """A classifier's scores: a few lead, the last among them, and the rest lie so far below that they underflow."""
    type, (low, high) = spanning(g, dtype, span, "high")
    real = g.stream.uniform(shape, low, high - 8)
    for row in real:
        row[[*g.stream.integers((14,), 0, shape[1] - 1), -1]] = high - g.stream.uniform((15,), 0, 3)
    return softmax(g, "SOFTMAX", g.input(type, values=stored(type, real)))


_RANKED = {
    "classes": ((9, 1001), 1),
    "vector_wide": ((20, 16), 1),
    "pixels": ((1, 6, 7, 21), 3),
    "few": ((40, 5), -1),
    "middle": ((2, 35, 18), 1),
    "first": ((300, 67), 0),
}


@pairwise(["ARG_MAX", "ARG_MIN"], dtype=["f32", "qi8", "qu8"], axis=_RANKED, out=["i32", "i64"])
def ranked_rows(g: Graph, op: str, dtype: str, axis: tuple[Shape, int], out: str) -> Value:
    """Long rows with equal extremes in different lanes, of which the first wins, and rows of one sign."""
    shape, along = axis
    levels = g.stream.integers([1 if at == along % len(shape) else size for at, size in enumerate(shape)], -128, 60)
    steps = levels + g.stream.integers(shape, 0, min(2 * shape[along], 67))
    x = g.input(spanning(g, dtype)[0], values={"f32": steps / 8, "qi8": steps, "qu8": steps + 128}[dtype])
    return g.op(op, x, g.constant(along), out=out, output_type={"i32": "INT32", "i64": "INT64"}[out])


@cases("TOPK_V2", dtype=["f32", "qi8", "qu8"], shape=[(2, 1001), (3, 2, 70)], k=[5, 67])
def best_classes(g: Graph, dtype: str, shape: Shape, k: int) -> list[Value]:
    """The best few of many scores."""
    type, (low, high) = spanning(g, dtype)
    shares = np.prod(g.stream.uniform((3, *shape)), axis=0)
    x = g.input(type, values=stored(type, low + (high - low) * shares))
    return g.ops("TOPK_V2", x, g.constant(k), out=[type, "i32"])


@cases("L2_NORMALIZATION", dtype=["f32", "qi8", "qu8"], shape=[(3, 17), (1, 2, 3, 64), (2, 130), (1, 512)])
def embeddings(g: Graph, dtype: str, shape: Shape) -> Value:
    """Embeddings of real lengths."""
    return g.op("L2_NORMALIZATION", features(g, dtype, shape), out=minus_one_to_one(dtype))


@cases(["RMS_NORM", "INSTANCE_NORM"], shape=[(1, 5, 7, 16), (2, 3, 4, 35), (1, 2, 9, 130)])
def many_channels(g: Graph, op: str, shape: Shape) -> Value:
    """Normalization with a scale for each of many channels."""
    parameters = [g.random_constant("f32", shape[-1:]) for _ in range(1 if op == "RMS_NORM" else 2)]
    return g.op(op, features(g, "f32", shape), *parameters, epsilon=1e-5)


@cases("LOCAL_RESPONSE_NORMALIZATION", channels=[19, 96], radius=[2, 5])
def across_channels(g: Graph, channels: int, radius: int) -> Value:
    """AlexNet's normalization, whose powers 0.5 and 0.75 have paths of their own."""
    options: dict[str, Any] = {"radius": radius, "bias": 2, "alpha": 0.1, "beta": 0.75 if radius == 2 else 0.5}
    return g.op("LOCAL_RESPONSE_NORMALIZATION", features(g, "f32", (1, 3, 2, channels)), **options)


@pairwise("CUMSUM", axis=[1, 2], exclusive=[False, True], reverse=[False, True])
def running_sums(g: Graph, axis: int, **options: Any) -> Value:
    """Running sums along and across long rows."""
    return g.op("CUMSUM", features(g, "f32", (2, 18, 67)), g.constant(axis), **options)
