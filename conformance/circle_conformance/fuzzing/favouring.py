"""Spending a converter's fuzzing on the models that it changes, since the others test nothing."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from circle_conformance.fuzzing.strategies import SIMPLEST
from circle_recipes.families.patterns.kit.declaring import PATTERN, all_patterns
from circle_ref.inner import Stream

_TURNS_OF_FAVOURITES = 3
"""For each turn that looks for more of them."""


class Favourites:
    """A source is an operator, or a pattern as PATTERN/name."""

    def __init__(self) -> None:
        self._tried: Counter[str] = Counter()
        self.changed: Counter[str] = Counter()
        """By source, the models that the converter changed."""

    def note(self, source: str, is_changed: bool) -> None:
        self._tried[source] += 1
        if is_changed:
            self.changed[source] += 1

    def turns(self, scheduled: Iterable[tuple[str, str]], seed: int) -> Iterator[tuple[str, str]]:
        """Every pattern is first tried in its plain form, which is the one that a pass is most likely to match."""
        stream, names = Stream(f"favourites {seed}"), sorted(all_patterns())
        patterns = itertools.cycle(f"{PATTERN}/{names[at]}" for at in stream.words((len(names),)).argsort())
        for operator, model_seed in scheduled:
            source = next(patterns) if operator == PATTERN else operator
            is_new = operator == PATTERN and source not in self._tried
            yield source, SIMPLEST if is_new else model_seed
            for turn in range((1 if is_new else _TURNS_OF_FAVOURITES) if self.changed else 0):
                yield self._drawn(stream), f"{model_seed}/{turn}"

    def _drawn(self, stream: Stream) -> str:
        """By its share of changed models, since a source may have owed a change to a pattern that was joined to it."""
        sources = list(self.changed)
        ends = np.cumsum([self.changed[each] / self._tried[each] for each in sources])
        return sources[int(np.searchsorted(ends, stream.uniform((), 0, ends[-1])))]
