"""How far a correct runtime's float result may lie from ours, element by element."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from circle_ref.model.types import Array
from circle_ref.quantization.tensors import Operand


@dataclass(frozen=True)
class KernelCall:
    """One call of a kernel, from which the bound on one of its results is derived."""

    operands: Mapping[str, Any]
    """By parameter name, as the kernel received them."""
    keywords: Mapping[str, Any]
    result: Array
    """Widened to 64 bits."""
    position: int
    """Which of the kernel's results this is."""
    unit: float
    """The unit roundoff of the result's type: 2**-24 for float32."""
    rerun: Callable[..., Array]
    """The same result, with some operands or keywords replaced by name."""


@dataclass(frozen=True)
class Accuracy:
    description: str
    """The bound in words, where u is the unit roundoff. It goes into the operator reference."""
    bound: Callable[[KernelCall], Array] | None


EXACT = Accuracy("exact", None)


def ulps(count: int) -> Accuracy:
    return Accuracy(f"{count} ULP: 2 * {count} * u * |y|", lambda call: 2 * count * call.unit * np.abs(call.result))


ELEMENTWISE = Accuracy("16 * u * max(|y|, 1)", lambda call: 16 * call.unit * np.maximum(np.abs(call.result), 1))


def sum_error(terms: Array | int, magnitude: Array, unit: float) -> Array:
    """The error of a sum in any order. Beyond 256 terms the worst case is too unlikely to be a useful bound."""
    return np.where(np.less_equal(terms, 256), np.add(terms, 2), 16 * np.sqrt(terms)) * unit * magnitude


def rerun_on(call: KernelCall, change: Callable[[str, Array], Array]) -> Array:
    """The result before its activation, after changing each float operand."""

    def changed(name: str, operand: Any) -> Any:
        if isinstance(operand, tuple):
            return tuple(changed(name, each) for each in operand)
        if isinstance(operand, Operand):
            return Operand(operand.spec, changed(name, operand.values))
        return operand if operand is None or operand.dtype.kind in "iub" else change(name, operand)

    changes = {name: changed(name, operand) for name, operand in call.operands.items()}
    if "fused_activation_function" in call.keywords:
        changes["fused_activation_function"] = "NONE"
    return call.rerun(**changes)


def _dot_product(call: KernelCall) -> Array:
    magnitude = rerun_on(call, lambda _, operand: np.abs(operand).astype(operand.dtype))
    terms = rerun_on(call, lambda name, operand: np.full_like(operand, name != "bias"))
    return sum_error(np.abs(terms), np.abs(magnitude), call.unit)


DOT_PRODUCT = Accuracy(
    "(K + 2) * u * M for a sum of K terms, where M is the same sum of absolute values; 16 * sqrt(K) * u * M above 256",
    _dot_product,
)
