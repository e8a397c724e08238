"""Checking the reference against its goldens, and bringing the goldens up to date."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from circle_conformance.cases.digest import case_digest
from circle_conformance.cases.reference import Outputs, Reference, run_case
from circle_conformance.judging.compare import first_mismatch, widened
from circle_golden.arrays import Frozen
from circle_golden.store import Golden
from circle_ref.inner import Event
from circle_ref.model import types
from circle_ref.model.types import Array

_BOUNDS_TOLERANCE = 1e-3
"""Relative. Bounds are stored to four digits, and follow results that may differ by an ULP between platforms."""


def golden_problem(reference: Reference, golden: Golden | None, states_bounds: bool = False) -> str | None:
    """How the reference's outputs or error bounds depart from its golden, or None.

    Only the suite's own goldens pin the bounds. A user's must not fail because a release has changed a tolerance.
    """
    problem = output_problem(reference, golden)
    if problem or golden is None or not states_bounds:
        return problem
    bounds = _summarized_bounds(reference)
    if _are_close(bounds, golden.bounds):
        return None
    return f"its largest and mean tolerance are {list(bounds)}, where the golden has {list(golden.bounds)}"


def output_problem(reference: Reference, golden: Golden | None) -> str | None:
    """How the reference's outputs depart from its golden, or None."""
    if golden is None:
        return "the case has no golden"
    if golden.digest != case_digest(reference.case):
        return "the case's model or inputs are not those of its golden"
    if [len(call) for call in golden.outputs] != [len(call) for call in reference.outputs]:
        return "the golden has another number of calls or outputs"
    for frozen_call, call in zip(golden.outputs, reference.outputs, strict=True):
        for at, (frozen, output) in enumerate(zip(frozen_call, call, strict=True)):
            if frozen.values is None and not frozen.summarizes(output):
                summary = "sums differ" if frozen.sums else "digest differs"
                return f"output {at}: its type, shape or {summary} from the golden's"
            if frozen.values is not None and _infinities(output) != _infinities(frozen.values):
                return f"output {at}: it has {_infinities(output)} infinities, the golden {_infinities(frozen.values)}"
    expected = expected_outputs(reference, golden)
    return first_mismatch(reference.outputs, expected, lambda: _regeneration_slack(reference))


def _infinities(values: Array) -> int:
    """Another runtime may give the largest float for infinity, but the reference may not."""
    return int(np.count_nonzero(np.isinf(values))) if types.is_float(values.dtype) else 0


def expected_outputs(reference: Reference, golden: Golden) -> Outputs:
    """The golden's arrays, with the reference's where the golden holds only a summary."""
    return [
        [output if frozen.values is None else frozen.values for frozen, output in zip(*call, strict=True)]
        for call in zip(golden.outputs, reference.outputs, strict=True)
    ]


def _is_64_bit(output: Array) -> bool:
    return output.dtype in (np.float64, np.complex128)


def _regeneration_slack(reference: Reference) -> Outputs:
    """One ULP. A 64-bit result is not rounded from anything wider, so it depends on the platform as a runtime does."""

    def slack(output: Array, bound: Array) -> Array:
        if _is_64_bit(output):
            return bound
        if not (types.is_float(output.dtype) or output.dtype.kind == "c"):
            return np.zeros(())
        return np.nan_to_num(2 * types.precision_of(output.dtype)[0] * np.abs(widened(output)), posinf=0)

    pairs = zip(reference.outputs, reference.bounds(), strict=True)
    return [[slack(*pair) for pair in zip(*call, strict=True)] for call in pairs]


def _summarized_bounds(reference: Reference) -> tuple[float, ...]:
    """The largest and the mean of the bounds that the operators declare for their results. Empty if all are exact.

    64-bit results are left out: a bound that is derived from them can depend on the platform's rounding.
    """
    declared = [np.zeros(0)]

    def note(event: Event) -> None:
        for position, output in enumerate(event.outputs):
            if not _is_64_bit(output) and (bound := event.error_bound(position)) is not None:
                declared.append(bound.ravel())

    run_case(reference.case, reference.arithmetic, note)
    bounds = np.concatenate(declared)
    if not bounds.size:
        return ()
    mean = (bounds / bounds.size).sum()  # Dividing first cannot overflow.
    return float(f"{bounds.max():.4g}"), float(f"{mean:.4g}")


def _are_close(bounds: Sequence[float], frozen: Sequence[float]) -> bool:
    return len(bounds) == len(frozen) and np.allclose(bounds, frozen, rtol=_BOUNDS_TOLERANCE, atol=0)


def refreshed(reference: Reference, golden: Golden | None, edition: int = 1) -> Golden:
    """The golden, keeping whatever still holds. New outputs start unconfirmed, and a new case in `edition`."""
    if golden is None or output_problem(reference, golden):
        outputs = tuple(tuple(map(Frozen.of, call)) for call in reference.outputs)
        golden = Golden(
            reference.case.id, case_digest(reference.case), outputs, edition=golden.edition if golden else edition
        )
    bounds = _summarized_bounds(reference)
    return golden if _are_close(bounds, golden.bounds) else replace(golden, bounds=bounds)


def with_confirmations(golden: Golden, tried: Sequence[str], agreeing: Sequence[str]) -> Golden:
    return replace(golden, confirmed_by=tuple(sorted({*golden.confirmed_by} - {*tried} | {*agreeing})))
