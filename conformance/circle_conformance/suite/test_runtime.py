"""Another runtime against the goldens."""

from collections.abc import Iterator

import pytest

from circle_conformance.goldens import expected_outputs, golden_problem
from circle_conformance.known_failures import KnownFailures
from circle_conformance.reference import Reference
from circle_conformance.runtimes.worker import Worker
from circle_conformance.verdict import judge
from circle_golden import Goldens
from circle_recipes import Recipe

GOLDENS = Goldens()


@pytest.fixture(scope="session")
def worker(pytestconfig: pytest.Config) -> Iterator[Worker]:
    with Worker(pytestconfig.option.runtime) as started:
        yield started


@pytest.fixture(scope="session")
def known(pytestconfig: pytest.Config) -> KnownFailures:
    return KnownFailures.shipped(pytestconfig.option.runtime)


def test_runtime(recipe: Recipe, worker: Worker, known: KnownFailures) -> None:
    reference = Reference(recipe.build(), worker.arithmetic)
    if reference.arithmetic != worker.arithmetic:
        pytest.skip(f"the case is about the arithmetic {reference.arithmetic}")
    expected = reference.outputs
    if worker.arithmetic == (reference.case.arithmetic or "litert"):
        golden = GOLDENS.of(recipe.operator).get(recipe.id)
        if (problem := golden_problem(reference, golden)) or golden is None:
            pytest.fail(f"the reference departs from its golden: {problem}", pytrace=False)
        expected = expected_outputs(reference, golden)
    verdict, entry = judge(worker, reference, expected, worker.one_step), known.entry_for(recipe.id)
    if verdict.kind == "skipped":
        pytest.skip(verdict.detail)
    if entry and entry.kind == verdict.kind:
        pytest.xfail(entry.reason)
    if entry or verdict.kind != "passed":
        listed = f" (listed as {entry.kind})" if entry else ""
        pytest.fail(f"{verdict.kind}{listed}: {verdict.detail}", pytrace=False)
