"""The tolerance of a graph's output, from how far it moves in reruns with typical rounding noise."""

import math

import numpy as np

from circle_conformance.judging.compare import differences, widened
from circle_conformance.judging.precision import Narrow
from circle_conformance.judging.tolerance import Tolerance
from circle_ref.inner import TensorSpec
from circle_ref.model import types
from circle_ref.model.types import Array

_FLOAT_LIMIT, _QUANTIZED_LIMIT = 3, 2
"""How many times the spread an error may be. The noise of a requantization is nearer to its worst case."""
_OWN_LIMIT = 64
"""The same for one element's own spread, which few reruns estimate poorly."""


class Spread:
    def __init__(self, expected: Array, spec: TensorSpec) -> None:
        self._expected, self._spec = expected, spec
        self._squares = np.zeros(expected.shape)
        self._greatest = self._greatest_rms = 0.0
        self._means: list[float] = []
        self._last_moves: Array | None = None
        self.likeness = math.nan
        """The cosine between the last two reruns' errors. It is small if they have many independent causes."""
        self.is_discrete = expected.dtype.kind in "biu" and not spec.is_quantized
        """Whether the output is of indices, counts or truth values."""

    def add(self, moved: Array) -> None:
        if moved.shape != self._expected.shape or moved.dtype.kind == "O" or not moved.size:
            return
        moves, last = differences(moved, self._expected), self._last_moves
        sizes = np.abs(moves)
        self._greatest = max(self._greatest, float(sizes.max()))
        with np.errstate(all="ignore"):
            squares = np.square(sizes)
            self._squares += squares
            self._greatest_rms = max(self._greatest_rms, math.sqrt(squares.mean()))
            if last is not None and not self.is_discrete:
                self.likeness = float(abs(np.vdot(last, moves)) / np.linalg.norm(last) / np.linalg.norm(moves))
        self._last_moves = moves
        self._means.append(float(moves.mean()) if self._spec.is_quantized else 0)

    def tolerance(self, may_flip: bool, narrow: Narrow | None, systematic: Array | None) -> Tolerance:
        """`systematic` is what the last operator may be off by in all elements at once."""
        runs = len(self._means)
        if self.is_discrete:
            tolerance = Tolerance(np.where(self._squares > 0, np.inf, 0))
        elif not (self._greatest or (runs and may_flip and self._spec.is_quantized)):
            return Tolerance()
        elif self._spec.is_quantized:
            tolerance = self._of_integers(runs)
        else:
            floor = narrow.least_normal if narrow and self._spec.label == "f32" else self._least_normal
            greatest, rms = self._limits(runs, _QUANTIZED_LIMIT if may_flip else _FLOAT_LIMIT, 0)
            least = np.zeros(()) if systematic is None else systematic
            bound = np.maximum(np.minimum(greatest, self._own_bounds(runs)) + floor, least)
            tolerance = Tolerance(bound, rms=max(rms + floor, math.sqrt(np.square(least).mean())))
        return tolerance.rated(self._expected, self._spec, narrow.around(self._expected) if narrow else None)

    def _rms(self, runs: int) -> float:
        return math.sqrt(self._squares.mean() / runs)

    def _limits(self, runs: int, limit: float, least: float) -> tuple[float, float]:
        """For the greatest error, and for the RMS error. The second lets one element be at the first."""
        size = self._expected.size
        limit *= 1 + 16 / (runs * size)  # Few samples give a poor estimate.
        greatest = max(limit * self._greatest, least)
        rms = max(limit * self._rms(runs), 1.25 * self._greatest_rms)  # Each rerun is itself a correct result.
        return greatest, math.hypot(rms, greatest / math.sqrt(size))

    def _of_integers(self, runs: int) -> Tolerance:
        greatest, rms = self._limits(runs, _QUANTIZED_LIMIT, 1)
        drift = 4 * max(self._rms(runs), 0.25) / math.sqrt(self._expected.size)
        mean = 1.5 * min(*self._means, -0.25) - drift, 1.5 * max(*self._means, 0.25) + drift
        return Tolerance(np.floor(np.asarray(greatest)), rms=max(rms, 0.6), mean=mean)

    @property
    def _least_normal(self) -> float:
        return types.precision_of(self._expected.dtype)[1]

    def _own_bounds(self, runs: int) -> Array:
        """So that a few huge elements, such as those of a mask, do not hide errors in the others."""
        own, sizes = np.sqrt(self._squares / runs), np.nan_to_num(np.abs(widened(self._expected)), posinf=0)
        sample = np.flatnonzero(own)
        sample = sample[:: len(sample) // 4099 * 2 + 1]
        if not sample.size:
            return np.asarray(np.inf)
        with np.errstate(all="ignore"):
            relative = min(float(np.median(own.flat[sample] / sizes.flat[sample])), 1)
        return _OWN_LIMIT * np.maximum(np.maximum(own, np.quantile(own.flat[sample], 0.1)), relative * sizes)
