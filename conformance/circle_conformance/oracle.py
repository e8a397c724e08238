"""Assertions for users' own tests."""

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any
from unittest import SkipTest

import numpy as np

import circle_ref
from circle_conformance.cases.reference import Reference
from circle_conformance.diff.against_runtime import compared, operators_compared
from circle_conformance.equivalence.criteria import Criteria
from circle_conformance.judging.compare import widened
from circle_conformance.judging.comparison import STRICT
from circle_conformance.judging.tolerance import Tolerances, verdict_on
from circle_conformance.judging.verdict import UNCHANGED
from circle_conformance.runners.choice import start_runtime
from circle_conformance.runners.converter import ConverterFunction, converter_of
from circle_conformance.runners.runner import Runner
from circle_recipes.graph import Call, Case
from circle_ref import InvalidInputError
from circle_ref.inner import ArithmeticSource, Inputs, bound_inputs, entry_point
from circle_ref.model import Model
from circle_ref.model.types import Array

ModelSource = Model | str | os.PathLike[str] | bytes


class Oracle:
    """Checks the type, shape and values of a model's outputs. Use it in a `with` block, or as the pytest fixture."""

    def __init__(self) -> None:
        self._workers: dict[str, Runner] = {}
        self._open = ExitStack()

    def assert_runtime(
        self,
        runtime: str | type,
        model: ModelSource,
        inputs: Inputs | None = None,
        *,
        signature: str | None = None,
        arithmetic: ArithmeticSource | None = None,
        one_step: bool | None = None,
        compare: str | None = None,
        precision: str | None = None,
    ) -> float:
        """Fail unless a runtime, given by name or adapter class, gives the reference's outputs.

        Each operator is also run alone, on the reference's inputs to it. Without inputs, seeded ones are used.
        `arithmetic`, `compare` and `precision` default to the adapter's. The result is the greatest share of an
        allowed error that the runtime used.
        """
        __tracebackhide__ = True
        name = _name_of(runtime)
        if name not in self._workers:
            self._workers[name] = self._open.enter_context(start_runtime(name))
        worker = self._workers[name]
        reference = _reference(model, inputs, signature, arithmetic or worker.arithmetic)
        comparison = worker.comparison.but(compare, precision, one_step)
        whole = compared(worker, reference, comparison, "the whole model")
        rows = [whole]
        # A deep graph has much noise, so each operator is held to its own bound as well.
        if reference.operators_run > 1:
            rows += [row for row, _ in operators_compared(worker, reference, comparison)]
        is_too_wide = whole.kind == "skipped" and whole.margin > 0
        failed = [row for row in rows if row.diverges or (row is whole and row.kind != "passed" and not is_too_wide)]
        if failed:
            lines = [f"{row.place}: {row.kind}: {row.detail}" for row in failed]
            raise AssertionError("\n".join([f"{name} departs from the reference", *lines]))
        if is_too_wide and not any(row.kind == "passed" for row in rows):
            raise SkipTest(whole.detail)
        if is_too_wide:
            warnings.warn(f"only the operators were tested, each alone. In {whole.detail}", stacklevel=2)
        return max(row.margin for row in rows if row.kind == "passed")

    def assert_outputs(
        self,
        model: ModelSource,
        inputs: Inputs,
        outputs: Any,
        *,
        signature: str | None = None,
        arithmetic: ArithmeticSource = "litert",
        one_step: bool | None = None,
        compare: str | None = None,
        precision: str | None = None,
        rtol: float = 0,
        atol: float = 0,
    ) -> float:
        """Fail unless arrays computed elsewhere, such as by a PyTorch module, are the model's outputs.

        Each element may be off by its error bound, and by `atol + rtol * abs(reference)` on top of that.
        The result is the share of that which was used. Where it is too wide to test anything, the test is skipped.
        """
        __tracebackhide__ = True
        if not (0 <= rtol < math.inf and 0 <= atol < math.inf):
            raise InvalidInputError(f"rtol and atol must be finite and not negative, not {rtol} and {atol}")
        comparison = STRICT.but(compare, precision, one_step)
        reference = _reference(model, inputs, signature, arithmetic)
        arrays = _in_order(outputs, entry_point(reference.case.model, signature).output_names)

        def tolerances() -> Tolerances | str:
            if isinstance(own := reference.tolerances(comparison), str):
                return own
            pairs = zip(own[0], reference.outputs[0], strict=True)
            return [[each.plus(_slack(expected, rtol, atol)) for each, expected in pairs]]

        verdict = verdict_on([arrays], reference.outputs, tolerances)
        if verdict.kind == "wrong":
            raise AssertionError(f"the arrays differ from the reference's outputs: {verdict.detail}")
        if verdict.kind == "skipped":
            raise SkipTest(verdict.detail)
        return verdict.margin

    def assert_converter(
        self,
        converter: ConverterFunction | str,
        model: ModelSource,
        inputs: Inputs | None = None,
        *,
        signature: str | None = None,
        arithmetic: ArithmeticSource = "litert",
        format: str = "circle",
        allow_unchanged: bool = False,
        **criteria: Any,
    ) -> None:
        """Fail unless a converter changes the model and keeps its results, on the inputs and on shuffles of them.

        The converter is a function of two paths, which runs in this process, or anything that `--converter` takes.
        The criteria are `tolerance`, `rtol`, `lsb`, `min_sqnr`, `permute_inputs` and `permute_outputs`.
        """
        __tracebackhide__ = True
        reference = _reference(model, inputs, signature, arithmetic)
        with converter_of(converter, Criteria(**criteria)) as runner:
            runner.format, runner.allows_unchanged = format, allow_unchanged
            kind, detail = runner.run(replace(reference.case, arithmetic=reference.arithmetic), reference.model)
        if kind == UNCHANGED:
            raise AssertionError(f"nothing was tested: {detail}; if that is right, pass allow_unchanged=True")
        if kind != "passed":
            raise AssertionError(f"{runner.name}: {kind}: {detail}")

    def __enter__(self) -> "Oracle":
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.clear()
        self._open.close()


