import importlib
from functools import cache

import pytest

from circle_conformance.known_failures import KnownFailures
from circle_conformance.profiles import load_profile
from circle_conformance.profiles.drafting import draft_profile, usage_of
from circle_conformance.profiles.files import FOLDERS
from circle_conformance.profiles.predicates import OF_OPERATORS, OF_TENSORS
from circle_conformance.profiles.value_predicates import OF_VALUES
from circle_recipes import Graph
from circle_recipes.catalog import all_recipes
from circle_ref import CircleError
from circle_ref.seeded import Stream


def added(dtype="f32", shape=(2,), op="ADD", **options):
    g = Graph(Stream(0))
    return g.case(f"{op}/mine", g.op(op, g.input(dtype, shape), g.random_constant(dtype, shape), **options))


@pytest.fixture
def profile(tmp_path):
    def written(text, name="mine.toml"):
        (tmp_path / name).write_bytes(text.encode())
        return load_profile(tmp_path / name)

    return written


@pytest.mark.parametrize(
    ("limit", "outside"),
    [
        ("rank_above = 2", added(shape=(1, 2, 3))),
        ("rank_outside = [1, 3]", added(shape=(2, 2))),
        ('type = "i32"', added("i32")),
        ('output_type = ["i32"]', added("i32")),
        ('tensor_type = "i32"\nwhen = "is_constant"', added("i32")),
        ('operand_type = { 1 = "i32, i64" }', added("i64")),
        ('operators = "MU*"\nconstant = 1', added(op="MUL")),
        ('operators = "MUL"\ncomputed = [0]', added(op="MUL")),
        ('option = { fused_activation_function = "RELU" }', added(fused_activation_function="RELU")),
        ('option_outside = { fused_activation_function = ["NONE"] }', added(fused_activation_function="RELU6")),
        ('when = "has_empty_tensor"', added(shape=(0,))),
    ],
)
def test_a_limit_stops_its_models_and_no_others(profile, limit, outside):
    mine = profile(f'\ufeff[[limit]]\nreason = "No."\n{limit}\n'.replace("\n", "\r\n"))
    assert (mine.objection(added()), mine.objection(outside)) == (None, "No.")


def test_a_profile_extends_another(profile):
    base = '[operators]\nADD = "f32"\nMUL = "any"\nCUSTOM.Erf = "f32"\n[[limit]]\nreason = "Flat."\nrank_above = 1\n'
    base = profile(f'compare = "one-step"\n{base}', "base.toml")
    mine = profile('extends = "base.toml"\nlifts = "Flat."\n[operators]\nADD = "i32"\nMUL = "none"\n')
    cases = [added("i32", (2, 2)), added(), added(op="MUL")]
    assert [base.objection(each) is None for each in cases] == [False, True, True]
    assert [mine.objection(each) is None for each in cases] == [True, False, False]
    assert (mine.name, mine.compare, list(mine.operators)) == ("mine", "one-step", ["ADD", "CUSTOM.Erf"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extend = "litert"', "nearest is extends"),
        ('extends = "mine.toml"', "cycle"),
        ('extends = "absent.toml"', "cannot read it"),
        ('extends = "litret"', "choose from"),
        ('format = "tflite"', "write file_format"),
        ("format = 2", "this release reads 1"),
        ('compare = "onestep"', "nearest is one-step"),
        ('arithmetic = "mine"', "mine"),
        ('[operators]\nconv2d = "f32"', "nearest is CONV_2D"),
        ('[operators]\nADD = "int8"', "write i8 or, if quantized, qi8"),
        ('[operators]\nADD = "f33"', "nearest is f32"),
        ("[operators]\nADD = true", "ADD must be text"),
        ('[operators]\nrelease = "1"', "must stand above"),
        ("[[limit]]\nrank_over = 4", "limit 1: .*nearest is rank_"),
        ('[[limit]]\nrank_above = "4"', "whole number"),
        ('[[limit]]\noperators = "CONV_2D"\noption = { stride_x = 1 }', "nearest is stride_"),
        ('[[limit]]\noperators = "CONV_2D"\noption = { padding = "same" }', "nearest is SAME"),
        ('[[limit]]\noperators = "CONV_2D"\noption = { stride_w = "1" }', "of type int32"),
        ('[[limit]]\nwhen = "broadcast"', "nearest is broadcasts"),
        ('[[limit]]\noperators = "ADD"\nwhen = "gives_nan"', "cannot depend on values"),
        ('[[limit]]\noperators = "ADD"\nwhen = "is_sparse"', "cannot stand beside"),
        ("[[limit]\n", "line 1"),
    ],
)
def test_a_mistake_is_named(profile, text, message):
    with pytest.raises(CircleError, match=message):
        profile(text)


