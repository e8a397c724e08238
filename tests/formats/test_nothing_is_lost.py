"""Inputs, modes and packed files outlive every command and save."""

import copy
import io
import pickle
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import circle_ref
from circle_recipes.catalog import all_recipes
from circle_ref.cli import driver, main
from circle_ref.formats import to_bytes
from circle_ref.formats.nnpackage import write_package

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 123456\n" % 0
FILES = {"labels.txt": b"cat\ndog\n", "vocabulary/é.txt": bytes(range(256)) * 5000}


def adder(constant=(1, 2, 3), type="FLOAT32"):
    b = circle_ref.Builder()
    b.outputs = [b.tensor(type, (len(constant),))]
    b.operator("ADD", [b.input(type, (len(constant),)), b.constant(constant, type)], b.outputs)
    return b.build()


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.float32([4, 5, 6])
    for name in ("m.circle", "m.recipe", "m.tflite"):
        circle_ref.save(adder(), name)
    write_package("package", adder(), [x], [x])
    x.tofile("x0")
    np.save("x.npy", x)
    np.savez("x.npz", input0=x)
    Path("x0.shape").write_text("3")
    for link, target in {
        "link.npy": "x.npy",
        "link0": "m.circle",
        "y0.shape": "x0.shape",
        "link.tflite": "m.circle",
    }.items():
        Path(link).symlink_to(target)
    Path("hard.npy").hardlink_to("x.npy")


@pytest.mark.parametrize(
    "command",
    [
        "run m.circle x --out x",
        "run m.circle x0 --out ./x",
        "run m.circle x --out y",
        "run m.circle x.npy --out link.npy",
        "run m.circle x.npy --out hard.npy",
        "run m.circle x.npz --out x.npz",
        "run m.circle --out m.circle",
        "run m.circle --out link",
        "run package package/metadata/tc/input.h5 --out package/metadata/tc/input.h5",
        "convert m.circle link.tflite",
        "convert package package/model.circle",
        "m.circle x x",
        "m.circle 1 x link",
    ],
)
def test_no_output_replaces_an_input(command, capsys):
    before, words = contents(), command.split()
    assert (main if words[0] in ("run", "convert") else driver.main)(words) != 0
    assert "would overwrite the input" in capsys.readouterr().err
    assert contents() == before


def test_converting_a_file_onto_itself_leaves_it():
    Path("m.recipe").write_text("# my notes\n" + Path("m.recipe").read_text())
    before = contents()
    assert [main(["convert", name, name]) for name in ("m.recipe", "m.circle", "m.tflite")] == [0, 0, 0]
    assert contents() == before


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o775])
def test_a_rewritten_file_keeps_its_mode(mode):
    Path("m.circle").chmod(mode)
    circle_ref.save(adder([7]), "m.circle")
    assert stat.S_IMODE(Path("m.circle").stat().st_mode) == mode


def test_threads_save_whole_files():
    models, name = [adder(np.ones(size)) for size in (10**5, 10**3)], "n" * 240 + ".circle"

    def save_and_load(model):
        circle_ref.save(model, name)
        return circle_ref.load(name)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(save_and_load, models * 20)) <= set(models)
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [(name, [name]) for name in ("m.circle", "m.tflite", "m.recipe", "package.zip")]
    + [(name, ["package"]) for name in ("package/model.circle", "package/metadata/MANIFEST")]
    + [(name, ["m.circle", name]) for name in ("x.npy", "x.npz", "x.h5", "x0")]
    + [("x0.shape", ["m.circle", "x"])],
)
def test_a_git_lfs_pointer_is_named(name, arguments, capsys):
    Path(name).write_bytes(POINTER)
    assert main(["run", *arguments]) == 2
    said = capsys.readouterr().err
    assert "Git LFS pointer" in said
    assert Path(name).name in said


def zipped(file, mode, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file, mode, compression) as archive:
        for name, data in FILES.items():
            archive.writestr(name, data)
    return file


@pytest.mark.parametrize("is_concatenated", [False, True])
def test_packed_files_survive_a_save(is_concatenated):
    if is_concatenated:
        archive = zipped(io.BytesIO(), "w", zipfile.ZIP_DEFLATED).getvalue()
        Path("m.tflite").write_bytes(Path("m.tflite").read_bytes() + archive)
    else:
        zipped("m.tflite", "a")
    for source, target in [("m.tflite", "a.circle"), ("a.circle", "b.tflite"), ("b.tflite", "c.tflite")]:
        circle_ref.save(circle_ref.load(source), target)
        data = Path(target).read_bytes()
        with zipfile.ZipFile(target) as archive:
            assert {name: archive.read(name) for name in archive.namelist()} == FILES
            assert int.from_bytes(data[-6:-2], "little") == archive.start_dir
            assert {entry.compress_type for entry in archive.infolist()} == {zipfile.ZIP_STORED}
    assert data == Path("b.tflite").read_bytes()
    with pytest.warns(UserWarning, match="lacks the files zipped onto the model"):
        circle_ref.save(circle_ref.load("m.tflite"), "m.recipe")


def test_damaged_packed_files_stop_a_save_but_not_a_run():
    model = circle_ref.load(Path(zipped("m.tflite", "a")).read_bytes().replace(b"cat\n", b"cow\n"))
    assert circle_ref.run(model, [np.zeros(3, np.float32)])[0].tolist() == [1, 2, 3]
    with pytest.raises(circle_ref.MalformedFileError, match="zipped onto the model"):
        circle_ref.save(model, "copy.tflite")


def test_a_constant_that_is_an_archive_is_not_packed_files():
    data = to_bytes(adder(np.frombuffer(zipped(io.BytesIO(), "w").getvalue(), np.uint8), "UINT8"), "tflite")
    assert to_bytes(circle_ref.load(data), "tflite") == data


def copies(value):
    return [copy.deepcopy(value), *(pickle.loads(pickle.dumps(value, protocol)) for protocol in (2, 5))]


def test_a_loaded_model_is_copied_and_shown_briefly():
    model = circle_ref.load(to_bytes(adder(np.ones(10**5))))
    assert isinstance(model.buffers[1].data, memoryview)
    assert copies(model) == [model] * 3
    assert max(len(repr(each)) for each in (model, *model.subgraphs, *model.buffers)) < 80


@pytest.mark.parametrize(
    "operator", ["RNN", "ASSIGN_VARIABLE", "HASHTABLE_FIND", "RANDOM_UNIFORM", "CALL_ONCE", "WHILE"]
)
def test_a_copied_interpreter_goes_on_from_the_same_state(operator):
    cases = [each.build() for each in all_recipes() if each.operator == operator and not each.refusal][:3]
    assert cases
    for case in cases:
        original, call = circle_ref.Interpreter(case.model, keep_intermediates=True), case.calls[0]
        original.run(call.inputs, signature=call.signature)
        others = copies(original)
        np.testing.assert_equal([each.tensors() for each in others], [original.tensors()] * 3)
        expected = original.run(call.inputs, signature=call.signature)
        np.testing.assert_equal([each.run(call.inputs, signature=call.signature) for each in others], [expected] * 3)
