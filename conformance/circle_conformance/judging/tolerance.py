"""What is accepted for an output, and the verdict that follows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from circle_conformance.judging.compare import Calls, errors, first_mismatch, misfit, mismatch, widened
from circle_conformance.judging.verdict import Verdict
from circle_ref.inner import TensorSpec
from circle_ref.model.types import Array

TOO_WIDE = "the allowed error spans over a tenth of the output's range, which tests nothing"
_FEW_LSB = 3
"""A bound up to this is a test, however few values the output happens to take."""


class Band(NamedTuple):
    """Values near another centre than the expected one, such as the real-valued result."""

    centre: Array
    bound: Array


@dataclass(frozen=True)
class Tolerance:
    """Each element must be within `bound` of the expected one, or within a band. `rms` and `mean` limit all errors."""

    bound: Array = field(default_factory=lambda: np.zeros(()))
    bands: tuple[Band, ...] = ()
    rms: float | None = None
    mean: tuple[float, float] | None = None
    """The least and the greatest mean of the signed errors."""
    is_too_wide: bool = False
    """If so, only the expected value passes, or one in the first band, which is then a narrow one."""

    def reach(self, expected: Array) -> Array:
        """For each element, the furthest from the expected one that is accepted."""
        reach = np.fmax(self.bound, np.zeros(expected.shape))
        with np.errstate(invalid="ignore"):
            for centre, bound in self.bands:
                reach = np.fmax(reach, np.abs(centre - widened(expected)) + bound)
        return np.asarray(reach)

    def plus(self, slack: Array | float) -> "Tolerance":
        """With this much more allowed for each element."""
        most = float(np.max(slack, initial=0))
        return replace(
            self,
            bound=self.bound + slack,
            bands=tuple(Band(centre, bound + slack) for centre, bound in self.bands),
            rms=None if self.rms is None else self.rms + most,
            mean=self.mean and (self.mean[0] - most, self.mean[1] + most),
        )

    def rated(self, expected: Array, spec: TensorSpec, narrowest: Band | None) -> "Tolerance":
        """With `is_too_wide` set if most elements may be off by over a tenth of the range, which includes 0.

        `narrowest` holds the results that are merely rounded, and so pass in any case.
        """
        if not expected.size or expected.dtype.kind == "O":
            return self
        bounds = np.broadcast_to(
            np.fmax.reduce(np.broadcast_arrays(self.bound, *(b for _, b in self.bands))), expected.shape
        )
        values = np.abs(expected) if expected.dtype.kind == "c" else expected
        zero, finite = spec.zero_point if spec.is_per_tensor else 0, values[np.isfinite(values)]
        span = max(float(finite.max()), zero) - min(float(finite.min()), zero) if finite.size else math.inf
        if span < 2.0**-100 and expected.dtype.kind not in "biu":  # Floats that are all 0 have no range.
            return self
        is_wide = bounds > max(span / 10, _FEW_LSB if spec.is_quantized else 0)
        if 2 * np.count_nonzero(is_wide) <= expected.size:
            return self
        if self.bands and narrowest is None:
            narrowest = Band(widened(expected), np.zeros(()))
        return replace(self, bands=(narrowest, *self.bands) if narrowest else (), is_too_wide=True)


Tolerances = list[list[Tolerance]]
"""For each output of each call."""


def verdict_on(got: Calls, expected: Calls, tolerances: Callable[[], Tolerances | str]) -> Verdict:
    """The tolerances, or the reason why there are none, are asked for only if some element differs."""
    if first_mismatch(got, expected) is None:
        return Verdict("passed")
    if problem := misfit(got, expected):
        return Verdict("wrong", problem, math.inf)
    if isinstance(allowed := tolerances(), str):
        return Verdict("skipped", allowed)
    used, untested = 0.0, None
    for step, call in enumerate(zip(got, expected, allowed, strict=True)):
        for at, (array, wanted, tolerance) in enumerate(zip(*call, strict=True)):
            place = f"{f'call {step}, ' if len(expected) > 1 else ''}output {at}"
            share, problem = _used(np.asarray(array), wanted, tolerance)
            if problem:
                return Verdict("wrong", f"{place}: {problem}", share)
            used = max(used, share)
            if share and _is_untested(np.asarray(array), wanted, tolerance):
                untested = untested or f"{place}: {TOO_WIDE}"
    if untested:
        return Verdict("skipped", untested, used)
    return Verdict("passed", f"the error is {used:.0%} of what is allowed", used)


def _is_untested(got: Array, expected: Array, tolerance: Tolerance) -> bool:
    if not (tolerance.is_too_wide and tolerance.bands):
        return tolerance.is_too_wide
    centre, bound = tolerance.bands[0]
    return bool(((errors(got, expected) > 0) & (_apart(got, centre) > bound)).any())


def _used(got: Array, expected: Array, tolerance: Tolerance) -> tuple[float, str | None]:
    """The greatest share of a limit that the errors use, and what is wrong if that is over 1."""
    error = errors(got.astype(object) if got.dtype.kind == "S" else got, expected)
    if not error.any():
        return 0.0, None
    shares = _shares(error, tolerance.bound)
    for centre, bound in tolerance.bands:
        shares = np.minimum(shares, _shares(_apart(got, centre), bound))
    used = max(float(shares.max()), np.finfo(float).tiny)
    if used > 1:
        return used, _worst_element(got, expected, shares, tolerance)
    if tolerance.rms is not None:
        rms = math.sqrt(np.square(error[np.isfinite(error)]).sum() / error.size)
        used = max(used, float(_shares(np.asarray(rms), np.asarray(tolerance.rms))))
        if used > 1:
            return used, f"its RMS error is {rms:.3g}, where rounding explains {tolerance.rms:.3g}"
    if tolerance.mean:
        mean, (low, high) = float(np.mean(widened(got) - widened(expected))), tolerance.mean
        if not low <= mean <= high:
            problem = f"its mean signed error is {mean:.3g} LSB, where rounding explains {low:.3g} to {high:.3g}"
            return max(abs(mean) / (high if mean > 0 else -low or 1e-9), 1), problem
    return used, None


def _apart(got: Array, centre: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.nan_to_num(np.abs(widened(got) - centre), nan=np.inf, posinf=np.inf)


def _shares(error: Array, bound: Array) -> Array:
    """A bound of NaN allows nothing, and an infinite one anything."""
    with np.errstate(all="ignore"):
        return np.where((error == 0) | np.isposinf(bound), 0, error / np.fmax(bound, 0))


def _worst_element(got: Array, expected: Array, shares: Array, tolerance: Tolerance) -> str | None:
    if not tolerance.bands:
        return mismatch(got, expected, lambda: tolerance.bound)
    worst = tuple(int(at) for at in np.unravel_index(np.argmax(shares), shares.shape))
    near = [Band(*(np.broadcast_to(each, got.shape)[worst] for each in band)) for band in tolerance.bands]
    centre, bound = min(near, key=lambda band: abs(float(got[worst]) - band.centre))
    return (
        f"{np.count_nonzero(shares > 1)} of {shares.size} elements are wrong; the worst, at {list(worst)}, is"
        f" {got[worst]!s} for {expected[worst]!s}, and {abs(float(got[worst]) - centre):.3g} from the unrounded or"
        f" nearest correct result {centre:.7g} (tolerance {bound:.3g})"
    )


def reaches(tolerances: Tolerances, expected: Sequence[Sequence[Array]]) -> list[list[Array]]:
    calls = zip(tolerances, expected, strict=True)
    return [[each.reach(values) for each, values in zip(*call, strict=True)] for call in calls]
