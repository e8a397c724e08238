"""tflite-micro, through its Python wheel."""

import math
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from tflite_micro.python.tflite_micro.runtime import Interpreter

import circle_ref
from circle_conformance.runtimes.adapter import Runtime
from circle_conformance.runtimes.names import traits_of
from circle_ref.model.types import Array

# The binding hands these over as raw bytes under another type, or not at all.
_NOT_PASSED = frozenset({"INT2", "INT4", "UINT4", "BFLOAT16", "STRING", "RESOURCE"})


class Micro(Runtime):
    format, arithmetic, one_step, compare, precision = traits_of("tflite-micro")
    version = metadata.version("tflite-micro")

    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        self._model = circle_ref.load(content)
        self._interpreter = Interpreter.from_bytes(content, arena_size=_arena_bytes(self._model) + len(content))

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        for tensor in (*self._model.inputs, *self._model.outputs):
            if tensor.type in _NOT_PASSED:
                raise TypeError(f"the Python binding cannot pass {tensor.type}")
        for position, values in enumerate(inputs):
            self._interpreter.set_input(values.copy(order="C"), position)
        # The binding raises for the general error, and returns any other.
        if status := self._interpreter.invoke():
            raise RuntimeError(f"invoke gave status {status}")
        return [self._interpreter.get_output(position).copy() for position in range(len(self._model.outputs))]


def _arena_bytes(model: circle_ref.Model) -> int:
    """Room for each tensor with an int64 scratch copy. The wheel's default goes by the file's size alone."""
    tensors = [tensor for graph in model.subgraphs for tensor in graph.tensors]
    elements = sum(math.prod(tensor.shape or ()) for tensor in tensors if model.data_of(tensor) is None)
    return 2**18 + 1024 * len(tensors) + 16 * elements


Adapter = Micro
