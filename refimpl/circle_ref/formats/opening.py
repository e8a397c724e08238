"""The one way in which a model or data file is opened."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from circle_ref.atomic import note_input
from circle_ref.errors import MalformedFileError

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


@contextmanager
def open_input(path: Path) -> Iterator[BinaryIO]:
    with path.open("rb") as file:
        mode = os.fstat(file.fileno()).st_mode
        if stat.S_ISCHR(mode):
            raise MalformedFileError("it is a device, not a file")
        if stat.S_ISREG(mode):
            refuse_lfs_pointer(file.peek())
        note_input(path)
        yield file


def read_input(path: Path) -> bytes:
    with open_input(path) as file:
        return file.read()


def refuse_lfs_pointer(data: bytes | memoryview) -> None:
    if data[: len(_LFS_POINTER)] == _LFS_POINTER:
        raise MalformedFileError("it is a Git LFS pointer, not the file itself; fetch the file with `git lfs pull`")
