"""How far a correct runtime's result may lie from ours, element by element."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from circle_ref.model.types import Array
from circle_ref.quantization.tensors import Operand, TensorSpec

DEVIATIONS = 6
"""The standard deviations of typical error that a bound is taken to span."""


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
    specs: Mapping[str, Any]
    """The operands' tensors, by parameter name."""
    output: TensorSpec


Measure = Callable[[KernelCall], Array]


@dataclass(frozen=True)
class Approximation:
    """The error that a table or a fixed-point function may have before its result is rounded, in LSB."""

    description: str
    steps: Measure | None


@dataclass(frozen=True)
class Accuracy:
    description: str
    """The bound in words, where u is the unit roundoff. It goes into the operator reference."""
    bound: Measure | None
    noise: Measure | None = None
    """The standard deviation of a typical error. Without it, that follows from the bound."""
    approximation: Approximation | None = None
    """What the operator's quantized forms are allowed under any-rounding."""
    quantized_inputs: Callable[[KernelCall], Iterator[tuple[Array, Array]]] | None = None
    """For each way to quantize a float input: the result, and how far inputs that lie on a tie can move it."""
    input_noise: Measure | None = None
    """For a hybrid kernel, the standard deviation of what quantizing its input adds."""
    is_systematic: bool = False
    """Whether all elements can err by the whole bound at once, as with a polynomial, but not with sums."""
    unspecified: Measure | None = None
    """True for the elements of an integer result that a runtime need not write."""

    def quantized(self, approximation: Approximation) -> "Accuracy":
        return replace(self, approximation=approximation)


def is_small(size: int) -> bool:
    """Whether work on this many elements is cheap enough to be done precisely, where an estimate would also do."""
    return size <= 2**20


def one_rounding(call: KernelCall) -> Array:
    """A runtime may fuse the operation with the next. Results of a few bits, such as counters, were not rounded."""
    fractions = np.frexp(np.abs(call.result.flat[:256]))[0]
    is_short = call.unit < 2**-12 and not (fractions * 2**12 % 1).any() and call.result.size <= 256
    return np.abs(call.result) * (0 if is_short else call.unit)


EXACT = Accuracy("exact", None)
ROUNDED_ONCE = Accuracy("exact", None, one_rounding)


def ulps(count: int) -> Accuracy:
    description = f"{count} ULP: 2 * {count} * u * |y|"
    return Accuracy(description, lambda call: 2 * count * call.unit * np.abs(call.result), is_systematic=True)


ELEMENTWISE = Accuracy(
    "16 * u * max(|y|, 1)", lambda call: 16 * call.unit * np.maximum(np.abs(call.result), 1), is_systematic=True
)


def sum_error(terms: Array | int, magnitude: Array, unit: float) -> Array:
    """The error of a sum in any order. Beyond 256 terms the worst case is too unlikely to be a useful bound."""
    return np.where(np.less_equal(terms, 256), np.add(terms, 2), 16 * np.sqrt(terms)) * unit * magnitude


def typical_of(bound: Measure, terms: Callable[[KernelCall], int]) -> Measure:
    """The noise that goes with a bound which follows from sums of K terms. It grows as `sqrt(K / 8)`, not as K."""

    def noise(call: KernelCall) -> Array:
        count = max(terms(call), 8)
        return bound(call) * (math.sqrt(count / 8) / sum_error(count, np.ones(()), 1))

    return noise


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


def _magnitude(call: KernelCall) -> Array:
    return np.abs(rerun_on(call, lambda _, operand: np.abs(operand).astype(operand.dtype, copy=False)))


def _terms(call: KernelCall) -> Array:
    ones = rerun_on(call, lambda name, operand: np.broadcast_to(np.array(name != "bias", operand.dtype), operand.shape))
    return np.abs(ones)


def sum_noise(call: KernelCall, terms: Array | int, magnitude: Measure = _magnitude) -> Array:
    """`u * sqrt((K * y**2 + M**2) / 8)`: the first part is for terms of one sign, the second for terms that cancel."""
    squares, terms = np.square(np.abs(call.result)), np.maximum(terms, 8)
    if is_small(squares.size * int(terms.max(initial=0)) // 16) or not squares.ndim:
        return call.unit * np.sqrt((terms * squares + np.square(magnitude(call))) / 8)
    # Terms of random signs have an M of about sqrt(K) times the typical result.
    squares += squares.mean(axis=-1 if squares.shape[-1] >= 16 else None, keepdims=True)
    squares *= call.unit**2 * terms / 8
    return np.sqrt(squares, out=squares)


DOT_PRODUCT = Accuracy(
    "(K + 2) * u * M for a sum of K terms, where M is the same sum of absolute values; 16 * sqrt(K) * u * M above 256",
    lambda call: sum_error(_terms(call), _magnitude(call), call.unit),
    lambda call: sum_noise(call, _terms(call)),
)
