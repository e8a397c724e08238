"""What the operators with integer weights share: exact sums of products, a bias, and the way to the output's scale."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from circle_ref.arithmetic import Arithmetic
from circle_ref.errors import require
from circle_ref.kernels.operands import Operand, Spec
from circle_ref.model.types import Array
from circle_ref.numerics.activation import Activation, clamp_range
from circle_ref.numerics.rescaling import Multiplier, rescale, rescale_wide
from circle_ref.numerics.rounding import round_half_away

_BLOCK_ELEMENTS = 2**15  # Rescaling passes over its values many times, so they should stay in the cache.


def centered_factors(x: Operand, weights: Operand, axis: int) -> tuple[Array, Array]:
    """Both operands less their zero points, in the narrowest float type that holds every sum of products exactly.

    `axis` is the one that counts the weights' output channels.
    """

    def prepare() -> Array:
        zero_points = weights.spec.zero_points
        centered = np.moveaxis(weights.values, axis, -1) - zero_points.astype(np.float64)
        greatest_input = max(abs(limit - x.zero_point) for limit in x.spec.limits)
        greatest_sum = greatest_input * np.abs(centered).sum(axis=tuple(range(centered.ndim - 1))).max(initial=1)
        return np.moveaxis(centered.astype(np.float32 if greatest_sum <= 2**24 else np.float64), -1, axis)

    prepared = weights.derived(("centered", x.spec, axis), prepare)
    return centered_as(x, prepared.dtype), prepared


def centered_as(x: Operand, dtype: np.dtype[Any] | type) -> Array:
    centered = x.values.astype(dtype)
    centered -= x.zero_point
    return centered


def scale_ratios(x: Spec, weights: Spec, output: Spec, *, float32_product: bool) -> Array:
    """`x.scale * weights.scale / output.scale` for each scale of the weights."""
    products = x.scale * weights.scales
    return (products.astype(np.float32).astype(np.float64) if float32_product else products) / output.scale


def has_wide_sums(x: Spec, bias: Operand | None, quantized_bias_type: str) -> bool:
    """Whether sums have 64 bits: they do for an int16 input, unless the bias or the option says INT32."""
    if x.type != "INT16":
        return False
    if quantized_bias_type == "FLOAT32":  # the option's default, which means that it is not set
        return bias is None or bias.spec.type == "INT64"
    require(quantized_bias_type in ("INT32", "INT64"), f"quantized_bias_type cannot be {quantized_bias_type}")
    if bias is not None:
        require(bias.spec.type == quantized_bias_type, f"the bias is {bias.spec.type}, not {quantized_bias_type}")
    return quantized_bias_type == "INT64"


def channel_values(bias: Array, channels: int) -> Array:
    require(bias.size == channels, f"the bias has {bias.size} values for {channels} channels")
    return bias.reshape(-1)


def stored_bias(bias: Operand | None, x: Spec, weights: Spec, output: Spec, channels: int) -> Array:
    """The bias as int64, taken to be in the scale of the sums, as every integer runtime takes it.

    Where the scale that the file states would move an output by over half a step, that draws a warning.
    """
    if bias is None:
        return np.zeros(channels, np.int64)

    def prepare() -> Array:
        values = channel_values(bias.values, channels).astype(np.int64)
        if bias.spec.is_quantized:
            stated, assumed = bias.spec.scales, x.scale * weights.scales
            moves_output = np.abs(values * (stated - assumed)) > output.scale / 2
            if np.any(moves_output & ~np.isclose(stated, assumed, rtol=1e-5, atol=0)):
                warnings.warn(
                    f"the scale of bias {bias.spec.tensor.name!r} is not the input's times the weights'. Integer "
                    "runtimes ignore it, and so does this result; the arithmetic 'real' applies it",
                    stacklevel=1,
                )
        return values.clip(-(2**62), 2**62)  # room to add the sums

    return bias.derived(("bias", x, weights, output), prepare)


class Requantizer:
    """Turns sums [..., channels] into stored outputs: add the bias, rescale, add the zero point, clamp."""

    def __init__(self, rescaled: Callable[[Array], Array], output: Spec, limits: tuple[int, int]) -> None:
        self._rescaled = rescaled
        self._output = output
        self._low, self._high = (np.int64(limit - output.zero_point) for limit in limits)

    @classmethod
    def fixed_point(
        cls, ratios: Array, output: Spec, activation: Activation, arithmetic: Arithmetic, *, wide: bool
    ) -> "Requantizer":
        multiplier, rule = Multiplier.of(ratios), rescale_wide if wide else rescale
        return cls(lambda sums: rule(sums, multiplier), output, clamp_range(output, activation, arithmetic))

    @classmethod
    def in_float64(cls, ratios: Array, output: Spec, activation: Activation, arithmetic: Arithmetic) -> "Requantizer":
        return cls(lambda sums: round_half_away(sums * ratios), output, clamp_range(output, activation, arithmetic))

    def __call__(self, sums: Array, bias: Array | int = 0) -> Array:
        stored = np.empty(sums.shape, self._output.dtype)
        if stored.size == 0:
            return stored
        channels = sums.shape[-1]
        sum_rows, stored_rows = sums.reshape(-1, channels), stored.reshape(-1, channels)
        count = max(_BLOCK_ELEMENTS // channels, 1)
        for start in range(0, len(sum_rows), count):
            block = sum_rows[start : start + count].astype(np.int64)
            block += bias
            block = self._rescaled(block)
            block.clip(self._low, self._high, out=block)
            block += self._output.zero_point
            stored_rows[start : start + count] = block
        return stored
