"""Element types: how each is held in an array, and the short label that kernels and recipes use for it."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circle_ref.errors import UnsupportedError
from circle_ref.model.graph import BlockwiseQuantization, Tensor

Array = NDArray[Any]

# Schema name: (label, dtype of the array that holds the stored values).
_TYPES = {
    "FLOAT16": ("f16", "float16"),
    "BFLOAT16": ("bf16", "bfloat16"),
    "FLOAT32": ("f32", "float32"),
    "FLOAT64": ("f64", "float64"),
    "COMPLEX64": ("c64", "complex64"),
    "COMPLEX128": ("c128", "complex128"),
    "INT2": ("i2", "int8"),  # TFLite only
    "INT4": ("i4", "int8"),
    "INT8": ("i8", "int8"),
    "INT16": ("i16", "int16"),
    "INT32": ("i32", "int32"),
    "INT64": ("i64", "int64"),
    "UINT4": ("u4", "uint8"),
    "UINT8": ("u8", "uint8"),
    "UINT16": ("u16", "uint16"),
    "UINT32": ("u32", "uint32"),
    "UINT64": ("u64", "uint64"),
    "BOOL": ("bool", "bool"),
    "STRING": ("str", "object"),
    "RESOURCE": ("resource", "int32"),
    "GGML_Q4_0": ("ggml_q4_0", "float32"),
    "GGML_Q4_1": ("ggml_q4_1", "float32"),
    "GGML_Q8_0": ("ggml_q8_0", "float32"),
    "GGML_Q8_1": ("ggml_q8_1", "float32"),
    "MXFP4": ("mxfp4", "float32"),
    "MXINT8": ("mxint8", "float32"),
}
_TYPE_OF_LABEL = {label: name for name, (label, _) in _TYPES.items()}

# Sets of labels. A "q" in front marks an integer type that carries a scale and a zero point.
FLOAT32 = frozenset({"f32"})
FLOAT = frozenset({"f16", "bf16", "f32", "f64"})
COMPLEX = frozenset({"c64", "c128"})
SIGNED = frozenset({"i8", "i16", "i32", "i64"})
UNSIGNED = frozenset({"u8", "u16", "u32", "u64"})
INTEGER = SIGNED | UNSIGNED
QUANTIZED = frozenset({"qi8", "qu8", "qi16"})
BOOL = frozenset({"bool"})
STRING = frozenset({"str"})
PACKED = frozenset({"i4", "u4", "qi4", "qu4"})
GGML = frozenset({"ggml_q4_0", "ggml_q4_1", "ggml_q8_0", "ggml_q8_1"})
MX = frozenset({"mxfp4", "mxint8"})
NUMBER = FLOAT | INTEGER
ANY = NUMBER | COMPLEX | QUANTIZED | BOOL | STRING


def has_values(type_name: str) -> bool:
    """Whether tensors of this type can be held in arrays, and so be computed with."""
    return type_name in _TYPES


@cache
def dtype_of(type_name: str) -> np.dtype[Any]:
    if type_name not in _TYPES:
        raise UnsupportedError(f"tensors of type {type_name} have no defined values")
    if type_name == "BFLOAT16":
        import ml_dtypes  # takes about a second, so only the models that need it pay

        return np.dtype(ml_dtypes.bfloat16)
    return np.dtype(_TYPES[type_name][1])


def type_of_dtype(dtype: np.dtype[Any]) -> str:
    """The schema type that an array of this dtype has when nothing else is said."""
    return "STRING" if dtype.kind in "OSU" else dtype.name.upper()


def type_of_label(label: str) -> str:
    return _TYPE_OF_LABEL[label.removeprefix("q")]


def is_integer(type_name: str) -> bool:
    return type_name.startswith(("INT", "UINT"))


@cache
def range_of(type_name: str) -> tuple[int, int]:
    """The least and greatest value of an integer type."""
    bits = int(type_name.lstrip("UINT"))
    return (0, 2**bits - 1) if type_name.startswith("U") else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def is_quantized(tensor: Tensor) -> bool:
    """Whether integers stand for real numbers. Converters also write tables with no scale, or a scale of 0."""
    quantization = tensor.quantization
    if quantization is None or not is_integer(tensor.type):
        return False
    return any(quantization.scale or ()) or isinstance(quantization.details, BlockwiseQuantization)


def label_of_type(type_name: str) -> str:
    return _TYPES[type_name][0] if type_name in _TYPES else type_name


def label_of(tensor: Tensor) -> str:
    label = label_of_type(tensor.type)
    return f"q{label}" if is_quantized(tensor) else label


def is_float(dtype: np.dtype[Any]) -> bool:
    """Whether the dtype is a real floating-point type. NumPy gives bfloat16 no kind of its own."""
    return dtype.kind == "f" or (dtype.kind == "V" and dtype.name == "bfloat16")


def precision_of(dtype: np.dtype[Any]) -> tuple[float, float]:
    """The unit roundoff and the least normal number of a float or complex dtype."""
    if dtype.name == "bfloat16":
        return 2.0**-8, 2.0**-126
    info = np.finfo(dtype)
    return float(info.eps) / 2, float(info.smallest_normal)
