"""Kernels that users register, and the decoding of their options."""

import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from flatbuffers import flexbuffers

import circle_ref
from circle_conformance.cases.reference import Reference
from circle_recipes.graph import Call, Case
from circle_ref import custom_kernel
from circle_ref.dispatch import lookup
from circle_ref.formats.flexbuffer import decode_map

X = np.array([-2, 0.5, 8], np.float32)


@pytest.fixture(autouse=True)
def no_registrations(monkeypatch):
    monkeypatch.setattr(lookup, "_USER_KERNELS", {})
    lookup._load_entry_points.cache_clear()


def encoded(**options):
    return bytes(flexbuffers.Dumps(options))


def model_of(name, options=None, outputs=("FLOAT32",), absent=0):
    builder = circle_ref.Builder()
    x = builder.input("FLOAT32", [3])
    builder.outputs = [builder.tensor(type, [3]) for type in outputs]
    builder.operator("CUSTOM", [x] + [None] * absent, builder.outputs, custom_code=name, custom_options=options)
    return builder.build()


def result_of(name, options=None, **layout):
    return circle_ref.run(model_of(name, options, **layout), [X])[0].tolist()


def test_unknown_operator_survives_saving_and_says_how_to_register(tmp_path):
    circle_ref.save(model_of("Mine", b"\x01raw"), tmp_path / "m.circle")
    model = circle_ref.load(tmp_path / "m.circle")
    operator = model.subgraphs[0].operators[0]
    assert (operator.code.custom_code, operator.custom_options) == ("Mine", b"\x01raw")
    with pytest.raises(circle_ref.UnsupportedError, match=r"custom_kernel\('Mine'\).*circle_ref\.kernels"):
        circle_ref.run(model, [X])


def test_operator_without_a_name():
    with pytest.raises(circle_ref.UnsupportedError, match="no name"):
        result_of(None)


