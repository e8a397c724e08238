"""Checking the reference against its goldens, and bringing the goldens up to date."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from circle_conformance.bounds import widened
from circle_conformance.compare import first_mismatch
from circle_conformance.digest import case_digest
from circle_conformance.reference import Outputs, Reference
from circle_golden import Frozen, Golden
from circle_ref.model import types
from circle_ref.model.types import Array


def golden_problem(reference: Reference, golden: Golden | None) -> str | None:
    """How the reference departs from its golden, or None."""
    if golden is None:
        return "the case has no golden"
    if golden.digest != case_digest(reference.case):
        return "the case's model or inputs are not those of its golden"
    if [len(call) for call in golden.outputs] != [len(call) for call in reference.outputs]:
        return "the golden has another number of calls or outputs"
    for frozen_call, call in zip(golden.outputs, reference.outputs, strict=True):
        for at, (frozen, output) in enumerate(zip(frozen_call, call, strict=True)):
            if frozen.values is None and frozen.to_json() != Frozen.of(output).to_json():
                return f"output {at}: its type, shape or digest differs from the golden's"
    expected = expected_outputs(reference, golden)
    return first_mismatch(reference.outputs, expected, lambda: _regeneration_slack(reference))


def expected_outputs(reference: Reference, golden: Golden) -> Outputs:
    """The golden's arrays, with the reference's where the golden holds only their digest."""
    return [
        [output if frozen.values is None else frozen.values for frozen, output in zip(*call, strict=True)]
        for call in zip(golden.outputs, reference.outputs, strict=True)
    ]


def _regeneration_slack(reference: Reference) -> Outputs:
    """One ULP. A 64-bit result is not rounded from anything wider, so it depends on the platform as a runtime does."""

    def slack(output: Array, bound: Array) -> Array:
        if output.dtype in (np.float64, np.complex128):
            return bound
        if not (types.is_float(output.dtype) or output.dtype.kind == "c"):
            return np.zeros(())
        return np.nan_to_num(2 * types.precision_of(output.dtype)[0] * np.abs(widened(output)), posinf=0)

    pairs = zip(reference.outputs, reference.bounds(), strict=True)
    return [[slack(*pair) for pair in zip(*call, strict=True)] for call in pairs]


def refreshed(reference: Reference, golden: Golden | None) -> Golden:
    """The golden as it is if it still holds. A new one starts unconfirmed."""
    if golden is not None and golden_problem(reference, golden) is None:
        return golden
    outputs = tuple(tuple(map(Frozen.of, call)) for call in reference.outputs)
    return Golden(reference.case.id, case_digest(reference.case), outputs)


def with_confirmations(golden: Golden, tried: Sequence[str], agreeing: Sequence[str]) -> Golden:
    return replace(golden, confirmed_by=tuple(sorted({*golden.confirmed_by} - {*tried} | {*agreeing})))
