"""Which file of a device's dump holds which tensor."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from circle_ref import InvalidInputError
from circle_ref.inner import DUMP, read_samples
from circle_ref.model import Subgraph
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array

_SUFFIX = re.compile(r"\.(npy|raw|bin|dat)$", re.IGNORECASE)
_INDEX = re.compile(r"(?:tensor[_-]?)?([0-9]{1,9})")


class DumpFiles:
    """A file is named by its tensor's index or name, in which any other punctuation may stand for the name's own."""

    def __init__(self, folder: Path, graph: Subgraph) -> None:
        if not folder.is_dir():
            raise InvalidInputError(f"there is no folder {folder}")
        self._folder, self._graph = folder, graph
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._by_words: dict[str, list[int]] = defaultdict(list)
        for index, tensor in enumerate(graph.tensors):
            self._by_name[tensor.name or ""].append(index)
            self._by_words[_words(tensor.name or "")].append(index)
        found = (path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*")) if path.is_file())
        names = [name for name in found if name != DUMP.manifest and not re.search(r"(^|/)\.|\.shape$", name)]
        tensors = self._tensors_of(names)
        self.unmatched = [name for name in names if name not in tensors]
        self.names: dict[int, str] = {}
        """The file of each tensor that has one."""
        for name, index in tensors.items():
            if self.names.setdefault(index, name) != name:
                raise InvalidInputError(f"both {self.names[index]} and {name} in {folder} would hold tensor {index}")

    def _tensors_of(self, names: list[str]) -> dict[str, int]:
        by_name = {name: found for name in names if (found := self._named(name))}
        numbers = {name: int(match[1]) for name in names if (match := _INDEX.fullmatch(_SUFFIX.sub("", name)))}
        by_index = {name: [index] for name, index in numbers.items() if index < len(self._graph.tensors)}
        # Models that came from ONNX have numbers for names. The reading that explains more files is then the one.
        is_by_index = len(by_index) > len(by_name) or (self._folder / DUMP.manifest).exists()
        for name in sorted(by_index.keys() & by_name.keys()):
            if by_index[name] != by_name[name] and len(by_index) == len(by_name) and not is_by_index:
                raise InvalidInputError(f"{name} may be tensor {numbers[name]}, or the tensor of that name")
        tensors = by_name | by_index if is_by_index else by_index | by_name
        for name, indices in tensors.items():
            if indices[1:]:
                raise InvalidInputError(f"the name of {name} fits the tensors {indices}; name the file by its index")
        return {name: indices[0] for name, indices in tensors.items()}

    def _named(self, file: str) -> list[int]:
        stem = _SUFFIX.sub("", file)
        return self._by_name.get(file) or self._by_name.get(stem) or self._by_words.get(_words(stem) or "/", [])

    def read(self, index: int, shape: Shape | None = None) -> Array:
        """The shape is the expected one. A flat array, or one that lacks an axis of size 1, is given that shape."""
        tensor = self._graph.tensors[index]
        tensor = tensor if shape is None else replace(tensor, shape=shape, shape_signature=None)
        [[values]] = read_samples([self._folder / self.names[index]], [tensor])
        declared = tensor.declared_shape or ()
        is_reshaped = values.ndim == 1 or values.squeeze().shape == tuple(size for size in declared if size != 1)
        if is_reshaped and -1 not in declared and values.size == np.prod(declared):
            return values.reshape(declared)
        return values


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name).strip("_")
