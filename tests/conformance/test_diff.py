from pathlib import Path

import numpy as np
import pytest

import circle_ref
import circle_ref.cli
from circle_conformance import cli
from circle_ref import affine


def chain(factor=1.5, quantized=True):
    b = circle_ref.Builder()
    type, fields = ("INT8", {"quantization": affine(1 / 32)}) if quantized else ("FLOAT32", {})
    x, gain = b.input(type, (2, 8), **fields), np.int8(factor * 32) if quantized else np.float32(factor)
    first, middle, last = (b.tensor(type, (2, 8), name=name, **fields) for name in ("first", "<i>middle", "last"))
    b.operator("RELU6", [x], [first])
    b.operator("MUL", [first, b.constant(gain, **fields)], [middle])
    b.operator("ADD", [middle, x], [last])
    b.outputs = [last]
    return b.build()


@pytest.fixture(autouse=True)
def models(conformance):  # noqa: ARG001
    for name, model in {"m": chain(), "other": chain(1.25), "float": chain(quantized=False)}.items():
        circle_ref.save(model, f"{name}.circle")


def test_a_right_runtime_has_nothing_reported(conformance):
    assert "No operator diverges: 3 were replayed" in conformance("diff", "m.circle", "--runtime", "FAULTY:Right")
    assert not Path("circle-diff").exists()


def test_a_planted_fault_is_named_and_written_as_a_case(conformance, verdicts):
    out = conformance("diff", "m.circle", "--runtime", "FAULTY:OneStepOff", "--report", "page.html", status=1)
    assert "1 of 3 operators diverge. The first is subgraph 0, operator 1 (MUL)." in out
    assert "wrong (1 LSB)" in out
    assert "<i>" not in Path("page.html").read_text()
    again = ["--exported", "circle-diff", "--runtime"]
    assert verdicts(*again, "FAULTY:OneStepOff", status=1) == {"MUL/subgraph0_operator1": "wrong"}
    assert verdicts(*again, "FAULTY:Right") == {"MUL/subgraph0_operator1": "passed"}
    conformance("diff", "m.circle", "--runtime", "FAULTY:OneStepOff", "--compare", "one-step")


def test_a_fault_between_operators_is_called_that(conformance):
    out = conformance("diff", "m.circle", "--runtime", "FAULTY:WrongOnlyTogether", status=1)
    assert "All 3 operators are right alone, but the whole model is not" in out


def test_two_models_part_at_the_first_tensor_that_differs(conformance):
    assert "0 of 3 tensors" in conformance("diff", "m.circle", "m.circle")
    assert "2 of 3 tensors of the same name differ. The first is '<i>middle'" in conformance(
        "diff", "m.circle", "other.circle", status=1
    )


def test_a_quantized_model_is_compared_with_its_float_twin_in_lsb(conformance):
    assert " LSB)" in conformance("diff", "float.circle", "m.circle", status=1)
    conformance("diff", "float.circle", "m.circle", "--tolerance", "0.07")


RUNTIMES = """
import circle_ref
import circle_ref.cli
from circle_conformance import cli
from circle_conformance import Runtime

class Picky(Runtime):
    def __init__(self, path):
        self.model = circle_ref.load(path)
        self.graph = self.model.subgraphs[0]
        if self.refuses([operator.name for operator in self.graph.operators]):
            raise ValueError("not this one")

    def run(self, inputs):
        return circle_ref.run(self.model, inputs)

class NoLoneMul(Picky):
    def refuses(self, names): return names == ["MUL"]

class NoMul(Picky):
    def refuses(self, names): return "MUL" in names

class Nothing(Picky):
    format = "tflite"
    def refuses(self, names): return True

class OneInputOnly(Picky):
    def refuses(self, names): return len(self.graph.inputs) != 1

class Tflite(Picky):
    format = "tflite"
    def refuses(self, names): return False
    def run(self, inputs): return [output + 1 for output in super().run(inputs)]
"""


