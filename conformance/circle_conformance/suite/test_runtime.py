"""Another runtime against the goldens, for a run that has options of pytest."""

from collections.abc import Iterator

import pytest

from circle_conformance.runners.runner import Runner
from circle_conformance.suite.hooks import RESULT
from circle_conformance.suite.one_case import result_of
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
    try:
        result = result_of(recipe, runner, settings)
    except CircleError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    request.node.stash[RESULT] = {"verdict": vars(result), "traits": runner.traits}
    if settings.fails(result):  # The run is judged from the results. This is for -x and --maxfail.
        pytest.fail(f"{result.kind} ({result.surprise}): {result.detail}", pytrace=False)
