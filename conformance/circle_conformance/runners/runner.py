"""Anything that can give a runtime's outputs for a case."""

import shutil
import signal
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, TypeVar

from circle_conformance.cases.reference import Outputs, Reference, save_files
from circle_conformance.judging.compare import first_mismatch
from circle_conformance.judging.verdict import Verdict
from circle_recipes.graph import Case
from circle_ref.inner import to_bytes
from circle_ref.model import Model

Answer = tuple[str, Any]
"""("ran", the outputs of each call), or the kind of a verdict with its reason."""

DEFAULT_TIMEOUT = 30.0
R = TypeVar("R", bound="Runner")


class Runner(ABC):
    format = "circle"
    arithmetic = "litert"
    one_step = False

    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = Path(tempfile.mkdtemp(prefix="circle-conformance-"))
        self.log = self.folder / "log"

    @abstractmethod
    def run(self, case: Case, model: Model, expected: Outputs) -> Answer:
        """`expected` tells the types and shapes to a runtime that gives only bytes."""

    def write_model(self, case: Case, model: Model) -> Path:
        path = self.folder / f"model.{self.format}"
        path.write_bytes(to_bytes(model, self.format))
        save_files(case, self.folder)
        return path

    def with_log(self, reason: str) -> str:
        """The reason, with the end of what the runtime printed."""
        with self.log.open("rb") as log:
            log.seek(max(self.log.stat().st_size - 2000, 0))
            said = " ".join(log.read(2000).decode(errors="replace").split())
        return f"{reason} [{said[-300:]}]".replace(f"{self.folder}/", "") if said else reason

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self: R) -> R:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def judge(runner: Runner, reference: Reference, expected: Outputs, one_step: bool) -> Verdict:
    status, result = runner.run(reference.case, reference.model, expected)
    if status != "ran":
        return Verdict(status, result)
    problem = first_mismatch(result, expected, lambda: reference.bounds(one_step))
    return Verdict("wrong", problem) if problem else Verdict("passed")


def ending(status: int) -> str:
    """How a process ended, from its exit status, which is negative for a signal."""
    names = {each.value: each.name for each in signal.Signals}
    return names.get(-status, f"signal {-status}") if status < 0 else f"exit status {status}"
