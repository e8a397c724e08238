"""The names by which runtimes are chosen."""

from importlib.metadata import entry_points

from circle_ref import InvalidInputError

ENTRY_POINTS = "circle_conformance.runtimes"
_HERE = "circle_conformance.runtimes"

# Name: (where its adapter is, the extra that installs it).
BUILT_IN = {
    "litert": (f"{_HERE}.litert:LiteRT", "litert"),
    "litert-optimized": (f"{_HERE}.litert:LiteRTOptimized", "litert"),
    "litert-xnnpack": (f"{_HERE}.litert:LiteRTXnnpack", "litert"),
    "litert-equivalent": (f"{_HERE}.equivalent:LiteRTEquivalent", "litert"),
    "tflite": (f"{_HERE}.tflite:TFLite", "tensorflow"),
    "tensorflow": (f"{_HERE}.tensorflow_ops:TensorFlowOps", "tensorflow"),
    "onert": (f"{_HERE}.onert:Onert", "onert"),
    "micro": (f"{_HERE}.micro:Micro", "micro"),
    "jax": (f"{_HERE}.jax:Jax", None),
}


def adapter_named(name: str) -> str:
    """The adapter as "module:Class", for a built-in name, an entry point, or that form itself."""
    if name in BUILT_IN:
        return BUILT_IN[name][0]
    if ":" in name:
        return name
    installed = {entry.name: entry.value for entry in entry_points(group=ENTRY_POINTS)}
    if name not in installed:
        known = ", ".join([*BUILT_IN, *installed])
        raise InvalidInputError(f"there is no runtime {name!r}; give module:Class, file.py:Class or one of {known}")
    return installed[name]


def install_hint(name: str) -> str:
    extra = BUILT_IN[name][1] if name in BUILT_IN else None
    return f"; it comes with circle-ref's extra [{extra}]" if extra else ""
