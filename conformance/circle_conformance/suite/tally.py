"""What the controlling process has heard of a run so far."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from circle_conformance.judging.verdict import Result
from circle_ref.inner import Progress


class Tally:
    def __init__(self) -> None:
        self.results: dict[str, Result] = {}
        self.errors: dict[str, list[str]] = defaultdict(list)
        """The tests that failed without a verdict, by what they said."""
        self.traits: Mapping[str, Any] = {}
        """What `Runner.traits` gave."""
        self.collected = self.called = 0
        self.may_deselect = False
        self._progress: Progress | None = None

    def advance(self) -> None:
        """The clock starts with the first case's end, so that starting up does not count for the time left."""
        self.called += 1
        self._progress = self._progress or Progress("tests", self.collected)
        self._progress.advance()

    def close(self) -> None:
        if self._progress:
            self._progress.close()
