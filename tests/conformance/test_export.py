import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import circle_ref
from circle_conformance.cases.reference import Reference
from circle_conformance.export.writing import export
from circle_conformance.selection import Selection
from circle_ref.cli import driver
from circle_ref.inner import calls_from

OWN = ["--recipes", "OWN_CASES"]
HOSTILE_NAME = '"); system("x"); /* ??/ \\ \n é'


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def stateful_model():
    """An RNN with a dynamic second input, behind a signature."""
    b = circle_ref.Builder()
    x, rows = b.input("FLOAT32", (1, 2), name=HOSTILE_NAME), b.input("FLOAT32", (-1, 2))
    weights = [b.constant(np.float32([[1, 0.5], [0.25, -1]])) for _ in range(2)]
    b.outputs = [b.tensor("FLOAT32", (1, 2)), b.tensor("FLOAT32", (-1, 2))]
    state = b.tensor("FLOAT32", (1, 2), is_variable=True)
    b.operator("RNN", [x, *weights, b.constant(np.float32([0, 1])), state], b.outputs[:1])
    b.operator("NEG", [rows], b.outputs[1:])
    b.signature("step", {"rows": rows, "x": x}, {"h": b.outputs[0]})
    circle_ref.save(b.build(), "m.circle")
    return b.build()


@pytest.mark.parametrize("layout", ["raw", "npz", "c", "nnpackage"])
def test_an_export_is_reproducible_and_reads_back(tmp_path, layout):
    suite = Selection(ids=["PAD/each_type/*"])
    references = [suite.reference(recipe, "litert") for recipe in suite.cases]
    manifest = export(tmp_path / "first", references, layout)
    export(tmp_path / "second", references, layout)
    assert contents(tmp_path / "first") == contents(tmp_path / "second")
    assert len(manifest["cases"]) >= len(references) - 1 > 15
    stored, by_id = Selection(exported=str(tmp_path / "first")), {each.case.id: each for each in references}
    for recipe in stored.cases:
        (got,), (expected,) = stored.reference(recipe, "litert").outputs[0], by_id[recipe.id].outputs[0]
        assert (got.dtype, got.tolist()) == (expected.dtype, expected.tolist())


def test_steps_signatures_and_dynamic_shapes_are_expressible(conformance, verdicts):
    interpreter, x = circle_ref.Interpreter(stateful_model()), np.float32([[1, 2]])
    for rows in (3, 1):
        np.savez(f"{rows}.npz", input0=x, input1=np.ones((rows, 2), np.float32))
    conformance("export", "out", "m.circle", "--inputs", "3.npz", "--inputs", "1.npz", "--layout", "npz")
    for name, rows in (("io.npz", 3), ("step1/io.npz", 1)):
        stored = np.load(f"out/GRAPH/m.circle/{name}")
        assert stored["output0"].tolist() == interpreter.run([x, x])[0].tolist()
        assert stored["output1"].shape == stored["bound1"].shape == (rows, 2)
    assert verdicts("--exported", "out/GRAPH/m.circle", "--runtime", "FAULTY:Right") == {"GRAPH/m.circle": "passed"}
    command = f"{shlex.quote(sys.executable)} {{model}} {{output_prefix}}"
    assert "raw files cannot express state" in conformance("test", "--exported", "out", "--command", command, status=1)
    conformance("export", "out", "m.circle", "--signature", "step", "--steps", "2")
    calls = json.loads(Path("out/GRAPH/m.circle/case.json").read_text())["calls"]
    assert [(call["signature"], call["inputs"][0]["name"]) for call in calls] == [("step", "rows")] * 2


def test_only_an_untouched_export_is_replaced(conformance):
    Path("mine").mkdir()
    Path("mine/manifest.json").write_text("{}")
    assert "is not an export" in conformance("export", "mine", *OWN, status=2)
    conformance("export", "out", *OWN)
    conformance("export", "out", *OWN, "--op", "SIN")
    assert [path.name for path in Path("out").iterdir() if path.is_dir()] == ["SIN"]
    Path("out/SIN/mine/notes.txt").write_text("keep me")
    before = contents("out")
    assert "notes.txt, which was not exported" in conformance("export", "out", *OWN, status=2)
    assert contents("out") == before


