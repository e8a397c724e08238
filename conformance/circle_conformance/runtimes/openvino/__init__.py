"""OpenVINO's CPU plugin, through its own reader of .tflite files."""

import sys
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from circle_conformance.runtimes.adapter import Runtime
from circle_conformance.runtimes.names import traits_of
from circle_ref.model.types import Array

# Importing OpenVINO sends an event and writes an id to the user's home, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

_SETTINGS = {
    "INFERENCE_NUM_THREADS": 1,
    # By default it computes in bfloat16 where the processor has that type, and quantizes the inputs of dense layers.
    "INFERENCE_PRECISION_HINT": "f32",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
    # Quantized operators run in float32. Its 8-bit kernels saturate pairs of products on processors without VNNI.
    "LP_TRANSFORMS_MODE": False,
}


@cache
def _core() -> Any:
    """Not made on import, so that no thread starts before the process is forked."""
    return openvino.Core()


class OpenVINO(Runtime):
    format, arithmetic, one_step, compare, precision = traits_of("openvino")
    version = metadata.version("openvino")

    def __init__(self, path: Path) -> None:
        self._request = _core().compile_model(_core().read_model(path), "CPU", _SETTINGS).create_infer_request()

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        # Unlike an array, a tensor of another type is refused, and not cast in silence.
        self._request.infer([openvino.Tensor(values.copy(order="C")) for values in inputs])
        return [
            tensor.bytes_data.astype(object) if tensor.element_type == openvino.Type.string else tensor.data.copy()
            for tensor in self._request.output_tensors
        ]


Adapter = OpenVINO
