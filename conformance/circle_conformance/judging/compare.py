"""Judging arrays: type and shape first, then values."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from circle_ref.model import types
from circle_ref.model.types import Array

Calls = Sequence[Sequence[Array]]


def mismatch(got: Array, expected: Array, bound: Callable[[], Array | float]) -> str | None:
    """What is wrong with an array, or None. The bound is asked for only if some element differs."""
    if got.dtype.kind == "S":
        got = got.astype(object)
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return f"is {got.dtype}{list(got.shape)}, expected {expected.dtype}{list(expected.shape)}"
    if np.all(got == expected):
        return None
    error = errors(got, expected)
    if not error.any():
        return None
    allowed = np.broadcast_to(np.fmax(bound(), 0), error.shape)  # A bound of NaN allows nothing.
    excess = np.subtract(error, allowed, out=np.zeros(error.shape), where=error > allowed)
    if not excess.any():
        return None
    worst = tuple(int(at) for at in np.unravel_index(np.argmax(excess), excess.shape))
    return (
        f"{np.count_nonzero(excess)} of {excess.size} elements are wrong; the worst, at {list(worst)},"
        f" is {got[worst]!s} for {expected[worst]!s} (error {error[worst]:.3g}, tolerance {allowed[worst]:.3g})"
    )


def errors(got: Array, expected: Array) -> Array:
    """The distance of each element. NaN matches NaN, and the largest float matches infinity, as TFLite clamps it."""
    if expected.dtype.kind in "Ob":
        return np.where(got == expected, 0.0, np.inf)
    if expected.dtype.kind in "iu":
        # In uint64 the difference is right even where both operands wrap.
        larger, smaller = (np.asarray(pick(got, expected)).astype(np.uint64) for pick in (np.maximum, np.minimum))
        return np.asarray(np.subtract(larger, smaller), np.float64)
    with np.errstate(all="ignore"):
        got, wanted = widened(got), widened(expected)
        same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
        if types.is_float(expected.dtype):
            largest = np.nextafter(expected, np.zeros_like(expected)).astype(np.float64)
            same |= np.isinf(wanted) & (got == largest)
        return np.where(same, 0.0, np.nan_to_num(np.abs(got - wanted), nan=np.inf, posinf=np.inf))


def distances(values: Array, others: Array) -> Array:
    """Between finite numbers, and 0 elsewhere."""
    return np.asarray(np.abs(differences(values, others)))


def differences(values: Array, others: Array) -> Array:
    """The same with their signs."""
    with np.errstate(all="ignore"):
        apart = np.asarray(widened(values) - widened(others))
    apart[~np.isfinite(apart)] = 0
    return apart


def widened(values: Array) -> Array:
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)


def misfit(got: Calls, expected: Calls) -> str | None:
    """What is wrong with the number, the types or the shapes of the outputs, or None."""
    return first_mismatch(got, expected, lambda: [[np.asarray(np.inf)] * len(call) for call in expected])


def first_mismatch(got: Calls, expected: Calls, bounds: Callable[[], Calls] | None = None) -> str | None:
    """The same over all outputs of all calls. Without bounds, they must be equal."""
    bound_of = cache(bounds) if bounds else None
    for step, (arrays, wanted) in enumerate(zip(got, expected, strict=True)):
        call = f"call {step}, " if len(expected) > 1 else ""
        if len(arrays) != len(wanted):
            return f"{call}{len(arrays)} outputs, expected {len(wanted)}"
        for at, (array, want) in enumerate(zip(arrays, wanted, strict=True)):
            if problem := mismatch(np.asarray(array), want, lambda: bound_of()[step][at] if bound_of else 0):  # noqa: B023
                return f"{call}output {at}: {problem}"
    return None
