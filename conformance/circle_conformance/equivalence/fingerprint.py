"""Telling whether a converter has changed a model, or only written it anew."""

from collections import Counter
from collections.abc import Hashable

from circle_ref.model import Model, Operator, Subgraph, Tensor
from circle_ref.model.graph import ABSENT

Numbers = dict[Hashable, int]
"""A number for each distinct description of a tensor or an operator, shared by both models."""


def is_unchanged(before: Model, after: Model) -> bool:
    """Whether both have the same operators, options, constants and types, wired alike.

    Names, numbering, the order of operators, stated defaults and the shapes of computed tensors do not count.
    """
    numbers: Numbers = {}
    first, second = ([_described(model, graph, numbers) for graph in model.subgraphs] for model in (before, after))
    return first == second


def _described(model: Model, graph: Subgraph, numbers: Numbers) -> object:
    def number(*description: Hashable) -> int:
        return numbers.setdefault(description, len(numbers))

    known = {ABSENT: ABSENT}
    for position, index in enumerate(graph.inputs):
        known[index] = number("input", position, graph.tensors[index].declared_shape, _type(graph.tensors[index]))

    def operand(index: int) -> int:
        if index not in known:
            tensor = graph.tensors[index]
            data = bytes(model.data_of(tensor) or b"")
            known[index] = number(data, tensor.shape or (), tensor.sparsity, tensor.is_variable, _type(tensor))
        return known[index]

    operators = []
    for operator in graph.operators:
        operands, options = _operands_and_options(model, graph, operator)
        name = operator.name, operator.code.custom_code or None
        inner = tuple(_type(graph.tensors[index]) for index in operator.intermediates or ())
        custom = bytes(operator.custom_options or b"")
        operators.append(number(name, tuple(map(operand, operands)), inner, options, custom))
        for position, index in enumerate(operator.outputs or ()):
            known[index] = number("result", operators[-1], position, _type(graph.tensors[index]))
    outputs = [operand(index) for index in graph.outputs]
    return Counter(operators), Counter(known.values()), outputs


def _operands_and_options(model: Model, graph: Subgraph, operator: Operator) -> tuple[list[int], str]:
    operands = list(operator.inputs or ())
    while operands and operands[-1] == ABSENT:
        operands.pop()
    if operator.name == "RESHAPE" and all(model.data_of(graph.tensors[index]) for index in operands[1:]):
        # A constant shape may be an operand, an option or both.
        return operands[:1], repr([graph.tensors[index].shape or () for index in operator.outputs or ()])
    options = operator.options.changed() if operator.options else {}
    options.pop("pot_scale_int16", None)  # ONE's programs lose it in every model, with or without a pass.
    return operands, repr({name: value for name, value in options.items() if value != ()})


def _type(tensor: Tensor) -> Hashable:
    given = tensor.quantization
    if not (given and (given.scale or given.details)):
        return tensor.type
    scales = given.scale or ()
    zero_points = given.zero_point if any(given.zero_point or ()) else None
    return tensor.type, scales, zero_points, given.quantized_dimension if len(scales) > 1 else 0, given.details
