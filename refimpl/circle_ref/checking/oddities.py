"""Things that run, but are deprecated, ambiguous, or read differently by different runtimes."""

import math
from collections.abc import Iterator

from circle_ref.model import Model, Operator, Subgraph, Tensor, schema, storage, types
from circle_ref.model.findings import Finding, Place
from circle_ref.quantization.tensors import TensorSpec

Oddity = tuple[str, str]


def oddities(model: Model, number: int) -> Iterator[Finding]:
    graph = model.subgraphs[number]
    if graph.data_format != "CHANNELS_LAST":
        message = f"data_format {graph.data_format} is deprecated and ignored; the layout is channels-last"
        yield Place(model, number).warning("data-format", message)
    first_named: dict[str, int] = {}
    for index, tensor in enumerate(graph.tensors):
        if tensor.name and first_named.setdefault(tensor.name, index) != index:
            message = f"tensor {first_named[tensor.name]} has the same name, so tools that go by names confuse the two"
            yield Place(model, number, tensor=index).warning("duplicate-name", message)
        for rule, message in _of_tensor(model, tensor, index in graph.inputs, index in graph.outputs):
            yield Place(model, number, tensor=index).warning(rule, message)
    for at, operator in enumerate(graph.operators):
        for rule, message in _of_operator(graph, operator):
            yield Place(model, number, at).warning(rule, message)


def _of_tensor(model: Model, tensor: Tensor, is_input: bool, is_output: bool) -> Iterator[Oddity]:
    spec, data, quantization = TensorSpec(tensor), model.data_of(tensor), tensor.quantization
    if spec.label in types.MX and (is_input or is_output):
        yield "mx-interface", "MX types have no byte layout; this input or output is passed as float32"
    if data and is_input:
        yield "constant-input", "it is both a constant and an input; the input's value is used"
    if (
        data
        and types.has_values(tensor.type)
        and not (tensor.type == "STRING" or tensor.sparsity or spec.label in types.MX)
    ):
        needed = storage.byte_count(tensor.type, tensor.shape or ())
        if len(data) > needed:
            yield "buffer-size", f"its buffer has {len(data)} bytes, of which only {needed} are used"
    if quantization and spec.is_quantized and not spec.is_blockwise:
        low, high = spec.limits
        if any(not low <= zero_point <= high for zero_point in quantization.zero_point or ()):
            yield "zero-point", f"a zero point lies outside {low}..{high}"
        if 0 in spec.scales:
            yield "zero-scale", "a channel has the scale 0"
        if len(tensor.shape or ()) == 1 and spec.scales.size > 1 and quantization.quantized_dimension != 0:
            yield "quantized-dimension", f"quantized_dimension {quantization.quantized_dimension} is read as 0"


def _of_operator(graph: Subgraph, operator: Operator) -> Iterator[Oddity]:
    options, operands = dict(operator.options or ()), operator.inputs or ()
    if operator.code.stored:
        byte, wide = operator.code.stored
        by_luci, by_onert = wide if byte == 127 else byte, wide if wide >= 127 else byte
        if {by_luci, by_onert} != {schema.enum_number("BuiltinOperator", operator.name)}:
            yield "operator-code", f"its two code fields hold {byte} and {wide}, which ONE reads as another operator"
    table = schema.options_table_of(operator.name)
    if operator.options is None and table and schema.fields_of(table) and operator.name not in ("CAST", "RESHAPE"):
        yield "missing-options", f"it has no {table}; the schema's defaults apply, where runtimes use zeros or crash"
    if "new_height" in options or "new_width" in options:
        yield "deprecated-option", "new_height and new_width are deprecated and ignored"
    if operator.name in ("RMS_NORM", "INSTANCE_NORM") and not options.get("epsilon"):
        yield "zero-epsilon", "epsilon is 0 and is used as such, where onert puts a default in its place"
    if operator.name == "SOFTMAX" and not options.get("beta"):
        yield "zero-beta", "beta is 0, so the result does not depend on the input"
    if operator.name == "ROPE" and any(math.prod((graph.tensors[at].shape or ())[:-1]) > 1 for at in operands[1:]):
        yield "rope-tables", "its tables have several rows; each position gets its own, where ONE uses only the first"
