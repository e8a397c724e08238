"""Which runtime is under test, and by which standard."""

import os
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from circle_conformance.runners.command import Command
from circle_conformance.runners.device import DeviceOutputs
from circle_conformance.runners.runner import DEFAULT_TIMEOUT, Runner
from circle_conformance.runners.worker import Worker
from circle_ref.inner import PRESETS, name_or_value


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

    @property
    def name(self) -> str | None:
        return self.runtime or self.command or self.outputs

    @property
    def files(self) -> list[str]:
        """The adapter's file, or the executable and the files among its arguments, and the arithmetic's file."""
        module = (self.runtime or "").rpartition(":")[0]
        names = [module, f"{module.replace('.', '/')}.py"]
        with suppress(ValueError):  # The runner explains a command that cannot be split.
            names += shlex.split(self.command or "")
        names += [self.arithmetic] if self.arithmetic and self.arithmetic not in PRESETS else []
        return list(filter(os.path.isfile, names))

    def start(self) -> Runner:
        arithmetic = self.arithmetic and name_or_value(self.arithmetic)
        runner: Runner
        if self.command:
            runner = Command(self.command, self.timeout)
        elif self.outputs:
            runner = DeviceOutputs(Path(self.outputs))
        else:
            runner = Worker(self.runtime or "", self.timeout)
        runner.format = self.format or runner.format
        runner.arithmetic = arithmetic or runner.arithmetic
        runner.comparison = runner.comparison.but(self.compare, self.precision)
        return runner

    def arguments(self) -> list[str]:
        """The same choice on a command line."""
        given = {name: value for name, value in vars(self).items() if value not in (None, DEFAULT_TIMEOUT)}
        return [word for name, value in given.items() for word in (f"--{name}", str(value))]
