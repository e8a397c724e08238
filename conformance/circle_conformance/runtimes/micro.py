"""Another path to this adapter, which users' programs may import."""

from circle_conformance.runtimes.tflite_micro import Micro

__all__ = ["Micro"]
