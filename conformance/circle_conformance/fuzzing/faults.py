"""How a disagreement is recognized as a fault that is already recorded for a runtime."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from circle_conformance.cases.reference import Reference
from circle_conformance.judging.tolerance import verdict_on
from circle_conformance.profiles import Fault, load_profile
from circle_conformance.profiles.profile import UNDEFINED
from circle_conformance.profiles.value_predicates import Use, uses_in
from circle_conformance.runners.runner import Runner
from circle_conformance.runtimes.names import BUILT_IN
from circle_ref.model.types import Array


def faults_of(runtime: str | None) -> list[Fault]:
    """Those of a built-in runtime that have a condition."""
    return load_profile(runtime).recognizable_faults if runtime and runtime in BUILT_IN else []


def strikes(fault: Fault, reference: Reference, uses: Sequence[Use]) -> list[Array]:
    """For each operator or tensor that sets the fault off, where in the output it does."""
    if fault.condition is None:
        return []
    if fault.condition.of_tensor:
        return [np.asarray(True)] if fault.condition.may_hold_in(reference.model) else []
    return [where for use in uses if (where := fault.condition.where(use)).any()]


def explanation(faults: Sequence[Fault], runner: Runner, reference: Reference, kind: str) -> Fault | None:
    """The first of the faults that would make this case fail in this way, unless more is wrong than they explain."""
    candidates = [fault for fault in faults if fault.kind in (kind, UNDEFINED)]
    uses = uses_in(reference) if candidates else []
    struck = [(fault, where) for fault in candidates for where in strikes(fault, reference, uses)]
    if not struck:
        return None
    if kind == "wrong" and len(uses) == 1 and all(where.ndim or fault.error < math.inf for fault, where in struck):
        excused = reduce(np.maximum, [np.where(where, fault.error, 0) for fault, where in struck])
        if not _is_right_otherwise(runner, reference, excused):
            return None
    return struck[0][0]


def _is_right_otherwise(runner: Runner, reference: Reference, excused: Array) -> bool:
    status, outputs = runner.run(reference.case, reference.model, reference.outputs)
    tolerances = reference.tolerances(runner.comparison)
    if status != "ran" or isinstance(tolerances, str):
        return False
    tolerances[0][0] = tolerances[0][0].plus(excused)
    return verdict_on(outputs, reference.outputs, lambda: tolerances).kind != "wrong"
