"""TFLite's operator versions. A runtime refuses a version that it does not know, instead of ignoring a new feature."""

from collections.abc import Iterator
from dataclasses import replace

from circle_ref.model import types
from circle_ref.model.graph import BlockwiseQuantization, Model, Operator, OperatorCode, Subgraph, Tensor

# For each operator, the version that brought each feature. A feature is one or more of the words of `_words`.
_INTEGERS = {"INT8": 2, "INT16": 3}
_HYBRID = {"hybrid": 2, "hybrid asymmetric_quantize_inputs": 3}
# fmt: off
_FEATURES = {
    "ABS": {"INT8": 2, "UINT8": 2, "INT16": 3, "i16": 4, "INT32": 5},
    "ADD": {"INT8": 2, "INT16 pot_scale_int16=False": 3, "INT64": 4, "i16": 5, "FLOAT16": 6},
    "ARG_MAX ARG_MIN": {"INT8": 2, "BOOL": 3},
    "AVERAGE_POOL_2D MAX_POOL_2D LOGISTIC TANH RELU6 RSQRT LESS GREATER_EQUAL": _INTEGERS,
    "BATCH_MATMUL": _INTEGERS | {"hybrid asymmetric_quantize_inputs": 4},
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND": {"INT8": 2, "rank=3": 3, "INT16": 4},
    "BIDIRECTIONAL_SEQUENCE_LSTM": {"FLOAT32 2:INT8": 2, "FLOAT32 2:INT8 asymmetric_quantize_inputs": 3},
    "BROADCAST_TO": {"": 2, "INT8": 3, "INT16": 3},  # Version 1 was withdrawn.
    "CAST": {
        f"{side}{type}": version for side in ("", "out:") for type, version in
        {"UINT32": 2, "INT8": 3, "UINT16": 4, "FLOAT16": 5, "FLOAT64": 5, "INT4": 6, "BFLOAT16": 7, "INT2": 8,
         "UINT4": 8}.items()
    },
    "CONCATENATION": _INTEGERS | {"UINT32": 4, "INT4": 5, "FLOAT16": 6},
    "CONV_2D": {
        "hybrid": 2, "INT8": 3, "INT16": 4, "hybrid 1:per-channel": 5, "grouped": 6, "1:INT4": 7,
        "INT16 quantized_bias_type": 8,
    },
    "DEPTHWISE_CONV_2D": {
        "dilation_w_factor": 2, "dilation_h_factor": 2, "INT8": 3, "hybrid": 4, "INT16": 5, "hybrid 1:per-channel": 6,
        "1:INT4": 7,
    },
    "DEPTH_TO_SPACE SPACE_TO_DEPTH GREATER LESS_EQUAL L2_NORMALIZATION LOG_SOFTMAX": {"INT8": 2},
    "DEQUANTIZE": {"INT8": 2, "INT16": 3, "FLOAT16": 3, "per-channel": 5, "INT4": 6, "INT2": 7, "UINT4": 8},
    "DIV": {"broadcast>4": 2},
    "DYNAMIC_UPDATE_SLICE": {"2:INT64": 2, "FLOAT16": 3, "INT16": 4, "INT4": 5, "BFLOAT16": 6},
    "EMBEDDING_LOOKUP": {"1:INT4": 4, "1:per-channel": 4, "1:INT2": 5},
    "EQUAL": {"INT8": 2, "STRING": 3, "INT16": 5},
    "EXP LOG REDUCE_PROD SQRT FLOOR_MOD": {"INT8": 2, "INT16": 2},
    "FAKE_QUANT": {"narrow_range": 2},
    "FILL": {"1:BOOL": 2, "1:STRING": 2, "1:INT8": 3, "1:INT16": 3, "1:FLOAT16": 4},
    "FLOOR_DIV": {"FLOAT32": 2, "INT8": 3, "INT16": 3},
    "FULLY_CONNECTED": {
        "weights_format": 2, "hybrid": 3, "INT8": 4, "keep_num_dims": 5, "operands=2": 6, "INT16": 7, "1:sparse": 8,
        "hybrid asymmetric_quantize_inputs": 9, "1:INT4": 10, "INT16 quantized_bias_type": 11,
        "hybrid 1:per-channel": 12, "INT16 1:INT4": 13, "1:INT2": 14, "quant_spec": 15, "1:blockwise": 16,
    },
    "GATHER": {"INT8": 2, "BOOL": 3, "INT16": 4, "batch_dims": 5, "1:INT16": 6, "INT4": 7},
    "GATHER_ND": {"STRING": 2, "INT16": 3, "1:INT16": 4, "BOOL": 5},
    "GELU": {"INT8": 2, "UINT8": 2, "FLOAT16": 3},
    "LEAKY_RELU": {"INT16": 2},
    "LSTM": {"kernel_type": 2, "FLOAT32 2:INT8": 3, "FLOAT32 2:INT8 asymmetric_quantize_inputs": 4},
    "MAXIMUM MINIMUM": {"INT8": 2, "broadcast>4": 3, "INT16": 4},
    "MEAN MIRROR_PAD REDUCE_MAX REDUCE_MIN": _INTEGERS,
    "MUL": {"INT8": 2, "multiplier>=1": 3, "INT16": 4, "INT64": 5, "COMPLEX64": 6, "i16": 7, "UINT32": 7, "FLOAT16": 8},
    "NOT_EQUAL": {"INT8": 2, "STRING": 3, "INT16": 4},
    "PACK": _INTEGERS | {"UINT32": 4},
    "PAD PADV2": _INTEGERS | {"rank>4": 4, "BOOL": 5},
    "QUANTIZE": {"out:INT16": 2, "out:per-channel": 3, "INT4": 4, "out:INT4": 4, "UINT4": 5, "out:UINT4": 5},
    "RELU": _INTEGERS | {"UINT8": 2},
    "RESIZE_BILINEAR": {"INT8": 2, "half_pixel_centers": 3, "INT16": 4},
    "RESIZE_NEAREST_NEIGHBOR": {"INT8": 2, "half_pixel_centers": 3, "align_corners": 3, "INT16": 4},
    "REVERSE_V2": {"BOOL": 2, "INT8": 3},
    "RNN UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN": _HYBRID,
    "SELECT": {"1:INT8": 2, "1:rank>4": 3, "1:UINT32": 4},
    "SELECT_V2": {"1:UINT32": 2},
    "SIGN": {"INT32": 2},
    "SLICE": {"INT8": 2, "STRING": 3, "INT16": 4, "rank>4": 5, "UINT32": 6, "INT4": 7, "FLOAT16": 8},
    "SOFTMAX": _INTEGERS | {"FLOAT16": 4},
    "SPARSE_TO_DENSE": {"2:INT64": 2, "2:INT8": 3, "2:UINT8": 3},
    "SPLIT": {"1:INT8": 2, "1:INT32": 3, "1:INT16": 4},
    "SPLIT_V SQUARED_DIFFERENCE SUM": {"INT8": 2},
    "STRIDED_SLICE": {
        "INT8": 2, "BOOL": 3, "rank>4": 4, "STRING": 5, "ellipsis_mask": 6, "new_axis_mask": 6, "UINT32": 7,
        "offset": 8,
    },
    "SUB": {"INT8": 2, "broadcast>4": 3, "INT64": 4, "INT16 pot_scale_int16=False": 5},
    "SVDF": {"hybrid": 2, "INT8": 3, "hybrid asymmetric_quantize_inputs": 4},
    "TILE": {"STRING": 2, "INT8": 3},
    "TOPK_V2": _INTEGERS | {"1:INT16": 3, "out:INT16": 3},
    "TRANSPOSE": {"INT8": 2, "BOOL": 3, "rank>4": 4, "INT16": 5, "rank>5": 6, "INT4": 7, "rank>6": 8, "BFLOAT16": 8,
                  "FLOAT16": 9},
    "TRANSPOSE_CONV": {"1:INT8": 2, "3:given": 3, "fused_activation_function": 4, "2:INT16 quantized_bias_type": 5},
    "UNIDIRECTIONAL_SEQUENCE_LSTM": {
        "FLOAT32 2:INT8": 2, "FLOAT32 2:INT8 asymmetric_quantize_inputs": 3, "diagonal_recurrent_tensors": 4,
    },
    "UNPACK": {"INT8": 2, "UINT8": 2, "BOOL": 3, "INT16": 4, "FLOAT16": 5, "BFLOAT16": 5},
    "WHERE": {"FLOAT32": 2, "INT8": 2, "UINT8": 2, "INT32": 2, "UINT32": 2, "INT64": 2},
}
# fmt: on
FEATURES = {name: features for names, features in _FEATURES.items() for name in names.split()}


