"""What a kernel that calls subgraphs or keeps state may ask of the interpreter."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol

from circle_ref.model import Model, Subgraph
from circle_ref.model.types import Array
from circle_ref.quantization.arithmetic import Arithmetic
from circle_ref.quantization.tensors import Operand


class Context(Protocol):
    model: Model
    arithmetic: Arithmetic
    state: dict[Hashable, Any]
    """Lasts from run to run until a reset. Replace entries and never change one, so that a failed run can be undone."""

    def subgraph(self, index: int) -> Subgraph:
        """The subgraph at an index that an option gives."""

    def call(self, index: int, arguments: Sequence[Operand | Array], *, counted: bool = True) -> list[Operand]:
        """Run a subgraph. Each counted call spends one of the run's `loop_iterations`."""

    def call_model(self, model: Model, signature: str | None, arguments: Sequence[Operand]) -> list[Operand]:
        """Run another model within the same limits. Its state lasts as long as this one's."""
