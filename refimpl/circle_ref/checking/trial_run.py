"""Findings that need a run: constraints on shapes, options and constants, and declared shapes."""

import warnings
from collections.abc import Iterator, Mapping, Sequence

from circle_ref.checking.binding import rule_of
from circle_ref.checking.guesses import errors_for_any_input, outputs_of
from circle_ref.dispatch.binding import BoundKernel
from circle_ref.dispatch.roles import Role
from circle_ref.entry import entry_point, fits
from circle_ref.errors import CircleError, InternalError, LimitError, UndefinedResultError
from circle_ref.execution.plan import Plan
from circle_ref.execution.seeded_inputs import seeded_inputs
from circle_ref.limits import allow_work_for
from circle_ref.model import Model
from circle_ref.model.findings import Finding, Place
from circle_ref.model.graph import ABSENT, Shape
from circle_ref.quantization.tensors import Operand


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
        except CircleError:  # An earlier finding says why this operand is missing.
            yield from errors_for_any_input(model, plan, {position: kernel})
            continue
        is_guess = not guessed.isdisjoint(operands) or _may_depend_on_values(kernel)
        try:
            with warnings.catch_warnings(record=True) as doubts:
                warnings.simplefilter("always")
                outputs = outputs_of(place, kernel, inputs)
        except CircleError as error:
            if _is_certain(error, inputs, is_guess):
                yield place.error(rule_of(error, "constraint"), error.message)
            else:
                doubt = place.warning("seeded-run", f"on seeded inputs, {error.message}")
                yield next(errors_for_any_input(model, plan, {position: kernel}), doubt)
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


def _is_certain(error: CircleError, inputs: Sequence[Operand | None], is_guess: bool) -> bool:
    if isinstance(error, LimitError):
        return False
    is_fixed = isinstance(error, InternalError) or all(each is None or each.spec.is_constant for each in inputs)
    return is_fixed or not (is_guess or isinstance(error, UndefinedResultError))


def _is_static(shape: Shape | None) -> bool:
    return shape is not None and -1 not in shape


def _may_depend_on_values(kernel: BoundKernel) -> bool:
    """Whether computed values, and not only shapes, can decide if the operator runs and what shape it gives."""
    choice = kernel.choice
    is_steered = any(spec and each.role == Role.INTS and not spec.is_constant for each, spec in choice.inputs)
    return is_steered or choice.calls_subgraphs or choice.kernel.operator in ("WHERE", "UNIQUE")