def with_needed_versions(model: Model) -> Model:
    """The model with each open version settled: it is the highest that any operator with that code needs."""
    versions: dict[OperatorCode, int] = {}
    for graph in model.subgraphs:
        for operator in graph.operators:
            if operator.code.is_version_open:
                versions[operator.code] = max(versions.get(operator.code, 1), needed_version(operator, graph))
    if not versions:
        return model

    def settled(code: OperatorCode) -> OperatorCode:
        if not code.is_version_open:
            return code
        least = FEATURES.get(code.name, {}).get("", 1)  # Runtimes look up unused codes too.
        return replace(code, version=versions.get(code, least), is_version_open=False)

    subgraphs = tuple(
        replace(graph, operators=tuple(replace(each, code=settled(each.code)) for each in graph.operators))
        for graph in model.subgraphs
    )
    return replace(model, subgraphs=subgraphs, operator_codes=tuple(map(settled, model.operator_codes)))


def needed_version(operator: Operator, graph: Subgraph) -> int:
    if operator.name not in FEATURES:
        return 1
    words = set(_words(operator, graph))
    versions = [version for feature, version in FEATURES[operator.name].items() if words.issuperset(feature.split())]
    return max(versions, default=1)


def _words(operator: Operator, graph: Subgraph) -> Iterator[str]:
    """What describes an operator.

    A word on a tensor is about the first operand, unless another's position or "out" stands before it.
    An option is named, alone and with its value, if it is not at its default.
    """
    inputs, outputs = (
        {at: graph.tensors[index] for at, index in enumerate(side or ()) if 0 <= index < len(graph.tensors)}
        for side in (operator.inputs, operator.outputs)
    )
    yield f"operands={len(operator.inputs or ())}"
    for at, tensor in inputs.items():
        yield from (f"{at}:{word}" if at else word for word in _tensor_words(tensor))
    for tensor in outputs.values():
        yield from (f"out:{word}" for word in _tensor_words(tensor))
    for name, value in (operator.options.changed() if operator.options else {}).items():
        yield from (name, f"{name}={value}")
    if 0 in inputs and 1 in inputs and 0 in outputs:
        yield from _pair_words(inputs[0], inputs[1], outputs[0])


def _tensor_words(tensor: Tensor) -> Iterator[str]:
    rank, quantization = len(tensor.shape or ()), tensor.quantization
    yield from ("given", tensor.type, types.label_of(tensor), f"rank={rank}")
    yield from (f"rank>{lower}" for lower in (4, 5, 6) if rank > lower)
    if tensor.sparsity:
        yield "sparse"
    if quantization and len(quantization.scale or ()) > 1:
        yield "per-channel"
    if quantization and isinstance(quantization.details, BlockwiseQuantization):
        yield "blockwise"


def _pair_words(x: Tensor, y: Tensor, result: Tensor) -> Iterator[str]:
    if x.type == "FLOAT32" and y.type in ("INT8", "INT4", "INT2"):
        yield "hybrid"
    if x.shape != y.shape and max(len(x.shape or ()), len(y.shape or ())) > 4:
        yield "broadcast>4"
    if x.shape and y.shape and x.shape[-1] > y.shape[-1]:
        yield "grouped"
    scales = [each.quantization.scale[0] for each in (x, y, result) if each.quantization and each.quantization.scale]
    if len(scales) == 3 and scales[0] * scales[1] >= scales[2] > 0:
        yield "multiplier>=1"
