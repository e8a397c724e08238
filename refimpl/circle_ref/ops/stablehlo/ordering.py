"""Elementwise StableHLO operators that compare and choose."""

import numpy as np

from circle_ref.dispatch import Array, Moved, Operand, TensorSpec
from circle_ref.errors import require
from circle_ref.model.types import QUANTIZED, is_float
from circle_ref.ops.stablehlo.constraints import TENSOR, require_elementwise, stablehlo_kernel

_DIRECTIONS = {
    "EQ": np.equal,
    "NE": np.not_equal,
    "GE": np.greater_equal,
    "GT": np.greater,
    "LE": np.less_equal,
    "LT": np.less,
}

# The values of compare_type that fit each of NumPy's kinds.
_COMPARE_TYPES = {
    "b": ("UNSIGNED",),
    "u": ("UNSIGNED",),
    "i": ("SIGNED",),
    "f": ("FLOAT", "FLOAT_TOTAL_ORDER"),
    "c": ("FLOAT",),
}


@stablehlo_kernel("STABLEHLO_COMPARE", types=TENSOR | QUANTIZED)
def compare(x: Operand, y: Operand, *, comparison_direction: str, compare_type: str, output: TensorSpec) -> Array:
    """Whether each element of x is EQ, NE, GE, GT, LE or LT the one of y. Both have one shape and type.

    `compare_type` must fit the type; NOTYPE stands for the usual order. Under FLOAT, NaN is only NE anything.
    FLOAT_TOTAL_ORDER has -NaN < -infinity < -0 < +0 < +infinity < +NaN, and equal means equal bits.
    Complex numbers are ordered by their real parts, and then by their imaginary parts.
    """
    require(x.spec.label == y.spec.label, f"it cannot compare {x.spec.label} with {y.spec.label}")
    left, right = x.dequantized, y.dequantized
    require_elementwise(output, left, right)
    order = compare_type.removeprefix("STABLEHLO_COMPARISON_TYPE_")
    fitting = _COMPARE_TYPES["f" if is_float(left.dtype) else left.dtype.kind]
    require(order in ("NOTYPE", *fitting), f"compare_type must be {' or '.join(fitting)}, not {order}")
    if order == "FLOAT_TOTAL_ORDER":
        left, right = _total_order_key(left), _total_order_key(right)
    holds = _DIRECTIONS[comparison_direction.removeprefix("STABLEHLO_COMPARISON_DIRECTION_")]
    if np.iscomplexobj(left):
        return np.where(left.real == right.real, holds(left.imag, right.imag), holds(left.real, right.real))
    return holds(left, right)


def _total_order_key(x: Array) -> Array:
    """Integers in the same order: a float's bits count up from +0, and down from -0."""
    bits = x.view(f"i{x.itemsize}")
    return np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)


@stablehlo_kernel("STABLEHLO_MAXIMUM", types=TENSOR)
def maximum(x: Moved, y: Moved, *, output: TensorSpec) -> Moved:
    """The greater of each pair of elements. NaN wins, and +0 is greater than -0.

    For booleans this is OR. Complex numbers are ordered by their real parts, and then by their imaginary parts.
    """
    require_elementwise(output, x, y)
    return _greater(x, y)


@stablehlo_kernel("STABLEHLO_MINIMUM", types=TENSOR)
def minimum(x: Moved, y: Moved, *, output: TensorSpec) -> Moved:
    """The lesser of each pair of elements. NaN wins, and -0 is less than +0.

    For booleans this is AND. Complex numbers are ordered by their real parts, and then by their imaginary parts.
    """
    require_elementwise(output, x, y)
    return _lesser(x, y)


@stablehlo_kernel("STABLEHLO_CLAMP", types=TENSOR, main="x")
def clamp(low: Moved, x: Moved, high: Moved, *, output: TensorSpec) -> Moved:
    """minimum(maximum(x, low), high), so `high` wins if the limits cross. Each limit is a scalar or has x's shape."""
    require_elementwise(output, x, *(limit for limit in (low, high) if limit.ndim))
    return _lesser(_greater(x, low), high)


def _greater(x: Array, y: Array) -> Array:
    if is_float(x.dtype):
        return np.where(x == y, np.where(np.signbit(x), y, x), np.maximum(x, y))
    return np.maximum(x, y)


def _lesser(x: Array, y: Array) -> Array:
    return -_greater(-x, -y) if is_float(x.dtype) else np.minimum(x, y)


@stablehlo_kernel("STABLEHLO_SELECT", types=TENSOR, main="on_true")
def select(condition: Array, on_true: Moved, on_false: Moved, *, output: TensorSpec) -> Moved:
    """`on_true` where the condition holds, and `on_false` elsewhere. The condition is a scalar or has their shape."""
    require(condition.dtype == bool, f"the condition must be bool, not {condition.dtype}")
    require_elementwise(output, on_true, on_false, *([condition] if condition.ndim else []))
    return np.where(condition, on_true, on_false)
