"""Layers with state, over several calls."""

from typing import Any

from circle_conformance.fuzzing.catalog import Results, generates
from circle_conformance.fuzzing.sketch import Sketch, reach
from circle_recipes import Value, quantized
from circle_recipes.families.recurrent import lstm_layers
from circle_recipes.families.recurrent.forms import FORMS, Form, call, sequence_shape
from circle_ref.model.graph import Shape

_ACTIVATIONS = ("TANH", "TANH", "RELU", "RELU6", "RELU_N1_TO_1", "NONE")


def _sequence(g: Sketch, op: str, batch: int, features: int) -> tuple[Shape, dict[str, Any]]:
    if "SEQUENCE" not in op:
        return (batch, features), {}
    time_major = g.flag()
    return sequence_shape(time_major, features, g.integer(1, 4), batch), {"time_major": time_major}


def _start(g: Sketch, op: str, batch: int, features: int) -> tuple[Value, Form, dict[str, Any]]:
    shape, options = _sequence(g, op, batch, features)
    form = g.pick(list(FORMS.values()))
    options |= {"asymmetric_quantize_inputs": form.asymmetric, "fused_activation_function": g.pick(_ACTIVATIONS)}
    return g.input("f32", shape), form, options


@generates("RNN UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN")
def rnn(g: Sketch, op: str) -> list[Value]:
    batch, features = g.integer(1, 3), g.integer(1, 9)
    x, form, options = _start(g, op, batch, features)

    def layer(units: int) -> list[Value]:
        matrices = [form.weights(g, (units, features)), form.weights(g, (units, units))]
        return [*matrices, form.vector(g, units), form.state(g, (batch, units))]

    call(g, g.integer(1, 3))
    if not op.startswith("BIDIRECTIONAL"):
        return g.ops(op, x, *layer(g.integer(1, 6)), out=["f32"], **options)
    merges, layers = g.flag(), layer(g.integer(1, 5)) + layer(g.integer(1, 5))
    return g.ops(op, x, *layers, None, None, None, out=["f32"] * (2 - merges), merge_outputs=merges, **options)


def _clips(g: Sketch) -> dict[str, Any]:
    return {name: g.number(0.1, 2) if g.one_in(3) else 0 for name in ("cell_clip", "proj_clip")}


@generates("LSTM UNIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_LSTM")
def lstm(g: Sketch, op: str) -> Results:
    batch, features = g.integer(1, 3), g.integer(1, 7)
    x, form, options = _start(g, op, batch, features)
    is_double = op == lstm_layers.BIDIRECTIONAL
    variant = g.some(["cifg", "peephole", "projection"] + ["norm"] * (not is_double))
    sizes = {"batch": batch, "features": features, "cells": g.integer(2, 6)}
    layers = [lstm_layers.real_layer(g, form, variant, **sizes) for _ in range(1 + is_double)]
    call(g, g.integer(1, 2))
    options |= _clips(g)
    if is_double:
        return lstm_layers.add_bidirectional(g, x, layers[0], layers[1], form, merge_outputs=g.flag(), **options)
    return lstm_layers.add_lstm(g, op, x, layers[0], form.output(g), **options)


@generates("LSTM UNIDIRECTIONAL_SEQUENCE_LSTM")
def integer_lstm(g: Sketch, op: str) -> list[Value]:
    batch, variant = g.integer(1, 3), g.some(["cifg", "peephole", "projection", "norm"])
    shape, options = _sequence(g, op, batch, g.integer(1, 7))
    x, h = g.input(g.type("qi8", (-1.5, 2)), shape), g.type("qi8", (-g.number(0.5, 1), g.number(0.5, 1)))
    hidden = g.type("qi8", (-0.7, 0.6)) if "projection" in variant else h
    sizes: dict[str, Any] = {"cells": g.integer(4, 7), "cell_bits": g.integer(0, 6), "limit": g.pick((1, 0.3, 6))}
    layer = lstm_layers.integer_layer(g, x, h, hidden.scale, variant, batch=batch, **sizes)
    between = [*(g.type("qi16", (-5, 5)) for _ in lstm_layers.GATES), hidden]
    options |= _clips(g) | {"intermediates": [g.tensor(type, (0,)) for type in between]}
    call(g, g.integer(1, 3))
    return [lstm_layers.add_lstm(g, op, x, layer, g.tensor(h), **options), layer["cell_state"]]


@generates("SVDF")
def svdf(g: Sketch, op: str) -> Value:
    batch, features, units, rank, memory = g.sizes(5, 4)
    x, form, options = _start(g, op, batch, features)
    weights = [form.weights(g, (units * rank, size)) for size in (features, memory)]
    bias = form.vector(g, units) if g.flag() else None
    call(g, g.integer(1, memory + 1))
    return g.op(op, x, *weights, bias, form.state(g, (batch, units * rank * memory)), rank=rank, **options)


@generates("SVDF")
def integer_svdf(g: Sketch, op: str) -> list[Value]:
    batch, features, units, rank, memory = g.sizes(5, 4)
    x, filters = g.first("qi8", (batch, features)), units * rank
    state = g.tensor(g.result("qi16", 2 * reach(x)), (batch, filters * memory), is_variable=True)
    weights = [g.weights("qi8", (filters, features)), g.weights(quantized("qi16", 1 / 512), (filters, memory))]
    bias = g.constant(g.stream.integers((units,), -(2**20), 2**20), quantized("qi32", state.type.scale / 512))
    call(g, g.integer(1, memory + 1))
    out = g.result("qi8", 3 * reach(x))
    return [g.op(op, x, *weights, bias, state, out=out, rank=rank, fused_activation_function="RELU"), state]
