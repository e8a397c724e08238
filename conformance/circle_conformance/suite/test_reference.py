"""The reference interpreter against its goldens, its file formats and its own declarations."""

import pytest

from circle_conformance.coverage import coverage_gaps
from circle_conformance.goldens import golden_problem
from circle_conformance.reference import Reference, run_case
from circle_conformance.roundtrip import assert_round_trip
from circle_conformance.selection import selected
from circle_golden import Goldens
from circle_recipes import Recipe

GOLDENS = Goldens()


def test_golden(recipe: Recipe) -> None:
    if problem := golden_problem(Reference(recipe.build()), GOLDENS.of(recipe.operator).get(recipe.id)):
        pytest.fail(problem, pytrace=False)


def test_round_trip(recipe: Recipe) -> None:
    assert_round_trip(Reference(recipe.build()).model)


def test_rejection(rejection: Recipe) -> None:
    assert rejection.refusal
    case, (error, text) = rejection.build(), rejection.refusal
    with pytest.raises(error) as raised:
        run_case(case)
    assert text in str(raised.value)
    assert raised.value.__cause__ is None, "NumPy refused this, where the kernel should name the rule"


def test_coverage(operator: str) -> None:
    if gaps := list(coverage_gaps(operator, selected([operator]))):
        pytest.fail("\n".join(gaps), pytrace=False)
