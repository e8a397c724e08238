"""Dumps, feeds and float data in circle-ref run."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import circle_ref
from circle_ref.cli import main

pytestmark = pytest.mark.usefixtures("empty_folder")


@pytest.fixture
def run(capsys):
    def run(words, status=0):
        assert main(["run", *words.split()]) == status
        return "".join(capsys.readouterr())

    return run


def doubling(count, size=2):
    b = circle_ref.Builder()
    x = b.input("INT8", (size,), name="x", quantization=circle_ref.affine(0.5, zero_point=1))
    for number in range(count):
        y = b.tensor("INT8", (size,), name=f"y/{number}", quantization=circle_ref.affine(1.0))
        b.operator("ADD", [x, x], [y])
        x = y
    b.outputs = [x]
    circle_ref.save(model := b.build(), "m.circle")
    return model


def test_a_dump_holds_the_inputs_and_every_result(run):
    doubling(2)
    np.save("x.npy", np.int8([3, -1]))
    run("m.circle x.npy --dump d")
    assert [np.load(f"d/{index}.npy").tolist() for index in range(3)] == [[3, -1], [2, -2], [4, -4]]
    first, second, _ = json.loads(Path("d/index.json").read_text())["tensors"]
    assert first["quantization"] == {"scale": [0.5], "zero_point": [1], "quantized_dimension": 0}
    assert (second["name"], second["type"], second["operator"]) == ("y/0", "INT8", 0)


def test_a_dump_replaces_an_earlier_one_and_nothing_else(run):
    doubling(3)
    run("m.circle --dump d")
    doubling(1)
    run("m.circle --dump d")
    assert sorted(path.name for path in Path("d").iterdir()) == ["0.npy", "1.npy", "index.json"]
    assert "it holds d/0.npy" in run("m.circle d/0.npy --dump d", status=2)
    Path("d/index.json").unlink()
    assert "is not a dump" in run("m.circle --dump d", status=2)


def test_memory_does_not_grow_with_a_dump(run):
    def peak(count):
        doubling(count, size=50_000)
        tracemalloc.start()
        run("m.circle --dump d")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    short = peak(2)
    assert peak(100) < short + 20 * 50_000


def test_float_data_for_a_quantized_model(run):
    model, x = doubling(1), np.float32([1.4, -500])
    assert circle_ref.run(model, [x], quantize_inputs=True)[0].tolist() == [3, -128]
    (y,) = circle_ref.run(model, {"x": [1.0, 2.0]}, quantize_inputs=True, dequantize_outputs=True)
    assert (y.dtype, y.tolist()) == (np.float32, [2, 4])
    with pytest.raises(circle_ref.InvalidInputError, match="holds NaN"):
        circle_ref.run(model, [x * np.nan], quantize_inputs=True)
    np.save("x.npy", x)
    x.tofile("x.raw")
    assert "--quantize-inputs" in run("m.circle x.npy", status=2)
    for file in ("x.npy", "x.raw"):
        run(f"m.circle {file} --quantize-inputs --dequantize-outputs --out y.npy")
        assert (np.load("y.npy").dtype, np.load("y.npy").tolist()) == (np.float32, [3, -128])


def test_a_feed_is_requantized_for_its_input(run):
    doubling(1)
    np.save("x.npy", np.int8([3, -1]))
    run("m.circle x.npy --feed y/0=x --steps 3 --out y.npy --dump d")
    assert np.load("y.npy").tolist() == [8, -8]
    assert np.load("d/step1/0.npy").tolist() == [5, -3]


def caching(length=2):
    b = circle_ref.Builder()
    token, past = b.input("FLOAT32", (1, 1), name="token"), b.input("FLOAT32", (1, length), name="past_0")
    longer = b.tensor("FLOAT32", (1, -1), name="new_0")
    shorter, index = b.tensor("FLOAT32", (1, 1), name="a=b"), b.tensor("INT32", (1, 1), name="index")
    b.operator("CONCATENATION", [past, token], [longer], {"axis": 1})
    b.operator("NEG", [token], [shorter])
    b.operator("CAST", [token], [index])
    b.outputs = [longer, shorter, index]
    circle_ref.save(b.build(), "m.circle")
    np.savez("in.npz", input0=np.float32([[7]]), input1=np.float32([[1, 2]]))


@pytest.mark.parametrize(
    ("length", "words", "expected"),
    [
        (-1, "--feed new_*=past_*", [1, 2, 7, 7]),
        (-1, "--feed output0=input1 --feed a=b=token", [1, 2, 7, -7]),
        (2, "--feed new_0=past_0 --sliding-window", [2, 7, 7]),
        (2, "--feed a=b=past_0 --sliding-window", [2, -7, 7]),
    ],
)
def test_a_cache_is_fed_back(run, length, words, expected):
    caching(length)
    run(f"m.circle in.npz --steps 2 --out out.npz {words}")
    assert np.load("out.npz")["output0"].tolist() == [expected]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--feed new_0=past_0", "give --steps N"),
        ("--steps 2 --feed new_0=past_0", "--sliding-window keeps the newest entries along axis 1"),
        ("--steps 2 --feed new0=past_0", "the nearest is new_0"),
        ("--steps 2 --feed new_0", "takes OUTPUT=INPUT"),
        ("--steps 2 --feed index=token", "the output is INT32"),
        ("--steps 2 --feed a=b=token --feed output1=input0", "fed twice"),
        ("--steps 2 --feed new*=past_*", "stands for"),
        ("--steps 2 --sliding-window", "is for --feed"),
        ("--steps 999999999", "at most"),
    ],
)
def test_a_bad_feed_is_named(run, words, message):
    caching()
    assert message in run(f"m.circle {words}", status=2)


def test_an_npz_file_may_use_the_names_of_the_inputs(tmp_path):
    b = circle_ref.Builder()
    b.outputs = [b.tensor("FLOAT32", (1,))]
    b.operator("SUB", [b.input("FLOAT32", (1,), name=name) for name in "ab"], b.outputs)
    circle_ref.save(b.build(), tmp_path / "m.circle")
    np.savez(tmp_path / "in.npz", b=np.float32([1]), a=np.float32([3]))
    files = [str(tmp_path / name) for name in ("m.circle", "in.npz", "out.npy")]
    assert circle_ref.cli.main(["run", *files[:2], "--out", files[2]]) == 0
    assert np.load(files[2]) == 2
