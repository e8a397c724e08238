"""The Hypothesis strategy for an operator's models, and the one model that a seed picks from it.

Hypothesis reads its choices from seeded bytes here. Left to itself, it would spend most of its examples on slight
variants of earlier ones, and mix in constants from whatever source code is imported.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity, configuration, errors
from hypothesis import strategies as st
from hypothesis.database import ExampleDatabase, InMemoryExampleDatabase

from circle_conformance.fuzzing.catalog import generators
from circle_conformance.fuzzing.families.patterns import starting_with
from circle_conformance.fuzzing.sketch import Sketch
from circle_recipes.graph import Case
from circle_ref.inner import Stream

_WORDS_OF_CHOICES = 256
SIMPLEST = "simplest"
"""In place of a seed, it takes the first alternative of every choice."""


@cache
def _up_to(greatest: int) -> st.SearchStrategy[int]:
    return st.integers(0, greatest)


@st.composite
def models(draw: st.DrawFn, operator: str) -> Case:
    """Valid models of one operator, with their inputs. PATTERN/name stands for the graphs that start with a pattern."""
    g = Sketch(Stream(draw(_up_to(2**32 - 1))), lambda greatest: draw(_up_to(greatest)))
    name = operator.partition("/")[2]
    return g.case(f"{operator}/fuzzed", starting_with(g, name) if name else g.pick(generators()[operator])(g))


def seeded_model(operator: str, seed: str) -> Case:
    test, drawn = _collector(operator)
    test.hypothesis.fuzz_one_input(_choices(seed))
    return drawn.pop()


def shrink(operator: str, seed: str, still_fails: Callable[[Case], bool]) -> None:
    """Offer the seeded model, and then ever simpler variants. The last that is accepted is the simplest."""

    def visit(case: Case) -> None:
        if still_fails(case):
            raise _FoundError

    test = _test(operator, visit, InMemoryExampleDatabase())
    with suppress(_FoundError):
        test.hypothesis.fuzz_one_input(_choices(seed))
        return
    # A runtime that reads stray memory fails only now and then, which Hypothesis calls flaky.
    with suppress(_FoundError, errors.Flaky):
        test()


class _FoundError(Exception):
    """Tells Hypothesis to shrink the current model."""


def _choices(seed: str) -> bytes:
    choices = Stream(seed).words((_WORDS_OF_CHOICES,)).tobytes()
    return bytes(len(choices)) if seed == SIMPLEST else choices


@cache
def _collector(operator: str) -> tuple[Any, list[Case]]:
    drawn: list[Case] = []
    return _test(operator, drawn.append, None), drawn


def _test(operator: str, visit: Callable[[Case], None], database: ExampleDatabase | None) -> Any:
    @hypothesis.settings(
        phases=[Phase.reuse, Phase.shrink],
        database=database,
        deadline=None,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @hypothesis.given(models(operator))
    def test(case: Case) -> None:
        visit(case)

    return test


@contextmanager
def leaving_no_files() -> Iterator[None]:
    """Even without a database on disk, Hypothesis may keep caches in the working folder."""
    with tempfile.TemporaryDirectory() as folder:
        configuration.set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            configuration.set_hypothesis_home_dir(None)
