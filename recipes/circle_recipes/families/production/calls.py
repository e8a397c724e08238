"""Later calls. Kernels keep packed weights, sums, pointer tables and scratch memory from the first."""

import math

from circle_recipes import Graph, Value, cases, quantized
from circle_recipes.families.production.data import MAIN, call_again, features
from circle_recipes.families.production.layers import (
    CONV,
    DENSE,
    DEPTHWISE,
    FLOAT,
    HYBRID,
    INT8,
    INT16,
    TRANSPOSED,
    Slide,
    any_layer,
)
from circle_recipes.families.production.pools import MODES, POOLS, RESIZES, pool, resize
from circle_recipes.families.production.reductions import softmax
from circle_recipes.families.weighted.layers import Form, layer, weights_shape
from circle_recipes.sweeps import zero_to_one
from circle_ref.model.graph import Shape


@cases([CONV, DEPTHWISE, TRANSPOSED, DENSE], form=FLOAT | INT8 | INT16 | HYBRID)
def called_again(g: Graph, op: str, form: Form) -> Value:
    """A second call with new values, which must find the accumulators cleared."""
    y = any_layer(g, op, form)
    call_again(g, g.inputs[0].shape or ())
    return y


@cases([CONV, DEPTHWISE], form=FLOAT | INT8 | HYBRID, taps=[(1, 1), (3, 3)])
@cases([DENSE], form=FLOAT | INT8 | HYBRID, taps=[(1, 1)])
def resized_layer(g: Graph, op: str, form: Form, taps: Shape) -> Value:
    """The input grows, shrinks, and then keeps its size but not its shape."""
    y = any_layer(g, op, form, taps, dynamic=(0,) if op == DENSE else (0, 1, 2))
    sizes = [(18,), (1,)] if op == DENSE else [(2, 8, 9), (1, 3, 4), (1, 4, 3)]
    call_again(g, *((*size, (g.inputs[0].shape or ())[-1]) for size in sizes))
    return y


@cases([CONV, DEPTHWISE, TRANSPOSED, DENSE], dtype=MAIN)
def changing_weights(g: Graph, op: str, dtype: str) -> Value:
    """Weights that are an input, and differ in the second call."""
    x = features(g, dtype, (3, 18) if op == DENSE else (1, 4, 5, 18), zero="low")
    shape, _ = weights_shape(op, 18, 18, () if op == DENSE else (3, 3))
    weights = g.input(quantized(dtype, 1 / 127), shape, (-1, 1))
    call_again(g, x.shape or ())
    reach = 3 * math.sqrt(math.prod(shape) // 18)
    return layer(g, op, x, weights, g.bias(x, weights, size=18), out=g.type(dtype, (-reach, reach)))


@cases([*POOLS, *RESIZES, "MEAN", "SOFTMAX", "ADD", "MUL", "TRANSPOSE", "PAD", "CONCATENATION", "LOGISTIC"], dtype=MAIN)
def resized_image(g: Graph, op: str, dtype: str) -> Value:
    """The image grows, shrinks, and then keeps its size but not its shape."""
    x = features(g, dtype, (1, 4, 6, 19), zero="middle", dynamic=(0, 1, 2))
    call_again(g, (2, 7, 5, 19), (1, 3, 4, 19), (1, 4, 3, 19))
    if op in POOLS:
        return pool(g, op, x, (3, 3), Slide("SAME", (2, 2)))
    if op in RESIZES:
        return resize(g, op, x, (8, 9), MODES["half_pixel"])
    if op in ("ADD", "MUL"):
        return g.op(op, x, g.random_constant(dtype, (19,)), out_range=4)
    if op == "MEAN":
        return g.op(op, x, g.constant([1, 2]), out_range=1, keep_dims=True)
    if op == "CONCATENATION":
        return g.op(op, x, x, axis=3)
    if op == "LOGISTIC":
        return g.op(op, x, out=zero_to_one(dtype) if dtype != "f32" else dtype)
    if op == "SOFTMAX":
        return softmax(g, op, x)
    return g.op(op, x, g.constant([0, 3, 1, 2] if op == "TRANSPOSE" else [[0, 0], [0, 1], [1, 0], [0, 0]]))
