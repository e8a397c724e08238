"""An interrupt or a full disk leaves the old files whole, and no draft, traceback or process behind."""

import itertools
import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import circle_ref
from circle_conformance.cli import main as conformance
from circle_recipes import Graph
from circle_ref.cli import main as reference
from circle_ref.seeded import Stream

STUCK = Path(__file__).with_name("stuck.py")
SIGNALS = [signal.SIGINT, signal.SIGTERM]
GOLDEN_UPDATE = "circle_conformance golden update --recipes model.circle --goldens work/goldens"
WRITERS = [
    "circle_ref convert model.circle work/out.tflite",
    "circle_ref run model.circle --out work/out.npz",
    "circle_ref run model.circle --out work/raw",
    "circle_conformance export work/export model.circle",
    GOLDEN_UPDATE,
]

# The signal comes when the drafts are complete, and the first is about to take an old file's place.
SIGNALLED_WHILE_WRITING = """
import os, runpy, signal, sys

number, module = int(sys.argv.pop(1)), sys.argv.pop(1)
pending = [number]

def interrupt(event, arguments):
    if event == "os.rename" and os.path.relpath(arguments[1]).startswith("work") and pending:
        signal.raise_signal(pending.pop())

sys.addaudithook(interrupt)
runpy.run_module(module, run_name="__main__")
"""


def model(size):
    g = Graph(Stream(0))
    return g.case("", g.op("ADD", g.input("f32", (size,)), g.random_constant("f32", (size,)))).model


def contents():
    paths = [*Path("work").rglob("*"), *Path("tmp").glob("circle*")]
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture
def old_files(tmp_path, monkeypatch):
    """Everything that the commands write, for a small model. A larger one then takes its place."""
    monkeypatch.chdir(tmp_path)
    Path("work").mkdir()
    Path("tmp").mkdir()
    circle_ref.save(model(2), "model.circle")
    for module, *words in map(str.split, WRITERS):
        assert {"circle_ref": reference, "circle_conformance": conformance}[module](words) == 0
    circle_ref.save(model(4000), "model.circle")
    return contents()


def started(*arguments, file_size=resource.RLIM_INFINITY):
    def prepare():
        os.setsid()
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)  # A background job inherits it as ignored.
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))

    environment = os.environ | {"TMPDIR": str(Path("tmp").absolute())}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, *arguments], env=environment, preexec_fn=prepare, **streams)


def ending(process):
    said = process.communicate(timeout=300)[0]
    assert "Traceback" not in said, said
    return process.returncode, said


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk_is_named_and_changes_nothing(old_files, command):
    status, said = ending(started("-B", "-m", *command.split(), file_size=256))
    assert status == 2
    assert "cannot write" in said.splitlines()[-1] and "File too large" in said
    assert contents() == old_files


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("command", WRITERS)
def test_a_signal_while_writing_changes_nothing(old_files, command, number):
    assert ending(started("-c", SIGNALLED_WHILE_WRITING, str(int(number)), *command.split()))[0] == 130
    assert contents() == old_files


@pytest.mark.parametrize("suffix", ["circle", "tflite", "recipe"])
@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left on device"), circle_ref.CircleError)],
)
def test_a_save_that_fails_half_way_changes_nothing(tmp_path, monkeypatch, suffix, failure, raised):
    def half_of(*_):
        yield b"half"
        raise failure

    path = tmp_path / f"model.{suffix}"
    path.write_bytes(b"old")
    monkeypatch.setattr("circle_ref.formats.files.model_pieces", half_of)
    monkeypatch.setattr("circle_ref.formats.recipe.recipe_lines", half_of)
    with pytest.raises(raised):
        circle_ref.save(model(2), path)
    assert [(each, each.read_bytes()) for each in tmp_path.iterdir()] == [(path, b"old")]


def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "a.circle")
    with pytest.raises(circle_ref.InvalidInputError, match="a pipe"):
        circle_ref.save(model(2), tmp_path / "a.circle")
    assert (tmp_path / "a.circle").is_fifo()


def is_running(id):
    """An orphan that has ended stays in the table until the system collects it."""
    try:
        return Path(f"/proc/{id}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never came about")


TEST = "circle_conformance test model.circle --timeout 300 --json run.json"
HANGING = {
    "confirm": [*GOLDEN_UPDATE.split(), "--confirm", f"{STUCK}:Stuck"],
    "runtime": [*TEST.split(), "--runtime", f"{STUCK}:Stuck"],
    "command": [*TEST.split(), "--command", f"'{sys.executable}' -S '{STUCK}' {{model}} {{output_prefix}}"],
    "parallel": [*TEST.split(), "--runtime", f"{STUCK}:Stuck", "-n", "1"],
}


@pytest.mark.skipif(sys.platform != "linux", reason="it looks for processes in /proc")
@pytest.mark.parametrize(
    ("command", "number", "send"),
    [
        *itertools.product(["confirm", "runtime", "command"], SIGNALS, [os.kill]),
        *itertools.product(["runtime", "command", "parallel"], [signal.SIGKILL], [os.kill]),
        *itertools.product(["parallel"], [*SIGNALS, signal.SIGHUP], [os.killpg]),
        ("parallel", signal.SIGTERM, os.kill),
    ],
)
def test_a_signal_ends_a_hanging_runtime(old_files, command, number, send):
    Path("run.json").write_text('{"passed": true}')
    process = started("-m", *HANGING[command])
    wait_until(lambda: Path("ids").exists() or process.poll() is not None)
    runtime, child = map(int, Path("ids").read_text().split())
    leader = os.getpgid(runtime)
    send(process.pid, number)
    assert ending(process)[0] == (-number if number == signal.SIGKILL else 130)
    wait_until(lambda: not any(map(is_running, (leader, runtime, child))))
    assert contents() == old_files
    assert json.loads(Path("run.json").read_text())["passed"] == (command == "confirm")
