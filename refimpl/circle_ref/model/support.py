"""What a file can hold that has no definition here. Ignoring any of it would give a wrong answer in silence."""

from collections.abc import Iterator

from circle_ref.errors import InvalidModelError, UnsupportedError
from circle_ref.model import Model, Tensor, schema
from circle_ref.model.findings import Finding, Place
from circle_ref.model.graph import BlockwiseQuantization, CustomQuantization, MultiAxisQuantization
from circle_ref.model.structure import structural_errors


def unsupported_features(model: Model) -> Iterator[Finding]:
    for description in model.unknown_fields:
        yield Place(model).error("unsupported", f"the file holds {description}, which no known schema describes")
    for number, graph in enumerate(model.subgraphs):
        for index, tensor in enumerate(graph.tensors):
            if feature := _unsupported_storage(tensor):
                yield Place(model, number, tensor=index).error("unsupported", f"{feature} has no definition in Circle")
        for at, operator in enumerate(graph.operators):
            for name in schema.TFLITE_ONLY_OPTIONS.intersection(operator.options or ()):
                yield Place(model, number, at).error("unsupported", f"option {name} has no definition in Circle")


def _unsupported_storage(tensor: Tensor) -> str | None:
    details = tensor.quantization.details if tensor.quantization else None
    if tensor.external_buffer:
        return "data in an external buffer"
    if tensor.compression_type != "NONE":
        return f"{tensor.compression_type} compression"
    if isinstance(details, CustomQuantization | MultiAxisQuantization):
        return type(details).__name__
    if isinstance(details, BlockwiseQuantization) and details.block_shape:
        return "blockwise quantization with a block_shape"
    return None


def require_sound(model: Model) -> None:
    for finding in structural_errors(model):
        raise InvalidModelError(finding.message, finding.place)
    for finding in unsupported_features(model):
        raise UnsupportedError(finding.message, finding.place)
