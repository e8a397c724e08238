"""What a runtime has computed for one operator and type, and what to ask it next."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from circle_conformance.identify import boundaries
from circle_conformance.identify.candidates import SPACES, Candidates, Result
from circle_conformance.identify.layers import Layer
from circle_conformance.identify.probes import Form, Probe, centered
from circle_conformance.identify.samples import Draw
from circle_conformance.identify.subjects import Subject
from circle_recipes.graph import Graph, Value
from circle_ref import Arithmetic
from circle_ref.inner import CHOICES, Rule, Stream

_PROBES_IN_A_ROUND, _MOST_ROUNDS = 6, 6
_POINTS = 2048
_TRIES_FOR_A_CHOICE = 200


class Evidence:
    def __init__(self, subject: Subject, seed: int) -> None:
        self.subject = subject
        self.layers: list[Layer] = []
        """All that the runtime was given."""
        self.rules: list[Rule] = []
        """Those that fit the probes best."""
        self.probes_fit = False
        self._misses: dict[tuple[Any, ...], dict[Layer, int]] = defaultdict(dict)
        self._seed = f"{seed}/{subject}"
        self._stream, self._numbers = Stream(self._seed), itertools.count()

    @property
    def answered(self) -> list[Layer]:
        return [layer for layer in self.layers if layer.output is not None]

    def new_samples(self, count: int) -> list[Layer]:
        self.layers[:0] = (layers := [self._sample() for _ in range(count)])
        return layers

    def samples_for_choice(self) -> list[Layer]:
        """Where a choice changes few results, the first samples may not show it. These are picked so that they do."""
        if self.subject.choices not in (("softmax",), ("sigmoid",), ("nearest",)):
            return []
        (key,) = self.subject.choices
        options = [replace(Arithmetic(), **{key: value}) for value in CHOICES[key]]
        tries = (self._sample() for _ in range(_TRIES_FOR_A_CHOICE))
        telling = (each for each in tries if len({each.result(option).tobytes() for option in options}) > 1)
        self.layers[:0] = (layers := list(itertools.islice(telling, 1)))
        return layers

    def _sample(self) -> Layer:
        number = next(self._numbers)
        return Layer(lambda g: self.subject.sample(self._draw(g, number % 2 == 1)), f"{self._seed}/{number}")

    def _draw(self, g: Graph, has_short_scales: bool = False) -> Draw:
        return Draw(g, *self.subject.site, has_short_scales)

    def probing(self) -> Iterator[list[Layer]]:
        """Rounds of probes, each of which must be put to the runtime before the next. They leave the `rules`."""
        if not (form := self.subject.form):
            return
        exact = self._probes(form, boundaries.exact_probes(form))
        asked = self._probes(form, boundaries.tie_probes(form, self._stream))
        yield [*exact, *asked]
        if not (start := _results(exact)):
            return
        spaces, rounds = list(SPACES), []
        candidates = Candidates(form, start, spaces.pop(0))
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            rounds.append(_results(asked))
            candidates.narrow(rounds[-1])
            while candidates.misses and spaces:
                candidates = Candidates(form, start, spaces.pop(0))
                for results in rounds:
                    if not candidates.misses:
                        candidates.narrow(results)
            if candidates.misses or len(candidates) == 1 or not rounds_left:
                break
            points = boundaries.points(form, _POINTS, self._stream, candidates.bits())
            telling = candidates.most_telling(points, _PROBES_IN_A_ROUND)
            if not (asked := self._probes(form, [boundaries.around(each, form, self._stream) for each in telling])):
                break
            yield list(asked)
        self.probes_fit = not candidates.misses
        if candidates.misses:
            candidates = Candidates(form, start, SPACES[0])
            candidates.narrow([result for results in rounds for result in results])
        self.rules = candidates.rules()

    def _probes(self, form: Form, probes: list[Probe]) -> dict[Layer, Probe]:
        def build(probe: Probe, g: Graph) -> Value:
            return form.build(self._draw(g), probe)

        layers = {Layer(partial(build, probe)): probe for probe in probes}
        self.layers += layers
        return layers

    def misses(self, arithmetic: Arithmetic, enough: float = math.inf) -> int:
        """How many of the runtime's values the arithmetic gets wrong. Counting stops once there are `enough`."""
        known, count = self._misses[self.subject.part_of(arithmetic)], 0
        is_probed = self.probes_fit and self.subject.choices in ((), ("symmetric_clamp",))
        probes_agree = is_probed and arithmetic.rules[self.subject.site] in self.rules
        for layer in self.answered:
            if layer not in known:
                is_probe = not layer.seed
                known[layer] = 0 if is_probe and probes_agree else int(np.count_nonzero(layer.errors(arithmetic)))
            count += known[layer]
            if count >= enough:
                # What refutes one arithmetic is likely to refute the next.
                self.layers.remove(layer)
                self.layers.insert(0, layer)
                break
        return count

    def fits(self, arithmetic: Arithmetic) -> bool:
        return not self.misses(arithmetic, 1)


def _results(probes: dict[Layer, Probe]) -> list[Result]:
    return [(probe, centered(layer.output)) for layer, probe in probes.items() if layer.output is not None]
