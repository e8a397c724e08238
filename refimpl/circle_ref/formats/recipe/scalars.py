"""Numbers, booleans, enums and strings of a recipe, from text and to text."""

import math
import re
from functools import cache
from typing import Any

import numpy as np

from circle_ref.errors import UnsupportedError
from circle_ref.formats.flatbuffer.description import Enum, Scalar
from circle_ref.formats.recipe.syntax import Message, Node, Quoted, Word, shown
from circle_ref.formats.tables import TFLITE
from circle_ref.model.schema import UNKNOWN

_BOOLEANS = dict.fromkeys(["true", "t", "1"], True) | dict.fromkeys(["false", "f", "0"], False)
_INTEGER = re.compile(r"([+-]?)(?:0x([0-9a-f]{1,20})|0([0-7]{0,25})|([1-9][0-9]{0,25}))", re.IGNORECASE)
_REAL = re.compile(
    r"([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?)f?|([+-]?(?:inf|infinity|nan))", re.I | re.A
)


def as_message(node: Node, name: str) -> Message:
    if not isinstance(node, Message):
        raise node.error(f"{name} takes a message in braces")
    return node


def as_quoted(node: Node, name: str) -> Quoted:
    if not isinstance(node, Quoted):
        raise node.error(f"{name} takes a string in quotes")
    return node


def as_scalar(node: Node, name: str, kind: Scalar) -> Any:
    if not isinstance(node, Word):
        raise node.error(f"{name} takes a {'name' if kind.enum else 'value'} without quotes or braces")
    if kind.enum:
        return _member(node, name, kind.element, kind.enum)
    if kind.element == "bool":
        return boolean(node.text, node, name)
    if kind.element == "float32":
        return to_float32(real(node.text, node, name))
    return _integer(node, name, kind.element)


def setting(message: Message, name: str, kind: Scalar, default: Any) -> Any:
    """The value of a scalar field that may be left out."""
    return as_scalar(message.entries[name].only, name, kind) if name in message.entries else default


def optional_text(message: Message, name: str, default: str | None) -> str | None:
    if name not in message.entries:
        return default
    return None if message.is_null(name) else as_quoted(message.entries[name].only, name).text


def boolean(text: str, node: Node, name: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise node.error(f"{name} must be true or false, not {shown(text)}")
    return _BOOLEANS[text.lower()]


def real(text: str, node: Node, name: str) -> float:
    match = _REAL.fullmatch(text)
    if not match:
        raise node.error(f"{name} must be a number, not {shown(text)}")
    return float(match[1] or match[2])


def to_float32(value: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(value))


def _integer(node: Word, name: str, element: str) -> int:
    match = _INTEGER.fullmatch(node.text)
    if not match:
        raise node.error(f"{name} must be an integer, not {shown(node.text)}")
    sign, hexadecimal, octal, decimal = match.groups()
    size = int(hexadecimal, 16) if hexadecimal else int(decimal) if decimal else int(f"0{octal}", 8)
    value = -size if sign == "-" else size
    limits = np.iinfo(element)
    if not limits.min <= value <= limits.max:
        raise node.error(f"{name} must be from {limits.min} to {limits.max}, not {value}")
    return value


@cache
def members_of(enum: Enum) -> list[str]:
    """The names that either format has."""
    return list({**enum.numbers, **TFLITE.enum(enum.title).numbers})


def _member(node: Word, name: str, element: str, enum: Enum) -> str:
    if node.text in members_of(enum):
        return node.text
    number = node.text.removeprefix(UNKNOWN)
    if not _INTEGER.fullmatch(number):
        raise node.unknown(enum.title, node.text, members_of(enum))
    value = _integer(Word(node.line, number), name, element)
    if number != node.text:
        return f"{UNKNOWN}{value}"
    if value not in enum.names:
        raise node.error(f"{enum.title} has no number {value}")
    return enum.names[value]


def scalar_text(value: Any, kind: Scalar) -> str:
    if kind.enum:
        if value not in members_of(kind.enum) and not value.startswith(UNKNOWN):
            raise UnsupportedError(f"a recipe cannot hold {kind.enum.title} {value}")
        # circlechef declares this one enum as an integer.
        return str(kind.enum.numbers.get(value, value) if kind.enum.title == "RoPEMode" else value)
    if kind.element == "bool":
        return "true" if value else "false"
    return _float32_text(to_float32(value)) if kind.element == "float32" else str(value)


def _float32_text(value: float) -> str:
    """The shortest text that reads back the same. Reading rounds twice, which a very few values do not survive."""
    if math.isnan(value):
        return "-nan" if math.copysign(1, value) < 0 else "nan"
    short = str(np.float32(value))
    return short if to_float32(float(short)) == value else repr(value)
