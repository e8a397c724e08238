"""Files that people edit, merge and save again read alike, or are refused with the line and the cause."""

import io
import json
import sys

import pytest

import circle_ref
from circle_conformance.cases.reference import Reference
from circle_conformance.export.reading import exported_recipes
from circle_conformance.export.writing import export
from circle_golden.store import Goldens
from circle_recipes import Graph
from circle_ref.cli import main
from circle_ref.seeded import Stream

HEADER = '{"format": 1}\n'
LINE = '{"id":"A/b","digest":"0","confirmed_by":["litert"],"outputs":[[{"type":"INT8","shape":[2],"values":[3,4]}]]}\n'


def read(folder, text):
    (folder / "A.jsonl").write_bytes(text.encode())
    return Goldens(folder).of("A")


def test_a_golden_file_saved_on_windows_reads_alike(tmp_path):
    golden = read(tmp_path, f"\ufeff{HEADER}\n{LINE}".replace("\n", "\r\n"))["A/b"]
    assert golden.to_line() == LINE.strip()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        (LINE, "line 1: .* lacks 'format'"),
        ('{"format": "1"}', "line 1: it has golden format '1'"),
        (HEADER + "\n<<<<<<< HEAD\n" + LINE, "line 3: it must be one JSON object"),
        (HEADER + LINE + LINE, "line 3: an earlier line has the id A/b"),
        (HEADER + LINE.replace("[3,", "[3.5,"), "line 2: a value is not one that int8 can hold"),
        (HEADER + LINE.replace("[2]", "[2.0]"), "line 2: a shape must hold whole numbers"),
        (HEADER + LINE.replace('["litert"]', '"litert"'), "line 2: .* confirmed_by a list"),
    ],
)
def test_a_bad_golden_file_names_the_line_and_the_cause(tmp_path, text, cause):
    with pytest.raises(circle_ref.CircleError, match=cause):
        read(tmp_path, text)


def test_a_name_that_the_locale_cannot_spell_is_escaped(tmp_path, monkeypatch):
    builder = circle_ref.Builder()
    builder.outputs = [builder.input("FLOAT32", [1], name="Zoë")]
    circle_ref.save(builder.build(), tmp_path / "a.circle")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["inspect", str(tmp_path / "a.circle")]) == 0
    assert rb"Zo\xeb" in sys.stdout.buffer.getvalue()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda case: case.update(calls=[]), "it has no call"),
        (lambda case: case.update(arithmetic=1), "must be strings"),
        (lambda case: case["calls"][0].update(outputs=[]), "has 0 outputs, but the model 1"),
        (lambda case: case["calls"][0].update(inputs=[]), "takes 1 inputs"),
        (lambda case: case["calls"][0].update(signature=[]), "signature must be a string"),
    ],
)
def test_an_exported_case_must_fit_its_model(tmp_path, change, cause):
    g = Graph(Stream(0))
    export(tmp_path, [Reference(g.case("ABS/a", g.op("ABS", g.input("f32", (2,)))))])
    path = tmp_path / "ABS/a/case.json"
    case = json.loads(path.read_text())
    change(case)
    path.write_text(json.dumps(case))
    with pytest.raises(circle_ref.CircleError, match=cause):
        exported_recipes(tmp_path)[0].build()
