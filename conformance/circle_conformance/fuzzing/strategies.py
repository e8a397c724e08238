"""The Hypothesis strategy for an operator's models, and seeded batches of them that can be shrunk afterwards."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity, configuration, errors
from hypothesis import strategies as st

from circle_conformance.fuzzing.catalog import generators
from circle_conformance.fuzzing.sketch import Sketch
from circle_recipes import Case
from circle_ref.seeded import Stream

# Above 99, Hypothesis mixes in constants from whatever source is imported, and a seed would not fix the models.
_BASE = 100


@cache
def _up_to(greatest: int) -> st.SearchStrategy[int]:
    return st.integers(0, greatest)


@st.composite
def models(draw: st.DrawFn, operator: str, salt: str = "") -> Case:
    """Valid models of one operator, with their inputs. Another salt gives other data."""

    def choose(greatest: int) -> int:
        if greatest < _BASE:
            return draw(_up_to(greatest))
        return min(choose(greatest // _BASE) * _BASE + choose(_BASE - 1), greatest)

    g = Sketch(Stream(f"{salt}/{choose(_BASE**2 - 1)}"), choose)
    return g.case(f"{operator}/fuzzed", g.pick(generators()[operator])(g))


class _FoundError(Exception):
    """Tells Hypothesis to shrink the current model."""


@dataclass(frozen=True)
class Batch:
    """Models that depend on nothing but these fields and the version of Hypothesis."""

    operator: str
    seed: str
    size: int

    def cases(self) -> list[Case]:
        found: list[Case] = []
        self._explore(found.append)
        return found

    def shrink(self, position: int, still_fails: Callable[[Case], bool]) -> None:
        """Offer ever simpler variants of one case. The last that is accepted is the simplest."""
        offered = 0

        def visit(case: Case) -> None:
            nonlocal offered
            offered += 1
            if offered > position and still_fails(case):
                raise _FoundError

        # A runtime that reads stray memory fails only now and then, which Hypothesis calls flaky.
        with suppress(_FoundError, errors.Flaky):
            self._explore(visit)

    def _explore(self, visit: Callable[[Case], None]) -> None:
        @hypothesis.seed(self.seed)
        @hypothesis.settings(
            max_examples=self.size,
            phases=[Phase.generate, Phase.shrink],
            database=None,
            deadline=None,
            derandomize=False,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        @hypothesis.given(st.data())
        def explore(data: st.DataObject) -> None:
            visit(data.draw(strategy))

        strategy = models(self.operator, self.seed)
        explore()


@contextmanager
def leaving_no_files() -> Iterator[None]:
    """Even without a database, Hypothesis keeps caches in the working folder."""
    with tempfile.TemporaryDirectory() as folder:
        configuration.set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            configuration.set_hypothesis_home_dir(None)
