"""From the rules that a case meets to its level."""

from collections.abc import Callable
from dataclasses import dataclass

from circle_conformance.cases.reference import Reference, run_case
from circle_conformance.levels import operand_rules, type_rules  # noqa: F401 (they declare the rules)
from circle_conformance.levels.declaring import KINDS, RARE, RULES, RULING
from circle_conformance.profiles.value_predicates import Use, use_of
from circle_ref.inner import Event

CORE, EXTENDED, ALL = LEVELS = ("core", "extended", "all")
"""Each includes the one before."""

_ORDINARY = "Converters or quantizers write such models, and all values are finite."
_FURTHEST_FIRST = sorted(RULES, key=lambda name: (KINDS.index(RULES[name].kind), name != "other_form"))


@dataclass(frozen=True)
class Grade:
    rule: str = ""
    """The rule that takes the case furthest from the core, if it meets any."""

    def level(self, format: str | None = None) -> str:
        """What only ONE's tools write is ordinary as .circle, and rare as .tflite."""
        kind = RULES[self.rule].kind if self.rule else None
        return ALL if kind == RULING else EXTENDED if kind == RARE or (kind and format == "tflite") else CORE

    @property
    def reason(self) -> str:
        return RULES[self.rule].reason if self.rule else _ORDINARY


def grade_of(reference: Reference, observer: Callable[[Use], object] = lambda _: None) -> Grade:
    """The case runs again for it. No tensor is kept, since a user's model may be large."""
    candidates, met = list(_FURTHEST_FIRST), [""]

    def note(event: Event) -> None:
        observer(use := use_of(event))
        if name := next((name for name in candidates if RULES[name].is_met_by(use)), None):
            met.append(name)
            del candidates[candidates.index(name) :]

    run_case(reference.case, reference.arithmetic, note)
    return Grade(met[-1])


def is_within(level: str, chosen: str) -> bool:
    return LEVELS.index(level) <= LEVELS.index(chosen)
