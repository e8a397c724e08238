"""Reading a known-failures file, and matching cases against it."""

import fnmatch
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import tomlkit

from circle_conformance.judging.verdict import FAILURES
from circle_ref import MalformedFileError, UnsupportedError
from circle_ref.inner import reading

FORMAT = 1
SHIPPED = Path(__file__).parent


@dataclass(frozen=True)
class KnownFailure:
    cases: tuple[str, ...]
    """Shell-style patterns. Every case that one matches must fail in this way."""
    kind: str
    reason: str

    @cached_property
    def operators(self) -> tuple[str, ...]:
        """How the name of an operator begins if one of its cases can match."""
        return tuple(_literal_start(pattern).partition("/")[0] for pattern in self.cases)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(fnmatch.translate, self.cases)))


class KnownFailures:
    def __init__(self, paths: Sequence[Path] = ()) -> None:
        self.entries = [entry for path in paths for entry in _read(path)]
        self._by_operator: dict[str, list[KnownFailure]] = {}

    @classmethod
    def shipped(cls, runtime: str) -> "KnownFailures":
        return cls([path for path in SHIPPED.glob("*.toml") if path.stem == runtime])

    def entry_for(self, id: str) -> KnownFailure | None:
        """The first entry that matches."""
        operator = id.partition("/")[0]
        if operator not in self._by_operator:
            self._by_operator[operator] = [entry for entry in self.entries if operator.startswith(entry.operators)]
        return next((entry for entry in self._by_operator[operator] if entry.pattern.match(id)), None)

    def unmatched(self, ids: Iterable[str]) -> list[str]:
        """The patterns that match none of the ids."""
        listed = sorted(ids)

        def matches_any(pattern: str) -> bool:
            start = _literal_start(pattern)
            following = listed[bisect_left(listed, start) :]
            return any(fnmatch.fnmatchcase(id, pattern) for id in takewhile(lambda id: id.startswith(start), following))

        return [pattern for entry in self.entries for pattern in entry.cases if not matches_any(pattern)]


def _literal_start(pattern: str) -> str:
    return re.split(r"[*?[]", pattern, maxsplit=1)[0]


def _read(path: Path) -> list[KnownFailure]:
    with reading(path, "TOML file"):
        document = tomlkit.parse(path.read_text("utf-8-sig")).unwrap()
        if (format := document.pop("format", FORMAT)) != FORMAT:
            raise UnsupportedError(f"it has format {format!r}; this release reads {FORMAT}")
        tables = document.pop("failure", [])
        if document or not isinstance(tables, list):
            raise MalformedFileError(
                f"expected only format and [[failure]] tables, not {', '.join(document) or '[failure]'}"
            )
        return [_entry(table, f"failure {number}") for number, table in enumerate(tables, 1)]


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
