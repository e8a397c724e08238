"""The `@cases` and `@rejects` declarations, and the list of everything declared."""

import importlib
import itertools
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from circle_recipes.graph import Case, Graph, Value
from circle_ref.errors import CircleError
from circle_ref.seeded import Stream

F = TypeVar("F", bound=Callable[..., Value | Sequence[Value]])


@dataclass(frozen=True)
class Recipe:
    """One case, not yet built."""

    id: str
    operator: str
    function: Callable[..., Value | Sequence[Value]]
    arguments: Mapping[str, Any]
    refusal: tuple[type[CircleError], str] | None = None
    """For a rejection case: the error that running it must raise, and a part of that error's text."""

    def build(self) -> Case:
        graph = Graph(Stream(self.id))
        return graph.case(self.id, self.function(graph, **self.arguments))


_RECIPES: dict[str, Recipe] = {}


def cases(operator: str | Sequence[str], /, **parameters: Iterable[Any]) -> Callable[[F], F]:
    """Declare a case for each combination of the parameters. The function gets a `Graph` and returns the outputs.

    For a list of operators, it gets each as `op`. A parameter given as a dict lends its keys to the case ids.
    Declarations may be stacked.
    """
    return _declaration(operator, parameters, None)


def rejects(
    operator: str | Sequence[str], error: type[CircleError], text: str, /, **parameters: Iterable[Any]
) -> Callable[[F], F]:
    """Like `cases`, for models or inputs that must be refused with this error, whose message holds the text."""
    return _declaration(operator, parameters, (error, text))


def _declaration(
    operators: str | Sequence[str],
    parameters: Mapping[str, Iterable[Any]],
    refusal: tuple[type[CircleError], str] | None,
) -> Callable[[F], F]:
    choices = [[(name, *choice) for choice in _labelled(values)] for name, values in parameters.items()]

    def declare(function: F) -> F:
        for operator in [operators] if isinstance(operators, str) else operators:
            for combination in itertools.product(*choices):
                setting = ",".join(f"{name}={label}" for name, label, _ in combination)
                id = "/".join(filter(None, (operator, function.__name__, setting)))
                if id in _RECIPES:
                    raise ValueError(f"two cases have the id {id}")
                arguments = {name: value for name, _, value in combination}
                if not isinstance(operators, str):
                    arguments["op"] = operator
                _RECIPES[id] = Recipe(id, operator, function, arguments, refusal)
        return function

    return declare


def _labelled(values: Iterable[Any]) -> list[tuple[str, Any]]:
    return list(values.items()) if isinstance(values, Mapping) else [(_label(value), value) for value in values]


def _label(value: Any) -> str:
    if isinstance(value, tuple | list):
        return "x".join(map(_label, value)) or "empty"
    return str(value)


def all_recipes() -> list[Recipe]:
    """Every declared case in the order of their ids, rejection cases included."""
    families = importlib.import_module("circle_recipes.families")
    for module in pkgutil.walk_packages(families.__path__, "circle_recipes.families."):
        importlib.import_module(module.name)
    return [_RECIPES[id] for id in sorted(_RECIPES)]
