"""`identify` on runtimes whose arithmetic is known."""

import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from circle_conformance import cli
from circle_conformance.cases.reference import run_case
from circle_conformance.identify import boundaries
from circle_conformance.identify.evidence import Evidence
from circle_conformance.identify.search import identify
from circle_conformance.identify.subjects import SUBJECTS
from circle_conformance.identify.words import report
from circle_conformance.runners.runner import Runner
from circle_ref import Arithmetic, load_arithmetic
from circle_ref.inner import CHOICES, Multiplier, Rule, Stream
from circle_ref.quantization.arithmetic import OPERATORS
from circle_ref.quantization.requantize import requantize

pytestmark = pytest.mark.usefixtures("empty_folder")

NPU = Path(__file__).with_name("npu.py")


class Simulated(Runner):
    def __init__(self, arithmetic):
        super().__init__("simulated")
        self.arithmetic, self.models = arithmetic, 0

    def run(self, case, _model, _expected):
        self.models += 1
        return "ran", run_case(case, self.arithmetic)


def named(*names):
    return [each for each in SUBJECTS if str(each) in names]


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("CONV_2D (qi8)", Rule(15, ("ties_up",))),
        ("CONV_2D (qi16)", Rule(15, ("ties_up",), multiplier_rounding="from_31_bits")),
        ("CONV_2D (qu8)", Rule(16, ("ties_even",), "float32", "ties_even")),
        ("DEPTHWISE_CONV_2D (qi8)", Rule(30, ("ties_away", "towards_zero"), "float32_product", "floor")),
        ("DEPTHWISE_CONV_2D (qi8)", Rule(12, ("floor",), saturate_multiplier=True)),
        ("DEPTHWISE_CONV_2D (qi8)", Rule(31, ("ties_up", "ties_up"), vector_lanes=8)),
        ("TRANSPOSE_CONV (qi8)", Rule("float32", ("ties_away",), "float32")),
        ("FULLY_CONNECTED (qi8)", Rule("float64", ("towards_zero",), "float32_product")),
        ("FULLY_CONNECTED (qi8)", Rule(16, ("ties_up", "ties_even"), second_shift=2)),
        ("BATCH_MATMUL (qi8)", Rule(8, ("floor", "ties_up"), shift_first=True)),
        ("MUL (qi8)", Rule(21, ("ties_even", "floor"), "float32_ratio")),
        ("QUANTIZE (qi8)", Rule(16, ("ties_up",), fraction_bits=8)),
        ("LEAKY_RELU (qi16)", Rule(27, ("ties_away",))),
        ("SUB (qi16)", Rule(9, ("ties_even",), multiplier_rounding="floor")),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_rule_is_recovered(name, rule):
    (subject,) = named(name)
    truth = replace(Arithmetic(), rules={**Arithmetic().rules, subject.site: rule})
    answer = identify(Simulated(truth), [subject])
    found = answer.arithmetic.rules[subject.site]
    assert not answer.unexplained and found.vector_lanes == rule.vector_lanes
    bits = [each.multiplier if isinstance(each.multiplier, int) else 24 for each in (rule, found)]
    points = boundaries.points(subject.form, 5000, Stream("other"), bits)

    def results(each):
        ratio = each.ratio(points.x_scale * points.weights_scale, points.output_scale)
        return requantize(points.accumulators, Multiplier.of(ratio), each)

    assert np.array_equal(results(found), results(rule)), found


def test_every_rule_and_choice_is_examined():
    assert {each.operator for each in SUBJECTS if each.has_rule} == set(OPERATORS)
    assert {key for each in SUBJECTS for key in each.choices} == CHOICES.keys() - {"integer_kernels"}


@pytest.mark.parametrize("key", sorted(CHOICES.keys() - {"integer_kernels", "xnnpack_limits"}))
def test_the_samples_show_each_value_of_a_choice(key):
    layers = []
    for evidence in (Evidence(each, 0) for each in SUBJECTS if key in each.choices):
        layers += evidence.new_samples(evidence.subject.sample_count) + evidence.samples_for_choice()
    # The order of a ratio's factors moves its last bit, which only probes show.
    options = [replace(Arithmetic(), **{key: value}) for value in CHOICES[key] if value != "ratio_first"]
    assert len({b"".join(layer.result(option).tobytes() for layer in layers) for option in options}) == len(options)


