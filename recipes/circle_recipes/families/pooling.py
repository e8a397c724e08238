"""Pooling over the height and width of images."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.tensor_types import FLOATS, QUANTIZED
from circle_ref.errors import InvalidModelError
from circle_ref.model.graph import Shape

WITH_INTEGERS = ["AVERAGE_POOL_2D", "MAX_POOL_2D"]
POOLS = [*WITH_INTEGERS, "L2_POOL_2D"]


def _pool(g: Graph, op: str, x: Value, size: Shape = (3, 2), strides: Shape = (2, 1), **options: Any) -> Value:
    return g.op(op, x, filter_height=size[0], filter_width=size[1], stride_h=strides[0], stride_w=strides[1], **options)


@cases(POOLS, dtype=FLOATS)
@cases(WITH_INTEGERS, dtype=[*QUANTIZED, "i8", "u8", "i16"])
def each_type(g: Graph, op: str, dtype: str) -> Value:
    return _pool(g, op, g.input(dtype, (2, 5, 4, 3)))


@cases(POOLS, dtype=["f32"], padding=["SAME", "VALID"], size=[(1, 1), (2, 3), (6, 5)], strides=[(1, 2), (4, 3)])
@cases(WITH_INTEGERS, dtype=["qi8"], padding=["SAME", "VALID"], size=[(2, 3), (6, 5)], strides=[(3, 2)])
def windows(g: Graph, op: str, dtype: str, padding: str, size: Shape, strides: Shape) -> Value:
    return _pool(g, op, g.input(dtype, (1, 6, 5, 2)), size, strides, padding=padding)


@cases(POOLS, size=[(6, 9), (3000, 2)])
def window_beyond_image(g: Graph, op: str, size: Shape) -> Value:
    return _pool(g, op, g.input("f32", (1, 5, 3, 2)), size)


@cases(POOLS, dtype=["f32"])
@cases(WITH_INTEGERS, dtype=["qi8", "qi16"])
def padding_takes_no_part(g: Graph, op: str, dtype: str) -> Value:
    """The least values stay as they are at the borders."""
    least = -32768 if dtype == "qi16" else -128
    return _pool(g, op, g.input(quantized(dtype, 1), values=np.full((1, 3, 4, 1), least)), (3, 3), (1, 1))


@cases(POOLS, dtype=["f32"], activation=["RELU", "RELU6", "RELU_N1_TO_1"])
@cases(WITH_INTEGERS, dtype=QUANTIZED, activation=["RELU6", "RELU_N1_TO_1"])
@cases(["MAX_POOL_2D"], dtype=["qi8"], activation=["TANH"])
def fused(g: Graph, op: str, dtype: str, activation: str) -> Value:
    return _pool(g, op, g.input(dtype, (1, 4, 5, 3), (-9, 9)), (1, 2), (1, 1), fused_activation_function=activation)


@cases(["MAX_POOL_2D"])
def fused_without_scale(g: Graph, op: str) -> Value:
    return _pool(g, op, g.input("i8", (1, 4, 5, 1), (-9, 9)), (1, 2), (1, 1), fused_activation_function="RELU6")


@cases("AVERAGE_POOL_2D", dtype=QUANTIZED, width=[2, 4])
def ties(g: Graph, dtype: str, width: int) -> Value:
    """Ties go away from a stored 0, not from the zero point."""
    values = np.arange(20) if dtype == "qu8" else np.arange(-8, 12)
    x = g.input(quantized(dtype, 1, 0 if dtype == "qi16" else 6), values=values.reshape(1, 1, -1, 1))
    return _pool(g, "AVERAGE_POOL_2D", x, (1, width), (1, 1))


@cases(["AVERAGE_POOL_2D"], dtype=QUANTIZED)
def large_sums(g: Graph, op: str, dtype: str) -> Value:
    return _pool(g, op, g.input(g.type(dtype), (1, 24, 25, 3), (1.5, 2)), (24, 25), padding="VALID")


@cases(WITH_INTEGERS, dtype=QUANTIZED)
def differing_scales(g: Graph, op: str, dtype: str) -> Value:
    return _pool(g, op, g.input(dtype, (1, 5, 4, 3)), out_range=(-1, 3))


@cases(WITH_INTEGERS)
def differing_zero_points(g: Graph, op: str) -> Value:
    return _pool(g, op, g.input(quantized("qu8", 0.1, 100), (1, 5, 4, 3)), out=quantized("qu8", 0.1, 120))


@cases("L2_POOL_2D", dtype=QUANTIZED)
def through_reals(g: Graph, dtype: str) -> Value:
    return _pool(g, "L2_POOL_2D", g.input(dtype, (1, 5, 4, 3)))


@cases(WITH_INTEGERS, dtype=["qi16"])
@cases(["AVERAGE_POOL_2D"], dtype=["qi8"])
def luci_clamp(g: Graph, op: str, dtype: str) -> Value:
    g.arithmetic = "luci"
    least = -32768 if dtype == "qi16" else -128
    x = g.input(quantized(dtype, 1), values=np.reshape([least, least, least + 1, least + 3], (1, 1, 4, 1)))
    return _pool(g, op, x, (1, 2), (1, 1))


@cases(POOLS, value=[np.inf, -np.inf, np.nan])
def not_finite(g: Graph, op: str, value: float) -> Value:
    x = g.input("f32", values=np.reshape([1, value, value, 2, 3], (1, 1, 5, 1)))
    return _pool(g, op, x, (1, 2), (1, 1), padding="VALID")


@cases(POOLS, dtype=["f32"], shape=[(0, 4, 3, 2), (1, 2, 3, 2), (1, 4, 3, 0)])
@cases(WITH_INTEGERS, dtype=["qi8"], shape=[(0, 4, 3, 2)])
def empty(g: Graph, op: str, dtype: str, shape: Shape) -> Value:
    return _pool(g, op, g.input(dtype, shape), padding="VALID")


@cases(POOLS)
def dynamic_sizes(g: Graph, op: str) -> Value:
    x = g.input("f32", (1, 4, 3, 2), dynamic=[0, 1, 2])
    g.call()
    g.call(g.random("f32", (2, 3, 5, 2)))
    return _pool(g, op, x)


@rejects(POOLS, InvalidModelError, "must have rank 4", shape=[(4, 3, 2), (1, 1, 4, 3, 2)])
def wrong_rank(g: Graph, op: str, shape: Shape) -> Value:
    return _pool(g, op, g.input("f32", shape))


@rejects(POOLS, InvalidModelError, "must be positive", size=[(0, 1), (1, -1)], strides=[(1, 1)])
@rejects(POOLS, InvalidModelError, "must be positive", size=[(1, 1)], strides=[(1, 0)])
@rejects(POOLS, InvalidModelError, "does not fit", size=[(6, 1)], strides=[(1, 1)])
def bad_window(g: Graph, op: str, size: Shape, strides: Shape) -> Value:
    return _pool(g, op, g.input("f32", (1, 4, 3, 2)), size, strides, padding="VALID")


@cases(["AVERAGE_POOL_2D", "L2_POOL_2D"])
def three_images_of_three_channels(g: Graph, op: str) -> Value:
    """The count of a window's elements is shared by all of them."""
    options: dict[str, Any] = {"filter_height": 2, "filter_width": 3, "stride_h": 1, "stride_w": 2, "padding": "SAME"}
    return g.op(op, g.input("f32", (3, 2, 4, 3)), **options)
