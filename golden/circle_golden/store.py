"""A folder of golden files."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from circle_golden.arrays import Frozen
from circle_ref.atomic import write_text
from circle_ref.errors import MalformedFileError, UnsupportedError

FORMAT = 1
SHIPPED = Path(__file__).parent / "data"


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

    def to_line(self) -> str:
        outputs = [[output.to_json() for output in call] for call in self.outputs]
        bounds = {"bounds": self.bounds} if self.bounds else {}
        fields = {"id": self.id, "digest": self.digest, "confirmed_by": self.confirmed_by, **bounds, "outputs": outputs}
        return json.dumps(fields, separators=(",", ":"))


class Goldens:
    """Each operator's file is read when it is first needed."""

    def __init__(self, folder: str | os.PathLike[str] = SHIPPED) -> None:
        self.folder = Path(folder)
        self._operators: dict[str, dict[str, Golden]] = {}

    def operators(self) -> list[str]:
        return sorted(unquote(path.stem) for path in self.folder.glob("*.jsonl"))

    def of(self, operator: str) -> dict[str, Golden]:
        """An operator's goldens by case id."""
        if operator not in self._operators:
            path = self._path(operator)
            self._operators[operator] = _read(path) if path.exists() else {}
        return self._operators[operator]

    def replace(self, operator: str, goldens: Iterable[Golden]) -> None:
        """Make these the operator's goldens. The file is touched only if it changes."""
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
    try:
        header, *lines = (json.loads(line) for line in path.read_text("utf-8-sig").split("\n") if line.strip())
        if header["format"] != FORMAT:
            raise UnsupportedError(f"{path} has golden format {header['format']}; this release reads {FORMAT}")
        return {
            line["id"]: Golden(
                line["id"],
                line["digest"],
                tuple(tuple(map(Frozen.from_json, call)) for call in line["outputs"]),
                tuple(line["confirmed_by"]),
                tuple(map(float, line.get("bounds", ()))),
            )
            for line in lines
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise MalformedFileError(f"{path} is not a golden file ({type(error).__name__}: {error})") from None
