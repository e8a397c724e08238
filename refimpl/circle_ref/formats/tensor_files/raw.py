"""Raw files: a tensor's row-major bytes, with one byte for each BOOL or 4-bit element.

FILE.shape, if it is there, holds the shape as `1,8,8,3`.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from circle_ref.errors import InvalidInputError, MalformedFileError, UnsupportedError
from circle_ref.formats.foreign import reading, write_together
from circle_ref.formats.opening import open_input, read_input
from circle_ref.formats.tensor_files.arrays import checked_size, described, restore_scalar
from circle_ref.model import storage
from circle_ref.model.graph import Shape, Tensor
from circle_ref.model.types import Array, dtype_of, type_of_dtype

_SHAPE = re.compile(r"(\d+(\s*,\s*\d+)*)?")


def read_raw(prefix: str | os.PathLike[str], tensors: Sequence[Tensor], *, may_be_longer: bool = False) -> list[Array]:
    """Read PREFIX0, PREFIX1, ... as luci names them, or PREFIX.0, PREFIX.1, ... as onert_run does."""
    if not tensors:
        return []
    prefix = os.fspath(prefix)
    with reading(prefix, "prefix of raw files"):
        stems = [stem for stem in (prefix, f"{prefix}.") if Path(f"{stem}0").exists()]
    if not stems:
        raise InvalidInputError(f"found no tensor files at {prefix}: neither {prefix}0 nor {prefix}.0 exists")
    if len(stems) > 1:
        raise InvalidInputError(f"both {prefix}0 and {prefix}.0 exist; remove one set, or name each file")
    return [read_raw_file(Path(f"{stems[0]}{index}"), tensor, may_be_longer) for index, tensor in enumerate(tensors)]


def write_raw(prefix: str | os.PathLike[str], arrays: Sequence[Array], *, shape_files: bool = True) -> None:
    """Write PREFIX0, PREFIX0.shape, PREFIX1, ... A prefix that ends in a dot gives onert_run's names."""
    contents = {}
    for index, values in enumerate(arrays):
        name = f"{os.fspath(prefix)}{index}"
        contents[Path(name)] = storage.encode(_raw_type(values.dtype), values)
        if shape_files:
            contents[Path(f"{name}.shape")] = ",".join(map(str, values.shape or (1,))).encode()
    write_together(contents)


def read_raw_file(path: Path, tensor: Tensor, may_be_longer: bool = False) -> Array:
    shape = _shape_beside(path, tensor)
    with reading(path, "raw file"), open_input(path) as file:
        size = path.stat().st_size
        # The surplus of a dynamic tensor's file is more likely data whose .shape file is missing.
        if may_be_longer and -1 not in (tensor.shape_signature or ()):
            size = min(size, checked_size(shape, dtype_of(tensor.type)))
        require_size(size, tensor, shape)
        return from_bytes(file.read(size), tensor, shape)


def from_bytes(data: bytes, tensor: Tensor, shape: Shape) -> Array:
    require_size(len(data), tensor, shape)
    return storage.decode(Tensor(type=_raw_type(dtype_of(tensor.type)), shape=shape), data)


def require_size(size: int, tensor: Tensor, shape: Shape) -> None:
    needed = checked_size(shape, dtype_of(_raw_type(dtype_of(tensor.type))))
    if size != needed:
        is_dynamic = -1 in (tensor.shape_signature or ())
        raise InvalidInputError(
            f"it holds {size} bytes, but {described(tensor)} of shape {list(shape)} needs {needed}"
            + ("; a raw file gives a dynamic shape in a .shape file beside it" if is_dynamic else "")
        )


def _shape_beside(path: Path, tensor: Tensor) -> Shape:
    shape_file = Path(f"{path}.shape")
    with reading(shape_file, "shape file"):
        if not shape_file.exists():
            return tensor.shape or ()
        text = read_input(shape_file).decode("utf-8-sig").strip()
        if not _SHAPE.fullmatch(text):
            raise MalformedFileError(f"expected sizes with commas between, such as 1,8,8,3, not {text[:40]!r}")
        return restore_scalar(tuple(int(size) for size in text.split(",") if size), tensor)


def _raw_type(dtype: np.dtype[Any]) -> str:
    type_name = type_of_dtype(dtype)
    if type_name == "STRING":
        raise UnsupportedError("raw files cannot hold strings; use .npy, .npz or .h5")
    return type_name
