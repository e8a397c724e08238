"""MediaPipe's operators. No case gives or takes valid indices, because runtimes encode them in different ways."""

import math
import struct

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_ref.errors import InvalidModelError, UndefinedResultError, UnsupportedError
from circle_ref.model.graph import Shape

CONV, POOL, UNPOOL = "CUSTOM.Convolution2DTransposeBias", "CUSTOM.MaxPoolingWithArgmax2D", "CUSTOM.MaxUnpooling2D"
PADDINGS = {"SAME": 1, "VALID": 2}


def packed(*fields: int) -> bytes:
    return struct.pack(f"<{len(fields)}i", *fields)


def transposed(g: Graph, shape: Shape, weights: Shape, options: bytes, out_shape: Shape | None = None) -> Value:
    operands = g.input("f32", shape), g.weights("f32", weights), g.random_constant("f32", weights[:1])
    return g.op(CONV, *operands, out_shape=out_shape, custom_options=options)


@cases(CONV, padding=PADDINGS, taps=[(2, 3), (3, 4), (5, 3)], strides=[(1, 1), (2, 3)])
def windows(g: Graph, padding: int, taps: Shape, strides: Shape) -> Value:
    return transposed(g, (2, 4, 5, 3), (6, *taps, 3), packed(padding, *reversed(strides)))


@cases(CONV, channels=[1, 9])
def doubling(g: Graph, channels: int) -> Value:
    """The last layer of MediaPipe's segmentation models."""
    return transposed(g, (1, 6, 4, 16), (channels, 2, 2, 16), packed(1, 2, 2))


@cases(CONV, padding=PADDINGS, extra=[0, 1])
def declared_size(g: Graph, padding: int, extra: int) -> Value:
    """Two sizes of the output have as many windows as the input has elements."""
    height, width = (5, 7) if padding == PADDINGS["SAME"] else (7, 10)
    return transposed(g, (1, 3, 4, 2), (5, 3, 4, 2), packed(padding, 2, 2), (1, height + extra, width + extra, 5))


@rejects(CONV, InvalidModelError, "must hold padding, stride_w, stride_h in 12 bytes", fields=[(), (1, 2)])
@rejects(CONV, InvalidModelError, "padding must be one of 1 (SAME), 2 (VALID), not 0", fields=[(0, 2, 2)])
@rejects(CONV, InvalidModelError, "must be positive", fields=[(1, 0, 2)])
def bad_struct(g: Graph, fields: Shape) -> Value:
    return transposed(g, (1, 3, 4, 2), (5, 2, 2, 2), packed(*fields))


@rejects(CONV, InvalidModelError, "the bias must have shape [5]", depth=[2], biases=[1])
@rejects(CONV, InvalidModelError, "the input must have shape", depth=[3], biases=[5])
def channel_count(g: Graph, depth: int, biases: int) -> Value:
    x, weights = g.input("f32", (1, 3, 4, depth)), g.weights("f32", (5, 2, 2, 2))
    return g.op(CONV, x, weights, g.random_constant("f32", (biases,)), custom_options=packed(1, 2, 2))


def pooling(taps: Shape, padding: int = 1, strides: Shape | None = None, activation: int = 0) -> bytes:
    """The struct ends in four fields that the runtime works out."""
    return packed(padding, *reversed(strides or taps), *reversed(taps), activation, 0, 0, 0, 0)


def distinct(g: Graph, shape: Shape) -> Value:
    """No two values tie, since runtimes search a window in different orders."""
    ranks = np.argsort(g.stream.uniform((math.prod(shape),)), kind="stable")
    return g.input("f32", values=(ranks / len(ranks) * 4 - 3).reshape(shape))


def pooled(g: Graph, x: Value, options: bytes) -> list[Value]:
    return g.ops(POOL, x, out=["f32", "f32"], custom_options=options)


@cases(POOL, padding=PADDINGS, taps=[(2, 2), (2, 3), (4, 3)], sizes=[(4, 6), (5, 7)])
def maxima(g: Graph, padding: int, taps: Shape, sizes: Shape) -> Value:
    return pooled(g, distinct(g, (2, *sizes, 3)), pooling(taps, padding))[0]


@cases(POOL)
def overlapping_windows(g: Graph) -> Value:
    return pooled(g, distinct(g, (1, 5, 7, 2)), pooling((3, 2), strides=(2, 1)))[0]


@cases(POOL)
def fused_relu(g: Graph) -> Value:
    return pooled(g, distinct(g, (1, 4, 6, 3)), pooling((2, 2), activation=1))[0]


@rejects(POOL, InvalidModelError, "must have rank 4", shape=[(4, 4, 1)], taps=[(2, 2)])
@rejects(POOL, InvalidModelError, "must be positive", shape=[(1, 4, 4, 1)], taps=[(0, 2)])
def bad_window(g: Graph, shape: Shape, taps: Shape) -> list[Value]:
    return pooled(g, g.input("f32", shape), pooling(taps, strides=(2, 2)))


@cases(UNPOOL, padding=PADDINGS, taps=[(2, 2), (2, 3), (4, 3)], channels=[1, 5])
def after_pooling(g: Graph, padding: int, taps: Shape, channels: int) -> Value:
    maxima, indices = pooled(g, distinct(g, (2, 4, 6, channels)), pooling(taps, padding))
    return g.op(UNPOOL, maxima, indices, custom_options=pooling(taps, padding))


@cases(UNPOOL)
def other_values(g: Graph) -> Value:
    """As in a decoder, the indices come from one tensor and the values from another."""
    _, indices = pooled(g, distinct(g, (1, 6, 8, 17)), pooling((2, 2)))
    return g.op(UNPOOL, g.input("f32", (1, 3, 4, 17)), indices, custom_options=pooling((2, 2)))


@rejects(UNPOOL, UndefinedResultError, "outside its window", index=[-1, 4, math.nan], dtype=["f32"], stride=[2])
@rejects(UNPOOL, UnsupportedError, "with FLOAT32 indices", index=[0], dtype=["i32"], stride=[2])
@rejects(UNPOOL, UnsupportedError, "differ from the window", index=[0], dtype=["f32"], stride=[1])
def bad_place(g: Graph, index: float, dtype: str, stride: int) -> Value:
    x, indices = g.input("f32", (1, 1, 1, 1)), g.input(dtype, values=[[[[index]]]])
    return g.op(UNPOOL, x, indices, custom_options=pooling((2, 2), strides=(stride, stride)))


@rejects(UNPOOL, InvalidModelError, "the indices must have shape [1, 2, 2, 3]")
def indices_do_not_broadcast(g: Graph) -> Value:
    x, indices = g.input("f32", (1, 2, 2, 3)), g.input("f32", (1, 2, 2, 1), (0, 3))
    return g.op(UNPOOL, x, indices, custom_options=pooling((2, 2)))
