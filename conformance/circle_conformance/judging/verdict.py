"""How one case ends on one runtime."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

FAILURES = ("wrong", "unsupported", "crashed", "timed out")
KINDS = ("passed", *FAILURES, "skipped")
LEFT_OUT = "left out"
"""In place of a verdict, for a case that turns out to lie beyond the level or outside the profile."""
UNCHANGED = "unchanged"
"""A converter gave the model back as it was. That is no failure, but it tests nothing."""


class Verdict(NamedTuple):
    kind: str
    detail: str = ""
    margin: float = 0.0
    """The share of the allowed error that the runtime used."""


@dataclass(frozen=True)
class Result:
    """A verdict in a run of the suite."""

    id: str
    operator: str
    type: str
    kind: str
    detail: str
    listed_kind: str | None = None
    listed_reason: str | None = None
    seconds: float = 0.0
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What `explain` says of the case."""
    margin: float = 0.0
    """For a pass, the share of the allowed error that the runtime used."""

    @property
    def surprise(self) -> str | None:
        """How the verdict departs from the known failures, if it does."""
        kind = "passed" if self.kind == UNCHANGED else self.kind
        if kind in ("skipped", LEFT_OUT) or kind == (self.listed_kind or "passed"):
            return None
        if self.listed_kind is None:
            return "new failure"
        return f"{'stale entry' if kind == 'passed' else 'changed failure'}, listed as {self.listed_kind}"
