"""A rerun of a graph in which each operator errs as a correct runtime's typically does."""

from collections.abc import Hashable
from functools import cache

import numpy as np

from circle_conformance.judging.comparison import ANY_ROUNDING, EXACT, ONE_STEP, Comparison
from circle_conformance.judging.one_operator import TWO_ROUNDINGS, highest_floor
from circle_conformance.judging.precision import Narrow, takes_float32
from circle_ref.inner import Event, Leeway, Stream
from circle_ref.model import types
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array

_POOL = 32749
"""How many random numbers there are. They repeat along a larger tensor, so the count is a prime."""
_NEAR_A_TIE = 2**-8
"""In LSB: how near to a tie a float must be for its noise to change the integer that it is rounded to."""


@cache
def _pools() -> tuple[Array, Array]:
    stream = Stream("rounding noise")
    return stream.normal((_POOL,)).astype(np.float32), stream.uniform((_POOL,), -0.5, 0.5).astype(np.float32)


class Noise:
    """An observer. A small graph gets the precise treatment, and a large one estimates that cost less."""

    def __init__(self, comparison: Comparison, is_small: bool) -> None:
        self._mode, self._narrow, self._is_small = comparison.mode, Narrow.of(comparison), is_small
        self._deviations: dict[Hashable, Array | None] = {}
        self.has_moved = False
        """Whether any result so far is inexact."""
        self.may_flip = False
        """Whether any quantized result so far is."""
        self.systematic: dict[tuple[int | None, int, Shape], Array] = {}
        """By subgraph, output and shape: how far the operator that writes it can be off in all elements at once."""
        self.begin(0)

    def begin(self, run: int, gain: float = 1) -> None:
        """In a small graph, run 0 rounds every integer as high as is correct, and run 1 as low."""
        self._run, self._stream, self._gain, self._events = run, Stream(f"rerun {run}"), gain, 0
        self._leaning = {0: 1, 1: -1}.get(run, 0) if self._is_small else 0
        self.has_moved = self.may_flip = False

    def __call__(self, event: Event) -> None:
        self._events += 1
        narrow = self._narrow if takes_float32(event.inputs) else None
        for position, values in enumerate(event.outputs):
            leeway = event.leeway(position)
            if narrow and self._is_small and (other := leeway.for_inputs(narrow.operands(event.inputs))) is not None:
                event.outputs[position], self.has_moved = other, True
            if leeway.is_float:
                self._move_float(event, position, leeway)
            elif leeway.is_requantized and values.size:
                self._move_integer(event, position, leeway)

    def _move_float(self, event: Event, position: int, leeway: Leeway) -> None:
        values, narrow = event.outputs[position], self._narrow if leeway.spec.label == "f32" else None
        key = self._events, event.place.subgraph, event.place.operator, position, values.shape
        deviation = self._deviations[key] if key in self._deviations else self._deviation(leeway, narrow)
        if self._is_small:
            self._deviations[key] = deviation
        if not self._run:
            self._note_systematic(event, position, leeway, narrow)
        if deviation is not None:
            moved = self._shaken(values, deviation)
            if event.choice.node.options.get("fused_activation_function") in ("RELU", "RELU6"):
                moved[values == 0] = 0
            values, self.has_moved = moved, True
            # A recurrent operator's state is as uncertain as its output, and carries that into the next call.
            for at, state in event.updates.items():
                if types.is_float(state.dtype):
                    event.updates[at] = self._shaken(state, deviation.max(initial=0))
        if narrow:
            values, self.has_moved = narrow.rounded(values), True
        event.outputs[position] = values

    def _note_systematic(self, event: Event, position: int, leeway: Leeway, narrow: Narrow | None) -> None:
        subgraph, index = event.place.subgraph, (event.operator.outputs or ())[position]
        is_output = index in (event.place.model.subgraphs[subgraph or 0].outputs or ())
        if is_output and (error := leeway.systematic_error(narrow.unit if narrow else None)) is not None:
            place = subgraph, index, error.shape
            self.systematic[place] = np.maximum(self.systematic.get(place, 0), error)

    def _deviation(self, leeway: Leeway, narrow: Narrow | None) -> Array | None:
        deviation = leeway.noise(narrow.unit if narrow else None)
        # Noise in a hybrid operator's input changes a quantized input rarely, but by a whole step, and that spreads.
        if (self.has_moved or narrow or self._mode == ANY_ROUNDING) and (hybrid := leeway.hybrid_noise()) is not None:
            return hybrid if deviation is None else deviation + hybrid
        return deviation

    def _shaken(self, values: Array, deviation: Array) -> Array:
        noise = self._normal(values.shape).astype(np.result_type(np.float32, values.dtype), copy=False)
        with np.errstate(all="ignore"):
            noise *= deviation * (1 + 1j) if values.dtype.kind == "c" else deviation
            noise += values
            return noise.astype(values.dtype, copy=False)

    def _move_integer(self, event: Event, position: int, leeway: Leeway) -> None:
        values, spec = event.outputs[position], leeway.spec
        from_float = any(each and each.spec.label in types.FLOAT for each in event.inputs)
        if self._mode == EXACT and not (from_float and (self.has_moved or self._narrow)):
            return
        is_precise = self._is_small or (leeway.is_approximated and values.itemsize > 1)
        if is_precise:
            real, approximation = leeway.real_valued()
        else:  # The fraction that was rounded away could be any.
            real = values + self._drawn(_pools()[1], values.shape)
            approximation = 2.0**-15 * np.abs(real) if values.itemsize > 1 else np.zeros((), np.float32)
        reach = (_NEAR_A_TIE if self._mode == EXACT else TWO_ROUNDINGS - 0.5) + np.minimum(approximation, 2**16)
        if self._narrow and from_float:
            reach = reach + 2 * self._narrow.unit * (np.abs(real) + np.abs(spec.zero_points).max(initial=0))
        draws = self._leaning * (1 + 2**-20) or (self._normal(values.shape) * (0.7 if is_precise else 0.4)).clip(
            -self._gain, self._gain
        )
        moved = np.rint(values + draws if self._mode == ONE_STEP else real + reach * draws)
        if self._leaning > 0 and self._mode == ANY_ROUNDING:
            moved = np.maximum(moved, highest_floor(event, spec))
        if not is_precise:  # Most values at an end of the range were clamped, and so not rounded at all.
            moved = np.where((values == spec.limits[0]) | (values == spec.limits[1]), values, moved)
        self.may_flip |= self._mode != EXACT or bool((np.abs(real - values) > 0.5 - reach).any())
        event.outputs[position], self.has_moved = spec.saturate(moved), True
        for at, state in event.updates.items():
            if (operand := event.inputs[at]) and operand.spec.is_quantized and self._mode != EXACT:
                moves = (self._leaning or self._normal(state.shape).clip(-1, 1)) * (1 + leeway.state_error(at, state))
                event.updates[at] = operand.spec.saturate(np.rint(state + moves))

    def _normal(self, shape: tuple[int, ...]) -> Array:
        """In a small graph, a part is shared by all elements, as a kernel's errors can lean one way."""
        draws = self._drawn(_pools()[0], shape)
        if self._is_small:
            draws += 0.3 * self._drawn(_pools()[0], ())
        if self._gain != 1:
            draws *= self._gain
        return draws

    def _drawn(self, pool: Array, shape: tuple[int, ...]) -> Array:
        start, count = int(self._stream.words(())) % _POOL, int(np.prod(shape))
        part = pool[start : start + count]
        return np.resize(part if len(part) == count else np.roll(pool, -start), shape)
