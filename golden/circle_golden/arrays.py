"""An array as JSON that any language can read."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from circle_ref.errors import MalformedFileError
from circle_ref.model import types
from circle_ref.model.types import Array
from circle_ref.numerics import storage

LARGEST_LISTED = 256
"""An integer or boolean array with more elements is stored as a digest."""


def digest_of(values: Array) -> str:
    """The first 128 bits of SHA-256 over the bytes that a Circle buffer would hold."""
    return hashlib.sha256(storage.encode(types.type_of_dtype(values.dtype), values)).hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class Frozen:
    """One expected output: its values, or only their digest."""

    type: str
    shape: tuple[int, ...]
    values: Array | None = None
    sha256: str | None = None

    @classmethod
    def of(cls, values: Array) -> "Frozen":
        type = types.type_of_dtype(values.dtype)
        if values.dtype.kind in "iub" and values.size > LARGEST_LISTED:
            return cls(type, values.shape, sha256=digest_of(values))
        return cls(type, values.shape, values)

    def to_json(self) -> dict[str, Any]:
        content = {"sha256": self.sha256} if self.values is None else {"values": _listed(self.values)}
        return {"type": self.type, "shape": list(self.shape), **content}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Frozen":
        type, shape = stored["type"], tuple(stored["shape"])
        if not all(isinstance(size, int) and size >= 0 for size in shape):
            raise MalformedFileError(f"a shape must hold whole numbers with no point or sign, not {list(shape)}")
        if "sha256" in stored:
            return cls(type, shape, sha256=stored["sha256"])
        return cls(type, shape, _array(stored["values"], types.dtype_of(type)).reshape(shape))


def _listed(values: Array) -> list[Any]:
    flat = np.ascontiguousarray(values).ravel()
    if flat.dtype.kind == "O":
        return [text.decode("latin-1") for text in flat]
    if flat.dtype.kind == "c":
        flat = flat.view(flat.real.dtype)
    if not types.is_float(flat.dtype):
        return flat.tolist()
    digits = {2: 5, 4: 9, 8: 17}[flat.dtype.itemsize]
    return [float(f"{x:.{digits}g}") if math.isfinite(x) else str(x) for x in flat.astype(np.float64).tolist()]


def _array(listed: list[Any], dtype: np.dtype[Any]) -> Array:
    if dtype.kind == "O":
        return np.array([text.encode("latin-1") for text in listed], object)
    if dtype.kind == "c":
        return np.array([float(x) for x in listed], np.float64).view(np.complex128).astype(dtype)
    if types.is_float(dtype):
        return np.array([float(x) for x in listed], np.float64).astype(dtype)
    values = np.array(listed, dtype)
    if values.tolist() != listed:
        raise MalformedFileError(f"a value is not one that {dtype} can hold")
    return values