def test_the_example_in_the_docs():
    page = (Path(__file__).parents[1] / "docs/custom-operators.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert result_of("LeakyClip", encoded(slope=0.25, T=0)) == [-0.5, 0.5, 6]


@pytest.mark.parametrize(
    "function",
    [lambda x, factor=1: x * factor, lambda x, *, factor: x * factor, lambda *xs, **all: xs[0] * all["factor"]],
)
def test_ways_to_take_an_option(function):
    assert custom_kernel("Mine")(function) is function
    assert result_of("Mine", encoded(factor=3, x=0, outputs=1)) == [-6, 1.5, 24]


def test_raw_options_are_not_decoded():
    custom_kernel("Mine")(lambda x, custom_options: x + struct.unpack("<i", custom_options)[0])
    assert result_of("Mine", struct.pack("<i", 2)) == [0, 2.5, 10]


def test_absent_operand_is_none():
    custom_kernel("Mine")(lambda x, bias: x if bias is None else x + bias)
    assert result_of("Mine", absent=1) == X.tolist()


@pytest.mark.parametrize("name", ["Mine", "Erf"])
def test_later_registration_replaces(name):
    custom_kernel(name)(lambda x: x)
    custom_kernel(name)(lambda x: -x)
    assert result_of(name) == (-X).tolist()


def test_call_target():
    custom_kernel("my.scale")(lambda x, factor, backend_config: x * factor + float(backend_config))
    builder = circle_ref.Builder()
    x, builder.outputs = builder.input("FLOAT32", [3]), [builder.tensor("FLOAT32", [3])]
    options = {"call_target_name": "my.scale", "custom_attributes": encoded(factor=2), "backend_config": "1"}
    builder.operator("STABLEHLO_CUSTOM_CALL", [x], builder.outputs, options)
    assert circle_ref.run(builder.build(), [X])[0].tolist() == [-3, 2, 17]


def test_results_of_several_types():
    custom_kernel("Mine")(lambda x: (x.astype(np.float64) / 3, x > 0, np.array([b"a", b"", b"bc"]), x * 1j))
    model = model_of("Mine", outputs=["FLOAT16", "BOOL", "STRING", "COMPLEX128"])
    third, positive, text, turned = circle_ref.run(model, [X])
    assert (third.dtype, text.dtype, turned.dtype) == (np.float16, object, np.complex128)
    assert third.tolist() == (X / 3).astype(np.float16).tolist()
    assert (positive.tolist(), text.tolist()) == ([False, True, True], [b"a", b"", b"bc"])


def test_quantized_tensors_go_through_real_numbers():
    custom_kernel("Mine")(lambda x: x * x)
    builder = circle_ref.Builder()
    x = builder.input("INT8", [3], quantization=circle_ref.affine(0.5, 1))
    builder.outputs = [builder.tensor("INT8", [3], quantization=circle_ref.affine(0.25, -100))]
    builder.operator("CUSTOM", [x], builder.outputs, custom_code="Mine")
    assert circle_ref.run(builder.build(), [np.array([-3, 2, 100], np.int8)])[0].tolist() == [-84, -99, 127]


def test_the_function_keeps_its_own_array():
    total = np.zeros(3, np.float32)
    custom_kernel("Mine")(lambda x: np.add(total, x, out=total))
    assert [result_of("Mine"), result_of("Mine")] == [X.tolist(), (2 * X).tolist()]


def test_tolerance_reaches_the_comparison():
    custom_kernel("Mine", rtol=0.25, atol=1)(lambda x: x)
    reference = Reference(Case("mine", model_of("Mine"), (Call((X,)),)))
    assert reference.bounds()[0][0].tolist() == [1.5, 1.125, 3]


@pytest.mark.parametrize(
    ("function", "output", "message"),
    [
        (lambda x: x.argsort(), "INT32", "'Mine' gave int64, but tensor 'tensor1' needs int32"),
        (lambda x: x.astype(np.int32), "FLOAT32", "needs floats"),
        (lambda x: x * 1j, "FLOAT32", "needs floats"),
        (lambda x: x, "COMPLEX64", "needs complex numbers"),
        (lambda x: x.astype(str), "STRING", "needs bytes"),
        (lambda x: {"y": x}, "FLOAT32", "gave a dict, not a NumPy array"),
        (lambda _: None, "FLOAT32", "gave 0 results for 1 outputs"),
        (lambda x: (x, x), "FLOAT32", "gave 2 results for 1 outputs"),
        (lambda: X, "FLOAT32", "do not fit the kernel for 'Mine': too many positional"),
        (lambda x, *, factor: x * factor, "FLOAT32", "missing a required .*argument: 'factor'"),
    ],
)
def test_function_that_does_not_fit(function, output, message):
    custom_kernel("Mine")(function)
    with pytest.raises(circle_ref.InvalidModelError, match=message):
        result_of("Mine", outputs=[output])


@pytest.mark.parametrize(
    ("function", "cause"), [(lambda x: x[7], IndexError), (lambda x: x.fill(0), ValueError), (lambda x: x(), TypeError)]
)
def test_exception_names_the_kernel_and_keeps_its_cause(function, cause):
    custom_kernel("Mine")(function)
    with pytest.raises(circle_ref.UnsupportedError, match=f"operator 0.*'Mine' raised {cause.__name__}") as raised:
        result_of("Mine")
    assert isinstance(raised.value.__cause__, cause)


def test_our_errors_pass_through():
    @custom_kernel("Mine")
    def refuse(_):
        raise circle_ref.UndefinedResultError("x is negative")

    with pytest.raises(circle_ref.UndefinedResultError, match=r"operator 0.*: x is negative"):
        result_of("Mine")


@pytest.mark.parametrize("arguments", [{"name": abs}, {"name": ""}, {"name": "Mine", "rtol": -1}])
def test_misused_decorator(arguments):
    with pytest.raises(circle_ref.InvalidInputError):
        custom_kernel(**arguments)


def install(folder, module, source):
    """Lay a package out as an installer would."""
    (folder / f"{module}.py").write_text(source)
    info = folder / f"{module}-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[circle_ref.kernels]\nkernels = {module}\n")


PLUGIN = "import circle_ref\nfor name in ('Mine', 'Other', 'Erf'): circle_ref.custom_kernel(name)(lambda x: 2 * x)"


