"""Which runtime is under test, and by which standard."""

import os
import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from circle_conformance.equivalence.criteria import Criteria
from circle_conformance.profiles import load_profile
from circle_conformance.runners.board_log import BoardLog
from circle_conformance.runners.command import Command
from circle_conformance.runners.converter import converter_of
from circle_conformance.runners.device import DeviceOutputs
from circle_conformance.runners.program import Program
from circle_conformance.runners.runner import DEFAULT_TIMEOUT, ProcessRunner, Runner
from circle_conformance.runners.worker import Worker
from circle_conformance.runtimes.names import BUILT_IN
from circle_ref.inner import PRESETS, name_or_value


def start_runtime(name: str, timeout: float = DEFAULT_TIMEOUT) -> ProcessRunner:
    """The runner for what `--runtime` names: a built-in program, or else a Python adapter."""
    if name in BUILT_IN and load_profile(name).command:
        return Program(load_profile(name), timeout)
    return Worker(name, timeout)


@dataclass(frozen=True)
class RuntimeChoice:
    runtime: str | None = None
    command: str | None = None
    outputs: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    arithmetic: str | None = None
    """The name of a preset, or a file."""
    compare: str | None = None
    """The mode of the comparison. Like the arithmetic and the precision, it defaults to the adapter's."""
    format: str | None = None
    """The kind of model file that the runtime gets. It defaults to the adapter's, and otherwise to "circle"."""
    precision: str | None = None
    converter: str | None = None
    criteria: dict[str, Any] = field(default_factory=dict)
    """The fields of the `Criteria` by which a converter's models are judged."""
    allow_unchanged: bool = False
    save_models: str | None = None
    baseline: str | None = None
    runtime_version: str | None = None

    @property
    def name(self) -> str | None:
        return self.runtime or self.command or self.outputs or self.converter

    @property
    def files(self) -> list[str]:
        """The files that a run reads: the adapter, the command's own, the arithmetic, and a board's log."""
        module = (self.runtime or self.converter or "").rpartition(":")[0]
        names = [module, f"{module.replace('.', '/')}.py"]
        with suppress(ValueError):  # The runner explains a command that cannot be split.
            names += shlex.split(self.command or self.converter or "")
        names += [self.arithmetic] if self.arithmetic and self.arithmetic not in PRESETS else []
        return list(filter(os.path.isfile, [*names, self.outputs or ""]))

    def start(self) -> Runner:
        arithmetic = self.arithmetic and name_or_value(self.arithmetic)
        runner: Runner
        if self.command:
            runner = Command(self.command, self.timeout)
        elif self.converter:
            runner = converter_of(self.converter, Criteria(**self.criteria), self.timeout)
            runner.baseline = converter_of(self.baseline, runner.criteria, self.timeout) if self.baseline else None
            runner.allows_unchanged = self.allow_unchanged
            runner.save_models = Path(self.save_models) if self.save_models else None
        elif self.outputs:
            runner = (BoardLog if Path(self.outputs).is_file() else DeviceOutputs)(Path(self.outputs))
        else:
            runner = start_runtime(self.runtime or "", self.timeout)
        runner.version = self.runtime_version or runner.version
        runner.format = self.format or runner.format
        runner.arithmetic = arithmetic or runner.arithmetic
        runner.comparison = runner.comparison.but(self.compare, self.precision)
        return runner

    def arguments(self) -> list[str]:
        """The same choice on a command line, to run a case again. A converter then leaves its models behind."""
        fields = vars(self) | {
            "save_models": self.converter and (self.save_models or "circle-models"),
            "criteria": None,
            "runtime_version": None,
        }
        words = []
        for name, value in fields.items():
            if value and value != DEFAULT_TIMEOUT:
                words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
        return words + Criteria(**self.criteria).arguments()
