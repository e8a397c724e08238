"""The rules on indices, data flow and quantization that a model must meet before it can run at all."""

import math
from collections.abc import Iterator

from circle_ref.model import BlockwiseQuantization, Model, Subgraph, Tensor, types
from circle_ref.model.findings import Finding, Place
from circle_ref.model.graph import ABSENT


def structural_errors(model: Model) -> Iterator[Finding]:
    if not model.subgraphs:
        yield Place(model).error("no-subgraph", "the model has no subgraph")
    for number, graph in enumerate(model.subgraphs):
        broken = list(_index_errors(model, number))
        yield from broken or _data_flow_errors(model, number)
        for index, tensor in enumerate(graph.tensors):
            for rule, message in _tensor_errors(model, graph, tensor):
                yield Place(model, number, tensor=index).error(rule, message)
    yield from _signature_errors(model)


def _index_errors(model: Model, number: int) -> Iterator[Finding]:
    graph = model.subgraphs[number]
    count = len(graph.tensors)
    for index in graph.inputs + graph.outputs:
        if not 0 <= index < count:
            yield Place(model, number).error("tensor-index", f"input or output {index} is not one of {count} tensors")
    for at, operator in enumerate(graph.operators):
        given = [index for index in operator.inputs or () if index != ABSENT]
        for index in (*given, *(operator.outputs or ()), *(operator.intermediates or ())):
            if not 0 <= index < count:
                yield Place(model, number, at).error("tensor-index", f"operand {index} is not one of {count} tensors")


def has_initial_value(model: Model, tensor: Tensor) -> bool:
    """Constants and variables have one. So has a tensor with no elements, which needs no bytes."""
    is_empty = tensor.shape is not None and 0 in tensor.shape
    has_data = model.data_of(tensor) is not None or tensor.sparsity is not None or tensor.external_buffer != 0
    return tensor.is_variable or is_empty or has_data


def _data_flow_errors(model: Model, number: int) -> Iterator[Finding]:
    graph = model.subgraphs[number]
    produced = {index for operator in graph.operators for index in operator.outputs or ()}
    written = set(graph.inputs)

    def is_ready(index: int) -> bool:
        tensor = graph.tensors[index]
        return index in written or tensor.is_variable or (index not in produced and has_initial_value(model, tensor))

    for at, operator in enumerate(graph.operators):
        for index in operator.inputs or ():
            if index != ABSENT and not is_ready(index):
                yield Place(model, number, at, index).error("read-before-write", "it is read before it is written")
        written.update(operator.outputs or ())
    for index in graph.outputs:
        if not is_ready(index):
            yield Place(model, number, tensor=index).error("read-before-write", "this output is never written")


def _tensor_errors(model: Model, graph: Subgraph, tensor: Tensor) -> Iterator[tuple[str, str]]:
    if tensor.buffer and tensor.buffer >= len(model.buffers):
        yield "buffer-index", f"buffer {tensor.buffer} is not one of {len(model.buffers)} buffers"
    quantization = tensor.quantization
    if quantization is None or not types.is_integer(tensor.type):
        return
    details, scales = quantization.details, quantization.scale or ()
    if isinstance(details, BlockwiseQuantization):
        if not (0 <= details.scales < len(graph.tensors) and details.zero_points < len(graph.tensors)):
            yield "quantization", "its blockwise scales or zero points are not tensors of this subgraph"
    elif any(scales):
        if not (min(scales) >= 0 and math.isfinite(sum(scales))):
            yield "quantization", "a scale is negative, infinite or NaN"
        zero_points = quantization.zero_point or ()
        if not (min(zero_points, default=0) >= -(2**31) and max(zero_points, default=0) < 2**32):
            yield "quantization", "a zero point does not fit in 32 bits"  # Sums of centered values would wrap.
        if len(zero_points) not in (0, 1, len(scales)):
            yield "quantization", f"it has {len(scales)} scales but {len(zero_points)} zero points"


def _signature_errors(model: Model) -> Iterator[Finding]:
    for signature in model.signature_defs or ():
        key, number = signature.signature_key, signature.subgraph_index
        if number >= len(model.subgraphs):
            yield Place(model).error("signature", f"signature {key!r} names subgraph {number}, which is not there")
            continue
        for entry in (*(signature.inputs or ()), *(signature.outputs or ())):
            if entry.tensor_index >= len(model.subgraphs[number].tensors):
                message = f"signature {key!r} names tensor {entry.tensor_index}, which is not there"
                yield Place(model, number).error("signature", message)
