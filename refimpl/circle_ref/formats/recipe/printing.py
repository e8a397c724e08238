"""Laying messages out in the text format of Protocol Buffers."""

from collections.abc import Iterator
from dataclasses import dataclass

_WIDTH = 110
_INDENT = "  "
_LONGEST_REPEATED = 8
_ALWAYS_BLOCKS = ("operand", "operation", "graph", "signature_def")


@dataclass
class Repeated:
    """The values of a repeated field, already as text."""

    texts: list[str]


Fields = list[tuple[str, "str | Repeated | Fields"]]


def quoted(value: str | bytes | memoryview) -> str:
    """Printable characters as they are, and every other byte as an octal escape."""
    text = value if isinstance(value, str) else str(value, "utf-8", "surrogateescape")
    text = text.replace("\\", "\\\\").replace('"', '\\"')
    if not text.isprintable():
        text = "".join(character if character.isprintable() else _escaped(character) for character in text)
    return f'"{text}"'


def _escaped(character: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in character.encode("utf-8", "surrogateescape"))


def lines(fields: Fields, indent: str = "") -> Iterator[str]:
    for name, value in fields:
        line = _one_line(name, value)
        is_block = isinstance(value, list) and name in _ALWAYS_BLOCKS
        if isinstance(value, str) or (line and not is_block and len(indent + line) <= _WIDTH):
            yield f"{indent}{line}"
        elif isinstance(value, Repeated):
            yield f"{indent}{name}: ["
            yield from _rows(value.texts, indent + _INDENT)
            yield f"{indent}]"
        else:
            yield f"{indent}{name} {{"
            yield from lines(value, indent + _INDENT)
            yield f"{indent}}}"


def _one_line(name: str, value: "str | Repeated | Fields") -> str | None:
    """The field on one line, or None if it is plainly too long for that."""
    if isinstance(value, str):
        return f"{name}: {value}"
    if isinstance(value, Repeated):
        if 0 < len(value.texts) <= _LONGEST_REPEATED:
            return " ".join(f"{name}: {text}" for text in value.texts)
        return f"{name}: [{', '.join(value.texts)}]" if len(value.texts) < _WIDTH else None
    parts = []
    for field in value:
        part = _one_line(*field)
        if part is None:
            return None
        parts.append(part)
    return " ".join([name, "{", *parts, "}"])


def _rows(texts: list[str], indent: str) -> Iterator[str]:
    per_row = max(1, (_WIDTH - len(indent)) // (max(map(len, texts), default=0) + 2))
    for start in range(0, len(texts), per_row):
        is_last = start + per_row >= len(texts)
        yield indent + ", ".join(texts[start : start + per_row]) + ("" if is_last else ",")
