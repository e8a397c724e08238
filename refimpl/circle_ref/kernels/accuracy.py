"""How far a correct runtime's float result may lie from ours, element by element."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from circle_ref.kernels.operands import Operand
from circle_ref.model.types import Array


@dataclass(frozen=True)
class Trial:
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
    bound: Callable[[Trial], Array] | None


EXACT = Accuracy("exact", None)


def ulps(count: int) -> Accuracy:
    return Accuracy(f"{count} ULP: 2 * {count} * u * |y|", lambda trial: 2 * count * trial.unit * np.abs(trial.result))


ELEMENTWISE = Accuracy("16 * u * max(|y|, 1)", lambda trial: 16 * trial.unit * np.maximum(np.abs(trial.result), 1))


def sum_error(terms: Array | int, magnitude: Array, unit: float) -> Array:
    """The error of a sum in any order. Beyond 256 terms the worst case is too unlikely to be a useful bound."""
    return np.where(np.less_equal(terms, 256), np.add(terms, 2), 16 * np.sqrt(terms)) * unit * magnitude


def rerun_on(trial: Trial, change: Callable[[str, Array], Array]) -> Array:
    """The result before its activation, after changing each float operand."""

    def changed(name: str, operand: Any) -> Any:
        if isinstance(operand, tuple):
            return tuple(changed(name, each) for each in operand)
        if isinstance(operand, Operand):
            return Operand(operand.spec, changed(name, operand.values))
        return operand if operand is None or operand.dtype.kind in "iub" else change(name, operand)

    changes = {name: changed(name, operand) for name, operand in trial.operands.items()}
    if "fused_activation_function" in trial.keywords:
        changes["fused_activation_function"] = "NONE"
    return trial.rerun(**changes)


def _dot_product(trial: Trial) -> Array:
    magnitude = rerun_on(trial, lambda _, operand: np.abs(operand).astype(operand.dtype))
    terms = rerun_on(trial, lambda name, operand: np.full_like(operand, name != "bias"))
    return sum_error(np.abs(terms), np.abs(magnitude), trial.unit)


DOT_PRODUCT = Accuracy(
    "(K + 2) * u * M for a sum of K terms, where M is the same sum of absolute values; 16 * sqrt(K) * u * M above 256",
    _dot_product,
)
