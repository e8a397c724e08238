"""Single operators with their inputs, and a runtime's outputs for them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from circle_conformance.cases.reference import Reference, run_case
from circle_conformance.runners.runner import Runner
from circle_recipes.graph import Case, Graph, Value
from circle_ref import Arithmetic
from circle_ref.inner import Stream
from circle_ref.model.types import Array

_MOST_IN_A_MODEL = 256
_PARTS = 8
_FLOAT_TOLERANCE = 1e-5


@dataclass(eq=False)
class Layer:
    build: Callable[[Graph], Value]
    seed: str = ""
    """Of its random data. A probe has none."""
    output: Array | None = None
    """What the runtime computed."""
    refusal: str = ""
    """Or why it gave nothing."""

    @cached_property
    def case(self) -> Case:
        return _side_by_side([self])

    def result(self, arithmetic: Arithmetic) -> Array:
        return run_case(self.case, arithmetic)[0][0]

    def errors(self, arithmetic: Arithmetic) -> Array:
        """How far each of the runtime's values is from the arithmetic's, in LSB. For floats it is only 0 or 1."""
        assert self.output is not None
        expected = self.result(arithmetic)
        distance = np.abs(self.output.astype(np.float64) - expected)
        return ~(distance <= _FLOAT_TOLERANCE * np.abs(expected).max()) if expected.dtype.kind == "f" else distance


def ask(runner: Runner, layers: Sequence[Layer]) -> None:
    """Gives each layer its output or its refusal. Many share one model, because a runtime may be slow to start."""
    if not layers:
        return
    if len(layers) > _MOST_IN_A_MODEL:
        size = _MOST_IN_A_MODEL
    elif not (refusal := _run_together(runner, layers)):
        return
    elif len(layers) == 1:
        layers[0].refusal = refusal
        return
    else:
        size = math.ceil(len(layers) / _PARTS) if len(layers) > 2 * _PARTS else 1
    for start in range(0, len(layers), size):
        ask(runner, layers[start : start + size])


def _run_together(runner: Runner, layers: Sequence[Layer]) -> str | None:
    reference = Reference(_side_by_side(layers))
    status, answer = runner.run(reference.case, reference.model, reference.outputs)
    if status != "ran":
        return f"{status}: {answer}"
    given, expected = ([(each.dtype.name, each.shape) for each in side[0]] for side in (answer, reference.outputs))
    if given != expected:
        return f"wrong: its outputs are {given}, not {expected}"
    for layer, output in zip(layers, answer[0], strict=True):
        layer.output = output
    return None


def _side_by_side(layers: Sequence[Layer]) -> Case:
    g, outputs = Graph(Stream("")), []
    for layer in layers:
        g.stream = Stream(layer.seed)
        outputs.append(layer.build(g))
    return g.case(layers[0].seed or "probe", outputs)
