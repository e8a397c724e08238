"""An arithmetic as a preset's name, a file or a value, and its way to every place that takes one."""

import json
import math
import pickle
from dataclasses import fields, replace
from fractions import Fraction
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

import circle_ref
from circle_conformance import cli
from circle_conformance.cases.reference import Reference
from circle_conformance.profiles import load_profile
from circle_conformance.selection import Selection
from circle_recipes.catalog import all_recipes
from circle_ref import Arithmetic, CircleError, load_arithmetic
from circle_ref.inner import PRESETS, arithmetic_document, arithmetic_from, name_or_value
from circle_ref.quantization.arithmetic import CHOICES, OPERATORS
from circle_ref.quantization.requantize import requantize
from circle_ref.quantization.rounding import Mode
from circle_ref.quantization.rules import RULES, Rule

NPU_FILE = '[[requantize]]\nmultiplier = 4\nrounding = "floor"\n'
NPU = Arithmetic().with_rule(multiplier=4, rounding="floor")
ROUNDED = {
    "floor": math.floor,
    "towards_zero": math.trunc,
    "ties_even": round,
    "ties_up": lambda x: math.floor(x + Fraction(1, 2)),
    "ties_away": lambda x: math.floor(abs(x) + Fraction(1, 2)) * (1 if x > 0 else -1),
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("npu.toml").write_text(NPU_FILE)


@pytest.mark.parametrize("mode", get_args(Mode))
def test_rules_against_fractions(mode):
    values, last, first = np.arange(-300, 300), ROUNDED[mode], ROUNDED["ties_even"]
    ratio = 0.086  # 11/16 / 8 with a multiplier of 4 bits

    def results(*arguments, **keywords):
        return requantize(values, ratio, Rule(*arguments, **keywords)).tolist()

    def twice(before, after):
        return [last(first(x * before) * after) for x in values.tolist()]

    assert results(4, (mode,)) == [last(x * Fraction(11, 128)) for x in values.tolist()]
    assert results(4, ("ties_even", mode)) == twice(Fraction(11, 16), Fraction(1, 8))
    assert results(4, ("ties_even", mode), first_shift=5) == twice(Fraction(11, 32), Fraction(1, 4))
    assert results(4, ("ties_even", mode), second_shift=1) == twice(Fraction(11, 64), Fraction(1, 2))
    assert results(4, ("ties_even", mode), shift_first=True) == twice(Fraction(1, 8), Fraction(11, 16))
    for kind in ("float32", "float64"):
        assert requantize(values, 0.25, Rule(kind, (mode,))).tolist() == [last(Fraction(x, 4)) for x in values.tolist()]


@pytest.mark.parametrize("operator", OPERATORS)
def test_a_rule_reaches_its_operator_and_no_other(operator):
    coarse = {"multiplier": 2, "rounding": "floor"}
    own = Arithmetic().with_rule(operators=operator, **coarse)
    others = Arithmetic().with_rule(operators=[each for each in OPERATORS if each != operator], **coarse)
    for recipe in all_recipes():
        if recipe.operator == operator and not recipe.refusal and ("q" in recipe.id or "int8" in recipe.id):
            case = recipe.build()
            usual, changed = (Reference(case, each).outputs[0][0] for each in ("litert", own))
            if len(case.model.subgraphs[0].operators) == 1 and usual.tobytes() != changed.tobytes():
                assert np.array_equal(Reference(case, others).outputs[0][0], usual)
                return
    pytest.fail("no case changed")


def test_a_file_gives_the_value_however_it_was_saved():
    Path("saved.toml").write_bytes(b"\xef\xbb\xbf" + NPU_FILE.replace("\n", "\r\n").encode())
    assert load_arithmetic("npu.toml") == load_arithmetic(Path("saved.toml")) == pickle.loads(pickle.dumps(NPU))
    assert load_arithmetic("npu.toml").name == "npu"


def test_a_file_extends_one_beside_it_and_later_tables_win():
    Path("chips").mkdir()
    Path("chips/base.toml").write_text(f'extends = "micro"\n{NPU_FILE}')
    Path("chips/v2.toml").write_text('extends = "base.toml"\n[requantize]\noperators = ["ADD"]\nmultiplier = 9\n')
    v2 = load_arithmetic("chips/v2.toml")
    assert (v2.sigmoid, v2.rule("ADD", "qi8")) == ("fixed_point", Rule(9, ("floor",)))
    assert v2.rule("CONV_2D", "qi16", wide=True) == Rule(4, ("floor",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('sofmax = "float_table"', "no key 'sofmax'; the nearest is softmax"),
        ('softmax = "float"', "the nearest is float_table"),
        ("symmetric_clamp = 1", "must be false or true, not 1"),
        ('extends = "bad.toml"', "in a cycle"),
        ('extends = "lite"', "there is no arithmetic 'lite'"),
        ('extends = "gone.toml"', "cannot read it"),
        ("extends = 3", "a name, a file or an Arithmetic"),
        ("format = 2", "this release reads 1"),
        ("name = 2", "name must be text"),
        ("multiplier = 15", "must stand below"),
        ("requantize = 3", "it must be a table"),
        ("[[requantize", "not a readable TOML file"),
        ("[[requantize]]", "it changes nothing"),
        ('[[requantize]]\nsoftmax = "float_table"', "must stand above"),
        ('[[requantize]]\nrounding = "tie_up"', "requantize 1: there is no rounding 'tie_up'; the nearest is ties_up"),
        ("[[requantize]]\nrounding = []", "one mode or two"),
        ('[[requantize]]\noperator = "ADD"', "the nearest is operators"),
        ('[[requantize]]\noperators = "CONV2D"\nmultiplier = 8', "the nearest is CONV_2D"),
        ('[[requantize]]\noperators = "ADD"\naccumulator = 64\nmultiplier = 8', "have an accumulator of 64 bits"),
        ("[[requantize]]\nmultiplier = 64", "from 2 to 32, not 64"),
        ('[[requantize]]\nmultiplier = "float32"', "rounds once"),
        ('[[requantize]]\nrule = "float32"\nmultiplier_rounding = "floor"', "has no multiplier_rounding"),
        ('[[requantize]]\nrounding = "floor"\nfirst_shift = 3', "need two roundings"),
        ("[[requantize]]\nfraction_bits = 65", "fraction_bits must be a whole number from 1 to 64, not 65"),
        ("[[requantize]]\nfraction_bits = 8.0", "not 8.0"),
        ('[[requantize]]\nmultiplier_rounding = "from_31_bits"\nfraction_bits = 8', "does not go with"),
        ('[[requantize]]\nmultiplier_rounding = "up"', "there is no multiplier_rounding 'up'"),
    ],
)
def test_a_mistake_is_named(text, message):
    Path("bad.toml").write_text(text)
    with pytest.raises(CircleError, match=r": bad\.toml") as caught:
        load_arithmetic("bad.toml")
    assert message in str(caught.value)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_document_states_an_arithmetic_whole(preset):
    value = load_arithmetic(preset)
    changed = value.with_rule(operators="MUL", types="qu8", multiplier=9, rounding=["floor"] * 2, second_shift=2)
    for each in (value, changed):
        assert arithmetic_from(json.loads(json.dumps(arithmetic_document(each))) | {"extends": "luci"}) == each
    assert name_or_value(replace(value, name="mine")) == preset


def test_a_namesake_of_a_preset_does_not_get_its_goldens():
    selection = Selection(ids=["MUL/*qi8*"])
    recipe = next(each for each in selection.cases if selection.reference(each, "litert").confirmed_by)
    reference = selection.reference(recipe, replace(NPU, name="litert"))
    assert (reference.confirmed_by, str(reference.arithmetic)) == ((), "litert (changed)")
    case = reference.case
    assert np.array_equal(reference.outputs[0][0], circle_ref.run(case.model, case.calls[0].inputs, arithmetic=NPU)[0])


def test_a_profile_finds_its_arithmetic_beside_itself():
    Path("chip").mkdir()
    Path("chip/profile.toml").write_text('arithmetic = "../npu.toml"')
    assert load_profile("chip/profile.toml").arithmetic == NPU


ADAPTER = """
import circle_ref, circle_conformance

class Npu(circle_conformance.Runtime):
    arithmetic = circle_ref.Arithmetic().with_rule(multiplier=4, rounding="floor")

    def run(self, inputs):
        return circle_ref.run(circle_ref.load(self.path), inputs, arithmetic=self.arithmetic)
"""


def test_an_arithmetic_reaches_workers_and_an_export_stands_alone():
    Path("npu.py").write_text(ADAPTER)
    cases, test = ["--id", "RELU/sweep/*qi8*"], ["test", "--runtime", "npu.py:Npu"]
    assert cli.main([*test, *cases]) == 0
    assert cli.main([*test, *cases, "--arithmetic", "litert"]) == 1
    assert cli.main([*test, *cases, "--arithmetic", "npu.toml", "-n", "1"]) == 0
    assert cli.main(["export", "out", *cases, "--arithmetic", "npu.toml"]) == 0
    Path("npu.toml").unlink()
    assert Selection(exported="out").cases[0].build().arithmetic == NPU
    assert cli.main([*test, "--exported", "out"]) == 0


def test_the_manual_lists_every_key_and_value():
    rows = (Path(__file__).parents[2] / "docs" / "arithmetic.md").read_text("utf-8").replace("↳ ", "").splitlines()
    for key in (*PRESETS, *RULES, *(each.name for each in fields(Rule))):
        assert any(row.startswith(f"| `{key}`") for row in rows), key
    for key, values in CHOICES.items():
        listed = (
            next(row for row in rows if row.startswith(f"| `{key}` |")).split(" | ")[1].replace("`", "").split(", ")
        )
        assert sorted(listed) == sorted(str(each).lower() for each in values)
        assert listed[0] == str(getattr(Arithmetic(), key)).lower()


@pytest.mark.parametrize("load", [load_arithmetic, load_profile])
def test_an_empty_file_is_not_taken_for_the_default(load, tmp_path):
    (tmp_path / "npu.toml").write_text("# nothing\n")
    with pytest.raises(CircleError, match="it is empty"):
        load(tmp_path / "npu.toml")
