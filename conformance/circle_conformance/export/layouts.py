"""Where a call's arrays lie in a case's folder."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from circle_ref.inner import FolderKind, read_input, read_npz, reading, write_npz
from circle_ref.model import Tensor, storage, types
from circle_ref.model.types import Array

FORMATS = (1, 2)
"""Format 2 adds bands, without which a reader would reject correct results."""
LAYOUTS = ("raw", "npz", "c", "nnpackage")
MANIFEST, CASE_FILE, MODEL = "manifest.json", "case.json", "model.circle"
EXPORT = FolderKind("an export", MANIFEST)

OUTPUT_PREFIX = f"{MODEL}.output"
"""Left free for a runtime's own outputs, so that running a case in place cannot overwrite what is expected."""
_PREFIXES = {
    "input": f"{MODEL}.input",
    "output": "expected.output",
    "bound": "bound.output",
    "center": "band.center",
    "radius": "band.radius",
}
_NPZ = "io.npz"


def log_key(description: Mapping[str, Any]) -> str:
    """What a board's log calls the case of this case.json. The log of another export then passes nothing."""
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:12]


def call_folder(case_folder: Path, number: int) -> Path:
    return case_folder / f"step{number}" if number else case_folder


def file_of(layout: str, number: int, role: str, position: int) -> str:
    """The file that holds an array, from the case's folder."""
    return (call_folder(Path(), number) / (_NPZ if layout == "npz" else f"{_PREFIXES[role]}{position}")).as_posix()


def write_arrays(case_folder: Path, layout: str, number: int, roles: Mapping[str, Sequence[Array]]) -> None:
    call_folder(case_folder, number).mkdir(exist_ok=True)
    if layout == "npz":
        write_npz(call_folder(case_folder, number) / _NPZ, **roles)
        return
    for role, arrays in roles.items():
        for position, values in enumerate(arrays):
            path = case_folder / file_of(layout, number, role, position)
            path.write_bytes(storage.encode(types.type_of_dtype(values.dtype), values))
            if role in ("input", "output"):
                Path(f"{path}.shape").write_text(",".join(map(str, values.shape or (1,))))


def read_arrays(case_folder: Path, layout: str, number: int, role: str, tensors: Sequence[Tensor]) -> list[Array]:
    if layout == "npz":
        return read_npz(call_folder(case_folder, number) / _NPZ, tensors, role)
    arrays = []
    for position, tensor in enumerate(tensors):
        path = case_folder / file_of(layout, number, role, position)
        with reading(path, "raw file"):
            arrays.append(storage.decode(tensor, read_input(path)))
    return arrays
