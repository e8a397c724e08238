"""The zip archive at the end of a model file, in which TFLite's metadata keeps label files and vocabularies."""

import io
import os
import shutil
from collections.abc import Iterable

_END_SIGNATURE, _END_RECORD_BYTES = b"PK\5\6", 22
_TAIL_BYTES = 2**20
"""How much of a file's end is searched for the archive's directory."""


def archive_at_end(data: bytes | memoryview, constants: Iterable[bytes | memoryview | None]) -> bytes | None:
    """The archive, unless it is only the content of one of the model's constants."""
    tail = bytes(data[-_TAIL_BYTES:])
    if (at := tail.rfind(_END_SIGNATURE)) < 0:
        return None
    if any(tail[at : at + _END_RECORD_BYTES] in bytes(each[-_TAIL_BYTES:]) for each in constants if each):
        return None
    import zipfile  # slow to import

    try:
        with zipfile.ZipFile(io.BytesIO(tail)) as archive:
            start = min(entry.header_offset for entry in archive.infolist())  # negative if it lies before the tail
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return None
    return bytes(data[max(len(data) - len(tail) + start, 0) :])


def archive_placed(archive: bytes, position: int) -> bytes:
    """The same files as TFLite's extractor wants them: not compressed, with offsets from the start of the model."""
    import zipfile

    from circle_ref.formats.foreign import open_zip, reading

    placed = _EndOfFile(position)
    with (
        reading("the files zipped onto the model", "archive"),
        open_zip(io.BytesIO(archive)) as old,
        zipfile.ZipFile(placed, "w") as new,
    ):
        for entry in old.infolist():
            copy = zipfile.ZipInfo(entry.filename, entry.date_time)
            copy.create_system, copy.external_attr = entry.create_system, entry.external_attr
            with old.open(entry) as source, new.open(copy, "w") as target:
                shutil.copyfileobj(source, target)
    return placed.getvalue()


class _EndOfFile(io.BytesIO):
    """What a file holds from `start` on, at the positions that it has in the whole file."""

    def __init__(self, start: int) -> None:
        super().__init__()
        self._start = start

    def tell(self) -> int:
        return self._start + super().tell()

    def seek(self, position: int, whence: int = os.SEEK_SET, /) -> int:
        return self._start + super().seek(position - self._start if whence == os.SEEK_SET else position, whence)