def test_entry_points_load_late_and_only_add_names(tmp_path, monkeypatch):
    install(tmp_path, "late_kernels", PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    custom_kernel("Other")(lambda x: -x)
    before = result_of("Erf"), result_of("Other")
    assert "late_kernels" not in sys.modules
    assert result_of("Mine") == (2 * X).tolist()
    assert (result_of("Erf"), result_of("Other")) == before


STOCK_PLUGIN = "import circle_ref\ncircle_ref.custom_kernel('MaxUnpooling2D')(lambda x, *_: 2 * x)"


def test_a_users_kernel_wins_over_that_of_a_stock_runtime(tmp_path, monkeypatch):
    install(tmp_path, "stock_kernels", STOCK_PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    assert result_of("MaxUnpooling2D") == (2 * X).tolist()
    custom_kernel("MaxUnpooling2D")(lambda x: -x)
    assert result_of("MaxUnpooling2D") == (-X).tolist()


@pytest.mark.parametrize("words", [["test"], ["export", "out"], ["golden", "check"]])
def test_the_suite_keeps_the_shipped_kernel(tmp_path, words):
    install(tmp_path, "stock_kernels", STOCK_PLUGIN)
    command = [sys.executable, "-m", "circle_conformance", *words, "--op", "CUSTOM.MaxUnpooling2D"]
    search_path = os.pathsep.join([str(tmp_path), *sys.path])
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": search_path}, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", lookup.COMPILED)
def test_compiled_code_asks_for_the_model_from_before_compilation(name):
    with pytest.raises(circle_ref.UnsupportedError, match=f"'{name}'.*the model from before compilation is needed"):
        result_of(name, b"\x7fELF")
    custom_kernel(name)(lambda x: -x)
    assert result_of(name, b"\x7fELF") == (-X).tolist()


def test_mediapipes_indices():
    """The suite has no case for them, because XNNPACK encodes them in another way."""
    builder = circle_ref.Builder()
    x = builder.input("FLOAT32", [1, 2, 6, 1])
    builder.outputs = [builder.tensor("FLOAT32", [1, 1, 2, 1]) for _ in range(2)]
    options = struct.pack("<10i", 1, 3, 2, 3, 2, 0, 0, 0, 0, 0)
    builder.operator("CUSTOM", [x], builder.outputs, custom_code="MaxPoolingWithArgmax2D", custom_options=options)
    rows = np.array([[1, 2, 3, 0, 0, 7], [4, 9, 5, 7, 0, 0]], np.float32)
    maxima, indices = circle_ref.run(builder.build(), [rows.reshape(1, 2, 6, 1)])
    assert (maxima.ravel().tolist(), indices.ravel().tolist()) == ([9, 7], np.float32([4.1, 2.1]).tolist())


def test_broken_entry_point(tmp_path, monkeypatch):
    install(tmp_path, "broken_kernels", "import no_such_module")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(circle_ref.UnsupportedError, match=r"broken_kernels.*failed to load.*no_such_module"):
        result_of("Mine")


def test_the_command_finds_an_entry_point(tmp_path):
    install(tmp_path, "command_kernels", PLUGIN)
    circle_ref.save(model_of("Mine"), tmp_path / "m.circle")
    np.save(tmp_path / "x.npy", X)
    command = [sys.executable, "-m", "circle_ref", "run", "m.circle", "x.npy", "--out", "y.npy"]
    search_path = os.pathsep.join([str(tmp_path), *sys.path])
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": search_path}, check=True)
    assert np.load(tmp_path / "y.npy").tolist() == (2 * X).tolist()


def every_kind_of_value():
    builder = flexbuffers.Builder(share_strings=True)
    with builder.Map():
        builder.Add("plain", [None, True, -3, 2**40, 0.1, "é", "é", b"\0\xff", {"inner": []}])
        builder.UInt("unsigned", 2**64 - 1)
        builder.IndirectInt("far integer", -300)
        builder.IndirectUInt("far unsigned", 200)
        builder.IndirectFloat("far float", 0.5)
        builder.TypedVectorFromElements("integers", [1, -70000])
        builder.TypedVectorFromElements("flags", [True, False])
        builder.TypedVectorFromElements("texts", ["a", "bc"])
        builder.FixedTypedVectorFromElements("triple", [0.5, 1.5, 2.5])
    return bytes(builder.Finish())


def test_decoding_agrees_with_flatbuffers():
    assert repr(decode_map(every_kind_of_value(), "options")) == repr(flexbuffers.Loads(every_kind_of_value()))


def test_damaged_options_decode_or_raise_our_error():
    data, refusals = every_kind_of_value(), 0
    changed = [data[:at] + bytes([byte]) + data[at + 1 :] for at in range(len(data)) for byte in (0, 40, 255)]
    for damaged in changed + [data[:at] for at in range(len(data))]:
        try:
            decode_map(damaged, "options")
        except (circle_ref.MalformedFileError, circle_ref.LimitError):
            refusals += 1
    assert refusals > len(data)


VECTOR = flexbuffers.Type.VECTOR << 2


def doubling(levels):
    """Vectors that each hold the one before them twice."""
    first = bytes([0, 0, 0, 0, 0])
    return first + bytes([2, 5, 6, VECTOR, VECTOR]) * levels + bytes([4, VECTOR, 1])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        (b"\x01", circle_ref.MalformedFileError, "outside the 1 bytes"),
        (bytes(flexbuffers.Dumps([1])), circle_ref.MalformedFileError, "root is not a map"),
        (b"\xff" * 8 + bytes([0, VECTOR | 3, 1]), circle_ref.MalformedFileError, "outside"),
        (encoded(a=1, b=2).replace(b"b", b"a"), circle_ref.MalformedFileError, "distinct key"),
        (bytes([1, 0, VECTOR, 2, VECTOR, 1]), circle_ref.LimitError, "nested more than 64 deep"),
        (doubling(60), circle_ref.LimitError, "repeat their parts too often"),
    ],
)
def test_hostile_options(options, error, message):
    custom_kernel("Mine")(lambda x, factor=1: x * factor)
    with pytest.raises(error, match=f"operator 0.*{message}"):
        result_of("Mine", options)
