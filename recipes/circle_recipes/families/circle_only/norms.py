"""RMS_NORM and INSTANCE_NORM."""

import math

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.tensor_types import FLOATS, QUANTIZED
from circle_ref.errors import InvalidModelError
from circle_ref.model.graph import Shape

_RMS, _INSTANCE = "RMS_NORM", "INSTANCE_NORM"


def _norm(g: Graph, op: str, x: Value, channels: int, epsilon: float = 1e-3) -> Value:
    parameters = [g.random_constant(x.type.label, (channels,)) for _ in range(1 if op == _RMS else 2)]
    return g.op(op, x, *parameters, out_range=4, epsilon=epsilon)


@cases([_RMS, _INSTANCE], dtype=FLOATS + QUANTIZED)
def each_type(g: Graph, op: str, dtype: str) -> Value:
    return _norm(g, op, g.input(dtype, (2, 3, 2, 5)), 5)


@cases(_RMS, shape=[(2, 3, 7), (2, 4, 1), (1, 1, 200)])
def shapes(g: Graph, shape: Shape) -> Value:
    return _norm(g, _RMS, g.input("f32", shape), shape[-1])


@cases(_RMS, shape=[(6,), (3, 5), (2, 1, 3, 1, 4)])
def other_rank(g: Graph, shape: Shape) -> Value:
    return _norm(g, _RMS, g.input("f32", shape), shape[-1])


@cases(_INSTANCE, shape=[(2, 3, 7), (1, 4, 4), (2, 3, 1)])
def channels_first(g: Graph, shape: Shape) -> Value:
    return _norm(g, _INSTANCE, g.input("f32", shape), shape[1])


@cases([_RMS, _INSTANCE], shape=[(0, 2, 3, 4), (2, 0, 3, 4), (2, 1, 3, 0)])
def empty(g: Graph, op: str, shape: Shape) -> Value:
    return _norm(g, op, g.input("f32", shape), 1)


@cases([_RMS, _INSTANCE], shape=[(2, 3, 5), (2, 1, 3, 5)])
def one_gamma(g: Graph, op: str, shape: Shape) -> Value:
    return _norm(g, op, g.input("f32", shape), 1)


@cases([_RMS, _INSTANCE])
def computed_parameters(g: Graph, op: str) -> Value:
    x = g.input("f32", (1, 2, 3, 4))
    return g.op(op, x, *(g.input("f32", (4,)) for _ in range(1 if op == _RMS else 2)), epsilon=1e-5)


@cases([_RMS, _INSTANCE])
def epsilon_dominates(g: Graph, op: str) -> Value:
    return _norm(g, op, g.input("f32", (1, 2, 3, 4), (-1e-3, 1e-3)), 4, epsilon=1e-4)


@cases([_RMS, _INSTANCE])
def zero_epsilon(g: Graph, op: str) -> Value:
    """The values are so small that any default in its place shows."""
    return _norm(g, op, g.input("f32", (1, 2, 3, 4), (-1e-3, 1e-3)), 4, epsilon=0)


@cases([_RMS, _INSTANCE])
def special_rows(g: Graph, op: str) -> Value:
    rows: list[list[float]] = [[0, 0, 0], [3, 3, 3], [1, math.inf, 2], [1, math.nan, 2], [1, -2, 4]]
    return _norm(g, op, g.input("f32", values=[rows]), 1)


@cases([_RMS, _INSTANCE])
def dynamic_sizes(g: Graph, op: str) -> Value:
    x = g.input("f32", (1, 2, 3, 4), dynamic=[0, 2])
    g.call()
    g.call(g.random("f32", (2, 2, 5, 4)))
    return _norm(g, op, x, 4)


@cases(_RMS, size=[5, 1])
def early_third_input(g: Graph, size: int) -> Value:
    x = g.input("f32", (2, 3, 5))
    return g.op(_RMS, x, g.random_constant("f32", (5,)), g.random_constant("f32", (size,)), epsilon=1e-6)


@cases(_INSTANCE, activation=["RELU", "RELU6", "RELU_N1_TO_1"])
def fused(g: Graph, activation: str) -> Value:
    x, gamma, beta = g.input("f32", (1, 3, 4, 2)), g.constant([6, -1], "f32"), g.constant([2, 0.25], "f32")
    return g.op(_INSTANCE, x, gamma, beta, epsilon=1e-5, fused_activation_function=activation)


@cases(_INSTANCE)
def large_mean(g: Graph) -> Value:
    """In float32, mean(x * x) - mean(x)**2 loses this variance."""
    return _norm(g, _INSTANCE, g.input("f32", (1, 3, 4, 2), (999, 1001)), 2)


@cases(_INSTANCE, dtype=["qu8", "qi16"])
def per_channel_gamma(g: Graph, dtype: str) -> Value:
    """As ONE's quantizer writes it: beta is quantized like a bias."""
    x, gamma = g.input(dtype, (1, 3, 4, 5)), g.weights(dtype, (5,), axis=0)
    return g.op(_INSTANCE, x, gamma, g.bias(x, gamma), out_range=3, epsilon=1e-5)


@cases(_RMS)
def saturation(g: Graph) -> Value:
    x = g.input("qi8", (1, 4, 6))
    return g.op(_RMS, x, g.random_constant("qi8", (6,)), out=quantized("qi8", 1 / 128, 10), epsilon=1e-6)


@rejects(_RMS, InvalidModelError, "rank 1 or more")
def scalar(g: Graph) -> Value:
    return _norm(g, _RMS, g.input("f32", ()), 1)


@rejects(_INSTANCE, InvalidModelError, "rank 3 or 4", shape=[(3, 2), (1, 2, 2, 2, 2)])
def rank(g: Graph, shape: Shape) -> Value:
    return _norm(g, _INSTANCE, g.input("f32", shape), 2)


@rejects([_RMS, _INSTANCE], InvalidModelError, "gamma must have shape [4] or [1]", shape=[(3,), (1, 4), ()])
def gamma_shape(g: Graph, op: str, shape: Shape) -> Value:
    return g.op(op, g.input("f32", (1, 2, 3, 4)), g.input("f32", shape), g.input("f32", (4,)))


@rejects([_RMS, _INSTANCE], InvalidModelError, "beta must have shape [4] or [1]")
def beta_shape(g: Graph, op: str) -> Value:
    return g.op(op, g.input("f32", (1, 2, 3, 4)), g.input("f32", (4,)), g.input("f32", (3,)))


@cases(_INSTANCE, dtype=["qu8", "qi16"])
def beta_with_scale_0(g: Graph, dtype: str) -> Value:
    """ONE quantizes each channel's value as a stored 1 with that value as its scale."""
    gamma, beta = (g.constant([1, 1], quantized(dtype, scales)) for scales in ([0.5, 1.25], [0, 0]))
    return g.op(_INSTANCE, g.input(dtype, (1, 3, 4, 2)), gamma, beta, out_range=4, epsilon=1e-3)
