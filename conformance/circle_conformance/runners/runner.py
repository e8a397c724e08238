"""Anything that can give a runtime's outputs for a case."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, TypeVar

from circle_conformance.cases.reference import Outputs, Reference, save_files
from circle_conformance.judging.compare import first_mismatch
from circle_conformance.judging.comparison import STRICT, Comparison
from circle_conformance.judging.verdict import Verdict
from circle_conformance.runners.workspace import Workspace
from circle_recipes.graph import Case
from circle_ref import Arithmetic, UnsupportedError
from circle_ref.inner import to_bytes
from circle_ref.model import Model

Answer = tuple[str, Any]
"""("ran", the outputs of each call), or the kind of a verdict with its reason."""

DEFAULT_TIMEOUT = 30.0
FORMATS = ("circle", "tflite")
R = TypeVar("R", bound="Runner")


class Runner(ABC):
    format = "circle"
    arithmetic: str | Arithmetic = "litert"
    comparison = STRICT

    def __init__(self, name: str) -> None:
        self.name = name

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
    status, result = runner.run(reference.case, reference.model, expected)
    if status != "ran":
        return Verdict(status, result)
    if problem := first_mismatch(result, expected, lambda: reference.bounds(comparison)):
        runner.note_wrong_result()
        return Verdict("wrong", problem)
    return Verdict("passed")
