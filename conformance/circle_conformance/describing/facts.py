"""The facts about a case. docs/ci.md lists the keys."""

from collections.abc import Mapping, Sequence
from typing import Any

from circle_conformance.cases.reference import Reference
from circle_conformance.describing.outline import outline_of
from circle_conformance.levels import Grade
from circle_recipes.catalog import Recipe

Facts = Mapping[str, Any]

UNKNOWN: Facts = {"tests": "", "level": None, "level_reason": "", "edition": 1, "confirmed_by": [], "model": None}
"""The facts about a case from a file that states none."""


def facts_of(recipe: Recipe, grade: Grade, format: str | None, edition: int, confirmed_by: Sequence[str]) -> Facts:
    """All but the model, for which the case would have to be built."""
    return {
        "tests": purpose_of(recipe),
        "level": grade.level(format),
        "level_reason": grade.reason,
        "edition": edition,
        "confirmed_by": list(confirmed_by),
    }


def with_model(facts: Facts, reference: Reference) -> Facts:
    return {**facts, "model": outline_of(reference.model, len(reference.case.calls))}


def purpose_of(recipe: Recipe) -> str:
    """The recipe's docstring. A recipe has none where its name says enough."""
    if recipe.doc:
        return " ".join(recipe.doc.split())
    name, _, settings = recipe.id.partition("/")[2].partition("/")
    return f"{recipe.operator}: {name.replace('_', ' ')}{f' ({settings})' if settings else ''}."


def facts_in(stored: Mapping[str, Any]) -> Facts:
    """Those of a result or a `case.json`. Files of the first release have few of them."""
    return {key: stored.get(key, default) for key, default in UNKNOWN.items()}
