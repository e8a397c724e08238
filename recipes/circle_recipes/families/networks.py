"""Whole image classifiers with random weights. With their default sizes they have the layers of the published ones."""

import math
from collections.abc import Sequence

from circle_recipes import Graph, Value, cases
from circle_recipes.tensor_types import QUANTIZED, Range

MOBILENET_V2 = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)
"""For each stage: the expansion, the channels, the number of blocks, and the first block's stride."""
RESNET_18 = ((64, 2, 1), (128, 2, 2), (256, 2, 2), (512, 2, 2))
"""The same, without the expansion."""

_RANGES: dict[str, Range] = {"NONE": (-8, 8), "RELU": (0, 8), "RELU6": (0, 6)}


def _weights(g: Graph, x: Value, shape: tuple[int, ...], axis: int = 0) -> Value:
    """As TFLite's converter types them, and of a size that keeps the signal's spread from layer to layer."""
    limit = math.sqrt(6 * shape[axis] / math.prod(shape))
    if x.type.label in ("qi8", "qi16"):
        return g.weights("qi8", shape, axis=axis, limit=limit)
    return g.weights(x.type.label, shape, limit=limit)


def _convolution(g: Graph, x: Value, channels: tuple[int, int], size: int, stride: int, activation: str) -> Value:
    weights = _weights(g, x, (channels[1], size, size, channels[0]))
    return g.op(
        "CONV_2D",
        x,
        weights,
        g.bias(x, weights),
        out_range=_RANGES[activation],
        padding="SAME",
        stride_h=stride,
        stride_w=stride,
        fused_activation_function=activation,
    )


def _depthwise(g: Graph, x: Value, channels: int, stride: int) -> Value:
    weights = _weights(g, x, (1, 3, 3, channels), axis=3)
    return g.op(
        "DEPTHWISE_CONV_2D",
        x,
        weights,
        g.bias(x, weights, size=channels),
        out_range=_RANGES["RELU6"],
        padding="SAME",
        stride_h=stride,
        stride_w=stride,
        depth_multiplier=1,
        fused_activation_function="RELU6",
    )


def _logits(g: Graph, x: Value, channels: int, classes: int) -> Value:
    pooled = g.op("MEAN", x, g.constant([1, 2]))
    weights = _weights(g, pooled, (classes, channels))
    return g.op("FULLY_CONNECTED", pooled, weights, g.bias(pooled, weights), out_range=_RANGES["NONE"])


def mobilenet(
    g: Graph,
    dtype: str,
    size: int = 224,
    stem: int = 32,
    stages: Sequence[tuple[int, int, int, int]] = MOBILENET_V2,
    features: int = 1280,
    classes: int = 1000,
) -> Value:
    """Logits [1, classes] for an image [1, size, size, 3], from inverted residual blocks."""
    x, channels = _convolution(g, g.input(dtype, (1, size, size, 3)), (3, stem), 3, 2, "RELU6"), stem
    for expansion, width, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            inner = expansion * channels
            y = x if expansion == 1 else _convolution(g, x, (channels, inner), 1, 1, "RELU6")
            y = _convolution(g, _depthwise(g, y, inner, stride), (inner, width), 1, 1, "NONE")
            x = g.op("ADD", x, y, out_range=_RANGES["NONE"]) if stride == 1 and channels == width else y
            channels = width
    return _logits(g, _convolution(g, x, (channels, features), 1, 1, "RELU6"), features, classes)


def resnet(
    g: Graph,
    dtype: str,
    size: int = 224,
    stem: int = 64,
    stages: Sequence[tuple[int, int, int]] = RESNET_18,
    classes: int = 1000,
) -> Value:
    """Logits [1, classes] for an image [1, size, size, 3], from residual blocks of two convolutions."""
    x, channels = _convolution(g, g.input(dtype, (1, size, size, 3)), (3, stem), 7, 2, "RELU"), stem
    x = g.op("MAX_POOL_2D", x, padding="SAME", filter_height=3, filter_width=3, stride_h=2, stride_w=2)
    for width, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            y = _convolution(g, _convolution(g, x, (channels, width), 3, stride, "RELU"), (width, width), 3, 1, "NONE")
            if stride != 1 or channels != width:
                x = _convolution(g, x, (channels, width), 1, stride, "NONE")
            x, channels = g.op("ADD", x, y, out_range=_RANGES["RELU"], fused_activation_function="RELU"), width
    return _logits(g, x, channels, classes)


@cases("GRAPH", dtype=["f32", *QUANTIZED])
def small_mobilenet(g: Graph, dtype: str) -> Value:
    return mobilenet(g, dtype, size=11, stem=6, stages=[(1, 4, 1, 1), (3, 5, 2, 2)], features=12, classes=10)


@cases("GRAPH", dtype=["f32", *QUANTIZED])
def small_resnet(g: Graph, dtype: str) -> Value:
    return resnet(g, dtype, size=14, stem=4, stages=[(4, 1, 1), (7, 1, 2)], classes=10)
