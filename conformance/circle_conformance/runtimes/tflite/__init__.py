"""TensorFlow's own tf.lite, with its reference kernels."""

from dataclasses import replace
from typing import Any

import tensorflow as tf

import circle_ref
from circle_conformance.runtimes.names import traits_of
from circle_conformance.runtimes.tflite_api import TFLiteInterface
from circle_ref.inner import to_bytes
from circle_ref.model import OperatorCode

# fmt: off
# The reference resolver of tf.lite registers no more than this, although its kernels have most of the later features.
_HIGHEST = {
    "ABS": 3, "ADD": 5, "ARG_MAX": 2, "ARG_MIN": 2, "DEPTHWISE_CONV_2D": 6, "DEPTH_TO_SPACE": 1, "FULLY_CONNECTED": 14,
    "GELU": 2, "MUL": 7, "SOFTMAX": 3, "STRIDED_SLICE": 4, "TILE": 2, "TRANSPOSE": 8, "UNIDIRECTIONAL_SEQUENCE_LSTM": 3,
}
# fmt: on


def _with_registered_versions(content: bytes) -> bytes:
    """Without this, the kernels for those features could not be tested at all."""

    def lowered(code: OperatorCode) -> OperatorCode:
        return replace(code, version=min(code.version, _HIGHEST.get(code.name, code.version)))

    model = circle_ref.load(content)
    graphs = tuple(
        replace(graph, operators=tuple(replace(each, code=lowered(each.code)) for each in graph.operators))
        for graph in model.subgraphs
    )
    codes = tuple(map(lowered, model.operator_codes))
    is_same = codes == model.operator_codes
    return content if is_same else to_bytes(replace(model, subgraphs=graphs, operator_codes=codes), "tflite")


class TFLite(TFLiteInterface):
    format, arithmetic, one_step, compare, precision = traits_of("tflite")
    version = tf.__version__

    def interpreter_for(self, content: bytes) -> Any:
        resolver = tf.lite.experimental.OpResolverType.BUILTIN_REF
        return tf.lite.Interpreter(
            model_content=_with_registered_versions(content), experimental_op_resolver_type=resolver, num_threads=1
        )


Adapter = TFLite
