"""Another path to this adapter, which users' programs may import."""

from circle_conformance.runtimes.tensorflow import TensorFlowOps

__all__ = ["TensorFlowOps"]
