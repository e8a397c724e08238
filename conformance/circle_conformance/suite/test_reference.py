"""The reference interpreter against its goldens, its file formats and its own declarations."""

import pytest

from circle_conformance.cases.coverage import coverage_gaps
from circle_conformance.cases.goldens import golden_problem
from circle_conformance.cases.reference import Reference, run_case
from circle_conformance.cases.roundtrip import assert_recipe_round_trip, assert_round_trip
from circle_conformance.suite.settings import Settings
from circle_recipes.catalog import Recipe

pytest_plugins = ["circle_conformance.suite.hooks"]


def test_golden(recipe: Recipe, settings: Settings) -> None:
    reference, store = Reference(recipe.build()), settings.selection.golden_store
    if store is None:
        pytest.skip("there are no goldens for these cases; give --goldens")
    if problem := golden_problem(reference, store.of(recipe.operator).get(recipe.id), settings.selection.is_suite):
        pytest.fail(problem, pytrace=False)


def test_round_trip(recipe: Recipe) -> None:
    model = Reference(recipe.build()).model
    assert_round_trip(model)
    assert_recipe_round_trip(model)


def test_rejection(rejection: Recipe) -> None:
    assert rejection.refusal
    case, (error, text) = rejection.build(), rejection.refusal
    with pytest.raises(error) as raised:
        run_case(case)
    assert text in str(raised.value)
    assert raised.value.__cause__ is None, "NumPy refused this, where the kernel should name the rule"


def test_coverage(operator: str, settings: Settings) -> None:
    recipes = [recipe for recipe in settings.selection.available if recipe.operator == operator]
    if gaps := list(coverage_gaps(operator, recipes)):
        pytest.fail("\n".join(gaps), pytrace=False)
