"""The bound on a recurrence accepts float32 arithmetic, and refuses small faults even after many steps."""

import numpy as np
import pytest

from circle_conformance.cases.reference import Reference
from circle_conformance.judging.compare import first_mismatch
from circle_recipes import Graph
from circle_recipes.families.recurrent.lstm_layers import CELLS, SEQUENCE, add_lstm, real_layer
from circle_ref.seeded import Stream

STEPS = 50


@pytest.fixture(scope="module")
def long_lstm():
    g = Graph(Stream("a long LSTM"))
    x, layer = g.input("f32", (STEPS, 2, 5)), real_layer(g, variant=("peephole",))
    reference = Reference(g.case("long", add_lstm(g, SEQUENCE, x, layer, g.tensor("f32"), time_major=True)))
    return x.values, {name: value.values for name, value in layer.items()}, reference.outputs, reference.bounds()


def in_float32(xs, layer, fault):
    h = c = np.zeros((2, CELLS), np.float32)
    outputs = []

    def total(gate, x, h):
        return x @ layer[f"{gate}_weights"].T + h @ layer[f"{gate}_recurrent"].T + layer[f"{gate}_bias"]

    def opening(gate, x, h, c):
        value = 1 / (1 + np.exp(-total(gate, x, h) - layer[f"{gate}_peephole"] * c))
        return np.round(value, 4) if fault == "sigmoid to four places" else value

    for step, x in enumerate(xs):
        new_c = opening("forget", x, h, c) * c + opening("input", x, h, c) * np.tanh(total("cell", x, h))
        h = opening("output", x, h, c if fault == "peephole on the old state" else new_c) * np.tanh(new_c)
        is_late = step == STEPS - 2
        c = new_c.astype(np.float16).astype(np.float32) if fault == "one late float16 state" and is_late else new_c
        outputs.append(h)
    return [[np.stack(outputs)]]


@pytest.mark.parametrize(
    "fault", [None, "sigmoid to four places", "peephole on the old state", "one late float16 state"]
)
def test_only_faults_pass_the_bound(long_lstm, fault):
    xs, layer, expected, bounds = long_lstm
    problem = first_mismatch(in_float32(xs, layer, fault), expected, lambda: bounds)
    assert (problem is None) == (fault is None), problem
