"""The names by which runtimes are chosen."""

_HERE = "circle_conformance.runtimes"

# Name: (where its adapter is, what to install for it).
BUILT_IN = {
    "litert": (f"{_HERE}.litert:LiteRT", "litert"),
    "litert-optimized": (f"{_HERE}.litert:LiteRTOptimized", "litert"),
    "litert-xnnpack": (f"{_HERE}.litert:LiteRTXnnpack", "litert"),
    "litert-equivalent": (f"{_HERE}.equivalent:LiteRTEquivalent", "litert"),
    "tflite": (f"{_HERE}.tflite:TFLite", "tensorflow"),
    "tensorflow": (f"{_HERE}.tensorflow_ops:TensorFlowOps", "tensorflow"),
    "onert": (f"{_HERE}.onert:Onert", "onert"),
    "micro": (f"{_HERE}.micro:Micro", "micro"),
    "jax": (f"{_HERE}.jax:Jax", "jax"),
}
