"""Nothing is lost between a model and a .circle or .tflite file."""

import mmap
from dataclasses import replace

import numpy as np
import pytest
from circle_schema import circle
from model_samples import CIRCLE_ONLY, TFLITE_ONLY, changed_options, everything, with_operator, with_tensor

from circle_conformance.cases.bindings import differences_from_bindings
from circle_conformance.cases.roundtrip import assert_round_trip
from circle_ref import Builder, InvalidInputError, InvalidModelError, UnsupportedError
from circle_ref.formats import load, save, to_bytes
from circle_ref.formats.flatbuffer import writer
from circle_ref.model import Buffer, Model, Options, Quantization, Subgraph, Tensor, schema

FORMATS = ["circle", "tflite"]


def test_every_field_survives():
    assert_round_trip(everything())


def test_converting_there_and_back_gives_the_same_bytes():
    original = to_bytes(everything())
    assert to_bytes(load(to_bytes(load(original), "tflite"))) == original


@pytest.mark.parametrize("table", schema.option_tables())
def test_option_table_survives_and_is_read_alike_by_the_bindings(table):
    options = changed_options(table)
    assert options.changed().keys() == options.keys()
    assert_round_trip(with_operator("ADD", options))
    assert_round_trip(with_operator("ADD", Options(table)))


def test_every_code_and_type_survives():
    for name in schema.operator_codes():
        assert_round_trip(with_operator(name))
    for name in schema.enum_numbers("TensorType"):
        assert_round_trip(with_tensor(type=name))


@pytest.mark.parametrize(
    ("written", "other"),
    [
        (with_tensor(shape=()), with_tensor(shape=None)),
        (with_tensor(type="INT8"), with_tensor(type="UINT8")),
        (with_tensor(b"ab"), with_tensor(b"ac")),
        (with_tensor(name="a"), with_tensor(name="b")),
        (with_tensor(quantization=Quantization((0.0,))), with_tensor(quantization=Quantization((-0.0,)))),
        (with_operator("ADD"), with_operator("SUB")),
        (with_operator("ADD", Options("MulOptions")), with_operator("ADD", Options("DivOptions"))),
        (with_operator("ADD", Options("GatherOptions", axis=1)), with_operator("ADD", Options("GatherOptions"))),
        (Model(), Model((Subgraph(),))),
    ],
)
def test_the_comparison_with_the_bindings_can_fail(written, other):
    assert written != other
    assert differences_from_bindings(other, to_bytes(written))


@pytest.mark.parametrize(
    ("name", "model", "format"),
    [(*each, "tflite") for each in CIRCLE_ONLY.items()] + [(*each, "circle") for each in TFLITE_ONLY.items()],
)
def test_what_a_format_cannot_hold_is_refused_by_name(name, model, format):
    assert_round_trip(model)
    with pytest.raises(UnsupportedError, match=rf"a \.{format} file cannot hold .*{name}"):
        to_bytes(model, format)


def test_a_value_too_wide_for_its_field_is_refused():
    with pytest.raises(InvalidModelError, match="shape of Tensor"):
        to_bytes(with_tensor(shape=(2**31,)))


@pytest.mark.parametrize(
    "model", [Model(), Model(buffers=(), absent=frozenset({"buffers", "subgraphs", "operator_codes"}))]
)
def test_empty_and_absent_vectors_of_the_model_stay_apart(model):
    assert_round_trip(model)


def test_header_fields():
    def header(model, format):
        data = to_bytes(model, format)
        return data[4:8], circle.Model.Model.GetRootAs(data).Version()

    assert header(Model(), "circle") == (b"CIR0", 0)
    assert header(Model(), "tflite") == (b"TFL3", 3)
    assert header(load(to_bytes(Model(version=3))), "circle") == (b"CIR0", 3)


