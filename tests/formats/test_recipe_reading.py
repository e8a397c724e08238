"""Recipes as ONE's users write them."""

from pathlib import Path

import numpy as np
import pytest
from flatbuffers import flexbuffers

import circle_ref
from circle_ref import LimitError, Limits, MalformedFileError, UnsupportedError
from circle_ref.formats.recipe import dialect, read_recipe
from circle_ref.model import IndexVector, MXQuantization, Options, Quantization, TensorMap, schema, storage
from circle_ref.seeded import Stream

ADD = """\
# Adds a constant.
operand { name: "입력" type: FLOAT32 shape { dim: 1 dim: 3 } }
operand {
  name: "bias"  # a comment with a " in it
  type: FLOAT32
  shape { dim: 3 }
  filler { tag: "explicit" arg: "1.5" arg: "-2" arg: "0.25f" }
}
operand { name: "sum#1" type: FLOAT32 shape { dim: 1 dim: 3 } }
operation {
  type: "Add"
  add_options { activation: RELU }
  input: "입력"
  input: "bias"
  output: "sum#1"
}
input: "입력"
output: "sum#1"
"""


def operator_of(fields):
    return read_recipe(f"operation {{ {fields} }}").subgraphs[0].operators[0]


def tensor_of(fields):
    return read_recipe(f'operand {{ name: "c" type: FLOAT32 {fields} }}').subgraphs[0].tensors[0]


def constant_of(type, shape, tag, arguments, more=""):
    filler = f'filler {{ tag: "{tag}" arg: {arguments} }}'
    model = read_recipe(f'operand {{ name: "c" type: {type} shape {{ dim: {shape} }} {filler} {more} }}')
    tensor = model.subgraphs[0].tensors[0]
    return storage.decode(tensor, model.buffers[tensor.buffer].data)


def test_the_example_in_the_manual_runs():
    page = (Path(__file__).parents[2] / "docs" / "recipe-files.md").read_text(encoding="utf-8")
    (y,) = circle_ref.run(read_recipe(page.split("```")[1]), [np.float32([[1, 1, 1]])])
    assert y.tolist() == [[2.5, 0, 1.25]]


def test_a_file_or_its_folder_loads(tmp_path):
    (tmp_path / "test.recipe").write_text(ADD, encoding="utf-8")
    model = circle_ref.load(tmp_path)
    assert model == circle_ref.load(tmp_path / "test.recipe")
    assert model.path == tmp_path / "test.recipe"
    (main,) = model.subgraphs
    assert (main.name, main.inputs, main.outputs, main.operators[0].inputs) == ("main", (0,), (2,), (0, 1))
    assert main.operators[0].options == Options("AddOptions", fused_activation_function="RELU")
    assert model.data_of(main.tensors[1]) == np.float32([1.5, -2, 0.25]).tobytes()


