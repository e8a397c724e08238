"""What a runtime must offer to be tested."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from circle_ref.inner import ArithmeticSource
from circle_ref.model.types import Array


class NotApplicable(Exception):
    """The case cannot be put to this runtime at all, so it is skipped. Any other exception means "unsupported"."""


class Runtime:
    """One loaded model. State lasts as long as the instance; a reset makes a new one."""

    format: ClassVar[str] = "circle"
    """The kind of file that it loads: "circle" or "tflite"."""
    arithmetic: ClassVar[ArithmeticSource] = "litert"
    """The arithmetic that it is expected to follow: the name of a preset, a TOML file or a value."""
    compare: ClassVar[str] = "exact"
    """What is accepted of its requantized values: "exact", "any-rounding" or "one-step"."""
    one_step: ClassVar[bool] = False
    """A short way to choose between "one-step" and "exact"."""
    precision: ClassVar[str] = "float32"
    """The type in which it may compute and store float32 tensors: "float32", "float16" or "bfloat16"."""
    version: ClassVar[str] = ""
    """The release of the runtime, for the record of a run."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        """The outputs of subgraph 0, for its inputs in order."""
        raise NotImplementedError(f"{type(self).__name__} has no run method")

    def run_signature(self, key: str, inputs: Mapping[str, Array]) -> Mapping[str, Array]:  # noqa: ARG002
        """The outputs of a signature by name."""
        raise NotApplicable("the adapter does not run signatures")


def compare_of(adapter: type[Runtime]) -> str:
    """From the last class that says so. Within one class, `compare` comes before `one_step`."""
    settings = next(vars(each) for each in adapter.__mro__ if vars(each).keys() & {"compare", "one_step"})
    return settings.get("compare") or ("one-step" if settings.get("one_step") else "exact")
