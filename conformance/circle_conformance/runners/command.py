"""Any executable that follows circle-interpreter's convention of raw files."""

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from circle_conformance.cases.reference import Outputs, run_case
from circle_conformance.judging.compare import first_mismatch
from circle_conformance.runners.raw_outputs import read_outputs
from circle_conformance.runners.runner import DEFAULT_TIMEOUT, Answer, ProcessRunner
from circle_conformance.runners.workspace import ending
from circle_recipes.graph import Call, Case
from circle_ref import CircleError, InvalidInputError
from circle_ref.inner import write_raw
from circle_ref.model import Model
from circle_ref.model.types import Array

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SIGNALLED_THROUGH_A_SHELL = range(129, 160)
_FIRST_WINDOWS_EXCEPTION = 0x80000000
_LONGEST_WAIT = 4e6
"""In seconds. Windows counts milliseconds in 32 bits."""


class Command(ProcessRunner):
    def __init__(self, template: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._words = words_of(template, needed=("model", "output_prefix"), optional=("input_prefix", "num_inputs"))
        super().__init__(Path(self._words[0]).name, timeout)

    def run_file(self, case: Case, model: Model, content: bytes, expected: Outputs) -> Answer:
        if missing := _beyond_raw_files(case, expected):
            return "skipped", f"raw files cannot express {missing}"
        outputs = []
        for call, arrays in zip(case.calls, expected, strict=True):
            status, result = self._run_once(self.words_for(model), self.write_model(case, content), call, arrays)
            if status != "ran":
                return status, result
            outputs.append(result)
        return "ran", outputs

    def words_for(self, model: Model) -> list[str]:  # noqa: ARG002
        """The command, with its placeholders."""
        return self._words

    def _run_once(self, words: list[str], model: Path, call: Call, expected: list[Array]) -> Answer:
        inputs, outputs = Path(f"{model}.input"), Path(f"{model}.output")
        write_raw(inputs, call.inputs)
        values = {"model": model, "input_prefix": inputs, "output_prefix": outputs, "num_inputs": len(call.inputs)}
        answer = executed(self, words, values)
        return read_outputs(outputs, expected) if answer[0] == "ran" else answer


def words_of(template: str, needed: Sequence[str], optional: Sequence[str]) -> list[str]:
    """The template is split into words as a shell would, but no shell runs it."""
    try:
        # On Windows a backslash is part of a path.
        words = shlex.split(template.replace("\\", "\\\\") if sys.platform == "win32" else template)
    except ValueError as error:
        raise InvalidInputError(f"cannot split the command into words: {error}") from None
    if not set(needed) <= set(_PLACEHOLDER.findall(template)) <= {*needed, *optional}:
        first, others = ([f"{{{name}}}" for name in names] for names in (needed, optional))
        raise InvalidInputError(f"the command needs {' and '.join(first)}, and may also use only {', '.join(others)}")
    if not shutil.which(words[0]):
        raise InvalidInputError(f"found no executable {words[0]!r}")
    return words


def executed(runner: ProcessRunner, template: Sequence[str], values: Mapping[str, object]) -> Answer:
    """Fills in the placeholders, and runs the command. Its results are in the files that it writes."""
    words = [_PLACEHOLDER.sub(lambda match: str(values[match[1]]), word) for word in template]
    try:
        status = runner.workspace.start(words).wait(min(runner.timeout, _LONGEST_WAIT))
    except OSError as error:
        return "crashed", f"cannot start {words[0]}: {error.strerror}"
    except subprocess.TimeoutExpired:
        return runner.timed_out()
    finally:
        runner.workspace.stop()
    if status:
        has_crashed = not 0 < status < _FIRST_WINDOWS_EXCEPTION or status in _SIGNALLED_THROUGH_A_SHELL
        return "crashed" if has_crashed else "unsupported", runner.workspace.with_log(ending(status))
    return "ran", None


def _beyond_raw_files(case: Case, expected: Outputs) -> str | None:
    if any(call.signature is not None for call in case.calls):
        return "signatures"
    if any(tensor.type == "STRING" for tensor in case.model.inputs + case.model.outputs):
        return "strings"
    return "state" if len(expected) > 1 and _depends_on_state(case) else None


def _depends_on_state(case: Case) -> bool:
    try:
        afresh = run_case(replace(case, calls=tuple(replace(call, reset=True) for call in case.calls)))
        return first_mismatch(afresh, run_case(case)) is not None
    except CircleError:
        return True
