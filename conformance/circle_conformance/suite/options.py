"""The suite's pytest options, and the parametrization that they select."""

import pytest

from circle_conformance.selection import selected
from circle_ref.kernels.declaration import all_kernels


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--runtime")
    parser.addoption("--op", action="append", default=[])
    parser.addoption("--id", action="append", default=[])


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    recipes = selected(metafunc.config.option.op, metafunc.config.option.id)
    for name, is_rejection in (("recipe", False), ("rejection", True)):
        if name in metafunc.fixturenames:
            chosen = [recipe for recipe in recipes if bool(recipe.refusal) == is_rejection]
            metafunc.parametrize(name, chosen, ids=[recipe.id for recipe in chosen])
    if "operator" in metafunc.fixturenames:
        is_whole = not (metafunc.config.option.op or metafunc.config.option.id)
        operators = all_kernels().keys() if is_whole else all_kernels().keys() & {each.operator for each in recipes}
        metafunc.parametrize("operator", sorted(operators))
