"""Replacing a folder that we wrote, such as an export or a dump, as a whole, and never anything else.

The folder itself stays, and all work is done inside it, because it may be a mount point, the working folder, or the
only place where the user may write.
"""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from circle_ref.atomic import keep_mode, require_no_input
from circle_ref.errors import InvalidInputError

_SCRATCH_PREFIX = ".circle-export-"
_OF_THE_FILE_SYSTEM = "lost+found"


def generator_name() -> str:
    """The mark by which a manifest is known as ours."""
    from importlib.metadata import version  # slow to import

    return f"circle-ref {version('circle-ref')}"


@dataclass(frozen=True)
class FolderKind:
    noun: str
    manifest: str
    """The name of its JSON file, which has the `generator` and lists the other `files`."""

    @contextmanager
    def replacing(self, out: Path) -> Iterator[Path]:
        """An empty folder whose contents take the place of those of `out` if the block ends without an error."""
        self.require_replaceable(out)
        target = out.resolve()
        try:
            with ExitStack() as cleanup:
                if not target.exists():
                    target.mkdir(parents=True)
                    cleanup.callback(_remove_if_empty, target)
                for abandoned in target.glob(f"{_SCRATCH_PREFIX}*"):  # by a command that was killed
                    shutil.rmtree(abandoned)
                scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=target))
                cleanup.callback(shutil.rmtree, scratch)
                new, old = scratch / "new", scratch / "old"
                new.mkdir()
                old.mkdir()
                yield new
                self.require_replaceable(out)
                for path in _all_under(target):
                    if path.is_file():
                        keep_mode(path, new / path.relative_to(target))
                # The manifest leaves last and arrives first, so the folder is known as ours at every moment.
                leaving = [(each, old / each.name) for each in reversed(self._manifest_first(target))]
                _move_all(leaving + [(each, target / each.name) for each in self._manifest_first(new)])
        except OSError as error:
            if isinstance(error, BrokenPipeError):  # It concerns what the block printed.
                raise
            raise InvalidInputError(f"cannot write {out}: {error.strerror or error}") from error

    def require_replaceable(self, out: Path) -> None:
        """Refuse unless the path is free, an empty folder, or one of this kind that holds only its own files."""
        if not holds_anything(out):
            return
        try:
            manifest = json.loads((out / self.manifest).read_bytes())
            own = {self.manifest, *manifest["files"]} if manifest["generator"].startswith("circle-ref ") else set()
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            own = set()
        if not own:
            raise InvalidInputError(f"{out} exists and is not {self.noun}; choose another folder")
        for path in _all_under(out):
            if (path.is_symlink() or not path.is_dir()) and path.relative_to(out).as_posix() not in own:
                raise InvalidInputError(
                    f"{out} holds {path.relative_to(out)}, which was not exported; move it or choose another folder"
                )
            require_no_input(path)

    def _manifest_first(self, folder: Path) -> list[Path]:
        return sorted(_entries(folder), key=lambda path: path.name != self.manifest)


def _move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    """All of them, or after a failure none."""
    with ExitStack() as undo:
        for source, destination in moves:
            undo.callback(_move_back, source, destination)
            source.rename(destination)
        undo.pop_all()


def _move_back(source: Path, destination: Path) -> None:
    if not source.exists():
        destination.rename(source)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _entries(folder: Path) -> list[Path]:
    """What belongs to us or the user."""
    return [path for path in folder.iterdir() if not path.name.startswith((_SCRATCH_PREFIX, _OF_THE_FILE_SYSTEM))]


def _all_under(folder: Path) -> Iterator[Path]:
    for entry in _entries(folder):
        yield entry
        yield from entry.rglob("*")


def holds_anything(out: Path) -> bool:
    return out.exists() and (not out.is_dir() or bool(_entries(out)))


def require_outside(out: Path, paths: Iterable[str | None]) -> None:
    """Refuse to replace a folder that holds another file of the command, or a folder that the user stands in."""
    if out.resolve() in Path.cwd().parents:
        raise InvalidInputError(f"{out} would be replaced, and you are working in it; choose another folder")
    for path in filter(None, paths):
        if Path(path).resolve().is_relative_to(out.resolve()):
            raise InvalidInputError(f"{out} would be replaced, and it holds {path}; choose another folder")
