"""Where the recipes of tflchef and circlechef differ from the schema: names, defaults and implied tables."""

from functools import cache
from typing import Any

from circle_ref.model import schema

RECIPE_VERSION = 1

RECIPE_FIELD_NAMES = {
    "adjoint_lhs": "adj_x",
    "adjoint_rhs": "adj_y",
    "fused_activation_function": "activation",
    "quantization": "quant",
    "squeeze_dims": "squeeze_dim",
}
DIM_VECTORS = frozenset({"shape", "shape_signature", "traversal_order", "block_map"})
"""Vectors that are written as a message, as in `shape { dim: 1 dim: 2 }`."""
INDEX_VECTOR_TYPES = {"Int32Vector": "INT32VEC", "Uint16Vector": "UINT16VEC", "Uint8Vector": "UINT8VEC"}

_WINDOW = {"padding": "VALID", "stride_w": 1, "stride_h": 1}
RECIPE_DEFAULTS: dict[str, dict[str, Any]] = {
    "ArgMaxOptions": {"output_type": "INT64"},
    "ArgMinOptions": {"output_type": "INT64"},
    "Conv2DOptions": _WINDOW,
    "DepthwiseConv2DOptions": _WINDOW | {"depth_multiplier": 1},
    "InstanceNormOptions": {"epsilon": 1e-5},
    "LeakyReluOptions": {"alpha": 0.2},
    "LocalResponseNormalizationOptions": {"radius": 5, "bias": 1.0, "alpha": 1.0, "beta": 0.5},
    "OneHotOptions": {"axis": -1},
    "Pool2DOptions": _WINDOW | {"filter_width": 1, "filter_height": 1},
    "ReshapeOptions": {"new_shape": ()},
    "RmsNormOptions": {"epsilon": 1e-6},
    "ShapeOptions": {"out_type": "INT32"},
    "SparseToDenseOptions": {"validate_indices": True},
    "SqueezeOptions": {"squeeze_dims": ()},
    "TransposeConvOptions": _WINDOW,
    "QuantizationParameters": {"min": (), "max": (), "scale": (), "zero_point": ()},
    "SparsityParameters": {"traversal_order": (), "block_map": (), "dim_metadata": ()},
}

# tflchef writes no option table for these, although the schema has one, unless it is given a message with fields.
_WITHOUT_IMPLIED_TABLE = frozenset({"CAST", "DEQUANTIZE", "HARD_SWISH", "QUANTIZE", "RESHAPE", "SIGN"})

# Other types are spelled as in CONV_2D, Conv2D.
_TYPE_NAMES = {
    "BATCH_MATMUL": "BatchMatMul",
    "BATCH_TO_SPACE_ND": "BatchToSpaceND",
    "BCQ_FULLY_CONNECTED": "BCQFullyConnected",
    "BCQ_GATHER": "BCQGather",
    "BIDIRECTIONAL_SEQUENCE_LSTM": "BidirectionalSequenceLSTM",
    "CUMSUM": "CumSum",
    "ELU": "ELU",
    "GRU": "GRU",
    "L2_NORMALIZATION": "L2Normalize",
    "PADV2": "PadV2",
    "PRELU": "PRelu",
    "RELU": "ReLU",
    "RELU6": "ReLU6",
    "RELU_0_TO_1": "ReLU0To1",
    "RELU_N1_TO_1": "ReLUN1To1",
    "ROPE": "RoPE",
    "SPACE_TO_BATCH_ND": "SpaceToBatchND",
    "SVDF": "SVDF",
    "TOPK_V2": "TopKV2",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM",
}

# Other option messages are spelled as in STRIDED_SLICE, strided_slice_options.
_MESSAGE_NAMES = {
    "ARG_MAX": "argmax",
    "ARG_MIN": "argmin",
    "AVERAGE_POOL_2D": "averagepool2d",
    "BATCH_TO_SPACE_ND": "batch_to_space",
    "CONV_2D": "conv2d",
    "DEPTHWISE_CONV_2D": "depthwiseconv2d",
    "FAKE_QUANT": "fakequant",
    "FULLY_CONNECTED": "fullyconnected",
    "L2_NORMALIZATION": "l2norm",
    "L2_POOL_2D": "l2pool2d",
    "MAX_POOL_2D": "maxpool2d",
    "MIRROR_PAD": "mirrorpad",
    "ONE_HOT": "onehot",
}


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def type_name(operator: str) -> str:
    if operator.startswith(schema.UNKNOWN):
        return operator
    return _TYPE_NAMES.get(operator) or operator.title().replace("_", "")


@cache
def _operators() -> dict[str, str]:
    return {_plain(name): operator for operator in schema.operator_codes() for name in (operator, type_name(operator))}


def operator_named(name: str) -> str | None:
    """The schema's name for a recipe's `type`, in which case and underscores do not count."""
    return _operators().get(_plain(name))


def message_name(operator: str) -> str:
    return f"{_MESSAGE_NAMES.get(operator, operator.lower())}_options"


@cache
def _tables() -> dict[str, str]:
    tables = {_plain(table): table for table in schema.option_tables()}
    for operator in schema.operator_codes():
        if table := schema.options_table_of(operator):
            tables[_plain(message_name(operator))] = tables[_plain(f"{operator}_options")] = table
    return tables


def table_named(message: str) -> str | None:
    """The option table of a message that is named after an operator or after the table."""
    return _tables().get(_plain(message))


def implied_table(operator: str) -> str | None:
    """The option table that an operation gets when it gives no message."""
    return None if operator in _WITHOUT_IMPLIED_TABLE else schema.options_table_of(operator)
