"""Loading and saving a model, whatever its format."""

import mmap
import os
import stat
from pathlib import Path

from circle_ref.atomic import replacing
from circle_ref.errors import CircleError, InvalidInputError, MalformedFileError
from circle_ref.formats.model_reader import read_model
from circle_ref.formats.model_writer import model_pieces
from circle_ref.formats.tables import FORMATS
from circle_ref.limits import Limits, limited_by
from circle_ref.model.graph import Model

_SMALLEST_MAPPED_FILE = 2**24


def load(source: str | os.PathLike[str] | bytes | bytearray | memoryview, *, limits: Limits | None = None) -> Model:
    """Read a model from a path, or from the bytes of a .circle or .tflite file.

    A large file is mapped into memory, so it must not be rewritten in place while the model is in use.
    """
    with limited_by(limits):
        if isinstance(source, bytes | bytearray | memoryview):
            return read_model(bytes(source))
        try:
            return _load_path(Path(source))
        except OSError as error:
            raise MalformedFileError(f"cannot read it: {error.strerror or error}", os.fspath(source)) from None
        except CircleError as error:
            error.place = ", ".join(filter(None, [os.fspath(source), error.place]))
            raise


def is_package(path: Path) -> bool:
    """Whether the path is a folder or a zip, as an nnpackage is. A large model can begin as a zip does."""
    if not path.is_file():
        return path.is_dir()
    with path.open("rb") as file:
        start = file.read(8)
    return start.startswith(b"PK\3\4") and all(start[4:] != format.identifier for format in FORMATS.values())


def _load_path(path: Path) -> Model:
    if is_package(path):
        from circle_ref.formats.nnpackage import load_package

        return load_package(path)
    return read_model(_contents(path), path.absolute())


def _contents(path: Path) -> bytes | memoryview:
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        if stat.S_ISCHR(status.st_mode):
            raise MalformedFileError("it is a device, not a file")
        if status.st_size < _SMALLEST_MAPPED_FILE:
            return file.read()
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model in the format that the path's suffix names. A failure leaves any old file whole."""
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise InvalidInputError(f"cannot tell which format to write to {path}: end it in .circle or .tflite")
    pieces = model_pieces(model, FORMATS[format])
    with replacing(path) as file:
        file.writelines(pieces)


def to_bytes(model: Model, format: str = "circle") -> bytes:
    """The bytes of the model as a "circle" or "tflite" file."""
    if format not in FORMATS:
        raise InvalidInputError(f'format must be "circle" or "tflite", not {format!r}')
    return b"".join(model_pieces(model, FORMATS[format]))
