"""What the tensor file formats have in common."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from circle_ref.errors import InvalidInputError, LimitError, MalformedFileError, UnsupportedError
from circle_ref.limits import active_limits, checked_shape
from circle_ref.model.graph import Shape, Tensor
from circle_ref.model.storage.strings import as_bytes
from circle_ref.model.types import Array, dtype_of

# Neither .npy nor HDF5 has bfloat16. NumPy itself saves it as two opaque bytes.
_OPAQUE_BFLOAT16 = np.dtype("V2")


def require_count(count: int, things: str, tensors: Sequence[Tensor], role: str) -> None:
    if count != len(tensors):
        raise InvalidInputError(f"the number of {things} is {count}, but the model has {len(tensors)} {role}(s)")


def checked_size(shape: Shape, dtype: np.dtype[Any]) -> int:
    """The bytes of an array that a file declares, once it is known that they may be allocated."""
    if min(shape, default=0) < 0:
        raise MalformedFileError(f"shape {list(shape)} has a negative size")
    size, limit = math.prod(checked_shape(shape)) * dtype.itemsize, active_limits().memory_bytes
    if size > limit:
        raise LimitError(f"an array of {size} bytes is over the limit of {limit} (memory_bytes)")
    return size


def require_plain(dtype: np.dtype[Any], tensor: Tensor) -> None:
    """Refuse a dtype that no tensor has, before any of its values is read."""
    is_bfloat16 = dtype == _OPAQUE_BFLOAT16 and tensor.type == "BFLOAT16"
    if not (is_bfloat16 or (dtype.kind in "biufcSU" and dtype.itemsize)):
        raise InvalidInputError(f"an array of dtype {dtype} cannot hold {described(tensor)}")


def from_file(values: Array, tensor: Tensor) -> Array:
    """An array that was read, held as the interpreter holds such values."""
    if values.dtype.kind in "SU":
        return np.array(as_bytes(values), object).reshape(values.shape)
    if values.dtype == _OPAQUE_BFLOAT16:
        return values.view(dtype_of(tensor.type))
    if values.dtype.kind == "b":
        return values.view(np.uint8).astype(bool)
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def for_file(values: Array) -> Array:
    """The array in row-major order, with a dtype that a file can hold without pickling."""
    if values.dtype.kind in "OSU":
        texts = as_bytes(values)
        if any(text.endswith(b"\0") for text in texts):
            raise UnsupportedError("a string ends in a NUL byte, which a file of fixed-width strings would lose")
        return np.array(texts, np.bytes_).reshape(values.shape)
    values = np.asarray(values, order="C")
    return values.view(_OPAQUE_BFLOAT16) if values.dtype.name == "bfloat16" else values


def restore_scalar(shape: Shape, tensor: Tensor) -> Shape:
    """ONE's tools write the shape of a scalar as [1]."""
    return () if shape == (1,) and not tensor.shape else shape


def described(tensor: Tensor) -> str:
    return f"the {tensor.type} tensor {tensor.name or ''!r}"
