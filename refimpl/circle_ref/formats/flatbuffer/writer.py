"""Writing a flatbuffer from front to back: each table, then what it points at, and all blobs last.

Blobs are never copied, so a model can be streamed to a file however large its weights are.
"""

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from circle_ref.errors import InvalidModelError, UnsupportedError
from circle_ref.formats.flatbuffer.description import (
    STRUCT_CODES,
    AppendedBlob,
    Blob,
    Child,
    Children,
    Field,
    Scalar,
    String,
    Table,
    Union,
    Vector,
    member_name,
)

Piece = bytes | bytearray | memoryview
MAX_FLATBUFFER_BYTES = 2**31 - 1
_BLOB_ALIGNMENT = 16
_UINT32, _UINT64 = struct.Struct("<I"), struct.Struct("<Q")


class TooLargeError(UnsupportedError):
    """The tables and their inline blobs pass what a flatbuffer's offsets can span."""


def write(root: Table, value: Any, identifier: bytes, misalignment: int = 0) -> list[Piece]:
    """The file, in pieces. An UnsupportedError's message names the thing that the tables cannot hold."""
    writer = _Writer(identifier)
    writer.point(0, writer.table(root, value))
    return writer.finish(misalignment)


@dataclass(frozen=True)
class _Layout:
    """Where each present field goes in a table."""

    vtable: bytes
    empty: bytes
    alignment: int
    offsets: dict[int, int]


@cache
def _layout(table: Table, present: tuple[int, ...]) -> _Layout:
    """Lay the fields out after the table's own 4-byte offset, widest first so that all are aligned."""
    widths = _widths(table, present)
    alignment = max([4, *(width for _, width in widths)])
    offsets, size = {}, alignment
    for slot, width in sorted(widths, key=lambda pair: -pair[1]):
        offsets[slot] = size
        size += width
    entries = [offsets.get(slot, 0) for slot in range(max(offsets, default=-1) + 1)]
    vtable = struct.pack(f"<{len(entries) + 2}H", 2 * len(entries) + 4, size, *entries)
    return _Layout(vtable, bytes(size), alignment, offsets)


def _widths(table: Table, present: tuple[int, ...]) -> list[tuple[int, int]]:
    """Each slot that these fields take, and its width."""
    widths = []
    for slot in present:
        kind = table.field_at[slot].kind
        if isinstance(kind, Union):
            widths += [(slot, 1), (slot + 1, 4)]
        elif isinstance(kind, AppendedBlob):
            widths += [(slot, 8), (slot + 1, 8)]
        else:
            widths.append((slot, struct.calcsize(STRUCT_CODES[kind.element]) if isinstance(kind, Scalar) else 4))
    return widths


def _is_negative_zero(value: Any) -> bool:
    return isinstance(value, float) and value == 0 and math.copysign(1, value) < 0


