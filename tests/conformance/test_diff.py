from pathlib import Path

import numpy as np
import pytest

import circle_ref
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
    assert "wrong (1 steps)" in out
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


def test_a_quantized_model_is_compared_with_its_float_twin_in_steps(conformance):
    assert " steps)" in conformance("diff", "float.circle", "m.circle", status=1)
    conformance("diff", "float.circle", "m.circle", "--tolerance", "0.07")
