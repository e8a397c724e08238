"""TensorFlow's own tf.lite, with its reference kernels."""

from typing import Any

import tensorflow as tf

from circle_conformance.runtimes.names import traits_of
from circle_conformance.runtimes.tflite_api import TFLiteInterface


class TFLite(TFLiteInterface):
    format, arithmetic, one_step = traits_of("tflite")

    def interpreter_for(self, content: bytes) -> Any:
        resolver = tf.lite.experimental.OpResolverType.BUILTIN_REF
        return tf.lite.Interpreter(model_content=content, experimental_op_resolver_type=resolver, num_threads=1)


Adapter = TFLite
