"""What an observer of a run sees."""

from collections.abc import Callable
from dataclasses import dataclass

from circle_ref.dispatch.choosing import KernelChoice
from circle_ref.dispatch.leeway import Leeway
from circle_ref.execution.plan import Step
from circle_ref.model import Operator
from circle_ref.model.findings import Place
from circle_ref.model.types import Array
from circle_ref.quantization.tensors import Operand, TensorSpec


@dataclass(frozen=True)
class Event:
    """One operator that has just run. An observer may replace outputs and updates, and the run goes on with those."""

    _step: Step
    inputs: list[Operand | None]
    outputs: list[Array]
    updates: dict[int, Array]
    """The new values of state operands, by their position."""

    @property
    def place(self) -> Place:
        return self._step.place

    @property
    def operator(self) -> Operator:
        return self._step.operator

    @property
    def choice(self) -> KernelChoice:
        return self._step.kernel.choice

    @property
    def output_specs(self) -> tuple[TensorSpec, ...]:
        return self.choice.node.outputs

    def error_bound(self, position: int) -> Array | None:
        """How far a correct runtime may be from this float output. None if it must be exact."""
        return self.leeway(position).bound()

    def leeway(self, position: int) -> Leeway:
        return Leeway(self._step.kernel, self.inputs, position, self.outputs[position])


Observer = Callable[[Event], None]
