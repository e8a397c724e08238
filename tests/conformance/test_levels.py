"""Levels and profiles choose cases in every command, and `list`, `explain` and `case.json` describe them alike."""

import json
from pathlib import Path

import numpy as np
import pytest

from circle_conformance.cases.reference import Reference
from circle_conformance.cli import main
from circle_conformance.levels import grade_of
from circle_conformance.levels.index import entry_of, indexed
from circle_conformance.profiles import load_profile
from circle_conformance.runtimes.manual import manual_tables
from circle_conformance.selection import Selection
from circle_golden.store import Goldens
from circle_recipes.catalog import all_recipes
from circle_recipes.graph import Graph
from circle_ref.inner import Stream

PADS = ["--id", "PAD/each_type/*"]
FLOAT_PAD = "PAD/each_type/dtype=f32"


@pytest.fixture
def printed(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        assert main(words) == status
        said = capsys.readouterr()
        return json.loads(said.out) if "--json" in words else said.out + said.err

    return run


def level_of(build):
    g = Graph(Stream("levels"))
    return grade_of(Reference(g.case("X/y", build(g)))).level()


def convolution(g, has_bias):
    bias = [g.random_constant("f32", (2,))] if has_bias else []
    x, weights = g.input("f32", (1, 3, 3, 2)), g.random_constant("f32", (2, 1, 1, 2))
    return g.op("CONV_2D", x, weights, *bias, stride_h=1, stride_w=1)


def transposed(g, rank):
    return g.op("TRANSPOSE", g.input("f32", (2,) * rank), g.constant(list(reversed(range(rank)))))


@pytest.mark.parametrize(
    ("build", "level"),
    [
        (lambda g: convolution(g, has_bias=True), "core"),
        (lambda g: convolution(g, has_bias=False), "extended"),
        (lambda g: transposed(g, 6), "core"),
        (lambda g: transposed(g, 7), "extended"),
        (lambda g: g.op("ABS", g.input("f32", values=[1, np.nan])), "extended"),
        (lambda g: g.op("NEG", g.op("ABS", g.input("f32", (0, 2)))), "extended"),
        (lambda g: g.op("NEG", g.input("i32", values=[-(2**31)])), "all"),
    ],
)
def test_a_level_follows_from_features(build, level):
    assert level_of(build) == level


def test_a_real_bug_of_litert_stays_in_core():
    id = "LOCAL_RESPONSE_NORMALIZATION/alexnet"
    assert load_profile("litert").fault_of(id).kind == "wrong"
    assert indexed()[id].grade.level() == "core"


def test_the_index_agrees_with_a_sample_of_its_cases():
    for recipe in [each for each in all_recipes() if not each.refusal][::97]:
        golden = Goldens().find(recipe.operator, recipe.id)
        computed = entry_of(Reference(recipe.build()), recipe.operator)
        assert indexed()[recipe.id] == computed._replace(edition=golden.edition), recipe.id


def test_each_level_includes_the_one_before():
    core, extended, every = ({each.id for each in Selection(level=name).cases} for name in ("core", "extended", "all"))
    assert core < extended < every
    assert (
        sum("tflite" in indexed()[id].formats and indexed()[id].grade.level("tflite") == "core" for id in core) > 4000
    )


def test_list_test_and_export_choose_and_describe_the_same_cases(printed, verdicts):
    Path("npu.toml").write_text('[operators]\nPAD = "f32 qi8 i32 f64"\n')
    chosen = [*PADS, "--level", "core", "--profile", "npu.toml", "--exclude", "*=i32"]
    listed = {row["id"]: row for row in printed("list", *chosen, "--json")}
    assert list(listed) == [FLOAT_PAD, "PAD/each_type/dtype=qi8"]
    assert verdicts("--runtime", "FAULTY:Right", *chosen).keys() == listed.keys()
    printed("export", "out", *chosen)
    assert [each["id"] for each in json.loads(Path("out/manifest.json").read_text())["cases"]] == list(listed)
    explained = printed("explain", FLOAT_PAD, "--json")
    ran = json.loads(Path("run.json").read_text())["cases"][0]
    exported = json.loads(Path("out/PAD/each_type--dtype=f32/case.json").read_text())
    for key in ("tests", "level", "level_reason", "edition", "confirmed_by"):
        assert listed[FLOAT_PAD][key] == explained[key] == ran[key] == exported[key]
    assert explained["model"] == ran["model"] == exported["model"]
    verdicts("--runtime", "FAULTY:Right", "--exported", "out")
    assert json.loads(Path("run.json").read_text())["scores"]["core"]["passed"] == 2


def test_the_fuzzer_keeps_to_a_profile_and_a_level(conformance):
    pytest.importorskip("hypothesis")
    Path("npu.toml").write_text('[operators]\nABS = "f32"\n')
    words = ["--op", "ABS", "--models", "25", "--profile", "npu.toml", "--level", "core"]
    said = conformance("fuzz", "--runtime", "FAULTY:OnlyFloats", *words)
    assert "left out: Outside the profile" in said
    assert "left out: Beyond the level core" in said
    assert "unsupported" not in said


def test_explain_in_words(printed):
    said = printed("explain", "LOCAL_RESPONSE_NORMALIZATION/alexnet")
    for part in ("Level:    core", "LOCAL_RESPONSE_NORMALIZATION(t0 f32[", "radius=", "Fault:    litert, wrong"):
        assert part in said
    assert f"the nearest is {FLOAT_PAD}" in printed("explain", "pad/each_type/dtype=f32", status=2)
    assert "must refuse it" in printed("explain", next(each.id for each in all_recipes() if each.refusal))


def test_own_cases_are_listed_with_their_levels(printed):
    said = printed("list", "--recipes", str(Path(__file__).with_name("own_cases.py")), "--op", "NEG")
    assert said.startswith("NEG/mine\tcore\tf32\tedition 1\tunconfirmed\n")


def test_a_drafted_profile_leaves_out_what_was_refused_and_is_not_lost_once_edited(conformance, verdicts):
    chosen = ["--runtime", "FAULTY:OnlyFloats", *PADS]
    assert "unsupported" in verdicts(*chosen, "--write-profile", "npu.toml", "--runtime-version", "3.0").values()
    assert (load_profile("npu.toml").operators, load_profile("npu.toml").release) == ({"PAD": ("f32",)}, "3.0")
    assert verdicts(*chosen, "--profile", "npu.toml", "--runtime-version", "3.1") == {FLOAT_PAD: "passed"}
    assert "made for its release 3.0, but this is 3.1" in json.loads(Path("run.json").read_text())["notes"][0]
    edited = Path("npu.toml").read_text() + 'ADD = "f32"\n'
    Path("npu.toml").write_text(edited)
    assert "not an unedited draft" in conformance("test", *chosen, "--write-profile", "npu.toml", status=2)
    assert Path("npu.toml").read_text() == edited


def test_the_scoreboard_counts_a_runtimes_faults_in_core():
    row = next(line for line in manual_tables()["scoreboard"].splitlines() if line.startswith("| `litert` "))
    core = [id for id, entry in indexed().items() if entry.grade.level("tflite") == "core"]
    wrong = sum(fault.kind == "wrong" for fault in map(load_profile("litert").fault_of, core) if fault)
    assert 0 < wrong == int(row.split("|")[5].replace(",", ""))
