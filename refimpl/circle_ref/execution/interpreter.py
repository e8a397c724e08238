"""The public way to run a model."""

from contextlib import suppress
from typing import Any

import numpy as np

from circle_ref.conversions import dequantize
from circle_ref.cutting import tensor_index
from circle_ref.dispatch.choosing import KernelChoice
from circle_ref.entry import Inputs, bound_inputs
from circle_ref.errors import CircleError, InvalidInputError
from circle_ref.execution.events import Observer
from circle_ref.execution.locating import at
from circle_ref.execution.machine import Machine, Run
from circle_ref.execution.plan import Plan
from circle_ref.formats.arithmetics import ArithmeticSource, load_arithmetic
from circle_ref.limits import Limits, allow_work_for, counting_work, limited_by, spend
from circle_ref.model import Model
from circle_ref.model.graph import require_model
from circle_ref.model.types import Array
from circle_ref.quantization.tensors import Operand, TensorSpec


class Interpreter:
    """Runs a model any number of times, keeping its variables and resources from one run to the next.

    arithmetic:         how quantized operators round: the name of a preset, a TOML file or an `Arithmetic`.
    keep_intermediates: keep every tensor of a run for `tensor`, instead of freeing it after its last use.
    """

    def __init__(
        self,
        model: Model,
        *,
        arithmetic: ArithmeticSource = "litert",
        keep_intermediates: bool = False,
        limits: Limits | None = None,
    ) -> None:
        require_model(model)
        self.model = model
        self._machine = Machine(model, load_arithmetic(arithmetic))
        self._machine.refuse_unless_runnable()
        self._keep_intermediates = keep_intermediates
        self._limits = limits
        self._subgraph = 0
        self._frame: dict[int, Operand] = {}

    def run(
        self,
        inputs: Inputs = (),
        *,
        signature: str | None = None,
        quantize_inputs: bool = False,
        dequantize_outputs: bool = False,
    ) -> list[Array]:
        """The outputs in order, for inputs given by position or by name. A run that fails changes no state.

        quantize_inputs:    take float arrays for quantized inputs.
        dequantize_outputs: give float32 arrays for quantized outputs.
        """
        entry = self._machine.entry(signature)
        if quantize_inputs:
            inputs = bound_inputs(entry, inputs, quantize=True)
        outputs = observed_run(self, inputs, signature, None)
        return list(map(dequantize, outputs, entry.output_tensors)) if dequantize_outputs else outputs

    def reset(self) -> None:
        """Return to the state before the first run."""
        self._machine.state, self._frame = {}, {}

    def tensor(self, key: int | str) -> Array:
        """A tensor of the subgraph last run, by index or name, as that run left it.

        Inputs (among them ATTENTION's updated caches), outputs, variables and constants can always be read.
        """
        plan = self._machine.plan(self._subgraph)
        index = tensor_index(key, plan.graph)
        if index not in self._frame and not (plan.specs[index].is_constant or index in plan.variables):
            raise InvalidInputError(f"tensor {key!r} has no value; run first, with keep_intermediates=True")
        return (self._frame.get(index) or plan.initial_value(index)).values.copy()

    def tensors(self) -> dict[int, Array]:
        """All tensors that the last run was given, computed and kept, by index."""
        return {index: self._frame[index].values.copy() for index in sorted(self._frame)}

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle holds the model and its state. Plans are made again when they are needed."""
        machine = Machine(self.model, self._machine.arithmetic)
        machine.state = _without_plans(self._machine.state)
        return vars(self) | {"_machine": machine, "_frame": _without_plans(self._frame)}


def _without_plans(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_plans(each) for key, each in value.items()}
    return Operand(TensorSpec(value.spec.tensor), value.values) if isinstance(value, Operand) else value


def observed_run(
    interpreter: Interpreter, inputs: Inputs, signature: str | None, observer: Observer | None
) -> list[Array]:
    """`Interpreter.run`, telling an observer about each operator."""
    machine, entry = interpreter._machine, interpreter._machine.entry(signature)
    with limited_by(interpreter._limits), counting_work(machine.constant_bytes), np.errstate(all="ignore"):
        plan, arrays = machine.plan(entry.subgraph), bound_inputs(entry, inputs)
        allow_work_for(sum(each.nbytes for each in arrays))
        frame = {index: Operand(plan.specs[index], each) for index, each in zip(entry.inputs, arrays, strict=True)}
        before, machine.run = dict(machine.state), Run(observer)
        try:
            machine.execute(plan, frame, keep=None if interpreter._keep_intermediates else entry.outputs)
            outputs = [_copy_of(plan, frame, index) for index in entry.outputs]
        except BaseException:
            machine.state = before
            raise
    interpreter._subgraph, interpreter._frame = entry.subgraph, frame
    return outputs


def kernel_choices(model: Model, subgraph: int, arithmetic: ArithmeticSource = "litert") -> dict[int, KernelChoice]:
    """Without a run, the kernel of each operator that has one for its operands, by the operator's position."""
    plan, choices = Machine(model, load_arithmetic(arithmetic)).plan(subgraph), {}
    for position in range(len(plan.graph.operators)):
        with suppress(CircleError):
            choices[position] = plan.bind(position).choice
    return choices


def _copy_of(plan: Plan, frame: dict[int, Operand], index: int) -> Array:
    values = (frame.get(index) or plan.initial_value(index)).values
    with at(plan.place_of(index)):
        spend(values.size)
        return values.copy()


def run(
    model: Model,
    inputs: Inputs = (),
    *,
    signature: str | None = None,
    arithmetic: ArithmeticSource = "litert",
    limits: Limits | None = None,
    quantize_inputs: bool = False,
    dequantize_outputs: bool = False,
) -> list[Array]:
    """Run a model once, from its initial state."""
    return Interpreter(model, arithmetic=arithmetic, limits=limits).run(
        inputs, signature=signature, quantize_inputs=quantize_inputs, dequantize_outputs=dequantize_outputs
    )
