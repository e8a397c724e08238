"""Reading a flatbuffer that may be damaged or hostile."""

import struct
from collections.abc import Callable
from functools import partial
from typing import Any

from circle_ref.errors import MalformedFileError
from circle_ref.formats.flatbuffer.description import (
    STRUCT_CODES,
    AppendedBlob,
    Blob,
    Child,
    Children,
    Kind,
    Scalar,
    String,
    Table,
    Union,
    Vector,
)

# Tables may share bytes, so a small file can describe a huge tree. Every visit is charged to a budget.
_BUDGET_PER_FILE_BYTE = 4
_BUDGET_OF_ANY_FILE = 2**20
_COST_OF_TABLE = 24
_LARGEST_COPIED_BLOB = 2**16

_SCALARS = {element: struct.Struct(f"<{code}") for element, code in STRUCT_CODES.items()}
_uint32 = _SCALARS["uint32"].unpack_from
_int32 = _SCALARS["int32"].unpack_from

# For each field that a vtable lists: its name, and a function from a table's position to the value.
_Plan = list[tuple[str, Callable[[int], Any]]]


def read(data: bytes | memoryview, root: Table) -> tuple[Any, tuple[str, ...]]:
    """The root table's value, and a description of each thing in the file that the tables do not describe."""
    reader = _Reader(data)
    try:
        return reader.table(root, reader.follow(0)), tuple(reader.unknown)
    except struct.error:
        raise reader.out_of_bounds() from None
    finally:
        reader.plans.clear()  # They refer back to the reader, and would keep a mapped file open.


class _Reader:
    def __init__(self, data: bytes | memoryview) -> None:
        self.data = data
        self.budget = _BUDGET_PER_FILE_BYTE * len(data) + _BUDGET_OF_ANY_FILE
        self.plans: dict[tuple[Table, int], _Plan] = {}
        self.unknown: dict[str, None] = {}

    def out_of_bounds(self) -> MalformedFileError:
        return MalformedFileError(f"it is truncated or damaged: an offset points outside its {len(self.data)} bytes")

    def charge(self, cost: int) -> None:
        self.budget -= cost
        if self.budget < 0:
            raise MalformedFileError(
                f"its tables point at the same bytes so often that they describe over {_BUDGET_PER_FILE_BYTE} times"
                " the file's size"
            )

    def claim(self, start: int, size: int) -> None:
        if start < 0 or start + size > len(self.data):
            raise self.out_of_bounds()
        self.charge(size)

    def follow(self, position: int) -> int:
        distance = _uint32(self.data, position)[0]
        if distance == 0:
            raise MalformedFileError(f"it is damaged: the offset at byte {position} points at itself")
        return position + distance

    def elements(self, position: int, width: int) -> tuple[int, int]:
        """The start and length of the vector that the offset at `position` points at."""
        vector = self.follow(position)
        count = _uint32(self.data, vector)[0]
        self.claim(vector + 4, count * width)
        return vector + 4, count

    def table(self, table: Table, position: int) -> Any:
        self.charge(_COST_OF_TABLE)
        key = table, position - _int32(self.data, position)[0]
        plan = self.plans.get(key)
        if plan is None:
            plan = self.plans[key] = self.plan(*key)
        values = table.defaults.copy()
        for name, value_at in plan:
            values[name] = value_at(position)
        return table.make(**values)

    def plan(self, table: Table, vtable: int) -> _Plan:
        self.claim(vtable, 4)
        size = _SCALARS["uint16"].unpack_from(self.data, vtable)[0]
        if size < 4 or size % 2:
            raise MalformedFileError(f"it is damaged: a {table.name} table has no valid list of fields")
        self.claim(vtable, size)
        offsets = struct.unpack_from(f"<{size // 2 - 2}H", self.data, vtable + 4)
        plan: _Plan = []
        for slot, offset in enumerate(offsets):
            if offset and slot in table.field_at:
                field = table.field_at[slot]
                next_offset = offsets[slot + 1] if slot + 1 < len(offsets) else 0
                plan.append((field.name, self.reader_of(field.kind, offset, next_offset)))
            elif offset and slot not in table.slots:
                self.unknown[f"field {slot} of a {table.name} table"] = None
                break  # Enough to refuse the model; a hostile vtable could list thousands.
        return plan

    def reader_of(self, kind: Kind, offset: int, next_offset: int) -> Callable[[int], Any]:
        if isinstance(kind, Union):
            return partial(self.union, kind, offset, next_offset)
        if isinstance(kind, AppendedBlob):
            return partial(self.appended_blob, offset, next_offset)
        return partial(_READERS[type(kind)], self, kind, offset)

    def scalar(self, kind: Scalar, offset: int, table: int) -> Any:
        value = _SCALARS[kind.element].unpack_from(self.data, table + offset)[0]
        return kind.enum.name_of(value) if kind.enum else value

    def vector(self, kind: Vector, offset: int, table: int) -> tuple[Any, ...]:
        start, count = self.elements(table + offset, _SCALARS[kind.element].size)
        values = struct.unpack_from(f"<{count}{STRUCT_CODES[kind.element]}", self.data, start)
        return tuple(map(kind.enum.name_of, values)) if kind.enum else values

    def string(self, _: String, offset: int, table: int) -> str:
        start, size = self.elements(table + offset, 1)
        self.claim(start + size, 1)  # the final NUL
        return str(self.data[start : start + size], "utf-8", "surrogateescape")

    def blob(self, _: Blob, offset: int, table: int) -> bytes | memoryview:
        return self.bytes_at(*self.elements(table + offset, 1))

    def appended_blob(self, start_offset: int, size_offset: int, table: int) -> bytes | memoryview | None:
        uint64 = _SCALARS["uint64"].unpack_from
        start = uint64(self.data, table + start_offset)[0]
        size = uint64(self.data, table + size_offset)[0] if size_offset else 0
        if start <= 1:  # Writers put 1 as a placeholder.
            return None
        self.claim(start, size)
        return self.bytes_at(start, size)

    def bytes_at(self, start: int, size: int) -> bytes | memoryview:
        view = memoryview(self.data)[start : start + size]
        return view if size > _LARGEST_COPIED_BLOB else bytes(view)

    def child(self, kind: Child, offset: int, table: int) -> Any:
        return self.table(kind.table, self.follow(table + offset))

    def children(self, kind: Children, offset: int, table: int) -> tuple[Any, ...]:
        start, count = self.elements(table + offset, 4)
        return tuple([self.table(kind.table, self.follow(start + 4 * index)) for index in range(count)])

    def union(self, kind: Union, tag_offset: int, value_offset: int, table: int) -> Any:
        tag = _SCALARS["uint8"].unpack_from(self.data, table + tag_offset)[0]
        if tag == 0 or value_offset == 0:
            return None
        member = kind.table_named(kind.tags.name_of(tag))
        position = self.follow(table + value_offset)
        if tag in kind.tags.names:
            return self.table(member, position)
        self.claim(position, 4)
        value = member.make()
        if value is None:
            self.unknown[f"{kind.tags.title} number {tag}"] = None
        return value


_READERS: dict[type, Callable[..., Any]] = {
    Scalar: _Reader.scalar,
    Vector: _Reader.vector,
    String: _Reader.string,
    Blob: _Reader.blob,
    Child: _Reader.child,
    Children: _Reader.children,
}
