"""Faults that are already recorded for a runtime, and how a disagreement is recognized as one of them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from circle_conformance.cases.reference import Reference, run_case
from circle_conformance.judging.compare import first_mismatch
from circle_conformance.runners.runner import Runner
from circle_ref.inner import Event, Operand
from circle_ref.model.types import Array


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
    def label(self) -> str:
        return self.x.spec.label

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
    """Whether the fault is set off, or better, for each element of the output. It must be no wider than the fault."""
    error: float = math.inf
    """The most by which it moves an element."""

    def strikes(self, use: Use) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(use.name in self.operators.split() and self.condition(use), bool)


def uses_in(reference: Reference) -> list[Use]:
    uses = []

    def note(event: Event) -> None:
        operator, specs = event.operator, event.output_specs
        inputs = [each for each in event.inputs if each is not None]
        outputs = [Operand(spec, values) for spec, values in zip(specs, event.outputs, strict=True)]
        uses.append(Use(operator.name, event.choice.node.options, inputs, outputs))

    run_case(reference.case, reference.arithmetic, note)
    return uses


def explanation(faults: Sequence[Fault], runner: Runner, reference: Reference, kind: str) -> Fault | None:
    """The first of the faults that would make this case fail in this way, unless more is wrong than they explain."""
    candidates = [fault for fault in faults if fault.kind == kind]
    uses = uses_in(reference) if candidates else []
    struck = [(fault, where) for fault in candidates for use in uses if (where := fault.strikes(use)).any()]
    if not struck:
        return None
    if kind == "wrong" and len(uses) == 1 and all(where.ndim or fault.error < math.inf for fault, where in struck):
        excused = reduce(np.maximum, [np.where(where, fault.error, 0) for fault, where in struck])
        if not _is_right_otherwise(runner, reference, excused):
            return None
    return struck[0][0]


def _is_right_otherwise(runner: Runner, reference: Reference, excused: Array) -> bool:
    status, outputs = runner.run(reference.case, reference.model, reference.outputs)
    bounds = reference.bounds(runner.one_step)
    bounds[0][0] = bounds[0][0] + excused
    with np.errstate(invalid="ignore"):
        return status == "ran" and first_mismatch(outputs, reference.outputs, lambda: bounds) is None