@pytest.mark.parametrize(
    "text",
    [
        ADD.replace("\n", "\r\n"),
        ADD.replace("\n", "\r"),
        "\ufeff" + ADD,
        ADD.rstrip() + " # no newline",
        ADD.replace("  ", "\t"),
        ADD.replace(" {", ": {"),
        ADD.replace("{", "<").replace("}", ">"),
        ADD.replace('"', "'"),
        ADD.replace("dim: 1 dim: 3", "dim: [1, 0x3]"),
        ADD.replace("dim: 1 dim: 3", "dim: 1, dim: 3;"),
        ADD.replace("shape { dim: 3 }", "shape: [3]"),
        ADD.replace('input: "bias"', r'input: "b\151" "\x61\u0073"'),
        ADD.replace('input: "bias"', "input: 1"),
        ADD.replace("RELU", "1"),
        ADD.replace('"Add"', '"ADD"')
        .replace("add_options { ", "AddOptions { fused_")
        .replace("tion:", "tion_function:"),
    ],
)
def test_other_spellings_give_the_same_model(tmp_path, text):
    (tmp_path / "a.recipe").write_bytes(text.encode())
    assert circle_ref.load(tmp_path / "a.recipe") == read_recipe(ADD)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  shape { dim: 3", "  shap { dim: 3", "line 6: unknown operand field 'shap'; .* 'shape'"),
        ('"Add"', '"Addd"', "line 11: unknown operator 'Addd'; .* 'Add'"),
        ('  type: "Add"', '  typ: "Add"', "line 11: unknown field 'typ'; .* 'type'"),
        ("add_options", "add_option", "line 12: unknown .* 'add_option'; .* 'add_options'"),
        ("activation", "activaton", "line 12: unknown AddOptions field 'activaton'; .* 'activation'"),
        ("RELU", "relu6", "line 12: unknown ActivationFunctionType 'relu6'; .* 'RELU6'"),
        ('input: "bias"', 'input: "bais"', "line 14: unknown operand 'bais'; .* 'bias'"),
        ("\noutput", "\nouput", "line 18: unknown recipe field 'ouput'; .* 'output'"),
        ("explicit", "explict", "line 7: unknown filler 'explict'; .* 'explicit'"),
        ("add_options", "mul_options", "line 12: mul_options does not belong to Add"),
        ("activation: RELU", "activation: RELU activation: NONE", "line 12: activation takes one value"),
        ("activation: RELU", "activation: RELU fused_activation_function: NONE", "line 12: .* both are given"),
        ('name: "sum#1"', 'name: "bias"', "line 14: operands 1 and 2 are both named 'bias'"),
        ('"1.5"', '"1,5"', "line 7: .* must be a number, not '1,5'"),
        ('"1.5"', "1.5", "line 7: arg takes a string in quotes"),
        ('"Add"', "“Add”", "line 11: expected a value, but found '“'"),
        ('"Add"', '"Add', "line 11: a string is not closed"),
        ('"Add"', r'"A\dd"', "line 11: .* is not an escape"),
        ("  type: FLOAT32\n", "\n", "line 3: the operand has no type"),
        ("dim: 3 }\n", "dim: 3.5 }\n", "line 6: shape must be an integer"),
        ("dim: 3 }\n", "dim: 3000000000 }\n", "line 6: shape must be from"),
        ("}\ninput", "input", "line 10: the message that starts here has no closing }"),
        (ADD, "# nothing\n", "empty"),
    ],
)
def test_a_mistake_is_reported_with_its_line(old, new, message):
    assert old in ADD
    with pytest.raises(MalformedFileError, match=message):
        read_recipe(ADD.replace(old, new))


def test_another_encoding_is_named_as_the_cause(tmp_path):
    (tmp_path / "a.recipe").write_text(ADD, encoding="euc-kr")
    with pytest.raises(MalformedFileError, match=r"a\.recipe, line 2: it is not UTF-8"):
        circle_ref.load(tmp_path / "a.recipe")


def test_a_newer_version_is_refused_before_its_fields():
    with pytest.raises(UnsupportedError, match="version 2"):
        read_recipe("new_field: 1 version: 2")


@pytest.mark.parametrize(
    "text",
    [
        "a {" * 100_000,
        "a: [{" * 100_000,
        'operand { name: "c" type: INT8 shape: [1000000, 1000000] filler { tag: "explicit" } }',
        'operand { name: "c" type: INT8 shape: [1000000000] filler { tag: "constant" arg: "1" } }',
        f'operand {{ name: "c" type: STRING shape: [1000000] filler {{ tag: "constant" arg: "{"x" * 5000}" }} }}',
        "buffer_count: 4000000000",
    ],
    ids=range(6),
)
def test_a_short_text_cannot_ask_for_much(text):
    with pytest.raises(LimitError):
        read_recipe(text)


def test_nesting_is_settable(tmp_path):
    (tmp_path / "a.recipe").write_text(ADD, encoding="utf-8")
    with pytest.raises(LimitError, match="line 2: messages are nested deeper than the limit of 1"):
        circle_ref.load(tmp_path / "a.recipe", limits=Limits(nesting=1))


