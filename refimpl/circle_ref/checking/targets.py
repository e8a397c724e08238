"""Other runtimes as `check` sees them. Their descriptions live outside this package, behind an entry point."""

import os
from collections.abc import Iterable, Mapping
from typing import Protocol

from circle_ref.dispatch.choosing import KernelChoice
from circle_ref.errors import InvalidInputError
from circle_ref.model import Model
from circle_ref.model.findings import Finding

ENTRY_POINTS = "circle_ref.targets"


class Target(Protocol):
    def findings(self, model: Model, subgraph: int, choices: Mapping[int, KernelChoice]) -> Iterable[Finding]:
        """What the runtime lacks or computes differently in a subgraph, given each operator's kernel by position."""


def target_named(name: str | os.PathLike[str]) -> Target:
    """A built-in runtime, or the one that a profile file describes."""
    from importlib.metadata import entry_points  # only this use pays for the import

    if not isinstance(name, str | os.PathLike):
        raise InvalidInputError(f"the target must be a name or a path, not {type(name).__name__}")
    for entry in entry_points(group=ENTRY_POINTS, name="profile"):
        return entry.load()(name)
    raise InvalidInputError("targets are found through an entry point, so circle-ref must be installed")
