"""The `@cases`, `@pairwise` and `@rejects` declarations, and the list of everything declared."""

import importlib
import itertools
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from types import ModuleType
from typing import Any, TypeVar

from circle_recipes.covering import Row, covering_rows
from circle_recipes.graph import Case, Graph, Value
from circle_ref.errors import CircleError, InvalidInputError
from circle_ref.seeded import Stream

F = TypeVar("F", bound=Callable[..., Value | Sequence[Value]])


@dataclass(frozen=True)
class Recipe:
    """One case, not yet built."""

    id: str
    operator: str
    build: Callable[[], Case]
    refusal: tuple[type[CircleError], str] | None = None
    """For a rejection case: the error that running it must raise, and a part of that error's text."""
    doc: str = ""
    """What the case tests, where the name of its function does not say enough."""


_DECLARED: dict[str, list[Recipe]] = defaultdict(list)
"""By the name of the declaring module."""


def cases(operator: str | Sequence[str], /, **parameters: Iterable[Any]) -> Callable[[F], F]:
    """Declare a case for each combination of the parameters. The function gets a `Graph` and returns the outputs.

    For a list of operators, it gets each as `op`. A parameter given as a dict lends its keys to the case ids.
    Declarations may be stacked.
    """
    return _declaration(operator, parameters, None)


def pairwise(operator: str | Sequence[str], /, **parameters: Iterable[Any]) -> Callable[[F], F]:
    """Like `cases`, with only enough combinations for each value to meet each value of every other parameter.

    Any change to the parameters chooses other combinations, and so other ids. To add values, stack a new declaration.
    """
    return _declaration(operator, parameters, None, covering_rows)


def rejects(
    operator: str | Sequence[str], error: type[CircleError], text: str, /, **parameters: Iterable[Any]
) -> Callable[[F], F]:
    """Like `cases`, for models or inputs that must be refused with this error, whose message holds the text."""
    return _declaration(operator, parameters, (error, text))


def _every_row(sizes: Sequence[int], _seed: str) -> Iterable[Row]:
    return itertools.product(*map(range, sizes))


def _declaration(
    operators: str | Sequence[str],
    parameters: Mapping[str, Iterable[Any]],
    refusal: tuple[type[CircleError], str] | None,
    rows: Callable[[Sequence[int], str], Iterable[Row]] = _every_row,
) -> Callable[[F], F]:
    choices = [[(name, *choice) for choice in _labelled(values)] for name, values in parameters.items()]

    def declare(function: F) -> F:
        for operator in [operators] if isinstance(operators, str) else operators:
            labels = [label for choice in choices for _, label, _ in choice]
            for row in rows([len(choice) for choice in choices], " ".join([operator, *labels])):
                combination = [choice[at] for choice, at in zip(choices, row, strict=True)]
                setting = ",".join(f"{name}={label}" for name, label, _ in combination)
                id = "/".join(filter(None, (operator, function.__name__, setting)))
                arguments = {name: value for name, _, value in combination}
                if not isinstance(operators, str):
                    arguments["op"] = operator
                build = partial(_built, id, function, arguments)
                _DECLARED[function.__module__].append(Recipe(id, operator, build, refusal, function.__doc__ or ""))
        return function

    return declare


def _labelled(values: Iterable[Any]) -> list[tuple[str, Any]]:
    return list(values.items()) if isinstance(values, Mapping) else [(_label(value), value) for value in values]


def _label(value: Any) -> str:
    if isinstance(value, tuple | list):
        return "x".join(map(_label, value)) or "empty"
    return str(value)


def _built(id: str, function: Callable[..., Value | Sequence[Value]], arguments: Mapping[str, Any]) -> Case:
    graph = Graph(Stream(id))
    return graph.case(id, function(graph, **arguments))


def recipes_in(module: ModuleType) -> list[Recipe]:
    """The cases that a module declares, or all modules of a package, in the order of their ids."""
    names = [module.__name__]
    for inner in pkgutil.walk_packages(getattr(module, "__path__", []), f"{module.__name__}."):
        names.append(importlib.import_module(inner.name).__name__)
    recipes = sorted((recipe for name in names for recipe in _DECLARED[name]), key=lambda recipe: recipe.id)
    for first, second in itertools.pairwise(recipes):
        if first.id == second.id:
            raise InvalidInputError(f"two cases have the id {first.id}")
    return recipes


@cache
def all_recipes() -> list[Recipe]:
    """Every case of the suite, rejection cases included."""
    return recipes_in(importlib.import_module("circle_recipes.families"))
