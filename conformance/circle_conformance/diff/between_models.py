"""What `diff` says of two models, such as before and after an optimizer or a quantizer."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import circle_ref
from circle_conformance.diff.quantization_loss import Loss, QuantizationLoss, is_quantized
from circle_conformance.diff.rows import Row
from circle_conformance.equivalence.comparing import Outcome, models_compared
from circle_conformance.equivalence.criteria import Criteria
from circle_conformance.equivalence.outputs import Difference
from circle_conformance.equivalence.trials import Trial
from circle_conformance.reports.record import JSON_FORMAT
from circle_conformance.reports.result_files import is_result_file
from circle_recipes.graph import Case
from circle_ref import CircleError, MalformedFileError
from circle_ref.inner import entry_point, write_text
from circle_ref.model import Model, Signature, TensorMap
from circle_ref.model.findings import Place

_OPENED = "tensors of the same name"


@dataclass(frozen=True)
class TwoModels:
    outcome: Outcome
    tensor_rows: list[Row] = field(default_factory=list)
    """They help to find a fault, and decide nothing, since a pass may give an old name to a new value."""
    loss: QuantizationLoss | None = None
    """It takes their place where the second model is the quantized form of the first."""
    has_criteria: bool = False

    @classmethod
    def compared(
        cls, first: Case, path: str, trials: Callable[[Criteria], Iterable[Trial]], criteria: Criteria
    ) -> "TwoModels":
        try:
            second = circle_ref.load(path)
        except MalformedFileError as error:
            if not Path(path).is_file():
                raise
            return cls(Outcome(list(trials(criteria))[:1], breakdown=f"the second model: {error}"))
        # A quantized model is meant for inputs of the usual size, as it is under a stated loss.
        is_lossy = is_quantized(second) and not is_quantized(first.model)
        outcome = models_compared(first, second, trials(Criteria(min_sqnr=0) if is_lossy else criteria), criteria)
        if is_lossy and not outcome.breakdown:
            calls = [call for trial in outcome.trials for call in trial.calls]
            return cls(
                outcome, loss=QuantizationLoss(first, second, calls, criteria), has_criteria=criteria.allows_loss
            )
        if not outcome.breakdown:
            trial = outcome.failure[1] if outcome.failure else outcome.trials[0]
            with suppress(CircleError):  # There may be no such tensors.
                return cls(outcome, _tensor_rows(first, second, trial, criteria))
        return cls(outcome)

    @property
    def is_same(self) -> bool:
        return self.outcome.failure is None

    @property
    def output_rows(self) -> list[Row]:
        return [_row(f"output {each.position}", each) for each in self.outcome.outputs]

    @property
    def plotted_rows(self) -> list[Row]:
        rows = [row for row in self.tensor_rows if not (self.is_same and row.diverges)]
        return rows or self.output_rows

    @property
    def summary(self) -> Iterator[str]:
        outcome, parted = self.outcome, [row for row in self.tensor_rows if row.diverges]
        if outcome.breakdown:
            yield f"Only the first model has a result ({outcome.trials[-1].name}): {outcome.breakdown}"
            return
        yield from (f"The {note}." for note in outcome.notes)
        differing = sum(row.diverges for row in self.output_rows)
        yield f"{differing} of {len(outcome.outputs)} outputs differ. Sets of inputs compared: {len(outcome.trials)}."
        tensors = f"{len(parted)} of {len(self.tensor_rows)} tensors of the same name differ."
        if self.loss:
            yield from self.loss.summary
            if differing and not self.has_criteria:
                yield "Quantization always loses something. To make this a gate, give --min-sqnr, --lsb or --tolerance."
        elif parted and self.is_same:
            yield f"{tensors} Only the outputs count, since a pass may reuse a name."
        else:
            yield f"{tensors} The first is {parted[0].name!r}, from {parted[0].place}." if parted else tensors
        if outcome.hint and not self.loss:
            yield f"Hint: {outcome.hint}."

    @property
    def record(self) -> dict[str, Any]:
        failure = self.outcome.failure
        return {
            "passed": self.is_same,
            "problem": failure and failure[0],
            "inputs": [trial.name for trial in self.outcome.trials],
            "notes": self.outcome.notes,
            "outputs": [_described(each) for each in self.outcome.outputs],
            "differing_tensors": [{"name": row.name, "place": row.place} for row in self.tensor_rows if row.diverges],
            "layers": [
                {"place": each.place, "name": each.name}
                | {"alone": _figures(each.alone), "accumulated": _figures(each.accumulated)}
                for each in (self.loss.ranked if self.loss else ())
            ],
        }


def _row(place: str, found: Difference) -> Row:
    error = found.largest_error or 0
    size = (error / found.lsb, "LSB") if found.lsb else (error, "absolute")
    if found.worst:
        return Row(place, found.name, "wrong", f"{found.worst.trial.name}: {found.problem}", *size)
    return Row(place, found.name, "passed", f"SQNR {found.sqnr:.1f} dB" if error else "", *size)


def _figures(loss: Loss) -> dict[str, float | None]:
    return _finite({"sqnr_db": loss.sqnr, "cosine": loss.cosine, "clipped": loss.clipped_share})


def _finite(figures: dict[str, float | None]) -> dict[str, float | None]:
    """JSON has no infinity, so such a figure is null."""
    return {name: value if value is not None and math.isfinite(value) else None for name, value in figures.items()}


def _described(found: Difference) -> dict[str, Any]:
    in_lsb = found.largest_error / found.lsb if found.lsb and found.largest_error is not None else None
    figures = {"largest_error": found.largest_error, "largest_error_lsb": in_lsb, "sqnr_db": found.sqnr}
    return {
        "name": found.name,
        "passed": not found.problem,
        "problem": found.problem,
        "inputs": found.worst and found.worst.trial.name,
        "permutation": found.permutation,
    } | _finite(figures)


def write_record(path: str, record: dict[str, Any]) -> None:
    write_text(path, json.dumps({"format": JSON_FORMAT} | record, indent=1) + "\n")


@contextmanager
def no_stale_record(path: str | None) -> Iterator[None]:
    """If the block fails, an earlier record at the path says so, and cannot pass for this run's."""
    try:
        yield
    except BaseException as error:
        with suppress(CircleError):
            if path and is_result_file(path):
                write_record(path, {"passed": False, "problem": str(error) or "the comparison did not finish"})
        raise


