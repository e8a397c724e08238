"""The built-in profiles against the runtimes themselves, on the suite's cases. A whole run checks the faults."""

import importlib.util
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache

import pytest

from circle_conformance.cases.reference import Reference
from circle_conformance.profiles import load_profile
from circle_conformance.profiles.vocabulary import ANY, form_of
from circle_conformance.runners.runner import judge
from circle_conformance.runners.worker import Worker
from circle_conformance.selection import Selection
from circle_recipes.graph import Case
from circle_ref import check
from circle_ref.inner import definition_name, kernel_choices, name_or_value

PACKAGES = {"litert": "ai_edge_litert", "onert": "onert", "tflite-micro": "tflite_micro"}


@dataclass(frozen=True, eq=False)
class Sample:
    case: Case
    choices: list
    """The kernels of each subgraph."""

    @property
    def forms(self):
        return {(definition_name(each.node.operator), form_of(each)) for at in self.choices for each in at.values()}

    def findings(self, profile):
        return [each for at in enumerate(self.choices) for each in profile.findings(self.case.model, *at)]


def with_appended_data(case):
    buffers = tuple(replace(buffer, appended=bool(buffer.data)) for buffer in case.model.buffers)
    return replace(case, model=replace(case.model, buffers=buffers))


@cache
def samples():
    """The smallest cases come first. Sweeps are slow, and add no form or condition."""
    cases = [recipe.build() for recipe in Selection().cases if "sweep" not in recipe.id]
    cases.sort(key=lambda case: sum(values.size for call in case.calls for values in call.inputs) or math.inf)
    # No case of the suite stores its data after the flatbuffer.
    cases.append(with_appended_data(next(case for case in cases if case.id == "CONV_2D/each_form/form=f32")))
    return [Sample(each, [kernel_choices(each.model, at) for at in range(len(each.model.subgraphs))]) for each in cases]


class Trial:
    def __init__(self, name, worker):
        self.profile = load_profile(name)
        own = worker.arithmetic
        chosen = [sample for sample in samples() if name_or_value(sample.case.arithmetic or own) == own]
        self.findings = {sample: sample.findings(self.profile) for sample in chosen}
        self._worker = worker
        self.verdict = cache(self._verdict)

    def _verdict(self, sample):
        reference = Reference(sample.case, self._worker.arithmetic)
        return judge(self._worker, reference, reference.outputs, self._worker.comparison).kind

    def has_error(self, sample):
        return any(finding.severity == "error" for finding in self.findings[sample])


@pytest.fixture(scope="module", params=PACKAGES)
def trial(request):
    if importlib.util.find_spec(PACKAGES[request.param]) is None:
        pytest.skip(f"{request.param} is not installed")
    with Worker(request.param) as worker:
        yield Trial(request.param, worker)


def test_what_check_calls_an_error_does_not_pass(trial):
    """One case for each operator and message, since a run of the suite lets a case outside the profile pass."""
    chosen = {(found[0].place, found[0].message): sample for sample, found in trial.findings.items() if len(found) == 1}
    doomed = [sample for sample in chosen.values() if trial.has_error(sample)]
    assert len(doomed) > 100
    fewer = {(trial.findings[each][0].place, trial.findings[each][0].rule): each for each in doomed}
    assert [sample.case.id for sample in fewer.values() if trial.verdict(sample) == "passed"] == []


def test_each_claimed_form_runs(trial):
    candidates = defaultdict(list)
    for sample in trial.findings:
        if not trial.has_error(sample):
            for name, form in sample.forms:
                candidates[name, ANY if ANY in trial.profile.operators[name] else form].append(sample)
    assert {name for name, _ in candidates} == set(trial.profile.operators)
    idle = [key for key, some in candidates.items() if all(trial.verdict(s) not in ("passed", "wrong") for s in some)]
    assert idle == []


def test_appended_data_is_reported_where_it_is_not_read(trial):
    appended = samples()[-1]
    is_reported = any(finding.rule == "target-appended-data" for finding in trial.findings[appended])
    assert is_reported == (trial.verdict(appended) != "passed")


def with_finer_output(reference, factor):
    graph = reference.model.subgraphs[0]
    tensors, output = list(graph.tensors), reference.model.outputs[0]
    scales = tuple(scale / factor for scale in output.quantization.scale)
    tensors[graph.outputs[0]] = replace(output, quantization=replace(output.quantization, scale=scales))
    model = replace(reference.model, subgraphs=(replace(graph, tensors=tuple(tensors)),))
    return Reference(replace(reference.case, model=model))


@pytest.mark.skipif(importlib.util.find_spec("ai_edge_litert") is None, reason="litert is not installed")
def test_an_overflowing_multiplier_is_reported_before_it_does_harm():
    ids = [
        *("ABS/ties/dtype=qi8,output_scale=1", "ADD/each_type/dtype=qi8", "SUB/each_type/dtype=qi16"),
        *("BATCH_MATMUL/adjoints/form=qi8,lhs=False,rhs=False", "CONV_2D/each_form/form=qi8-c"),
        *("DEPTHWISE_CONV_2D/each_form/form=qi8-c", "FULLY_CONNECTED/each_form/form=qi8-c", "DIV/each_type/dtype=qu8"),
        *("TRANSPOSE_CONV/each_form/form=qi8-c", "MUL/each_type/dtype=qu8", "MEAN/global_pooling/dtype=qi8,size=1"),
        *(
            "SUM/ties/dtype=qi8,count=2",
            "PRELU/alpha_at_run_time/dtype=qi8",
            "LEAKY_RELU/leaky_ties/dtype=qu8,alpha=-0.5",
        ),
        *("RELU/same_quantization/dtype=qi8", "QUANTIZE/decimal_scales/dtype=qi8,scales=0.03x0.04"),
        *("RSQRT/power_of_two/dtype=qi8", "SQRT/power_of_two/dtype=qi8", "REDUCE_PROD/product_ties/dtype=qi8"),
        "SVDF/keyword_filters/dtype=qi8,sizes=16x16x8,rank=2,batch=3",
    ]
    recipes = {recipe.id: recipe for recipe in Selection().cases}
    with Worker("litert") as worker:
        for id in ids:
            ends = []
            for exponent in 0, 12, 20, 28, 40:
                finer = with_finer_output(Reference(recipes[id].build()), 2.0**exponent)
                is_reported = "target-multiplier" in {each.rule for each in check(finer.model, target="litert")}
                ends.append((is_reported, judge(worker, finer, finer.outputs, worker.comparison).kind == "passed"))
            assert (ends[0], (True, False) in ends, (False, False) in ends) == ((False, True), True, False), id
