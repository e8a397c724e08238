"""ONE's two HDF5 layouts.

    /value/<i>            one sample: onert_run, and the goldens of an nnpackage
    /value/<sample>/<i>   many samples: record-minmax and circle-eval-diff

If /value has an attribute `rawData`, each dataset is the bytes of a raw file.
"""

import io
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np

from circle_ref.errors import MalformedFileError, UnsupportedError
from circle_ref.formats.foreign import reading
from circle_ref.formats.tensor_files import raw
from circle_ref.formats.tensor_files.arrays import (
    checked_size,
    for_file,
    from_file,
    require_count,
    require_plain,
    restore_scalar,
)
from circle_ref.model.graph import Tensor
from circle_ref.model.types import Array


def read_samples(file: IO[bytes], tensors: Sequence[Tensor], role: str) -> Iterator[list[Array]]:
    h5py = _h5py()
    with h5py.File(file, "r") as root:
        value = _member(root, "value", h5py.Group)
        is_raw = "rawData" in value.attrs
        if len(value) == 0 or isinstance(_member(value, "0", h5py.HLObject), h5py.Dataset):
            yield _read_sample(value, tensors, role, is_raw)
        else:
            for index in range(len(value)):
                yield _read_sample(_member(value, str(index), h5py.Group), tensors, role, is_raw)


def to_bytes(samples: Sequence[Sequence[Array]], tensors: Sequence[Tensor]) -> bytes:
    """A file in the one-sample layout if there is one sample, and otherwise in the many-sample layout."""
    file = io.BytesIO()
    with _h5py().File(file, "w") as root:
        value = root.create_group("value")
        if len(samples) == 1:
            _write_sample(value, [_as_onert_writes(values) for values in samples[0]])
            names = root.create_group("name")
            for index, tensor in enumerate(tensors):
                names.attrs[str(index)] = _as_hdf5_text(tensor.name or "")
        else:
            for index, sample in enumerate(samples):
                _write_sample(value.create_group(str(index)), sample)
    return file.getvalue()


def _read_sample(group: Any, tensors: Sequence[Tensor], role: str, is_raw: bool) -> list[Array]:
    require_count(len(group), f"datasets in {group.name}", tensors, role)
    sample = []
    for index, tensor in enumerate(tensors):
        dataset = _member(group, str(index), _h5py().Dataset)
        with reading(dataset.name, "dataset"):
            _check_storage(dataset)
            sample.append(_read_raw_data(dataset, tensor) if is_raw else _read_typed_data(dataset, tensor))
    return sample


def _member(group: Any, name: str, kind: type) -> Any:
    path = f"{group.name.rstrip('/')}/{name}"
    link = group.get(name, getlink=True)
    if link is None:
        raise MalformedFileError(f"it has no {path}")
    # A soft link can lead through an external one.
    if not isinstance(link, _h5py().HardLink):
        raise MalformedFileError(f"{path} is a link, and links are never followed")
    if not isinstance(group[name], kind):
        raise MalformedFileError(f"{path} is not a {kind.__name__.lower()}")
    return group[name]


def _check_storage(dataset: Any) -> None:
    if dataset.external or dataset.is_virtual:
        raise MalformedFileError("its data is stored elsewhere, and other files are never opened")
    if dataset.shape is None:
        raise MalformedFileError("it has no shape")
    size = checked_size(dataset.shape, dataset.dtype)
    if size and dataset.id.get_space_status() != _h5py().h5d.SPACE_STATUS_ALLOCATED:
        raise MalformedFileError(f"it declares {size} bytes, but not all were written")


def _read_raw_data(dataset: Any, tensor: Tensor) -> Array:
    if dataset.dtype.kind not in "iu" or dataset.dtype.itemsize != 1:
        raise MalformedFileError(f"rawData must be bytes, not {dataset.dtype}")
    shape = tensor.shape or ()
    raw.require_size(dataset.size, tensor, shape)
    return raw.from_bytes(dataset[...].tobytes(), tensor, shape)


def _read_typed_data(dataset: Any, tensor: Tensor) -> Array:
    if dataset.dtype.hasobject:  # libhdf5 can loop for ever on the damaged heap of such a dataset
        raise UnsupportedError("variable-length data is not read; save strings as a NumPy array of dtype bytes")
    require_plain(dataset.dtype, tensor)
    values = from_file(dataset[...], tensor).reshape(restore_scalar(dataset.shape, tensor))
    if tensor.type == "BOOL" and values.dtype == np.uint8:
        return values.astype(bool)
    return values


def _write_sample(group: Any, sample: Sequence[Array]) -> None:
    for index, values in enumerate(sample):
        group.create_dataset(str(index), data=for_file(values), track_times=False)


def _as_onert_writes(values: Array) -> Array:
    if values.dtype == np.float32:
        return values.astype(">f4")
    return values.astype(np.uint8) if values.dtype == bool else values


def _as_hdf5_text(name: str) -> str:
    """HDF5 text is valid UTF-8 without a NUL."""
    return name.replace("\0", r"\x00").encode(errors="backslashreplace").decode()


def _h5py() -> Any:
    try:
        import h5py
    except ImportError as error:
        raise UnsupportedError("HDF5 files need h5py: pip install h5py") from error
    return h5py
