import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import circle_ref
from circle_conformance import Oracle
from circle_conformance.judging.compare import mismatch

FAULTY = Path(__file__).with_name("faulty.py")
X = np.linspace(-1, 1, 40, dtype=np.float32).reshape(2, 20)
W = np.cos(np.arange(60, dtype=np.float32)).reshape(3, 20)


def network():
    b = circle_ref.Builder()
    hidden, b.outputs = b.tensor("FLOAT32"), [b.tensor("FLOAT32", name="y")]
    b.operator("FULLY_CONNECTED", [b.input("FLOAT32", X.shape), b.constant(W)], [hidden])
    b.operator("TANH", [hidden], b.outputs)
    return b.build()


def test_float32_arithmetic_passes_and_a_small_fault_does_not():
    y = np.tanh(X @ W.T)
    with Oracle() as oracle:
        oracle.assert_outputs(network(), [X], y)
        oracle.assert_outputs(network(), [X], {"y": y + np.float32(1e-3)}, atol=1e-3)
        for wrong, message in [
            (y + np.float32(1e-3), "6 of 6 elements"),
            (y.T, r"\[3, 2\]"),
            (y.astype(float), "float64"),
        ]:
            with pytest.raises(AssertionError, match=message):
                oracle.assert_outputs(network(), [X], [wrong])


def test_an_operator_keeps_its_own_bound_whatever_error_reaches_it():
    """The second TANH hands on the first one's move with its sign turned, at about the size of its own bound."""
    b = circle_ref.Builder()
    x, first, negated, b.outputs = (
        b.input("FLOAT32", (200,)),
        b.tensor("FLOAT32"),
        b.tensor("FLOAT32"),
        [b.tensor("FLOAT32")],
    )
    for name, source, target in [("TANH", x, first), ("NEG", first, negated), ("TANH", negated, b.outputs[0])]:
        b.operator(name, [source], [target])
    zeros = np.zeros(200, np.float32)
    with Oracle() as oracle:
        oracle.assert_outputs(b.build(), [zeros], [zeros + np.float32(16 * 2**-24)])


def test_a_runtime_is_checked_on_seeded_inputs():
    with Oracle() as oracle:
        oracle.assert_runtime(f"{FAULTY}:Right", network())
        with pytest.raises(AssertionError, match="the whole model: wrong: output 0"):
            oracle.assert_runtime(f"{FAULTY}:WrongOnlyTogether", network())


def test_an_operator_that_is_wrong_alone_is_named_although_the_outputs_agree():
    b, steps = circle_ref.Builder(), {"quantization": circle_ref.affine(0.5)}
    x, square, b.outputs = b.input("INT8", (9,), **steps), b.tensor("INT8", **steps), [b.tensor("INT32")]
    b.operator("MUL", [x, x], [square])
    b.operator("SHAPE", [square], b.outputs, {"out_type": "INT32"})
    with Oracle() as oracle, pytest.raises(AssertionError, match=r"reference\nsubgraph 0, operator 0 \(MUL\): wrong"):
        oracle.assert_runtime(f"{FAULTY}:OneStepOff", b.build())


@pytest.mark.parametrize(
    ("got", "expected", "is_right"),
    [
        (np.float32([np.nan, np.inf, -0.0]), np.float32([np.nan, np.inf, 0]), True),
        (np.float32([np.finfo("f").min]), np.float32([-np.inf]), True),
        (np.float32([np.finfo("f").max]), np.float32([-np.inf]), False),
        (np.float32([np.inf]), np.float32([np.finfo("f").max]), False),
        (np.float32([np.nan]), np.float32([1]), False),
        (np.float32([1]), np.float32([np.nan]), False),
        (np.int64([2**62 + 1]), np.int64([2**62]), False),
        (np.int8([127]), np.int8([-128]), False),
        (np.array([b"a"]), np.array([b"a"], object), True),
        (np.array([b"a"], object), np.array([b"b"], object), False),
    ],
)
def test_the_rule_of_comparison(got, expected, is_right):
    assert (mismatch(got, expected, lambda: 0.5) is None) == is_right


def test_the_plugin_gives_the_fixture_and_costs_other_runs_nothing(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys\n"
        "def test_unrelated():\n"
        "    assert not {'numpy', 'circle_ref'} & set(sys.modules)\n"
        "def test_fixture(circle_oracle):\n"
        "    assert circle_oracle.assert_runtime\n"
    )
    only_ours = ["-p", "no:hypothesispytest"]
    done = subprocess.run([sys.executable, "-m", "pytest", *only_ours], cwd=tmp_path, capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout
