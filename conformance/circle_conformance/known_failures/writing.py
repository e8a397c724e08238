"""Bringing a known-failures file up to date with a run. Only the lines that the run contradicts change."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from circle_conformance.judging.verdict import FAILURES, Result
from circle_conformance.known_failures.editing import Draft
from circle_conformance.known_failures.listing import KnownFailures
from circle_conformance.known_failures.patterns import Ids
from circle_conformance.levels.index import indexed
from circle_golden.store import EDITION
from circle_recipes.catalog import all_recipes

Label = tuple[str, str]
"""The kind of a case's failure, and its reason."""


def write_known_failures(
    path: Path,
    results: Sequence[Result],
    ids: Iterable[str],
    before: KnownFailures | None = None,
    groups: Mapping[str, str] | None = None,
    out_of_scope: Collection[str] = (),
) -> None:
    """Make the file agree with the results, and leave what it says of all other cases as it is.

    `ids` are the available cases, chosen or not. `before` is the list that the run was held to, whose entries are
    taken over. `groups` gives the likely cause of new failures, by case id; it becomes their reason.
    `out_of_scope` are the cases that the gate never runs, such as those beyond its level.
    """
    before = before or KnownFailures()
    source = path if path.exists() else next(iter(before.paths), None)
    old, draft = KnownFailures([source] if source else []), Draft(source)
    kinds = {result.id: result.kind for result in results if result.kind != "skipped"}
    # The suite's cases count in a run of other recipes too, since the list may serve both.
    cases = Ids({*ids, *kinds, *(recipe.id for recipe in all_recipes() if not recipe.refusal)})
    skipped = {result.id for result in results} - kinds.keys()
    free = {id for id in skipped if not (old.entry_for(id) or before.entry_for(id))}

    listed: dict[str, Label] = {}
    for number, entry in enumerate(old.entries):
        for pattern in entry.cases:
            matched = cases.matching(pattern)
            reached = [id for id in matched if id not in listed]
            kept = [id for id in reached if kinds.get(id, entry.kind) == entry.kind]
            if len(kept) < len(reached):
                narrower = cases.patterns_for(kept, listed.keys() & matched)
                draft.replace(number, pattern, [each for each in narrower if each not in entry.cases])
            listed |= dict.fromkeys(kept, (entry.kind, entry.reason))

    wanted = _new_failures([result for result in results if result.id not in listed], groups or {})
    for entry in before.entries if before.paths != old.paths else ():
        unjudged = (id for pattern in entry.cases for id in cases.matching(pattern) if id not in kinds)
        wanted[entry.kind, entry.reason] += [
            id for id in unjudged if id not in listed and before.entry_for(id) is entry
        ]
    for label, failing in wanted.items():
        alike = {id for id in listed if listed[id] == label}
        draft.add(*label, cases.patterns_for(failing, free | alike))

    if source is None:
        draft.set_edition(EDITION)
    elif old.edition < EDITION:
        _note_newer_cases(draft, old, kinds.keys() | skipped, out_of_scope)
    draft.save(path)


def _new_failures(results: Iterable[Result], groups: Mapping[str, str]) -> dict[Label, list[str]]:
    """With no reason at hand, the first message of an operator stands for all its failures of one kind."""
    failures: dict[Label, list[str]] = defaultdict(list)
    first_details: dict[tuple[str, str], str] = {}
    for result in sorted(results, key=lambda result: result.id):
        if result.kind in FAILURES:
            given = result.listed_reason if result.listed_kind == result.kind else groups.get(result.id)
            reason = given or first_details.setdefault((result.operator, result.kind), result.detail)
            failures[result.kind, reason].append(result.id)
    return failures


def _note_newer_cases(draft: Draft, old: KnownFailures, ran: set[str], out_of_scope: Collection[str]) -> None:
    """The newer cases that ran gate from now on. Once all have run, the list is one for the present edition."""
    newer = {id: entry.edition for id, entry in indexed().items() if entry.edition > old.edition}
    earlier = {id for id, edition in newer.items() if old.is_written_for(id, edition)}
    if not (added := (ran & newer.keys()) - earlier):
        return
    if all(id in earlier or id in added or id in out_of_scope for id in newer):
        draft.set_edition(EDITION)
    else:
        draft.set_updated(EDITION, Ids(newer).patterns_for(earlier | added, out_of_scope))
