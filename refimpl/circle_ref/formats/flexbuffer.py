"""Reading FlexBuffers, the format of custom options.

The flatbuffers package trusts its input: it wraps and clips offsets in silence, and follows shared or circular
references without end.
"""

import struct
from typing import Any

from flatbuffers.flexbuffers import Type

from circle_ref.errors import LimitError, MalformedFileError
from circle_ref.limits import active_limits

_FORMATS = {
    Type.INT: {1: "b", 2: "h", 4: "i", 8: "q"},
    Type.UINT: {1: "B", 2: "H", 4: "I", 8: "Q"},
    Type.FLOAT: {4: "f", 8: "d"},
}
_POINTED_TO = {Type.INDIRECT_INT: Type.INT, Type.INDIRECT_UINT: Type.UINT, Type.INDIRECT_FLOAT: Type.FLOAT}

# Sharing lets a few bytes stand for many values, so decoding has a budget: a value costs as much as 64 bytes of text.
_VALUE_COST = 64
_SPARE_BUDGET = 2**21


def decode_map(data: bytes, name: str) -> dict[str, Any]:
    """The map that the bytes hold, with vectors as lists and blobs as bytes. No bytes mean an empty map."""
    if not data:
        return {}
    try:
        root = _Reader(data).root()
        if not isinstance(root, dict):
            raise ValueError("the root is not a map")
    except ValueError as error:
        raise MalformedFileError(f"its {name} are not a FlexBuffers map: {error}") from None
    return root


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._budget = _VALUE_COST * len(data) + _SPARE_BUDGET

    def root(self) -> Any:
        end = len(self._data) - 2
        packed_type, slot = self._bytes(end, 2)
        return self._packed(end - slot, slot, packed_type, depth=0)

    def _packed(self, at: int, slot: int, packed_type: int, depth: int) -> Any:
        return self._value(at, slot, Type(packed_type >> 2), 1 << (packed_type & 3), depth)

    def _value(self, at: int, slot: int, kind: Type, width: int, depth: int) -> Any:
        """The value in the `slot` bytes at a position. What it points to is made of words of `width` bytes."""
        self._spend(_VALUE_COST)
        if kind in _FORMATS:
            return self._number(at, slot, kind)
        word = self._number(at, slot)
        if kind in (Type.NULL, Type.BOOL):
            return None if kind == Type.NULL else bool(word)
        start = at - word
        if kind in _POINTED_TO:
            return self._number(start, width, _POINTED_TO[kind])
        if kind in (Type.KEY, Type.STRING, Type.BLOB):
            size = self._data.find(0, start) - start if kind == Type.KEY else self._number(start - width, width)
            self._spend(size)
            content = self._bytes(start, size)
            return content if kind == Type.BLOB else content.decode(errors="surrogateescape")
        if depth >= active_limits().nesting:
            raise LimitError(f"its options are nested more than {depth} deep (nesting)")
        values = self._vector(start, width, kind, depth + 1)
        return self._map(start, width, values) if kind == Type.MAP else values

    def _vector(self, start: int, width: int, kind: Type, depth: int) -> list[Any]:
        if Type.IsFixedTypedVector(kind):
            element, count = Type.ToFixedTypedVectorElementType(kind)
        else:
            count = self._number(start - width, width)
            element = Type.ToTypedVectorElementType(kind) if Type.IsTypedVector(kind) else None
        slots = range(start, start + len(self._bytes(start, count * width)), width)
        if element is None:
            packed_types = self._bytes(slots.stop, count)
            return [self._packed(at, width, packed, depth) for at, packed in zip(slots, packed_types, strict=True)]
        # A typed vector does not say how wide its strings' sizes are, so they are read up to their NUL, like keys.
        return [self._value(at, width, Type.KEY if element == Type.STRING else element, 1, depth) for at in slots]

    def _map(self, start: int, width: int, values: list[Any]) -> dict[str, Any]:
        keys_at, keys_width = start - 3 * width, self._number(start - 2 * width, width)
        keys = self._vector(keys_at - self._number(keys_at, width), keys_width, Type.VECTOR_KEY, depth=0)
        if not len(set(keys)) == len(keys) == len(values):
            raise ValueError("a map does not have one distinct key for each value")
        return dict(zip(keys, values, strict=True))

    def _number(self, at: int, width: int, kind: Type = Type.UINT) -> Any:
        if width not in _FORMATS[kind]:
            raise ValueError(f"a number is {width} bytes wide")
        return struct.unpack(f"<{_FORMATS[kind][width]}", self._bytes(at, width))[0]

    def _bytes(self, start: int, size: int) -> bytes:
        if not 0 <= start <= start + size <= len(self._data):
            raise ValueError(f"a value lies outside the {len(self._data)} bytes")
        return self._data[start : start + size]

    def _spend(self, cost: int) -> None:
        self._budget -= cost
        if self._budget < 0:
            raise LimitError(f"its options of {len(self._data)} bytes repeat their parts too often to be expanded")
