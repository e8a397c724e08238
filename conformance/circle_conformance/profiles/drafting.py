"""Drafting a profile from the models that a runtime accepted and refused."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import tomlkit

from circle_conformance.profiles import vocabulary
from circle_conformance.profiles.conditions import OF_POSITIONS
from circle_conformance.profiles.predicates import OF_OPERATORS, operands, shapes, tensors
from circle_conformance.profiles.profile import Subject, model_of
from circle_conformance.profiles.reading import FORMAT
from circle_ref.inner import KernelChoice, definition_name, kernel_choices
from circle_ref.model import schema

Feature = tuple[str, Any]
"""A key of a condition with its value. A table of one entry is written as a pair."""
Candidate = tuple[str, tuple[Feature, ...]]
"""An operator, and features that a limit on it may join."""


class Usage(NamedTuple):
    """One operator of a model."""

    name: str
    form: str
    candidates: list[Candidate]


def usage_of(subject: Subject) -> list[Usage]:
    return [Usage(name, vocabulary.form_of(each), _candidates(name, each)) for name, each in _operators_in(subject)]


def draft_profile(accepted: Iterable[list[Usage]], refused: Iterable[list[Usage]], **settings: str) -> str:
    """The text of a profile that holds every accepted model, and as few refused ones as simple limits allow.

    `settings` are the keys at its top, such as `release`, `file_format`, `arithmetic` and `compare`.
    """
    forms: dict[str, set[str]] = defaultdict(set)
    seen: set[Candidate] = set()
    for model in accepted:
        for usage in model:
            forms[usage.name].add(usage.form)
            seen.update(usage.candidates)
    stopped: dict[Candidate, set[int]] = defaultdict(set)
    for number, model in enumerate(refused):
        if all(usage.form in forms.get(usage.name, ()) for usage in model):
            for candidate in (each for usage in model for each in usage.candidates if each not in seen):
                stopped[candidate].add(number)
    document: dict[str, Any] = {"format": FORMAT, **settings}
    document["operators"] = {name: _forms_text(forms[name]) for name in sorted(forms)}
    limits = [_limit(names, features) for features, names in _fewest(stopped).items()]
    return tomlkit.dumps(document | ({"limit": limits} if limits else {}))


def _operators_in(subject: Subject) -> Iterator[tuple[str, KernelChoice]]:
    model = model_of(subject)
    for number in range(len(model.subgraphs)):
        for choice in kernel_choices(model, number).values():
            yield definition_name(choice.node.operator), choice


def _forms_text(forms: set[str]) -> str:
    return vocabulary.ANY if vocabulary.ANY in forms else " ".join(sorted(forms))


def _candidates(name: str, choice: KernelChoice) -> list[Candidate]:
    """Each feature by itself, and then for one type only."""
    features = list(_features(name, choice))
    of_type = [(("type", choice.main.label), feature) for feature in features] if choice.main else []
    return [(name, each) for each in (*((feature,) for feature in features), *of_type)]


def _features(name: str, choice: KernelChoice) -> Iterator[Feature]:
    """The likelier causes of a refusal come first."""
    yield from (("when", predicate) for predicate, holds in OF_OPERATORS.items() if holds(choice))
    yield from (("rank_above", rank) for rank in range(max(map(len, shapes(tensors(choice))), default=0)))
    for field in vocabulary.option_fields([name]):
        if field.element != "float32" and field.name in choice.node.options:
            value = choice.node.options[field.name]
            if value is not None and (not field.enum or value in schema.enum_numbers(field.enum)):
                yield "option", (field.name, value)
    for at, (_, spec) in enumerate(choice.inputs):
        yield from ((key, at) for key, holds in OF_POSITIONS.items() if holds(spec))
    for at in range(len(choice.inputs)):
        yield from (("operand_type", (str(at), spec.label)) for spec in operands(choice, at))
    yield from (("output_type", spec.label) for spec in choice.node.outputs)


def _fewest(stopped: Mapping[Candidate, set[int]]) -> dict[tuple[Feature, ...], list[str]]:
    """Each time, the candidate that stops the most models that are left. Operators with one limit share it."""
    chosen: dict[tuple[Feature, ...], list[str]] = defaultdict(list)
    while stopped:
        best = max(stopped, key=lambda candidate: (len(stopped[candidate]), -len(candidate[1])))
        chosen[best[1]].append(best[0])
        stopped = {candidate: left for candidate, models in stopped.items() if (left := models - stopped[best])}
    return chosen


def _limit(names: list[str], features: tuple[Feature, ...]) -> dict[str, Any]:
    table: dict[str, Any] = {"operators": " ".join(sorted(names))}
    for key, value in features:
        table[key] = tomlkit.inline_table().add(*value) if isinstance(value, tuple) else value
    return table
