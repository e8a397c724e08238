"""A runtime's list of the cases that it is known to fail."""

import fnmatch
import re
from dataclasses import dataclass
from pathlib import Path

import tomlkit

SHIPPED = Path(__file__).parent


@dataclass(frozen=True)
class KnownFailure:
    cases: tuple[str, ...]
    kind: str
    reason: str


class KnownFailures:
    def __init__(self, paths: list[Path]) -> None:
        tables = [table for path in paths for table in tomlkit.parse(path.read_text("utf-8-sig")).unwrap()["failure"]]
        self.entries = [KnownFailure(tuple(table["cases"]), table["kind"], table["reason"]) for table in tables]
        self._patterns = [re.compile("|".join(map(fnmatch.translate, entry.cases))) for entry in self.entries]

    @classmethod
    def shipped(cls, runtime: str) -> "KnownFailures":
        return cls(sorted((SHIPPED / runtime).glob("*.toml")))

    def entry_for(self, id: str) -> KnownFailure | None:
        """The first entry that matches."""
        return next((e for e, pattern in zip(self.entries, self._patterns, strict=True) if pattern.match(id)), None)
