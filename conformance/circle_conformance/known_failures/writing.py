"""Writing a known-failures file from a run."""

import fnmatch
import glob
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import tomlkit

from circle_conformance.judging.verdict import FAILURES, Result
from circle_conformance.known_failures.listing import FORMAT, KnownFailure, KnownFailures
from circle_ref.inner import write_text

Label = tuple[str, str] | None
"""The kind of a case's failure and its reason, or None if it does not fail."""


def entries_after(results: Sequence[Result], ids: Iterable[str], before: KnownFailures) -> list[KnownFailure]:
    """Entries that describe the run. Reasons already given stay, and so do the entries of cases that did not run."""
    ran, labels = {result.id: result for result in results}, dict[str, Label]()
    first_details: dict[tuple[str, str], str] = {}
    for id in ids:
        entry, result = before.entry_for(id), ran.get(id)
        if result is None or (entry and entry.kind == result.kind):
            labels[id] = (entry.kind, entry.reason) if entry else None
        elif result.kind in FAILURES:
            labels[id] = result.kind, first_details.setdefault((result.operator, result.kind), result.detail)
        elif result.kind != "skipped":
            labels[id] = None
    return entries_for(labels)


def entries_for(labels: Mapping[str, Label]) -> list[KnownFailure]:
    """An entry for each kind and reason, with the widest patterns that match no case labelled otherwise."""
    by_operator: dict[str, list[str]] = defaultdict(list)
    for id in labels:
        by_operator[id.partition("/")[0]].append(id)
    patterns: dict[tuple[str, str], list[str]] = defaultdict(list)
    for ids in by_operator.values():
        covered: set[str] = set()
        for id in ids:
            if (label := labels[id]) and id not in covered:
                for pattern in _patterns_for(id):
                    matched = fnmatch.filter(ids, pattern)
                    if all(labels[each] == label for each in matched):
                        patterns[label].append(pattern if len(matched) > 1 else glob.escape(id))
                        covered.update(matched)
                        break
    return [KnownFailure(tuple(cases), kind, reason) for (kind, reason), cases in patterns.items()]


def _patterns_for(id: str) -> Iterator[str]:
    """From the widest to the id itself."""
    operator, _, rest = glob.escape(id).partition("/")
    recipe, _, settings = rest.partition("/")
    yield f"{operator}/*"
    yield from (f"{operator}/*{setting}*" for setting in re.findall(r"dtype=\w+", settings))
    if settings:
        yield f"{operator}/{recipe}/*"
        yield from (f"{operator}/{recipe}/*{setting}*" for setting in settings.split(","))
    yield glob.escape(id)


def write_entries(path: Path, entries: Iterable[KnownFailure]) -> None:
    tables = []
    for entry in entries:
        cases = tomlkit.array().multiline(len(entry.cases) > 2)
        cases.extend(entry.cases)
        tables.append({"cases": cases, "kind": entry.kind, "reason": entry.reason or entry.kind})
    write_text(path, tomlkit.dumps({"format": FORMAT, "failure": tables} if tables else {"format": FORMAT}))
