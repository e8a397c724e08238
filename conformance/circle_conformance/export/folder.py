"""Replacing an export as a whole, and never anything else.

The folder itself stays, and all work is done inside it, because it may be a mount point, the working folder, or the
only place where the user may write.
"""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from circle_conformance.export.layouts import MANIFEST
from circle_ref import InvalidInputError
from circle_ref.inner import keep_mode, require_no_input

_SCRATCH_PREFIX = ".circle-export-"
_OF_THE_FILE_SYSTEM = "lost+found"


@contextmanager
def replacing_export(out: Path) -> Iterator[Path]:
    """An empty folder whose contents take the place of those of `out` if the block ends without an error."""
    require_replaceable(out)
    target = out.resolve()
    try:
        with ExitStack() as cleanup:
            if not target.exists():
                target.mkdir(parents=True)
                cleanup.callback(_remove_if_empty, target)
            for abandoned in target.glob(f"{_SCRATCH_PREFIX}*"):  # by an export that was killed
                shutil.rmtree(abandoned)
            scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=target))
            cleanup.callback(shutil.rmtree, scratch)
            new, old = scratch / "new", scratch / "old"
            new.mkdir()
            old.mkdir()
            yield new
            require_replaceable(out)
            for path in _all_under(target):
                if path.is_file():
                    keep_mode(path, new / path.relative_to(target))
            # The manifest leaves last and arrives first, so the folder is known as an export at every moment.
            leaving = [(each, old / each.name) for each in reversed(_entries(target))]
            _move_all(leaving + [(each, target / each.name) for each in _entries(new)])
    except OSError as error:
        raise InvalidInputError(f"cannot write {out}: {error.strerror or error}") from error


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
    """What belongs to the export or the user, with the manifest first."""
    paths = [path for path in folder.iterdir() if not path.name.startswith((_SCRATCH_PREFIX, _OF_THE_FILE_SYSTEM))]
    return sorted(paths, key=lambda path: path.name != MANIFEST)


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


def require_replaceable(out: Path) -> None:
    """Refuse unless the path is free, an empty folder, or an export that holds nothing but its own files."""
    if not holds_anything(out):
        return
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
        own = {MANIFEST, *manifest["files"]} if manifest["generator"].startswith("circle-ref ") else set()
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        own = set()
    if not own:
        raise InvalidInputError(f"{out} exists and is not an export; choose another folder")
    for path in _all_under(out):
        if (path.is_symlink() or not path.is_dir()) and path.relative_to(out).as_posix() not in own:
            raise InvalidInputError(
                f"{out} holds {path.relative_to(out)}, which was not exported; move it or choose another folder"
            )
        require_no_input(path)
