"""Choosing the arithmetic under which the reference interpreter repeats a runtime's outputs."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, product
from typing import Any, get_args

from circle_conformance.identify.candidates import MULTIPLIER_ROUNDINGS, ROUNDINGS
from circle_conformance.identify.evidence import Evidence
from circle_ref import Arithmetic, InvalidInputError, load_arithmetic
from circle_ref.inner import CHOICES, FLOAT_MULTIPLIERS, MULTIPLIER_BITS, PRESETS, Rule, Scales

_MOST_PROPOSALS = 64
Change = dict[str, Any]
_LENGTHS: list[Change] = [{"multiplier": each} for each in (*FLOAT_MULTIPLIERS, *reversed(MULTIPLIER_BITS))]
_ROUNDINGS: list[Change] = [{"rounding": modes} for modes in ROUNDINGS]
_SCALES: list[Change] = [{"scales": each} for each in get_args(Scales)]
_LANES: list[Change] = [{"vector_lanes": lanes} for lanes in (None, 4, 8, 16, 32)]


def fitting_preset(evidence: Sequence[Evidence]) -> Arithmetic | None:
    presets = map(load_arithmetic, PRESETS)
    return next((preset for preset in presets if all(each.fits(preset) for each in evidence)), None)


def with_rule(arithmetic: Arithmetic, evidence: Evidence, rule: Rule) -> Arithmetic:
    return replace(arithmetic, rules={**arithmetic.rules, evidence.subject.site: rule})


class Fitting:
    """Where several rules fit an operator, it gets the one that fits the most other operators."""

    def __init__(self, evidence: Sequence[Evidence]) -> None:
        self.arithmetic = Arithmetic()
        self._evidence = evidence
        self._votes = Counter(rule for each in evidence for rule in each.rules)
        self._chosen: Counter[Rule] = Counter()

    def settle(self, unexplained: Sequence[Evidence]) -> None:
        """Finds the rules of these, and the choices that they depend on."""
        for _, neighbours in groupby(self._evidence, lambda each: each.subject.choices[:1]):
            group = list(neighbours)
            keys = max((each.subject.choices for each in group), key=len)
            for part in [group] if keys else [[each] for each in group]:
                if any(each in unexplained for each in part):
                    self._settle(self._options(keys), part)
        self._extend_to_other_sites()

    def _options(self, keys: Sequence[str]) -> list[Arithmetic]:
        """The present values come first."""
        values = [dict.fromkeys([getattr(self.arithmetic, key), *CHOICES[key]]) for key in reversed(keys)]
        return [replace(self.arithmetic, **dict(zip(keys, each[::-1], strict=True))) for each in product(*values)]

    def _settle(self, options: Sequence[Arithmetic], group: Sequence[Evidence]) -> None:
        proposed = (self._proposed(option, group) for option in options)
        self.arithmetic = next(filter(None, proposed), None) or self._nearest(options, group)
        self._chosen.update(self.arithmetic.rules[each.subject.site] for each in group if each.subject.has_rule)

    def _proposed(self, arithmetic: Arithmetic, group: Sequence[Evidence]) -> Arithmetic | None:
        for each in group:
            if not (found := next(filter(each.fits, self._proposals(arithmetic, each)), None)):
                return None
            arithmetic = found
        return arithmetic

    def _proposals(self, arithmetic: Arithmetic, evidence: Evidence) -> Iterator[Arithmetic]:
        if not evidence.subject.has_rule:
            yield arithmetic
            return
        of_presets = [load_arithmetic(name).rules[evidence.subject.site] for name in PRESETS]
        rules = sorted(evidence.rules, key=lambda rule: (-self._votes[rule], rule not in of_presets))
        rules = rules[: _MOST_PROPOSALS if evidence.probes_fit else 4]
        rules += [] if rules else [rule for rule, _ in self._chosen.most_common(_MOST_PROPOSALS)]
        for rule in dict.fromkeys([*rules, *of_presets]):
            yield with_rule(arithmetic, evidence, rule)

    def _nearest(self, options: Sequence[Arithmetic], group: Sequence[Evidence]) -> Arithmetic:
        """The option that explains the most of the group, or else the most of its values."""
        best, least = options[0], (math.inf, math.inf)
        for arithmetic in options:
            counts = []
            for each in group:
                arithmetic, misses = self._descend(arithmetic, each)
                counts.append(misses)
            if (score := (sum(map(bool, counts)), sum(counts))) < least:
                best, least = arithmetic, score
            if not any(counts):
                break
        return best

    def _descend(self, arithmetic: Arithmetic, evidence: Evidence) -> tuple[Arithmetic, float]:
        """From the best proposal, it changes one part of the rule at a time while fewer values come out wrong."""
        best, least, seen = arithmetic, math.inf, set()

        def consider(candidate: Arithmetic) -> None:
            nonlocal best, least
            if least and (rule := candidate.rules.get(evidence.subject.site)) not in seen:
                seen.add(rule)
                if (misses := evidence.misses(candidate, least)) < least:
                    best, least = candidate, misses

        for proposal in self._proposals(arithmetic, evidence):
            consider(proposal)
        for changes in _steps(evidence):
            for rule in _changed(best.rules[evidence.subject.site], changes):
                consider(with_rule(arithmetic, evidence, rule))
        return best, least

    def _extend_to_other_sites(self) -> None:
        """What was not examined gets the commonest rule of the examined operators that LiteRT treats alike."""
        litert, rules = Arithmetic().rules, self.arithmetic.rules
        known = [each.subject.site for each in self._evidence if each.subject.has_rule]
        guesses = {}
        for usual in {litert[site] for site in known}:
            guesses[usual] = Counter(rules[site] for site in known if litert[site] == usual).most_common(1)[0][0]
        others = {site: guesses.get(rule, rule) for site, rule in litert.items() if site not in known}
        self.arithmetic = replace(self.arithmetic, rules={**rules, **others})


def _steps(evidence: Evidence) -> list[Sequence[Change]]:
    """Probes leave open only what they cannot show: the lanes, and how MEAN's multiplier takes in the count."""
    if not evidence.subject.has_rule:
        return []
    if evidence.rules:
        longer = [how | {"multiplier": bits} for how in MULTIPLIER_ROUNDINGS[:3] for bits in range(24, 33)]
        return [_LANES, longer] if evidence.subject.operator == "MEAN" else [_LANES]
    sweep = [_LENGTHS, _ROUNDINGS, MULTIPLIER_ROUNDINGS, _SCALES, _LANES]
    # A bias of the multiplier and one of the rounding can stand in for each other, so they also change together.
    pairs = [{"multiplier_rounding": mode} | each for mode in ("ties_away", "floor") for each in _LENGTHS + _ROUNDINGS]
    return [*sweep, *sweep, pairs, *sweep]


def _changed(rule: Rule, changes: Sequence[Change]) -> Iterator[Rule]:
    for change in changes:
        if change.get("multiplier") in FLOAT_MULTIPLIERS:
            yield Rule(change["multiplier"], rule.rounding[-1:], rule.scales)
        else:
            with suppress(InvalidInputError):  # The change does not go with the rest of the rule.
                yield replace(rule, **change)
