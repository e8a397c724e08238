"""An adapter for the Python interface that LiteRT and tf.lite share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from circle_conformance.runtimes.adapter import Runtime
from circle_ref.model.types import Array


class TFLiteInterface(Runtime):
    format = "tflite"

    def __init__(self, path: Path) -> None:
        self._interpreter = self.interpreter_for(path.read_bytes())
        self._is_allocated = False

    def interpreter_for(self, content: bytes) -> Any:
        raise NotImplementedError

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        interpreter = self._interpreter
        details = interpreter.get_input_details()
        for detail, values in zip(details, inputs, strict=True):
            if tuple(detail["shape"]) != values.shape:
                interpreter.resize_tensor_input(detail["index"], values.shape)
                self._is_allocated = False
        # Allocating again would reset the variables.
        if not self._is_allocated:
            interpreter.allocate_tensors()
            self._is_allocated = True
        for detail, values in zip(details, inputs, strict=True):
            if values.size:
                interpreter.set_tensor(detail["index"], _for_binding(values))
        interpreter.invoke()
        return [self._output(detail) for detail in interpreter.get_output_details()]

    def _output(self, detail: Mapping[str, Any]) -> Array:
        if 0 in detail["shape"]:  # get_tensor refuses a tensor that has no bytes
            return np.empty(detail["shape"], object if detail["dtype"] is np.bytes_ else detail["dtype"])
        return np.asarray(
            self._interpreter.get_tensor(detail["index"]), object if detail["dtype"] is np.bytes_ else None
        )

    def run_signature(self, key: str, inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        return self._interpreter.get_signature_runner(key)(**inputs)


def _for_binding(values: Array) -> Array:
    """Of a rank-0 array of objects, the binding would copy the bytes of the pointer."""
    if values.dtype == object and values.ndim == 0:
        return np.ndarray((), f"S{len(values.item())}", values.item())
    return values