def _tensor_rows(first: Case, second: Model, trial: Trial, criteria: Criteria) -> list[Row]:
    """For each computed tensor whose name stands once in each model."""
    call = trial.calls[0]
    ours, theirs = _computed(first.model, call.signature), _computed(second, call.signature)
    names = [name for name in ours if name in theirs]

    def opened(model: Model, computed: dict[str, tuple[int, str]]) -> Model:
        entry = entry_point(model, call.signature)
        inputs = tuple(TensorMap(name, index) for name, index in zip(entry.input_names, entry.inputs, strict=True))
        outputs = tuple(TensorMap(name, computed[name][0]) for name in names)
        return replace(model, signature_defs=(Signature(_OPENED, entry.subgraph, inputs, outputs),))

    trials = [replace(trial, calls=(replace(call, signature=_OPENED),))]
    outcome = models_compared(replace(first, model=opened(first.model, ours)), opened(second, theirs), trials, criteria)
    return [_row(ours[each.name][1], each) for each in outcome.outputs]


def _computed(model: Model, signature: str | None) -> dict[str, tuple[int, str]]:
    """By name, each tensor's index and the place of its operator."""
    number = entry_point(model, signature).subgraph
    graph = model.subgraphs[number]
    found = [
        (graph.tensors[index].name, index, str(Place(model, number, at)))
        for at, operator in enumerate(graph.operators)
        for index in operator.outputs or ()
    ]
    counts = Counter(name for name, _, _ in found)
    return {name: (index, place) for name, index, place in found if name and counts[name] == 1}
