"""Tensors as converters quantize them. Ranges follow from statistics, so that few results reach the ends of a type."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from circle_recipes import Graph, Type, Value, quantized
from circle_recipes.sweeps import limits
from circle_recipes.tensor_types import Range
from circle_ref.model.graph import Shape

T = TypeVar("T")

MAIN = ["f32", "qi8"]
TYPES = ["f32", "qi8", "qu8", "qi16"]
ACTIVATIONS = ["NONE", "RELU", "RELU6"]
ZERO_POINTS = {"least": 0.0, "low": 0.2, "middle": 0.5, "high": 0.7, "greatest": 1.0}
"""Where zero lies in a tensor's range. After a RELU it is the least value."""


def one_of(g: Graph, choices: Sequence[T]) -> T:
    return choices[int(g.stream.integers((), 0, len(choices) - 1))]


def spanning(g: Graph, label: str, span: float = 4, zero: str | None = None) -> tuple[Type, Range]:
    """A type that covers about this span, and its real range. int16 is symmetric, so its range may leave a part out."""
    share = ZERO_POINTS[zero or one_of(g, ["least", "least", "low", "middle", "high"])]
    span *= float(g.stream.uniform((), 0.85, 1.15))
    if not label.startswith("q"):
        return Type(label), (-share * span, (1 - share) * span)
    if label == "qi16":
        type = quantized(label, max(share, 1 - share) * span / 32768)
        return type, (-share * span, (1 - share) * span)
    below = round(share * 255)
    type = quantized(label, span / 255, limits(label)[0] + below)
    return type, ((-below - 0.5) * type.scale, (255.5 - below) * type.scale)


def features(g: Graph, label: str, shape: Shape, span: float = 4, zero: str | None = None, **fields: Any) -> Value:
    """An input that is uniform over its range, and holds both ends of it."""
    type, between = spanning(g, label, span, zero)
    values = g.random(type, shape, between)
    if type.quantization and values.size >= 16:
        values.flat[g.stream.integers((2,), 0, values.size - 1)] = stored(type, np.array(between))
    return g.input(type, between=between, values=values, **fields)


def levelled(
    g: Graph, label: str, shape: Shape, axes: Sequence[int], zero: str | None = None, span: float = 8
) -> Value:
    """An input whose values share a level along these axes, so that their means and maxima differ, and sums grow."""
    type, (low, high) = spanning(g, label, span, zero)
    shared = [1 if axis in axes or axis - len(shape) in axes else size for axis, size in enumerate(shape)]
    count = math.prod(shared)
    levels = (np.argsort(g.stream.words((count,))) + 0.5) / count if count > 1 else np.array(0.8)
    shares = 0.65 * levels.reshape(shared) + 0.35 * g.stream.uniform(shape)
    return g.input(type, between=(low, high), values=stored(type, low + (high - low) * shares))


def stored(type: Type, real: Any) -> Any:
    if not type.quantization:
        return real
    return np.clip(np.rint(real / type.scale) + type.zero_point, *limits(type.label))


def range_of(x: Value) -> Range:
    assert x.between
    return x.between


def mean_square(x: Value) -> float:
    """Of values that are uniform in the input's range."""
    low, high = range_of(x)
    return (low * low + low * high + high * high) / 3


def result_type(g: Graph, label: str, between: Range, activation: str = "NONE") -> Type:
    """After RELU the range starts at zero. Around RELU6 it is wider than the clamp, so that both limits show."""
    low, high = between
    return g.type(label, {"RELU": (0, high), "RELU6": (-1, 7)}.get(activation, (low, high)))


def call_again(g: Graph, *shapes: Shape) -> None:
    """Make the first call, and then one for each shape, in which the first input has that shape."""
    g.call()
    for shape in shapes:
        sizes = [shape, *(each.shape or () for each in g.inputs[1:])]
        g.call(*(g.random(each.type, size, each.between) for each, size in zip(g.inputs, sizes, strict=True)))
