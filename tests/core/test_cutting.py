"""circle_ref.cut and its command."""

from pathlib import Path

import numpy as np
import pytest

import circle_ref
from circle_conformance.cases.reference import Reference
from circle_recipes.catalog import all_recipes
from circle_ref import InvalidInputError, cut
from circle_ref.cli import main


@pytest.fixture
def model():
    """sum = NEG(ABS(x)) + ABS(x) * weights, and other = EXP(y). The weights are stored as float16."""
    b = circle_ref.Builder()
    x, y = (b.input("FLOAT32", (2,), name=name) for name in "xy")
    names = ["abs", "weights", "neg", "product", "sum", "other"]
    t = {name: b.tensor("FLOAT32", (2,), name=name) for name in names}
    b.operator("ABS", [x], [t["abs"]])
    b.operator("DEQUANTIZE", [b.constant(np.float16([2, 3]), name="half")], [t["weights"]])
    b.operator("NEG", [t["abs"]], [t["neg"]])
    b.operator("MUL", [t["abs"], t["weights"]], [t["product"]])
    b.operator("ADD", [t["neg"], t["product"]], [t["sum"]])
    b.operator("EXP", [y], [t["other"]])
    b.outputs = [t["sum"], t["other"]]
    return b.build()


def outline(model):
    names = [[tensor.name for tensor in side] for side in (model.inputs, model.outputs)]
    return " ".join([*names[0], ">", *(each.name for each in model.subgraphs[0].operators), ">", *names[1]])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"outputs": "neg"}, "x > ABS NEG > neg"),
        ({"inputs": ["abs"]}, "abs > DEQUANTIZE NEG MUL ADD > sum"),
        ({"inputs": ["product", "neg"], "outputs": ["sum"]}, "product neg > ADD > sum"),
        ({"inputs": "neg", "outputs": "sum"}, "neg x > ABS DEQUANTIZE MUL ADD > sum"),
        ({"outputs": ["other", 2]}, "x y > ABS EXP > other abs"),
        ({"operators": range(2, 4)}, "abs > DEQUANTIZE NEG MUL > neg product"),
        ({"operators": range(3)}, "x > ABS DEQUANTIZE NEG > abs weights neg"),
    ],
)
def test_a_part_computes_what_the_whole_does(model, arguments, expected):
    whole, part = circle_ref.Interpreter(model, keep_intermediates=True), cut(model, **arguments)
    whole.run(circle_ref.seeded_inputs(model))
    assert outline(part) == expected
    outputs = circle_ref.run(part, [whole.tensor(each.name) for each in part.inputs])
    assert [each.tolist() for each in outputs] == [whole.tensor(each.name).tolist() for each in part.outputs]


def test_unused_constants_are_dropped(model):
    assert [buffer.data for buffer in cut(model, outputs="neg").buffers] == [None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give either"),
        ({"outputs": "sum", "operators": [1]}, "give either"),
        ({"outputs": "summ"}, "the nearest is sum"),
        ({"outputs": 99}, "no tensor 99"),
        ({"outputs": "half"}, "neither an input nor computed"),
        ({"inputs": "y", "outputs": "sum"}, "no output of the part needs tensor 1"),
        ({"inputs": "sum", "outputs": "sum"}, "cannot be both"),
        ({"outputs": "x"}, "no operator"),
        ({"operators": range(10**12)}, "no operator 6"),
    ],
)
def test_mistakes_are_named(model, arguments, message):
    with pytest.raises(InvalidInputError, match=message):
        cut(model, **arguments)


@pytest.mark.parametrize("operator", ["WHILE", "READ_VARIABLE", "HASHTABLE_FIND", "UNIDIRECTIONAL_SEQUENCE_LSTM"])
def test_subgraphs_resources_and_state_go_with_the_part(operator):
    recipes = [each for each in all_recipes() if each.operator == operator and not each.refusal]
    references = [Reference(recipe.build()) for recipe in recipes[:4]]
    references = [each for each in references if not each.model.signature_defs]
    assert references
    for whole in references:
        graph = whole.model.subgraphs[0]
        part = cut(whole.model, outputs=graph.outputs)
        interpreter = circle_ref.Interpreter(part)
        for call, expected in zip(whole.case.calls, whole.outputs, strict=True):
            given = dict(zip(whole.model.inputs, call.inputs, strict=True))
            if call.reset:
                interpreter.reset()
            for got, wanted in zip(interpreter.run([given[each] for each in part.inputs]), expected, strict=True):
                np.testing.assert_array_equal(got, wanted)


def test_the_command(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    circle_ref.save(model, "m.circle")
    for words in ("--from neg,product --to sum", "--from %4 5", "--operators 4"):
        assert main(["cut", "m.circle", "part.tflite", *words.split()]) == 0
        assert outline(circle_ref.load("part.tflite")) == "neg product > ADD > sum"
    before = Path("m.circle").read_bytes()
    assert main(["cut", "m.circle", "m.circle", "--to", "neg"]) == 2
    assert "would overwrite the input" in capsys.readouterr().err
    assert Path("m.circle").read_bytes() == before
