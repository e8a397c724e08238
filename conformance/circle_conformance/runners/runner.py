"""Anything that can give a runtime's outputs for a case."""

from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from circle_conformance.cases.reference import Outputs, Reference, save_files
from circle_conformance.cases.replay import alone, first_events, folded_constants, is_folded, needs_its_model
from circle_conformance.judging.comparison import STRICT, Comparison
from circle_conformance.judging.tolerance import verdict_on
from circle_conformance.judging.verdict import Verdict
from circle_conformance.runners.workspace import Workspace
from circle_recipes.graph import Case
from circle_ref import Arithmetic, CircleError, UnsupportedError
from circle_ref.inner import to_bytes
from circle_ref.model import Model, types

Answer = tuple[str, Any]
"""("ran", the outputs of each call), or the kind of a verdict with its reason."""

DEFAULT_TIMEOUT = 30.0
FORMATS = ("circle", "tflite")
R = TypeVar("R", bound="Runner")


class Runner(ABC):
    format = "circle"
    arithmetic: str | Arithmetic = "litert"
    comparison = STRICT
    version = ""
    """The release of the runtime, if it is known."""

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def traits(self) -> dict[str, Any]:
        """What a result depends on, besides the case."""
        return {
            "runtime_version": self.version or None,
            "file_format": self.format,
            "arithmetic": str(self.arithmetic),
            "comparison": self.comparison.mode,
            "precision": self.comparison.precision,
        }

    @abstractmethod
    def run(self, case: Case, model: Model, expected: Outputs) -> Answer:
        """`expected` tells the types and shapes to a runtime that gives only bytes."""

    def note_wrong_result(self) -> None:  # noqa: B027
        """The last result was wrong, so the runtime may have written out of bounds."""

    def close(self) -> None:  # noqa: B027
        """Release whatever the runner holds."""

    def __enter__(self: R) -> R:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class ProcessRunner(Runner):
    """Hands the model as a file to another process."""

    def __init__(self, name: str, timeout: float) -> None:
        super().__init__(name)
        self.timeout = timeout
        self.workspace = Workspace()

    def run(self, case: Case, model: Model, expected: Outputs | None = None) -> Answer:
        try:
            content = to_bytes(model, self.format)
        except UnsupportedError as error:
            return "skipped", error.message
        return self.run_file(case, model, content, expected or [])

    @abstractmethod
    def run_file(self, case: Case, model: Model, content: bytes, expected: Outputs) -> Answer:
        """As `run`, with the model's bytes in the runner's format."""

    def write_model(self, case: Case, content: bytes) -> Path:
        self.workspace.renew_folder()
        path = self.workspace.folder / f"model.{self.format}"
        path.write_bytes(content)
        save_files(case, path.parent)
        return path

    def timed_out(self) -> Answer:
        return "timed out", f"no result within {self.timeout:g} s"

    def close(self) -> None:
        self.workspace.close()


def judge(runner: Runner, reference: Reference, expected: Outputs, comparison: Comparison) -> Verdict:
    """The verdict on a case. Where a graph's outputs leave room for doubt, its operators are also judged alone."""
    verdict = judge_outputs(runner, reference, expected, comparison)
    if verdict.kind == "wrong" or not verdict.margin or reference.operators_run <= 1:
        return verdict
    # The noise of floats is far below any fault, but that of integers can hide an error of 1 LSB.
    tensors = (tensor for graph in reference.model.subgraphs for tensor in graph.tensors)
    if verdict.kind != "skipped" and not any(map(types.is_quantized, tensors)):
        return verdict
    events = first_events(reference.case, reference.arithmetic)
    folded = folded_constants(events)
    for event in events:
        is_in_doubt = verdict.kind == "skipped" or any(spec.is_quantized for spec in event.output_specs)
        if is_in_doubt and not (needs_its_model(event) or is_folded(event, folded)):
            with suppress(CircleError):
                lone = Reference(alone(event, folded), reference.arithmetic)
                if (own := judge_outputs(runner, lone, lone.outputs, comparison)).kind == "wrong":
                    return own._replace(detail=f"{event.place}, run alone: {own.detail}")
    return verdict


def judge_outputs(runner: Runner, reference: Reference, expected: Outputs, comparison: Comparison) -> Verdict:
    status, result = runner.run(reference.case, reference.model, expected)
    if status != "ran":
        return Verdict(status, result)
    verdict = verdict_on(result, expected, lambda: reference.tolerances(comparison, result))
    if verdict.kind == "wrong":
        runner.note_wrong_result()
    return verdict
