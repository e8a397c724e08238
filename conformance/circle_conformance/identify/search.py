"""The steps of `identify`: see what the runtime runs, probe it, fit an arithmetic, and check that on fresh cases."""

from collections.abc import Sequence
from dataclasses import dataclass

from circle_conformance.cases.reference import Reference
from circle_conformance.fuzzing.faults import strikes
from circle_conformance.identify.evidence import Evidence
from circle_conformance.identify.fitting import Fitting, fitting_preset
from circle_conformance.identify.layers import Layer, ask
from circle_conformance.identify.subjects import Subject
from circle_conformance.profiles import Fault
from circle_conformance.profiles.value_predicates import uses_in
from circle_conformance.runners.runner import Runner
from circle_ref import Arithmetic
from circle_ref.inner import Progress

_FRESH_SAMPLES, _MOST_CHECKS = 4, 4


@dataclass(frozen=True)
class Answer:
    arithmetic: Arithmetic
    preset: str | None
    explained: list[Evidence]
    unexplained: list[Evidence]
    left_out: dict[Subject, str]
    """With the runtime's refusal, or with its recorded fault."""
    fresh: list[Layer]
    """The cases of explained operators that had no part in finding their rules."""


def identify(runner: Runner, subjects: Sequence[Subject], faults: Sequence[Fault] = (), seed: int = 0) -> Answer:
    with Progress("steps", 4) as progress:
        first = {each: each.new_samples(1)[0] for each in (Evidence(subject, seed) for subject in subjects)}
        ask(runner, list(first.values()))
        reasons = {each.subject: layer.refusal or _fault_in(layer, faults) for each, layer in first.items()}
        evidence = [each for each in first if not reasons[each.subject]]
        progress.advance()
        _gather(runner, evidence)
        progress.advance()
        preset, fitting = fitting_preset(evidence), Fitting(evidence)
        if not preset:
            fitting.settle(evidence)
        progress.advance()
        unchecked = evidence
        fresh: dict[Evidence, list[Layer]] = {}
        for checks_left in reversed(range(_MOST_CHECKS)):
            arithmetic = preset or fitting.arithmetic
            fitted = [each for each in unchecked if each.fits(arithmetic)]
            fresh |= _fresh_cases(runner, unchecked)
            refuted = [each for each in fitted if not each.fits(arithmetic)]
            if not (refuted and checks_left):
                break
            fitting.settle(evidence if preset else refuted)
            preset = None
            unchecked = [each for each in evidence if _has_changed(each.subject, arithmetic, fitting.arithmetic)]
    explained = [each for each in evidence if each.fits(arithmetic)]
    return Answer(
        arithmetic,
        preset.name if preset and len(explained) == len(evidence) else None,
        explained,
        [each for each in evidence if each not in explained],
        {subject: reason for subject, reason in reasons.items() if reason},
        [layer for each in explained for layer in fresh[each]],
    )


def _fault_in(layer: Layer, faults: Sequence[Fault]) -> str:
    """A fault that gives wrong results would only hide the arithmetic."""
    if not (faults := [fault for fault in faults if fault.kind == "wrong"]):
        return ""
    reference = Reference(layer.case)
    uses = uses_in(reference)
    return next((f"known fault: {fault.reason}" for fault in faults if strikes(fault, reference, uses)), "")


def _gather(runner: Runner, evidence: Sequence[Evidence]) -> None:
    """All operators take each round together."""
    layers = [layer for each in evidence for layer in each.new_samples(each.subject.sample_count - 1)]
    layers += [layer for each in evidence for layer in each.samples_for_choice()]
    rounds = [each.probing() for each in evidence]
    while layers := layers + [layer for each in rounds for layer in next(each, [])]:
        ask(runner, layers)
        layers = []


def _fresh_cases(runner: Runner, evidence: Sequence[Evidence]) -> dict[Evidence, list[Layer]]:
    fresh = {each: each.new_samples(_FRESH_SAMPLES) for each in evidence}
    ask(runner, [layer for layers in fresh.values() for layer in layers])
    return {each: [layer for layer in layers if not layer.refusal] for each, layers in fresh.items()}


def _has_changed(subject: Subject, old: Arithmetic, new: Arithmetic) -> bool:
    return subject.part_of(old) != subject.part_of(new)
