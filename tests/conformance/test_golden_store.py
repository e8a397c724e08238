"""Summaries of large float outputs, and editions."""

import json

import numpy as np
import pytest

from circle_conformance.cases.goldens import golden_problem, refreshed
from circle_conformance.cases.reference import Reference
from circle_golden.arrays import Frozen
from circle_golden.store import EDITION, Golden, Goldens
from circle_recipes import Graph
from circle_ref.errors import MalformedFileError
from circle_ref.seeded import Stream

VALUES = Stream("values").uniform((100, 100), -2, 2).astype(np.float32)


def stored(values):
    return Frozen.from_json(json.loads(json.dumps(Frozen.of(values).to_json())))


def negation(seed):
    g = Graph(Stream(seed))
    return Reference(g.case("NEG/own", g.op("NEG", g.input("f32", (300,)))))


def test_a_summary_is_short_and_allows_one_ulp_everywhere():
    frozen = stored(VALUES)
    assert len(json.dumps(frozen.to_json())) < 350
    for towards in (np.inf, -np.inf, 0, Stream("directions").uniform(VALUES.shape, -9, 9)):
        assert frozen.summarizes(np.nextafter(VALUES, np.float32(towards)))


def test_a_summary_ignores_the_sign_of_zero_and_the_bits_of_nan():
    values = np.resize(np.float32([0, np.nan, 1]), 300)
    assert stored(values).summarizes(np.resize(np.float32([-0.0, -np.nan, 1]), 300))


def test_a_summary_notices_one_changed_element_and_one_swap():
    frozen = stored(VALUES)
    for first, second in Stream("places").integers((100, 2), 0, VALUES.size - 1):
        changed, swapped = VALUES.copy(), VALUES.copy()
        changed.flat[first] *= 1.0001
        swapped.flat[[first, second]] = VALUES.flat[[second, first]]
        assert not frozen.summarizes(changed)
        assert not frozen.summarizes(swapped)


@pytest.mark.parametrize("other", [VALUES * np.float32(1.000002), -VALUES, VALUES.T, VALUES.ravel(), VALUES.view("i4")])
def test_a_summary_notices_a_change_of_the_whole(other):
    assert not stored(VALUES).summarizes(other)


def test_a_changed_result_departs_from_its_summarized_golden():
    reference = negation(0)
    golden = refreshed(reference, None)
    assert golden_problem(reference, golden) is None
    reference.outputs = [[np.roll(reference.outputs[0][0], 1)]]
    assert "sums differ" in golden_problem(reference, golden)


def test_only_a_new_case_of_the_shipped_suite_gets_the_current_edition(tmp_path):
    assert (Goldens().edition, Goldens(tmp_path).edition) == (EDITION, 1)
    assert refreshed(negation(0), None, EDITION).edition == EDITION
    assert refreshed(negation(1), refreshed(negation(0), None), EDITION).edition == 1


def test_editions_are_stored_and_the_first_is_left_out(tmp_path):
    Goldens(tmp_path).replace("NEG", [Golden("old", "", ()), Golden("new", "", (), edition=2)])
    assert (tmp_path / "NEG.jsonl").read_text().count("edition") == 1
    assert {id: golden.edition for id, golden in Goldens(tmp_path).of("NEG").items()} == {"old": 1, "new": 2}


@pytest.mark.parametrize(
    "fields", [{"edition": "2"}, {"edition": 0}, {"outputs": [[{"type": "FLOAT32", "shape": [300], "sums": [1]}]]}]
)
def test_a_malformed_edition_or_summary_is_refused(tmp_path, fields):
    line = {"id": "a", "digest": "", "confirmed_by": [], "outputs": [], **fields}
    (tmp_path / "NEG.jsonl").write_text('{"format": 1}\n' + json.dumps(line))
    with pytest.raises(MalformedFileError, match="whole number"):
        Goldens(tmp_path).of("NEG")
