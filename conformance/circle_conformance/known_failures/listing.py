"""Reading a known-failures file, and matching cases against it."""

import fnmatch
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import tomlkit

from circle_conformance.judging.verdict import FAILURES
from circle_conformance.known_failures.patterns import Ids
from circle_conformance.profiles import Profile, load_profile
from circle_conformance.profiles.files import listed
from circle_conformance.profiles.profile import UNDEFINED, Subject, literal_start
from circle_conformance.runtimes.names import BUILT_IN
from circle_golden.store import EDITION
from circle_ref import MalformedFileError, UnsupportedError
from circle_ref.inner import reading

FORMAT = 1


@dataclass(frozen=True)
class KnownFailure:
    cases: tuple[str, ...]
    """Shell-style patterns. Every case that one matches must fail in this way."""
    kind: str
    reason: str

    @cached_property
    def operators(self) -> tuple[str, ...]:
        """How the name of an operator begins if one of its cases can match."""
        return tuple(literal_start(pattern).partition("/")[0] for pattern in self.cases)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return _any_of(self.cases)


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))


class KnownFailures:
    def __init__(self, paths: Sequence[Path] = (), profile: Profile | None = None) -> None:
        """The lists in the files come first, then the profile's faults, and then what lies outside the profile."""
        self.paths, self.profile = list(paths), profile
        lists = [_read(path) for path in paths]
        self.entries = [entry for _, _, entries in lists for entry in entries]
        self.edition = min((edition for edition, _, _ in lists), default=EDITION)
        """The edition of the suite for which the list was written."""
        self.updated = {edition: patterns for _, updated, _ in lists for edition, patterns in updated.items()}
        """For a later edition, the patterns of the cases for which the list has been updated so far."""
        self._by_operator: dict[str, list[KnownFailure]] = {}

    @classmethod
    def shipped(cls, runtime: str) -> "KnownFailures":
        """What is expected of a built-in runtime. Of any other, no failure is expected."""
        return cls(profile=load_profile(runtime) if runtime in BUILT_IN else None)

    @property
    def has_patterns(self) -> bool:
        return bool(self.entries or (self.profile and self.profile.faults))

    def is_written_for(self, id: str, edition: int) -> bool:
        """Whether the list knows of a case that was added in this edition."""
        return edition <= self.edition or any(later >= edition and each.match(id) for later, each in self._updated)

    @cached_property
    def _updated(self) -> list[tuple[int, re.Pattern[str]]]:
        return [(edition, _any_of(patterns)) for edition, patterns in self.updated.items() if patterns]

    def entry_for(self, id: str) -> KnownFailure | None:
        """The first entry of the files that matches."""
        operator = id.partition("/")[0]
        if operator not in self._by_operator:
            self._by_operator[operator] = [entry for entry in self.entries if operator.startswith(entry.operators)]
        return next((entry for entry in self._by_operator[operator] if entry.pattern.match(id)), None)

    def expected(self, id: str, kind: str, subject: Callable[[], Subject]) -> KnownFailure | None:
        """The failure that is expected of a case which has ended in this kind of verdict, or None if it should pass.

        The verdict matters where several are allowed: a case outside the profile may be refused or pass, and undefined
        behaviour may end in any way. `subject` gives the case or its model, and is called only if that is needed.
        """
        if (entry := self.entry_for(id)) or self.profile is None:
            return entry
        if fault := self.profile.fault_of(id):
            if fault.kind != UNDEFINED:
                return KnownFailure(fault.cases, fault.kind, fault.reason)
            return KnownFailure(fault.cases, kind, fault.reason) if kind in FAILURES else None
        reason = self.profile.excuse(kind, subject) if kind in FAILURES else None
        return KnownFailure((id,), kind, reason) if reason else None

    def unmatched(self, ids: Iterable[str]) -> list[str]:
        """The patterns that match none of the ids."""
        cases = Ids(ids)
        patterns = [pattern for entry in self.entries for pattern in entry.cases]
        patterns += [pattern for fault in (self.profile.faults if self.profile else ()) for pattern in fault.cases]
        return [pattern for pattern in patterns if not cases.matching(pattern)]


def _read(path: Path) -> tuple[int, dict[int, tuple[str, ...]], list[KnownFailure]]:
    with reading(path, "TOML file"):
        document = tomlkit.parse(path.read_text("utf-8-sig")).unwrap()
        if (format := document.pop("format", FORMAT)) != FORMAT:
            raise UnsupportedError(f"it has format {format!r}; this release reads {FORMAT}")
        edition, tables = document.pop("edition", 1), document.pop("failure", [])
        if type(edition) is not int or edition < 1:
            raise MalformedFileError(f"edition must be a whole number from 1, not {edition!r}")
        later = [key for key in document if re.fullmatch(r"edition_[0-9]+", key)]
        updated = {int(key.removeprefix("edition_")): listed(document.pop(key), str, key) for key in later}
        if document or not isinstance(tables, list):
            raise MalformedFileError(
                f"expected only format, edition and [[failure]] tables, not {', '.join(document) or '[failure]'}"
            )
        return edition, updated, [_entry(table, f"failure {number}") for number, table in enumerate(tables, 1)]


def _entry(table: Any, place: str) -> KnownFailure:
    if not isinstance(table, dict) or table.keys() != {"cases", "kind", "reason"}:
        raise MalformedFileError("it must have the keys cases, kind and reason, and no others", place)
    cases = [table["cases"]] if isinstance(table["cases"], str) else table["cases"]
    if not (isinstance(cases, list) and cases and all(isinstance(pattern, str) for pattern in cases)):
        raise MalformedFileError("cases must be a list of patterns", place)
    if table["kind"] not in FAILURES:
        raise MalformedFileError(f"kind must be one of {', '.join(map(repr, FAILURES))}, not {table['kind']!r}", place)
    if not (isinstance(table["reason"], str) and table["reason"].strip()):
        raise MalformedFileError("it must give a reason", place)
    return KnownFailure(tuple(cases), table["kind"], table["reason"])
