"""The presets `xnnpack` and `litert-optimized` give the bits of those runtimes, on x86-64 with AVX2 or AVX-512."""

import platform
from pathlib import Path

import numpy as np
import pytest

from circle_conformance.cases.reference import Reference, run_case
from circle_conformance.identify.evidence import Evidence
from circle_conformance.identify.layers import ask
from circle_conformance.identify.subjects import SUBJECTS
from circle_conformance.runners.worker import Worker
from circle_recipes.catalog import all_recipes
from circle_ref import load_arithmetic

pytest.importorskip("ai_edge_litert")
pytestmark = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64") or " avx2 " not in Path("/proc/cpuinfo").read_text(),
    reason="the presets follow the Linux wheel on x86-64 with AVX2; other builds and CPUs may round otherwise",
)

FAMILIES = {
    "CONV_2D/atrous": 5, "DEPTHWISE_CONV_2D/atrous": 3, "FULLY_CONNECTED/tiles": 7, "BATCH_MATMUL/matrix_tiles": 2,
    "QUANTIZE/conversions": 2, "QUANTIZE/ties_in_vectors": 1, "RESIZE_BILINEAR/scale_factors": 3, "SUM/over_images": 1,
    "MEAN/over_images": 1, "ADD/": 3, "SUB/": 3, "MUL/": 3, "LEAKY_RELU/": 1, "SOFTMAX/": 3,
}  # fmt: skip
"""The starts of ids, and the step by which their production cases are thinned."""


@pytest.mark.parametrize(("preset", "runtime"), [("xnnpack", "litert-xnnpack"), ("litert-optimized",) * 2])
def test_production_cases_are_exact(preset, runtime):
    production = [each for each in all_recipes() if ".production." in each.build.args[1].__module__]
    unlike_litert = 0
    with Worker(runtime) as worker:
        for start, step in FAMILIES.items():
            chosen = [each for each in production if each.id.startswith(start) and "qi8" in each.id]
            assert chosen, start
            for recipe in [each for each in chosen if "f32-" not in each.id and "qi16-" not in each.id][::step]:
                ours = Reference(recipe.build(), preset)
                status, theirs = worker.run(ours.case, ours.model)
                assert status == "ran" and np.array_equal(theirs[0][0], ours.outputs[0][0]), recipe.id
                unlike_litert += not np.array_equal(theirs[0][0], run_case(ours.case)[0][0])
    assert unlike_litert > 10


@pytest.mark.parametrize(("preset", "runtime"), [("xnnpack", "litert-xnnpack"), ("litert-optimized",) * 2])
def test_layers_full_of_ties_are_exact(preset, runtime):
    evidence = [Evidence(each, 0) for each in SUBJECTS if each.operator in ("ADD", "SUM", "MEAN", "TRANSPOSE_CONV")]
    with Worker(runtime) as worker:
        ask(worker, [layer for each in evidence for layer in each.new_samples(each.subject.sample_count)])
    assert all(each.answered for each in evidence)
    assert [str(each.subject) for each in evidence if not each.fits(load_arithmetic(preset))] == []