def _name_of(runtime: str | type) -> str:
    """The name by which another process finds the adapter."""
    if isinstance(runtime, str):
        return runtime
    if not isinstance(runtime, type):
        raise InvalidInputError(
            f"the runtime must be a name or an adapter class, not a {type(runtime).__name__} object"
        )
    if runtime.__module__ == "__main__" or "<locals>" in runtime.__qualname__:
        raise InvalidInputError(
            f"{runtime.__name__} runs in another process, so it must stand at the top level of an imported module"
        )
    return f"{runtime.__module__}:{runtime.__qualname__}"


def _in_order(outputs: Any, names: Sequence[str]) -> list[Array]:
    """From a mapping by name, a sequence, or a lone array."""
    if isinstance(outputs, Mapping):
        if set(outputs) != set(names):
            raise InvalidInputError(f"the model's outputs are {list(names)}, but got {list(outputs)}")
        return [np.asarray(outputs[name]) for name in names]
    return [np.asarray(each) for each in (outputs if isinstance(outputs, Sequence) else [outputs])]


def _slack(expected: Array, rtol: float, atol: float) -> Array | float:
    is_number = expected.dtype.kind not in "Ob"
    return atol + rtol * np.nan_to_num(abs(widened(expected))) if is_number else 0


def _reference(
    source: ModelSource, inputs: Inputs | None, signature: str | None, arithmetic: ArithmeticSource
) -> Reference:
    model = source if isinstance(source, Model) else circle_ref.load(source)
    entry = entry_point(model, signature)
    if not entry.outputs:
        raise InvalidInputError("the model has no outputs to compare")
    given = circle_ref.seeded_inputs(model, signature=signature) if inputs is None else inputs
    arrays = bound_inputs(entry, given)
    return Reference(Case("model", model, (Call(tuple(arrays), signature, is_seeded=inputs is None),)), arithmetic)
