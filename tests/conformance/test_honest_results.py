"""The exit status and every result file tell one story, and nothing outside the command line changes it."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from test_mistakes import OWN_CASES, absolute

import circle_ref
from circle_conformance.cli import main
from circle_conformance.reports.record import run_record
from circle_conformance.reports.result_files import ResultFiles
from circle_conformance.selection import Selection, may_lack_a_result
from circle_ref.inner import Progress

FILES = ["--json", "run.json", "--report", "run.html", "--junitxml", "run.xml"]
FAULTY = str(Path(__file__).with_name("faulty.py"))
OWN = [OWN_CASES, "--runtime", f"{FAULTY}:Faulty"]


@pytest.fixture(autouse=True)
def earlier_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ResultFiles(*FILES[1::2]).write(run_record("earlier", []))


def story(has_passed):
    """The JSON, once all three files agree."""
    run = json.loads(Path("run.json").read_text())
    assert run["runtime"] != "earlier"
    assert run["passed"] == has_passed
    assert ("<strong>passes</strong>" in Path("run.html").read_text()) == has_passed
    assert (ElementTree.parse("run.xml").find(".//failure") is None) == has_passed
    return run


def status_of(*words):
    try:
        return main(words)
    except SystemExit as exit:
        return exit.code


@pytest.mark.parametrize(
    "words",
    [
        ["--runtime", ""],
        ["--command= "],
        [*OWN, "--known-failures", ""],
        [*OWN, "--timeout", "nan"],
        [*OWN, "--shard", "3/2"],
        [*OWN, "--op", "NONE"],
        [*OWN, "--known-failures", "missing.toml"],
        [*OWN, "--write-known-failures", "missing/known.toml"],
    ],
)
def test_a_run_that_never_starts_leaves_no_earlier_result(words):
    assert status_of("test", *words, *FILES) == 2
    assert story(has_passed=False)["objections"]


@pytest.mark.parametrize(
    ("words", "status", "expected"),
    [
        (["--known-failures", "known.toml"], 1, "stale entry"),
        (["--co"], 1, "1 of 1 cases have no verdict"),
        (["--no-such-option"], 2, "pytest could not run"),
        (["--dist", "load", "--tx", "nonsense"], 2, "pytest could not run"),
        (["--runtime", "missing:Class"], 2, "cannot load the runtime"),
    ],
)
def test_a_failure_of_the_whole_run_is_in_every_file(conformance, words, status, expected):
    Path("known.toml").write_text('[[failure]]\ncases = "GONE/*"\nkind = "wrong"\nreason = "why"\n')
    conformance("test", *OWN, "--op", "RELU", *words, *FILES, status=status)
    assert expected in " ".join(story(has_passed=False)["objections"])


@pytest.mark.parametrize(
    "line",
    [
        "--known-failures known.toml --json known.toml",
        "--known-failures known.toml --json known.toml --timeout never",
        "--write-known-failures known.toml --junitxml ./known.toml",
        "models --report models/m.circle",
        "models/m.circle --json link",
        "--json new --report new",
        "--runtime adapter:Mine --json adapter.py",
    ],
)
def test_a_result_file_replaces_no_input(line):
    Path("models").mkdir()
    circle_ref.save(absolute(), "models/m.circle")
    Path("link").symlink_to("models/m.circle")
    Path("known.toml").write_text("format = 1\n")
    Path("adapter.py").write_text("# mine\n")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert status_of("test", "--runtime", "litert", *line.split()) == 2
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_the_environment_and_the_working_folder_have_no_say(conformance, monkeypatch):
    Path("site/meddle-1.dist-info").mkdir(parents=True)
    Path("site/meddle-1.dist-info/METADATA").write_text("Name: meddle\nVersion: 1\n")
    Path("site/meddle-1.dist-info/entry_points.txt").write_text("[pytest11]\nmeddle = meddle\n")
    Path("site/meddle.py").write_text("def pytest_pyfunc_call():\n    return True\n")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()), prepend=os.pathsep)
    for name, value in {"PYTEST_ADDOPTS": "-k RELU", "PYTEST_PLUGINS": "meddle", "PYTHONOPTIMIZE": "1"}.items():
        monkeypatch.setenv(name, value)
    assert "python -O" in conformance("test", OWN_CASES, status=2)
    monkeypatch.delenv("PYTHONOPTIMIZE")
    for module in ("random", "execnet", "conftest"):
        Path(f"{module}.py").write_text("open('imported', 'w')")
    command = [Path(sys.executable).with_name("circle-conformance"), "test", *OWN, "--op", "NEG,RELU", "-n1", *FILES]
    assert subprocess.run(command).returncode == 1
    assert [case["kind"] for case in story(has_passed=False)["cases"]] == ["wrong", "passed"]
    assert not Path("imported").exists()


def test_deselected_cases_are_named(conformance):
    said = conformance("test", *OWN, "--op", "NEG,RELU", "-k", "RELU", *FILES)
    assert "1 left out: deselected by an option of pytest (NEG/mine)" in said
    assert [each["id"] for each in story(has_passed=True)["left_out"]] == ["NEG/mine"]
    assert "NEG/mine" in Path("run.html").read_text()


def test_a_dead_worker_fails_the_run(conformance):
    conformance("test", OWN_CASES, "--runtime", f"{FAULTY}:KillsItsParent", "--op", "NEG,RELU", "-n1", *FILES, status=1)
    assert [each["id"] for each in story(has_passed=False)["left_out"]] == ["NEG/mine"]


def test_an_empty_shard_passes_if_its_runtime_starts(capsys):
    assert main(["test", *OWN, "--shard", "1/100000", *FILES]) == 0
    assert "Shard 1/100000 is empty" in capsys.readouterr().out
    story(has_passed=True)
    assert main(["test", OWN_CASES, "--command", "missing {model} {output_prefix}", "--shard", "1/100000"]) == 2


def test_what_a_folder_holds_besides_its_cases_is_named(capsys):
    Path("models").mkdir()
    Path("elsewhere").mkdir()
    circle_ref.save(absolute(), "models/m.circle")
    for name in (".hidden.circle", "m.bin", "m.circle.old"):
        Path("models", name).write_bytes(Path("models/m.circle").read_bytes())
    Path("models/linked").symlink_to("../elsewhere")
    Path("models/README").write_text("no model")
    names = [Path(each.id).name for each in Selection(["models"]).left_out]
    assert names == [".hidden.circle", "linked", "m.bin", "m.circle.old"]
    assert main(["export", "out", "models"]) == 0
    assert "and left out 4" in capsys.readouterr().out


def test_a_case_without_a_result_in_one_arithmetic_is_skipped():
    selection = Selection(ids=["FULLY_CONNECTED/shuffled_uint8/*"])
    with pytest.raises(circle_ref.CircleError, match="in the arithmetic real") as raised:
        selection.reference(selection.cases[0], "real")
    assert may_lack_a_result(selection.cases[0], raised.value)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a full device")
@pytest.mark.parametrize(
    ("words", "redirection", "status"),
    [
        (["circle_conformance", "test", *OWN, "--op", "RELU", *FILES], ">/dev/full 2>&1", 0),
        (["circle_conformance", "test", *OWN, "--op", "RELU", *FILES], "<&- >&- 2>&-", 0),
        (["circle_ref", "ops"], ">&-", 0),
        (["circle_ref", "--version"], ">/dev/full", 2),
        (["circle_ref", "check", "missing.circle"], "2>/dev/full", 2),
    ],
)
def test_a_closed_or_full_stream_gives_no_traceback(words, redirection, status):
    done = subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", sys.executable, "-m", *words], capture_output=True)
    assert (done.returncode, done.stderr.count(b"Error")) == (status, 0)
    if "test" in words:
        story(has_passed=True)


def test_progress_tells_the_time_left_in_a_log(capsys, monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 0)
    progress = Progress("tests", 100)
    monkeypatch.setattr("time.monotonic", lambda: 30)
    progress.advance(20)
    assert capsys.readouterr().err == "tests: 20 of 100, about 0:02:00 left\n"
