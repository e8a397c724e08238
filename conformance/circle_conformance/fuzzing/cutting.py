"""Shrinking a failing graph by taking operators out of it, until the failure needs all that are left."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from circle_conformance.cases.reference import Reference, run_case
from circle_recipes.graph import Case
from circle_ref.model import Subgraph
from circle_ref.model.parts import Flow, Part, model_of


def cut(reference: Reference, still_fails: Callable[[Case], Reference | None]) -> None:
    """Offers ever smaller graphs. The last that is accepted is the smallest."""
    while smaller := next(filter(None, map(still_fails, _smaller(reference))), None):
        reference = smaller


def _smaller(reference: Reference) -> Iterator[Case]:
    case, model = reference.case, reference.model
    graph, *others = model.subgraphs
    if others or model.signature_defs:
        return
    tensors = (*graph.inputs, *Flow(graph).producers)
    opened = replace(model, subgraphs=(replace(graph, outputs=tensors),))
    computed = run_case(replace(case, model=opened), reference.arithmetic)
    values = [dict(zip(tensors, each, strict=True)) for each in computed]
    for source, part in _parts(graph):
        if part.operators and (len(part.operators), len(part.outputs)) < (len(graph.operators), len(graph.outputs)):
            pairs = zip(case.calls, values, strict=True)
            calls = tuple(replace(call, inputs=tuple(known[index] for index in part.inputs)) for call, known in pairs)
            yield replace(case, model=model_of(replace(model, subgraphs=(source,)), 0, part), calls=calls)


def _parts(graph: Subgraph) -> Iterator[tuple[Subgraph, Part]]:
    flow = Flow(graph)
    for index in flow.producers:  # End the graph earlier.
        yield graph, flow.part([index], given=())
    for index in graph.outputs:
        yield graph, flow.part([each for each in graph.outputs if each != index], given=())
    for position in range(len(graph.operators)):
        results = flow.results([position])
        yield graph, flow.part(graph.outputs, given=results)  # Start it later.
        for operand in dict.fromkeys(flow.operands(position) if len(results) == 1 else ()):
            first, second = graph.tensors[operand], graph.tensors[results[0]]
            if (first.type, first.declared_shape) == (second.type, second.declared_shape):
                bypassed = _reading(graph, operand, in_place_of=results[0])
                yield bypassed, Flow(bypassed).part(bypassed.outputs, given=())


def _reading(graph: Subgraph, tensor: int, in_place_of: int) -> Subgraph:
    def new(indices: Sequence[int] | None) -> tuple[int, ...]:
        return tuple(tensor if index == in_place_of else index for index in indices or ())

    operators = tuple(replace(each, inputs=new(each.inputs)) for each in graph.operators)
    return replace(graph, operators=operators, outputs=new(graph.outputs))
