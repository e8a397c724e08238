"""The files of a package, in a folder or a zip. No path may lead out of it."""

import shutil
import stat
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path, PurePosixPath, PureWindowsPath

from circle_ref.errors import MalformedFileError
from circle_ref.formats.foreign import open_zip, reading
from circle_ref.formats.opening import open_input, read_input, refuse_lfs_pointer

MANIFEST = "metadata/MANIFEST"


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()

    def path_of(self, name: str) -> Path:
        path = (self._root / inner_path(name)).resolve()
        if not path.is_relative_to(self._root):
            raise MalformedFileError(f"{name!r} is a link that leaves the package")
        return path

    def read(self, name: str) -> bytes | None:
        path = self.path_of(name)
        with reading(name, "file"):
            return read_input(path) if path.is_file() else None


class Zip:
    """Nothing is extracted. The package may be the whole archive, or one folder at its top."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._entries: dict[PurePosixPath, zipfile.ZipInfo] = {}
        for entry in archive.infolist():
            path = inner_path(entry.filename)
            if stat.S_ISLNK(entry.external_attr >> 16):
                raise MalformedFileError(f"the entry {entry.filename!r} is a link, and links are never followed")
            if path in self._entries:
                raise MalformedFileError(f"the archive has two entries named {entry.filename!r}")
            self._entries[path] = entry
        self._root = self._find_root()

    def _find_root(self) -> PurePosixPath:
        if PurePosixPath(MANIFEST) in self._entries:
            return PurePosixPath()
        folders = [path.parts[0] for path in self._entries if "/".join(path.parts[1:]) == MANIFEST]
        if len(folders) > 1:
            raise MalformedFileError(f"the archive holds several packages: {folders}")
        return PurePosixPath(*folders)

    def read(self, name: str) -> bytes | None:
        entry = self._entries.get(self._root / inner_path(name))
        if entry is None:
            return None
        data = BytesIO()
        with self._archive.open(entry) as file:
            shutil.copyfileobj(file, data)  # in pieces, since one read would expand past the stated size
        with reading(name, "file"):
            refuse_lfs_pointer(data.getbuffer())
        return data.getvalue()


@contextmanager
def opened(path: Path) -> Iterator[Folder | Zip]:
    """The package's files. The caller puts the package's name on any error."""
    with reading("", "nnpackage"):
        if path.is_dir():
            yield Folder(path)
        else:
            with open_input(path) as file, open_zip(file) as archive:
                yield Zip(archive)


def required(contents: Folder | Zip, name: str) -> bytes:
    data = contents.read(name)
    if data is None:
        raise MalformedFileError(f"the package has no file {name!r}")
    return data


def inner_path(name: str) -> PurePosixPath:
    """A path from the package's root. Windows' rules know both separators, and every way to be absolute."""
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts:
        raise MalformedFileError(f"the path {name!r} could leave the package: it is absolute or contains '..'")
    return PurePosixPath(*path.parts)
