"""A runtime on a whole model, and then on each operator alone."""

from collections.abc import Iterator
from dataclasses import replace

from circle_conformance.cases.reference import Reference
from circle_conformance.cases.replay import alone, first_events, folded_constants, is_folded, needs_its_model
from circle_conformance.diff.rows import Row
from circle_conformance.judging.comparison import Comparison
from circle_conformance.runners.runner import Runner
from circle_ref import CircleError
from circle_ref.inner import Progress


def compared(runner: Runner, reference: Reference, comparison: Comparison, place: str, name: str = "") -> Row:
    status, result = runner.run(reference.case, reference.model, reference.outputs)
    if status != "ran":
        return Row(place, name, status, result)
    verdict = reference.verdict(result, comparison)
    if verdict.kind == "wrong":
        runner.note_wrong_result()
    return Row.of(place, name, verdict, result, reference.outputs)


def operators_compared(
    runner: Runner, whole: Reference, comparison: Comparison
) -> Iterator[tuple[Row, Reference | None]]:
    """In the order in which they run, each with the case that shows it."""
    events = first_events(whole.case, whole.arithmetic)
    folded = folded_constants(events)
    with Progress("operators", len(events)) as progress:
        for event in events:
            outputs = event.output_specs
            place = str(event.place)
            name = (outputs[0].tensor.name or "") if outputs else ""
            progress.advance()
            if needs_its_model(event):
                yield Row(place, name, "skipped", "it works on resources, so it cannot run alone"), None
                continue
            try:
                reference = Reference(alone(event, folded), whole.arithmetic)
            except CircleError as error:
                yield Row(place, name, "skipped", f"it cannot run alone: {error.message}"), None
                continue
            row = compared(runner, reference, comparison, place, name)
            if row.is_refused and is_folded(event, folded):
                row = replace(row, kind="skipped", detail=f"it is folded, and refused without inputs: {row.detail}")
            yield row, reference
