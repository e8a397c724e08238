"""LiteRT, with each of its three sets of kernels."""

from importlib import metadata
from typing import Any

from ai_edge_litert.interpreter import Interpreter, OpResolverType

from circle_conformance.runtimes.names import traits_of
from circle_conformance.runtimes.tflite_api import TFLiteInterface


class LiteRT(TFLiteInterface):
    format, arithmetic, one_step, compare, precision = traits_of("litert")
    version = metadata.version("ai-edge-litert")
    resolver = OpResolverType.BUILTIN_REF

    def interpreter_for(self, content: bytes) -> Any:
        return Interpreter(model_content=content, experimental_op_resolver_type=self.resolver, num_threads=1)


class LiteRTOptimized(LiteRT):
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    format, arithmetic, one_step, compare, precision = traits_of("litert-optimized")


class LiteRTXnnpack(LiteRT):
    resolver = OpResolverType.BUILTIN
    format, arithmetic, one_step, compare, precision = traits_of("litert-xnnpack")


Adapter = LiteRT
