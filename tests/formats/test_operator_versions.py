from dataclasses import replace

import pytest

from circle_conformance.cases.roundtrip import assert_round_trip
from circle_ref import Builder, affine, load
from circle_ref.formats import to_bytes
from circle_ref.formats.recipe import read_recipe
from circle_ref.model import Model, OperatorCode, Subgraph, Tensor, schema
from circle_ref.model.versions import FEATURES

PER_CHANNEL = {"type": "INT8", "shape": (2, 2), "quantization": affine([1, 2])}


def model_of(name, *operands, options=None, **fields):
    b = Builder()
    tensors = [b.tensor(**({"type": each, "shape": (2, 2)} if isinstance(each, str) else each)) for each in operands]
    b.operator(name, tensors[:-1], tensors[-1:], options, **fields)
    return b.build()


def saved_versions(model):
    return [code.version for code in load(to_bytes(model, "tflite")).operator_codes]


@pytest.mark.parametrize(
    ("name", "operands", "options", "version"),
    [
        ("ADD", ["FLOAT32"] * 3, {}, 1),
        ("ADD", ["INT8"] * 3, {}, 2),
        ("BROADCAST_TO", ["FLOAT32", "INT32", "FLOAT32"], {}, 2),
        ("CAST", ["FLOAT32", "FLOAT16"], {}, 5),
        ("CONV_2D", [{"type": "FLOAT32", "shape": (1, 4)}, "FLOAT32", "FLOAT32"], {}, 6),
        ("DEPTHWISE_CONV_2D", ["FLOAT32"] * 4, {"dilation_h_factor": 2}, 2),
        ("FULLY_CONNECTED", ["FLOAT32"] * 4, {"keep_num_dims": True}, 5),
        ("FULLY_CONNECTED", ["FLOAT32", "INT8", "FLOAT32", "FLOAT32"], {"asymmetric_quantize_inputs": True}, 9),
        ("FULLY_CONNECTED", ["FLOAT32", PER_CHANNEL, "FLOAT32", "FLOAT32"], {}, 12),
        ("GATHER", ["FLOAT32", "INT32", "FLOAT32"], {"batch_dims": 1}, 5),
        ("RESIZE_BILINEAR", ["FLOAT32", "INT32", "FLOAT32"], {"half_pixel_centers": True}, 3),
    ],
)
def test_a_saved_model_states_the_version_that_it_needs(name, operands, options, version):
    assert saved_versions(model_of(name, *operands, options=options)) == [version]
    chosen = model_of(name, *operands, options=options, version=1)
    assert saved_versions(chosen) == saved_versions(load(to_bytes(chosen, "tflite"))) == [1]
    circle = load(to_bytes(chosen))
    assert (circle, saved_versions(circle)) == (chosen, [version])
    assert_round_trip(circle)


@pytest.mark.parametrize(("stated", "version"), [("", 2), ("version: 1", 1), ("version: 4", 4)])
def test_a_recipe_keeps_only_a_version_that_it_states(stated, version):
    operands = "".join(f'operand {{ name: "{name}" type: INT8 shape {{ dim: 1 }} }}' for name in "xy")
    recipe = f'{operands} operation {{ type: "Tanh" {stated} input: "x" output: "y" }} input: "x" output: "y"'
    assert saved_versions(read_recipe(recipe)) == [version]


def test_each_option_in_the_table_is_one_of_its_operator():
    others = {"i16", "hybrid", "grouped", "per-channel", "operands", "rank"}
    for name, features in FEATURES.items():
        words = {word.partition("=")[0] for feature in features for word in feature.split()}
        options = {word for word in words - others if word.islower() and word.isidentifier()}
        unknown = options - schema.stored_fields_of(schema.options_table_of(name) or "").keys()
        assert name in schema.operator_codes()
        assert not unknown, name


@pytest.mark.parametrize("resolver", ["BUILTIN_REF", "BUILTIN_WITHOUT_DEFAULT_DELEGATES"])
def test_litert_registers_every_version_that_can_be_stated(resolver):
    litert = pytest.importorskip("ai_edge_litert.interpreter")
    empty = Model((Subgraph((Tensor("x", shape=(1,)),), (), (0,), (0,)),))
    codes = [OperatorCode(name, version=max(each.values())) for name, each in FEATURES.items()]
    for extra, is_known in [((), True), ((OperatorCode("ADD", version=99),), False)]:
        content = to_bytes(replace(empty, operator_codes=(*codes, *extra)), "tflite")
        try:
            litert.Interpreter(model_content=content, experimental_op_resolver_type=litert.OpResolverType[resolver])
        except ValueError:
            assert not is_known
        else:
            assert is_known