class _Writer:
    def __init__(self, identifier: bytes) -> None:
        self.head = bytearray(bytes(4) + identifier)
        self.vtables: dict[bytes, int] = {}
        # Each blob, with the position of the field that is to point at it.
        self.inline: list[tuple[int, memoryview]] = []
        self.appended: list[tuple[int, memoryview]] = []

    def add(self, data: bytes, alignment: int, prefix: int = 0) -> int:
        """Append `data` so that what follows its first `prefix` bytes is aligned, and return its position."""
        self.head += bytes(-(len(self.head) + prefix) % alignment)
        position = len(self.head)
        self.head += data
        return position

    def point(self, position: int, target: int) -> None:
        _UINT32.pack_into(self.head, position, target - position)

    def table(self, table: Table, source: Any) -> int:
        values = source if isinstance(source, Mapping) else vars(source)
        present: list[tuple[int, Field, Any]] = []
        for field in table.fields:
            value = values.get(field.name, field.default)
            if value is None or (field.default is not None and value == field.default and not _is_negative_zero(value)):
                continue
            if field.slot is None:
                raise UnsupportedError(f"the field {field.name} of {table.name}")
            present.append((field.slot, field, value))
        layout = _layout(table, tuple([slot for slot, _, _ in present]))
        if layout.vtable not in self.vtables:
            self.vtables[layout.vtable] = self.add(layout.vtable, 2)
        position = self.add(layout.empty, layout.alignment)
        _UINT32.pack_into(self.head, position, position - self.vtables[layout.vtable])
        for slot, field, value in present:
            at = position + layout.offsets[slot]
            try:
                if isinstance(field.kind, Union | AppendedBlob):
                    self.pair(field.kind, value, at, position + layout.offsets[slot + 1])
                else:
                    _WRITERS[type(field.kind)](self, field.kind, value, at)
            except (struct.error, OverflowError, UnicodeEncodeError) as error:
                raise InvalidModelError(f"the field {field.name} of {table.name} cannot be stored: {error}") from None
        return position

    def scalar(self, kind: Scalar, value: Any, at: int) -> None:
        number = kind.enum.number_of(value) if kind.enum else value
        struct.pack_into(f"<{STRUCT_CODES[kind.element]}", self.head, at, number)

    def vector(self, kind: Vector, values: Sequence[Any], at: int) -> None:
        numbers = map(kind.enum.number_of, values) if kind.enum else values
        code = STRUCT_CODES[kind.element]
        data = struct.pack(f"<I{len(values)}{code}", len(values), *numbers)
        self.point(at, self.add(data, max(4, struct.calcsize(code)), prefix=4))

    def string(self, _: String, text: str, at: int) -> None:
        data = text.encode("utf-8", "surrogateescape")
        self.point(at, self.add(_UINT32.pack(len(data)) + data + b"\0", 4))

    def blob(self, _: Blob, data: Piece, at: int) -> None:
        self.inline.append((at, memoryview(data)))

    def child(self, kind: Child, value: Any, at: int) -> None:
        self.point(at, self.table(kind.table, value))

    def children(self, kind: Children, values: Sequence[Any], at: int) -> None:
        vector = self.add(_UINT32.pack(len(values)) + bytes(4 * len(values)), 4)
        self.point(at, vector)
        for index, value in enumerate(values, start=1):
            self.point(vector + 4 * index, self.table(kind.table, value))

    def pair(self, kind: Union | AppendedBlob, value: Any, first: int, second: int) -> None:
        if isinstance(kind, AppendedBlob):
            self.appended.append((first, memoryview(value)))
            _UINT64.pack_into(self.head, second, memoryview(value).nbytes)
            return
        name = member_name(value)
        if name not in kind.tags.numbers:
            raise UnsupportedError(f"{kind.tags.title} {name}")
        self.head[first] = kind.tags.numbers[name]
        self.point(second, self.table(kind.table_named(name), value))

    def finish(self, misalignment: int) -> list[Piece]:
        pieces: list[Piece] = [self.head]
        end = len(self.head)
        for at, data in self.inline:
            padding = (misalignment - end - 4) % _BLOB_ALIGNMENT
            vector = end + padding
            end = vector + 4 + data.nbytes
            if end > MAX_FLATBUFFER_BYTES:
                break
            self.point(at, vector)
            pieces += [bytes(padding) + _UINT32.pack(data.nbytes), data]
        if end > MAX_FLATBUFFER_BYTES:
            raise TooLargeError("more than 2 GB of tables")
        for at, data in self.appended:
            padding = -end % _BLOB_ALIGNMENT
            _UINT64.pack_into(self.head, at, end + padding)
            pieces += [bytes(padding), data]
            end += padding + data.nbytes
        return pieces


_WRITERS: dict[type, Callable[..., None]] = {
    Scalar: _Writer.scalar,
    Vector: _Writer.vector,
    String: _Writer.string,
    Blob: _Writer.blob,
    Child: _Writer.child,
    Children: _Writer.children,
}
