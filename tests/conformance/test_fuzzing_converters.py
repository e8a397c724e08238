import itertools
import json
import shlex
from pathlib import Path

import converters
import numpy as np
import pytest

import circle_ref
from circle_conformance.cases.reference import Reference
from circle_conformance.cli import main
from circle_conformance.fuzzing.cutting import cut
from circle_conformance.fuzzing.favouring import Favourites
from circle_recipes.graph import Call, Case

pytest.importorskip("hypothesis")


def names(model):
    return [operator.name for operator in model.subgraphs[0].operators]


def test_a_finding_is_cut_to_the_fewest_operators_and_saved_before_and_after(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("circle_conformance.fuzzing.favouring.all_patterns", lambda: ["hard_swish", "softplus"])
    for _ in range(2):  # The second run replaces the first one's findings.
        assert main(["fuzz", "--converter", f"{converters.__file__}:forget_the_upper_limit", "--models", "2"]) == 1
    assert "1 unchanged" in capsys.readouterr().out
    [case] = json.loads(Path("circle-fuzz/manifest.json").read_text())["cases"]
    monkeypatch.chdir(Path("circle-fuzz", case["folder"]))
    assert [names(circle_ref.load(f"{each}.circle")) for each in ("before", "after")] == [["RELU6"], ["RELU"]]
    assert main(shlex.split(Path("report.txt").read_text().splitlines()[-1])[1:]) == 1


def test_a_search_that_changes_nothing_fails(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["fuzz", "--converter", "shutil:copy", "--models", "3"]) == 1
    assert "NOTHING WAS TESTED" in capsys.readouterr().out


def test_most_turns_go_to_the_patterns_that_are_changed():
    favourites, sources = Favourites(), []
    for source, _ in itertools.islice(favourites.turns(itertools.repeat(("PATTERN", "seed")), 0), 2000):
        favourites.note(source, source == "PATTERN/add_relu")
        sources.append(source)
    assert sources[1000:].count("PATTERN/add_relu") >= 745
    assert len(set(sources)) > 300


def test_cutting_takes_operators_from_both_ends_and_from_the_middle():
    b = circle_ref.Builder()
    x = b.input("FLOAT32", (4,))
    for name in "NEG", "SIN", "ABS", "COS", "EXP":
        b.operator(name, [x], [x := b.tensor("FLOAT32", (4,))])
    b.outputs = [x]
    accepted = []

    def still_fails(case):
        if {"SIN", "COS"} <= set(names(case.model)):
            accepted.append(Reference(case))
            return accepted[-1]
        return None

    cut(Reference(Case("chain", b.build(), (Call((np.arange(4, dtype="f"),)),))), still_fails)
    assert names(accepted[-1].model) == ["SIN", "COS"]
