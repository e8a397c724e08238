"""Parsing the text format of Protocol Buffers into messages whose fields have no types yet."""

import difflib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from circle_ref.errors import LimitError, MalformedFileError
from circle_ref.limits import active_limits

_TOKEN = re.compile(
    r"""(?P<string>"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*')
      | (?P<word>[\w.+-]+)
      | (?P<newline>\n)
      | (?P<comment>\#.*)
      | (?P<mark>\S)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2}|[0-7]{1,2})|[xX]([0-9a-fA-F]{1,2})|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(.))")
_ESCAPED_LETTERS = dict(zip(b"abfnrtv\\'\"?", b"\a\b\f\n\r\t\v\\'\"?", strict=True))
_CLOSERS = {"{": "}", "<": ">"}
_DEEPEST_NESTING = 200  # Python's own stack ends not far beyond.
_LONGEST_QUOTE = 80


@dataclass(slots=True)
class Node:
    line: int

    def error(self, message: str) -> MalformedFileError:
        return MalformedFileError(message, f"line {self.line}")

    def unknown(self, what: str, name: str, known: Iterable[str]) -> MalformedFileError:
        by_likeness = {each[-_LONGEST_QUOTE:].lower(): each for each in known}
        nearest = difflib.get_close_matches(name[-_LONGEST_QUOTE:].lower(), by_likeness, n=1, cutoff=0)
        hint = f"the nearest valid name is {shown(by_likeness[nearest[0]])}" if nearest else "there is none here"
        return self.error(f"unknown {what} {shown(name)}; {hint}")


@dataclass(slots=True)
class Word(Node):
    """A number, or a name without quotes."""

    text: str


@dataclass(slots=True)
class Quoted(Node):
    data: bytes

    @property
    def text(self) -> str:
        return self.data.decode("utf-8", "surrogateescape")


@dataclass(slots=True)
class Entry(Node):
    """All the values that a message gives for one field, in order."""

    name: str
    values: list[Node] = field(default_factory=list)

    @property
    def is_null(self) -> bool:
        return len(self.values) == 1 and isinstance(self.values[0], Word) and self.values[0].text == "null"

    @property
    def only(self) -> Node:
        if len(self.values) != 1:
            raise (self.values[1] if self.values else self).error(f"{self.name} takes one value")
        return self.values[0]


@dataclass(slots=True)
class Message(Node):
    entries: dict[str, Entry] = field(default_factory=dict)

    def allow(self, names: Iterable[str], title: str) -> None:
        known = list(names)
        for entry in self.entries.values():
            if entry.name not in known:
                raise entry.unknown(f"{title} field", entry.name, known)

    def required(self, name: str, title: str) -> Entry:
        if name not in self.entries:
            misspelt = difflib.get_close_matches(name, self.entries, n=1, cutoff=0.7)
            if misspelt:
                raise self.entries[misspelt[0]].unknown("field", misspelt[0], [name])
            raise self.error(f"{title} has no {name}")
        return self.entries[name]

    def values(self, name: str) -> list[Node]:
        return [] if name not in self.entries or self.is_null(name) else self.entries[name].values

    def is_null(self, name: str) -> bool:
        return name in self.entries and self.entries[name].is_null


def shown(text: str) -> str:
    """A user's text, fit for a one-line message."""
    return repr(text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}...")


def parse(text: str) -> Message:
    return _Parser(text).fields(Message(1), closer="", depth=0)


def _tokens(text: str) -> Iterator[tuple[str | None, str, int]]:
    line = 1
    for match in _TOKEN.finditer(text):
        if match.lastgroup == "newline":
            line += 1
        elif match.lastgroup != "comment":
            yield match.lastgroup, match[0], line
    yield "end", "", line


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = _tokens(text)
        self.deepest = min(active_limits().nesting, _DEEPEST_NESTING)
        self.kind, self.token, self.line = next(self.tokens)

    def advance(self) -> str:
        token = self.token
        self.kind, self.token, self.line = next(self.tokens)
        return token

    def skip(self, *marks: str) -> bool:
        found = self.token in marks
        if found:
            self.advance()
        return found

    def expected(self, what: str) -> MalformedFileError:
        if self.token in ('"', "'"):
            return Node(self.line).error("a string is not closed on the line where it starts")
        return Node(self.line).error(f"expected {what}, but found {shown(self.token) if self.token else 'the end'}")

    def fields(self, message: Message, closer: str, depth: int) -> Message:
        while self.token != closer:
            if self.kind == "end":
                raise message.error(f"the message that starts here has no closing {closer}")
            if self.kind != "word":
                raise self.expected("a field name")
            entry = message.entries.setdefault(self.token, Entry(self.line, self.token))
            self.advance()
            if not self.skip(":") and self.token not in ("{", "<", "["):
                raise self.expected(f": or {{ after {shown(entry.name)}")
            entry.values += self.bracketed(depth) if self.skip("[") else [self.value(depth)]
            self.skip(",", ";")
        return message

    def bracketed(self, depth: int) -> list[Node]:
        values = []
        while not self.skip("]"):
            values.append(self.value(depth))
            if not self.skip(",") and self.token != "]":
                raise self.expected(", or ]")
        return values

    def value(self, depth: int) -> Node:
        line = self.line
        if self.kind == "word":
            return Word(line, self.advance())
        if self.kind == "string":
            parts = []
            while self.kind == "string":  # Adjacent strings are one string.
                parts.append(_unescaped(self.advance()[1:-1].encode(), line))
            return Quoted(line, b"".join(parts))
        if self.token not in _CLOSERS:
            raise self.expected("a value")
        if depth >= self.deepest:
            raise LimitError(f"messages are nested deeper than the limit of {self.deepest} (nesting)", f"line {line}")
        message = self.fields(Message(line), _CLOSERS[self.advance()], depth + 1)
        self.advance()
        return message


def _unescaped(data: bytes, line: int) -> bytes:
    def meaning(match: re.Match[bytes]) -> bytes:
        octal, hexadecimal, code_point, letter = match.groups()
        try:
            if code_point:
                return chr(int(code_point[1:], 16)).encode()
            if letter:
                return bytes([_ESCAPED_LETTERS[letter[0]]])
            return bytes([int(octal, 8) if octal else int(hexadecimal, 16)])
        except (KeyError, ValueError, OverflowError):
            escape = match[0].decode(errors="replace")
            raise Node(line).error(f"{shown(escape)} is not an escape; write a backslash twice") from None

    return _ESCAPE.sub(meaning, data) if b"\\" in data else data
