"""The Cortex-M example, built for this machine: parts that fit, and a log that is judged like any run."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from circle_conformance import cli

pytestmark = pytest.mark.usefixtures("empty_folder")

EXAMPLE = Path(__file__).parents[2] / "examples" / "cortex-m"
CASES = ["--op", "L2_POOL_2D", "--level", "core", "--shard", "1/4"]
MAX_BYTES = 30_000


def build(export, part, *flags, compiler="gcc"):
    program = export.parent / f"{part}.exe"
    sources = [EXAMPLE / "main.c", EXAMPLE / "stand_in.c"]
    options = ["-Wall", "-Wextra", "-Werror", "-I", export, "-I", export / part, *flags]
    subprocess.run([compiler, *options, *sources, "-lm", "-o", program], check=True)
    return subprocess.run([program], capture_output=True).stdout


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("board") / "cases"
    assert cli.main(["export", str(folder), "--layout", "c", "--max-bytes", str(MAX_BYTES), *CASES]) == 0
    return folder


@pytest.fixture(scope="module")
def manifest(export):
    return json.loads((export / "manifest.json").read_text())


@pytest.fixture(scope="module")
def log(export):
    return b"".join(build(export, part.name, "-std=c99") for part in sorted(export.glob("part*")))


def judged(export, log):
    Path("board.log").write_bytes(log)
    status = cli.main(["test", "--exported", str(export), "--outputs", "board.log", "--json", "run.json"])
    return status, [case["kind"] for case in json.loads(Path("run.json").read_text())["cases"]]


def test_each_part_fits_and_what_cannot_is_named(export, manifest):
    parts = {case["part"] for case in manifest["cases"]}
    assert 1 < len(parts) < len(manifest["cases"])
    assert any("--max-bytes" in each["reason"] for each in manifest["left_out"])
    assert len(list(export.glob("*/*/case.json"))) == len(manifest["cases"])
    for part in parts:
        subprocess.run(
            ["gcc", "-c", "-x", "c", "-fno-pic", export / part / "circle_cases.h", "-o", "part.o"], check=True
        )
        sizes = subprocess.run(["size", "part.o"], check=True, capture_output=True).stdout.splitlines()[1].split()
        assert (
            0 < int(sizes[3]) <= sum(case["bytes"] for case in manifest["cases"] if case["part"] == part) <= MAX_BYTES
        )


def test_a_log_passes_also_as_a_terminal_saves_it(export, manifest, log):
    captured = b"\xff\x00boot\r\n" + re.sub(rb"(.+)\n", rb"\033[32m[12:00:01] \1\033[0m\r\n", log)
    assert judged(export, log) == judged(export, captured) == (0, ["passed"] * len(manifest["cases"]))


def test_a_wrong_output_fails_even_if_a_later_attempt_passes(export, manifest, log, capsys):
    status, verdicts = judged(export, build(export, "part1", "-DPLANT_FAULT", "-std=c++11", compiler="g++") + log)
    assert (status, verdicts.count("wrong")) == (1, sum(case["part"] == "part1" for case in manifest["cases"]))
    assert "output 0: 1 of" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (rb"@circle \w+ end", b"", "crashed"),
        (rb"@circle \w+ passed", b"", "wrong"),
        (rb"passed", b"differs", "wrong"),
        (rb"passed 0 0", b"unsupported no such kernel", "unsupported"),
        (rb"(?s).*?end\n", b"", "unsupported"),
    ],
)
def test_a_case_passes_only_with_all_its_lines(export, log, old, new, verdict):
    _, verdicts = judged(export, re.sub(old, new, log, count=1))
    assert [each for each in verdicts if each != "passed"] == [verdict]


def test_the_log_of_another_export_passes_nothing(log):
    assert cli.main(["export", "other", "--layout", "c", "--compare", "any-rounding", *CASES]) == 0
    status, verdicts = judged("other", log)
    assert status != 0
    assert set(verdicts) == {"unsupported"}


def test_a_file_that_is_no_log_is_named(export, capsys):
    Path("empty.log").write_text("boot\n")
    assert cli.main(["test", "--exported", str(export), "--outputs", "empty.log"]) == 2
    assert "has no line that circle_log.h prints" in capsys.readouterr().err
