"""Carrying the operators' error bounds through a graph, by moving each result as far as its bound allows."""

from collections.abc import Hashable, Iterator

import numpy as np

from circle_ref.execution.machine import Event
from circle_ref.model import types
from circle_ref.model.types import Array
from circle_ref.seeded import Stream


class ErrorProbe:
    """An observer that moves each result up, down or in seeded directions."""

    def __init__(self, direction: int | Stream, one_step: bool, bounds: dict[Hashable, Array | None]) -> None:
        self._direction = direction
        self._one_step = one_step
        self._bounds = bounds
        self._events = 0
        self.has_moved = False

    @classmethod
    def patterns(cls, one_step: bool, is_lone: bool) -> Iterator["ErrorProbe"]:
        """They share the operators' own bounds, which are costly and hardly change with so small a move."""
        seeded = [] if is_lone else [Stream(f"error probe {seed}") for seed in range(4)]
        bounds: dict[Hashable, Array | None] = {}
        return (cls(direction, one_step, bounds) for direction in (1, -1, *seeded))

    def __call__(self, event: Event) -> None:
        self._events += 1
        for position, values in enumerate(event.outputs):
            key = self._events, event.step.place.subgraph, event.step.place.operator, position, values.shape
            if key not in self._bounds:
                self._bounds[key] = event.error_bound(position)
            spec, bound = event.step.kernel.choice.site.outputs[position], self._bounds[key]
            if bound is not None:
                moved = self._moved(values, bound)
                # A recurrent operator's state is as uncertain as its output, and carries that into the next call.
                floats = {at: state for at, state in event.updates.items() if types.is_float(state.dtype)}
                event.updates.update({at: self._moved(state, bound.max(initial=0)) for at, state in floats.items()})
            elif self._one_step and spec.is_quantized and event.step.kernel.rule != "plain":
                moved = spec.saturate(values.astype(np.int64) + self._signs(values))
            else:
                continue
            event.outputs[position], self.has_moved = moved, True

    def _moved(self, values: Array, distance: Array) -> Array:
        return np.asarray(widened(values) + self._signs(values) * distance).astype(values.dtype)

    def _signs(self, values: Array) -> Array | int:
        if isinstance(self._direction, int):
            return self._direction
        return 2 * self._direction.integers(values.shape, 0, 1) - 1

    @staticmethod
    def distance(values: Array, moved: Array) -> Array:
        if values.shape != moved.shape or values.dtype.kind in "Ob":
            return np.zeros(values.shape)
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(np.abs(widened(values) - widened(moved)), nan=0.0, posinf=0.0)


def widened(values: Array) -> Array:
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)