@pytest.mark.parametrize(("name", "stored"), [("MUL", (18, 18)), ("GELU", (127, 150)), ("RMS_NORM", (-6, -6))])
def test_both_operator_code_fields_are_written(name, stored):
    code = circle.Model.Model.GetRootAs(to_bytes(with_operator(name))).OperatorCodes(0)
    assert (code.DeprecatedBuiltinCode(), code.BuiltinCode()) == stored


@pytest.mark.parametrize("appended", [False, True])
@pytest.mark.parametrize("name_length", range(0, 20, 3))
def test_constants_start_on_multiples_of_16_whatever_the_size_of_the_tables(appended, name_length):
    constants = [b"\xf1", b"\xf2" * 3, b"\xf3" * 17]
    model = Model(buffers=tuple(Buffer(each, appended) for each in constants), description="x" * name_length)
    data = to_bytes(model)
    assert [data.rindex(each) % 16 for each in constants] == [0, 0, 0]
    assert [(buffer.data, buffer.appended) for buffer in load(data).buffers] == [(each, appended) for each in constants]


def test_shared_weights_are_written_once():
    weights = bytes(range(256))
    subgraph = Subgraph((Tensor(buffer=1), Tensor(buffer=1)))
    assert to_bytes(Model((subgraph, subgraph), (Buffer(), Buffer(weights)))).count(weights) == 1


def test_data_moves_after_the_flatbuffer_when_it_would_not_fit(monkeypatch):
    monkeypatch.setattr(writer, "MAX_FLATBUFFER_BYTES", 1000)
    model = replace(with_operator("CUSTOM", custom_options=b"c" * 600), buffers=(Buffer(), Buffer(b"w" * 600)))
    assert_round_trip(model)
    read_back = load(to_bytes(model))
    assert [buffer.appended for buffer in read_back.buffers] == [False, True]
    assert read_back.subgraphs[0].operators[0].custom_options_appended
    with pytest.raises(UnsupportedError, match="2 GB"):
        to_bytes(Model(description="x" * 1000))


@pytest.mark.parametrize("format", FORMATS)
def test_save_takes_the_format_from_the_suffix(tmp_path, format):
    path = tmp_path / f"模型.{format.upper()}"
    save(everything(), path)
    assert path.read_bytes() == to_bytes(everything(), format)
    assert load(str(path)).path == path


def test_load_takes_the_format_from_the_contents(tmp_path):
    model = with_tensor(type="UINT4")
    (tmp_path / "model.circle").write_bytes(to_bytes(model, "tflite"))
    assert load(tmp_path / "model.circle") == model


def test_a_refused_save_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(b"old")
    with pytest.raises(UnsupportedError):
        save(with_operator("RMS_NORM"), path)
    with pytest.raises(InvalidInputError, match=r"\.circle, \.tflite or \.recipe"):
        save(Model(), tmp_path / "model.onnx")
    assert [(each, each.read_bytes()) for each in tmp_path.iterdir()] == [(path, b"old")]


def test_a_large_file_is_mapped_and_can_be_saved_over(tmp_path):
    weights = np.arange(2**22, dtype=np.int32).tobytes()
    path = tmp_path / "large.circle"
    save(with_tensor(weights), path)
    model = load(path)
    assert isinstance(model.buffers[1].data.obj, mmap.mmap)
    save(replace(model, description="moves the data" * 9), path)
    assert bytes(model.buffers[1].data) == bytes(load(path).buffers[1].data) == weights


def test_changing_a_bytearray_after_loading_does_not_change_the_model():
    model = with_tensor(b"w" * 2**17)
    data = bytearray(to_bytes(model))
    loaded = load(data)
    data[-1] = 0
    assert loaded == model


@pytest.mark.parametrize("misalignment", [0, 4, 12])
def test_constants_can_be_written_unaligned(misalignment):
    b = Builder()
    b.constant(np.frombuffer(b"the constant", np.uint8))
    data = to_bytes(replace(b.build(), misalignment=misalignment))
    assert data.index(b"the constant") % 16 == misalignment
    assert load(data) == b.build()
