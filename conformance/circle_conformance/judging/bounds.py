"""Carrying the operators' error bounds through a graph, by moving each result as far as its bound allows."""

from collections.abc import Hashable, Iterator

import numpy as np

from circle_ref.inner import Event, Stream
from circle_ref.model import types
from circle_ref.model.types import Array

Seen = dict[Hashable, tuple[Array, Array | None]]
"""Each result with its own bound, as the first probe met it. Bounds are costly, and hardly change with a small move."""


class ErrorProbe:
    """An observer that moves each result up, down or in seeded directions."""

    def __init__(self, direction: int | Stream, one_step: bool, seen: Seen) -> None:
        self._direction = direction
        self._one_step = one_step
        self._seen = seen
        self._events = 0
        self.has_met_a_bound = False

    @classmethod
    def patterns(cls, one_step: bool, is_lone: bool) -> Iterator["ErrorProbe"]:
        """For a graph, the first moves nothing, and notes the results that the others measure from."""
        seen: Seen = {}
        directions: list[int | Stream] = (
            [1, -1] if is_lone else [0, 1, -1, *(Stream(f"error probe {seed}") for seed in range(4))]
        )
        return (cls(direction, one_step, seen) for direction in directions)

    def __call__(self, event: Event) -> None:
        self._events += 1
        for position, values in enumerate(event.outputs):
            key = self._events, event.place.subgraph, event.place.operator, position, values.shape
            if key not in self._seen:
                self._seen[key] = values, event.error_bound(position)
            (unmoved, bound), spec = self._seen[key], event.output_specs[position]
            if bound is not None:
                event.outputs[position] = self._moved(values, unmoved, bound)
                # A recurrent operator's state is as uncertain as its output, and carries that into the next call.
                for at, state in event.updates.items():
                    if types.is_float(state.dtype):
                        event.updates[at] = self._moved(state, state, bound.max(initial=0))
            elif self._one_step and spec.is_quantized and event.choice.rule != "plain":
                event.outputs[position] = spec.saturate(values.astype(np.int64) + self._signs(values, unmoved))
            else:
                continue
            self.has_met_a_bound = True

    def _moved(self, values: Array, unmoved: Array, distance: Array) -> Array:
        return np.asarray(widened(values) + self._signs(values, unmoved) * distance).astype(values.dtype)

    def _signs(self, values: Array, unmoved: Array) -> Array:
        if isinstance(self._direction, Stream):
            return 2 * self._direction.integers(values.shape, 0, 1) - 1
        # Where an error has already arrived, the move adds to it, so that the two cannot cancel.
        return np.select([values.real > unmoved.real, values.real < unmoved.real], [1, -1], self._direction)

    @staticmethod
    def distance(values: Array, moved: Array) -> Array:
        if values.shape != moved.shape or values.dtype.kind in "Ob":
            return np.zeros(values.shape)
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(np.abs(widened(values) - widened(moved)), nan=0.0, posinf=0.0)


def widened(values: Array) -> Array:
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)
