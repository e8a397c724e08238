"""The three plain RNN operators."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.recurrent.forms import (
    ACTIVATIONS,
    AUX_FEATURES,
    BATCH,
    DEQUANTIZED_WEIGHTS,
    FEATURES,
    FLOAT,
    FORMS,
    HYBRID,
    HYBRIDS,
    OLD_HYBRID,
    OTHER_FLOATS,
    TIME,
    Form,
    call,
    call_twice_and_reset,
    sequence_shape,
)
from circle_ref.errors import InvalidModelError
from circle_ref.model.graph import Shape

RNN, SEQUENCE, BIDIRECTIONAL = "RNN", "UNIDIRECTIONAL_SEQUENCE_RNN", "BIDIRECTIONAL_SEQUENCE_RNN"
ALL = [RNN, SEQUENCE, BIDIRECTIONAL]
UNITS, BACKWARD_UNITS = 4, 6


def _layer(
    g: Graph, form: Form = FLOAT, units: int = UNITS, features: int = FEATURES, batch: int = BATCH
) -> list[Value]:
    weights = [form.weights(g, (units, size), limit=0.7) for size in (features, units)]
    return [*weights, form.vector(g, units), form.state(g, (batch, units))]


def _add(g: Graph, op: str, form: Form, *operands: Value | None, **options: Any) -> list[Value]:
    outputs = [form.output(g) for _ in range(2 if op == BIDIRECTIONAL and not options.get("merge_outputs") else 1)]
    options = {"fused_activation_function": "TANH", "asymmetric_quantize_inputs": form.asymmetric, **options}
    return g.ops(op, *operands, out=outputs, **options)


def _model(g: Graph, op: str, form: Form = FLOAT, between: float = 2, **options: Any) -> list[Value]:
    shape = (BATCH, FEATURES) if op == RNN else sequence_shape(options.get("time_major", False))
    backward = [*_layer(g, form, BACKWARD_UNITS), None, None, None] if op == BIDIRECTIONAL else []
    return _add(g, op, form, g.input(form.dtype, shape, (-between, between)), *_layer(g, form), *backward, **options)


@cases(ALL, form=FORMS | {"int8_spelled_as_uint8": OLD_HYBRID})
def state_and_reset(g: Graph, op: str, form: Form) -> list[Value]:
    outputs = _model(g, op, form)
    call_twice_and_reset(g)
    return outputs


@cases(SEQUENCE, start=[0, 0.5])
def state_from_float16(g: Graph, start: float) -> list[Value]:
    """Converting to float16 also stores the first state in it. That must not replace the state of later calls."""
    *parameters, state = _layer(g)
    g.ops("DEQUANTIZE", g.constant(np.full((BATCH, UNITS), start), "f16"), out=[state])
    outputs = _add(g, SEQUENCE, FLOAT, g.input("f32", sequence_shape(False)), *parameters, state)
    call_twice_and_reset(g)
    return outputs


@cases([SEQUENCE, BIDIRECTIONAL], form=FORMS)
def time_major(g: Graph, op: str, form: Form) -> list[Value]:
    return _model(g, op, form, time_major=True)


@cases([RNN], activation=ACTIVATIONS)
@cases([SEQUENCE, BIDIRECTIONAL], activation=["NONE", "RELU"])
def activations(g: Graph, op: str, activation: str) -> list[Value]:
    outputs = _model(g, op, between=8, fused_activation_function=activation)
    call(g, 2)
    return outputs


@cases(ALL, dtype=[*OTHER_FLOATS, "qi8"])
def other_types(g: Graph, op: str, dtype: str) -> list[Value]:
    outputs = _model(g, op, Form(dtype))
    call(g, 2)
    return outputs


@cases([SEQUENCE], form=DEQUANTIZED_WEIGHTS)
def dequantized_weights(g: Graph, op: str, form: Form) -> list[Value]:
    return _model(g, op, form)


@cases(SEQUENCE)
def float_recurrent_weights_beside_int8(g: Graph) -> list[Value]:
    return _add(g, SEQUENCE, FLOAT, g.input("f32", sequence_shape(False)), _layer(g, HYBRID)[0], *_layer(g)[1:])


@cases(RNN, form=HYBRIDS)
def rows_of_ties_and_zeros(g: Graph, form: Form) -> list[Value]:
    """The first row's scale is 1 in both kinds of quantization."""
    x = g.input("f32", values=[[127.0, -128 if form.asymmetric else -127, 0.5, -2.5, 6.5], [0.0] * FEATURES])
    return _add(g, RNN, form, x, *_layer(g, form), fused_activation_function="NONE")


