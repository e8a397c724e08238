"""The `@generates` and `@transforms` declarations, and the list of everything declared."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeVar

from circle_conformance.fuzzing import families
from circle_conformance.fuzzing.sketch import MILD, Sketch, Spread, shape_of
from circle_recipes import Value

Results = Value | Sequence[Value]
G = TypeVar("G", bound=Callable[[Sketch, str], Results])
S = TypeVar("S", bound=Callable[[Sketch, str, Value], Value])

CHAIN = "CHAIN"
"""Stands in the place of an operator's name for graphs of several, chosen at random."""


@dataclass(frozen=True)
class Transform:
    """A way to apply an operator to any tensor of some types and ranks."""

    operator: str
    apply: Callable[[Sketch, str, Value], Value]
    labels: Sequence[str]
    ranks: tuple[int, int]
    spreads: Sequence[Spread]
    limit: float | None
    may_be_empty: bool

    def takes(self, x: Value) -> bool:
        return x.type.label in self.labels and self.ranks[0] <= len(shape_of(x)) <= self.ranks[1]

    def alone(self, g: Sketch) -> Value:
        x = g.first(g.pick(self.labels), g.shape(*self.ranks, self.may_be_empty), self.spreads, self.limit)
        return self.apply(g, self.operator, x)


_GENERATORS: dict[str, list[Callable[[Sketch], Results]]] = {}
_LINKS: list[Transform] = []


def generates(operators: str) -> Callable[[G], G]:
    """Declare a function that builds a whole model for each of these operators, whose names are parted by spaces."""

    def declare(function: G) -> G:
        for operator in operators.split():
            _GENERATORS.setdefault(operator, []).append(partial(_generated, function, operator))
        return function

    return declare


def _generated(function: Callable[[Sketch, str], Results], operator: str, g: Sketch) -> Results:
    return function(g, operator)


def transforms(
    operators: str,
    labels: Sequence[str],
    ranks: tuple[int, int] = (0, 5),
    spreads: Sequence[Spread] = MILD,
    *,
    limit: float | None = None,
    may_be_empty: bool = True,
    chains: bool = True,
) -> Callable[[S], S]:
    """Declare a function that applies an operator to a given x, be that an input within +-limit or a chain's end.

    `chains` is false where the least error in x could change the result by any amount, as it can for FLOOR.
    """

    def declare(function: S) -> S:
        for operator in operators.split():
            transform = Transform(operator, function, labels, ranks, spreads, limit, may_be_empty)
            _GENERATORS.setdefault(operator, []).append(transform.alone)
            if chains:
                _LINKS.append(transform)
        return function

    return declare


@cache
def generators() -> dict[str, list[Callable[[Sketch], Results]]]:
    """By operator, in the order of the names."""
    for module in pkgutil.iter_modules(families.__path__, f"{families.__name__}."):
        importlib.import_module(module.name)
    return dict(sorted(_GENERATORS.items()))


@cache
def links() -> list[Transform]:
    """What chains are made of."""
    generators()
    return sorted(_LINKS, key=lambda link: link.operator)
