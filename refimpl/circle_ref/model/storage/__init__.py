"""How a constant's values are laid out in its buffer."""

import math

import numpy as np

from circle_ref.errors import UnsupportedError, require
from circle_ref.limits import checked_shape
from circle_ref.model.graph import Shape, Tensor
from circle_ref.model.storage import ggml, packed, sparse, strings
from circle_ref.model.types import Array, dtype_of


def decode(tensor: Tensor, data: bytes | memoryview) -> Array:
    """The dense stored values of a constant, in its shape. The array may be a read-only view of `data`.

    As in LiteRT, a tensor with no shape vector is a scalar, and bytes past the last value are ignored.
    """
    if tensor.compression_type != "NONE":
        raise UnsupportedError(f"{tensor.compression_type} compression has no published encoding")
    shape = checked_shape(tensor.shape or ())
    if tensor.sparsity is None:
        return _decode_dense(tensor.type, shape, data)
    if tensor.type == "STRING" or tensor.type in ggml.LAYOUTS:
        raise UnsupportedError(f"a {tensor.type} tensor cannot be sparse")
    stored = _decode_dense(tensor.type, (sparse.stored_count(tensor.sparsity, shape),), data)
    return sparse.expand(stored, tensor.sparsity, shape)


def encode(type_name: str, values: Array) -> bytes:
    """The buffer of a dense constant. For a GGML type, this quantizes the values."""
    _refuse_mx(type_name)
    if type_name == "STRING":
        return strings.pack(values)
    if type_name in packed.BITS:
        return packed.pack(type_name, values)
    if type_name in ggml.LAYOUTS:
        return ggml.quantize(type_name, values)
    return values.astype(_little_endian(type_name), copy=False).tobytes()


def byte_count(type_name: str, shape: Shape) -> int:
    """The size of the buffer of a dense constant, of any type but STRING."""
    _refuse_mx(type_name)
    if type_name in packed.BITS:
        return packed.byte_count(type_name, math.prod(shape))
    if type_name in ggml.LAYOUTS:
        return ggml.byte_count(type_name, shape)
    return math.prod(shape) * dtype_of(type_name).itemsize


def _decode_dense(type_name: str, shape: Shape, data: bytes | memoryview) -> Array:
    count = math.prod(shape)
    if type_name == "STRING":
        texts = strings.unpack(data) if count else np.empty(0, object)
        require(texts.size == count, f"the buffer holds {texts.size} strings, but shape {list(shape)} needs {count}")
        return texts.reshape(shape)

    needed = byte_count(type_name, shape)
    require(len(data) >= needed, f"the buffer holds {len(data)} bytes, but {count} {type_name} values need {needed}")
    if type_name in packed.BITS:
        return packed.unpack(type_name, data, count).reshape(shape)
    if type_name in ggml.LAYOUTS:
        return ggml.dequantize(type_name, data, shape)
    if type_name == "BOOL":
        return np.frombuffer(data, np.uint8, count).astype(bool).reshape(shape)
    values = np.frombuffer(data, _little_endian(type_name), count)
    return np.require(values, dtype_of(type_name), ["ALIGNED"]).reshape(shape)


def _little_endian(type_name: str) -> np.dtype[np.generic]:
    dtype = dtype_of(type_name)
    return dtype if np.little_endian else dtype.newbyteorder("<")


def _refuse_mx(type_name: str) -> None:
    if type_name in ("MXFP4", "MXINT8"):
        raise UnsupportedError(f"{type_name} has no byte layout, so a constant cannot have that type")
