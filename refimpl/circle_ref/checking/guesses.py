"""Errors that no input could avoid, in operators whose operands a trial run can only guess."""

import warnings
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from circle_ref.checking.binding import rule_of
from circle_ref.dispatch.binding import BoundKernel
from circle_ref.errors import CircleError, LimitError, UndefinedResultError
from circle_ref.execution.locating import at
from circle_ref.execution.plan import Plan
from circle_ref.limits import checked_shape, spend
from circle_ref.model import Model
from circle_ref.model.findings import Finding, Place
from circle_ref.model.graph import ABSENT, Shape
from circle_ref.model.types import Array
from circle_ref.quantization.tensors import Operand

_GUESSES = ((None, 1), (1, 0), (2, 2), (6, -1))
"""Pairs of a size for each uncertain axis (None for the stored one), and a value for each computed element."""


def errors_for_any_input(model: Model, plan: Plan, kernels: Mapping[int, BoundKernel]) -> Iterator[Finding]:
    """Try each operator alone, on several guesses at its computed operands.

    A refusal names the sizes and values that it is about. So if all guesses get the same one, it is not about them.
    """
    for position, kernel in kernels.items():
        place = Place(model, plan.number, position)
        refusals = (_refusal(place, plan, kernel, *guess) for guess in _GUESSES)
        if (first := next(refusals)) and all(other and other.message == first.message for other in refusals):
            yield place.error(rule_of(first, "constraint"), first.message)


def outputs_of(place: Place, kernel: BoundKernel, inputs: Sequence[Operand | None]) -> list[Array]:
    with at(place):
        spend(sum(each.values.size for each in inputs if each))
        return kernel(inputs)[0]


def _refusal(place: Place, plan: Plan, kernel: BoundKernel, size: int | None, value: int) -> CircleError | None:
    """How the operator itself refuses a guess. A failure in a subgraph that it calls belongs to that subgraph."""
    try:
        with at(place):
            inputs = [_guess(plan, index, size, value) for index in kernel.choice.node.operator.inputs or ()]
    except CircleError:
        return None
    try:
        with warnings.catch_warnings(record=True):
            outputs_of(place, kernel, inputs)
    except CircleError as error:
        if error.place == str(place) and not isinstance(error, LimitError | UndefinedResultError):
            return error
    return None


def _guess(plan: Plan, index: int, size: int | None, value: int) -> Operand | None:
    if index == ABSENT:
        return None
    spec = plan.specs[index]
    if spec.is_constant or spec.tensor.is_variable:
        return plan.initial_value(index)
    element = b"%d" % value if spec.type == "STRING" else np.array(value).astype(spec.dtype)
    return Operand(spec, np.full(checked_shape(_guessed_shape(plan, index, size)), element, spec.dtype))


def _guessed_shape(plan: Plan, index: int, size: int | None) -> Shape:
    tensor = plan.graph.tensors[index]
    is_given = plan.number == 0 and index in plan.graph.inputs
    # Converters write an unknown rank as an empty shape, and older ones write 1 for an unknown size.
    if tensor.shape is None or not (tensor.shape or tensor.has_rank or is_given or tensor.type == "BOOL"):
        raise UndefinedResultError("its rank is not known")
    if size is None:
        return tuple(abs(each) for each in tensor.shape)
    if is_given or tensor.shape_signature:
        return tuple(size if each == -1 else each for each in tensor.declared_shape or ())
    return (size,) * len(tensor.shape)
