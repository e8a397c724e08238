"""A recurrent layer, which a compiler unrolls in time. Drafts have no state, so this is an ordinary recipe."""

from typing import Any

from circle_recipes import Graph, Value, cases
from circle_recipes.families.patterns.kit.declaring import PATTERN
from circle_recipes.families.recurrent.forms import BATCH, FLOAT, TIME, call, sequence_shape
from circle_recipes.families.recurrent.lstm_layers import SEQUENCE, add_lstm, real_layer

_OPTIONS: dict[str, dict[str, Any]] = {
    "time_major": {"time_major": True},
    "cell_clip": {"cell_clip": 0.25},
    "relu": {"fused_activation_function": "RELU"},
}
_STEPS = {"one_step": 1, "time_major": BATCH}


@cases(PATTERN, dtype=["f32"], variation=["plain", "one_step", "peephole", "second_call", *_OPTIONS])
def lstm_sequence(g: Graph, dtype: str, variation: str) -> Value:
    """An LSTM over a short sequence, which can become dense layers that keep its options, operands and state."""
    x = g.input(dtype, sequence_shape(variation == "time_major", time=_STEPS.get(variation, TIME)), (-2, 2))
    layer = real_layer(g, variant=["peephole"] if variation == "peephole" else [])
    y = add_lstm(g, SEQUENCE, x, layer, FLOAT.output(g), **_OPTIONS.get(variation, {}))
    call(g, 2 if variation == "second_call" else 1)
    return y
