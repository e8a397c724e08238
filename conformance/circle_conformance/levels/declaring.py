"""How a rule is declared. Its docstring is the reason that users are given."""

from collections.abc import Callable
from dataclasses import dataclass

from circle_conformance.profiles.value_predicates import Use
from circle_ref.inner import definition_name

RULING, RARE, ONLY_CIRCLE = KINDS = ("ruling", "rare", "only circle")
"""Furthest from the core first."""


@dataclass(frozen=True)
class Rule:
    kind: str
    operators: frozenset[str]
    """Empty if the rule is about every operator."""
    test: Callable[[Use], object]

    @property
    def reason(self) -> str:
        return self.test.__doc__ or self.test.__name__

    def is_met_by(self, use: Use) -> bool:
        return (not self.operators or name_of(use) in self.operators) and bool(self.test(use))


RULES: dict[str, Rule] = {}


def rule(kind: str, operators: str = "") -> Callable[[Callable[[Use], object]], Callable[[Use], object]]:
    def declare(test: Callable[[Use], object]) -> Callable[[Use], object]:
        RULES[test.__name__] = Rule(kind, frozenset(operators.split()), test)
        return test

    return declare


def name_of(use: Use) -> str:
    return definition_name(use.choice.node.operator)
