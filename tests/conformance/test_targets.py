"""The targets' data against the runtimes themselves, on the suite's cases."""

import importlib.util
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache

import pytest

from circle_conformance.cases.reference import Reference
from circle_conformance.runners.runner import judge
from circle_conformance.runners.worker import Worker
from circle_conformance.selection import Selection
from circle_recipes.graph import Case
from circle_ref.checking.targets.target import ANY, form_of, target_named
from circle_ref.checking.trial_run import bound_kernels
from circle_ref.dispatch.lookup import definition_name
from circle_ref.execution.machine import Machine
from circle_ref.quantization.arithmetic import arithmetic_named

PACKAGES = {"litert": "ai_edge_litert", "onert": "onert", "micro": "tflite_micro"}


@dataclass(frozen=True, eq=False)
class Sample:
    case: Case
    graphs: list
    """The plan of each subgraph, with its bound kernels."""

    @property
    def forms(self):
        choices = [kernel.choice for _, kernels in self.graphs for kernel in kernels.values()]
        return {(definition_name(choice.node.operator), form_of(choice)) for choice in choices}

    def findings(self, target):
        return [each for plan, kernels in self.graphs for each in target.findings(self.case.model, plan, kernels)]


def sample_of(case):
    machine = Machine(case.model, arithmetic_named("litert"))
    plans = [machine.plan(number) for number in range(len(case.model.subgraphs))]
    return Sample(case, [(plan, bound_kernels(case.model, plan)[0]) for plan in plans])


def with_appended_data(case):
    buffers = tuple(replace(buffer, appended=bool(buffer.data)) for buffer in case.model.buffers)
    return replace(case, model=replace(case.model, buffers=buffers))


@cache
def samples():
    """The smallest cases come first. Sweeps are slow, and add no form or condition."""
    cases = [recipe.build() for recipe in Selection().cases if "sweep" not in recipe.id]
    cases.sort(key=lambda case: sum(values.size for call in case.calls for values in call.inputs) or math.inf)
    # No case of the suite stores its data after the flatbuffer.
    convolution = next(case for case in cases if case.id == "CONV_2D/each_form/form=f32")
    return [sample_of(case) for case in (*cases, with_appended_data(convolution))]


class Trial:
    def __init__(self, name, worker):
        self.target = target_named(name)
        self.findings = {
            sample: sample.findings(self.target)
            for sample in samples()
            if sample.case.arithmetic in (None, worker.arithmetic)
        }
        self._worker = worker
        self.verdict = cache(self._verdict)

    def _verdict(self, sample):
        reference = Reference(sample.case, self._worker.arithmetic)
        return judge(self._worker, reference, reference.outputs, self._worker.one_step).kind

    def runs(self, sample):
        reference = Reference(sample.case, self._worker.arithmetic)
        return self._worker.run(sample.case, reference.model)[0] == "ran"

    def has_error(self, sample):
        return any(finding.severity == "error" for finding in self.findings[sample])

    def subjects_of(self, rule):
        """The cases of which the rule says something, those with the fewest findings first."""
        message = f"{self.target.name} {rule.message}"
        subjects = [sample for sample, found in self.findings.items() if any(each.message == message for each in found)]
        return sorted(subjects, key=lambda sample: len(self.findings[sample]))

    def rules(self, severity):
        return [rule for rule in (*self.target.operator_rules, *self.target.tensor_rules) if rule.severity == severity]


@pytest.fixture(scope="module", params=PACKAGES)
def trial(request):
    if importlib.util.find_spec(PACKAGES[request.param]) is None:
        pytest.skip(f"{request.param} is not installed")
    with Worker(request.param) as worker:
        yield Trial(request.param, worker)


def test_missing_operators_and_types_do_not_run(trial):
    """One case for each missing operator, and for each operator one that has a missing type."""
    chosen = {}
    for sample, findings in trial.findings.items():
        if len(findings) == 1 and findings[0].rule in ("target-operator", "target-type"):
            chosen[findings[0].rule, findings[0].place] = sample
    assert len(chosen) > 100
    verdicts = {sample.case.id: (rule, trial.verdict(sample)) for (rule, _), sample in chosen.items()}
    # A kernel that does not check its types gives garbage instead of refusing.
    not_refused = {("target-operator", "passed"), ("target-operator", "wrong"), ("target-type", "passed")}
    assert [id for id, verdict in verdicts.items() if verdict in not_refused] == []


def test_each_listed_form_runs(trial):
    candidates = defaultdict(list)
    for sample in trial.findings:
        if not trial.has_error(sample):
            for name, form in sample.forms:
                candidates[name, ANY if trial.target.operators[name] == ANY else form].append(sample)
    assert {name for name, _ in candidates} == set(trial.target.operators)
    idle = [key for key, each in candidates.items() if not any(map(trial.runs, each))]
    assert idle == []


def test_each_error_rule_stops_its_cases(trial):
    for rule in trial.rules("error"):
        verdicts = {trial.verdict(sample) for sample in trial.subjects_of(rule)[:3]}
        assert verdicts and "passed" not in verdicts, rule


def test_each_warning_rule_has_a_wrong_case(trial):
    for rule in trial.rules("warning"):
        subjects = [sample for sample in trial.subjects_of(rule) if not trial.has_error(sample)]
        assert any(trial.verdict(sample) in ("wrong", "crashed") for sample in subjects), rule
