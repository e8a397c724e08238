"""An array as JSON that any language can read."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from circle_ref.errors import MalformedFileError
from circle_ref.model import storage, types
from circle_ref.model.types import Array

LARGEST_LISTED = 256
"""With more elements, an integer or boolean array is stored as a digest, and a float32 array as signed sums."""
SUMS = 16


def digest_of(values: Array) -> str:
    """The first 128 bits of SHA-256 over the bytes that a Circle buffer would hold."""
    return hashlib.sha256(storage.encode(types.type_of_dtype(values.dtype), values)).hexdigest()[:32]


def signed_sums(values: Array) -> tuple[int, ...]:
    """Sums of float32 values, each counted in ULPs from zero, and each sum with its own pseudo-random signs.

    Unlike a digest, they move little when elements move by one ULP. A changed or misplaced element moves them far.
    """
    bits = np.where(np.isnan(values), np.float32("nan"), values).ravel().view(np.int32).astype(np.int64)
    ulps = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)
    coins = np.unpackbits(np.frombuffer(hashlib.shake_256(b"signs").digest(values.size * SUMS // 8), np.uint8))
    return tuple((ulps @ (1 - 2 * coins.reshape(-1, SUMS).astype(np.int64))).tolist())


@dataclass(frozen=True, eq=False)
class Frozen:
    """One expected output: its values, or only their digest or their signed sums."""

    type: str
    shape: tuple[int, ...]
    values: Array | None = None
    sha256: str | None = None
    sums: tuple[int, ...] | None = None

    @classmethod
    def of(cls, values: Array) -> "Frozen":
        type = types.type_of_dtype(values.dtype)
        if values.dtype.kind in "iub" and values.size > LARGEST_LISTED:
            return cls(type, values.shape, sha256=digest_of(values))
        if values.dtype == np.float32 and values.size > LARGEST_LISTED:
            return cls(type, values.shape, sums=signed_sums(values))
        return cls(type, values.shape, values)

    def summarizes(self, values: Array) -> bool:
        """Whether the stored digest or sums are those of these values."""
        if (self.type, self.shape) != (types.type_of_dtype(values.dtype), values.shape):
            return False
        if self.sums is None:
            return self.sha256 == digest_of(values)
        # If each of n elements moves by one ULP, a sum moves further than this with a chance below 1e-13.
        slack = 8 * math.sqrt(values.size)
        return all(abs(new - old) <= slack for new, old in zip(signed_sums(values), self.sums, strict=True))

    def to_json(self) -> dict[str, Any]:
        summary = {"sha256": self.sha256} if self.sums is None else {"sums": list(self.sums)}
        content = summary if self.values is None else {"values": _listed(self.values)}
        return {"type": self.type, "shape": list(self.shape), **content}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Frozen":
        type, shape = stored["type"], tuple(stored["shape"])
        if not all(isinstance(size, int) and size >= 0 for size in shape):
            raise MalformedFileError(f"a shape must hold whole numbers with no point or sign, not {list(shape)}")
        if "sha256" in stored:
            return cls(type, shape, sha256=stored["sha256"])
        if "sums" in stored:
            sums = tuple(stored["sums"])
            if type != "FLOAT32" or len(sums) != SUMS or not all(isinstance(each, int) for each in sums):
                raise MalformedFileError(f"sums must be {SUMS} whole numbers, for a FLOAT32 output")
            return cls(type, shape, sums=sums)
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
