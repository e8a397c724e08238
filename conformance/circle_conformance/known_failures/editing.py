"""Editing the text of a known-failures file, so that its comments, order and layout stay."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import AoT, Array

from circle_conformance.known_failures.listing import FORMAT
from circle_ref.inner import write_text

_MOST_IN_A_LINE = 2
_EMPTIED = "this entry has no cases left"


class Draft:
    def __init__(self, source: Path | None) -> None:
        self._source = source
        self._stored = source.read_bytes() if source else f"format = {FORMAT}\n".encode()
        self._text = self._stored.decode("utf-8-sig").replace("\r\n", "\n")
        self._document: Any = tomlkit.parse(self._text)
        self._tables = self._document.get("failure", AoT([]))
        self._added: list[dict[str, Any]] = []
        self._head: dict[str, Any] = {}
        """The keys to add at the top."""

    def replace(self, number: int, pattern: str, others: Sequence[str]) -> None:
        """Put other patterns, or none, in the place of one pattern of an entry."""
        cases = self._cases(number)
        at = list(cases).index(pattern)
        if not others:
            del cases[at]
        for offset, other in enumerate(map(_as_pattern, others)):
            if offset:
                cases.insert(at + offset, other)
            else:
                cases[at] = other

    def add(self, kind: str, reason: str, patterns: Sequence[str]) -> None:
        """Add to the entry that has this kind and reason, or else make a new one at the end."""
        if not patterns:
            return
        patterns, plain = list(map(_as_pattern, patterns)), _as_reason(reason) or kind
        for number, table in enumerate(self._tables):
            if table["kind"] == kind and table["reason"] in (reason, plain):
                self._cases(number).extend(patterns)
                return
        self._added.append({"cases": _array(patterns), "kind": kind, "reason": plain})

    def set_edition(self, edition: int) -> None:
        for earlier in range(edition + 1):
            self._document.pop(f"edition_{earlier}", None)
        if "edition" in self._document:
            self._document["edition"] = edition
        else:
            self._head["edition"] = edition

    def set_updated(self, edition: int, patterns: Sequence[str]) -> None:
        """Say that the list is up to date with these cases of a later edition."""
        key = f"edition_{edition}"
        (self._document if key in self._document else self._head)[key] = _array(list(map(_as_pattern, patterns)))

    def save(self, path: Path) -> None:
        text = self._edited()
        if text != self._text or path != self._source:
            text = text.replace("\n", "\r\n") if b"\r\n" in self._stored else text
            write_text(path, "\ufeff" * self._stored.startswith(codecs.BOM_UTF8) + text)

    def _cases(self, number: int) -> Array:
        table = self._tables[number]
        if isinstance(table["cases"], str):
            table["cases"] = [str(table["cases"])]
        return table["cases"]

    def _edited(self) -> str:
        text = self._with_sections() if isinstance(self._tables, AoT) else self._with_inline_tables()
        if self._head:
            after = re.search(r"^[ \t]*format[ \t]*=.*\n", text, re.MULTILINE)
            at = after.end() if after else 0
            text = f"{text[:at]}{tomlkit.dumps(self._head)}{text[at:]}"
        return text

    def _with_sections(self) -> str:
        # tomlkit would delete, with a table, the comments that follow it, which are about the next one.
        for table in self._tables:
            if not table["cases"]:
                for key in list(table):
                    del table[key]
                table.comment(_EMPTIED)
        text = re.sub(rf"^.*# {_EMPTIED}\n?\n?", "", self._document.as_string(), flags=re.MULTILINE)
        if self._added:
            text = f"{text.rstrip()}\n\n{tomlkit.dumps({'failure': self._added})}".lstrip("\n")
        return text

    def _with_inline_tables(self) -> str:
        for number in reversed(range(len(self._tables))):
            if not self._tables[number]["cases"]:
                del self._tables[number]
        for entry in self._added:
            table = tomlkit.inline_table()
            table.update(entry | {"cases": list(entry["cases"])})
            self._tables.append(table)
        return self._document.as_string()


def _array(patterns: Sequence[str]) -> Array:
    array = tomlkit.array().multiline(len(patterns) > _MOST_IN_A_LINE)
    array.extend(patterns)
    return array


def _as_pattern(pattern: str) -> str:
    """An id may hold a file name with bytes that are no text."""
    return "".join(each if each.isprintable() else "?" for each in pattern)


def _as_reason(reason: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in " ".join(reason.split()))
