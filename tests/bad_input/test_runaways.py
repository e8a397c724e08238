"""With the default limits and 2 GB of address space, a tiny file that asks for too much is refused by name."""

import contextlib
import io
import json
import os
import resource
import subprocess
import sys

import numpy as np
import pytest
import runaways

import circle_ref
from circle_recipes import Graph
from circle_ref import LimitError, Limits
from circle_ref.cli import main
from circle_ref.seeded import Stream


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))

    # OpenBLAS reserves address space for each of its threads.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment, preexec_fn=cap, timeout=600)


def refusals_of(path):
    """What the Python interface raises, and what each command says."""
    found = {}
    try:
        model = circle_ref.load(path)
        circle_ref.run(model, circle_ref.seeded_inputs(model))
    except circle_ref.CircleError as error:
        found["python"] = type(error).__name__, str(error)
    for command in ("run", "check", "inspect"):
        with contextlib.redirect_stderr(io.StringIO()) as said, contextlib.redirect_stdout(io.StringIO()):
            found[command] = main([command, path]), said.getvalue()
    return found


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runaways")
    for name, (write, _) in runaways.QUICK.items():
        write(folder / name)
        assert (folder / name).stat().st_size < 2**15
    done = capped(__file__, *(folder / name for name in runaways.QUICK))
    assert done.returncode == 0, done.stderr
    return dict(zip(runaways.QUICK, json.loads(done.stdout), strict=True))


@pytest.mark.parametrize("name", runaways.QUICK)
def test_a_runaway_is_refused_at_once(refusals, name):
    found, words = refusals[name], runaways.QUICK[name][1]
    assert found["python"][0] == ("MalformedFileError" if name == "shared_tables" else "LimitError")
    assert words in found["python"][1]
    assert found["run"] == [2, f"circle-ref: {found['python'][1]}\n"]
    assert found["check"][1] in ("", found["run"][1])
    assert found["inspect"][1] in ("", found["run"][1])


@pytest.mark.parametrize("name", runaways.SLOW)
def test_a_long_runaway_is_refused_in_one_line(tmp_path, name):
    write, words = runaways.SLOW[name]
    write(tmp_path / "model")
    done = capped("-m", "circle_ref", "run", tmp_path / "model")
    (line,) = (line for line in done.stderr.splitlines() if not line.startswith("operators: "))
    assert done.returncode == 2
    assert line.startswith(f"circle-ref: {LimitError.kind}") and words in line


def test_the_work_allowed_grows_with_the_data_and_can_be_set(tmp_path):
    def filling(input_bytes=0, constant_bytes=0):
        g = Graph(Stream(0))
        g.input("u8", (input_bytes,))
        g.constant(np.zeros(constant_bytes), "u8")
        return g.case("", runaways.filled(g, (100, 100))).model, [np.zeros(input_bytes, np.uint8)]

    limits = Limits(work=15_000)
    with pytest.raises(LimitError, match=r"\(work\)"):
        circle_ref.run(*filling(), limits=limits)
    assert circle_ref.run(*filling(input_bytes=2**16), limits=limits)[0].sum() == 10_000
    assert circle_ref.run(*filling(constant_bytes=2**16), limits=limits)[0].sum() == 10_000
    circle_ref.save(filling()[0], tmp_path / "a.circle")
    assert [main(["run", str(tmp_path / "a.circle"), "--limit", f"work={n}"]) for n in (15_000, 30_000)] == [2, 0]


def test_a_loop_that_changes_only_a_variable_is_not_taken_for_an_endless_one():
    g = Graph(Stream(0))
    condition, body = g.subgraph(), g.subgraph()

    def handle(graph):
        return graph.op("VAR_HANDLE", out="resource", container="", shared_name="count")

    def count(graph):
        return graph.op("READ_VARIABLE", handle(graph), out="i32")

    condition.input("f32")
    body.ops("ASSIGN_VARIABLE", handle(body), body.op("ADD", count(body), body.constant(1)), out=[])
    g.ops("ASSIGN_VARIABLE", handle(g), g.constant(0), out=[])
    subgraphs = {
        "cond_subgraph_index": condition.returns(
            condition.op("LESS", count(condition), condition.constant(9), out="bool")
        ),
        "body_subgraph_index": body.returns(body.input("f32")),
    }
    g.op("WHILE", g.constant(0, "f32"), **subgraphs)
    assert circle_ref.run(g.case("", count(g)).model) == [9]


if __name__ == "__main__":
    print(json.dumps([refusals_of(path) for path in sys.argv[1:]]))
