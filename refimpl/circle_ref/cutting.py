"""Cutting a part out of a model, between tensors or by a range of operators."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from circle_ref.entry import entry_point
from circle_ref.errors import InvalidInputError
from circle_ref.model import Model, Subgraph
from circle_ref.model.graph import require_model
from circle_ref.model.parts import Flow, Part, model_of
from circle_ref.model.support import require_sound
from circle_ref.spelling import no_such

Tensors = Sequence[int | str] | int | str


def cut(
    model: Model,
    *,
    inputs: Tensors = (),
    outputs: Tensors = (),
    operators: Iterable[int] | None = None,
    signature: str | None = None,
) -> Model:
    """A part of the model, as a model that stands alone. Tensors are given by name or index.

    inputs:    where the part begins. Inputs of the model that it also needs come after these.
    outputs:   where it ends. The default is the model's outputs that depend on `inputs`.
    operators: in place of both, the positions of the operators to keep, such as `range(3, 8)`.
    """
    require_model(model)
    require_sound(model)
    entry = entry_point(model, signature)
    flow = Flow(model.subgraphs[entry.subgraph])
    first, last = _indices(inputs, flow.graph), _indices(outputs, flow.graph)
    if (operators is None) != bool(first or last):
        raise InvalidInputError("give either the tensors at which the part begins or ends, or its operators")
    if operators is not None:
        return model_of(model, entry.subgraph, _of_operators(flow, operators))
    reached = flow.downstream(first) - set(first)
    return model_of(model, entry.subgraph, _between(flow, first, last or [at for at in entry.outputs if at in reached]))


def _indices(tensors: Tensors, graph: Subgraph) -> list[int]:
    keys = [tensors] if isinstance(tensors, int | str) else tensors
    return list(dict.fromkeys(tensor_index(key, graph) for key in keys))


def tensor_index(key: int | str, graph: Subgraph) -> int:
    if not isinstance(key, str):
        if not 0 <= key < len(graph.tensors):
            raise InvalidInputError(f"there is no tensor {key}; the subgraph has {len(graph.tensors)}")
        return int(key)
    named = [index for index, tensor in enumerate(graph.tensors) if tensor.name == key]
    if len(named) > 1:
        raise InvalidInputError(f"tensors {named} share the name {key!r}; give an index")
    if not named:
        raise InvalidInputError(no_such("tensor", key, [tensor.name for tensor in graph.tensors if tensor.name]))
    return named[0]


def _between(flow: Flow, first: Sequence[int], last: Sequence[int]) -> Part:
    def described(index: int) -> str:
        return f"tensor {index} ({flow.graph.tensors[index].name!r})"

    for index in (*first, *last):
        if index not in flow.producers and index not in flow.graph.inputs:
            raise InvalidInputError(f"{described(index)} is neither an input nor computed, so no part can end at it")
    for index in set(first) & set(last):
        raise InvalidInputError(f"{described(index)} cannot be both where the part begins and where it ends")
    part = flow.with_state(flow.part(last, first), first)
    for index in first:
        if index not in part.inputs:
            raise InvalidInputError(f"no output of the part needs {described(index)} as an input")
    if not part.operators:
        raise InvalidInputError("the part would hold no operator")
    return replace(part, inputs=tuple(dict.fromkeys([*first, *(at for at in flow.graph.inputs if at in part.inputs)])))


def _of_operators(flow: Flow, operators: Iterable[int]) -> Part:
    count, kept = len(flow.graph.operators), set()
    for position in operators:
        if not 0 <= position < count:
            raise InvalidInputError(f"there is no operator {position}; the subgraph has {count}, counted from 0")
        kept.add(position)
    if not flow.results(kept):
        raise InvalidInputError("the part would compute nothing")
    return flow.part_of(kept)
