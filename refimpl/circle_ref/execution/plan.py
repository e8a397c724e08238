"""A subgraph made ready to run: constants decoded, kernels bound, and the last use of each tensor known."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from circle_ref.dispatch.binding import BoundKernel
from circle_ref.dispatch.choosing import choose
from circle_ref.dispatch.context import Context
from circle_ref.dispatch.roles import Role
from circle_ref.errors import require
from circle_ref.execution.locating import at
from circle_ref.limits import MOVES_PER_STEP, STEPS_PER_OPERATOR, checked_shape, spend
from circle_ref.model import Model, Operator, storage
from circle_ref.model.blockwise import with_unset_zero_points_removed
from circle_ref.model.findings import Place
from circle_ref.model.graph import ABSENT
from circle_ref.model.structure import has_initial_value
from circle_ref.model.types import Array
from circle_ref.quantization.tensors import Operand, TensorSpec


def constant_bytes(model: Model) -> int:
    return sum(len(buffer.data or b"") for buffer in model.buffers)


@dataclass(frozen=True)
class Step:
    place: Place
    operator: Operator
    kernel: BoundKernel
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    last_uses: tuple[int, ...]
    """The tensors that nothing needs once this step is done."""

    @cached_property
    def _elements_per_step(self) -> list[int]:
        return [MOVES_PER_STEP if parameter.role == Role.MOVED else 1 for parameter, _ in self.kernel.choice.inputs]

    def run(self, inputs: Sequence[Operand | None]) -> tuple[list[Array], dict[int, Array]]:
        """Count the work of reading the operands, and call the kernel."""
        steps = STEPS_PER_OPERATOR
        for operand, rate in zip(inputs, self._elements_per_step, strict=False):
            steps += operand.values.size // rate if operand else 0
        spend(steps)
        return self.kernel(inputs)


class Plan:
    def __init__(self, context: Context, number: int) -> None:
        self.number = number
        self.graph = context.model.subgraphs[number]
        self._context = context
        self._initial_values: dict[int, Operand] = {}
        self._written = {index for operator in self.graph.operators for index in operator.outputs or ()}
        self._written.update(self.graph.inputs)
        self.specs = [
            TensorSpec(with_unset_zero_points_removed(tensor, self.graph), self._is_constant(index), self._constant)
            for index, tensor in enumerate(self.graph.tensors)
        ]
        self.variables = [index for index, tensor in enumerate(self.graph.tensors) if tensor.is_variable]

    def _is_constant(self, index: int) -> bool:
        tensor = self.graph.tensors[index]
        return index not in self._written and not tensor.is_variable and has_initial_value(self._context.model, tensor)

    def _constant(self, index: int) -> Operand:
        require(self.specs[index].is_constant, f"tensor {index} must be a constant")
        return self.initial_value(index)

    def place_of(self, tensor: int) -> Place:
        return Place(self._context.model, self.number, tensor=tensor)

    def initial_value(self, index: int) -> Operand:
        """A constant, or what a variable holds after a reset."""
        if index not in self._initial_values:
            with at(self.place_of(index)):
                self._initial_values[index] = self._decoded(self.specs[index])
        return self._initial_values[index]

    def _decoded(self, spec: TensorSpec) -> Operand:
        data = self._context.model.data_of(spec.tensor)
        if data is not None or spec.tensor.sparsity is not None:
            values = storage.decode(spec.tensor, data or b"")
        else:
            require(has_initial_value(self._context.model, spec.tensor), "it is read before it is written")
            # LiteRT starts an int8 variable at its zero point, and so do we for every quantized type.
            blank = b"" if spec.type == "STRING" else spec.store(0.0) if spec.is_per_tensor else 0
            values = np.broadcast_to(np.array(blank, spec.dtype), checked_shape(spec.tensor.shape or ()))
        values.flags.writeable = False
        return Operand(spec, values)

    def bind(self, position: int) -> BoundKernel:
        operator = self.graph.operators[position]
        with at(Place(self._context.model, self.number, position)):
            inputs = [None if index == ABSENT else self.specs[index] for index in operator.inputs or ()]
            outputs = [self.specs[index] for index in operator.outputs or ()]
            for spec in filter(None, inputs + outputs):
                _ = spec.dtype  # refuses a type that has no values
            choice = choose(operator, inputs, outputs, self._context.arithmetic)
            intermediates = [self.specs[index] for index in operator.intermediates or ()]
            return BoundKernel(choice, self._context, intermediates, (self.number, position))

    @cached_property
    def initializers(self) -> dict[int, Step]:
        """By variable, the DEQUANTIZE of a constant that gives its initial value, as float16 models write it."""
        return {step.outputs[0]: step for step in self._all_steps if self._is_initializer(step)}

    @cached_property
    def steps(self) -> list[Step]:
        """What each run does."""
        return [step for step in self._all_steps if not self._is_initializer(step)]

    def _is_initializer(self, step: Step) -> bool:
        is_dequantize = step.operator.name == "DEQUANTIZE"
        return is_dequantize and self.specs[step.inputs[0]].is_constant and step.outputs[0] in self.variables

    @cached_property
    def _all_steps(self) -> list[Step]:
        needed = {ABSENT, *self.graph.inputs, *self.graph.outputs, *self.variables}
        kernels = [self.bind(position) for position in range(len(self.graph.operators))]
        steps = []
        for position, operator in reversed(list(enumerate(self.graph.operators))):
            inputs, outputs = operator.inputs or (), operator.outputs or ()
            last_uses = tuple(index for index in {*inputs, *outputs} - needed if index in self._written)
            needed.update(last_uses)
            place = Place(self._context.model, self.number, position)
            steps.append(Step(place, operator, kernels[position], inputs, outputs, last_uses))
        return steps[::-1]
