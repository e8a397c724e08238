"""What each comparison accepts and rejects: of one operator, in a 16-bit precision, and of a graph."""

import json
import subprocess
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import circle_ref
from circle_conformance import cli
from circle_conformance.cases.reference import Reference, run_case
from circle_conformance.export.reading import StoredReference, exported_recipes
from circle_conformance.export.writing import export
from circle_conformance.judging.comparison import STRICT, Comparison
from circle_conformance.judging.precision import Narrow
from circle_conformance.judging.tolerance import TOO_WIDE
from circle_conformance.runners.runner import Runner, judge
from circle_recipes.families.custom import encoded
from circle_recipes.graph import Call, Case, Graph
from circle_ref import affine
from circle_ref.inner import PRESETS, Stream

ANY, ONE_STEP = Comparison("any-rounding"), Comparison("one-step")
HALF, BRAIN = Comparison(precision="float16"), Comparison(precision="bfloat16")


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def int8(seed, *shape):
    return np.rint(normal(seed, *shape) * 40).clip(-127, 127).astype(np.int8)


def reference_of(builder, outputs, *inputs):
    builder.outputs = outputs
    return Reference(Case("GRAPH/test", builder.build(), (Call(inputs),)))


def one_operator(name, *inputs):
    b = circle_ref.Builder()
    y = b.tensor("FLOAT32")
    b.operator(name, [b.input("FLOAT32", x.shape) for x in inputs], [y])
    return reference_of(b, [y], *inputs)


@cache
def int8_layers(count, gain=1.0):
    b, x = circle_ref.Builder(), int8(0, 8, 32)
    y = b.input("INT8", x.shape, quantization=affine(1.0))
    for layer in range(count):
        weights = b.constant(int8(layer + 1, 32, 32), quantization=affine(gain / 231))
        source, y = y, b.tensor("INT8", quantization=affine(1.0))
        b.operator("FULLY_CONNECTED", [source, weights], [y])
    return reference_of(b, [y], x)


@cache
def float_layers(count):
    b, x = circle_ref.Builder(), normal(0, 16, 64)
    y = b.input("FLOAT32", x.shape)
    for layer in range(count):
        source, sums, y = y, b.tensor("FLOAT32"), b.tensor("FLOAT32")
        b.operator("FULLY_CONNECTED", [source, b.constant(normal(layer + 1, 64, 64) / 8)], [sums])
        b.operator("TANH", [sums], [y])
    return reference_of(b, [y], x)


def in_numpy(count, store=lambda values: values):
    y = store(normal(0, 16, 64))
    for layer in range(count):
        y = store(np.tanh(store(y @ store(normal(layer + 1, 64, 64) / 8).T)))
    return y


@cache
def dynamic_range():
    b, x = circle_ref.Builder(), normal(0, 4, 64) + 1
    y, weights = b.tensor("FLOAT32"), b.constant(int8(1, 16, 64), quantization=affine(2**-7))
    b.operator("FULLY_CONNECTED", [b.input("FLOAT32", x.shape), weights], [y])
    return reference_of(b, [y], x)


def kind(reference, output, comparison):
    expected = reference.outputs[0][0]
    output = np.clip(output, -128, 127) if expected.dtype == np.int8 else output
    return reference.verdict([[output.astype(expected.dtype)]], comparison).kind


REAL = int8(0, 8, 32).astype(float) @ int8(1, 32, 32).T.astype(float) * float(np.float32(1 / 231))


def test_any_rounding_accepts_one_rounding_and_two():
    twice = np.floor(np.floor(2 * REAL + 0.5) / 2 + 0.5)
    assert [kind(int8_layers(1), y, ANY) for y in (np.rint(REAL), twice)] == ["passed", "passed"]
    assert kind(int8_layers(1), twice, STRICT) == "wrong"


@pytest.mark.parametrize("fault", [np.floor(REAL), np.trunc(REAL), np.rint(REAL) - 1, np.rint(REAL) + 1])
def test_truncation_and_offsets_pass_one_step_but_not_any_rounding(fault):
    assert (kind(int8_layers(1), fault, ONE_STEP), kind(int8_layers(1), fault, ANY)) == ("passed", "wrong")


