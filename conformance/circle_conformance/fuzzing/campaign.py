"""Running models against a runtime or a converter, and keeping the simplest of each kind of disagreement."""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from circle_conformance.cases.reference import Reference, main_type
from circle_conformance.fuzzing.catalog import CHAIN, generators
from circle_conformance.fuzzing.cutting import cut
from circle_conformance.fuzzing.faults import explanation
from circle_conformance.fuzzing.favouring import Favourites
from circle_conformance.fuzzing.strategies import seeded_model, shrink
from circle_conformance.judging.verdict import LEFT_OUT, Verdict
from circle_conformance.profiles import Fault
from circle_conformance.runners.converter import Converter
from circle_conformance.runners.evidence import Evidence
from circle_conformance.runners.runner import Runner, judge
from circle_recipes.families.patterns.kit.declaring import PATTERN
from circle_recipes.graph import Case
from circle_ref import CircleError, UndefinedResultError
from circle_ref.inner import Stream, definition_name

DISAGREEMENTS = ("wrong", "crashed", "timed out")
_GRAPHS_PER_ROUND = {CHAIN: 20, PATTERN: 40}
_SHRINK_SECONDS = 20


def schedule(operators: Sequence[str], seed: int) -> Iterator[tuple[str, str]]:
    """An operator and a seed for each model, without end. A round has a model for each generator, in seeded order."""
    shares = {name: _GRAPHS_PER_ROUND.get(name, len(generators()[name])) for name in operators}
    turns = [(name, turn) for name, share in shares.items() for turn in range(share)]
    for round in itertools.count():
        for at in Stream(f"{seed}/{round}").words((len(turns),)).argsort():
            operator, turn = turns[at]
            yield operator, f"{seed}/{round}/{operator}/{turn}"


class Outcome(NamedTuple):
    verdict: Verdict
    """Besides a runtime's: "known", "left out", and "undefined" or "refused" if the reference gives no result."""
    reference: Reference | None = None
    evidence: Evidence | None = None


@dataclass(frozen=True)
class Finding:
    reference: Reference
    verdict: Verdict
    type: str
    evidence: Evidence | None = None
    """Against a converter."""

    @property
    def operators(self) -> list[str]:
        subgraphs = self.reference.case.model.subgraphs
        return [definition_name(operator) for subgraph in subgraphs for operator in subgraph.operators]

    def covers(self, other: "Finding") -> bool:
        """Whether the other may well be the same fault: it fails alike, on the same type and operators or more."""
        is_alike = (self.verdict.kind, self.type) == (other.verdict.kind, other.type)
        return is_alike and set(self.operators) <= set(other.operators)


class Campaign:
    def __init__(
        self,
        runner: Runner,
        faults: Sequence[Fault] = (),
        objection: Callable[[Reference], str | None] = lambda _: None,
    ) -> None:
        """`objection` gives the reason to leave a model out. Shrinking heeds it too."""
        self._objection = objection
        self._runner = runner
        self._faults = faults
        self.counts: Counter[str] = Counter()
        """Models by the kind of their outcome. Attempts at shrinking are not counted."""
        self.known: Counter[str] = Counter()
        """Models by the fixed case that shows their fault."""
        self.left_out: Counter[str] = Counter()
        """Models by the reason for leaving them out."""
        self.findings: list[Finding] = []
        self.favourites = Favourites() if isinstance(runner, Converter) else None

    @property
    def compared(self) -> int:
        return sum(self.counts[kind] for kind in ("passed", "known", *DISAGREEMENTS))

    def run(self, operators: Sequence[str], seed: int) -> Iterator[Finding | None]:
        """Try one model for each item that is taken, and give what is new."""
        turns = schedule(operators, seed)
        for operator, model_seed in self.favourites.turns(turns, seed) if self.favourites else turns:
            outcome = self.outcome(seeded_model(operator, model_seed))
            if self.favourites:
                self.favourites.note(operator, outcome.verdict.kind in ("passed", *DISAGREEMENTS))
            self.counts[outcome.verdict.kind] += 1
            if outcome.verdict.kind == "known":
                self.known[outcome.verdict.detail] += 1
            if outcome.verdict.kind == LEFT_OUT:
                self.left_out[outcome.verdict.detail] += 1
            finding = self._if_new(outcome)
            yield finding and self._kept(self._shrunk(finding, operator, model_seed))

    def outcome(self, case: Case) -> Outcome:
        try:
            reference = Reference(case, self._runner.arithmetic)
        except CircleError as error:
            return Outcome(Verdict("undefined" if isinstance(error, UndefinedResultError) else "refused", str(error)))
        if objection := self._objection(reference):
            return Outcome(Verdict(LEFT_OUT, objection))
        verdict = judge(self._runner, reference, reference.outputs, self._runner.comparison)
        if verdict.kind in DISAGREEMENTS and (
            fault := explanation(self._faults, self._runner, reference, verdict.kind)
        ):
            verdict = Verdict("known", fault.example)
        return Outcome(verdict, reference, self._runner.evidence if isinstance(self._runner, Converter) else None)

    def _if_new(self, outcome: Outcome) -> Finding | None:
        if outcome.reference is None or outcome.verdict.kind not in DISAGREEMENTS:
            return None
        case = outcome.reference.case
        type = main_type(case, case.id.partition("/")[0])
        finding = Finding(outcome.reference, outcome.verdict, type, outcome.evidence)
        return None if any(earlier.covers(finding) for earlier in self.findings) else finding

    def _shrunk(self, finding: Finding, operator: str, seed: str) -> Finding:
        kind, detail, _ = finding.verdict
        simplest = replace(finding, verdict=Verdict(kind, f"{detail}; it did not fail so when it was tried again"))
        deadline = time.monotonic() + _SHRINK_SECONDS

        def still_failing(case: Case) -> Reference | None:
            nonlocal simplest
            simpler = self._if_new(self.outcome(case))
            if simpler is None or simpler.verdict.kind != kind:
                return None
            simplest = simpler
            return simpler.reference

        shrink(operator, seed, lambda case: time.monotonic() < deadline and bool(still_failing(case)))
        if isinstance(self._runner, Converter):
            cut(simplest.reference, still_failing)
        return simplest

    def _kept(self, finding: Finding) -> Finding:
        case = finding.reference.case
        name = f"{case.id}/{len(self.findings) + 1}-{finding.type}-{finding.verdict.kind.replace(' ', '-')}"
        self.findings.append(
            replace(finding, reference=Reference(replace(case, id=name), finding.reference.arithmetic))
        )
        return self.findings[-1]
