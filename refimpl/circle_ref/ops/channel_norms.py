"""Normalization by the squares of neighbours along the last axis."""

import numpy as np

from circle_ref.dispatch import Accuracy, Array, KernelCall, Node, Quantized, QuantizedOutput, Real, Rule, kernel
from circle_ref.dispatch.accuracy import sum_error, typical_of
from circle_ref.errors import require
from circle_ref.model.types import FLOAT
from circle_ref.quantization import fixed_point
from circle_ref.quantization.activation import Activation, activate
from circle_ref.quantization.requantize import requantize

_LEAST_NORM = float(np.float32(1e-6))


def _squares(x: Array) -> Array:
    require(x.ndim >= 1, "the input must have rank 1 or more")
    return x * x


def _sum_of_squares(x: Array) -> Array:
    return _squares(x).sum(axis=-1, keepdims=True)


def _l2_error(call: KernelCall) -> Array:
    """The root halves the error of the sum. 8 covers the root, which may be an estimate, and the division."""
    size = np.abs(call.result)
    return sum_error(call.result.shape[-1], size, call.unit) / 2 + 8 * call.unit * size


@kernel(
    "L2_NORMALIZATION",
    types=FLOAT,
    accuracy=Accuracy(
        "(K / 2 + 9) * u * |y| for rows of K", _l2_error, typical_of(_l2_error, lambda call: call.result.shape[-1])
    ),
)
def l2_normalization(x: Real, *, fused_activation_function: Activation) -> Real:
    """`x / max(sqrt(sum(x * x)), 1e-6)`, with the sum along the last axis. x has rank 1 or more."""
    return activate(x / np.maximum(np.sqrt(_sum_of_squares(x)), _LEAST_NORM), fused_activation_function)


def _spans_minus_one_to_one(node: Node) -> bool:
    """Whether there is no fused activation, and the output has scale 1/128 and the middle of its type as zero point."""
    output = node.output
    has_fixed_range = (output.scale, output.zero_point) == (1 / 128, output.limits[0] + 128)
    return has_fixed_range and node.options["fused_activation_function"] == "NONE"


@kernel("L2_NORMALIZATION", types={"qi8", "qu8"}, when=_spans_minus_one_to_one)
def l2_normalization_quantized(x: Quantized, *, output: QuantizedOutput, rule: Rule) -> Array:
    """The centered values, requantized by 128 times the fixed-point inverse root of the sum of their squares.

    For uint8 the 128 multiplies the values, and for int8 it joins the multiplier's shift. The output has
    scale 1/128, and its zero point is the middle of its type.
    """
    inverse_norm = fixed_point.inverse_sqrt(_sum_of_squares(x.centered))
    if output.type == "UINT8":
        requantized = requantize(128 * x.centered, inverse_norm, rule)
    else:
        requantized = requantize(x.centered, inverse_norm.shifted(7), rule)
    return output.saturate(requantized + output.zero_point)


def _window_sums(values: Array, radius: int) -> Array:
    """The sum over each element's neighbours. It adds runs of 1, 2, 4... elements, so a wide window is cheap."""
    depth = values.shape[-1]
    radius = min(radius, depth)
    runs = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(radius, radius)])
    width, start, sums = 2 * radius + 1, 0, np.zeros_like(values)
    for length in (2**bit for bit in range(width.bit_length())):
        if width & length:
            sums += runs[..., start : start + depth]
            start += length
        runs = runs[..., :-length] + runs[..., length:]
    return sums


def _local_response_error(call: KernelCall) -> Array:
    """A runtime may slide one running sum along the row, so the roundings of all K channels can reach each window."""
    x, options = call.operands["x"], call.keywords
    base = options["bias"] + options["alpha"] * _window_sums(_squares(x), options["radius"])
    magnitude = abs(options["bias"]) + abs(options["alpha"]) * _sum_of_squares(x)
    base_error = sum_error(2 * x.shape[-1], magnitude, call.unit) / np.abs(base)
    return (abs(options["beta"]) * base_error + 8 * call.unit) * np.abs(call.result)


@kernel(
    "LOCAL_RESPONSE_NORMALIZATION",
    types=FLOAT,
    accuracy=Accuracy(
        "(8 + (2K + 2) * |beta| * M / |B|) * u * |y| for K channels, where B is the base of the power,"
        " and M is the same over all channels and on absolute values",
        _local_response_error,
    ),
    source="LiteRT's optimized kernel",
)
def local_response_normalization(x: Real, *, radius: int, bias: float, alpha: float, beta: float) -> Real:
    """`x / (bias + alpha * s)**beta`, where s at channel c sums the squares of channels c - radius to c + radius.

    Both ends are included, as far as they exist. Channels are the last axis, and alpha is not divided by their count.
    """
    require(radius >= 0, f"radius {radius} must not be negative")
    return x * (bias + alpha * _window_sums(_squares(x), radius)) ** -beta
