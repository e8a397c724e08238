"""Findings on the runtimes whose whole suite is too slow for CI."""

import importlib.util

import pytest

from circle_conformance.cases.reference import Reference
from circle_conformance.runners.runner import judge
from circle_conformance.runners.worker import Worker
from circle_conformance.selection import Selection


def kinds_of(runtime, package, *ids):
    if importlib.util.find_spec(package) is None:
        pytest.skip(f"{runtime} is not installed")
    recipes = {recipe.id: recipe for recipe in Selection(ids=ids).cases}
    with Worker(runtime) as worker:
        references = [Reference(recipes[id].build(), worker.arithmetic) for id in ids]
        return [judge(worker, each, each.outputs, worker.comparison).kind for each in references]


def test_the_suite_finds_the_int16_overflow_of_the_optimized_fully_connected():
    ids = [f"FULLY_CONNECTED/long_sums/form=qi16-qi8,terms=1030,bias={bias}" for bias in (True, False)]
    assert kinds_of("litert-optimized", "ai_edge_litert", *ids) == ["passed", "wrong"]


def test_the_lstm_of_tflite_micro_multiplies_scales_in_float64():
    id = "UNIDIRECTIONAL_SEQUENCE_LSTM/wide_integer_cells/dtype=qi16,widths=24x67,batch=1,time_major=True"
    assert kinds_of("tflite-micro", "tflite_micro", id) == ["passed"]


def test_openvino_runs_float_and_quantized_models():
    ids = [f"CONV_2D/each_form/form={form}" for form in ("f32", "qi8-c")]
    assert kinds_of("openvino", "openvino", *ids) == ["passed", "passed"]
