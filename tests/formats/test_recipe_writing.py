"""Every model survives being written as a recipe."""

from dataclasses import replace

import numpy as np
import pytest
from model_samples import (
    CIRCLE_ONLY,
    TFLITE_ONLY,
    changed_options,
    damaged_copies,
    everything,
    with_operator,
    with_tensor,
)

from circle_conformance.cases.roundtrip import assert_recipe_round_trip
from circle_ref import CircleError, load, save
from circle_ref.formats import to_bytes
from circle_ref.formats.recipe import read_recipe, recipe_lines
from circle_ref.model import Buffer, Model, Options, Subgraph, Tensor, schema, storage

IN_ONES_SPELLING = """\
operand {
  name: "ifm"
  type: UINT8
  shape { dim: 1 dim: 2 }
  quant { scale: 0.1 zero_point: 128 }
}
operand {
  name: "axis"
  type: INT32
  shape { }
  filler { tag: "explicit" arg: "-1" }
}
operation {
  type: "ArgMax"
  argmax_options { output_type: INT64 }
  input: "ifm"
  input: "axis"
  input: ""
}
input: "ifm"
"""


def test_what_one_can_say_is_written_as_one_says_it(tmp_path):
    save(read_recipe(IN_ONES_SPELLING), tmp_path / "out.recipe")
    assert (tmp_path / "out.recipe").read_text() == IN_ONES_SPELLING


def test_every_field_survives_down_to_the_bytes(tmp_path):
    model = replace(everything(), version=3)
    save(model, tmp_path / "out.recipe")
    assert to_bytes(load(tmp_path / "out.recipe")) == to_bytes(model)


@pytest.mark.parametrize(
    "model",
    [
        *CIRCLE_ONLY.values(),
        *TFLITE_ONLY.values(),
        Model(),
        Model((Subgraph(name="main"),)),
        Model(buffers=(), absent=frozenset({"buffers", "subgraphs", "operator_codes"})),
        Model(metadata=(), metadata_buffer=(), signature_defs=(), description=""),
        Model((Subgraph((Tensor(shape=()),)),), (Buffer(bytes(4)),)),
        Model((Subgraph((Tensor(buffer=2), Tensor(buffer=1))),), (Buffer(), Buffer(b"a", True), Buffer(b"b", True))),
        with_tensor(buffer=2**32 - 1),
        with_operator("UNKNOWN_999"),
        with_operator("CUSTOM"),
        with_operator("RESIZE_BILINEAR", Options("ResizeBilinearOptions", new_width=3)),
        with_operator("SOFTMAX", Options("SoftmaxOptions", beta=float("nan"))),
    ],
)
def test_odd_models_survive(model):
    assert_recipe_round_trip(model)


def test_every_operator_survives_with_any_options():
    for name in schema.operator_codes():
        assert_recipe_round_trip(with_operator(name))
        if table := schema.options_table_of(name):
            assert_recipe_round_trip(with_operator(name, Options(table)))
            assert_recipe_round_trip(with_operator(name, changed_options(table)))
    for table in schema.option_tables():
        assert_recipe_round_trip(with_operator("TANH", changed_options(table)))


@pytest.mark.parametrize("type", schema.enum_numbers("TensorType"))
def test_any_bytes_of_any_type_survive(type):
    for size in (0, 3, 16, 18, 32, 34, 64, 128, 256, 512):
        for data in (np.random.default_rng(size).bytes(size), b"\xff" * size, bytes(size)):
            assert_recipe_round_trip(with_tensor(data, type=type, shape=(32,)))


@pytest.mark.parametrize(
    ("type", "values"),
    [
        *((type, [0.1, -0.0, np.inf, np.nan]) for type in ("FLOAT16", "BFLOAT16", "FLOAT32", "FLOAT64")),
        ("COMPLEX64", [0.1 - 2j, 3j]),
        ("UINT64", [2**64 - 1]),
        ("INT4", [-8, 7, 1]),
        ("BOOL", [True, False]),
        ("STRING", [b"", bytes(range(256)), "한".encode(), b"a\0"]),
    ],
)
def test_values_are_written_as_values(type, values):
    array = np.array(values, object if type == "STRING" else np.uint64 if type == "UINT64" else None)
    model = with_tensor(storage.encode(type, array), type=type, shape=array.shape)
    assert_recipe_round_trip(model)
    assert '"explicit"' in "".join(recipe_lines(model))


def test_a_damaged_recipe_is_refused_or_survives():
    survivors = 0
    for data in damaged_copies(IN_ONES_SPELLING.encode(), 2000):
        try:
            model = read_recipe(data.decode(errors="replace"))
        except CircleError:
            continue
        assert_recipe_round_trip(model)
        survivors += 1
    assert survivors > 10
