"""A case as the reference interpreter runs it: its outputs, its shapes and its error bounds."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

import circle_ref
from circle_conformance.judging.bounds import ErrorProbe
from circle_conformance.judging.comparison import EXACT, STRICT, Comparison
from circle_recipes.graph import Case
from circle_ref.inner import (
    ArithmeticSource,
    Event,
    Observer,
    blaming_seeded_inputs,
    definition_name,
    kernel_choices,
    name_or_value,
    observed_run,
)
from circle_ref.model import Model, Tensor, types
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array

Outputs = list[list[Array]]
"""The arrays of each call."""


def run_case(case: Case, arithmetic: ArithmeticSource | None = None, observer: Observer | None = None) -> Outputs:
    with _beside_its_files(case) as model:
        interpreter = circle_ref.Interpreter(model, arithmetic=case.arithmetic or arithmetic or "litert")
        outputs = []
        for call in case.calls:
            if call.reset:
                interpreter.reset()
            with blaming_seeded_inputs(model, call.is_seeded):
                outputs.append(observed_run(interpreter, call.inputs, call.signature, observer))
        return outputs


@contextmanager
def _beside_its_files(case: Case) -> Iterator[Model]:
    if not case.files:
        yield case.model
        return
    with tempfile.TemporaryDirectory() as folder:
        save_files(case, Path(folder))
        yield replace(case.model, path=Path(folder, "model.circle"))


def save_files(case: Case, folder: Path) -> None:
    for name, model in case.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        circle_ref.save(model, folder / name)


def main_type(case: Case, operator: str) -> str:
    """The label of the type that a case is filed under: that of its operator's main operand, or of its first input."""
    with suppress(circle_ref.CircleError, IndexError):
        for number in range(len(case.model.subgraphs)):
            for choice in kernel_choices(case.model, number).values():
                if definition_name(choice.node.operator) == operator and choice.main:
                    return choice.main.label
        return types.label_of((case.model.inputs + case.model.outputs)[0])
    return "none"


class Reference:
    confirmed_by: tuple[str, ...] = ()
    """The independent runtimes that are known to give these outputs."""

    def __init__(self, case: Case, arithmetic: ArithmeticSource | None = None) -> None:
        self.case = case
        self.arithmetic = name_or_value(case.arithmetic or arithmetic or "litert")
        self._shapes: dict[tuple[int | None, int], list[Shape]] = {}
        self.operators_run = 0
        self.outputs = run_case(case, self.arithmetic, self._note_shapes)

    def _note_shapes(self, event: Event) -> None:
        self.operators_run += 1
        if event.place.model.subgraphs is self.case.model.subgraphs:
            for index, values in zip(event.operator.outputs or (), event.outputs, strict=True):
                self._shapes.setdefault((event.place.subgraph, index), []).append(values.shape)

    @cached_property
    def model(self) -> Model:
        """The model as other runtimes need it: each shape that the recipe left open is declared."""
        subgraphs = []
        for number, graph in enumerate(self.case.model.subgraphs):
            tensors = (_declared(tensor, self._shapes.get((number, at))) for at, tensor in enumerate(graph.tensors))
            subgraphs.append(replace(graph, tensors=tuple(tensors)))
        return replace(self.case.model, subgraphs=tuple(subgraphs))

    def bounds(self, comparison: Comparison = STRICT) -> Outputs:
        """For each element of each output, how far a correct runtime may be from it.

        A lone operator has its declared bound. In a graph, each result is moved by its bound in a few
        seeded patterns, and the largest move that reaches an output, doubled, is that output's bound.
        """
        bounds = [[np.zeros(output.shape) for output in call] for call in self.outputs]
        is_lone = self.operators_run == len(self.case.calls) == 1
        for probe in ErrorProbe.patterns(comparison.mode != EXACT, is_lone):
            try:
                moved = run_case(self.case, self.arithmetic, probe)
            except circle_ref.UndefinedResultError:
                continue  # The move pushed a value out of a later operator's domain.
            for call in zip(bounds, self.outputs, moved, strict=True):
                for bound, output, other in zip(*call, strict=True):
                    np.fmax(bound, (1 if is_lone else 2) * probe.distance(output, other), out=bound)
            if not probe.has_met_a_bound:
                break
        return bounds


def _declared(tensor: Tensor, seen: list[Shape] | None) -> Tensor:
    if tensor.shape is not None:
        return tensor
    if not seen or len(set(seen)) == 1 or len(set(map(len, seen))) > 1:
        return replace(tensor, shape=seen[0] if seen else ())
    signature = tuple(sizes[0] if len(set(sizes)) == 1 else -1 for sizes in zip(*seen, strict=True))
    return replace(tensor, shape=tuple(map(abs, signature)), shape_signature=signature)