@pytest.mark.parametrize("arithmetic", PRESETS)
def test_every_preset_is_a_correct_rounding(arithmetic):
    for reference in int8_layers(1), int8_layers(2), dynamic_range():
        assert reference.verdict(run_case(reference.case, arithmetic), ANY).kind == "passed"


def test_a_float_input_may_be_quantized_in_either_way_or_not_at_all():
    x, weights = normal(0, 4, 64).astype(float) + 1, int8(1, 16, 64).T / 128
    step = np.ptp(x, axis=1, keepdims=True) / 255
    asymmetric, truncated = np.rint(x / step) * step, np.trunc(x / step) * step
    assert [kind(dynamic_range(), each @ weights, ANY) for each in (x, asymmetric)] == ["passed", "passed"]
    assert kind(dynamic_range(), truncated @ weights, ANY) == "wrong"
    assert kind(dynamic_range(), x @ weights, STRICT) == "wrong"


def test_a_quotient_may_come_from_a_reciprocal_but_a_product_is_exact():
    x, y = normal(0, 500), normal(1, 500)
    assert (x * (1 / y) != x / y).any()
    assert kind(one_operator("DIV", x, y), x * (1 / y), STRICT) == "passed"
    assert kind(one_operator("DIV", x, y), x / y * (1 + 2**-19), STRICT) == "wrong"
    assert kind(one_operator("MUL", x, y), np.nextafter(x * y, np.float32(9)), STRICT) == "wrong"


@pytest.mark.parametrize("comparison", [HALF, BRAIN], ids=["float16", "bfloat16"])
def test_a_precision_accepts_its_own_rounding_and_little_more(comparison):
    rounded, x, y = Narrow.of(comparison).rounded, normal(0, 99), normal(1, 99)
    difference = one_operator("SUB", x, y)
    assert kind(difference, rounded(rounded(x) - rounded(y)), comparison) == "passed"
    assert kind(difference, rounded(x - y), STRICT) == "wrong"
    assert kind(difference, (x - y) * 1.05, comparison) == "wrong"


def test_a_graph_may_store_each_tensor_in_float16():
    y = in_numpy(2, Narrow.of(HALF).rounded)
    assert [kind(float_layers(2), y, each) for each in (HALF, STRICT)] == ["passed", "wrong"]
    assert kind(float_layers(2), y * 1.05, HALF) == "wrong"


def test_a_case_beyond_the_range_of_float16_is_skipped():
    x = np.float32([1.1, 300])
    verdict = one_operator("MUL", x, x).verdict([[np.float32([1.21, np.inf])]], HALF)
    assert (verdict.kind, "leaves the range of float16" in verdict.detail) == ("skipped", True)


def test_rounded_outputs_pass_where_the_tolerance_is_too_wide_for_others():
    x = -np.linspace(5, 6, 9, dtype=np.float32)
    reference, y = one_operator("LOGISTIC", x), 1 / (1 + np.exp(-x))
    assert [kind(reference, each, HALF) for each in (y.astype(np.float16), y * 1.05)] == ["passed", "skipped"]


def test_errors_that_could_cancel_are_still_allowed():
    b, x = circle_ref.Builder(), [normal(0, 1000), normal(1, 1000)]
    terms, y = [b.tensor("FLOAT32"), b.tensor("FLOAT32")], b.tensor("FLOAT32")
    for term in terms:
        b.operator("TANH", [b.input("FLOAT32", (1000,))], [term])
    b.operator("SUB", terms, [y])
    first, second = (np.tanh(each.astype(float)).astype(np.float32) for each in x)
    assert kind(reference_of(b, [y], *x), np.nextafter(first, np.float32(2)) - second, STRICT) == "passed"


def test_a_deep_graph_passes_with_a_margin_and_fails_with_forty_times_the_error():
    reference, y = float_layers(8), in_numpy(8)
    verdict, (expected,) = reference.verdict([[y]], STRICT), reference.outputs[0]
    assert (verdict.kind, 0.02 < verdict.margin < 0.6) == ("passed", True)
    assert f"{verdict.margin:.0%} of what is allowed" in verdict.detail
    assert kind(reference, expected + 40 * (y - expected), STRICT) == "wrong"


