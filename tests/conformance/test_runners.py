"""The processes that run a runtime, and the files that they get."""

import os
import shlex
import sys
from pathlib import Path

import pytest

from circle_conformance.judging.comparison import Comparison
from circle_conformance.runners.choice import RuntimeChoice
from circle_conformance.runners.runner import judge
from circle_conformance.runners.worker import Worker
from circle_conformance.selection import Selection

HERE = Path(__file__).parent
OWN = Selection([str(HERE / "own_cases.py")])


def verdict_of(runner, id, selection=OWN):
    reference = selection.reference(next(each for each in selection.cases if each.id == id), "litert")
    return judge(runner, reference, reference.outputs, Comparison())


def test_a_crash_that_depends_on_earlier_models_is_a_crash():
    with Worker(f"{HERE}/faulty.py:DiesOnItsSecondModel") as worker:
        assert verdict_of(worker, "ABS/mine").kind == "passed"
        kind, detail, *_ = verdict_of(worker, "RELU/mine")
    assert kind == "crashed"
    assert "SIGSEGV" in detail and "depends on earlier models" in detail and "ABS/mine" in detail


@pytest.mark.parametrize("forks", [False, True])
def test_no_case_is_blamed_for_the_damage_of_a_wrong_one(monkeypatch, forks):
    name = f"{HERE}/faulty.py:DamagedByNeg"
    monkeypatch.setattr("circle_conformance.runners.worker.BUILT_IN", [name] * forks)
    with Worker(name) as worker:
        kinds = [verdict_of(worker, f"{operator}/mine").kind for operator in ("NEG", "RELU", "SIN", "RELU")]
        worker.timeout = 0.2
        assert verdict_of(worker, "COS/mine").kind == "timed out"
        worker.timeout = 1e300
        assert verdict_of(worker, "RELU/mine").kind == "passed"
    assert kinds == ["wrong", "passed", "crashed", "passed"]


def test_an_adapter_in_the_working_folder_may_start_threads_and_print(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sibling.py").write_text((HERE / "faulty.py").read_text())
    Path("pooled.py").write_text(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "from sibling import Right\n"
        "POOL = ThreadPoolExecutor(1)\n"
        "POOL.submit(print, 'answered 0', flush=True).result()\n"
        "class Pooled(Right):\n"
        "    def run(self, inputs): return POOL.submit(super().run, inputs).result()\n"
    )
    with Worker("pooled:Pooled") as worker:
        assert verdict_of(worker, "ABS/mine").kind == "passed"


def test_an_adapter_that_was_just_edited_runs_as_it_is_now(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    (tmp_path / "sibling.py").write_text((HERE / "faulty.py").read_text())
    adapter = tmp_path / "edited.py"
    for offset, kind in (0, "passed"), (1, "wrong"):
        adapter.write_text(
            "from sibling import Right\n"
            "class Edited(Right):\n"
            f"    def run(self, inputs): return [each + {offset} for each in super().run(inputs)]\n"
        )
        os.utime(adapter, (1e9, 1e9))
        with Worker(f"{adapter}:Edited") as worker:
            assert verdict_of(worker, "ABS/mine").kind == kind


def test_a_command_gets_the_format_that_is_asked_for():
    driver = "from circle_ref.cli import driver; driver.main()"
    script = f'case $1 in *.tflite) grep -q TFL3 $1 && exec "$0" -c "{driver}" "$@";; esac; exit 1'
    command = f"{shlex.join(['sh', '-c', script, sys.executable])} {{model}} {{input_prefix}} {{output_prefix}}"
    choice, circle_only = RuntimeChoice(command=command, timeout=1e300, format="tflite"), Selection(ids=["RMS_NORM/*"])
    assert choice.arguments()[-2:] == ["--format", "tflite"]
    with choice.start() as runner:
        assert verdict_of(runner, "ABS/mine").kind == "passed"
        kind, detail, *_ = verdict_of(runner, circle_only.cases[0].id, circle_only)
    assert kind == "skipped"
    assert "RMS_NORM" in detail
