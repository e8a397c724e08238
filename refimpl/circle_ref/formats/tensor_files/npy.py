"""NumPy's files: one array in a .npy file, or input0, input1, ..., output0, ... in a .npz file."""

import io
import os
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from numpy.lib import format as npy_format

from circle_ref.atomic import replacing
from circle_ref.errors import InvalidInputError, MalformedFileError
from circle_ref.formats.foreign import open_zip, reading
from circle_ref.formats.opening import open_input
from circle_ref.formats.tensor_files.arrays import checked_size, for_file, from_file, require_plain
from circle_ref.model.graph import Tensor
from circle_ref.model.types import Array

_LONGEST_HEADER = 2**14  # NumPy refuses one over 10,000 bytes, but only after it has read it.
_UNIX = 3  # a zip entry names the system that made it


def read_npy(path: Path, tensor: Tensor) -> Array:
    with reading(path, ".npy file"), open_input(path) as file:
        return _read_array(file, path.stat().st_size, tensor)


def read_npz(path: Path, tensors: Sequence[Tensor], role: str, namings: Sequence[Sequence[str]] = ()) -> list[Array]:
    """The arrays are named by position, or else as in one of the namings, which have a name for each tensor."""
    with reading(path, ".npz file"), open_input(path) as whole, open_zip(whole) as archive:
        wanted = [f"{role}{index}" for index in range(len(tensors))]
        held = [name.removesuffix(".npy") for name in archive.namelist()]
        if sorted(name for name in held if re.fullmatch(rf"{role}\d+", name)) != sorted(wanted):
            fitting = [list(names) for names in namings if len(set(names) & set(held)) == len(tensors)]
            if not fitting:
                needed = " or ".join(map(str, [wanted, *map(list, namings[-1:])]))
                raise InvalidInputError(f"the model needs the arrays {needed}, but the file holds {held}")
            wanted = fitting[0]
        arrays = []
        for name, tensor in zip(wanted, tensors, strict=True):
            entry = archive.infolist()[held.index(name)]
            with reading(name, "array"), archive.open(entry) as file:
                arrays.append(_read_array(file, entry.file_size, tensor))
        return arrays


def write_npy(path: str | os.PathLike[str], values: Array) -> None:
    with replacing(path) as file:
        npy_format.write_array(file, for_file(values), allow_pickle=False)


def write_npz(path: str | os.PathLike[str], **roles: Sequence[Array]) -> None:
    """Write `input=[...]`, `output=[...]` or both. The same arrays always give the same bytes."""
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for role, arrays in roles.items():
            for index, values in enumerate(arrays):
                entry = zipfile.ZipInfo(f"{role}{index}.npy")
                entry.create_system = _UNIX
                entry.file_size = values.nbytes  # lets zipfile tell whether it needs 64-bit sizes
                with archive.open(entry, "w") as member:
                    npy_format.write_array(member, for_file(values), allow_pickle=False)


def _read_array(file: IO[bytes], file_size: int, tensor: Tensor) -> Array:
    """Judge the header before NumPy allocates what it declares."""
    start = io.BytesIO(file.read(_LONGEST_HEADER))
    version = npy_format.read_magic(start)
    read_header = npy_format.read_array_header_1_0 if version == (1, 0) else npy_format.read_array_header_2_0
    shape, _, dtype = read_header(start)
    if dtype.hasobject:
        raise MalformedFileError("it holds pickled objects, which are never loaded; save strings with dtype bytes")
    require_plain(dtype, tensor)
    needed, held = checked_size(shape, dtype), file_size - start.tell()
    if held != needed:
        raise MalformedFileError(f"its header declares {needed} bytes of data, but it holds {held}")
    file.seek(0)
    return from_file(npy_format.read_array(file, allow_pickle=False), tensor)