@cases(RNN)
def not_finite(g: Graph) -> list[Value]:
    x = g.input("f32", values=[[1, np.nan], [np.inf, 1], [0.5, -1]])
    return _add(g, RNN, FLOAT, x, *_layer(g, features=2, batch=3), fused_activation_function="NONE")


@cases(SEQUENCE, sizes=[(1, 1, 1, 1), (1, 30, 2, 3), (1, 2, 35, 18), (2, 0, 5, 3), (0, 3, 5, 4)])
def sizes(g: Graph, sizes: tuple[int, int, int, int]) -> list[Value]:
    batch, time, features, units = sizes
    return _add(g, SEQUENCE, FLOAT, g.input("f32", (batch, time, features)), *_layer(g, FLOAT, units, features, batch))


@cases([BIDIRECTIONAL], form={"float": FLOAT, "hybrid": HYBRID}, time_major=[True, False])
def merged(g: Graph, op: str, form: Form, time_major: bool) -> list[Value]:
    return _model(g, op, form, merge_outputs=True, time_major=time_major)


@cases(BIDIRECTIONAL, form=FORMS, time_major=[False], features=[FEATURES])
@cases(BIDIRECTIONAL, form={"float": FLOAT}, time_major=[True], features=[FEATURES])
@cases(BIDIRECTIONAL, form={"float": FLOAT, "hybrid": HYBRID}, time_major=[False], features=[AUX_FEATURES])
@cases(BIDIRECTIONAL, form={"float": FLOAT}, time_major=[True], features=[AUX_FEATURES])
def auxiliary_weights(g: Graph, form: Form, time_major: bool, features: int) -> list[Value]:
    x, aux = (g.input("f32", sequence_shape(time_major, size)) for size in (FEATURES, features))
    layers = [*_layer(g, form), *_layer(g, form, BACKWARD_UNITS)]
    aux_weights = [form.weights(g, (units, features)) for units in (UNITS, BACKWARD_UNITS)]
    return _add(g, BIDIRECTIONAL, form, x, *layers, aux, *aux_weights, time_major=time_major)


@cases(BIDIRECTIONAL, time_major=[True, False])
def auxiliary_input_alone(g: Graph, time_major: bool) -> list[Value]:
    x, aux = (g.input("f32", sequence_shape(time_major)) for _ in range(2))
    layers = [*_layer(g), *_layer(g, FLOAT, BACKWARD_UNITS)]
    return _add(g, BIDIRECTIONAL, FLOAT, x, *layers, aux, None, None, time_major=time_major)


@rejects([RNN], InvalidModelError, "must have shape", change=[(0, (UNITS, 1)), (1, (1, UNITS)), (3, (1, UNITS))])
@rejects([RNN], InvalidModelError, "the bias must have rank 1", change=[(2, (1, UNITS))])
@rejects([SEQUENCE], InvalidModelError, "the state must have shape", change=[(3, (TIME, UNITS))])
def wrong_shape(g: Graph, op: str, change: tuple[int, Shape]) -> list[Value]:
    (position, shape), layer = change, _layer(g)
    layer[position] = g.weights("f32", shape)
    return _add(g, op, FLOAT, g.input("f32", (BATCH, FEATURES) if op == RNN else sequence_shape(False)), *layer)


@rejects(BIDIRECTIONAL, InvalidModelError, "x must have rank 3")
def wrong_rank(g: Graph) -> list[Value]:
    return _add(g, BIDIRECTIONAL, FLOAT, g.input("f32", (BATCH, FEATURES)), *_layer(g), *_layer(g))


@rejects(BIDIRECTIONAL, InvalidModelError, "both directions or none")
def auxiliary_weights_one_way(g: Graph) -> list[Value]:
    x = g.input("f32", sequence_shape(False))
    return _add(g, BIDIRECTIONAL, FLOAT, x, *_layer(g), *_layer(g), x, g.weights("f32", (UNITS, FEATURES)))


@rejects(BIDIRECTIONAL, InvalidModelError, "gives 1 results but has 2 outputs")
def merged_into_two_outputs(g: Graph) -> list[Value]:
    x = g.input("f32", sequence_shape(False))
    return g.ops(BIDIRECTIONAL, x, *_layer(g), *_layer(g), out=["f32", "f32"], merge_outputs=True)