def test_choices_and_rules_are_found_together_in_few_models():
    truth = Arithmetic(add="direct", mean="division", symmetric_clamp=True, quantize="reciprocal")
    truth = truth.with_rule(multiplier=10, rounding="ties_even")
    subjects = named("CONV_2D (qi8)", "ADD (qi8)", "MEAN (qi16)", "DIV (qi8)", "QUANTIZE (qi8 from f32)")
    runtime = Simulated(truth)
    answer = identify(runtime, subjects)
    assert [each.part_of(answer.arithmetic) for each in subjects] == [each.part_of(truth) for each in subjects]
    assert answer.preset is None and len(answer.fresh) == 20 and runtime.models < 10
    assert '  ADD (qi8): 10-bit multiplier, one rounding, ties to even; add = "direct"' in report(answer)


def test_a_preset_is_named():
    subjects = named("CONV_2D (qi8)", "CONV_2D (qi16)", "LEAKY_RELU (qi8)", "BATCH_MATMUL (qi8 of two inputs)")
    answer = identify(Simulated("xnnpack"), subjects)
    assert answer.arithmetic == load_arithmetic("xnnpack")
    assert report(answer)[-1] == "The preset xnnpack gives the same results."


def test_fresh_cases_refute_an_answer():
    class Drifting(Simulated):
        def run(self, case, model, expected):
            status, (outputs,) = super().run(case, model, expected)
            return status, [[each ^ 1 for each in outputs] if self.models > 2 else outputs]

    answer = identify(Drifting("litert"), named("AVERAGE_POOL_2D (qi8)"))
    assert len(answer.unexplained) == 1 and not answer.fresh and answer.preset is None


def test_an_npu_with_its_own_kernels(capsys):
    runtime = ["--runtime", f"{NPU}:Npu"]
    only = ["--op", "conv_2d,FULLY*", "--op", "MUL,PRELU", "--type", "int8"]
    assert cli.main(["identify", *runtime, *only, "--out", "npu.toml"]) == 1
    found, unfit, left_out, end = capsys.readouterr().out.split("\n\n")
    assert "CONV_2D (qi8): 15-bit multiplier, one rounding, ties up\n" in found
    assert "11-bit multiplier, two roundings, towards zero then ties away from zero; scales combined in" in found
    assert unfit.startswith("Operators that fit no rule:\n  MUL (qi8): ") and "by up to 1 LSB" in unfit
    assert "PRELU (qi8): unsupported: ValueError: no PRELU" in left_out
    assert "2 explained, 1 fit no rule, 2 left out" in end
    assert "# Operators that fit no rule:" in Path("npu.toml").read_text()
    cases = ["test", *runtime, "--id", "FULLY_CONNECTED/ties/form=qi8-c,*"]
    assert (cli.main([*cases, "--arithmetic", "npu.toml"]), cli.main(cases)) == (0, 1)


def test_a_command(capsys):
    Path("npu.toml").write_text('[[requantize]]\nmultiplier = 13\nrounding = ["floor", "ties_even"]')
    driver = shlex.quote(shutil.which("circle-ref-interpreter", path=Path(sys.executable).parent))
    command = f"{driver} --arithmetic npu.toml {{model}} {{input_prefix}} {{output_prefix}}"
    arguments = ["identify", "--command", command, "--op", "MUL", "--type", "qi8", "--out"]
    assert cli.main([*arguments, "found.toml"]) == 0
    assert load_arithmetic("found.toml").rule("MUL", "qi8") == Rule(13, ("floor", "ties_even"))
    assert cli.main([*arguments, "npu.toml"]) == 2
    assert "would overwrite the input" in capsys.readouterr().err


def test_a_runtime_that_runs_nothing_fails_and_writes_nothing(capsys):
    assert cli.main(["identify", "--runtime", f"{NPU}:Npu", "--op", "PRELU", "--out", "npu.toml"]) == 1
    assert "Nothing was identified" in capsys.readouterr().out and not Path("npu.toml").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give --runtime or --command"),
        (["--runtime", "litert", "--op", "CONV2D"], "examines no operator 'CONV2D'; choose from CONV_2D"),
        (["--runtime", "litert", "--type", "f16"], "examines no type 'f16'"),
        (["--runtime", "litert", "--op", "ABS", "--type", "qu8"], "none of these operators in these types"),
        (["--runtime", "litert", "--out", "gone/npu.toml"], "its folder does not exist"),
    ],
)
def test_mistakes(arguments, message, capsys):
    assert cli.main(["identify", *arguments]) == 2
    assert message in capsys.readouterr().err