def test_a_graph_with_many_outputs_needs_two_reruns(monkeypatch):
    reference, runs, reset = float_layers(8), [], circle_ref.Interpreter.reset
    monkeypatch.setattr(circle_ref.Interpreter, "reset", lambda self: (runs.append(1), reset(self)))
    reference.tolerances()
    assert 2 <= len(runs) <= 3


def test_an_int8_graph_does_not_let_its_greatest_output_collapse():
    y = int8_layers(3).outputs[0][0].copy()
    y.flat[y.argmax()] -= 20
    assert kind(int8_layers(3), y, ANY) == "wrong"


def too_noisy():
    return int8_layers(6, gain=2.5)


def nudged(reference):
    y = reference.outputs[0][0].copy()
    y.flat[np.abs(y.astype(int)).argmin()] += 1
    return y


def test_an_allowed_error_that_tests_nothing_is_no_pass():
    verdict = too_noisy().verdict([[nudged(too_noisy())]], ANY)
    assert (verdict.kind, TOO_WIDE in verdict.detail) == ("skipped", True)


class Truncating(Runner):
    """Its last FULLY_CONNECTED rounds down."""

    def run(self, case, model, expected):  # noqa: ARG002
        def truncate(event):
            if event.operator.outputs == model.subgraphs[0].outputs:
                x, weights = (each.real for each in event.inputs[:2])
                event.outputs[0] = np.floor(x.astype(float) @ weights.T).clip(-128, 127).astype(np.int8)

        return "ran", run_case(replace(case, model=model), observer=truncate)


def test_a_fault_below_the_noise_of_a_graph_is_found_in_its_operator():
    verdict = judge(Truncating("truncating"), too_noisy(), too_noisy().outputs, ANY)
    assert (verdict.kind, "run alone" in verdict.detail) == ("wrong", True)


PROGRAM = """
#include <stdio.h>
#include "out/circle_cases.h"
int main(void) {
  static unsigned char got[8192];
  const circle_tensor *y = &circle_cases[0]->calls[0].outputs[0];
  while (fread(got, y->bytes, 1, stdin)) {
    if (!circle_mismatches(y, got, y->bytes)) printf("passed %f\\n", circle_margin(y, got));
    else printf("%s 0\\n", circle_is_untested(y, got, y->bytes) ? "skipped" : "wrong");
  }
  return 0;
}
"""


def candidates(name):
    """A reference, a comparison, and outputs with their verdicts."""
    if name == "bands":
        twice = np.floor(np.floor(2 * REAL + 0.5) / 2 + 0.5)
        return int8_layers(1), ANY, [(twice, "passed"), (np.floor(REAL), "wrong")]
    if name == "mean":
        y = int8_layers(2).outputs[0][0].astype(int)
        return int8_layers(2), ANY, [(nudged(int8_layers(2)), "passed"), (y + 1, "wrong")]
    if name == "too wide":
        return too_noisy(), ANY, [(too_noisy().outputs[0][0], "passed"), (nudged(too_noisy()), "skipped")]
    if name == "narrow band":
        reference = one_operator("LOGISTIC", -np.linspace(5, 6, 9, dtype=np.float32))
        y = reference.outputs[0][0]
        return reference, HALF, [(y.astype(np.float16), "passed"), (y * 1.05, "skipped"), (y + 1, "wrong")]
    ((tolerance,),), y = float_layers(2).tolerances(HALF), float_layers(2).outputs[0][0]
    right = in_numpy(2, Narrow.of(HALF).rounded)
    return float_layers(2), HALF, [(right, "passed"), (y + 0.9 * tolerance.bound, "wrong"), (y * np.nan, "wrong")]


