"""ELU, GELU and HARD_SWISH."""

import math

import numpy as np

from circle_ref.dispatch import ELEMENTWISE, Array, Node, Quantized, QuantizedOutput, Real, kernel
from circle_ref.model.types import FLOAT, QUANTIZED
from circle_ref.ops.common import approximations
from circle_ref.quantization import fixed_point, transcendental
from circle_ref.quantization.lookup_tables import look_up
from circle_ref.quantization.requantize import Multiplier
from circle_ref.quantization.rounding import shift_rounding


@kernel("ELU", types=FLOAT, accuracy=ELEMENTWISE)
def elu(x: Real) -> Real:
    """x where it is not negative, and `exp(x) - 1` elsewhere."""
    return np.where(x < 0, transcendental.expm1(x), x)


@kernel("ELU", types={"qi8"})
def elu_quantized(x: Quantized, *, output: QuantizedOutput) -> Array:
    """A table of `round(elu(x) * (1 / output.scale))`, with each step in float32."""
    return look_up(elu, x, output)


@kernel("GELU", types=FLOAT, accuracy=ELEMENTWISE.quantized(approximations.TABLE))
def gelu(x: Real, *, approximate: bool) -> Real:
    """`x * (1 + erf(x / sqrt(2))) / 2`. If approximate, `tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))` replaces erf."""
    if approximate:
        return 0.5 * x * (1 + transcendental.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * transcendental.erfc(x * -math.sqrt(0.5))


@kernel("GELU", types=QUANTIZED)
def gelu_quantized(x: Quantized, *, output: QuantizedOutput, approximate: bool) -> Array:
    """A table that is built in float32: an entry for each 8-bit value, or 513 to interpolate between for int16.

    Each step is rounded correctly. A C library's erfc and tanh are not, so a runtime's int16 entry can be 1 LSB off.
    """
    return look_up(lambda real: gelu(real, approximate=approximate), x, output)


@kernel("HARD_SWISH", types=FLOAT, accuracy=ELEMENTWISE.quantized(approximations.GATE))
def hard_swish(x: Real) -> Real:
    """`x * clamp(x + 3, 0, 6) / 6` for each element."""
    return x * np.clip(x + 3, 0, 6) / 6


def _output_is_coarser(node: Node) -> bool:
    """Whether x's scale is less than 128 times the output's."""
    return node["x"].scale / 128 < node.output.scale


def _short_multiplier(ratio: float) -> tuple[Array, int]:
    """The mantissa in 16 bits and the shift of a ratio that was formed in float32."""
    mantissa, shift, _ = Multiplier.of(np.float32(ratio))
    return fixed_point.saturate(shift_rounding(mantissa, 16), 16), int(shift)


@kernel("HARD_SWISH", types={"qi8", "qu8"}, when=_output_is_coarser)
def hard_swish_quantized(x: Quantized, *, output: QuantizedOutput) -> Array:
    """In 16 bits, on `128 * x`: the gate `(clamp(x / 3, -1, 1) + 1) / 2` in Q0, times x in the output's scale.

    That product is cut toward zero, and then shifted with ties away.
    """
    fine, fine_scale = x.centered * 128, x.scale / 128
    mantissa, shift = _short_multiplier(fine_scale / (3 / 32768))
    # The last doubling comes after the multiplication, so that only it can saturate a value that matters.
    third = fixed_point.multiply(fixed_point.shift_left(fine, max(shift - 1, 0), 16), mantissa, 16)
    third = fixed_point.shift_left(third, 1, 16) if shift > 0 else shift_rounding(third, -shift)
    gate = (third + 2**15) >> 1

    mantissa, shift = _short_multiplier(fine_scale / output.scale)
    product = gate * fixed_point.multiply(fine, mantissa, 16)
    cut = np.sign(product) * (np.abs(product) >> 15)
    return output.saturate(shift_rounding(cut, -shift) + output.zero_point)
