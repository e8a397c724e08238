"""ONE's circle-interpreter as the runtime `luci`."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

needs_the_program = pytest.mark.skipif(
    not shutil.which("circle-interpreter"), reason="ONE's circle-interpreter is not on the path"
)


def test_a_missing_program_points_to_the_releases(conformance, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    said = conformance("test", "--runtime", "luci", "--op", "ABS", status=2)
    assert "no circle-interpreter on the path" in said and "https://github.com/Samsung/ONE/releases" in said


@pytest.mark.skipif(os.name != "posix", reason="the stand-in is a shell script")
@pytest.mark.parametrize(("arithmetic", "kind"), [("luci", "passed"), ("litert", "wrong")])
def test_the_program_on_the_path_is_held_to_its_arithmetic(verdicts, tmp_path, monkeypatch, arithmetic, kind):
    stand_in, driver = tmp_path / "circle-interpreter", Path(sys.executable).with_name("circle-ref-interpreter")
    stand_in.write_text(
        "#!/bin/sh\n"
        '[ "$1" = --version ] && echo circle-interpreter version 1.31.7 && exit\n'
        f"exec '{driver}' --arithmetic {arithmetic} \"$@\"\n"
    )
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    id = "QUANTIZE/luci_ratio/dtype=qi8"
    assert verdicts("--runtime", "luci", "--id", id, status=int(kind == "wrong")) == {id: kind}
    assert json.loads(Path("run.json").read_text())["runtime_version"] == "1.31.7"


@needs_the_program
def test_the_arithmetic_is_exact_where_it_differs_from_the_default(verdicts):
    kinds = verdicts("--runtime", "luci", "--id", "*/luci_*", "--op", "QUANTIZE,LEAKY_RELU,RESIZE_*")
    assert len(kinds) >= 8 and set(kinds.values()) == {"passed"}


@needs_the_program
def test_every_failure_of_the_circle_only_operators_is_explained(verdicts):
    kinds = verdicts("--runtime", "luci", "--op", "GRU,INSTANCE_NORM,RMS_NORM,ROPE")
    assert {"passed", "wrong", "unsupported"} <= set(kinds.values())
