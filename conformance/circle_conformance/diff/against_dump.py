"""A device's dump of its tensors. Each operator is run on the device's own inputs to it, so errors do not add up."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from circle_conformance.cases.reference import Reference
from circle_conformance.cases.replay import case_of
from circle_conformance.diff.dump_files import DumpFiles
from circle_conformance.diff.rows import Row, place_of
from circle_conformance.judging.comparison import EXACT, STRICT, Comparison
from circle_ref import CircleError, InvalidInputError
from circle_ref.inner import PRESETS, ArithmeticSource, Progress, TensorSpec, entry_point
from circle_ref.model import Model
from circle_ref.model.graph import Shape
from circle_ref.model.parts import Flow, Part
from circle_ref.model.types import Array

_MOST_EXCEPTIONS = 3
_ENOUGH_EXAMPLES = 2


class Standard(NamedTuple):
    arithmetic: ArithmeticSource
    comparison: Comparison
    exact_for: Collection[str] = ()
    """Operators that are held to the arithmetic bit for bit, whatever the comparison."""


class DeviceDump:
    def __init__(self, model: Model, signature: str | None, folder: Path, inputs: Sequence[Array] | None) -> None:
        """`inputs` stand in for those that the dump lacks."""
        entry = entry_point(model, signature)
        self._model, self._subgraph, self._flow = model, entry.subgraph, Flow(model.subgraphs[entry.subgraph])
        self._files = DumpFiles(folder, self._flow.graph)
        given = dict(zip(entry.inputs, inputs, strict=True)) if inputs else {}
        self._inputs = {index: values for index, values in given.items() if index not in self._files.names}
        self._computed = {index for index in self._files.names if index in self._flow.producers}
        self._shapes: dict[int, Shape] = {}
        if not self._computed:
            others = f"; it has {_some(self._files.unmatched)}" if self._files.unmatched else ""
            raise InvalidInputError(f"no file in {folder} is named by a computed tensor's index or name{others}")
        self.spans = [
            self._flow.part(outputs, self._computed)
            for position in range(len(self._flow.graph.operators))
            if (outputs := [index for index in self._flow.results([position]) if index in self._computed])
        ]
        """For each operator whose result the dump has, the operators back to the tensors that it has before that."""

    def inferred(self, comparison: Comparison) -> Standard:
        """Where nearly all tensors follow one preset bit for bit, the few others cannot be put down to rounding."""
        spans = list(filter(self._is_quantized, self.spans))
        best, allowed = Standard("litert", comparison), min(_MOST_EXCEPTIONS, len(spans) // 5)
        for preset in PRESETS:
            exceptions, examples = 0, Counter[str]()
            for span, (row, _) in zip(spans, self._all_judged(spans, Standard(preset, STRICT)), strict=True):
                examples.update(self._operators_of(span) if row.kind == "passed" else ())
                if (exceptions := exceptions + row.diverges) > allowed:
                    break
            else:
                best = Standard(preset, comparison, {name for name in examples if examples[name] >= _ENOUGH_EXAMPLES})
                if (allowed := exceptions - 1) < 0:
                    break
        return best

    def _is_quantized(self, span: Part) -> bool:
        return all(TensorSpec(self._flow.graph.tensors[index]).is_quantized for index in span.outputs)

    def _operators_of(self, span: Part) -> set[str]:
        return {self._flow.graph.operators[position].name for position in span.operators}

    def judged(self, standard: Standard) -> Iterator[tuple[Row, Reference | None]]:
        with Progress("tensors", len(self.spans)) as progress:
            for found in self._all_judged(self.spans, standard):
                progress.advance()
                yield found

    def _all_judged(self, spans: Sequence[Part], standard: Standard) -> Iterator[tuple[Row, Reference | None]]:
        corrections: dict[int, Array] = {}
        for span in spans:
            row, reference = self._judged(span, {}, standard)
            damaged = {index: corrections[index] for index in span.inputs if index in corrections}
            if damaged and row.kind != "passed":
                # The device may have computed from the right values, and have spoiled only their file.
                again = self._judged(span, damaged, standard)
                row, reference = again if again[0].kind == "passed" else (row, reference)
            if reference and row.diverges:
                corrections.update(zip(span.outputs, reference.outputs[0], strict=True))
            yield row, reference

    def _judged(self, span: Part, replaced: Mapping[int, Array], standard: Standard) -> tuple[Row, Reference | None]:
        arithmetic, comparison, exact_for = standard
        if self._is_quantized(span) and self._operators_of(span).issubset(exact_for):
            comparison = comparison.but(EXACT)
        tensors = self._flow.graph.tensors
        skipped = Row(
            place_of(self._model, self._subgraph, span.operators), tensors[span.outputs[0]].name or "", "skipped"
        )
        given = {**self._inputs, **replaced}
        if lacking := [index for index in span.inputs if index not in given and index not in self._files.names]:
            return replace(
                skipped, detail=f"the dump lacks the input {tensors[lacking[0]].name!r}; give --inputs"
            ), None
        if self._flow.resources(span.operators):
            return replace(skipped, detail="it works on resources, which a dump does not hold"), None
        values = {at: given[at] if at in given else self._files.read(at, self._shapes.get(at)) for at in span.inputs}
        try:
            reference = Reference(case_of(self._model, self._subgraph, span, values), arithmetic)
        except CircleError as error:
            return replace(skipped, detail=f"it has no result on the device's inputs: {error.message}"), None
        self._shapes.update(zip(span.outputs, (each.shape for each in reference.outputs[0]), strict=True))
        got = [[self._files.read(index, self._shapes[index]) for index in span.outputs]]
        row = Row.of(skipped.place, skipped.name, reference.verdict(got, comparison), got, reference.outputs)
        if row.diverges and any(tensor.is_variable for tensor in reference.model.subgraphs[0].tensors):
            row = replace(row, detail=f"{row.detail}, if the dump is of the first call after a reset")
        return row, reference

    def summary(self, rows: Sequence[Row], standard: Standard) -> Iterator[str]:
        arithmetic = standard.arithmetic
        diverging, skipped = [row for row in rows if row.diverges], [row for row in rows if row.kind == "skipped"]
        judged, inexact = len(rows) - len(skipped), [row for row in rows if row.kind == "passed" and row.margin]
        if not judged:
            raise InvalidInputError(f"nothing could be compared: {skipped[0].place}: {skipped[0].detail}")
        if diverging:
            yield f"{len(diverging)} of {judged} tensors diverge. The first is from {diverging[0].place}."
            if standard.exact_for:
                yield (
                    f"Nearly all others equal the arithmetic {arithmetic} bit for bit, so no other rounding was"
                    " accepted of the same operators. To accept it, give --compare any-rounding."
                )
        else:
            yield f"No operator diverges: {judged} tensors were judged, each on the device's own inputs."
        if joined := sum(len(span.operators) > 1 for span in self.spans):
            yield f"{joined} follow from several operators with no file between them, which were judged as one."
        if inexact:
            nearest = max(inexact, key=lambda row: row.margin)
            yield (
                f"{len(inexact)} are within tolerance, but not equal to the arithmetic {arithmetic} bit for bit."
                f" The nearest to its limit is from {nearest.place}: {nearest.detail}."
            )
        elif not diverging:
            yield f"All are equal to the arithmetic {arithmetic} bit for bit."
        if skipped:
            yield f"{len(skipped)} could not be judged, such as that of {skipped[0].place}: {skipped[0].detail}."
        yield from self._left_out()

    def _left_out(self) -> Iterator[str]:
        graph, files = self._flow.graph, self._files
        covered = {position for span in self.spans for position in span.operators}
        if rest := [position for position in range(len(graph.operators)) if position not in covered]:
            where = place_of(self._model, self._subgraph, rest)
            yield f"{len(rest)} operators lead to no tensor of the dump, and were not judged: {where}."
        if others := [name for at, name in files.names.items() if at not in self._computed and at not in graph.inputs]:
            yield f"{len(others)} files hold constants or state, and were not read: {_some(others)}."
        if files.unmatched:
            yield f"{len(files.unmatched)} files are named by no tensor, and were not read: {_some(files.unmatched)}."


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (" and more" if names[3:] else "")
