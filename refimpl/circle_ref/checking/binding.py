"""Findings that need no run: constants that do not decode, operators without a kernel, subgraphs that are not there."""

from collections.abc import Iterator

from circle_ref.dispatch.binding import BoundKernel
from circle_ref.dispatch.context import Context
from circle_ref.errors import CircleError, InternalError, UnsupportedError
from circle_ref.execution.locating import at
from circle_ref.execution.plan import Plan
from circle_ref.model import Model, types
from circle_ref.model.findings import Finding, Place
from circle_ref.model.options import names_subgraphs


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
            yield place.error(rule_of(error, "tensor-data"), error.message)


def bound_kernels(model: Model, plan: Plan) -> tuple[dict[int, BoundKernel], list[Finding]]:
    """The kernel of each operator that has one for its operands, and a finding for each other."""
    kernels, findings = {}, []
    for position in range(len(plan.graph.operators)):
        try:
            kernels[position] = plan.bind(position)
        except CircleError as error:
            findings.append(Place(model, plan.number, position).error(rule_of(error, "operands"), error.message))
    return kernels, findings


def missing_subgraphs(context: Context, number: int) -> Iterator[Finding]:
    for position, operator in enumerate(context.subgraph(number).operators):
        named = [value for name, value in dict(operator.options or ()).items() if names_subgraphs(name)]
        try:
            for value in named:
                for index in (value,) if isinstance(value, int) else value or ():
                    context.subgraph(index)
        except CircleError as error:
            yield Place(context.model, number, position).error("constraint", error.message)


def rule_of(error: CircleError, otherwise: str) -> str:
    if isinstance(error, InternalError):
        return "internal-error"
    return "unsupported" if isinstance(error, UnsupportedError) else otherwise
