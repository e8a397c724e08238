"""What ADD, SUB, MUL and DIV share."""

import numpy as np

from circle_ref.dispatch import Accuracy, Array, KernelCall, Node
from circle_ref.dispatch.accuracy import one_rounding
from circle_ref.quantization.activation import is_clamp

_GREATEST_ZERO_POINT = 256
"""Real files have zero points just outside their type. Farther ones would overflow 32 bits."""


def has_integer_rule(node: Node) -> bool:
    """Whether the operands' zero points lie within ±256, and the fused activation is a clamp."""
    zero_points_fit = all(abs(node[name].zero_point) <= _GREATEST_ZERO_POINT for name in "xy")
    return zero_points_fit and is_clamp(node.options.get("fused_activation_function", "NONE"))


def _one_operation(call: KernelCall) -> Array:
    """IEEE 754 fixes a real result. A complex product may be off by sqrt(5) * u, and our rounding adds one u."""
    if call.keywords["fused_activation_function"] == "TANH":
        return np.full(call.result.shape, 16 * call.unit)
    return np.abs(call.result) * (4 * call.unit if np.iscomplexobj(call.result) else 0)


def _typical_operation(call: KernelCall) -> Array:
    is_plain = call.keywords["fused_activation_function"] != "TANH" and not np.iscomplexobj(call.result)
    return one_rounding(call) if is_plain else _one_operation(call) / 4


ONE_OPERATION = Accuracy(
    "exact; 4 * u * |y| for complex numbers; 16 * u with a fused TANH", _one_operation, _typical_operation
)
QUOTIENT = Accuracy(
    "3 ULP: 2 * 3 * u * |y|, as a runtime may multiply by a reciprocal; 16 * u with a fused TANH",
    lambda call: np.maximum(_one_operation(call), 6 * call.unit * np.abs(call.result)),
)
