"""What the operators with integer weights share: exact sums of products, a bias, and the way to the output's scale."""

import warnings
from typing import Any, Literal

import numpy as np

from circle_ref.errors import require
from circle_ref.model.types import Array
from circle_ref.quantization.requantize import Multiplier, Scaling, peak_of
from circle_ref.quantization.rounding import round_half_away
from circle_ref.quantization.tensors import Operand, TensorSpec

Rounding = Literal["twice", "wide", "float64"]

_SCALINGS = {"twice": Scaling.rounding_twice, "wide": Scaling.rounding_wide}
_FLOAT32_INTEGERS = 2**24  # float32 holds every integer up to this one.
_BLOCK_ELEMENTS = 2**14  # Rescaling passes over its values many times, so they should stay in the cache.


def centered_factors(x: Operand, weights: Operand, axis: int) -> tuple[Array, Array]:
    """Both operands less their zero points, in the narrowest float type that holds every sum of products exactly.

    `axis` is the one that counts the weights' output channels.
    """

    def prepare() -> Array:
        zero_points = weights.spec.zero_points
        centered = np.moveaxis(weights.values, axis, -1) - zero_points.astype(np.float64)
        greatest_input = max(abs(limit - x.zero_point) for limit in x.spec.limits)
        greatest_sum = greatest_input * np.abs(centered).sum(axis=tuple(range(centered.ndim - 1))).max(initial=1)
        return np.moveaxis(centered.astype(np.float32 if greatest_sum <= _FLOAT32_INTEGERS else np.float64), -1, axis)

    prepared = weights.derived(("centered", x.spec, axis), prepare)
    return centered_as(x, prepared.dtype), prepared


def centered_as(x: Operand, dtype: np.dtype[Any] | type) -> Array:
    centered = x.values.astype(dtype)
    centered -= x.zero_point
    return centered


def has_wide_sums(x: TensorSpec, bias: Operand | None, quantized_bias_type: str) -> bool:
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


def _stored_bias(bias: Operand, product_scales: Array, output: TensorSpec, channels: int) -> Array:
    """The bias as int64, taken to be in the scale of the sums, as every integer runtime takes it.

    Where the scale that the file states would move an output by over half a step, that draws a warning.
    """
    values = channel_values(bias.values, channels).astype(np.int64)
    if bias.spec.is_quantized:
        stated = bias.spec.scales
        moves_output = np.abs(values * (stated - product_scales)) > output.scale / 2
        if np.any(moves_output & (np.abs(stated - product_scales) > 1e-5 * product_scales)):
            warnings.warn(
                f"the scale of bias {bias.spec.tensor.name!r} is not the input's times the weights'. Integer "
                "runtimes ignore it, and so does this result; the arithmetic 'real' applies it",
                stacklevel=1,
            )
    return values.clip(-(2**62), 2**62)  # room to add the sums


class Requantizer:
    """Turns exact sums [..., channels] into stored outputs: add the bias, rescale, clamp, add the zero point.

    The ratio is `x.scale * weights.scale / output.scale`. `rounding` names the rule: that of `rescale`, that of
    `rescale_wide`, or one float64 product with ties away from zero.
    """

    def __init__(
        self,
        x: TensorSpec,
        weights: TensorSpec,
        bias: Operand | None,
        output: TensorSpec,
        *,
        channels: int,
        rounding: Rounding,
        float32_product: bool,
        limits: tuple[int, int],
    ) -> None:
        products = x.scale * weights.scales
        self._bias = _stored_bias(bias, products, output, channels) if bias else np.zeros((), np.int64)
        self._bias_peak = peak_of(self._bias)
        self._ratios = (products.astype(np.float32).astype(np.float64) if float32_product else products) / output.scale
        self._scaling = None if rounding == "float64" else _SCALINGS[rounding](Multiplier.of(self._ratios))
        self._low, self._high = (np.int64(limit - output.zero_point) for limit in limits)
        self._output = output

    def __call__(self, sums: Array) -> Array:
        stored = np.empty(sums.shape, self._output.dtype)
        if stored.size == 0:
            return stored
        peak = self._bias_peak + (_FLOAT32_INTEGERS if sums.dtype == np.float32 else peak_of(sums))
        channels = sums.shape[-1]
        sum_rows, stored_rows = sums.reshape(-1, channels), stored.reshape(-1, channels)
        count = max(_BLOCK_ELEMENTS // channels, 1)
        for start in range(0, len(sum_rows), count):
            block = sum_rows[start : start + count].astype(np.int64)
            block += self._bias
            if self._scaling is None:
                block = round_half_away(block * self._ratios)
            else:
                block = self._scaling.apply(block, peak, clamped_at_zero=bool(self._low >= 0))
            block.clip(self._low, self._high, out=block)
            block += self._output.zero_point
            stored_rows[start : start + count] = block
        return stored
