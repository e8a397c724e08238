"""One output of both models, and how far apart they are over all inputs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np

from circle_conformance.equivalence.criteria import Axes, Criteria
from circle_conformance.equivalence.interface import numbers, permutation, stands_for_reals, step_of
from circle_conformance.equivalence.trials import Trial
from circle_conformance.judging.compare import errors, mismatch, widened
from circle_conformance.judging.tolerance import Tolerance
from circle_ref.inner import TensorSpec, fits
from circle_ref.model import types
from circle_ref.model.types import Array

_ULPS = 4
"""A lone operator may be exact, and yet be rewritten with a rounded constant, as x / 3 is to x * (1 / 3)."""


@dataclass(frozen=True)
class Side:
    """An output of one model in one call."""

    spec: TensorSpec
    values: Array
    lsb: float
    tolerance: Callable[[], Tolerance]
    """How far its model's own rounding may move it, in stored units."""

    def real_bound(self) -> Array:
        return self.tolerance().reach(self.values) * (step_of(self.spec) or 1)


class Pair:
    """Both sides as real numbers, in the first model's layout."""

    def __init__(self, first: Side, second: Side, criteria: Criteria, trial: Trial, step: int) -> None:
        self._first, self._second, self._criteria, self.trial, self.step = first, second, criteria, trial, step
        self.axes = permutation(first.values.shape, second.values.shape, criteria.permute_outputs)
        self.lsb = max(first.lsb, second.lsb)
        self.expected, self.got = numbers(first.spec, first.values), self._back(numbers(second.spec, second.values))
        if self.expected.dtype != self.got.dtype and stands_for_reals(first.spec) and stands_for_reals(second.spec):
            self.expected, self.got = widened(self.expected), widened(self.got)
        self.compared = self.expected.size
        if trial.is_made_up and not self.misfit and types.is_float(self.expected.dtype):
            is_outside_the_domain = ~np.isfinite(self.expected)
            self.got = np.where(is_outside_the_domain, self.expected, self.got)
            self.compared -= int(is_outside_the_domain.sum())

    def _back(self, values: Array) -> Array:
        return values.transpose(np.argsort(self.axes)) if self.axes else values

    @property
    def misfit(self) -> str | None:
        """What is wrong with the type or the shape."""
        first, second = self._first, self._second
        shape, declared = list(second.values.shape), second.spec.tensor.declared_shape
        if (self.expected.dtype, self.expected.shape) != (self.got.dtype, self.got.shape):
            return f"is {second.spec.label}{shape}, expected {first.spec.label}{list(first.values.shape)}"
        is_static = first.spec.tensor.declared_shape == first.values.shape
        if is_static and declared and not fits(second.values.shape, declared):  # An unknown shape is left empty.
            return f"is declared as {list(declared or ())}, but has the shape {shape}"
        return None

    @cached_property
    def errors(self) -> Array:
        return errors(self.got, self.expected)

    @property
    def largest_error(self) -> float:
        return float(self.errors.max(initial=0))

    def problem(self) -> str | None:
        return self.misfit or mismatch(self.got, self.expected, self._allowed)

    @property
    def is_in_doubt(self) -> bool:
        """Whether it takes the models' own rounding to explain the errors, and that would explain almost any."""
        if self._is_close:
            return False
        return not self.expected.any() or any(side.tolerance().is_too_wide for side in (self._first, self._second))

    @property
    def _is_close(self) -> bool:
        return self.expected.dtype.kind == "O" or bool((self.errors <= self._granted).all())

    def _allowed(self) -> Array | float:
        if self._is_close or self.expected.dtype.kind == "b":  # The models' own rounding takes further runs to find.
            return self._granted
        return np.asarray(self._granted + self._first.real_bound() + self._back(self._second.real_bound()))

    @cached_property
    def _granted(self) -> Array | float:
        """What the criteria allow."""
        if self.expected.dtype.kind in "Ob":
            return 0
        criteria, sizes = self._criteria, np.nan_to_num(np.abs(widened(self.expected)), posinf=0)
        allowed = criteria.tolerance + criteria.rtol * sizes + criteria.lsb * self.lsb
        if self._first.spec.label in (*types.FLOAT, *types.COMPLEX):
            with np.errstate(all="ignore"):
                allowed += _ULPS * np.nan_to_num(widened(np.spacing(np.abs(self._first.values))), posinf=0)
        return np.asarray(allowed)


@dataclass(frozen=True)
class Difference:
    """Of one output."""

    position: int
    name: str
    problem: str | None
    worst: Pair | None = None
    """The call that shows the problem."""
    largest_error: float | None = None
    """As a real number, in that call or else in all. None if the types or shapes differ."""
    lsb: float = 0
    sqnr: float | None = None
    permutation: Axes | None = None
    is_in_doubt: bool = False
    """Whether it has no problem only because the allowed error is too wide in every call."""


def difference(position: int, name: str, pairs: Sequence[Pair], min_sqnr: float | None) -> Difference:
    if misfit := next((pair for pair in pairs if pair.misfit), None):
        return Difference(position, name, misfit.misfit, misfit)
    pair, problem, sqnr = max(pairs, key=attrgetter("largest_error")), None, _sqnr(pairs)
    if min_sqnr is None:
        pair, problem = next(((each, found) for each in pairs if (found := each.problem())), (pair, None))
    elif sqnr < min_sqnr and any(each.problem() for each in pairs):
        problem = f"its SQNR is {sqnr:.1f} dB, and must be at least {min_sqnr:g} dB"
    is_in_doubt = not problem and (min_sqnr is None or sqnr < min_sqnr) and all(each.is_in_doubt for each in pairs)
    worst, largest = pair if problem else None, pair.largest_error
    return Difference(position, name, problem, worst, largest, pair.lsb, sqnr, pair.axes, is_in_doubt)


def _sqnr(pairs: Sequence[Pair]) -> float:
    """The power of the first model's values over that of the errors, in dB."""
    with np.errstate(over="ignore"):
        noise = sum(float(np.square(pair.errors).sum()) for pair in pairs)
        values = (np.abs(widened(pair.expected)) for pair in pairs if pair.expected.dtype.kind != "O")
        signal = sum(float(np.square(each[np.isfinite(each)]).sum()) for each in values)
    if not noise:
        return math.inf
    return 10 * (math.log10(signal) - math.log10(noise)) if signal and noise < math.inf else -math.inf
