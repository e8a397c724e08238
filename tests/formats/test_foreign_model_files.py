"""Files that other programs wrote: old, odd, newer than our schema, or broken."""

import importlib
import struct

import flatbuffers
import numpy as np
import pytest
from circle_schema import circle
from model_samples import RawTable, damaged_copies, everything, generated, packed

from circle_ref import CircleError, MalformedFileError, UnsupportedError, run
from circle_ref.formats import load, save, to_bytes
from circle_ref.model import Options

TAGS = circle.BuiltinOptions.BuiltinOptions


def only_operator(data):
    (operator,) = load(data).subgraphs[0].operators
    return operator


@pytest.mark.parametrize("minor", range(4, 11))
def test_files_of_each_schema_load(minor):
    bindings = importlib.import_module(f"circle_schema.v0_{minor}.circle")
    options = generated("InstanceNormOptions", bindings, epsilon=0.25, fusedActivationFunction=1)
    quantization = generated("QuantizationParameters", bindings, scale=[0.5], zeroPoint=[3], quantizedDimension=1)
    data = packed(
        bindings,
        code={"deprecatedBuiltinCode": -2, "builtinCode": -2},
        operator={"inputs": [0, -1], "builtinOptionsType": 254, "builtinOptions": options},
        tensors=[
            generated("Tensor", bindings, shape=[1, 2], shapeSignature=[-1, 2], type=9, quantization=quantization)
        ],
    )
    model, operator = load(data), only_operator(data)
    assert (operator.name, operator.inputs, operator.outputs) == ("INSTANCE_NORM", (0, -1), None)
    assert dict(operator.options) == {"epsilon": 0.25, "fused_activation_function": "RELU"}
    tensor = model.subgraphs[0].tensors[0]
    assert (tensor.type, tensor.declared_shape, tensor.quantization.zero_point) == ("INT8", (-1, 2), (3,))
    assert load(to_bytes(model)) == model


def test_data_format_of_an_old_file_is_still_there_for_its_own_bindings():
    bindings = importlib.import_module("circle_schema.v0_6.circle")
    model = load(packed(bindings, subgraphs=[generated("SubGraph", bindings, dataFormat=1)]))
    assert model.subgraphs[0].data_format == "CHANNELS_FIRST"
    assert bindings.Model.Model.GetRootAs(to_bytes(model)).Subgraphs(0).DataFormat() == 1


def test_slot_5_of_a_subgraph_is_the_debug_index_in_tflite():
    subgraph = load(packed(identifier=b"TFL3", subgraphs=[RawTable({5: 1})])).subgraphs[0]
    assert (subgraph.data_format, subgraph.debug_metadata_index) == ("CHANNELS_LAST", 1)


def test_instance_norm_options_of_schema_0_0():
    options = generated("InstanceNormOptions", epsilon=0.25, fusedActivationFunction=3)
    data = packed(code={"deprecatedBuiltinCode": -2}, operator={"builtinOptionsType": 80, "builtinOptions": options})
    assert only_operator(data).options == Options(
        "InstanceNormOptions", epsilon=0.25, fused_activation_function="RELU6"
    )
    assert load(data).unknown_fields == ()


@pytest.mark.parametrize(("code", "table"), [(155, "UnsortedSegmentSumOptions"), (156, "ATan2Options")])
def test_tables_that_schema_0_6_renumbered(code, table):
    old = importlib.import_module("circle_schema.v0_5.circle")
    tag = getattr(old.BuiltinOptions.BuiltinOptions, table)
    data = packed(old, code={"builtinCode": code}, operator={"builtinOptionsType": tag, "builtinOptions": RawTable({})})
    assert only_operator(data).options.table == table


@pytest.mark.parametrize(
    ("byte", "wide", "name"),
    [(18, 0, "MUL"), (0, 18, "MUL"), (127, 150, "GELU"), (-2, 0, "INSTANCE_NORM"), (0, -6, "RMS_NORM"), (0, 0, "ADD")],
)
def test_the_two_operator_code_fields(byte, wide, name):
    code = only_operator(packed(code={"deprecatedBuiltinCode": byte, "builtinCode": wide}, operator={})).code
    assert (code.name, code.stored) == (name, (byte, wide))


def test_deprecated_resize_fields_survive():
    operator = {"builtinOptionsType": TAGS.ResizeBilinearOptions, "builtinOptions": RawTable({0: 5, 1: 6})}
    options = only_operator(to_bytes(load(packed(operator=operator)), "tflite")).options
    assert options.changed() == {"new_height": 5, "new_width": 6}
    assert "new_height" not in Options("ResizeBilinearOptions")


def test_unknown_codes_and_types_load_and_survive():
    model = load(packed(code={"builtinCode": 999}, operator={}, tensors=[generated("Tensor", type=99)]))
    subgraph = load(to_bytes(model, "tflite")).subgraphs[0]
    assert (subgraph.operators[0].name, subgraph.tensors[0].type) == ("UNKNOWN_999", "UNKNOWN_99")


