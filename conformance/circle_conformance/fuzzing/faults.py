"""Faults that are already recorded for a runtime, and how a disagreement is recognized as one of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from circle_conformance.reference import Reference, run_case
from circle_ref.execution.machine import Event
from circle_ref.kernels.lookup import options_of
from circle_ref.kernels.operands import Operand


@dataclass(frozen=True)
class Use:
    """One operator as the reference ran it."""

    name: str
    options: Mapping[str, Any]
    inputs: Sequence[Operand]
    """Without the absent ones."""
    outputs: Sequence[Operand]

    @property
    def x(self) -> Operand:
        return self.inputs[0]

    @property
    def y(self) -> Operand:
        return self.outputs[0]


@dataclass(frozen=True)
class Fault:
    case: str
    """The id of a fixed case that shows the fault. The runtime's known failures give the reason under it."""
    kind: str
    operators: str
    """Names, parted by spaces."""
    condition: Callable[[Use], Any]
    """What sets the fault off. It must be no wider than the fault."""

    def strikes(self, use: Use) -> bool:
        return use.name in self.operators.split() and bool(self.condition(use))


def uses_in(reference: Reference) -> list[Use]:
    uses = []

    def note(event: Event) -> None:
        operator, specs = event.step.operator, event.step.kernel.choice.site.outputs
        inputs = [each for each in event.inputs if each is not None]
        outputs = [Operand(spec, values) for spec, values in zip(specs, event.outputs, strict=True)]
        uses.append(Use(operator.name, options_of(operator), inputs, outputs))

    run_case(reference.case, reference.arithmetic, note)
    return uses


def explanation(faults: Sequence[Fault], reference: Reference, kind: str) -> Fault | None:
    """The first of the faults that would make this case fail in this way."""
    candidates = [fault for fault in faults if fault.kind == kind]
    uses = uses_in(reference) if candidates else []
    return next((fault for fault in candidates if any(map(fault.strikes, uses))), None)
