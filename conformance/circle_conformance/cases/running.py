"""Running a case on the reference interpreter."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import circle_ref
from circle_recipes.graph import Case
from circle_ref.inner import ArithmeticSource, Observer, blaming_seeded_inputs, observed_run
from circle_ref.model import Model
from circle_ref.model.types import Array

Outputs = list[list[Array]]
"""The arrays of each call."""


def run_case(case: Case, arithmetic: ArithmeticSource | None = None, observer: Observer | None = None) -> Outputs:
    with interpreter_for(case, arithmetic) as interpreter:
        return run_calls(interpreter, case, observer)


def run_calls(interpreter: circle_ref.Interpreter, case: Case, observer: Observer | None) -> Outputs:
    outputs = []
    for call in case.calls:
        if call.reset:
            interpreter.reset()
        with blaming_seeded_inputs(case.model, call.is_seeded):
            outputs.append(observed_run(interpreter, call.inputs, call.signature, observer))
    return outputs


@contextmanager
def interpreter_for(case: Case, arithmetic: ArithmeticSource | None) -> Iterator[circle_ref.Interpreter]:
    with _beside_its_files(case) as model:
        yield circle_ref.Interpreter(model, arithmetic=case.arithmetic or arithmetic or "litert")


@contextmanager
def _beside_its_files(case: Case) -> Iterator[Model]:
    if not case.files:
        yield case.model
        return
    with tempfile.TemporaryDirectory() as folder:
        save_files(case, Path(folder))
        yield replace(case.model, path=Path(folder, "model.circle"))


def save_files(case: Case, folder: Path) -> None:
    for name, model in case.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        circle_ref.save(model, folder / name)
