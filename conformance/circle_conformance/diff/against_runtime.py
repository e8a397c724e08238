"""A runtime on a whole model, and then on each operator alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from circle_conformance.cases.reference import Reference
from circle_conformance.cases.replay import layers
from circle_conformance.diff.rows import Row
from circle_conformance.judging.comparison import Comparison
from circle_conformance.judging.verdict import FAILURES
from circle_conformance.runners.runner import Runner
from circle_recipes.graph import Call, Case
from circle_ref.model import Model


def compared(runner: Runner, reference: Reference, comparison: Comparison, place: str, name: str = "") -> Row:
    status, result = runner.run(reference.case, reference.model, reference.outputs)
    if status != "ran":
        return Row(place, name, status, result)
    verdict = reference.verdict(result, comparison)
    if verdict.kind == "wrong":
        runner.note_wrong_result()
    return Row.of(place, name, verdict, result, reference.outputs)


def worst_sample(runner: Runner, model: Model, samples: Sequence[tuple[Call, ...]]) -> tuple[Row, Reference]:
    """The first sample that fails, or else the one nearest to its limit, with the calls that are worth replaying."""

    def judged(calls: tuple[Call, ...], place: str) -> tuple[Row, Reference]:
        reference = Reference(Case("model", model, calls), runner.arithmetic)
        return compared(runner, reference, runner.comparison, place), reference

    found = []
    for number, calls in enumerate(samples):
        found.append(judged(calls, "the whole model" + f", sample {number} of {len(samples)}" * (len(samples) > 1)))
        if found[-1][0].kind in FAILURES:
            break
    whole, reference = max(found, key=lambda each: (each[0].kind in FAILURES, each[0].margin))
    # A step that is fed its state needs no other, and may fail where the first one does not.
    steps = (judged((call,), "") for call in reference.case.calls if whole.diverges and reference.case.calls[1:])
    return whole, next((step for row, step in steps if row.diverges), reference)


def operators_compared(
    runner: Runner, whole: Reference, comparison: Comparison
) -> Iterator[tuple[Row, Reference | None]]:
    """In the order in which they run, each with the case that shows it."""
    for event, layer in layers(whole.case, whole.arithmetic):
        place, name = str(event.place), next((spec.tensor.name or "" for spec in event.output_specs), "")
        if isinstance(layer, str):
            yield Row(place, name, "skipped", layer), None
            continue
        row = compared(runner, layer, comparison, place, name)
        if row.is_refused and not layer.case.model.inputs:
            row = replace(row, kind="skipped", detail=f"it is folded, and refused without inputs: {row.detail}")
        yield row, layer
