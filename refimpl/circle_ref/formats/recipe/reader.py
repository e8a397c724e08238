"""From the text of a recipe to a Model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from circle_ref.errors import MalformedFileError, UnsupportedError
from circle_ref.formats.flatbuffer.description import Scalar
from circle_ref.formats.recipe import operations, plain_fields
from circle_ref.formats.recipe.dialect import RECIPE_VERSION
from circle_ref.formats.recipe.messages import read_fields
from circle_ref.formats.recipe.operands import Operands
from circle_ref.formats.recipe.plain_fields import GRAPH_VECTORS
from circle_ref.formats.recipe.scalars import as_message, as_quoted, as_scalar, optional_text, setting
from circle_ref.formats.recipe.syntax import Message, Node, Word, parse, shown
from circle_ref.formats.tables import INT, UINT
from circle_ref.model.graph import ABSENT, Model, Operator, OperatorCode, Signature, Subgraph, Tensor, TensorMap

_GRAPH_FIELDS = ("name", *GRAPH_VECTORS, *plain_fields.SUBGRAPH.defaults)
_MODEL_FIELDS = ("version", "graph", "signature_def", "ext_offset", "operator_code", "buffer", "buffer_count")
_MODEL_VECTORS = {"operator_code": "operator_codes", "buffer": "buffers", "subgraphs": "subgraphs"}


def read_recipe(text: str, path: Path | None = None) -> Model:
    recipe = parse(text)
    if not recipe.entries:
        raise MalformedFileError("it is empty")
    version = setting(recipe, "version", UINT, RECIPE_VERSION)
    if version > RECIPE_VERSION:
        raise UnsupportedError(f"recipe version {version} is newer than {RECIPE_VERSION}, the one known here")
    fields = read_fields(recipe, plain_fields.MODEL, [*_GRAPH_FIELDS, *_MODEL_FIELDS, "subgraphs"])
    graphs = _graphs(recipe)
    operands = Operands(recipe, [operand for graph in graphs for operand in _messages(graph, "operand")], len(text))
    subgraphs = [_subgraph(graph, index, operands) for index, graph in enumerate(graphs)]
    if "operator_code" in recipe.entries:
        codes = tuple(map(_listed_code, _messages(recipe, "operator_code")))
    else:
        codes = operations.implied_codes(operator.code for subgraph in subgraphs for operator in subgraph.operators)
        subgraphs = _at_versions(codes, subgraphs)
    names = [_Names(subgraph.tensors) for subgraph in subgraphs]
    signatures = tuple(_signature(signature, names) for signature in _messages(recipe, "signature_def"))
    has_signatures = "signature_def" in recipe.entries and not recipe.is_null("signature_def")
    return Model(
        tuple(subgraphs),
        operands.buffers(),
        codes,
        signature_defs=signatures if has_signatures else None,
        absent=_absent(recipe, _MODEL_VECTORS),
        version=fields.pop("model_version"),
        path=path,
        **fields,
    )


def _messages(message: Message, name: str) -> list[Message]:
    return [as_message(node, name) for node in message.values(name)]


def _absent(message: Message, vectors: dict[str, str]) -> frozenset[str]:
    return frozenset(vector for name, vector in vectors.items() if message.is_null(name))


def _graphs(recipe: Message) -> list[Message]:
    """The fields of subgraph 0 stand at the top of the recipe, among those of the model."""
    main = Message(recipe.line, {name: entry for name, entry in recipe.entries.items() if name in _GRAPH_FIELDS})
    if "subgraphs" not in recipe.entries:
        return [main, *_messages(recipe, "graph")]
    if recipe.values("subgraphs") or main.entries or "graph" in recipe.entries:
        raise recipe.entries["subgraphs"].error("subgraphs is only for a model that has none; write each as a graph")
    return []


class _Names:
    """Finds the tensors of one graph, by name in quotes or by bare index."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        self.indices: dict[str, list[int]] = {}
        for index, tensor in enumerate(tensors):
            if tensor.name is not None:
                self.indices.setdefault(tensor.name, []).append(index)

    def index(self, node: Node, field: str, kind: Scalar = INT) -> int:
        if isinstance(node, Word) and node.text.lstrip("-").isdigit():
            return as_scalar(node, field, kind)
        name = as_quoted(node, field).text
        if name not in self.indices:
            if not name and kind is INT:
                return ABSENT
            raise node.unknown("operand", name, self.indices)
        first, *others = self.indices[name]
        if others:
            raise node.error(
                f"operands {first} and {others[0]} are both named {shown(name)}; rename one or give its index"
            )
        return first

    def all(self, message: Message, field: str) -> tuple[int, ...]:
        return tuple(self.index(node, field) for node in message.values(field))


def _subgraph(graph: Message, index: int, operands: Operands) -> Subgraph:
    fields = read_fields(graph, plain_fields.SUBGRAPH, _GRAPH_FIELDS)
    tensors = tuple(operands.tensor(operand, index) for operand in _messages(graph, "operand"))
    names = _Names(tensors)
    return Subgraph(
        tensors,
        tuple(_operator(operation, names) for operation in _messages(graph, "operation")),
        names.all(graph, "input"),
        names.all(graph, "output"),
        optional_text(graph, "name", plain_fields.default_graph_name(index)),
        absent=_absent(graph, GRAPH_VECTORS),
        **fields,
    )


def _operator(operation: Message, names: _Names) -> Operator:
    code = operations.read_code(operation)
    settings = operations.read_settings(operation, code)
    inputs, outputs, intermediates = (
        None if operation.is_null(field) else names.all(operation, field) for field in operations.TENSOR_FIELDS
    )
    has_intermediates = "intermediates" in operation.entries
    return Operator(code, inputs, outputs, intermediates=intermediates if has_intermediates else None, **settings)


def _listed_code(message: Message) -> OperatorCode:
    message.allow(operations.CODE_FIELDS, "operator_code")
    return operations.read_code(message)


def _at_versions(codes: Sequence[OperatorCode], subgraphs: list[Subgraph]) -> list[Subgraph]:
    listed = {(code.name, code.custom_code): code for code in codes}

    def updated(operator: Operator) -> Operator:
        return replace(operator, code=listed[operator.name, operator.code.custom_code])

    return [replace(subgraph, operators=tuple(map(updated, subgraph.operators))) for subgraph in subgraphs]


def _signature(message: Message, names_of_graphs: list[_Names]) -> Signature:
    message.allow(["inputs", "outputs", "signature_key", "subgraph_index", "deprecated_tag"], "signature_def")
    index = setting(message, "subgraph_index", UINT, 0)
    names = names_of_graphs[index] if index < len(names_of_graphs) else _Names(())
    inputs, outputs = (
        None if message.is_null(field) else tuple(_tensor_map(each, names) for each in _messages(message, field))
        for field in ("inputs", "outputs")
    )
    key, tag = optional_text(message, "signature_key", ""), optional_text(message, "deprecated_tag", None)
    return Signature(key, index, inputs, outputs, tag)


def _tensor_map(message: Message, names: _Names) -> TensorMap:
    message.allow(["name", "tensor", "tensor_index"], "signature")
    if "tensor" in message.entries:
        index = names.index(message.entries["tensor"].only, "tensor", UINT)
    elif "tensor_index" in message.entries:
        index = setting(message, "tensor_index", UINT, 0)
    else:
        raise message.error("a signature's input or output needs a tensor or a tensor_index")
    return TensorMap(optional_text(message, "name", ""), index)
