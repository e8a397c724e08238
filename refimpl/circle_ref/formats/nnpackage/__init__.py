"""nnpackage: ONE's bundle of models, a manifest and goldens, as a folder or a zip."""

import os
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from circle_ref.errors import InvalidInputError, MalformedFileError
from circle_ref.formats.foreign import reading, write_together
from circle_ref.formats.model_reader import read_model
from circle_ref.formats.model_writer import model_pieces
from circle_ref.formats.nnpackage import manifest as manifests
from circle_ref.formats.nnpackage.contents import MANIFEST, Folder, Zip, opened, required
from circle_ref.formats.nnpackage.linking import link
from circle_ref.formats.tables import FORMATS
from circle_ref.formats.tensor_files import hdf5
from circle_ref.model import Model, Tensor
from circle_ref.model.types import Array

__all__ = ["load_package", "package_goldens", "write_metadata", "write_package"]

_MODEL = "model.circle"
_INPUTS = "metadata/tc/input.h5"
_EXPECTED = "metadata/tc/expected.h5"


def load_package(path: Path) -> Model:
    """The package's models, joined into one. If the manifest does not connect them, the first is the default."""
    with opened(path) as contents:
        data = required(contents, MANIFEST)
        with reading(MANIFEST, "manifest"):
            manifest = manifests.parse(data)
        if len(manifest.models) == 1 or not (manifest.inputs or manifest.outputs or manifest.connections):
            return _read_model(contents, manifest.models[0])
        by_name = {name: _read_model(contents, name) for name in dict.fromkeys(manifest.models)}
    return link([by_name[name] for name in manifest.models], manifest)


def package_goldens(path: str | os.PathLike[str]) -> tuple[list[Array], list[Array]] | None:
    """The inputs and expected outputs in metadata/tc, or None if the package has neither."""
    with reading(path, "nnpackage"), opened(Path(path)) as contents:
        if contents.read(_INPUTS) is None and contents.read(_EXPECTED) is None:
            return None
        model = load_package(Path(path))
        return (
            _read_golden(contents, _INPUTS, model.inputs, "input"),
            _read_golden(contents, _EXPECTED, model.outputs, "output"),
        )


def write_package(
    folder: str | os.PathLike[str], model: Model, inputs: Sequence[Array], outputs: Sequence[Array]
) -> None:
    """Write a package folder with one model, and one sample as its goldens."""
    _write(folder, {_MODEL: b"".join(model_pieces(model, FORMATS["circle"])), **_metadata(model, inputs, outputs)})


def write_metadata(folder: Path, model: Model, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
    """The same for a folder that holds the model already."""
    _write(folder, _metadata(model, inputs, outputs))


def _metadata(model: Model, inputs: Sequence[Array], outputs: Sequence[Array]) -> dict[str, bytes]:
    return {
        MANIFEST: manifests.for_one_model(_MODEL),
        _INPUTS: hdf5.to_bytes([inputs], model.inputs),
        _EXPECTED: hdf5.to_bytes([outputs], model.outputs),
    }


def _write(folder: str | os.PathLike[str], files: dict[str, bytes]) -> None:
    try:
        Path(folder, _INPUTS).parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInputError(f"cannot write {folder}: {error.strerror}") from error
    write_together({Path(folder, name): data for name, data in files.items()})


def _read_model(contents: Folder | Zip, name: str) -> Model:
    data = required(contents, name)
    with reading(name, "model"):
        return read_model(data, contents.path_of(name) if isinstance(contents, Folder) else None)


def _read_golden(contents: Folder | Zip, name: str, tensors: Sequence[Tensor], role: str) -> list[Array]:
    data = required(contents, name)
    with reading(name, "HDF5 file"):
        sample, *others = hdf5.read_samples(BytesIO(data), tensors, role)
        if others:
            raise MalformedFileError(f"it holds {1 + len(others)} samples, but a package's goldens are one")
    return sample
