"""Writing a file so that nothing is lost: a failure leaves the old one whole, and no output replaces an input."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from circle_ref.errors import InvalidInputError

FilePath = str | os.PathLike[str]
_inputs: ContextVar[dict[tuple[int, int], FilePath] | None] = ContextVar("inputs", default=None)


@contextmanager
def keeping_inputs(*others: FilePath | None) -> Iterator[None]:
    """No model or data file that the block has read can be replaced in it, and neither can the other files given."""
    token = _inputs.set({})
    try:
        for path in filter(None, others):
            note_input(path)
        yield
    finally:
        _inputs.reset(token)


def note_input(path: FilePath) -> None:
    if (inputs := _inputs.get()) is not None and (identity := _identity(path)):
        inputs.setdefault(identity, path)


def require_no_input(path: FilePath) -> None:
    if (inputs := _inputs.get()) and (identity := _identity(path)) and identity in inputs:
        raise InvalidInputError(f"writing {path} would overwrite the input {inputs[identity]}")


def _identity(path: FilePath) -> tuple[int, int] | None:
    """The same for all names and links of one file."""
    with suppress(OSError, ValueError):
        status = Path(path).stat()
        return status.st_dev, status.st_ino
    return None


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file that takes the place and the mode of `path` only if the block ends without an error."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".circle-{os.urandom(8).hex()}.part"
    try:
        with suppress(FileNotFoundError):
            target.stat()  # refuses a loop of links
        if target.exists() and not target.is_file():
            raise InvalidInputError(f"cannot write {path}: it is a folder, a device or a pipe")
        require_no_input(path)
        try:
            with draft.open("x+b") as file:
                keep_mode(target, draft)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InvalidInputError(f"cannot write {path}: {error.strerror or error}") from error


def keep_mode(old: Path, new: Path) -> None:
    with suppress(OSError):  # There may be no old file, and some file systems have no modes.
        shutil.copymode(old, new)


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))
