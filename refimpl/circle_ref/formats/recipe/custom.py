"""The FlexBuffers options that tflchef writes for the eight custom operators that it knows."""

from typing import Any

from flatbuffers import flexbuffers

from circle_ref.formats.flatbuffer.description import Field, Scalar, Table
from circle_ref.formats.recipe.messages import read_fields
from circle_ref.formats.recipe.syntax import Message
from circle_ref.formats.tables import BOOL, CIRCLE, INT

_TYPES = CIRCLE.enum("TensorType")
_FLOAT32, _INT32, _INT64 = (_TYPES.number_of(name) for name in ("FLOAT32", "INT32", "INT64"))


def _message(name: str, *flags: str, **others: tuple[Scalar, Any]) -> Table:
    kinds = dict.fromkeys(flags, (BOOL, False)) | others
    return Table(name, dict, [Field(field, None, kind, default) for field, (kind, default) in kinds.items()])


MESSAGES = {
    "All": _message("all_options", "keep_dims"),
    "BatchMatMulV2": _message("batch_matmul_options", "adj_x", "adj_y"),
    "MatMul": _message("matmul_options", "transpose_a", "transpose_b"),
    "MaxPoolWithArgmax": _message(
        "max_pool_with_argmax_options",
        "include_batch_in_index",
        padding=(Scalar("int8", CIRCLE.enum("Padding")), "VALID"),
        output_type=(Scalar("int8", _TYPES), "INT64"),
        **dict.fromkeys(["stride_w", "stride_h", "filter_width", "filter_height"], (INT, 1)),
    ),
}


def implied_options(custom_code: str | None, message: Message | None = None) -> bytes | None:
    """The custom options that follow from the operator's message or its defaults. None for any other operator."""
    given = read_fields(message or Message(0), MESSAGES[custom_code]) if custom_code in MESSAGES else {}
    keys = _keys(custom_code, given)
    if keys is None:
        return None
    builder = flexbuffers.Builder()
    with builder.Map():
        for key, value in keys.items():
            builder.Key(key)
            if isinstance(value, list):
                builder.TypedVectorFromElements(value)
            else:
                builder.Add(value)
    return bytes(builder.Finish())


def _keys(custom_code: str | None, given: dict[str, Any]) -> dict[str, Any] | None:
    """The map, in the order that gives tflchef's bytes."""
    match custom_code:
        case "AddV2" | "Erf" | "BatchMatMulV2" | "MatMul":
            return given | {"T": _FLOAT32}
        case "All":
            return {"Tidx": _INT32} | given
        case "BroadcastTo":
            return {"T": _FLOAT32, "Tidx": _INT32}
        case "MatrixBandPart":
            return {"T": _FLOAT32, "Tindex": _INT64}
        case "MaxPoolWithArgmax":
            return {
                # Width before height is tflchef's order, although TensorFlow's is the reverse.
                "ksize": [1, given["filter_width"], given["filter_height"], 1],
                "strides": [1, given["stride_w"], given["stride_h"], 1],
                "Targmax": _TYPES.number_of(given["output_type"]),
                "padding": given["padding"],
                "include_batch_in_index": given["include_batch_in_index"],
                "T": _FLOAT32,
            }
    return None
