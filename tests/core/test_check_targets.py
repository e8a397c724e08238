import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import circle_ref
from circle_ref import Builder, affine
from circle_ref.checking.targets import TARGETS
from circle_ref.checking.targets.target import ANY, target_named
from circle_ref.cli import main
from circle_ref.dispatch.declaration import all_kernels
from circle_ref.model import types


def found(model, target):
    return [(each.severity, each.rule, each.operator, each.tensor) for each in circle_ref.check(model, target=target)]


def constant_times_input():
    b = Builder()
    b.outputs = [b.tensor("FLOAT32", (2, 4))]
    b.operator("BATCH_MATMUL", [b.constant(np.ones((2, 3), np.float32)), b.input("FLOAT32", (3, 4))], b.outputs)
    return b.build()


def test_a_limit_of_one_runtime_is_reported_for_it_alone():
    model = constant_times_input()
    assert found(model, "onert") == [("error", "target-constant-left-side", 0, None)]
    assert [found(model, target) for target in (None, "litert", "luci", "micro")] == [[], [], [], []]


def test_missing_operators_types_and_ignored_scales_are_all_reported():
    b = Builder()
    x = b.input("UINT8", (4,), quantization=affine(0.5))
    b.outputs = [b.tensor("UINT8", (4,), quantization=affine(0.25)) for _ in range(3)]
    b.operator("MUL", [x, x], [b.outputs[0]])
    b.operator("CEIL", [x], [b.outputs[1]])
    b.operator("MAXIMUM", [x, x], [b.outputs[2]])
    assert [finding.message for finding in circle_ref.check(b.build(), target="luci")] == [
        "luci has no MUL kernel for qu8; it takes f32, i32, i64, qi16",
        "luci has no kernel for CEIL",
        "luci ignores that the scales or zero points differ",
    ]


def test_a_dynamic_dimension_is_an_error_for_luci():
    b = Builder()
    b.outputs = [b.tensor("FLOAT32")]
    b.operator("RELU", [b.input("FLOAT32", (1, 3))], b.outputs)
    b.tensors[1] = replace(b.tensors[1], shape_signature=(-1, 3))
    assert found(b.build(), "luci") == [("error", "target-dynamic", None, 1)]


def test_the_command_takes_a_target(tmp_path, capsys):
    path = str(tmp_path / "model.circle")
    circle_ref.save(constant_times_input(), path)
    assert [main(["check", path, "--target", target]) for target in ("litert", "onert")] == [0, 1]
    assert "(BATCH_MATMUL): onert refuses a constant left side" in capsys.readouterr().out


def test_an_unknown_target_is_refused():
    with pytest.raises(circle_ref.InvalidInputError, match="choose from litert, onert, luci, micro"):
        circle_ref.check(constant_times_input(), target="npu")


@pytest.mark.parametrize("name", TARGETS)
def test_the_data_names_only_operators_and_types_that_exist(name):
    target = target_named(name)
    assert set(target.operators) <= set(all_kernels())
    assert {each for rule in target.operator_rules for each in rule.operators.split()} <= {*target.operators, ANY}
    labels = {label for forms in target.operators.values() for label in forms.replace("+", " ").split()} - {ANY}
    assert all(types.has_values(types.type_of_label(label)) for label in labels)


def test_importing_the_package_loads_no_target():
    code = "import sys, circle_ref; sys.exit(any('checking.targets.' in name for name in sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