@pytest.mark.parametrize("name", ["bands", "mean", "too wide", "narrow band", "rms"])
def test_an_export_and_its_c_header_give_the_same_verdicts(tmp_path, name):
    reference, comparison, pairs = candidates(name)
    dtype = reference.outputs[0][0].dtype
    outputs = [np.clip(y, -128, 127).astype(dtype) for y, _ in pairs]
    manifest = export(tmp_path / "out", [reference], "c", comparison)
    assert manifest["cases"][0].get("too_wide", False) == (name in ("too wide", "narrow band"))
    stored = StoredReference(exported_recipes(tmp_path / "out")[0].build())
    (tmp_path / "main.c").write_text(PROGRAM)
    flags = ["-std=c99", "-Ofast", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["gcc", *flags, "main.c", "-lm", "-o", "main"], check=True, cwd=tmp_path)
    said = subprocess.check_output([tmp_path / "main"], input=b"".join(y.tobytes() for y in outputs)).decode()
    for y, (_, wanted), line in zip(outputs, pairs, said.splitlines(), strict=True):
        verdict = reference.verdict([[y]], comparison)
        assert (verdict.kind, stored.verdict([[y]], STRICT).kind, line.split()[0]) == (wanted,) * 3
        assert float(line.split()[1]) == pytest.approx(verdict.margin if wanted == "passed" else 0, abs=1e-4)


def test_an_input_that_is_also_an_output_may_be_stored_in_the_precision():
    b, x = circle_ref.Builder(), normal(0, 8)
    source, y = b.input("FLOAT32", x.shape), b.tensor("FLOAT32")
    b.operator("NEG", [source], [y])
    reference, stored = reference_of(b, [y, source], x), x.astype(np.float16).astype(np.float32)
    assert [reference.verdict([[-x, each]], HALF).kind for each in (stored, x * 1.01)] == ["passed", "wrong"]


def test_a_pass_states_its_margin_in_the_results(tmp_path):
    path = tmp_path / "run.json"
    assert cli.main(["test", "--runtime", "litert", "--id", "CONV_2D/atrous/form=f32,*", "--json", str(path)]) == 0
    assert 0 < max(case["margin"] for case in json.loads(path.read_text())["cases"]) < 1


def test_only_the_bins_that_signal_energy_must_write_are_compared():
    g = Graph(Stream("energy"))
    y = g.op(
        "CUSTOM.SignalEnergy", g.input("i16", (16,)), out="u32", custom_options=encoded(start_index=2, end_index=5)
    )
    reference = Reference(g.case("CUSTOM.SignalEnergy/range", y))
    moved = [reference.outputs[0][0] + np.uint32(np.arange(8) == bin) for bin in (1, 2, 4, 5)]
    assert [kind(reference, each, STRICT) for each in moved] == ["passed", "wrong", "wrong", "passed"]


@pytest.mark.parametrize(
    ("operator", "x_shape", "weights_shape", "options"),
    [
        ("FULLY_CONNECTED", (12, 96), (40, 96), {}),
        ("CONV_2D", (3, 6, 6, 16), (24, 3, 3, 16), {"stride_h": 1, "stride_w": 1, "padding": "VALID"}),
        ("BATCH_MATMUL", (2, 12, 96), (2, 96, 40), {}),
        ("BATCH_MATMUL", (2, 96, 12), (2, 96, 40), {"adjoint_lhs": True}),
    ],
)
def test_the_noise_of_a_hybrid_operator_is_what_quantizing_its_input_adds(operator, x_shape, weights_shape, options):
    b, x, noise = circle_ref.Builder(), normal(0, *x_shape), []
    y, weights = b.tensor("FLOAT32"), b.constant(int8(1, *weights_shape), quantization=affine(2**-7))
    bias = [b.constant(normal(2, 24))] if operator == "CONV_2D" else []
    b.operator(operator, [b.input("FLOAT32", x_shape), weights, *bias], [y], options)
    case = reference_of(b, [y], x).case
    [[hybrid]] = run_case(case, "litert", lambda event: noise.append(event.leeway(0).hybrid_noise()))
    [[real]] = run_case(case, "real")
    assert np.std((hybrid - real) / noise[0]) == pytest.approx(1, rel=0.1)
