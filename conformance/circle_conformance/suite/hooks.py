"""The suite's own pytest plugin, which turns the settings into parametrized tests."""

import gc
from collections.abc import Generator, Iterator
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from circle_conformance.suite.settings import OPTION, Settings, parsed
from circle_ref import Limits
from circle_ref.inner import all_kernels, limited_by

RESULT = pytest.StashKey[dict[str, Any]]()


def settings_of(config: pytest.Config) -> Settings:
    return parsed(config.getoption(OPTION, None) or "{}")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(OPTION, help="set by circle-conformance test")


def pytest_configure(config: pytest.Config) -> None:
    gc.set_threshold(50_000)  # The goldens and the tests are many objects, which each full collection walks again.
    # The suite's module is the only path that pytest is meant to get. It would ignore a folder of models.
    if config.getoption(OPTION) and (stray := config.option.file_or_dir[1:]):
        raise pytest.UsageError(f"{stray[0]} stands among pytest's options; write --recipes {stray[0]}")


def pytest_collection_finish() -> None:
    gc.freeze()


def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    """One report for each case of a runtime. pytest's usual five messages take a good part of a parallel run's time."""
    if "runner" not in getattr(item, "fixturenames", ()):
        return None
    for report in runtestprotocol(item, log=False, nextitem=nextitem):
        if report.when == "call" or report.failed:
            item.config.hook.pytest_runtest_logreport(report=report)
    return True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """The report takes a case's result to the controlling process."""
    report = yield
    if report.when == "call" and RESULT in item.stash:
        vars(report).update(item.stash[RESULT])
    return report


@pytest.fixture(scope="session", autouse=True)
def settings(pytestconfig: pytest.Config) -> Iterator[Settings]:
    chosen = settings_of(pytestconfig)
    with limited_by(Limits(**chosen.limits)), chosen.selection.kernels():
        yield chosen


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    settings = settings_of(metafunc.config)
    selection = settings.selection
    recipes = selection.chosen if settings.runtime.name or "runner" not in metafunc.fixturenames else []
    for name, is_rejection in (("recipe", False), ("rejection", True)):
        if name in metafunc.fixturenames:
            chosen = [recipe for recipe in recipes if bool(recipe.refusal) == is_rejection]
            metafunc.parametrize(name, chosen, ids=[recipe.id for recipe in chosen])
    if "operator" in metafunc.fixturenames:
        is_everything = len(recipes) == len(selection.available)
        operators = {name for name in all_kernels() if is_everything} | {recipe.operator for recipe in recipes}
        metafunc.parametrize("operator", sorted(operators & all_kernels().keys()) if selection.is_suite else [])
