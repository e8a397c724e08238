"""The three LSTM operators on real numbers."""

from collections.abc import Collection
from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, quantized
from circle_recipes.families.recurrent.forms import (
    ACTIVATIONS,
    AUX_FEATURES,
    BATCH,
    DEQUANTIZED_WEIGHTS,
    FEATURES,
    FLOAT,
    FORMS,
    HYBRID,
    OLD_HYBRID,
    OTHER_FLOATS,
    Form,
    call,
    call_twice_and_reset,
    sequence_shape,
)
from circle_recipes.families.recurrent.lstm_layers import (
    BIDIRECTIONAL,
    CELLS,
    LSTM,
    SEQUENCE,
    STATES,
    add_bidirectional,
    add_lstm,
    real_layer,
)

ALL = [LSTM, SEQUENCE, BIDIRECTIONAL]
EVERYTHING = ("peephole", "projection", "norm")


def _model(g: Graph, op: str, form: Form = FLOAT, variant: Collection[str] = (), **options: Any) -> list[Value]:
    """Any of the three operators. Sequences are time first unless the options say otherwise."""
    if op != LSTM:
        options.setdefault("time_major", True)
    x = g.input(form.dtype, (BATCH, FEATURES) if op == LSTM else sequence_shape(options["time_major"]))
    layer = real_layer(g, form, variant)
    if op == BIDIRECTIONAL:
        return add_bidirectional(g, x, layer, real_layer(g, form, variant), form, **options)
    return [add_lstm(g, op, x, layer, form.output(g), asymmetric_quantize_inputs=form.asymmetric, **options)]


def _with_a_past(g: Graph, op: str, *arguments: Any, **options: Any) -> list[Value]:
    outputs = _model(g, op, *arguments, **options)
    call(g, 3 if op == LSTM else 1)
    return outputs


@cases(ALL, form=FORMS, variant=[(), ("cifg", "peephole"), ("peephole", "projection")])
@cases([LSTM, SEQUENCE], form=FORMS, variant=[("cifg", "norm"), EVERYTHING])
@cases([SEQUENCE], form=FORMS, variant=[("diagonal",), ("diagonal", "cifg", "peephole")])
def variants(g: Graph, op: str, form: Form, variant: Collection[str]) -> list[Value]:
    options = {"diagonal_recurrent_tensors": True} if "diagonal" in variant else {}
    return _with_a_past(g, op, form, variant, **options)


@cases([SEQUENCE, BIDIRECTIONAL], form=FORMS)
def batch_major(g: Graph, op: str, form: Form) -> list[Value]:
    return _model(g, op, form, ("peephole", "projection"), time_major=False)


@cases([LSTM], time_major=[None])
@cases([SEQUENCE, BIDIRECTIONAL], time_major=[True, False])
def state_and_reset(g: Graph, op: str, time_major: bool | None) -> list[Value]:
    outputs = _model(g, op) if op == LSTM else _model(g, op, time_major=time_major)
    call_twice_and_reset(g)
    return outputs


@cases([LSTM], activation=ACTIVATIONS)
@cases([SEQUENCE, BIDIRECTIONAL], activation=["RELU"])
def activations(g: Graph, op: str, activation: str) -> list[Value]:
    return _with_a_past(g, op, fused_activation_function=activation)


@cases(ALL, form={"float": FLOAT, "hybrid": HYBRID}, clip=["cell_clip", "proj_clip"])
def clipped(g: Graph, op: str, form: Form, clip: str) -> list[Value]:
    return _with_a_past(g, op, form, ("peephole", "projection"), **{clip: 0.4})


@cases([LSTM])
def proj_clip_without_projection(g: Graph, op: str) -> list[Value]:
    return _with_a_past(g, op, proj_clip=0.05)


@cases([LSTM, SEQUENCE])
def twenty_operands(g: Graph, op: str) -> list[Value]:
    return _with_a_past(g, op, count=20)


