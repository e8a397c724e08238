import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import circle_ref
from circle_ref import Builder, affine
from circle_ref.cli import main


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
    assert [found(model, target) for target in (None, "litert", "luci", "micro", "tflite-micro")] == [[]] * 5


def test_missing_operators_types_and_ignored_scales_are_all_reported():
    b = Builder()
    x = b.input("UINT8", (4,), quantization=affine(0.5))
    b.outputs = [b.tensor("UINT8", (4,), quantization=affine(0.25)) for _ in range(3)]
    b.operator("MUL", [x, x], [b.outputs[0]])
    b.operator("CEIL", [x], [b.outputs[1]])
    b.operator("MAXIMUM", [x, x], [b.outputs[2]])
    findings = circle_ref.check(b.build(), target="luci")
    assert [finding.message for finding in findings if finding.rule.startswith("target-")] == [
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
    with pytest.raises(circle_ref.InvalidInputError, match=r"no profile 'npu'; .* choose from .*litert.*luci.*onert"):
        circle_ref.check(constant_times_input(), target="npu")


def test_a_target_may_be_a_profile_file(tmp_path):
    path = tmp_path / "npu.toml"
    path.write_text('extends = "onert"\n[[limit]]\nrank_above = 1\n')
    assert [each.rule for each in circle_ref.check(constant_times_input(), target=path)] == [
        "target-constant-left-side",
        "target-limit",
    ]


def test_importing_the_package_loads_no_target():
    code = "import sys, circle_ref; circle_ref.check; sys.exit('circle_conformance' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
