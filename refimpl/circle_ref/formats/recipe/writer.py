"""From a Model to the text of a recipe. ONE's own spelling is used wherever it says exactly the same."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from circle_ref.errors import InvalidModelError
from circle_ref.formats.model_writer import require_nothing_unknown
from circle_ref.formats.recipe import operations, plain_fields
from circle_ref.formats.recipe.fillers import written_filler
from circle_ref.formats.recipe.messages import written_fields
from circle_ref.formats.recipe.printing import Fields, Repeated, lines, quoted
from circle_ref.formats.recipe.scalars import scalar_text
from circle_ref.formats.tables import CIRCLE
from circle_ref.model.graph import (
    ABSENT,
    Model,
    MXQuantization,
    Operator,
    Quantization,
    Signature,
    Subgraph,
    Tensor,
    TensorMap,
)


def recipe_lines(model: Model) -> Iterator[str]:
    require_nothing_unknown(model)
    try:
        return lines(_recipe(model))
    except UnicodeEncodeError as error:
        raise InvalidModelError(f"a name cannot be stored: {error}") from None


def _recipe(model: Model) -> Fields:
    buffers = _Buffers(model)
    graphs = [_graph(subgraph, index, buffers) for index, subgraph in enumerate(model.subgraphs)]
    fields = graphs[0] if graphs else _empty("subgraphs", "subgraphs" in model.absent)
    fields += [("graph", graph) for graph in graphs[1:]]
    if model.signature_defs is not None:
        names = [_Names(subgraph.tensors) for subgraph in model.subgraphs]
        signatures: Fields = [("signature_def", _signature(signature, names)) for signature in model.signature_defs]
        fields += signatures or _empty("signature_def")
    fields += _operator_codes(model)
    fields += written_fields(vars(model) | {"model_version": model.version}, plain_fields.MODEL)
    fields += buffers.remainder()
    return fields or [("name", quoted(plain_fields.default_graph_name(0)))]  # An empty file is not a recipe.


def _empty(name: str, is_absent: bool = False) -> Fields:
    return [(name, "null" if is_absent else Repeated([]))]


def _text(text: str | None) -> str:
    return "null" if text is None else quoted(text)


def _operator_codes(model: Model) -> Fields:
    if not model.operator_codes:
        return _empty("operator_code", is_absent=True) if "operator_codes" in model.absent else []
    used = [operator.code for subgraph in model.subgraphs for operator in subgraph.operators]
    if model.operator_codes == operations.implied_codes(used):
        return []
    return [("operator_code", operations.written_code(code)) for code in model.operator_codes]


class _Buffers:
    """Writes each buffer's data once, at the first tensor that uses it, and its number only if that is needed."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.unwritten = {index: buffer for index, buffer in enumerate(model.buffers) if buffer.data is not None}
        used = [tensor.buffer for subgraph in model.subgraphs for tensor in subgraph.tensors if tensor.buffer]
        self.are_in_order = bool(model.buffers) and used == list(self.unwritten) == list(range(1, len(model.buffers)))
        self.implied_count = max([0, *used, *self.unwritten]) + 1
        self.all_appended = bool(self.unwritten) and all(buffer.appended for buffer in self.unwritten.values())

    def of(self, tensor: Tensor) -> Fields:
        has_filler = tensor.buffer in self.unwritten
        is_numbered = not self.are_in_order and (tensor.buffer != 0 or has_filler)
        fields: Fields = [("buffer", str(tensor.buffer))] if is_numbered else []
        return [*fields, ("filler", self._filler(tensor.buffer, tensor))] if has_filler else fields

    def _filler(self, index: int, tensor: Tensor | None) -> Fields:
        buffer = self.unwritten.pop(index)
        fields = written_filler(tensor, buffer.data or b"")
        return [*fields, ("ext_offset", "true")] if buffer.appended and not self.all_appended else fields

    def remainder(self) -> Fields:
        """What is left to say after every tensor has been written."""
        fields: Fields = [
            ("buffer", [("index", str(index)), ("filler", self._filler(index, None))]) for index in list(self.unwritten)
        ]
        if not self.model.buffers and "buffers" in self.model.absent:
            fields += _empty("buffer", is_absent=True)
        if len(self.model.buffers) != self.implied_count:
            fields.append(("buffer_count", str(len(self.model.buffers))))
        return [*fields, ("ext_offset", "true")] if self.all_appended else fields


class _Names:
    """Refers to a tensor by its name if that is its own, and else by its index."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        counts = Counter(tensor.name for tensor in tensors)
        self.texts = {
            index: quoted(tensor.name)
            for index, tensor in enumerate(tensors)
            if tensor.name and counts[tensor.name] == 1
        }
        if not counts[""]:
            self.texts[ABSENT] = '""'

    def all(self, field: str, indices: Sequence[int] | None) -> Fields:
        if indices is None:
            return _empty(field, is_absent=True)
        return [(field, self.texts.get(index, str(index))) for index in indices]


def _graph(subgraph: Subgraph, index: int, buffers: _Buffers) -> Fields:
    names = _Names(subgraph.tensors)
    fields: Fields = [] if subgraph.name == plain_fields.default_graph_name(index) else [("name", _text(subgraph.name))]
    fields += [("operand", _operand(tensor) + buffers.of(tensor)) for tensor in subgraph.tensors]
    fields += [("operation", _operation(operator, names)) for operator in subgraph.operators]
    fields += names.all("input", subgraph.inputs) + names.all("output", subgraph.outputs)
    for name, vector in plain_fields.GRAPH_VECTORS.items():
        if vector in subgraph.absent and not getattr(subgraph, vector):
            fields += _empty(name, is_absent=True)
    return fields + written_fields(subgraph, plain_fields.SUBGRAPH)


def _operand(tensor: Tensor) -> Fields:
    details = tensor.quantization.details if tensor.quantization else None
    mx_quant: Fields = []
    if isinstance(details, MXQuantization) and tensor.quantization == Quantization(details=details):
        mx_quant = [("mx_quant", written_fields(details, CIRCLE.details("MXQuantization")))]
        tensor = replace(tensor, quantization=None)
    others = written_fields(replace(tensor, name=None, type="FLOAT32", buffer=0), CIRCLE.tensor)
    return [("name", _text(tensor.name)), ("type", scalar_text(tensor.type, CIRCLE.tensor_type)), *others, *mx_quant]


def _operation(operator: Operator, names: _Names) -> Fields:
    fields = operations.written_code(operator.code) + operations.written_settings(operator)
    fields += names.all("input", operator.inputs) + names.all("output", operator.outputs)
    if operator.intermediates is not None:
        fields += names.all("intermediates", operator.intermediates) or _empty("intermediates")
    return fields


def _signature(signature: Signature, names_of_graphs: list[_Names]) -> Fields:
    index = signature.subgraph_index
    names = names_of_graphs[index] if index < len(names_of_graphs) else _Names(())
    fields: Fields = [("signature_key", _text(signature.signature_key)), ("subgraph_index", str(index))]
    for field, tensors in (("inputs", signature.inputs), ("outputs", signature.outputs)):
        if tensors is None:
            fields += _empty(field, is_absent=True)
        fields += [(field, _tensor_map(tensor, names)) for tensor in tensors or ()]
    tag = signature.deprecated_tag
    return fields if tag is None else [*fields, ("deprecated_tag", quoted(tag))]


def _tensor_map(tensor: TensorMap, names: _Names) -> Fields:
    name = names.texts.get(tensor.tensor_index)
    return [("name", _text(tensor.name)), ("tensor", name) if name else ("tensor_index", str(tensor.tensor_index))]
