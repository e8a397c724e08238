"""Recurrent layers with the widths of speech models."""

import math
from typing import Any

from circle_recipes import Graph, Value, pairwise, quantized
from circle_recipes.families.recurrent.forms import FORMS, Form, call, sequence_shape
from circle_recipes.families.recurrent.lstm_layers import GATES, SEQUENCE, add_lstm, integer_layer, shapes
from circle_ref.model.graph import Shape

_SEQUENCES: dict[str, Any] = {
    "widths": [(8, 16), (19, 7), (24, 67)],
    "batch": [1, 2, 5],
    "time_major": [False, True],
}


@pairwise(SEQUENCE, form=FORMS, **_SEQUENCES)
def wide_cells(g: Graph, form: Form, widths: Shape, batch: int, time_major: bool) -> Value:
    """Keras's LSTM with many cells, called twice so that its state is carried over."""
    x, layer = g.input("f32", sequence_shape(time_major, widths[0], 3, batch)), {}
    for name, shape in shapes((), batch, *widths).items():
        if name.endswith("state"):
            layer[name] = form.state(g, shape)
        else:
            layer[name] = form.weights(g, shape, 1.5 / math.sqrt(shape[1])) if shape[1:] else form.vector(g, shape[0])
    call(g, 2)
    options: dict[str, Any] = {"time_major": time_major, "asymmetric_quantize_inputs": form.asymmetric}
    return add_lstm(g, SEQUENCE, x, layer, form.output(g), cell_clip=10, **options)


@pairwise(SEQUENCE, dtype=["qi8", "qi16"], **_SEQUENCES)
def wide_integer_cells(g: Graph, dtype: str, widths: Shape, batch: int, time_major: bool) -> Value:
    """The integer LSTM with many cells, called twice so that its state is carried over."""
    x, h = (
        g.input(g.type(dtype, (-1.5, 2)), sequence_shape(time_major, widths[0], 3, batch)),
        g.type(dtype, (-0.7, 0.9)),
    )
    layer = integer_layer(g, x, h, h.scale, batch=batch, cells=widths[1], cell_bits=3, limit=3 / math.sqrt(sum(widths)))
    intermediates = [g.tensor(type, (0,)) for type in (*(quantized("qi16", 2**-12) for _ in GATES), h)]
    call(g, 2)
    return add_lstm(
        g, SEQUENCE, x, layer, g.tensor(h), intermediates=intermediates, cell_clip=10, time_major=time_major
    )


@pairwise("SVDF", dtype=["f32", "qi8"], sizes=[(16, 16, 8), (35, 67, 3), (7, 18, 5)], rank=[1, 2], batch=[1, 3])
def keyword_filters(g: Graph, dtype: str, sizes: Shape, rank: int, batch: int) -> Value:
    """SVDF with many filters, called until its memory has been shifted through."""
    depth, units, memory = sizes
    x, filters = g.input(dtype, (batch, depth)), units * rank
    feature = g.weights(dtype, (filters, depth), limit=2 / math.sqrt(depth))
    state = g.tensor("qi16" if dtype == "qi8" else dtype, (batch, filters * memory), (-5, 5), is_variable=True)
    # Time weights of ten bits keep the integer sums within 32.
    time = g.random_constant(quantized(state.type.label, 1 / 512), (filters, memory), (-1, 1))
    bias_type = quantized("qi32", state.type.scale * time.type.scale) if dtype == "qi8" else "f32"
    bias = g.random_constant(bias_type, (units,), (1, 3))
    call(g, memory + 1)
    return g.op("SVDF", x, feature, time, bias, state, out_range=(0, 8), rank=rank, fused_activation_function="RELU")


@pairwise("UNIDIRECTIONAL_SEQUENCE_RNN", form=FORMS, widths=_SEQUENCES["widths"], time_major=[False, True])
def wide_units(g: Graph, form: Form, widths: Shape, time_major: bool) -> Value:
    """A plain RNN with many units."""
    x, units = g.input("f32", sequence_shape(time_major, widths[0])), widths[1]
    weights = [form.weights(g, (units, size), 1 / math.sqrt(size)) for size in widths]
    options: dict[str, Any] = {"time_major": time_major, "asymmetric_quantize_inputs": form.asymmetric}
    operands = [x, *weights, form.vector(g, units), form.state(g, (2, units))]
    return g.op("UNIDIRECTIONAL_SEQUENCE_RNN", *operands, fused_activation_function="TANH", **options)
