"""What one run of the suite is asked to do. It travels to pytest, and on to its workers, as one JSON option."""

import json
import shlex
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from pathlib import Path

import pytest

from circle_conformance.judging.verdict import Result
from circle_conformance.known_failures import KnownFailures
from circle_conformance.runners.choice import RuntimeChoice
from circle_conformance.selection import Selection

OPTION = "--circle-settings"


@dataclass(frozen=True)
class Settings:
    selection: Selection = field(default_factory=Selection)
    runtime: RuntimeChoice = field(default_factory=RuntimeChoice)
    known_failures: str | None = None
    write_known_failures: str | None = None
    limits: dict[str, int] = field(default_factory=dict)

    def as_option(self) -> str:
        return f"{OPTION}={json.dumps(asdict(self))}"

    @cached_property
    def known(self) -> KnownFailures:
        """The user's list, or else the one that comes with a built-in runtime, for its own standard of judging."""
        if self.known_failures:
            return KnownFailures([Path(self.known_failures)])
        is_default = self.selection.is_suite and not (
            self.runtime.arithmetic or self.runtime.compare or self.runtime.precision
        )
        return KnownFailures.shipped(self.runtime.runtime or "") if is_default else KnownFailures()

    def fails(self, result: Result) -> bool:
        """Whether a case fails the run."""
        return result.surprise is not None and not self.write_known_failures

    def reproduction(self, id: str) -> str:
        """The command that runs one case again."""
        words = ["circle-conformance", "test", *self.runtime.arguments()]
        if self.selection.exported:
            words += ["--exported", self.selection.exported]
        for source in self.selection.recipes:
            words += ["--recipes", source]
        if self.selection.goldens:
            words += ["--goldens", self.selection.goldens]
        for name, number in self.limits.items():
            words += ["--limit", f"{name}={number}"]
        return shlex.join([*words, "--id", id])


def settings_of(config: pytest.Config) -> Settings:
    return parsed(config.getoption(OPTION, None) or "{}")


@cache
def parsed(text: str) -> Settings:
    fields = json.loads(text)
    return Settings(Selection(**fields.pop("selection", {})), RuntimeChoice(**fields.pop("runtime", {})), **fields)
