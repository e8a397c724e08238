"""A folder of golden files."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from circle_golden.arrays import Frozen
from circle_ref.atomic import write_text
from circle_ref.errors import MalformedFileError, UnsupportedError
from circle_ref.formats.foreign import reading

FORMAT = 1
EDITION = 2
"""The suite's current edition. Raise it before the first case is added after a release."""
SHIPPED = Path(__file__).parent / "data"
_DECODER = json.JSONDecoder()


@dataclass(frozen=True, eq=False)
class Golden:
    id: str
    digest: str
    """Of the case's model and inputs, so that a changed recipe cannot pass for a changed kernel."""
    outputs: tuple[tuple[Frozen, ...], ...]
    """For each call."""
    confirmed_by: tuple[str, ...] = ()
    """The independent runtimes that gave these outputs. Empty means unconfirmed."""
    bounds: tuple[float, ...] = ()
    """The largest and the mean error bound of the operators' float results, so that no tolerance moves unnoticed."""
    edition: int = 1
    """The edition of the suite in which the case was added."""

    def to_line(self) -> str:
        outputs = [[output.to_json() for output in call] for call in self.outputs]
        bounds = {"bounds": self.bounds} if self.bounds else {}
        edition = {"edition": self.edition} if self.edition > 1 else {}
        fields = {"id": self.id, **edition, "digest": self.digest, "confirmed_by": self.confirmed_by, **bounds}
        return json.dumps({**fields, "outputs": outputs}, separators=(",", ":"))


class Goldens:
    """Each operator's file is read when it is first needed."""

    def __init__(self, folder: str | os.PathLike[str] = SHIPPED) -> None:
        self.folder = Path(folder)
        self._operators: dict[str, dict[str, Golden]] = {}
        self._lines: dict[str, dict[str, str]] = {}
        self._is_shipped = self.folder.resolve() == SHIPPED.resolve()

    @property
    def edition(self) -> int:
        """The edition of a case that is added now. Only the shipped suite has editions after the first."""
        return EDITION if self._is_shipped else 1

    def operators(self) -> list[str]:
        return sorted(unquote(path.stem) for path in self.folder.glob("*.jsonl"))

    def of(self, operator: str) -> dict[str, Golden]:
        """An operator's goldens by case id."""
        if operator not in self._operators:
            path = self._path(operator)
            self._operators[operator] = _read(path) if path.exists() else {}
        return self._operators[operator]

    def find(self, operator: str, id: str) -> Golden | None:
        """One golden. Nobody edits the shipped files by hand, so only its own line of those is parsed."""
        path = self._path(operator)
        if operator not in self._lines:
            if operator in self._operators or not (self._is_shipped and path.exists()):
                return self.of(operator).get(id)
            lines = path.read_text("utf-8").splitlines()[1:]
            self._lines[operator] = {_DECODER.raw_decode(line, len('{"id":'))[0]: line for line in lines}
        line = self._lines[operator].get(id)
        return _golden(json.loads(line)) if line else None

    def replace(self, operator: str, goldens: Iterable[Golden]) -> None:
        """Make these the operator's goldens. The file is touched only if it changes."""
        self._lines.pop(operator, None)
        self._operators[operator] = by_id = {golden.id: golden for golden in goldens}
        path = self._path(operator)
        lines = [json.dumps({"format": FORMAT}), *(by_id[id].to_line() for id in sorted(by_id))]
        if not by_id:
            path.unlink(missing_ok=True)
        elif not path.exists() or path.read_text("utf-8-sig").splitlines() != lines:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_text(path, "\n".join(lines) + "\n")

    def _path(self, operator: str) -> Path:
        return self.folder / f"{quote(operator, safe='')}.jsonl"


def _read(path: Path) -> dict[str, Golden]:
    with reading(path, "golden file"):
        lines = enumerate(path.read_text("utf-8-sig").split("\n"), 1)
        filled = [(f"line {number}", text) for number, text in lines if text.strip()]
        if not filled:
            raise MalformedFileError("it is empty")
        with _record(*filled[0]) as header:
            if header["format"] != FORMAT:
                raise UnsupportedError(f"it has golden format {header['format']!r}; this release reads {FORMAT}")
        goldens: dict[str, Golden] = {}
        for place, text in filled[1:]:
            with _record(place, text) as fields:
                golden = _golden(fields)
                if goldens.setdefault(golden.id, golden) is not golden:
                    raise MalformedFileError(f"an earlier line has the id {golden.id} too")
        return goldens


@contextmanager
def _record(place: str, text: str) -> Iterator[dict[str, Any]]:
    with reading(place, "golden"):
        try:
            fields = json.loads(text)
        except json.JSONDecodeError as error:
            raise MalformedFileError(f"it must be one JSON object: {error.msg} at column {error.colno}") from None
        yield fields


def _golden(fields: dict[str, Any]) -> Golden:
    id, digest, runtimes = fields["id"], fields["digest"], fields["confirmed_by"]
    if not (isinstance(runtimes, list) and all(isinstance(text, str) for text in (id, digest, *runtimes))):
        raise MalformedFileError("id and digest must be strings, and confirmed_by a list of strings")
    edition = fields.get("edition", 1)
    if type(edition) is not int or edition < 1:
        raise MalformedFileError(f"edition must be a whole number from 1, not {edition!r}")
    outputs = tuple(tuple(map(Frozen.from_json, call)) for call in fields["outputs"])
    return Golden(id, digest, outputs, tuple(runtimes), tuple(map(float, fields.get("bounds", ()))), edition)