@cases(ALL, dtype=[*OTHER_FLOATS, "qi16"])
def other_types(g: Graph, op: str, dtype: str) -> list[Value]:
    return _with_a_past(g, op, Form(dtype))


@cases(ALL)
def int8_spelled_as_uint8(g: Graph, op: str) -> list[Value]:
    return _with_a_past(g, op, OLD_HYBRID, ("peephole", "projection"))


@cases([SEQUENCE], form=DEQUANTIZED_WEIGHTS)
def dequantized_weights(g: Graph, op: str, form: Form) -> list[Value]:
    return _model(g, op, form)


@cases([SEQUENCE], arithmetic=["luci", "real"])
def hybrid_under(g: Graph, op: str, arithmetic: str) -> list[Value]:
    g.arithmetic = arithmetic
    return _model(g, op, HYBRID)


def _sequence(g: Graph, x: Value, layer: dict[str, Value], **options: Any) -> Value:
    return add_lstm(g, SEQUENCE, x, layer, g.tensor("f32"), time_major=True, **options)


@cases(SEQUENCE, form={"float": FLOAT, "hybrid": HYBRID})
def projection_without_bias(g: Graph, form: Form) -> Value:
    layer = real_layer(g, form, ("projection",))
    del layer["projection_bias"]
    return _sequence(g, g.input("f32", sequence_shape(True)), layer)


@cases(SEQUENCE)
def one_diagonal_gate(g: Graph) -> Value:
    layer = real_layer(g) | {"forget_recurrent": FLOAT.vector(g, CELLS)}
    return _sequence(g, g.input("f32", sequence_shape(True)), layer)


@cases(SEQUENCE)
def unused_input_peephole(g: Graph) -> Value:
    layer = real_layer(g, FLOAT, ("cifg", "peephole")) | {"input_peephole": FLOAT.vector(g, CELLS)}
    return _sequence(g, g.input("f32", sequence_shape(True)), layer)


@cases(SEQUENCE, sizes=[(1, 1, 1, 1), (40, 1, 2, 3), (2, 1, 33, 17), (0, 2, 5, 3), (3, 0, 5, 4)])
def sizes(g: Graph, sizes: tuple[int, int, int, int]) -> Value:
    time, batch, features, cells = sizes
    layer = real_layer(g, batch=batch, features=features, cells=cells)
    return _sequence(g, g.input("f32", (time, batch, features)), layer)


@cases(SEQUENCE)
def lengths_that_change(g: Graph) -> Value:
    x = g.input("f32", sequence_shape(True), dynamic=[0])
    g.call()
    g.call(g.random("f32", sequence_shape(True, time=1)), reset=True)
    return _sequence(g, x, real_layer(g))


@cases(SEQUENCE)
def flat_states(g: Graph) -> Value:
    layer = real_layer(g) | {name: FLOAT.state(g, (BATCH * CELLS,)) for name in STATES}
    output = _sequence(g, g.input("f32", sequence_shape(True)), layer)
    call(g, 2)
    return output


@cases(SEQUENCE)
def states_that_are_no_variables(g: Graph) -> list[Value]:
    """Both operators start from the same constants, in both calls."""
    x = g.input("f32", sequence_shape(True))
    layer = real_layer(g) | {name: g.random_constant("f32", (BATCH, CELLS)) for name in STATES}
    call(g, 2)
    return [_sequence(g, x, layer), _sequence(g, x, layer)]


@cases(SEQUENCE)
def weights_at_run_time(g: Graph) -> Value:
    layer = real_layer(g) | {"cell_weights": g.input("f32", (CELLS, FEATURES)), "cell_bias": g.input("f32", (CELLS,))}
    output = _sequence(g, g.input("f32", sequence_shape(True)), layer)
    call(g, 2)
    return output


