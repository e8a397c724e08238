"""Writing the tensors of a run to a folder, each as soon as it is computed."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from circle_ref.atomic import write_text
from circle_ref.entry import Call, entry_point
from circle_ref.execution.events import Event
from circle_ref.folders import FolderKind, generator_name
from circle_ref.formats.tensor_files.npy import write_npy
from circle_ref.model import Model, Tensor
from circle_ref.model.types import Array
from circle_ref.quantization.tensors import TensorSpec

DUMP = FolderKind("a dump", "index.json")
FORMAT = 1


class Dump:
    def __init__(self, model: Model, folder: Path) -> None:
        self._model, self._folder = model, folder
        self._subgraph, self._prefix = 0, ""
        self.entries: dict[str, dict[str, Any]] = {}
        """The index's entry for each file."""

    def begin(self, call: Call, subfolder: str = "") -> None:
        entry = entry_point(self._model, call.signature)
        self._subgraph, self._prefix = entry.subgraph, subfolder and f"{subfolder}/"
        (self._folder / subfolder).mkdir(exist_ok=True)
        for index, values in zip(entry.inputs, call.inputs, strict=True):
            self._write(index, values, operator=None)

    def observe(self, event: Event) -> None:
        if event.place.model is self._model and event.place.subgraph == self._subgraph:
            for index, values in zip(event.operator.outputs or (), event.outputs, strict=True):
                self._write(index, values, event.place.operator)

    def _write(self, index: int, values: Array, operator: int | None) -> None:
        graph, file = self._model.subgraphs[self._subgraph], f"{self._prefix}{index}.npy"
        tensor = graph.tensors[index]
        if tensor.type == "RESOURCE":  # A handle has no values that a device could share.
            return
        write_npy(self._folder / file, values)
        self.entries[file] = {
            "file": file,
            "index": index,
            "name": tensor.name or "",
            "type": tensor.type,
            "shape": list(values.shape),
            "quantization": _quantization(tensor, values),
            "operator": operator,
            "operator_name": None if operator is None else graph.operators[operator].name,
        }


def _quantization(tensor: Tensor, values: Array) -> dict[str, Any] | None:
    spec = TensorSpec(tensor)
    if not spec.is_quantized:
        return None
    axis = spec.channel_axis(values.ndim)
    return {"scale": spec.scales.tolist(), "zero_point": spec.zero_points.tolist(), "quantized_dimension": axis}


@contextmanager
def dumping(model: Model, out: Path) -> Iterator[Dump]:
    """The dump takes the place of an earlier one only once it is complete."""
    with DUMP.replacing(out) as draft:
        dump = Dump(model, draft)
        yield dump
        tensors = list(dump.entries.values())
        index = {"format": FORMAT, "generator": generator_name(), "tensors": tensors, "files": list(dump.entries)}
        write_text(draft / DUMP.manifest, json.dumps(index, indent=1) + "\n")