UNKNOWN_DETAILS = generated("QuantizationParameters", detailsType=9, details=RawTable({}))
UNKNOWN_THINGS = {
    "option table UNKNOWN_200": {"operator": {"builtinOptionsType": 200, "builtinOptions": RawTable({0: 1})}},
    "field 2 of a AddOptions": {
        "operator": {"builtinOptionsType": TAGS.AddOptions, "builtinOptions": RawTable({2: 1})}
    },
    "field 11 of a Tensor": {"tensors": [RawTable({11: 1})]},
    "QuantizationDetails number 9": {"tensors": [generated("Tensor", quantization=UNKNOWN_DETAILS)]},
}


@pytest.mark.parametrize("name", UNKNOWN_THINGS)
@pytest.mark.parametrize("suffix", ["circle", "tflite", "recipe"])
def test_what_no_schema_describes_loads_but_cannot_be_saved(tmp_path, name, suffix):
    model = load(packed(**UNKNOWN_THINGS[name]))
    with pytest.raises(UnsupportedError, match=f"would lose {name}"):
        save(model, tmp_path / f"model.{suffix}")


def absolute_value(**operator):
    tensors = [generated("Tensor", shape=[1]), generated("Tensor", shape=[1])]
    operators = [generated("Operator", inputs=[0], outputs=[1], **operator)]
    subgraph = generated("SubGraph", tensors=tensors, inputs=[0], outputs=[1], operators=operators)
    return load(packed(code={"builtinCode": 101}, subgraphs=[subgraph]))


@pytest.mark.parametrize("tag", [TAGS.AbsOptions, 200])
def test_an_unknown_option_field_or_table_is_never_ignored_when_running(tag):
    x = np.float32([-2])
    assert run(absolute_value(), [x])[0].tolist() == [2]
    with pytest.raises(UnsupportedError):
        run(absolute_value(builtinOptionsType=tag, builtinOptions=RawTable({0: 1})), [x])


def test_data_after_the_flatbuffer():
    buffers = [generated("Buffer", offset=offset, size=3) for offset in (0, 1, 1024)]
    operator = {"largeCustomOptionsOffset": 1027, "largeCustomOptionsSize": 2}
    data = packed(buffers=buffers, operator=operator).ljust(1024, b"\0") + b"abcde"
    assert [buffer.data for buffer in load(data).buffers] == [None, None, b"abc"]
    assert only_operator(data).custom_options == b"de"
    with pytest.raises(MalformedFileError, match="truncated"):
        load(data[:-1])


def test_contradictions_are_refused():
    with pytest.raises(MalformedFileError, match="one set of data"):
        load(packed(buffers=[generated("Buffer", data=[1], offset=4, size=4)]))
    with pytest.raises(MalformedFileError, match="operator code 1, but the file lists 1"):
        load(packed(operator={"opcodeIndex": 1}))
    tables = {"builtinOptions": RawTable({}), "builtinOptions2": RawTable({})}
    with pytest.raises(MalformedFileError, match="two option tables"):
        load(packed(operator={"builtinOptionsType": 1, "builtinOptions2Type": 1, **tables}))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"CIR", "not a Circle or TFLite model"),
        (bytes(64), "not a Circle or TFLite model"),
        (b"version https://git-lfs\n", "not a Circle or TFLite model"),
        (b"\0\0\0\0CIR0" + bytes(64), "damaged"),
        (b"\x08\0\0\0CIR0" + bytes(64), "damaged"),
        (b"\x08\0\0\0CIR0" + struct.pack("<i", 12) + bytes(64), "points outside"),
    ],
)
def test_an_unusable_file_gets_one_line_that_names_it(tmp_path, data, cause):
    path = tmp_path / "model.circle"
    if data is not None:
        path.write_bytes(data)
    with pytest.raises(MalformedFileError, match=cause) as refusal:
        load(path)
    assert str(path) in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_every_truncation_is_refused():
    data = to_bytes(everything())
    for size in range(len(data)):
        with pytest.raises(MalformedFileError):
            load(data[:size])


def test_a_damaged_file_is_refused_or_survives_saving():
    survivors = 0
    for data in damaged_copies(to_bytes(everything()), 1000):
        try:
            model = load(data)
            written = to_bytes(model)
        except CircleError:
            continue
        assert load(written) == model
        survivors += 1
    assert survivors > 100


def repeated(builder, table, count):
    builder.StartVector(4, count, 4)
    for _ in range(count):
        builder.PrependUOffsetTRelative(table)
    return builder.EndVector()


def holding(builder, slot, offset):
    builder.StartObject(slot + 1)
    builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
    return builder.EndObject()


def many_buffers_of_the_same_bytes(builder, count):
    buffer = holding(builder, 0, builder.CreateByteVector(bytes(100_000)))
    return holding(builder, 4, repeated(builder, buffer, count))


def many_subgraphs_of_the_same_tensors(builder, count):
    subgraph = holding(builder, 0, repeated(builder, RawTable({}).Pack(builder), count))
    return holding(builder, 2, repeated(builder, subgraph, count))


@pytest.mark.parametrize("make", [many_buffers_of_the_same_bytes, many_subgraphs_of_the_same_tensors])
def test_tables_may_share_bytes_but_not_without_bound(make):
    def file_of(count):
        builder = flatbuffers.Builder()
        builder.Finish(make(builder, count), b"CIR0")
        return builder.Output()

    model = load(file_of(3))
    assert len(model.buffers or model.subgraphs) == 3
    with pytest.raises(MalformedFileError, match="same bytes"):
        load(file_of(5000))
