"""Shrinking a failing graph by taking operators out of it, until the failure needs all that are left."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from circle_conformance.cases.reference import Reference, run_case
from circle_recipes.graph import Case
from circle_ref.model import Buffer, Model, Operator, Subgraph
from circle_ref.model.graph import ABSENT
from circle_ref.model.types import Array


def cut(reference: Reference, still_fails: Callable[[Case], Reference | None]) -> None:
    """Offers ever smaller graphs. The last that is accepted is the smallest."""
    while smaller := next(filter(None, map(still_fails, _smaller(reference))), None):
        reference = smaller


def _smaller(reference: Reference) -> Iterator[Case]:
    case = replace(reference.case, model=reference.model)
    graph, *others = case.model.subgraphs
    if (
        others
        or case.model.signature_defs
        or any(each.quantization and each.quantization.details for each in graph.tensors)
    ):
        return
    results = [index for operator in graph.operators for index in operator.outputs or ()]
    for index in results:  # End the graph earlier.
        if graph.outputs != (index,):
            yield _pruned(case, replace(graph, outputs=(index,)))
    if len(graph.outputs) > 2:
        for index in graph.outputs:
            yield _pruned(case, replace(graph, outputs=tuple(each for each in graph.outputs if each != index)))
    opened = replace(case.model, subgraphs=(replace(graph, outputs=tuple(results)),))
    computed = run_case(replace(case, model=opened), reference.arithmetic)
    values = {index: [call[at] for call in computed] for at, index in enumerate(results)}
    for operator in graph.operators:
        rest = replace(graph, operators=tuple(each for each in graph.operators if each is not operator))
        if not set(operator.outputs or ()) & set(graph.outputs):  # Its results become inputs.
            yield _pruned(case, rest, {index: values[index] for index in operator.outputs or ()})
        yield from (_pruned(case, each) for each in _bypassing(operator, rest))


def _bypassing(operator: Operator, rest: Subgraph) -> Iterator[Subgraph]:
    """Its readers take an operand that is like its result."""
    if len(operator.outputs or ()) != 1 or not rest.operators:
        return
    [result] = operator.outputs or ()
    for operand in dict.fromkeys(operator.inputs or ()):
        first, second = rest.tensors[operand], rest.tensors[result]
        if operand != ABSENT and (first.type, first.declared_shape) == (second.type, second.declared_shape):
            yield _renumbered(rest, dict(enumerate(range(len(rest.tensors)))) | {result: operand})


def _pruned(case: Case, graph: Subgraph, fed: Mapping[int, Sequence[Array]] | None = None) -> Case:
    """Without what no output needs. `fed` has further inputs, with their values in each call."""
    needed, operators = set(graph.outputs), []
    for operator in reversed(graph.operators):
        if needed & set(operator.outputs or ()):
            needed |= {*(operator.inputs or ()), *(operator.outputs or ()), *(operator.intermediates or ())}
            operators.append(operator)
    old_inputs = case.model.subgraphs[0].inputs
    given = {index: [call.inputs[at] for call in case.calls] for at, index in enumerate(old_inputs)} | dict(fed or {})
    inputs, kept = tuple(index for index in given if index in needed), sorted(needed - {ABSENT})
    buffers = {0: 0} | {old: new for new, old in enumerate(sorted({graph.tensors[at].buffer for at in kept} - {0}), 1)}
    tensors = tuple(replace(graph.tensors[at], buffer=buffers[graph.tensors[at].buffer]) for at in kept)
    graph = replace(graph, tensors=tensors, operators=tuple(reversed(operators)), inputs=inputs)
    graph = _renumbered(graph, {old: new for new, old in enumerate(kept)})
    model = Model((graph,), tuple(case.model.buffers[old] if old else Buffer() for old in buffers))
    calls = (replace(call, inputs=tuple(given[index][at] for index in inputs)) for at, call in enumerate(case.calls))
    return replace(case, model=model, calls=tuple(calls))


def _renumbered(graph: Subgraph, numbers: Mapping[int, int]) -> Subgraph:
    def new(indices: Sequence[int] | None) -> tuple[int, ...]:
        return tuple(numbers.get(index, ABSENT) for index in indices or ())

    operators = tuple(
        replace(each, inputs=new(each.inputs), outputs=new(each.outputs), intermediates=new(each.intermediates) or None)
        for each in graph.operators
    )
    return replace(graph, operators=operators, inputs=new(graph.inputs), outputs=new(graph.outputs))
