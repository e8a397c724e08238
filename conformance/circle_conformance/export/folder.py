"""Replacing an export as a whole, and never anything else."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from circle_conformance.export.layouts import MANIFEST
from circle_ref import InvalidInputError


@contextmanager
def replacing_export(out: Path) -> Iterator[Path]:
    """An empty folder that takes the place of `out` if the block ends without an error."""
    require_replaceable(out)
    target = out.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f".{target.name}.", dir=target.parent))
        new, old = scratch / "new", scratch / "old"
        try:
            new.mkdir()
            yield new
            require_replaceable(out)
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
            shutil.rmtree(scratch)
    except OSError as error:
        raise InvalidInputError(f"cannot write {out}: {error.strerror or error}") from error


def require_outside(out: Path, sources: Iterable[str]) -> None:
    """Refuse to replace a folder that the command reads from, or that the user stands in."""
    if Path.cwd().is_relative_to(out.resolve()):
        raise InvalidInputError(f"{out} would be replaced, and you are working in it; choose another folder")
    for source in sources:
        if Path(source).resolve().is_relative_to(out.resolve()):
            raise InvalidInputError(f"{out} would be replaced, and it holds {source}; choose another folder")


def require_replaceable(out: Path) -> None:
    """Refuse unless the path is free, an empty folder, or an export that holds nothing but its own files."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
        own = {MANIFEST, *manifest["files"]} if manifest["generator"].startswith("circle-ref ") else set()
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        own = set()
    if not own:
        raise InvalidInputError(f"{out} exists and is not an export; choose another folder")
    for path in out.rglob("*"):
        if (path.is_symlink() or not path.is_dir()) and path.relative_to(out).as_posix() not in own:
            raise InvalidInputError(
                f"{out} holds {path.relative_to(out)}, which was not exported; move it or choose another folder"
            )