def test_every_operator_has_both_of_its_names():
    for name in schema.operator_codes().keys() - {"CUSTOM"}:
        assert operator_of(f'type: "{name}"').name == operator_of(f'type: "{dialect.type_name(name)}"').name == name


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ('type: "Conv2D"', Options("Conv2DOptions", padding="VALID", stride_w=1, stride_h=1)),
        (
            'type: "MaxPool2D" maxpool2d_options { padding: SAME filter_width: 2 }',
            Options("Pool2DOptions", stride_w=1, stride_h=1, filter_width=2, filter_height=1),
        ),
        ('type: "ArgMax" argmax_options {}', Options("ArgMaxOptions", output_type="INT64")),
        ('type: "LeakyRelu"', Options("LeakyReluOptions", alpha=0.2)),
        ('type: "RmsNorm"', Options("RmsNormOptions", epsilon=1e-6)),
        ('type: "Softmax"', Options("SoftmaxOptions", beta=0)),
        ('type: "L2Normalize" l2norm_options {}', Options("L2NormOptions")),
        ('type: "Squeeze" squeeze_options { squeeze_dim: -1 }', Options("SqueezeOptions", squeeze_dims=[-1])),
        ('type: "BatchMatMul" batch_matmul_options { adj_y: true }', Options("BatchMatMulOptions", adjoint_rhs=True)),
        (
            'type: "BatchMatMul" batch_matmul_options { adjoint_rhs: t }',
            Options("BatchMatMulOptions", adjoint_rhs=True),
        ),
        ('type: "RoPE" rope_options { mode: 1 }', Options("RoPEOptions", mode="GPT_J")),
        ('type: "Reshape"', None),
        ('type: "Reshape" reshape_options {}', Options("ReshapeOptions", new_shape=())),
        ('type: "Abs"', Options("AbsOptions")),
        ('type: "Dequantize" dequantize_options {}', None),
        ('type: "ReLU" abs_options {}', None),
        ('type: "Gather" gather_options { batch_dims: 1 }', Options("GatherOptions", batch_dims=1)),
        ('type: "CONV_3D" conv3d_options { stride_d: 2 }', Options("Conv3DOptions", stride_d=2)),
    ],
)
def test_options_and_their_defaults(fields, options):
    assert operator_of(fields).options == options


@pytest.mark.parametrize(
    ("fields", "keys"),
    [
        ('"AddV2"', {"T": 0}),
        ('"All" all_options { keep_dims: true }', {"keep_dims": True, "Tidx": 2}),
        ('"BatchMatMulV2" batch_matmul_options { adj_y: true }', {"adj_x": False, "adj_y": True, "T": 0}),
        ('"BroadcastTo"', {"T": 0, "Tidx": 2}),
        ('"MatMul" matmul_options { transpose_a: true }', {"transpose_a": True, "transpose_b": False, "T": 0}),
        ('"MatrixBandPart"', {"T": 0, "Tindex": 4}),
        (
            '"MaxPoolWithArgmax" max_pool_with_argmax_options { filter_width: 2 stride_h: 3 }',
            {"ksize": [1, 2, 1, 1], "strides": [1, 1, 3, 1], "padding": "VALID", "Targmax": 4, "T": 0}
            | {"include_batch_in_index": False},
        ),
    ],
)
def test_custom_operators(fields, keys):
    operator = operator_of(f'type: "Custom" custom_code: {fields}')
    assert (operator.name, operator.options, flexbuffers.Loads(operator.custom_options)) == ("CUSTOM", None, keys)


def test_a_code_is_listed_once_at_its_highest_version():
    model = read_recipe(
        'operation { type: "Mul" } operation { type: "Add" } graph { operation { type: "Mul" version: 3 } }'
    )
    assert [(code.name, code.version) for code in model.operator_codes] == [("ADD", 1), ("MUL", 3)]
    assert model.subgraphs[0].operators[0].code.version == 3


def test_graphs_signatures_and_absent_operands():
    model = read_recipe("""
        operand { name: "x" type: INT32 }
        graph {
          operand { name: "y" type: INT32 } operand { name: "x" type: INT32 }
          operation { type: "Abs" input: ["x", ""] output: "y" }
        }
        signature_def {
          signature_key: "go" subgraph_index: 1 inputs { name: "a" tensor: "x" } outputs { name: "b" tensor_index: 0 }
        }""")
    assert (model.subgraphs[1].name, model.subgraphs[1].operators[0].inputs) == ("sub_1", (1, -1))
    (signature,) = model.signature_defs
    assert (signature.inputs, signature.outputs) == ((TensorMap("a", 1),), (TensorMap("b", 0),))


