"""Findings that need kernels: operand counts and types, constraints on shapes, and declared shapes."""

import warnings
from collections.abc import Iterator, Mapping

from circle_ref.dispatch.binding import BoundKernel
from circle_ref.entry import entry_point, fits
from circle_ref.errors import CircleError, InternalError, LimitError, UndefinedResultError, UnsupportedError
from circle_ref.execution.locating import at
from circle_ref.execution.plan import Plan
from circle_ref.execution.seeded_inputs import seeded_inputs
from circle_ref.limits import allow_work_for, spend
from circle_ref.model import Model, types
from circle_ref.model.findings import Finding, Place
from circle_ref.model.graph import ABSENT, Shape
from circle_ref.quantization.tensors import Operand


def constant_errors(model: Model, plan: Plan) -> Iterator[Finding]:
    for index, spec in enumerate(plan.specs):
        place = Place(model, plan.number, tensor=index)
        try:
            with at(place):
                if (spec.is_constant or spec.tensor.is_variable) and types.has_values(spec.type):
                    plan.initial_value(index)
                if spec.is_quantized and spec.tensor.shape is not None and not spec.is_per_tensor:
                    spec.affine_map(spec.tensor.shape)
        except CircleError as error:
            yield place.error(_rule(error, "tensor-data"), error.message)


def bound_kernels(model: Model, plan: Plan) -> tuple[dict[int, BoundKernel], list[Finding]]:
    """The kernel of each operator that has one for its operands, and a finding for each other."""
    kernels, findings = {}, []
    for position in range(len(plan.graph.operators)):
        try:
            kernels[position] = plan.bind(position)
        except CircleError as error:
            findings.append(Place(model, plan.number, position).error(_rule(error, "operands"), error.message))
    return kernels, findings


def _rule(error: CircleError, otherwise: str) -> str:
    if isinstance(error, InternalError):
        return "internal-error"
    return "unsupported" if isinstance(error, UnsupportedError) else otherwise


def trial_run(model: Model, plan: Plan, kernels: Mapping[int, BoundKernel], signature: str | None) -> Iterator[Finding]:
    """Run each operator whose operands are at hand on seeded inputs, going on past those that fail.

    Seeded sizes and indices are guesses, so a failure that may stem from one is only a warning.
    """
    entry = entry_point(model, signature)
    try:
        arrays = seeded_inputs(model, signature=signature)
    except CircleError as error:
        yield Place(model, plan.number).warning("not-run", f"there are no seeded inputs for it: {error.message}")
        return
    allow_work_for(sum(each.nbytes for each in arrays))
    frame = {index: Operand(plan.specs[index], each) for index, each in zip(entry.inputs, arrays, strict=True)}
    guessed = {index for index in entry.inputs if not _is_static(plan.graph.tensors[index].declared_shape)}
    for position, kernel in kernels.items():
        operator, place = plan.graph.operators[position], Place(model, plan.number, position)
        operands, results = operator.inputs or (), operator.outputs or ()
        try:
            inputs = [None if index == ABSENT else frame.get(index) or plan.initial_value(index) for index in operands]
        except CircleError:
            continue  # An earlier finding says why this operand is missing.
        is_guess = not guessed.isdisjoint(operands) or _may_depend_on_values(kernel)
        try:
            with at(place), warnings.catch_warnings(record=True) as doubts:
                warnings.simplefilter("always")
                spend(sum(each.values.size for each in inputs if each))
                outputs, _ = kernel(inputs)
        except CircleError as error:
            is_certain = all(each is None or each.spec.is_constant for each in inputs)
            if isinstance(error, LimitError) or (
                not is_certain and (is_guess or isinstance(error, UndefinedResultError))
            ):
                yield place.warning("seeded-run", f"on seeded inputs, {error.message}")
            else:
                yield place.error(_rule(error, "constraint"), error.message)
            continue
        yield from (place.warning("doubtful-operand", str(doubt.message)) for doubt in doubts)
        for index, values in zip(results, outputs, strict=True):
            frame[index] = Operand(plan.specs[index], values)
            declared = plan.graph.tensors[index].declared_shape
            if is_guess and declared != values.shape:
                guessed.add(index)
            elif declared is not None and not fits(values.shape, declared):
                message = f"it is declared as {list(declared)}, but the operator gives {list(values.shape)}"
                yield Place(model, plan.number, position, index).warning("declared-shape", message)


def _is_static(shape: Shape | None) -> bool:
    return shape is not None and -1 not in shape


def _may_depend_on_values(kernel: BoundKernel) -> bool:
    """Whether computed values, and not only shapes, can decide if the operator runs and what shape it gives."""
    choice = kernel.choice
    is_steered = any(spec and each.role == "ints" and not spec.is_constant for each, spec in choice.inputs)
    return is_steered or choice.calls_subgraphs or choice.kernel.operator in ("WHERE", "UNIQUE")
