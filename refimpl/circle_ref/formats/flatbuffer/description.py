"""How to describe a table to the reader and the writer."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from circle_ref.errors import UnsupportedError
from circle_ref.model.schema import UNKNOWN

STRUCT_CODES = {
    "bool": "?",
    "int8": "b",
    "uint8": "B",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
    "float32": "f",
}


class Enum:
    """The names of an enum's numbers in one format. A number that has none is called UNKNOWN_<number>."""

    def __init__(self, title: str, numbers: Mapping[str, int]) -> None:
        self.title = title
        self.numbers = numbers
        self.names = {number: name for name, number in numbers.items()}

    def name_of(self, number: int) -> str:
        return self.names.get(number) or f"{UNKNOWN}{number}"

    def number_of(self, name: str) -> int:
        if name in self.numbers:
            return self.numbers[name]
        unknown = re.fullmatch(rf"{UNKNOWN}(-?\d{{1,10}})", name)
        # A number that the other format leaves free may mean something in this one.
        if unknown and int(unknown[1]) not in self.names:
            return int(unknown[1])
        raise UnsupportedError(f"{self.title} {name}")


@dataclass(frozen=True)
class Scalar:
    element: str
    enum: Enum | None = None


@dataclass(frozen=True)
class Vector:
    """Scalars, held as a tuple."""

    element: str
    enum: Enum | None = None


@dataclass(frozen=True)
class String:
    """UTF-8. Any other byte is held as a lone surrogate, and written back as it was."""


@dataclass(frozen=True)
class Blob:
    """A vector of bytes, written at a multiple of 16."""


@dataclass(frozen=True)
class AppendedBlob:
    """Bytes after the flatbuffer. Takes two slots: their position in the file, and their size."""


@dataclass(frozen=True)
class Child:
    table: "Table"


@dataclass(frozen=True)
class Children:
    table: "Table"


@dataclass(frozen=True)
class Union:
    """One of several tables. Takes two slots: a tag, and the table.

    A value names its table in an attribute `table`, or else by the name of its class.
    """

    tags: Enum
    table_named: Callable[[str], "Table"]


Kind = Scalar | Vector | String | Blob | AppendedBlob | Child | Children | Union


@dataclass(frozen=True)
class Field:
    name: str
    slot: int | None
    """None for a field that this format lacks. It reads as its default, and no other value can be written."""
    kind: Kind
    default: Any = None


class Table:
    """`make` gets every field as a keyword. The writer takes a mapping, or an object with the fields as attributes."""

    def __init__(self, name: str, make: Callable[..., Any], fields: Iterable[Field]) -> None:
        self.name = name
        self.make = make
        self.fields = tuple(fields)
        self.defaults = {field.name: field.default for field in self.fields}
        self.field_at = {field.slot: field for field in self.fields if field.slot is not None}
        pairs = [slot for slot, field in self.field_at.items() if isinstance(field.kind, Union | AppendedBlob)]
        self.slots = {*self.field_at, *(slot + 1 for slot in pairs)}


def member_name(value: object) -> str:
    """The table that a union's value belongs to."""
    return getattr(value, "table", type(value).__name__)