def test_operand_fields():
    assert (tensor_of("").shape, tensor_of("shape {}").shape) == (None, ())
    assert tensor_of("shape_signature { dim: -1 }").shape_signature == (-1,)
    assert tensor_of("quant { min: -1 max: 2e0 }").quantization == Quantization((), (), 0, (-1.0,), (2.0,))
    assert tensor_of("mx_quant { axis: 2 }").quantization == Quantization(details=MXQuantization(2))
    level = "dim_metadata { format: SPARSE_CSR array_segments { dim: [0, 2] type: UINT8VEC } array_indices {} }"
    sparsity = tensor_of(f"sparsity {{ traversal_order {{ dim: 0 }} {level} }}").sparsity
    assert (sparsity.traversal_order, sparsity.block_map) == ((0,), ())
    assert sparsity.dim_metadata[0].array_segments == IndexVector((0, 2), "Uint8Vector")
    assert sparsity.dim_metadata[0].array_indices is None


def test_ext_offset_stores_constants_after_the_flatbuffer():
    assert [read_recipe(ADD + more).buffers[1].appended for more in ("", "ext_offset: true")] == [False, True]


@pytest.mark.parametrize(
    ("type", "shape", "tag", "arguments", "values"),
    [
        ("INT32", [4], "explicit", ["1", "-2.0"], [1, -2, 0, 0]),
        ("INT64", [1], "explicit", ["9007199254740993", "5"], [9007199254740993]),
        ("UINT8", [], "explicit", ["010"], 10),
        ("INT4", [5], "explicit", ["1", "-1", "7", "-8", "3"], [1, -1, 7, -8, 3]),
        ("BOOL", [4], "explicit", ["T", "f", "TRUE", "0"], [True, False, True, False]),
        ("STRING", [3], "explicit", ["a", "é"], [b"a", "é".encode(), b""]),
        ("FLOAT16", [2], "explicit", ["0.1", "1e9"], [0.0999755859375, np.inf]),
        ("INT16", [2, 1], "constant", ["7", "8"], [[7], [7]]),
        ("INT8", [2], "gaussian", ["-2.9", "0"], [-2, -2]),
        ("UINT4", [2], "gaussian", ["100", "1"], [15, 15]),
        ("INT32", [1], "gaussian", ["1e30", "1"], [2**31 - 1]),
        ("INT16", [2], "hex", ["0100", "ffff"], [1, -1]),
    ],
)
def test_fillers(type, shape, tag, arguments, values):
    assert constant_of(type, shape, tag, arguments).tolist() == values


@pytest.mark.parametrize(("type", "argument"), [("UINT8", "256"), ("INT4", "8"), ("INT32", "1.5"), ("BOOL", "yes")])
def test_a_value_that_the_type_cannot_hold_is_refused(type, argument):
    with pytest.raises(MalformedFileError, match=f"line 1: an arg of type {type} must be .* not '{argument}'"):
        constant_of(type, [1], "explicit", [argument])


def test_gaussian_comes_from_the_documented_seed():
    values = constant_of("FLOAT32", [100, 100], "gaussian", ["3", "2"])
    assert np.array_equal(values.ravel(), Stream("0/c").normal([10_000], 3, 2).astype(np.float32))
    assert (values.mean(), values.std()) == pytest.approx((3, 2), abs=0.1)


def test_make_sparse_keeps_the_values_that_are_not_zero():
    filler = 'filler { tag: "explicit" arg: ["0", "2", "0", "3", "0", "4"] }'
    model = read_recipe(f'operand {{ name: "c" type: FLOAT32 shape: [2, 3] {filler} make_sparse: true }}')
    rows, columns = model.subgraphs[0].tensors[0].sparsity.dim_metadata
    assert (rows.dense_size, columns.array_segments.values, columns.array_indices.values) == (2, (0, 1, 3), (1, 0, 2))
    assert model.buffers[1].data == np.float32([2, 3, 4]).tobytes()
