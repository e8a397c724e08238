"""A model's inputs or outputs in NumPy, HDF5 and raw files.

A sample is one array for each tensor. Files hold stored values, and reading never converts between types:
whoever uses a sample checks its types and shapes.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from circle_ref.errors import InvalidInputError
from circle_ref.formats.foreign import reading, write_together
from circle_ref.formats.opening import open_input
from circle_ref.formats.tensor_files import hdf5, npy
from circle_ref.formats.tensor_files.arrays import require_count
from circle_ref.formats.tensor_files.npy import write_npz
from circle_ref.formats.tensor_files.raw import read_raw, read_raw_file, write_raw
from circle_ref.model.graph import Tensor
from circle_ref.model.types import Array

__all__ = ["is_hdf5", "read_raw", "read_samples", "write_npz", "write_raw", "write_samples"]

_HDF5_SUFFIXES = (".h5", ".hdf5")


def read_samples(
    paths: Sequence[str | os.PathLike[str]],
    tensors: Sequence[Tensor],
    role: str = "input",
    namings: Sequence[Sequence[str]] = (),
) -> Iterator[list[Array]]:
    """The samples in one .npz or HDF5 file, under one prefix of raw files, or in a .npy or raw file for each tensor.

    Only HDF5 can hold more than one sample. `role` is "input" or "output". Files are read as the iterator advances.
    """
    only = Path(paths[0]) if len(paths) == 1 else None
    if only and is_hdf5(only):
        with reading(only, "HDF5 file"), open_input(only) as file:
            yield from hdf5.read_samples(file, tensors, role)
    elif only and _suffix(only) == ".npz":
        yield npy.read_npz(only, tensors, role, namings)
    elif only and _suffix(only) != ".npy" and not os.path.isfile(only) and tensors:  # noqa: PTH113, it never raises
        yield read_raw(paths[0], tensors)
    else:
        require_count(len(paths), "files", tensors, role)
        yield [_read_one(Path(path), tensor) for path, tensor in zip(paths, tensors, strict=True)]


def write_samples(
    path: str | os.PathLike[str], samples: Sequence[Sequence[Array]], tensors: Sequence[Tensor], role: str = "output"
) -> None:
    """Write the format that the suffix names. With no known suffix, `path` is a prefix for raw files."""
    suffix = _suffix(Path(path))
    if is_hdf5(path):
        write_together({Path(path): hdf5.to_bytes(samples, tensors)})
    elif len(samples) != 1:
        raise InvalidInputError(f"{path} cannot hold {len(samples)} samples; name an .h5 file")
    elif suffix == ".npz":
        write_npz(path, **{role: samples[0]})
    elif suffix != ".npy":
        write_raw(path, samples[0])
    elif len(samples[0]) == 1:
        npy.write_npy(path, samples[0][0])
    else:
        raise InvalidInputError(f"{path} cannot hold {len(samples[0])} {role}s; name an .npz file")


def is_hdf5(path: str | os.PathLike[str]) -> bool:
    return _suffix(Path(path)) in _HDF5_SUFFIXES


def _read_one(path: Path, tensor: Tensor) -> Array:
    if _suffix(path) in (".npz", *_HDF5_SUFFIXES):
        raise InvalidInputError(f"{path} holds whole samples, so it must be the only file given")
    return npy.read_npy(path, tensor) if _suffix(path) == ".npy" else read_raw_file(path, tensor)


def _suffix(path: Path) -> str:
    return path.suffix.lower()
