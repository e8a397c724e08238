"""The `@pattern` declaration."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from circle_recipes import Graph, Value, cases
from circle_recipes.catalog import recipes_in
from circle_recipes.families import patterns
from circle_recipes.families.patterns.kit import shape_variations  # noqa: F401 - it declares kinds
from circle_recipes.families.patterns.kit.draft import Draft, Tensor
from circle_recipes.families.patterns.kit.variations import KINDS, Variation
from circle_recipes.families.patterns.kit.writing import written

PATTERN = "PATTERN"
"""Stands in the place of an operator's name."""
Forms = Mapping[str, Mapping[str, Any]]
F = TypeVar("F", bound=Callable[..., Tensor | Sequence[Tensor]])


@dataclass(frozen=True)
class Pattern:
    name: str
    doc: str
    function: Callable[..., Tensor | Sequence[Tensor]]
    kinds: Mapping[str, Sequence[str]]
    """For each type in which it has cases, their kinds of variation."""
    forms: Forms
    without: Sequence[str]

    def draft(self, form: str = "plain") -> Draft:
        outputs = self.function(**self.forms.get(form, {}))
        return Draft([outputs] if isinstance(outputs, Tensor) else list(outputs))

    def forms_in(self, dtype: str) -> Forms:
        return self.forms if dtype == "f32" or "forms" in self.kinds[dtype] else {}

    def variations(self, draft: Draft, dtype: str) -> Iterator[Variation]:
        found = (each for name in self.kinds[dtype] if name != "forms" for each in KINDS[name](draft))
        return (each for each in found if each.name not in self.without)

    def varied(self, dtype: str, variation: str) -> Draft:
        draft = self.draft(variation)
        if variation != "plain" and variation not in self.forms:
            next(each for each in self.variations(draft, dtype) if each.name == variation).apply()
        return draft

    def docs(self, dtype: str) -> Iterator[tuple[str, str]]:
        """The name of each variation that has a case in this type, and what it changes."""
        yield "plain", ""
        for name, arguments in self.forms_in(dtype).items():
            yield name, f"In this form, {' and '.join(f'{key} is {value}' for key, value in arguments.items())}."
        yield from ((each.name, each.doc) for each in self.variations(self.draft(), dtype))


_PATTERNS: dict[str, Pattern] = {}


def all_patterns() -> Mapping[str, Pattern]:
    """By name."""
    recipes_in(patterns)
    return _PATTERNS


def pattern(
    f32: str | None = "",
    /,
    *,
    forms: Forms | None = None,
    each: Mapping[str, Any] | None = None,
    without: str = "",
    **quantized: str,
) -> Callable[[F], F]:
    """Declare a pattern's cases: the plain one, and those of the kinds of variation that are named, parted by spaces.

    `qi8="output"` does the same for a quantized type. `forms` are near misses that only this pattern has, as arguments
    of the function; a quantized type gets them through the word "forms". With `each`, there is a pattern for each
    value of the function's first parameter, whose key takes that parameter's place in the function's name.
    `without` names variations that would change nothing here, or leave no output that depends on the data.
    """
    kinds = {dtype: names.split() for dtype, names in {"f32": f32, **quantized}.items() if names is not None}

    def declare(function: F) -> F:
        named: dict[str, Callable[..., Any]] = {function.__name__: function}
        if each:
            word = function.__code__.co_varnames[0]
            named = {function.__name__.replace(word, key): partial(function, value) for key, value in each.items()}
        for name, bound in named.items():
            _PATTERNS[name] = Pattern(name, function.__doc__ or "", bound, kinds, forms or {}, without.split())
            for dtype in kinds:
                for variation, doc in _PATTERNS[name].docs(dtype):
                    cases(PATTERN, dtype=[dtype], variation=[variation])(
                        _recipe(_PATTERNS[name], doc, function.__module__)
                    )
        return function

    return declare


def _recipe(declared: Pattern, doc: str, module: str) -> Callable[[Graph, str, str], list[Value]]:
    def recipe(g: Graph, dtype: str, variation: str) -> list[Value]:
        return written(g, declared.varied(dtype, variation), dtype)

    recipe.__name__, recipe.__module__, recipe.__doc__ = declared.name, module, f"{declared.doc} {doc}".strip()
    return recipe
