import json

import h5py
import numpy as np
import pytest

import circle_ref
from circle_conformance.cli import main as conformance
from circle_ref import Builder, affine
from circle_ref.cli import driver, main
from circle_ref.model import schema

X = np.float32([[-1, 2, -3], [4, -5, 6]])


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    b = Builder()
    x, stored = b.input("FLOAT32", (-1, 3), name="x\x1b[2J"), b.tensor("INT8", quantization=affine(0.5))
    sine = b.tensor("INT8", quantization=affine(1 / 64))
    b.outputs = [b.tensor("FLOAT32", (-1, 3), name="y")]
    b.operator("QUANTIZE", [x], [stored])
    b.operator("SIN", [stored], [sine])
    b.operator("RELU", [x], b.outputs)
    circle_ref.save(b.build(), "m.circle")


@pytest.mark.parametrize("file", ["x.npy", "x.npz"])
def test_run_reads_and_writes_numpy_files(file, capsys):
    np.save("x.npy", X)
    np.savez("x.npz", input0=X, output0=X, other=[1])
    assert main(["run", "m.circle", file, "--out", "y.npz"]) == 0
    assert np.load("y.npz")["output0"].tolist() == np.maximum(X, 0).tolist()
    assert capsys.readouterr().out == "output0 'y': float32[2, 3]  0.0 2.0 0.0 4.0 0.0 6.0\n"


def test_run_takes_many_samples():
    with h5py.File("x.h5", "w") as file:
        file["value/0/0"], file["value/1/0"] = X.astype(">f4"), -X
    assert main(["run", "m.circle", "x.h5", "--out", "y.h5"]) == 0
    with h5py.File("y.h5") as file:
        assert file["value/1/0"][()].tolist() == np.maximum(-X, 0).tolist()


def test_run_says_when_it_seeds_and_traces_the_rule(capsys):
    assert main(["run", "m.circle", "--trace"]) == 0
    out = capsys.readouterr().out
    assert "seeded inputs" in out
    assert "operator 1 (SIN) [real]" in out


def test_inspect_shows_rules_and_keeps_names_as_text(capsys):
    assert main(["inspect", "m.circle", "--tensors"]) == 0
    out = capsys.readouterr().out
    assert "%2 = SIN(%1) [real]" in out
    assert "\x1b" not in out


def test_convert_goes_through_every_format(tmp_path):
    for source, target in [("m.circle", "m.tflite"), ("m.tflite", "m.recipe"), ("m.recipe", "again.circle")]:
        assert main(["convert", source, target]) == 0
    assert (tmp_path / "again.circle").read_bytes() == (tmp_path / "m.circle").read_bytes()


@pytest.mark.parametrize("command", ["run", "inspect", "check"])
@pytest.mark.parametrize("content", [None, b"", b"plain text, not a model", "truncated"])
def test_an_unusable_file_gets_one_line_and_status_2(command, content, tmp_path, capsys):
    if content is not None:
        whole = (tmp_path / "m.circle").read_bytes()
        (tmp_path / "bad.circle").write_bytes(whole[: len(whole) // 2] if content == "truncated" else content)
    assert main([command, "bad.circle"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "bad.circle" in line


def test_check_gives_status_1_for_errors_only(capsys):
    assert main(["check", "m.circle"]) == 0
    b = Builder()
    b.outputs = [b.tensor("FLOAT32", (1,))]
    circle_ref.save(b.build(), "bad.circle")
    capsys.readouterr()
    assert main(["check", "bad.circle", "--json"]) == 1
    (finding,) = json.loads(capsys.readouterr().out)
    assert (finding["rule"], finding["tensor"]) == ("read-before-write", 0)


def test_a_limit_can_be_set(capsys):
    assert main(["run", "m.circle", "--limit", "memory_bytes=4"]) == 2
    assert "memory_bytes" in capsys.readouterr().err


def test_ops_lists_every_code(capsys):
    assert main(["ops", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)
    refused = {each["name"]: each["refused_because"] for each in listed if not each["executable"]}
    assert len(listed) == len(schema.operator_codes())
    assert "DELEGATE" in refused
    assert all(refused.values())
    assert all(each["cases"] for each in listed if each["executable"])


def test_ops_shows_a_specification_or_the_nearest_name(capsys):
    assert main(["ops", "conv_2d"]) == 0
    entry = capsys.readouterr().out
    assert all(part in entry for part in ("`stride_w`", "Applies when", "cannot be shared among", "result: f32"))
    assert main(["ops", "CONV2D"]) == 2
    assert "the nearest is CONV_2D" in capsys.readouterr().err


@pytest.mark.parametrize("count", [[], ["1"]])
def test_the_driver_uses_the_files_of_one(count, tmp_path):
    (tmp_path / "in0").write_bytes(X.tobytes())
    (tmp_path / "in0.shape").write_text("2,3")
    assert driver.main(["m.circle", *count, "in", "out"]) == 0
    assert (tmp_path / "out0").read_bytes() == np.maximum(X, 0).tobytes()
    assert (tmp_path / "out0.shape").read_text() == "2,3"


def test_the_driver_fails_with_status_1(tmp_path, capsys):
    (tmp_path / "in0").write_bytes(b"12345")
    assert driver.main(["m.circle", "in", "out"]) == driver.main(["m.circle", "2", "in", "out"]) == 1
    assert "holds 5 bytes" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="1"):
        driver.main(["m.circle"])


@pytest.mark.parametrize(
    ("program", "commands"),
    [
        (main, ["", "run", "inspect", "check", "convert", "ops"]),
        (conformance, ["", "test", "golden", "export", "diff", "fuzz"]),
        (driver.main, [""]),
    ],
)
def test_every_command_has_help_and_version(program, commands, capsys):
    for command in commands:
        for flag, expected in [("--help", "usage:"), ("--version", " 0.")]:
            with pytest.raises(SystemExit, match="0"):
                program([*command.split(), flag])
            assert expected in capsys.readouterr().out


def test_options_may_stand_between_positional_arguments():
    np.save("x.npy", X)
    assert main(["run", "m.circle", "--out", "in", "x.npy"]) == 0
    assert driver.main(["m.circle", "--arithmetic", "luci", "1", "in", "out"]) == 0
    assert np.fromfile("out0", np.float32).tolist() == np.maximum(X, 0).ravel().tolist()


def test_two_dashes_end_the_options():
    circle_ref.save(circle_ref.load("m.circle"), "-m.circle")
    assert main(["run", "--", "-m.circle"]) == 0


def test_run_neither_ignores_a_seed_nor_overwrites_its_input():
    np.savez("io.npz", input0=X)
    assert main(["run", "m.circle", "io.npz", "--seed", "1"]) == 2
    assert main(["run", "m.circle", "io.npz", "--out", "./io.npz"]) == 2
    assert list(np.load("io.npz")) == ["input0"]
