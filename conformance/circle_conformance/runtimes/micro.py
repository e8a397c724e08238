"""tflite-micro, through its Python wheel."""

from collections.abc import Sequence
from pathlib import Path

from tflite_micro.python.tflite_micro.runtime import Interpreter

import circle_ref
from circle_conformance.runtimes.adapter import Runtime
from circle_ref.model.types import Array

# The wheel's default, ten times the file's size, is too little for a small model with large tensors.
_ARENA_BYTES = 2**26


class Micro(Runtime):
    format = "tflite"
    arithmetic = "micro"

    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        self._output_count = len(circle_ref.load(content).outputs)
        self._interpreter = Interpreter.from_bytes(content, arena_size=_ARENA_BYTES + len(content))

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        for position, values in enumerate(inputs):
            self._interpreter.set_input(values.copy(order="C"), position)
        self._interpreter.invoke()
        return [self._interpreter.get_output(position).copy() for position in range(self._output_count)]