@cases(SEQUENCE, form=FORMS, magnitude=[0, 1e-4])
def normalizing_small_sums(g: Graph, form: Form, magnitude: float) -> Value:
    """The variance is 0, or near the 1e-8 that is added to it."""
    x = g.input("f32", sequence_shape(True, time=1), (-magnitude, magnitude))
    return _sequence(g, x, real_layer(g, form, ("norm",)), asymmetric_quantize_inputs=form.asymmetric)


@cases(SEQUENCE)
def saturated_gates(g: Graph) -> Value:
    return _sequence(g, g.input("f32", sequence_shape(True), (-1000, 1000)), real_layer(g))


@cases(SEQUENCE, value={"nan": np.nan, "infinity": np.inf})
def not_finite(g: Graph, value: float) -> Value:
    """NaN stays in its row of the batch, and infinity only opens or shuts gates."""
    values = g.random("f32", sequence_shape(True))
    values[1, 0, 2] = value
    return _sequence(g, g.input("f32", values=values), real_layer(g))


@cases(SEQUENCE)
def unsigned_weights_with_zero_point_0(g: Graph) -> Value:
    """Beside a quantized input they are not the old spelling of int8."""
    form = Form("qu8")
    layer = real_layer(g, form) | {"cell_weights": g.random_constant(quantized("qu8", 1 / 255), (CELLS, FEATURES))}
    return add_lstm(g, SEQUENCE, g.input("qu8", sequence_shape(False)), layer, form.output(g))


@cases([BIDIRECTIONAL], form={"float": FLOAT, "hybrid": HYBRID}, time_major=[True, False])
def merged(g: Graph, op: str, form: Form, time_major: bool) -> list[Value]:
    return _model(g, op, form, merge_outputs=True, time_major=time_major)


@cases(BIDIRECTIONAL)
def merged_single_row(g: Graph) -> list[Value]:
    x, forward, backward = g.input("f32", (1, 3, FEATURES)), real_layer(g, batch=1), real_layer(g, batch=1)
    return add_bidirectional(g, x, forward, backward, merge_outputs=True, time_major=False)


@cases(BIDIRECTIONAL)
def directions_of_different_variants(g: Graph) -> list[Value]:
    forward, backward = real_layer(g, FLOAT, ("cifg",)), real_layer(g, FLOAT, ("peephole",))
    return add_bidirectional(g, g.input("f32", sequence_shape(True)), forward, backward)


@cases(BIDIRECTIONAL)
def directions_of_different_sizes(g: Graph) -> list[Value]:
    forward, backward = real_layer(g), real_layer(g, FLOAT, ("projection",), cells=CELLS + 1)
    return add_bidirectional(g, g.input("f32", sequence_shape(True)), forward, backward)


@cases(BIDIRECTIONAL, form=FORMS, time_major=[True, False], variant=[()])
@cases(BIDIRECTIONAL, form=FORMS, time_major=[True], variant=[("cifg",)])
def auxiliary_weights(g: Graph, form: Form, time_major: bool, variant: Collection[str]) -> list[Value]:
    x, aux = (g.input("f32", sequence_shape(time_major, size)) for size in (FEATURES, AUX_FEATURES))
    forward, backward = (real_layer(g, form, variant, aux=AUX_FEATURES) for _ in range(2))
    return add_bidirectional(g, x, forward, backward, form, aux, time_major=time_major)


@cases(BIDIRECTIONAL, form={"float": FLOAT, "hybrid": HYBRID}, time_major=[True, False], features=[FEATURES])
@cases(BIDIRECTIONAL, form={"float": FLOAT}, time_major=[True], features=[AUX_FEATURES])
def auxiliary_input_alone(g: Graph, form: Form, time_major: bool, features: int) -> list[Value]:
    x, aux = (g.input("f32", sequence_shape(time_major, size)) for size in (FEATURES, features))
    forward, backward = real_layer(g, form), real_layer(g, form, features=features)
    return add_bidirectional(g, x, forward, backward, form, aux, time_major=time_major)
