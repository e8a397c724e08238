"""A built-in runtime that is a program on the path, and no Python package."""

import math
import os
import re
import shutil

from circle_conformance.judging.comparison import Comparison
from circle_conformance.profiles import Profile
from circle_conformance.runners.command import Command, executed
from circle_conformance.runners.runner import DEFAULT_TIMEOUT
from circle_conformance.runners.workspace import FILLED_MEMORY
from circle_ref import InvalidInputError
from circle_ref.inner import name_or_value
from circle_ref.model import Model

_BASE_MEMORY = 2**30
_MEMORY_PER_ELEMENT = 64
"""In bytes. It leaves room for copies of the constants, and for the scratch tensors of convolutions."""


class Program(Command):
    """Runs the `command` of a profile, and judges it by that profile's standard."""

    def __init__(self, profile: Profile, timeout: float = DEFAULT_TIMEOUT) -> None:
        program = profile.command.split()[0]
        if not shutil.which(program):
            raise InvalidInputError(
                f"cannot load the runtime {profile.name!r}: there is no {program} on the path; "
                f"it comes with the releases at {profile.download}"
            )
        super().__init__(profile.command, timeout)
        self.name, self.format, self.arithmetic = profile.name, profile.file_format, name_or_value(profile.arithmetic)
        self.comparison = Comparison(profile.compare, profile.precision)
        self.version = self._version_of(program)

    def _version_of(self, program: str) -> str:
        executed(self, [program, "--version"], {})
        stated = re.search(r"version (\d[\w.]*)", self.workspace.with_log(""))
        return stated[1] if stated else ""

    def words_for(self, model: Model) -> list[str]:
        """A shell caps the address space first, since a size that the program misreads could exhaust the machine."""
        if os.name != "posix":
            return super().words_for(model)
        elements = sum(math.prod(tensor.shape or ()) for graph in model.subgraphs for tensor in graph.tensors)
        kibibytes = (_BASE_MEMORY + _MEMORY_PER_ELEMENT * elements) // 1024
        settings = " ".join(f"{name}={value}" for name, value in FILLED_MEMORY.items() if name not in os.environ)
        script = f'ulimit -v {kibibytes} 2>/dev/null; {settings} exec "$@"'
        return ["/bin/sh", "-c", script, "sh", *super().words_for(model)]
