"""Integers narrower than a byte: the flattened tensor fills each byte from its low bits up, with no row padding."""

import numpy as np

from circle_ref.errors import require
from circle_ref.model.types import Array, dtype_of, range_of

BITS = {"INT2": 2, "INT4": 4, "UINT4": 4}


def byte_count(type_name: str, count: int) -> int:
    return (count * BITS[type_name] + 7) // 8


def unpack(type_name: str, data: bytes | memoryview, count: int) -> Array:
    """The first `count` values, one to a byte."""
    bits = BITS[type_name]
    packed = np.frombuffer(data, np.uint8, byte_count(type_name, count))
    # Move each value to the top of a byte. Shifting it back down then extends the sign, if the type has one.
    at_top = packed[:, np.newaxis] << (8 - bits - _bit_offsets(bits))
    return at_top.reshape(-1)[:count].view(dtype_of(type_name)) >> (8 - bits)


def pack(type_name: str, values: Array) -> bytes:
    bits = BITS[type_name]
    low, high = range_of(type_name)
    require(np.all((values >= low) & (values <= high)), f"{type_name} values must be from {low} to {high}")
    offsets = _bit_offsets(bits)
    fields = np.zeros((byte_count(type_name, values.size), offsets.size), np.uint8)
    fields.reshape(-1)[: values.size] = values.reshape(-1).astype(np.int8) & (2**bits - 1)
    packed: Array = np.bitwise_or.reduce(fields << offsets, axis=1)
    return packed.tobytes()


def _bit_offsets(bits: int) -> Array:
    return np.arange(0, 8, bits, dtype=np.uint8)
