import json
import shlex
import shutil
import sys
from pathlib import Path

import converters
import numpy as np
import pytest

import circle_ref
from circle_conformance.cli import main
from circle_conformance.equivalence.criteria import Criteria
from circle_conformance.runners.converter import converter_of
from circle_recipes.graph import Call, Case

OURS = converters.__file__
ADD_RELU = ("--op", "PATTERN", "--type", "f32", "--id", "PATTERN/add_relu/*")


def lone(name, shape=(2, 3)):
    b = circle_ref.Builder()
    b.outputs = [b.tensor("FLOAT32", shape)]
    b.operator(name, [b.input("FLOAT32", shape)], b.outputs)
    return b.build()


def record():
    return json.loads(Path("run.json").read_text())


def test_a_forgotten_condition_is_wrong_and_its_reproduction_leaves_the_models(conformance, verdicts, monkeypatch):
    found = verdicts("--converter", f"{OURS}:fuse_relu_carelessly", *ADD_RELU, "--report", "page.html", status=1)
    kinds = {id.partition("variation=")[2]: kind for id, kind in found.items()}
    assert (kinds["plain"], kinds["output_of_0"], kinds["relu6_on_0"]) == ("passed", "wrong", "unchanged")
    assert not Path("circle-models").exists()
    conformance(*shlex.split(next(case for case in record()["cases"] if case["fails"])["reproduce"])[1:], status=1)
    [report] = Path("circle-models").resolve().rglob("report.txt")
    monkeypatch.chdir(report.parent)
    assert main(shlex.split(report.read_text().splitlines()[-1])[1:]) == 1


def test_known_failures_apply_and_go_stale_when_the_pass_no_longer_matches(conformance, verdicts):
    careless = "--converter", f"{OURS}:fuse_relu_carelessly", *ADD_RELU
    conformance("test", *careless, "--write-known-failures", "known.toml")
    conformance("test", *careless, "--known-failures", "known.toml", "-n", "2")
    verdicts("--converter", f"{OURS}:fuse_relu", *ADD_RELU, "--known-failures", "known.toml", status=1)
    assert {case["surprise"] for case in record()["cases"]} == {None, "stale entry, listed as wrong"}


def test_a_run_that_changes_nothing_fails_unless_that_is_meant(conformance):
    circle_ref.save(lone("NEG"), "m.circle")
    command = shlex.join([sys.executable, OURS, "renumber"]) + " {input} {output}"
    said = conformance("test", "m.circle", "--converter", command, status=1)
    assert "NOTHING WAS TESTED" in said
    assert "0 passed" in said
    assert "1 unchanged" in said
    assert "1 passed" in conformance("test", "m.circle", "--converter", f"{OURS}:copy", "--allow-unchanged")


def test_a_new_file_format_is_a_change(conformance):
    circle_ref.save(lone("NEG"), "m.circle")
    said = conformance("test", "m.circle", "--converter", f"{OURS}:to_circle", "--format", "tflite")
    assert "1 passed: only the file format changed" in said


def test_each_way_to_fail_ends_one_case(verdicts):
    expected = {"SIN": "crashed", "COS": "timed out", "EXP": "unsupported"}
    expected |= dict.fromkeys(["ABS", "NEG", "TANH", "SQUARE"], "wrong")
    Path("models").mkdir()
    for name in expected:
        circle_ref.save(lone(name), f"models/{name}.circle")
    found = verdicts("models", "--converter", f"{OURS}:misbehave", "--timeout", "3", status=1)
    assert {Path(id).stem: kind for id, kind in found.items()} == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("test --converter circle2circle", "a converter is a command with {input} and {output}"),
        ("test --converter 'cp {input} {out}'", "needs {input} and {output}"),
        ("test --converter 'no-such-program {input} {output}'", "found no executable"),
        ("test --converter 'cp {input} {output} {calibration}'", "needs --min-sqnr"),
        ("test --converter os:getcwd", "a function of two paths"),
        ("test --converter shutil:copy --permute-inputs 0,2,2,1", "is no permutation"),
        ("test --runtime litert --min-sqnr 20", "--min-sqnr needs --converter"),
    ],
)
def test_a_slip_is_named(conformance, line, expected):
    circle_ref.save(lone("NEG"), "m.circle")
    assert expected in conformance(*shlex.split(line), "m.circle", status=2)


def test_further_inputs_reach_what_the_given_ones_do_not(circle_oracle):
    with pytest.raises(AssertionError, match="wrong: shuffle 1 of the inputs, floats times 8: output 0"):
        circle_oracle.assert_converter(converters.forget_the_upper_limit, lone("RELU6"), [np.ones((2, 3), "f")])


def test_the_assertion_takes_a_closure_and_refuses_to_test_nothing(circle_oracle):
    with pytest.raises(AssertionError, match="nothing was tested"):
        circle_oracle.assert_converter(lambda source, target: converters.renumber(source, target), lone("NEG"))
    circle_oracle.assert_converter(shutil.copy, lone("NEG"), allow_unchanged=True)


def test_a_quantizer_is_held_to_its_sqnr(circle_oracle):
    model = lone("ABS", (64,))
    circle_oracle.assert_converter(converters.quantize, model, min_sqnr=45)
    with pytest.raises(AssertionError, match=r"its SQNR is 4\d\.\d dB, and must be at least 52 dB"):
        circle_oracle.assert_converter(converters.quantize, model, min_sqnr=52)


def test_a_layout_is_found_from_the_shapes_or_else_stated(circle_oracle):
    circle_oracle.assert_converter(converters.to_nhwc, lone("NEG", (1, 2, 3, 4)))
    circle_oracle.assert_converter(converters.transpose_in_nhwc, lone("NEG", (1, 2, 3, 3)))
    cube = lone("NEG", (1, 3, 3, 3))
    with pytest.raises(AssertionError, match=r"wrong.*agree with --permute-inputs 0,2,3,1$"):
        circle_oracle.assert_converter(converters.transpose_in_nhwc, cube)
    circle_oracle.assert_converter(converters.transpose_in_nhwc, cube, permute_inputs=(0, 2, 3, 1))


def test_what_the_baseline_changes_or_breaks_is_not_counted(verdicts):
    Path("models").mkdir()
    circle_ref.save(lone("RELU6"), "models/broken.circle")
    circle_ref.save(lone("NEG"), "models/untouched.circle")
    faulty = f"{OURS}:forget_the_upper_limit"
    found = verdicts("models", "--converter", faulty, "--baseline", faulty, status=1)
    assert sorted(found.values()) == ["skipped", "unchanged"]


def test_a_change_counts_only_beyond_the_baseline():
    case = Case("neg", lone("NEG", (1, 2, 3, 4)), (Call((np.ones((1, 2, 3, 4), "f"),)),))
    for baseline, expected in (converters.to_nhwc, "unchanged"), (shutil.copy, "passed"):
        with converter_of(converters.to_nhwc, Criteria()) as runner:
            runner.baseline = converter_of(baseline, Criteria())
            assert runner.run(case, case.model)[0] == expected
