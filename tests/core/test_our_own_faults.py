"""A fault in circle-ref must be noticed, and must not be blamed on the model."""

from functools import wraps

import numpy as np
import pytest

import circle_ref
from circle_conformance.cli import main as conformance
from circle_ref.dispatch import ulps
from circle_ref.dispatch.declaration import all_kernels


def relu_model():
    b = circle_ref.Builder()
    x, y = b.input("FLOAT32", (2,)), b.tensor("FLOAT32")
    b.operator("RELU", [x], [y])
    b.outputs = [y]
    return b.build()


@pytest.mark.parametrize("error", [TypeError, AttributeError, KeyError])
def test_a_mistake_in_a_kernel_is_called_ours(monkeypatch, error):
    kernel = next(each for each in all_kernels()["RELU"] if "f32" in each.types)

    @wraps(kernel.function)
    def mistaken(*_, **__):
        raise error("a wrong call")

    monkeypatch.setitem(vars(kernel), "function", mistaken)
    with pytest.raises(circle_ref.InternalError, match=r"operator 0 \(RELU\).*bug in circle-ref"):
        circle_ref.run(relu_model(), [np.zeros(2, np.float32)])
    assert [finding.rule for finding in circle_ref.check(relu_model())] == ["internal-error"]


def test_an_exact_operator_cannot_become_inexact_unnoticed(monkeypatch, capsys):
    assert conformance(["golden", "check", "--op", "PAD"]) == 0
    for kernel in all_kernels()["PAD"]:
        monkeypatch.setitem(vars(kernel), "accuracy", ulps(10**6))
    assert conformance(["golden", "check", "--op", "PAD"]) == 1
    assert "mean tolerance" in capsys.readouterr().out