def test_outputs_from_a_device_are_judged_by_the_stored_bounds(conformance, verdicts):
    conformance("export", "out", *OWN, "--op", "SIN,COS,EXP,NEG")
    shutil.copytree("out", "device")
    for name in ("SIN", "COS", "NEG"):
        model = f"device/{name}/mine/model.circle"
        driver.main([model, f"{model}.input", f"{model}.output"])
    for name, factor in (("SIN", 0.5), ("COS", 2)):
        folder = Path("device", name, "mine")
        output, bound = (np.fromfile(folder / file, np.float32) for file in ("model.circle.output0", "bound.output0"))
        (output + np.float32(factor) * bound).tofile(folder / "model.circle.output0")
    assert verdicts("--exported", "out", "--outputs", "device", status=1) == {
        "COS/mine": "wrong",
        "EXP/mine": "unsupported",
        "NEG/mine": "passed",
        "SIN/mine": "passed",
    }


C_PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include "out/circle_cases.h"

int main(void) {
  for (size_t i = 0; i < circle_case_count; i++) {
    const circle_case *c = circle_cases[i];
    const circle_tensor *y = &c->calls[c->call_count - 1].outputs[0];
    unsigned char *got = (unsigned char *)malloc(y->bytes);
    memcpy(got, y->data, y->bytes);
    size_t right = circle_mismatches(y, got, y->bytes);
    for (size_t at = 0; at < y->bytes; at++) printf("%02x", got[at]);
    got[y->bytes - 1] ^= 0x41;
    printf(" %d %d %.4s %s\n", (int)right, (int)circle_mismatches(y, got, y->bytes), c->model + 4, c->id);
    free(got);
  }
  fputs(circle_cases[0]->calls[0].inputs[0].name, stderr);
  return 0;
}
"""


@pytest.mark.parametrize("compiler", [["gcc", "-std=c99"], ["g++", "-std=c++11"]], ids=["c", "c++"])
def test_c_headers_compile_and_hold_the_goldens(tmp_path, monkeypatch, compiler):
    from circle_conformance.cases.user_cases import model_recipe

    monkeypatch.chdir(tmp_path)
    model, suite = stateful_model(), Selection(ids=["PAD/each_type/*"])
    references = [Reference(model_recipe(model, "m", calls_from(model, [], [], steps=2)).build())]
    references += [suite.reference(recipe, "litert") for recipe in suite.cases]
    manifest = export(Path("out"), references, "c")
    Path("main.c").write_text(C_PROGRAM)
    subprocess.run([*compiler, "-Wall", "-Wextra", "-pedantic", "-Werror", "main.c", "-lm", "-o", "main"], check=True)
    done = subprocess.run(["./main"], check=True, capture_output=True, encoding="utf-8")
    assert done.stderr == HOSTILE_NAME
    for line, case in zip(done.stdout.splitlines(), manifest["cases"], strict=True):
        last = max(Path("out", case["folder"]).rglob("expected.output0"), key=lambda path: len(path.parts))
        assert line.split() == [last.read_bytes().hex(), "0", "1", "CIR0", case["id"]]


ONERT_PROGRAM = """
import sys, numpy as np, onert
package = onert.infer.session(sys.argv[1])
package.session.prepare()
x = np.fromfile(sys.argv[1] + "/model.circle.input0", np.float32)
onert.infer.session(sys.argv[1] + "/model.circle").infer([x])[0].tofile("onert.output0")
"""


def test_onert_loads_an_exported_package(conformance, capsys):
    pytest.importorskip("onert")
    from circle_ref.cli import main

    conformance("export", "out", *OWN, "--op", "NEG", "--layout", "nnpackage")
    subprocess.run([sys.executable, "-c", ONERT_PROGRAM, "out/NEG/mine"], check=True)
    assert Path("onert.output0").read_bytes() == Path("out/NEG/mine/expected.output0").read_bytes()
    assert main(["check", "out/NEG/mine"]) == 0
    assert "its goldens match" in capsys.readouterr().out
