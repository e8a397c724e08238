"""The fewest operators on which a runtime still fails, where each operator is right alone."""

from collections.abc import Sequence
from contextlib import suppress

from circle_conformance.cases.reference import Reference
from circle_conformance.cases.replay import case_of, first_events
from circle_conformance.diff.against_runtime import compared
from circle_conformance.diff.rows import Row, place_of
from circle_conformance.runners.runner import Runner
from circle_ref import CircleError
from circle_ref.inner import entry_point
from circle_ref.model.parts import Flow


def smallest_span(runner: Runner, whole: Reference, kind: str) -> tuple[Row, Reference] | None:
    """Leave out half of the operators, then a quarter, and so on, as long as the verdict stays `kind`."""
    model, call = whole.case.model, whole.case.calls[0]
    entry = entry_point(model, call.signature)
    flow, values = Flow(model.subgraphs[entry.subgraph]), dict(zip(entry.inputs, call.inputs, strict=True))
    for event in first_events(whole.case, whole.arithmetic):
        if event.place.subgraph == entry.subgraph:
            values.update(zip(event.operator.outputs or (), event.outputs, strict=True))

    def failure(positions: Sequence[int]) -> tuple[Row, Reference] | None:
        with suppress(CircleError):  # Not every set of operators can run by itself.
            part = flow.part_of(set(positions))
            if part.outputs:
                span = Reference(case_of(model, entry.subgraph, part, values), whole.arithmetic)
                row = compared(runner, span, runner.comparison, place_of(model, entry.subgraph, part.operators))
                return (row, span) if row.kind == kind else None
        return None

    kept = list(range(len(flow.graph.operators)))
    smallest, size = failure(kept), len(kept) // 2
    while size:
        # From the end, since the operators after a fault only blur it.
        for start in reversed(range(0, len(kept), size)):
            fewer = kept[:start] + kept[start + size :]
            if found := failure(fewer):
                kept, smallest = fewer, found
        size = min(size, len(kept)) // 2
    return smallest
