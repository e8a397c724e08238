import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

FAULTY = Path(__file__).parents[1] / "conformance" / "faulty.py"


@pytest.fixture
def conformance(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, start=("-m", "circle_conformance")):
        done = subprocess.run([sys.executable, *start, *arguments], capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    return run


def saved():
    return {path.parent.name: json.loads(path.read_text()) for path in Path("circle-fuzz").glob("*/*/case.json")}


@pytest.mark.fuzz
def test_litert_has_no_fault_but_the_known_ones(conformance):
    pytest.importorskip("ai_edge_litert")
    said = conformance("fuzz", "--runtime", "litert", "--models", "2500")
    assert int(re.search(r"2500 models, (\d+) compared", said)[1]) > 1800
    assert "refused" not in said


def test_planted_faults_are_found_shrunk_saved_and_reproduced(conformance):
    said = conformance(
        "fuzz", "--runtime", f"{FAULTY}:Faulty", "--op", "SQUARE,SIN,NEG,EXP", "--models", "12", status=1
    )
    assert re.search(r"12 models, .* unsupported", said)
    cases = saved().values()
    assert {re.sub(r"/fuzzed/\d+-\w+-", " ", case["id"]) for case in cases} == {"NEG wrong", "SIN crashed"}
    assert all(case["calls"][0]["inputs"][0]["shape"] in ([], [1]) for case in cases)
    assert len({(case["id"][:3], case["type"]) for case in cases}) == len(cases)
    assert list(Path().iterdir()) == [Path("circle-fuzz")]
    command = shlex.split(said[said.index("circle-conformance test") :].splitlines()[0])
    conformance(*command[1:], "--json", "again.json", status=1)
    again = json.loads(Path("again.json").read_text())["cases"]
    assert {case["id"] for case in again if case["fails"]} == {case["id"] for case in cases}


def test_a_right_runtime_leaves_nothing_behind(conformance):
    assert " passed" in conformance("fuzz", "--runtime", f"{FAULTY}:Right", "--seconds", "0.5")
    assert not any(Path().iterdir())


def test_it_fails_if_nothing_was_compared(conformance):
    said = conformance("fuzz", "--runtime", f"{FAULTY}:Faulty", "--op", "EXP", "--models", "3", status=1)
    assert "Nothing was compared" in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give --runtime, --command or --converter"),
        (["--runtime", "litert", "--op", "ADD,NOPE"], "no operator that is fuzzed matches 'NOPE'"),
        (["--runtime", "litert", "--models", "0"], "expected a positive whole number"),
        (["--runtime", "litert", "--out", "mine.txt"], "is not an export"),
    ],
)
def test_bad_arguments(conformance, arguments, message):
    Path("mine.txt").write_text("mine")
    assert message in conformance("fuzz", *arguments, status=2)


def test_without_hypothesis(conformance):
    program = "import sys; sys.modules['hypothesis'] = None; from circle_conformance.cli import main; sys.exit(main())"
    assert "extra [fuzz]" in conformance("fuzz", "--runtime", "litert", status=2, start=("-c", program))
