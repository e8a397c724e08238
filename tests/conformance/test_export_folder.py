"""Where an export can be written, and what it says about what it leaves out."""

import json
import os
import stat
import subprocess
import tracemalloc
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pytest

import circle_ref
from circle_conformance.cases.reference import Reference
from circle_conformance.cases.user_cases import model_recipe
from circle_conformance.cli import main
from circle_conformance.export.writing import export
from circle_recipes.catalog import all_recipes

pytestmark = pytest.mark.usefixtures("empty_folder")


def gather(size=4):
    b = circle_ref.Builder()
    b.outputs = [b.tensor("UINT8", (1,))]
    b.operator("GATHER", [b.constant(np.zeros(size, np.uint8)), b.input("INT32", (1,))], b.outputs)
    return b.build()


def references(name, size=4):
    return [Reference(model_recipe(gather(size), name).build())]


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def manifest():
    return json.loads(Path("out/manifest.json").read_text())


def test_the_folder_stays_and_its_parent_is_not_touched(monkeypatch):
    """That is what a mount point, the working folder and a read-only parent need."""
    Path("parent/real/lost+found").mkdir(parents=True)
    Path("link").symlink_to("parent/real")
    os.utime("parent", (0, 0))
    export(Path("link"), references("first"))
    monkeypatch.chdir("link")
    Path("manifest.json").chmod(0o600)
    Path(".circle-export-killed/new").mkdir(parents=True)
    assert main(["export", ".", "--op", "NEG", "--type", "f32"]) == 0
    assert sorted(path.name for path in Path().iterdir()) == ["NEG", "lost+found", "manifest.json"]
    assert (Path("..").stat().st_mtime, stat.S_IMODE(Path("manifest.json").stat().st_mode)) == (0, 0o600)


@pytest.mark.parametrize("failing", range(4))
def test_a_failed_move_leaves_the_earlier_export(monkeypatch, failing):
    export(Path("out"), references("first"))
    before, rename, count = contents(), Path.rename, iter(range(99))

    def flaky(source, destination):
        if next(count) == failing:
            raise OSError("no space left")
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", flaky)
    with pytest.raises(circle_ref.InvalidInputError, match="no space left"):
        export(Path("out"), references("second"))
    assert contents() == before


def test_a_failed_first_export_leaves_nothing():
    with pytest.raises(circle_ref.InvalidInputError, match="no case to export"):
        export(Path("out"), [])
    assert not contents()


def test_an_export_does_not_replace_the_models_that_it_reads(capsys):
    export(Path("models/out"), references("first"))
    before = contents()
    assert main(["export", "models/out", "models"]) == 2
    assert "would overwrite the input" in capsys.readouterr().err
    assert contents() == before


def test_every_chosen_case_is_exported_or_named(capsys):
    chosen = {each.id for each in all_recipes() if fnmatchcase(each.id, "MEAN/[bo]*")}
    assert main(["export", "out", "--id", "MEAN/[bo]*"]) == 0
    written, left_out = ({each["id"] for each in manifest()[key]} for key in ("cases", "left_out"))
    assert written | left_out == chosen
    assert any("arithmetic" in each["reason"] for each in manifest()["left_out"])
    assert any("refuses" in each["reason"] for each in manifest()["left_out"])
    said = capsys.readouterr().out
    assert all(id in said for id in left_out)
    assert f"left out {len(left_out)}" in said


def test_files_and_folders_that_are_left_out_are_named():
    Path("models").mkdir()
    for name in ("m.circle", ".hidden.circle"):
        circle_ref.save(gather(), f"models/{name}")
    circle_ref.save(circle_ref.Model(), "models/empty.circle")
    Path("models/link").symlink_to("..")
    assert main(["export", "out", "models"]) == 0
    assert {Path(each["id"]).name for each in manifest()["left_out"]} == {".hidden.circle", "empty.circle", "link"}


def test_an_empty_shard_exports_and_compiles():
    circle_ref.save(gather(), "m.circle")
    assert main(["export", "out", "m.circle", "--shard", "1/999", "--layout", "c"]) == 0
    assert manifest()["counts"] == {"cases": 0, "left_out": 0}
    Path("main.c").write_text('#include "out/circle_cases.h"\nint main(void) { return (int)circle_case_count; }\n')
    subprocess.run(["gcc", "-std=c99", "-pedantic", "-Werror", "-fsyntax-only", "main.c"], check=True)


def test_c_headers_embed_the_format_that_is_asked_for():
    assert main(["export", "out", "--op", "NEG,RMS_NORM", "--type", "f32", "--layout", "c", "--format", "tflite"]) == 0
    assert {each["id"].partition("/")[0] for each in manifest()["cases"]} == {"NEG"}
    assert ", ".join(map(str, b"TFL3")) in Path("out", manifest()["cases"][0]["folder"], "case.h").read_text()


def test_c_headers_are_streamed():
    export(Path("out"), references("warm"), "c")
    large = references("large", size=200_000)
    tracemalloc.start()
    export(Path("out"), large, "c")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 200_000
