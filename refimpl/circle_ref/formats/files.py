"""Loading and saving a model, whatever its format."""

import io
import mmap
import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from circle_ref.atomic import replacing
from circle_ref.errors import CircleError, InvalidInputError, LimitError, MalformedFileError
from circle_ref.formats.model_reader import read_model
from circle_ref.formats.model_writer import model_pieces
from circle_ref.formats.opening import open_input
from circle_ref.formats.tables import FORMATS
from circle_ref.limits import Limits, limited_by
from circle_ref.model.graph import Model, require_model

_SMALLEST_MAPPED_FILE = 2**24
_RECIPE_IN_FOLDER = "test.recipe"
_NO_FILE = "<model>"


def load(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview,
    *,
    limits: Limits | None = None,
    folder: str | os.PathLike[str] | None = None,
) -> Model:
    """Read a .circle or .tflite file or its bytes, a .recipe file, a folder with a test.recipe, or an nnpackage.

    A large file is mapped into memory, so it must not be rewritten in place while the model is in use.
    `folder` is where RUN_MODEL finds other models. By default it is the file's own, and bytes have none.
    """
    if folder is not None:
        return replace(load(source, limits=limits), path=Path(folder, _NO_FILE).absolute())
    with limited_by(limits):
        if isinstance(source, bytes | bytearray | memoryview):
            return read_model(bytes(source))
        try:
            return _load_path(Path(source))
        except OSError as error:
            raise MalformedFileError(f"cannot read it: {error.strerror or error}", os.fspath(source)) from None
        except MemoryError as error:
            raise LimitError("its contents do not fit in memory", os.fspath(source)) from error
        except CircleError as error:
            error.place = ", ".join(filter(None, [os.fspath(source), error.place]))
            raise


def is_package(path: Path) -> bool:
    """Whether the path is a zip, or a folder with no recipe in it. A large model can begin as a zip does."""
    if not path.is_file():
        return path.is_dir() and not (path / _RECIPE_IN_FOLDER).exists()
    with path.open("rb") as file:
        start = file.read(8)
    return start.startswith(b"PK\3\4") and all(start[4:] != format.identifier for format in FORMATS.values())


def has_format_of_its_suffix(path: Path) -> bool:
    """Whether a file that loads is in the format that `save` would write to it."""
    format = _format_named_by(path)
    with path.open("rb") as file:
        return file.read(8)[4:] == FORMATS[format].identifier if format in FORMATS else format == "recipe"


def _format_named_by(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


def _load_path(path: Path) -> Model:
    if is_package(path):
        from circle_ref.formats.nnpackage import load_package

        return load_package(path)
    if path.is_dir():
        path /= _RECIPE_IN_FOLDER
    if path.suffix.lower() == ".recipe":
        return _load_recipe(path)
    return read_model(_contents(path), path.absolute())


def _load_recipe(path: Path) -> Model:
    from circle_ref.formats.recipe import read_recipe  # Most programs never need it, so they need not wait for it.

    try:
        text = io.TextIOWrapper(io.BytesIO(_contents(path)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise MalformedFileError("it is not UTF-8 text; save it as UTF-8", f"line {line}") from None
    return read_recipe(text, path.absolute())


def _contents(path: Path) -> bytes | memoryview:
    with open_input(path) as file:
        if os.fstat(file.fileno()).st_size < _SMALLEST_MAPPED_FILE:
            return file.read()
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model in the format that the path's suffix names. A failure leaves any old file whole."""
    require_model(model)
    format = _format_named_by(Path(path))
    pieces: Iterable[bytes | bytearray | memoryview]
    if format in FORMATS:
        pieces = model_pieces(model, FORMATS[format])
    elif format == "recipe":
        from circle_ref.formats.recipe import recipe_lines

        if model.packed_files:
            warnings.warn(f"{path} lacks the files zipped onto the model: a recipe cannot hold them", stacklevel=2)
        pieces = (f"{line}\n".encode() for line in recipe_lines(model))
    else:
        raise InvalidInputError(f"cannot tell which format to write to {path}: end it in .circle, .tflite or .recipe")
    with replacing(path) as file:
        file.writelines(pieces)


def to_bytes(model: Model, format: str = "circle") -> bytes:
    """The bytes of the model as a "circle" or "tflite" file."""
    if format not in FORMATS:
        raise InvalidInputError(f'format must be "circle" or "tflite", not {format!r}')
    return b"".join(model_pieces(model, FORMATS[format]))
