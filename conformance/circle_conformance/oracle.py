"""Assertions for users' own tests."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

import circle_ref
from circle_conformance.bounds import widened
from circle_conformance.compare import first_mismatch
from circle_conformance.reference import Outputs, Reference
from circle_conformance.runtimes.worker import Worker
from circle_conformance.verdict import judge
from circle_recipes import Call, Case
from circle_ref.execution.entry import Inputs, bound_inputs, entry_point, in_order
from circle_ref.model import Model

ModelSource = Model | str | os.PathLike[str] | bytes


class Oracle:
    """Checks the type, shape and values of a model's outputs. Use it in a `with` block, or as the pytest fixture."""

    def __init__(self) -> None:
        self._workers: dict[str, Worker] = {}
        self._open = ExitStack()

    def assert_runtime(
        self,
        runtime: str | type,
        model: ModelSource,
        inputs: Inputs | None = None,
        *,
        signature: str | None = None,
        arithmetic: str | None = None,
        one_step: bool | None = None,
    ) -> None:
        """Fail unless a runtime, given by name or adapter class, gives the reference's outputs.

        Without inputs, seeded ones are used. `arithmetic` and `one_step` default to the adapter's.
        """
        __tracebackhide__ = True
        name = runtime if isinstance(runtime, str) else f"{runtime.__module__}:{runtime.__qualname__}"
        if name not in self._workers:
            self._workers[name] = self._open.enter_context(Worker(name))
        worker = self._workers[name]
        reference = _reference(model, inputs, signature, arithmetic or worker.arithmetic)
        verdict = judge(worker, reference, reference.outputs, worker.one_step if one_step is None else one_step)
        if verdict.kind != "passed":
            hint = f"circle-conformance diff {reference.case.model.path or 'MODEL'} --runtime {name}"
            raise AssertionError(f"{name}: {verdict.kind}: {verdict.detail}\nTo find the operator, run: {hint}")

    def assert_outputs(
        self,
        model: ModelSource,
        inputs: Inputs,
        outputs: Any,
        *,
        signature: str | None = None,
        arithmetic: str = "litert",
        one_step: bool = False,
        rtol: float = 0,
        atol: float = 0,
    ) -> None:
        """Fail unless arrays computed elsewhere, such as by a PyTorch module, are the model's outputs.

        Each element may be off by its error bound, and by `atol + rtol * abs(reference)` on top of that.
        """
        __tracebackhide__ = True
        reference = _reference(model, inputs, signature, arithmetic)
        if isinstance(outputs, Mapping):
            outputs = in_order(outputs, entry_point(reference.case.model, signature).output_names)
        arrays = [np.asarray(each) for each in (outputs if isinstance(outputs, Sequence) else [outputs])]

        def bounds() -> Outputs:
            pairs = zip(reference.bounds(one_step)[0], reference.outputs[0], strict=True)
            return [[b if y.dtype.kind in "Ob" else b + atol + rtol * np.nan_to_num(abs(widened(y))) for b, y in pairs]]

        if problem := first_mismatch([arrays], reference.outputs, bounds):
            raise AssertionError(f"the arrays differ from the reference's outputs: {problem}")

    def __enter__(self) -> "Oracle":
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.clear()
        self._open.close()


def _reference(source: ModelSource, inputs: Inputs | None, signature: str | None, arithmetic: str) -> Reference:
    model = source if isinstance(source, Model) else circle_ref.load(source)
    given = circle_ref.seeded_inputs(model, signature=signature) if inputs is None else inputs
    arrays = bound_inputs(entry_point(model, signature), given)
    return Reference(Case("model", model, (Call(tuple(arrays), signature),)), arithmetic)