def test_what_is_expected_of_a_case(profile, tmp_path):
    faults = [("wrong", "A/*"), ("undefined", "B/*")]
    text = "".join(f'[[fault]]\nreason = "r"\nkind = "{kind}"\ncases = "{cases}"\n' for kind, cases in faults)
    text += '[[fault]]\nreason = "r"\nkind = "crashed"\ntensor_type = "i16"\ncovers_all = true\n'
    (tmp_path / "faults.toml").write_text(text)
    (tmp_path / "fewer.toml").write_text('lacks = ["A/spared"]')
    profile('faults = "faults.toml"\n[operators]\nADD = "f32"', "base.toml")
    known = KnownFailures(profile=profile('extends = "base.toml"\nfaults = "fewer.toml"'))

    def allowed(id, dtype="f32"):
        kinds = ("passed", "wrong", "unsupported", "crashed")
        entries = {kind: known.expected(id, kind, lambda: added(dtype)) for kind in kinds}
        return [kind for kind, entry in entries.items() if kind == (entry.kind if entry else "passed")]

    assert allowed("C/inside") == allowed("A/spared") == ["passed"]
    assert allowed("C/outside", "i32") == ["passed", "unsupported"]
    assert allowed("C/covered", "i16") == ["passed", "unsupported", "crashed"]
    assert allowed("A/listed") == allowed("A/listed", "i32") == ["wrong"]
    assert len(allowed("B/undefined")) == 4


def test_a_draft_holds_what_was_accepted_and_leaves_out_what_was_refused(profile):
    accepted = [added(), added(shape=(2, 2)), added("i32"), added(fused_activation_function="RELU")]
    refused = [added(op="MUL"), added("i64"), added(shape=(1, 2, 3)), added("i32", fused_activation_function="RELU")]
    draft = profile(draft_profile(map(usage_of, accepted), map(usage_of, refused), release="1.0"))
    assert [draft.objection(each) for each in accepted] == [None] * 4
    assert all(map(draft.objection, refused))
    assert (draft.release, len(draft.limits)) == ("1.0", 2)


@cache
def suite_ids():
    return [recipe.id for recipe in all_recipes()]


@pytest.mark.parametrize("name", FOLDERS)
def test_a_built_in_description_names_only_what_exists(name):
    profile = load_profile(name)
    assert profile.description and profile.release
    assert KnownFailures(profile=profile).unmatched(suite_ids()) == []


def test_each_predicate_says_what_it_means():
    assert all(each.__doc__ for table in (OF_OPERATORS, OF_TENSORS, OF_VALUES) for each in table.values())


@pytest.mark.parametrize(
    ("package", "path", "traits"),
    [
        ("ai_edge_litert", "litert:LiteRT", ("tflite", "litert", False)),
        ("ai_edge_litert", "litert:LiteRTXnnpack", ("tflite", "litert", True)),
        ("ai_edge_litert", "equivalent:LiteRTEquivalent", ("circle", "litert", True)),
        ("onert", "onert:Onert", ("circle", "litert", True)),
        ("tflite_micro", "micro:Micro", ("tflite", "tflite-micro", False)),
    ],
)
def test_an_adapter_keeps_its_released_path_and_settings(package, path, traits):
    pytest.importorskip(package)
    module, name = path.split(":")
    adapter = getattr(importlib.import_module(f"circle_conformance.runtimes.{module}"), name)
    assert (adapter.format, adapter.arithmetic, adapter.one_step) == traits
