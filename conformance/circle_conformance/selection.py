"""Choosing cases."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from circle_recipes import Recipe, all_recipes


def selected(operators: Sequence[str] = (), ids: Sequence[str] = ()) -> list[Recipe]:
    """The recipes that match any of the operator patterns and any of the id patterns."""

    def matches(text: str, patterns: Sequence[str]) -> bool:
        return not patterns or any(fnmatchcase(text, pattern) for pattern in patterns)

    names = [name for listed in operators for name in listed.split(",")]
    return [recipe for recipe in all_recipes() if matches(recipe.operator, names) and matches(recipe.id, ids)]
