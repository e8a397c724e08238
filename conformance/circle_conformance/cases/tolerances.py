"""Finding a case's tolerances, by running it again with an observer."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from circle_conformance.cases.running import Outputs, interpreter_for, run_calls, run_case
from circle_conformance.judging.compare import Calls
from circle_conformance.judging.comparison import Comparison
from circle_conformance.judging.noise import Noise
from circle_conformance.judging.one_operator import operator_tolerance
from circle_conformance.judging.precision import Narrow
from circle_conformance.judging.spread import Spread
from circle_conformance.judging.tolerance import Tolerance, Tolerances, verdict_on
from circle_recipes.graph import Case
from circle_ref import CircleError
from circle_ref.inner import ArithmeticSource, Event, TensorSpec, entry_point
from circle_ref.model.types import Array

_SMALL = 2**19
"""The most elements that the operators of a small graph read and write."""
_DISCRETE_GAIN = 3


def of_one_operator(case: Case, arithmetic: ArithmeticSource, comparison: Comparison) -> Tolerances:
    by_tensor: dict[int, Tolerance] = {}

    def note(event: Event) -> None:
        for position, index in enumerate(event.operator.outputs or ()):
            by_tensor[index] = operator_tolerance(event, position, comparison)

    def of_unwritten(values: Array) -> Tolerance:
        """An input or a constant that is also an output."""
        stored = (narrow := Narrow.of(comparison)) and narrow.around(values)
        return Tolerance(bands=(stored,) if stored else ())

    (outputs,), indices = run_case(case, arithmetic, note), entry_point(case.model, case.calls[0].signature).outputs
    return [[by_tensor.get(index) or of_unwritten(values) for index, values in zip(indices, outputs, strict=True)]]


def of_graph(
    case: Case,
    arithmetic: ArithmeticSource,
    comparison: Comparison,
    outputs: Outputs,
    elements: int,
    got: Calls | None = None,
) -> Tolerances:
    """`elements` counts what one run reads and writes. The cheaper a run, the more reruns there are.

    With a runtime's outputs as `got`, the reruns end as soon as further ones could not make those fail.
    """
    narrow, noise = Narrow.of(comparison), Noise(comparison, elements <= _SMALL)
    entries = [entry_point(case.model, call.signature) for call in case.calls]
    specs = [map(TensorSpec, entry.output_tensors) for entry in entries]
    spreads = [list(map(Spread, *each)) for each in zip(outputs, specs, strict=True)]
    flat = [spread for call in spreads for spread in call]
    if narrow:
        case = replace(
            case, calls=tuple(replace(each, inputs=tuple(map(narrow.rounded, each.inputs))) for each in case.calls)
        )
    runs, may_flip = min(max(16 * _SMALL // max(elements, 1), 3), 16), False

    def so_far() -> Tolerances:
        return [
            [
                spread.tolerance(may_flip, narrow, noise.systematic.get((entry.subgraph, index, values.shape)))
                for spread, index, values in zip(call, entry.outputs, arrays, strict=True)
            ]
            for call, entry, arrays in zip(spreads, entries, outputs, strict=True)
        ]

    with interpreter_for(case, arithmetic) as interpreter:
        for run, gain in enumerate(_gains(runs, any(each.is_discrete for each in flat))):
            if run == 2 and got is not None and _is_ample(early := so_far(), got, outputs):
                return early
            noise.begin(run, gain)
            interpreter.reset()
            with suppress(CircleError):  # The noise pushed a value out of a later operator's domain.
                moved = [values for call in run_calls(interpreter, case, noise) for values in call]
                for spread, values in zip(flat, moved, strict=True):
                    if gain == 1 or spread.is_discrete:
                        spread.add(values)
            may_flip |= noise.may_flip
            # Errors with many causes vary little from rerun to rerun. A large graph is content with fewer.
            unrelated = 0.5 if elements > _SMALL else 0 if may_flip else 0.15
            if all(each.likeness < unrelated for each in flat) or not noise.has_moved:
                break
    return so_far()


def _is_ample(after_two: Tolerances, got: Calls, expected: Outputs) -> bool:
    """Even if all further reruns moved nothing, the spread of 16 would be over a third of the spread of two."""
    verdict = verdict_on(got, expected, lambda: after_two)
    return verdict.kind == "passed" and verdict.margin <= 1 / 3


def _gains(runs: int, has_discrete_output: bool) -> Iterator[float]:
    """A discrete output has no spread to multiply, so further reruns with more noise show which elements can change."""
    yield from [1] * runs
    yield from [_DISCRETE_GAIN] * (runs * has_discrete_output)


def beyond_precision(case: Case, arithmetic: ArithmeticSource, comparison: Comparison) -> str | None:
    """Why the case cannot be computed in the comparison's precision, if it cannot."""
    narrow, places = Narrow.of(comparison), []

    def note(event: Event) -> None:
        if narrow and any(map(narrow.overflows, [*(each.values for each in event.inputs if each), *event.outputs])):
            places.append(event.place)

    if narrow:
        run_case(case, arithmetic, note)
    return f"a value leaves the range of {comparison.precision} at {places[0]}" if places else None
