"""Grouping failures by their likely cause: the features that the failing cases share and the passing ones lack.

Each operator of each case is a row, and a set of rows is an integer with a bit for each.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import and_
from typing import Any

from circle_conformance.describing.features import DETAIL, NAME, OPERATOR, TRAIT, TYPE, Feature, features_of, phrase
from circle_conformance.judging.verdict import FAILURES, UNCHANGED

Case = Mapping[str, Any]
Cause = frozenset[Feature]

_WEIGHTS = {OPERATOR: 1.0, TYPE: 0.93, TRAIT: 0.9, DETAIL: 0.8, NAME: 0.65}
"""Each feature of a cause multiplies its score by this, so that a short and plain cause wins over a contrived one."""
_MOST_FEATURES = 4
_BEAM = 6
_LEAST_SHARE = 0.5
"""Of the rows that have a cause, this share must fail."""


def grouped(cases: Sequence[Case], failing: Sequence[Case]) -> list[dict[str, Any]]:
    """Each failing case is in one group, with others of its kind. `cases` are all those of the run."""
    if not failing:
        return []
    passing = [case for case in cases if case["kind"] in ("passed", UNCHANGED)]
    table = _Table([*failing, *passing])
    passed = table.rows_of(range(len(failing), len(table.cases)))
    groups = []
    for kind in FAILURES:
        numbers = [number for number, case in enumerate(failing) if case["kind"] == kind]
        for words, members, alike in _Search(table, numbers, passed).groups():
            ids = [failing[number]["id"] for number in members]
            groups.append({"cause": words, "kind": kind, "cases": ids, "passing_alike": alike})
    return groups


class _Table:
    def __init__(self, cases: Sequence[Case]) -> None:
        self.cases = cases
        self.features = [features_of(case) for case in cases]
        self._case_of_row = [number for number, rows in enumerate(self.features) for _ in rows]
        bits: dict[Feature, bytearray] = defaultdict(lambda: bytearray(len(self._case_of_row) // 8 + 1))
        for row, features in enumerate(row for rows in self.features for row in rows):
            for feature in features:
                bits[feature][row // 8] |= 1 << row % 8
        self.having = {feature: int.from_bytes(each, "little") for feature, each in bits.items()}

    def rows_of(self, numbers: Sequence[int]) -> int:
        chosen = set(numbers)
        return int("0" + "".join("01"[number in chosen] for number in reversed(self._case_of_row)), 2)

    def rows_with(self, cause: Cause) -> int:
        return reduce(and_, (self.having.get(feature, 0) for feature in cause))

    def cases_in(self, rows: int) -> list[int]:
        return sorted({self._case_of_row[row] for row, bit in enumerate(reversed(f"{rows:b}")) if bit == "1"})


class _Search:
    """For the failures of one kind."""

    def __init__(self, table: _Table, numbers: Sequence[int], passed: int) -> None:
        self._table, self._passed = table, passed
        self._left = sorted(numbers, key=lambda number: len(table.features[number]))
        """The cases that are in no group yet. Those of one operator come first, since they show a cause best."""
        self._failed = table.rows_of(numbers)

    def groups(self) -> Iterator[tuple[str, list[int], int]]:
        """The cause in words, its cases, and the number of passing cases that have it too."""
        for cause in self._operators_that_never_pass():
            yield from self._taken(cause)
        causes = self._candidates()
        while causes := [cause for cause in causes if self._is_convincing(cause)]:
            yield from self._taken(max(causes, key=self._score))
        yield from self._by_operator_and_type()

    def _operators_that_never_pass(self) -> list[Cause]:
        named = dict.fromkeys(Feature(OPERATOR, self._table.cases[number]["operator"]) for number in self._left)
        return [frozenset({each}) for each in named if not self._table.having.get(each, -1) & self._passed]

    def _candidates(self) -> list[Cause]:
        """The best cause for each operator of each failing case that no earlier one explains well."""
        found: dict[Cause, None] = {}
        sure: list[Cause] = []
        for number in self._left if self._passed else ():
            rows = self._table.features[number]
            if not any(cause <= features for features in rows for cause in sure):
                cause = max(map(self._best_among, rows), key=self._score)
                if cause not in found and self._is_convincing(cause):
                    sure.append(cause)
                found[cause] = None
        return list(found)

    def _best_among(self, features: frozenset[Feature]) -> Cause:
        """A beam search. It keeps the causes that cover many failures, since a further feature may make them exact."""
        beam: list[tuple[Cause, int]] = [(frozenset(), self._failed | self._passed)]
        best, best_score = frozenset(features), 0.0
        for _ in range(_MOST_FEATURES):
            promise = {}
            for cause, rows in beam:
                for feature in sorted(features):
                    wider, narrower = cause | {feature}, rows & self._table.having[feature]
                    if narrower != rows and wider not in promise:
                        failed, share = self._counted(narrower)
                        score = failed * share**3 * _weight(wider)
                        best, best_score = (wider, score) if score > best_score else (best, best_score)
                        promise[wider] = failed * share * _weight(wider), narrower, failed * _weight(wider)
            open_ones = [cause for cause in promise if promise[cause][2] > best_score]
            beam = [(each, promise[each][1]) for each in sorted(open_ones, key=lambda c: -promise[c][0])[:_BEAM]]
        return best

    def _counted(self, rows: int) -> tuple[int, float]:
        """The failing rows, and their share among those that fail or pass."""
        failed = (rows & self._failed).bit_count()
        return failed, failed and failed / (failed + (rows & self._passed).bit_count())

    def _score(self, cause: Cause) -> float:
        failed, share = self._counted(self._table.rows_with(cause))
        return failed * share**3 * _weight(cause)

    def _is_convincing(self, cause: Cause) -> bool:
        """A few cases share many features by chance, so each feature needs a further case to speak for it."""
        failed, share = self._counted(self._table.rows_with(cause))
        return share >= _LEAST_SHARE and failed > max(sum(each.sort > TYPE for each in cause), 1)

    def _taken(self, cause: Cause) -> Iterator[tuple[str, list[int], int]]:
        rows = self._table.rows_with(cause)
        if members := self._table.cases_in(rows & self._failed):
            self._failed &= ~self._table.rows_of(members)
            self._left = [number for number in self._left if number not in set(members)]
            matching = [row for number in members for row in self._table.features[number] if cause <= row]
            operators = sorted({each for row in matching for each in row if each.sort == OPERATOR})
            named = {*cause, *(operators if len(operators) <= 3 else ())}
            yield phrase(list(named)), members, len(self._table.cases_in(rows & self._passed))

    def _by_operator_and_type(self) -> Iterator[tuple[str, list[int], int]]:
        """No features tell these from the passing cases, so their fault may depend on values."""
        rest: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number in sorted(self._left):
            rest[_filed_under(self._table.cases[number])].append(number)
        passing = [_filed_under(self._table.cases[number]) for number in self._table.cases_in(self._passed)]
        for (name, label), members in rest.items():
            yield phrase([Feature(OPERATOR, name), Feature(TYPE, label)]), members, passing.count((name, label))


def _filed_under(case: Case) -> tuple[str, str]:
    return "/".join(case["id"].split("/")[:2]) if case["operator"] == "PATTERN" else case["operator"], case["type"]


def _weight(cause: Cause) -> float:
    return reduce(lambda product, feature: product * _WEIGHTS[feature.sort], sorted(cause), 1.0)
