"""All findings about a model at once."""

import os
from dataclasses import replace

import numpy as np

from circle_ref.checking.binding import bound_kernels, constant_errors, missing_subgraphs
from circle_ref.checking.contract import contract_warnings
from circle_ref.checking.guesses import errors_for_any_input
from circle_ref.checking.oddities import oddities
from circle_ref.checking.targets import target_named
from circle_ref.checking.trial_run import trial_run
from circle_ref.execution.machine import Machine
from circle_ref.formats.arithmetics import load_arithmetic
from circle_ref.limits import Limits, active_limits, counting_work, limited_by
from circle_ref.model import Model
from circle_ref.model.findings import Finding
from circle_ref.model.graph import require_model
from circle_ref.model.structure import structural_errors
from circle_ref.model.support import unsupported_features

_TRIAL_ITERATIONS = 1000  # Seeded inputs can send a sound loop on for ever.


def check(model: Model, *, target: str | os.PathLike[str] | None = None, limits: Limits | None = None) -> list[Finding]:
    """Errors, which stop the model from running, and then warnings.

    With a target, which is the name of a built-in runtime or a profile file, what that runtime lacks is also an error,
    and what it computes differently a warning.
    """
    require_model(model)
    runtime = None if target is None else target_named(target)
    findings = [*structural_errors(model), *unsupported_features(model)]
    is_sound = not findings
    broken = {finding.subgraph for finding in findings if finding.rule in ("tensor-index", "signature")}
    entries = {each.subgraph_index: each.signature_key or "" for each in reversed(model.signature_defs or ())}
    machine = Machine(model, load_arithmetic("litert"))
    limits = limits or replace(active_limits(), loop_iterations=min(active_limits().loop_iterations, _TRIAL_ITERATIONS))
    with limited_by(limits), counting_work(machine.constant_bytes), np.errstate(all="ignore"):
        for number in sorted(set(range(len(model.subgraphs))) - broken):
            plan = machine.plan(number)
            kernels, refusals = bound_kernels(model, plan)
            findings += [*constant_errors(model, plan), *refusals, *missing_subgraphs(machine, number)]
            findings += [*oddities(model, number), *contract_warnings(model, number, kernels)]
            if runtime:
                findings += runtime.findings(model, number, {at: each.choice for at, each in kernels.items()})
            if not is_sound:  # Operators may not call into subgraphs that are broken.
                kernels = {at: each for at, each in kernels.items() if not each.choice.calls_subgraphs}
            if number == 0 or (number in entries and None not in broken):
                findings += trial_run(model, plan, kernels, entries[number] if number else None)
            else:
                findings += errors_for_any_input(model, plan, kernels)
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.severity)
