"""Inputs that hold every value of a quantized type, for operators on one operand."""

import numpy as np

from circle_recipes.graph import Graph, Value
from circle_recipes.tensor_types import Range, Type, quantized
from circle_ref.model import types

SPANS = {"narrow": (-0.4, 0.7), "medium": (-3.5, 2.5), "wide": (-9.0, 13.0)}
"""Real ranges that reach the middle, the bends and the tails of an activation."""


def limits(label: str) -> tuple[int, int]:
    return types.range_of(types.type_of_label(label))


def every_value(g: Graph, dtype: str | Type, between: Range | None = None, *, negative: bool = True) -> Value:
    """An input with each stored value in order, or only those from the zero point up."""
    type = g.type(dtype, between)
    least, greatest = limits(type.label)
    return g.input(type, values=np.arange(least if negative else type.zero_point, greatest + 1))


def centered(label: str, scale: float) -> Type:
    """A type whose zero point is the middle of its range."""
    return quantized(label, scale, 128 if label == "qu8" else 0)


def zero_to_one(label: str) -> Type:
    """TFLite's output type for LOGISTIC and SOFTMAX."""
    return quantized(label, 2**-15) if label == "qi16" else quantized(label, 1 / 256, limits(label)[0])


def minus_one_to_one(label: str) -> Type:
    """TFLite's output type for TANH and L2_NORMALIZATION."""
    return centered(label, 1 / 128 if label != "qi16" else 2**-15)
