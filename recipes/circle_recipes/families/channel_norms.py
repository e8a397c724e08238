"""L2_NORMALIZATION and LOCAL_RESPONSE_NORMALIZATION."""

import math

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.sweeps import limits, minus_one_to_one
from circle_recipes.tensor_types import FLOATS, QUANTIZED
from circle_ref.errors import InvalidModelError

_L2, _LRN = "L2_NORMALIZATION", "LOCAL_RESPONSE_NORMALIZATION"
_EIGHT_BIT = ["qi8", "qu8"]


def _l2(g: Graph, x: Value, activation: str = "NONE") -> Value:
    out = minus_one_to_one(x.type.label) if x.type.label in QUANTIZED else None
    return g.op(_L2, x, out=out, fused_activation_function=activation)


def _lrn(g: Graph, x: Value, radius: int = 2, beta: float = 0.75) -> Value:
    return g.op(_LRN, x, radius=radius, bias=1.5, alpha=0.4, beta=beta)


def _apply(g: Graph, op: str, x: Value) -> Value:
    return _l2(g, x) if op == _L2 else _lrn(g, x)


@cases([_L2, _LRN], dtype=FLOATS + QUANTIZED)
def each_type(g: Graph, op: str, dtype: str) -> Value:
    return _apply(g, op, g.input(dtype, (2, 1, 3, 7)))


@cases(_L2, dtype=["f32", *_EIGHT_BIT], shape=[(5,), (4, 1), (0, 3), (3, 0), (2, 1, 3, 2, 4), (1, 200)])
def shapes(g: Graph, dtype: str, shape: tuple[int, ...]) -> Value:
    return _l2(g, g.input(dtype, shape))


@cases(_L2)
def tiny_norms(g: Graph) -> Value:
    return _l2(g, g.input("f32", values=[[0.0, 0.0], [3e-7, -4e-7], [3e-6, -4e-6], [3e-4, -4e-4]]))


@cases(_L2)
def not_finite(g: Graph) -> Value:
    return _l2(g, g.input("f32", values=[[math.inf, 1], [math.nan, 1], [3.0, 4.0]]))


@cases(_L2, dtype=["f32", "qi8"], activation=["RELU", "TANH"])
def fused(g: Graph, dtype: str, activation: str) -> Value:
    return _l2(g, g.input(dtype, (3, 5)), activation)


@cases(_L2, dtype=_EIGHT_BIT, zero_point=[0, 77, 255])
def every_pair(g: Graph, dtype: str, zero_point: int) -> Value:
    least, greatest = limits(dtype)
    values = np.arange(least, greatest + 1)
    pairs = np.stack(np.meshgrid(values, values[::7]), axis=-1)
    return _l2(g, g.input(quantized(dtype, 0.1, least + zero_point), values=pairs))


@cases(_L2, dtype=_EIGHT_BIT)
def long_row(g: Graph, dtype: str) -> Value:
    """The sum of squares needs more than 29 bits."""
    return _l2(g, g.input(quantized(dtype, 0.1, limits(dtype)[0]), (1, 30000)))


@cases(_L2, output={"scale": (0.01, 0), "zero_point": (1 / 128, 9)})
def other_output(g: Graph, output: tuple[float, int]) -> Value:
    return g.op(_L2, g.input("qi8", (3, 5)), out=quantized("qi8", *output))


@cases(_LRN, radius=[0, 1, 2, 3, 5, 9, 40], beta=[0.5, 1.0, 0.75])
def window(g: Graph, radius: int, beta: float) -> Value:
    return _lrn(g, g.input("f32", (2, 1, 2, 9)), radius, beta)


@cases(_LRN)
def alexnet(g: Graph) -> Value:
    return g.op(_LRN, g.input("f32", (1, 2, 2, 16), (0, 200)), radius=2, bias=2.0, alpha=1e-4, beta=0.75)


@cases(_LRN)
def last_channel_zero(g: Graph) -> Value:
    """The one channel that a window without its upper end would miss holds 0."""
    return _lrn(g, g.input("f32", values=[[[[1.5, -2, 0.25, 0], [-0.5, 3, 1, 0]]]]), radius=3)


@cases(_LRN, shape=[(6,), (2, 5), (2, 1, 2, 1, 4)])
def other_rank(g: Graph, shape: tuple[int, ...]) -> Value:
    return _lrn(g, g.input("f32", shape))


@cases(_LRN)
def empty(g: Graph) -> Value:
    return _lrn(g, g.input("f32", (0, 2, 3, 4)))


@rejects(_LRN, InvalidModelError, "must not be negative")
def negative_radius(g: Graph) -> Value:
    return _lrn(g, g.input("f32", (1, 1, 2, 3)), radius=-1)


@rejects([_L2, _LRN], InvalidModelError, "rank 1 or more", dtype=["f32", "qi8"])
def scalar(g: Graph, op: str, dtype: str) -> Value:
    return _apply(g, op, g.input(dtype, ()))
