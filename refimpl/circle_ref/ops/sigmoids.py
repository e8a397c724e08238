"""LOGISTIC and TANH."""

import math
from dataclasses import replace

import numpy as np

from circle_ref.dispatch import ELEMENTWISE, Array, KernelCall, Node, Quantized, QuantizedOutput, Real, kernel
from circle_ref.model.types import FLOAT
from circle_ref.ops.common import approximations
from circle_ref.quantization import fixed_point, transcendental
from circle_ref.quantization.lookup_tables import logistic_int16, look_up, tanh_int16
from circle_ref.quantization.requantize import Multiplier, requantize
from circle_ref.quantization.rounding import shift_rounding


@kernel("LOGISTIC", types=FLOAT, accuracy=ELEMENTWISE.quantized(approximations.SIGMOID))
def logistic(x: Real) -> Real:
    """`1 / (1 + exp(-x))` for each element."""
    return transcendental.logistic(x)


def _tanh_noise(call: KernelCall) -> Array:
    """Near 0, the least precise common form is `2 * logistic(2 * x) - 1`, which errs by about u."""
    return call.unit * (1 + 2 * np.abs(call.result))


@kernel("TANH", types=FLOAT, accuracy=replace(ELEMENTWISE, noise=_tanh_noise).quantized(approximations.SIGMOID))
def tanh(x: Real) -> Real:
    """The hyperbolic tangent of each element."""
    return np.tanh(x)


def _logistic_in_fixed_point(node: Node) -> bool:
    """Whether the arithmetic has `sigmoid = "fixed_point"`, and the output has scale 1/256 and zero point -128."""
    return node.arithmetic.sigmoid == "fixed_point" and (node.output.scale, node.output.zero_point) == (1 / 256, -128)


@kernel("LOGISTIC", types={"qi8"}, when=_logistic_in_fixed_point, source="tflite-micro")
def logistic_fixed_point(x: Quantized, *, output: QuantizedOutput) -> Array:
    """The centered x is requantized to Q4.27. Its `fixed_logistic` is shifted right by 23 bits, with ties away."""
    return output.saturate(shift_rounding(fixed_point.logistic(_as_q4(x), 4), 23) + output.zero_point)


def _tanh_in_fixed_point(node: Node) -> bool:
    """Whether the arithmetic has `sigmoid = "fixed_point"`, and the output has scale 1/128 and zero point 0."""
    return node.arithmetic.sigmoid == "fixed_point" and (node.output.scale, node.output.zero_point) == (1 / 128, 0)


@kernel("TANH", types={"qi8"}, when=_tanh_in_fixed_point, source="tflite-micro")
def tanh_fixed_point(x: Quantized, *, output: QuantizedOutput) -> Array:
    """The centered x is requantized to Q4.27, and `fixed_tanh` of that is shifted right by 24 bits, with ties away."""
    return output.saturate(shift_rounding(fixed_point.tanh(_as_q4(x), 4), 24))


def _as_q4(x: Quantized) -> Array:
    """Values that might not fit, judged by the multiplier's shift alone, become the ends of the range."""
    multiplier = Multiplier.of(x.scale * 2**27)
    radius = max(math.floor(math.ldexp(15, 27 - int(multiplier.shift))), 1)
    return np.where(np.abs(x.centered) < radius, requantize(x.centered, multiplier), np.sign(x.centered) * (2**31 - 1))


@kernel("LOGISTIC", types={"qi8", "qu8"})
def logistic_8_bit(x: Quantized, *, output: QuantizedOutput) -> Array:
    """The `byte_table` of `1 / (1 + exp(-x))`: `round(logistic(x) * (1 / output.scale))`, with each step in float32."""
    return look_up(transcendental.logistic, x, output)


@kernel("TANH", types={"qi8", "qu8"})
def tanh_8_bit(x: Quantized, *, output: QuantizedOutput) -> Array:
    """The `byte_table` of tanh: `round(tanh(x) * (1 / output.scale))`, with each step in float32."""
    return look_up(transcendental.tanh, x, output)


def _gives_q0(node: Node) -> bool:
    """Whether the output has scale 1/32768."""
    return node.output.scale == 2**-15


@kernel("LOGISTIC", types={"qi16"}, when=_gives_q0)
def logistic_16_bit(x: Quantized, *, output: QuantizedOutput) -> Array:
    """Linear interpolation in a table of the logistic function at steps of 1/24. The output has scale 1/32768.

    An input scale whose base-2 logarithm is within 0.001 of -12 counts as exactly 2**-12.
    """
    return output.saturate(logistic_int16(_table_position(x, snaps_to=(2**-12,))))


@kernel("TANH", types={"qi16"}, when=_gives_q0)
def tanh_16_bit(x: Quantized, *, output: QuantizedOutput) -> Array:
    """`2 * logistic(2x) - 1`, from the table of int16 LOGISTIC. The output has scale 1/32768.

    An input scale whose base-2 logarithm is within 0.001 of -12 or -11 counts as exactly that power of two.
    """
    return output.saturate(tanh_int16(_table_position(x, snaps_to=(2**-12, 2**-11))))


def _table_position(x: Quantized, snaps_to: tuple[float, ...]) -> Array:
    """x in units of 1/12288. The factor is cut to 15 bits, and the product is rounded with ties up."""
    scale = next((power for power in snaps_to if abs(math.log2(x.scale / power)) < 0.001), x.scale)
    factor, shift = min(scale * 12288, 2**31), 0
    while factor <= 32767 / 2 and shift < 31:
        factor, shift = factor * 2, shift + 1
    return (x.centered * int(factor) + 2**shift // 2) >> shift
