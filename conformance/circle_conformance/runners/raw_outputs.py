"""Outputs that another program wrote as raw files."""

from collections.abc import Sequence
from pathlib import Path

from circle_conformance.runners.runner import Answer
from circle_ref import CircleError
from circle_ref.inner import read_raw_file
from circle_ref.model import Tensor, storage, types
from circle_ref.model.types import Array


def read_outputs(prefix: Path, expected: Sequence[Array]) -> Answer:
    """PREFIX0, PREFIX1, ... in the expected types, and in the expected shapes unless a .shape file says otherwise."""
    arrays = []
    for position, values in enumerate(expected):
        path = Path(f"{prefix}{position}")
        tensor = Tensor(f"output {position}", types.type_of_dtype(values.dtype), values.shape)
        if not path.is_file():
            return "wrong", f"output {position}: there is no file {path.name}"
        try:
            is_text = tensor.type == "STRING"
            arrays.append(storage.decode(tensor, path.read_bytes()) if is_text else read_raw_file(path, tensor))
        except CircleError as error:
            return "wrong", f"output {position}: {error.message}"
    if (surplus := Path(f"{prefix}{len(expected)}")).exists():
        return "wrong", f"there is a file {surplus.name}, but the model has {len(expected)} outputs"
    return "ran", arrays
