"""A runtime's claims and faults, and what follows from them for a model."""

import fnmatch
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from circle_conformance.cases.reference import Reference
from circle_conformance.profiles.conditions import Condition
from circle_conformance.profiles.vocabulary import ANY, form_of
from circle_recipes.graph import Case
from circle_ref import CircleError, Finding
from circle_ref.inner import ArithmeticSource, KernelChoice, definition_name, kernel_choices
from circle_ref.model import Model
from circle_ref.model.findings import Place

UNDEFINED = "undefined"
"""The kind of a fault that is undefined behaviour, so that a case may end in any way."""


@dataclass(frozen=True, eq=False)
class Limit:
    """What a runtime does not claim, although it has the operator and the type."""

    reason: str
    condition: Condition
    rule: str = "limit"
    is_quiet: bool = False
    """Whether `check` leaves it out, because many models that meet the condition run all the same."""
    kind = "unsupported"


@dataclass(frozen=True, eq=False)
class Fault:
    reason: str
    kind: str
    cases: tuple[str, ...] = ()
    """Patterns of the cases that show it. If it has a condition, the first is the id of a case that meets it."""
    condition: Condition | None = None
    rule: str | None = None
    """The name under which `check` reports it, if the model alone tells well enough."""
    error: float = math.inf
    """The most by which it moves an element."""
    covers_all: bool = False
    """Whether any case that meets the condition may fail so, without being listed."""
    is_notable: bool = False
    """Whether the manual lists it."""
    owner: str = ""
    """The runtime whose file states it."""
    spared: tuple[str, ...] = ()
    """Patterns of the cases in which a runtime that inherits it does not show it."""

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        spared = "".join(f"(?!{fnmatch.translate(pattern)})" for pattern in self.spared)
        return re.compile(f"{spared}(?:{'|'.join(map(fnmatch.translate, self.cases))})")

    @cached_property
    def _starts(self) -> tuple[str, ...]:
        return tuple(map(literal_start, self.cases))

    @property
    def example(self) -> str:
        return self.cases[0] if self.cases else self.reason

    def is_shown_by(self, id: str) -> bool:
        return id.startswith(self._starts) and self._pattern.match(id) is not None


def literal_start(pattern: str) -> str:
    return re.split(r"[*?[]", pattern, maxsplit=1)[0]


Subject = Model | Case | Reference


@dataclass(frozen=True, eq=False)
class Profile:
    name: str = ""
    description: str = ""
    release: str = ""
    """The release of the runtime for which the profile was made."""
    extra: str = ""
    """The extra of circle-ref that installs a built-in runtime."""
    command: str = ""
    """The template that runs a built-in runtime which is a program, and has no adapter."""
    download: str = ""
    """Where that program is published."""
    file_format: str = "circle"
    arithmetic: ArithmeticSource = "litert"
    compare: str = "exact"
    precision: str = "float32"
    stated: frozenset[str] = frozenset()
    """The keys above that it, or a profile that it extends, gives a value."""
    operators: Mapping[str, tuple[str, ...]] | None = None
    """The forms of each operator, as `form_of` writes them. None claims every operator in every form."""
    limits: tuple[Limit, ...] = ()
    faults: tuple[Fault, ...] = ()
    """Its own come before those that it inherits."""

    def fault_of(self, id: str) -> Fault | None:
        """The fault that a case shows."""
        return next((fault for fault in self.faults if fault.is_shown_by(id)), None)

    @cached_property
    def recognizable_faults(self) -> list[Fault]:
        """Those with a condition. An inherited one counts only while its first case still shows it."""
        conditional = [fault for fault in self.faults if fault.condition]
        return [
            fault
            for fault in conditional
            if fault.owner == self.name or not fault.cases or self.fault_of(fault.cases[0]) is fault
        ]

    def objection(self, subject: Subject) -> str | None:
        """Why a model lies outside the profile, if it does. A case is run first, to learn the shapes inside it."""
        model = model_of(subject)
        for number in range(len(model.subgraphs)):
            for _, _, reason, _ in self._breaches(model, number, kernel_choices(model, number), self.limits):
                return reason
        return None

    def excuse(self, kind: str, subject: Callable[[], Subject]) -> str | None:
        """Why a case that no fault lists may fail in this way."""
        covering = [each for each in self.recognizable_faults if each.covers_all and each.kind in (kind, UNDEFINED)]
        if kind != "unsupported" and not covering:
            return None
        model = model_of(subject())
        reasons = (each.reason for each in covering if each.condition and each.condition.may_hold_in(model))
        return next(reasons, None) or (self.objection(model) if kind == "unsupported" else None)

    def findings(self, model: Model, subgraph: int, choices: Mapping[int, KernelChoice]) -> Iterator[Finding]:
        """For `circle_ref.check`: what the runtime lacks or crashes on is an error, and another fault a warning."""
        limits = [limit for limit in self.limits if not limit.is_quiet]
        rules: tuple[Limit | Fault, ...] = (*limits, *(fault for fault in self.recognizable_faults if fault.rule))
        for place, rule, reason, kind in self._breaches(model, subgraph, choices, rules):
            report = place.warning if kind in ("wrong", UNDEFINED) else place.error
            said = reason.removeprefix("It") if reason.startswith("It ") else f": {reason}"
            yield report(f"target-{rule}", self.name + said.removesuffix("."))

    def _breaches(
        self, model: Model, subgraph: int, choices: Mapping[int, KernelChoice], rules: tuple[Limit | Fault, ...]
    ) -> Iterator[tuple[Place, str | None, str, str]]:
        """The place, the rule's name, the reason and the kind of each."""
        graph = model.subgraphs[subgraph]
        conditions = [(rule, rule.condition) for rule in rules if rule.condition]
        for rule, condition in conditions:
            for index in range(len(graph.tensors)) if condition.of_tensor else ():
                if condition.holds_for_tensor(model, subgraph, index):
                    yield Place(model, subgraph, tensor=index), rule.rule, rule.reason, rule.kind
        for position, choice in choices.items():
            place = Place(model, subgraph, position)
            if lack := self.lack(choice):
                yield place, *lack, "unsupported"
                continue
            for rule, condition in conditions:
                if condition.may_hold_for(choice):
                    yield place, rule.rule, rule.reason, rule.kind

    def claims(self, operator: str, form: str) -> bool:
        """By the table of operators alone."""
        return self.operators is None or not {ANY, form}.isdisjoint(self.operators.get(operator, ()))

    def lack(self, choice: KernelChoice) -> tuple[str, str] | None:
        """The rule's name and the reason, if the table of operators lacks this operator or its form."""
        if self.operators is None:
            return None
        name = definition_name(choice.node.operator)
        if name not in self.operators:
            return "operator", f"It has no kernel for {name}."
        forms, form = self.operators[name], form_of(choice)
        if self.claims(name, form):
            return None
        return "type", f"It has no {name} kernel for {form}; it takes {', '.join(forms)}."


def model_of(subject: Subject) -> Model:
    """The model as a runtime gets it, with its shapes declared. A case that has no result keeps them open."""
    if isinstance(subject, Case):
        try:
            return Reference(subject).model
        except CircleError:
            return subject.model
    return subject.model if isinstance(subject, Reference) else subject