@pytest.fixture
def diff(conformance):
    Path("picky.py").write_text(RUNTIMES)
    return lambda model, name, *more, status=0: conformance(
        "diff", model, "--runtime", f"picky.py:{name}", *more, status=status
    )


def test_a_refusal_is_not_a_divergence(diff):
    assert "1 were refused alone, and so not compared" in diff("m.circle", "NoLoneMul")
    assert not Path("circle-diff").exists()
    said = diff("m.circle", "NoMul", status=1)
    assert "The runtime refuses the model" in said
    assert "The first is subgraph 0, operator 1 (MUL)" in said
    assert Path("circle-diff/MUL").exists()
    diff("m.circle", "NoLoneMul")
    assert not Path("circle-diff/MUL").exists()
    diff("m.circle", "Nothing", status=1)


def test_constants_are_folded_before_an_operator_runs_alone(diff):
    b = circle_ref.Builder()
    wide, weights, y = (b.tensor("FLOAT32", (2, 2)) for _ in range(3))
    b.operator("DEQUANTIZE", [b.constant(np.float16([[1, 2], [3, 4]]))], [wide])
    b.operator("TRANSPOSE", [wide, b.constant(np.int32([1, 0]))], [weights])
    b.operator("FULLY_CONNECTED", [b.input("FLOAT32", (2, 2)), weights], [y])
    b.outputs = [y]
    circle_ref.save(b.build(), "half.circle")
    said = diff("half.circle", "OneInputOnly")
    assert "No operator diverges: 1 were replayed" in said
    assert "2 could not be judged alone" in said


def test_operators_that_one_format_cannot_hold_stop_nothing(diff, verdicts):
    b = circle_ref.Builder()
    normal, y = b.tensor("FLOAT32", (2,)), b.tensor("FLOAT32", (2,))
    b.operator("RMS_NORM", [b.input("FLOAT32", (2,)), b.constant(np.float32([1, 2]))], [normal])
    b.operator("NEG", [normal], [y])
    b.outputs = [y]
    circle_ref.save(b.build(), "norm.circle")
    assert "The first is subgraph 0, operator 1 (NEG)" in diff("norm.circle", "Tflite", status=1)
    assert "nothing could be compared" in diff("norm.circle", "Nothing", status=2)
    b = circle_ref.Builder()
    b.outputs = [b.tensor("FLOAT32", (4,))]
    b.operator("DEQUANTIZE", [b.constant([-2, -1, 0, 1], "INT2", quantization=affine(1))], b.outputs)
    circle_ref.save(b.build(), "int2.tflite")
    diff("int2.tflite", "Tflite", status=1)
    assert list(verdicts("--exported", "circle-diff", "--runtime", "picky.py:Tflite", status=1).values()) == ["wrong"]


def test_a_report_replaces_no_input(conformance, diff):
    np.zeros((2, 8), np.int8).tofile("x0")
    assert "would overwrite" in conformance("diff", "m.circle", "other.circle", "--report", "other.circle", status=2)
    for report in ("x0", "picky.py"):
        assert "would overwrite" in diff("m.circle", "NoMul", "--inputs", "x", "--report", report, status=2)


def test_an_earlier_report_does_not_pass_for_a_failed_run(conformance):
    conformance("diff", "m.circle", "m.circle", "--report", "page.html")
    conformance("diff", "m.circle", "missing.circle", "--report", "page.html", status=2)
    assert "did not finish" in Path("page.html").read_text()


def test_seeded_inputs_that_do_not_suit_are_blamed(tmp_path, capsys):
    b = circle_ref.Builder()
    b.outputs = [b.tensor("FLOAT32")]
    b.operator("RESHAPE", [b.input("FLOAT32", (2, 3)), b.input("INT32", (2,))], b.outputs)
    path = str(tmp_path / "m.circle")
    circle_ref.save(b.build(), path)
    assert cli.main(["diff", path, path]) == cli.main(["export", str(tmp_path / "out"), path]) == 2
    assert circle_ref.cli.main(["run", path]) == 2
    assert capsys.readouterr().err.count("the seeded inputs do not suit this model") == 3
