import json
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture
def conformance(tmp_path, monkeypatch):
    """Runs circle-conformance in an empty folder. FAULTY in an argument is the file of the faulty runtimes."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        words = [word.replace("FAULTY", str(HERE / "faulty.py")) for word in arguments]
        words = [word.replace("OWN_CASES", str(HERE / "own_cases.py")) for word in words]
        done = subprocess.run([sys.executable, "-m", "circle_conformance", *words], capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture
def verdicts(conformance):
    """Runs the suite, and gives the kind of verdict by case id."""

    def run(*arguments, status=0):
        conformance("test", *arguments, "--json", "run.json", status=status)
        return {case["id"]: case["kind"] for case in json.loads(Path("run.json").read_text())["cases"]}

    return run
