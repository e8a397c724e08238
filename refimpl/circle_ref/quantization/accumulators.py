"""What the operators with integer weights share: an exact accumulator, and the output stage that follows it."""

import warnings
from typing import Any

import numpy as np

from circle_ref.errors import require
from circle_ref.fast import products as fast_products
from circle_ref.fast import requantize as fast_requantize
from circle_ref.fast.twins import quicker
from circle_ref.model.types import Array
from circle_ref.quantization.requantize import Multiplier, multiplied
from circle_ref.quantization.rules import Rule
from circle_ref.quantization.tensors import Operand, TensorSpec


def centered_factors(x: Operand, weights: Operand, axis: int) -> tuple[Array, Array]:
    """Both operands less their zero points, in a type that sums their products exactly."""
    filters = centered_weights(weights, axis, x.spec.greatest_centered)
    inputs = x.values.astype(filters.dtype)
    inputs -= x.zero_point
    return inputs, filters


def centered_weights(weights: Operand, axis: int, greatest_input: int) -> Array:
    """The weights of `centered_factors`. `axis` is the one that counts their output channels."""

    def prepare() -> Array:
        centered = np.moveaxis(weights.values, axis, -1) - weights.spec.zero_points
        return np.moveaxis(_in_accumulator_type(centered, greatest_input), -1, axis)

    return weights.derived(("centered", axis, greatest_input), prepare)


@quicker(fast_products.as_exact_floats)
def _in_accumulator_type(weights: Array, _greatest_input: int) -> Array:
    return weights.astype(np.int64)


@quicker(fast_requantize.output_stage)
def _output_stage(
    sums: Array,
    bias: Array,
    multiplier: Multiplier,
    rule: Rule,
    zero_point: int,
    clamp: tuple[int, int],
    dtype: np.dtype[Any],
) -> Array:
    accumulator = sums.astype(np.int64) + bias
    return np.clip(multiplied(accumulator, multiplier, rule) + zero_point, *clamp).astype(dtype)


class OutputStage:
    """From sums of products [..., channels] to stored values: add the bias, requantize, add the zero point, clamp.

    The ratio is `x.scale * weights.scale / output.scale`, in the precision that the rule gives.
    """

    def __init__(
        self,
        x: TensorSpec,
        weights: TensorSpec,
        bias: Operand | None,
        output: TensorSpec,
        *,
        channels: int,
        rule: Rule,
        clamp: tuple[int, int],
    ) -> None:
        products = x.scale * weights.scales
        stored_bias = _stored_bias(bias, products, output, channels) if bias else np.zeros((), np.int64)
        multiplier = Multiplier.of(rule.ratio(products, output.scale)).for_rule(rule)
        self._settings = stored_bias, multiplier, rule, output.zero_point, clamp, output.dtype

    def __call__(self, sums: Array) -> Array:
        return _output_stage(sums, *self._settings)


def has_wide_accumulator(x: TensorSpec, bias: Operand | None, quantized_bias_type: str) -> bool:
    """Whether the accumulator has 64 bits: it has for an int16 input, unless the bias or the option is INT32."""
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
    """The bias as int64, taken to be in the accumulator's scale, as every integer runtime takes it.

    Where the scale that the file states would move an output by over half an LSB, that draws a warning.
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
    return values.clip(-(2**62), 2**62)  # room to add the products
