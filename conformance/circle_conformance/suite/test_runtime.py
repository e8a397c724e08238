"""Another runtime against the goldens."""

from collections.abc import Iterator

import pytest

from circle_conformance.cases.reference import Reference
from circle_conformance.judging.verdict import LEFT_OUT, Result, Verdict
from circle_conformance.runners.runner import Runner, judge
from circle_conformance.selection import may_lack_a_result
from circle_conformance.suite.hooks import RESULT
from circle_conformance.suite.settings import Settings
from circle_recipes.catalog import Recipe
from circle_ref import CircleError

pytest_plugins = ["circle_conformance.suite.hooks"]


@pytest.fixture(scope="session")
def runner(settings: Settings) -> Iterator[Runner]:
    try:
        started = settings.runtime.start()
    except CircleError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    with started:
        yield started


def test_runtime(recipe: Recipe, runner: Runner, settings: Settings, request: pytest.FixtureRequest) -> None:
    label, verdict, reference = _outcome(recipe, runner, settings)
    entry = settings.known.expected(recipe.id, verdict.kind, lambda: reference or recipe.build())
    listed = (entry.kind, entry.reason) if entry else (None, None)
    margin = verdict.margin if verdict.kind == "passed" else 0.0
    result = Result(recipe.id, recipe.operator, label, verdict.kind, verdict.detail, *listed, margin=margin)
    request.node.stash[RESULT] = result
    if settings.fails(result):  # The run is judged from the results. This is for -x and --maxfail.
        pytest.fail(f"{result.kind} ({result.surprise}): {result.detail}", pytrace=False)


def _outcome(recipe: Recipe, runner: Runner, settings: Settings) -> tuple[str, Verdict, Reference | None]:
    selection = settings.selection
    try:
        reference = selection.reference(recipe, runner.arithmetic)
    except CircleError as error:
        if may_lack_a_result(recipe, error):
            return "none", Verdict("skipped", f"the reference has no result: {error}"), None
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    label = selection.type_of(recipe, reference.case)
    if objection := selection.objection(reference, runner.format):
        return label, Verdict(LEFT_OUT, objection), None
    if reference.arithmetic != runner.arithmetic and not selection.exported:
        return label, Verdict("skipped", f"the case is about the arithmetic {reference.arithmetic}"), None
    verdict = judge(runner, reference, reference.outputs, runner.comparison)
    if verdict.kind == "passed" and not any(reference.outputs):
        return label, Verdict("skipped", "the model has no outputs to compare"), None
    return label, verdict, reference
