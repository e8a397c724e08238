"""A case as the reference interpreter runs it: its outputs, its shapes and its error bounds."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import circle_ref
from circle_conformance.cases.running import Outputs, run_case, save_files
from circle_conformance.cases.tolerances import beyond_precision, of_graph, of_one_operator
from circle_conformance.judging.compare import Calls
from circle_conformance.judging.comparison import STRICT, Comparison
from circle_conformance.judging.tolerance import Tolerances, reaches, verdict_on
from circle_conformance.judging.verdict import Verdict
from circle_recipes.graph import Case
from circle_ref.inner import ArithmeticSource, Event, definition_name, entry_point, kernel_choices, name_or_value
from circle_ref.model import Model, Tensor, types
from circle_ref.model.graph import Shape

__all__ = ["Outputs", "Reference", "main_type", "run_case", "save_files"]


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
    operators_run = 0
    confirmed_by: tuple[str, ...] = ()
    """The independent runtimes that are known to give these outputs."""
    facts: Mapping[str, Any] = MappingProxyType({})
    """What an export says of the case besides."""

    def __init__(self, case: Case, arithmetic: ArithmeticSource | None = None) -> None:
        self.case = case
        self.arithmetic = name_or_value(case.arithmetic or arithmetic or "litert")
        self._shapes: dict[tuple[int | None, int], list[Shape]] = {}
        self.operators_run = self._elements = 0
        self.outputs = run_case(case, self.arithmetic, self._note_shapes)

    def _note_shapes(self, event: Event) -> None:
        self.operators_run += 1
        self._elements += sum(each.size for each in (*event.outputs, *(each.values for each in event.inputs if each)))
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

    def tolerances(self, comparison: Comparison = STRICT, got: Calls | None = None) -> Tolerances | str:
        """What is accepted for each output, or why the case cannot be judged by this comparison.

        If they are only to judge the outputs `got`, less work may do.
        """
        if reason := beyond_precision(self.case, self.arithmetic, comparison):
            return reason
        if self.operators_run == len(self.case.calls) == 1 and not self._gives_its_state:
            return of_one_operator(self.case, self.arithmetic, comparison)
        return of_graph(self.case, self.arithmetic, comparison, self.outputs, self._elements, got)

    @property
    def _gives_its_state(self) -> bool:
        entry = entry_point(self.case.model, self.case.calls[0].signature)
        return any(tensor.is_variable for tensor in entry.output_tensors)

    def bounds(self, comparison: Comparison = STRICT) -> Outputs:
        """For each element of each output, the furthest that a correct runtime may be from it."""
        if isinstance(tolerances := self.tolerances(comparison), str):
            raise circle_ref.InvalidInputError(tolerances)
        return reaches(tolerances, self.outputs)

    def verdict(self, outputs: Calls, comparison: Comparison) -> Verdict:
        return verdict_on(outputs, self.outputs, lambda: self.tolerances(comparison))


def _declared(tensor: Tensor, seen: list[Shape] | None) -> Tensor:
    if tensor.shape is not None:
        return tensor
    if not seen or len(set(seen)) == 1 or len(set(map(len, seen))) > 1:
        return replace(tensor, shape=seen[0] if seen else ())
    signature = tuple(sizes[0] if len(set(sizes)) == 1 else -1 for sizes in zip(*seen, strict=True))
    return replace(tensor, shape=tuple(map(abs, signature)), shape_signature=signature)
