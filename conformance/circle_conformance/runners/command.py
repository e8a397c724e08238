"""Any executable that follows circle-interpreter's convention of raw files."""

import re
import shlex
import shutil
import subprocess
import sys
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
_PLACEHOLDERS = ("model", "input_prefix", "output_prefix", "num_inputs")
_SIGNALLED_THROUGH_A_SHELL = range(129, 160)
_FIRST_WINDOWS_EXCEPTION = 0x80000000
_LONGEST_WAIT = 4e6
"""In seconds. Windows counts milliseconds in 32 bits."""


class Command(ProcessRunner):
    """The template is split into words as a shell would, but no shell runs it."""

    def __init__(self, template: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        try:
            # On Windows a backslash is part of a path.
            self._words = shlex.split(template.replace("\\", "\\\\") if sys.platform == "win32" else template)
        except ValueError as error:
            raise InvalidInputError(f"cannot split the command into words: {error}") from None
        used = set(_PLACEHOLDER.findall(template))
        if not {"model", "output_prefix"} <= used <= set(_PLACEHOLDERS):
            known = ", ".join(f"{{{name}}}" for name in _PLACEHOLDERS)
            raise InvalidInputError(f"the command needs {{model}} and {{output_prefix}}, and may use only {known}")
        if not shutil.which(self._words[0]):
            raise InvalidInputError(f"found no executable {self._words[0]!r}")
        super().__init__(Path(self._words[0]).name, timeout)

    def run_file(self, case: Case, model: Model, content: bytes, expected: Outputs) -> Answer:  # noqa: ARG002
        if missing := _beyond_raw_files(case, expected):
            return "skipped", f"raw files cannot express {missing}"
        outputs = []
        for call, arrays in zip(case.calls, expected, strict=True):
            status, result = self._run_once(self.write_model(case, content), call, arrays)
            if status != "ran":
                return status, result
            outputs.append(result)
        return "ran", outputs

    def _run_once(self, model: Path, call: Call, expected: list[Array]) -> Answer:
        inputs, outputs = Path(f"{model}.input"), Path(f"{model}.output")
        write_raw(inputs, call.inputs)
        values = dict(zip(_PLACEHOLDERS, (model, inputs, outputs, len(call.inputs)), strict=True))
        words = [_PLACEHOLDER.sub(lambda match: str(values[match[1]]), word) for word in self._words]
        try:
            status = self.workspace.start(words).wait(min(self.timeout, _LONGEST_WAIT))
        except OSError as error:
            return "crashed", f"cannot start {words[0]}: {error.strerror}"
        except subprocess.TimeoutExpired:
            return self.timed_out()
        finally:
            self.workspace.stop()
        if status:
            has_crashed = not 0 < status < _FIRST_WINDOWS_EXCEPTION or status in _SIGNALLED_THROUGH_A_SHELL
            return "crashed" if has_crashed else "unsupported", self.workspace.with_log(ending(status))
        return read_outputs(outputs, expected)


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
