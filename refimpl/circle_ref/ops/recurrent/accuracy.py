"""How far a correct runtime may be from the result of a recurrence.

A worst case that is carried from step to step grows with the row sums of the recurrent weights, and after a few steps
would accept anything. So each sum and function gets its usual bound, and the recurrence itself carries those errors on.
That also shows where a hybrid state lies so near a tie that a runtime may quantize it to the neighbouring integer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from circle_ref.dispatch import Accuracy, Array, KernelCall, Operand
from circle_ref.dispatch.accuracy import sum_error
from circle_ref.model.graph import Shape
from circle_ref.ops.common.approximations import FEEDBACK
from circle_ref.ops.recurrent.floats import Floats, Term, real
from circle_ref.seeded import Stream

Signs = Callable[[Shape], Array]

_SEEDED_PATTERNS = 4


@dataclass(frozen=True, kw_only=True)
class _ErringFloats(Floats):
    unit: float
    signs: Signs

    def weighted_sum(self, terms: Sequence[Term], bias: Operand | None) -> Array:
        count, magnitude = 0, np.abs(real(bias)) if bias else np.zeros(())
        for rows, weights in terms:
            sizes = np.abs(real(weights))
            count += 1 if sizes.ndim == 1 else sizes.shape[1]
            magnitude = magnitude + (np.abs(rows) * sizes if sizes.ndim == 1 else np.abs(rows) @ sizes.T)
        # An infinite sum is the same in every runtime, and the gate behind it has a finite error again.
        error = np.nan_to_num(sum_error(count, magnitude, self.unit), posinf=0)
        return super().weighted_sum(terms, bias) + self.signs(error.shape) * error

    def inexact(self, values: Array) -> Array:
        # A fresh state is exactly 0 in every runtime.
        error = 16 * self.unit * np.maximum(np.abs(values), values != 0)
        return values + self.signs(error.shape) * error


def _seeded_signs(seed: int) -> Signs:
    stream = Stream(f"recurrence {seed}")
    return lambda shape: 2 * stream.integers(shape, 0, 1) - 1


def _recurrence(call: KernelCall) -> Array:
    patterns: list[Signs] = [lambda shape: np.full(shape, 1), lambda shape: np.full(shape, -1)]
    patterns += map(_seeded_signs, range(_SEEDED_PATTERNS))
    exact = call.rerun()
    moves = [np.abs(call.rerun(floats=_ErringFloats(unit=call.unit, signs=signs)) - exact) for signs in patterns]
    # Errors of equal size can cancel in every pattern, so there is a floor.
    return np.fmax(2 * np.fmax.reduce(moves), 16 * call.unit * np.maximum(np.abs(exact), 1))


RECURRENCE = Accuracy(
    "max(2 * D, E(y)), where E(v) is 16 * u * max(|v|, 1). D is the furthest that y moves in six reruns which, at every"
    " step, move each sum of K terms by (K + 2) * u * M, and each sigmoid, tanh, normalized value or incoming state v"
    " by E(v): all up, all down, and in four seeded patterns",
    _recurrence,
    approximation=FEEDBACK,
)
