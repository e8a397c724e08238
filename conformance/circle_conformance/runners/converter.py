"""A program that rewrites models, judged by running the reference on each model before and after."""

import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import circle_ref
from circle_conformance.cases.reference import Outputs
from circle_conformance.equivalence.comparing import SecondModelError, models_compared
from circle_conformance.equivalence.criteria import Criteria
from circle_conformance.equivalence.fingerprint import is_unchanged
from circle_conformance.equivalence.trials import Trial, further_trials
from circle_conformance.export.writing import folder_name
from circle_conformance.judging.verdict import FAILURES, UNCHANGED
from circle_conformance.runners.command import executed, words_of
from circle_conformance.runners.evidence import Evidence, format_of
from circle_conformance.runners.runner import DEFAULT_TIMEOUT, Answer, ProcessRunner
from circle_conformance.runners.worker import Worker
from circle_recipes.graph import Case
from circle_ref import InvalidInputError, InvalidModelError, MalformedFileError, UndefinedResultError, UnsupportedError
from circle_ref.inner import write_npz
from circle_ref.model import Model
from circle_ref.model.structure import structural_errors

ConverterFunction = Callable[[Path, Path], object]
"""It reads the model at the first path, and writes one to the second."""

NEW_FORMAT = "only the file format changed"
_CALIBRATION = "calibration"


class Converter(ProcessRunner):
    """Its answers are verdicts already, since it gives no outputs that could be judged later."""

    criteria = Criteria()
    allows_unchanged = False
    save_models: Path | None = None
    baseline: "Converter | None" = None
    """The same program without the pass under test."""
    evidence: Evidence | None = None
    """Of the last case."""

    @abstractmethod
    def convert(self, case: Case, source: Path, target: Path) -> Answer:
        """Gives "ran", or the kind of a failure with its reason."""

    def run_file(self, case: Case, model: Model, content: bytes, expected: Outputs) -> Answer:  # noqa: ARG002
        first = Case(case.id, model, case.calls, case.arithmetic or self.arithmetic, case.files)
        is_seeded = any(call.is_seeded for call in case.calls)
        trials = [Trial("", case.calls, is_seeded), *further_trials(model, case.calls, self.criteria)]
        source = self.write_model(case, content)
        if self.criteria.min_sqnr is not None:
            _write_calibration(source.with_name(_CALIBRATION), trials)
        arithmetic = [] if first.arithmetic == "litert" else ["--arithmetic", str(first.arithmetic)]
        self.evidence = evidence = Evidence(self.name, content, case.calls, [*self.criteria.arguments(), *arithmetic])
        kind, detail = self.convert(case, source, source.with_name("converted.circle"))
        if kind == "ran":
            written = sorted(source.parent.glob("converted.*"), key=_is_no_model)
            kind, detail = self._judged(first, trials, written, evidence)
        if self.baseline and kind not in (UNCHANGED, "skipped"):
            self.baseline.format, self.baseline.comparison = self.format, self.comparison
            kind, detail = self.baseline.also(first, content, evidence.after) or (kind, detail)
        evidence.verdict = f"{kind}: {detail}"
        if self.save_models and kind in FAILURES:
            folder = self.save_models / folder_name(case.id, set())
            evidence.write(folder)
            detail += f"; saved in {folder}"
        return kind, detail

    def also(self, case: Case, content: bytes, converted: bytes | None) -> Answer | None:
        """As a baseline: the verdict on another converter, if this one fails too or gives the same model."""
        kind, _ = self.run_file(case, case.model, content, [])
        if kind in FAILURES:
            return "skipped", f"the baseline fails too ({kind})"
        with suppress(MalformedFileError):
            if converted and self.evidence and self.evidence.after and _is_alike(self.evidence.after, converted):
                return UNCHANGED, "the baseline gives the same model"
        return None

    def close(self) -> None:
        if self.baseline:
            self.baseline.close()
        super().close()

    def _judged(self, first: Case, trials: Sequence[Trial], written: Sequence[Path], evidence: Evidence) -> Answer:
        if not (written and written[0].is_file()):
            return "wrong", self.workspace.with_log("the converter reported success, but wrote no model")
        before, after = evidence.before, written[0].read_bytes()
        evidence.after = after
        try:
            second, is_same = circle_ref.load(after), _is_alike(before, after)
            outcome = models_compared(first, second, trials[:1] if is_same else trials, self.criteria, self.comparison)
        except (MalformedFileError, SecondModelError) as error:
            return "wrong", str(error)
        except (UnsupportedError, InvalidModelError, UndefinedResultError) as error:
            return "skipped", f"the reference cannot compare the models: {error.message}"
        if failure := outcome.failure:
            problem, trial, step = failure
            evidence.calls, evidence.step = trial.calls, step
            place = ", ".join(filter(None, [trial.name, f"call {step}" if len(trial.calls) > 1 else ""]))
            return "wrong", "; ".join(filter(None, [f"{place}: {problem}" if place else problem, outcome.hint]))
        if is_same and format_of(before) != format_of(after):
            return "passed", NEW_FORMAT
        if is_same:
            return "passed" if self.allows_unchanged else UNCHANGED, "the converter left the model unchanged"
        return "passed", " and ".join(outcome.notes)


def _is_alike(before: bytes, after: bytes) -> bool:
    second = circle_ref.load(after)
    return not any(structural_errors(second)) and is_unchanged(circle_ref.load(before), second)


def _is_no_model(path: Path) -> bool:
    """A converter that goes by the suffix may be told to write {output}.tflite. It may also write logs beside it."""
    return path.suffix not in (".circle", ".tflite")


def _write_calibration(folder: Path, trials: Sequence[Trial]) -> None:
    folder.mkdir()
    for number, call in enumerate(call for trial in trials for call in trial.calls):
        write_npz(folder / f"{number}.npz", input=call.inputs)


class CommandConverter(Converter):
    def __init__(self, template: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._words = words_of(template, needed=("input", "output"), optional=(_CALIBRATION,))
        super().__init__(template, timeout)

    def convert(self, case: Case, source: Path, target: Path) -> Answer:  # noqa: ARG002
        values = {"input": source, "output": target, _CALIBRATION: source.with_name(_CALIBRATION)}
        return executed(self, self._words, values)


class WorkerConverter(Converter, Worker):
    """A function, by name, in a process of its own."""

    role = "converter"

    def convert(self, case: Case, source: Path, target: Path) -> Answer:
        return self.ask(case, (source, target))


class LocalConverter(Converter):
    """A function in this process, so that a test can pass a closure and see the traceback of what it raises."""

    def __init__(self, function: ConverterFunction) -> None:
        super().__init__(getattr(function, "__name__", "the converter"), DEFAULT_TIMEOUT)
        self._function = function

    def convert(self, case: Case, source: Path, target: Path) -> Answer:  # noqa: ARG002
        self._function(source, target)
        return "ran", None


def converter_of(given: ConverterFunction | str, criteria: Criteria, timeout: float = DEFAULT_TIMEOUT) -> Converter:
    converter: Converter
    if not isinstance(given, str):
        converter = LocalConverter(given)
    elif "{calibration}" in given and criteria.min_sqnr is None:
        raise InvalidInputError("{calibration} is for a quantizer, which needs --min-sqnr")
    elif "{" in given:
        converter = CommandConverter(given, timeout)
    elif re.fullmatch(r".+:[\w.]+", given):
        converter = WorkerConverter(given, timeout)
    else:
        raise InvalidInputError("a converter is a command with {input} and {output}, module:name or file.py:name")
    converter.criteria = criteria
    return converter
