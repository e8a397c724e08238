"""The loop that runs a subgraph's operators in order, and the state that outlives a run."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from circle_ref.dispatch.lookup import kernels_of, why_not_executable
from circle_ref.entry import Entry, entry_point
from circle_ref.errors import InvalidModelError, LimitError, UnsupportedError, require
from circle_ref.execution.events import Event, Observer
from circle_ref.execution.locating import located
from circle_ref.execution.plan import Plan, Step, constant_bytes
from circle_ref.limits import active_limits, allow_work_for
from circle_ref.model import Model, Subgraph, types
from circle_ref.model.graph import ABSENT
from circle_ref.model.support import require_sound
from circle_ref.model.types import Array
from circle_ref.quantization.arithmetic import Arithmetic
from circle_ref.quantization.tensors import Operand


@dataclass
class Run:
    """What one run has spent so far, and who watches it."""

    observer: Observer | None = None
    iterations: int = 0
    depth: int = 0
    live_bytes: int = 0
    models_called: set[Hashable] = field(default_factory=set)


class Machine:
    """The `Context` that kernels see."""

    def __init__(self, model: Model, arithmetic: Arithmetic) -> None:
        self.model = model
        self.arithmetic = arithmetic
        self.state: dict[Hashable, Any] = {}
        self.run = Run()
        self.constant_bytes = constant_bytes(model)
        self._plans: dict[int, Plan] = {}
        self._entries: dict[str | None, Entry] = {}
        self._callees: dict[Hashable, Machine] = {}

    def refuse_unless_runnable(self) -> None:
        require_sound(self.model)
        operators = [operator for graph in self.model.subgraphs for operator in graph.operators]
        if missing := sorted({why_not_executable(operator) for operator in operators if not kernels_of(operator)}):
            raise UnsupportedError(f"no kernel for {', '.join(missing)}")

    def subgraph(self, index: int) -> Subgraph:
        count = len(self.model.subgraphs)
        require(0 <= index < count, f"subgraph {index} is not one of the model's {count}")
        return self.model.subgraphs[index]

    def entry(self, signature: str | None) -> Entry:
        if signature not in self._entries:
            self._entries[signature] = entry_point(self.model, signature)
        return self._entries[signature]

    def plan(self, index: int) -> Plan:
        if index not in self._plans:
            self.subgraph(index)
            self._plans[index] = Plan(self, index)
        return self._plans[index]

    def call(self, index: int, arguments: Sequence[Operand | Array], *, counted: bool = True) -> list[Operand]:
        graph = self.plan(index).graph
        return self._call(index, graph.inputs, graph.outputs, arguments, counted)

    def call_model(self, model: Model, signature: str | None, arguments: Sequence[Operand]) -> list[Operand]:
        key = ("model", model.path)
        if key not in self._callees:
            callee = Machine(model, self.arithmetic)
            callee.refuse_unless_runnable()
            self._callees[key] = callee
        if key not in self.run.models_called:
            self.run.models_called.add(key)
            allow_work_for(constant_bytes(model))
        callee = self._callees[key]
        entry = callee.entry(signature)
        callee.run, callee.state = self.run, dict(self.state.get(key, {}))
        results = callee._call(entry.subgraph, entry.inputs, entry.outputs, arguments, counted=True)
        self.state[key] = callee.state
        return results

    def _call(
        self,
        index: int,
        inputs: Sequence[int],
        outputs: Sequence[int],
        arguments: Sequence[Operand | Array],
        counted: bool,
    ) -> list[Operand]:
        plan, run, limits = self.plan(index), self.run, active_limits()
        run.iterations += counted
        if run.iterations > limits.loop_iterations:
            raise LimitError(f"the run passed {limits.loop_iterations} iterations and calls (loop_iterations)")
        if run.depth >= limits.nesting:
            raise LimitError(f"subgraphs call each other more than {limits.nesting} deep (nesting)")
        if len(arguments) != len(inputs):
            raise InvalidModelError(f"subgraph {index} takes {len(inputs)} inputs, not {len(arguments)}")
        frame = {}
        for tensor, argument in zip(inputs, arguments, strict=True):
            spec = plan.specs[tensor]
            if isinstance(argument, Operand):
                frame[tensor] = argument.converted_to(spec)
            else:
                given = types.type_of_dtype(argument.dtype)
                require(argument.dtype == spec.dtype, f"cannot pass {given} values as {spec.type}")
                frame[tensor] = Operand(spec, np.asarray(argument))
        run.depth, live_bytes = run.depth + 1, run.live_bytes
        self.execute(plan, frame, keep=outputs)
        run.depth, run.live_bytes = run.depth - 1, live_bytes
        return [frame.get(tensor) or plan.initial_value(tensor) for tensor in outputs]

    def execute(self, plan: Plan, frame: dict[int, Operand], keep: Sequence[int] | None) -> None:
        """Run the operators, filling `frame`. Tensors are dropped after their last use, but for `keep` (None: all)."""
        for index in plan.variables:
            if index not in frame:
                frame[index] = self.state.get(("variable", plan.number, index)) or self._initial_value(plan, index)
        self._take(plan.steps, plan, frame, keep)
        for index in plan.variables:
            self.state["variable", plan.number, index] = frame[index]

    def _initial_value(self, plan: Plan, variable: int) -> Operand:
        frame: dict[int, Operand] = {}
        if variable in plan.initializers:
            self._take([plan.initializers[variable]], plan, frame, keep=None)
        return frame.get(variable) or plan.initial_value(variable)

    def _take(self, steps: Sequence[Step], plan: Plan, frame: dict[int, Operand], keep: Sequence[int] | None) -> None:
        run, memory_limit = self.run, active_limits().memory_bytes
        for step in steps:
            try:
                inputs = [None if at == ABSENT else frame.get(at) or plan.initial_value(at) for at in step.inputs]
                outputs, updates = step.run(inputs)
                for values in outputs:
                    run.live_bytes += values.nbytes
                if run.live_bytes > memory_limit:
                    raise LimitError(f"the live tensors pass {memory_limit} bytes (memory_bytes)")
            except Exception as error:
                raise located(error, step.place)  # noqa: B904
            if run.observer:
                run.observer(Event(step, inputs, outputs, updates))
            written = list(zip(step.outputs, outputs, strict=True))
            if updates:
                written += [(step.inputs[at], values) for at, values in updates.items()]
            for index, values in written:
                values.setflags(write=False)
                frame[index] = Operand(plan.specs[index], values)
            for index in step.last_uses:
                if keep is not None and index not in keep:
                    run.live_bytes -= frame.pop(index).values.nbytes
