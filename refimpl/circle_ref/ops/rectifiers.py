"""Activations that are made of straight lines: the RELU family."""

import math
from dataclasses import replace

import numpy as np

from circle_ref.dispatch import (
    LUCI,
    ROUNDED_ONCE,
    Arithmetic,
    Array,
    Node,
    Quantized,
    QuantizedOutput,
    QuantizedWeights,
    Real,
    Rule,
    TensorSpec,
    kernel,
    ulps,
)
from circle_ref.model import Operator
from circle_ref.model.types import FLOAT, QUANTIZED
from circle_ref.ops.common import approximations
from circle_ref.quantization.requantize import Multiplier, requantize
from circle_ref.shapes import broadcast_shape

# TICO writes these. A narrower integer with no scale is more likely to have lost it.
_WIDE_INTEGERS = {"i32", "i64"}


@kernel("RELU", types=FLOAT | _WIDE_INTEGERS)
def relu(x: Real) -> Real:
    """`max(x, 0)`. NaN stays NaN."""
    return np.clip(x, 0, None)


@kernel("RELU6", types=FLOAT | _WIDE_INTEGERS)
def relu6(x: Real) -> Real:
    """`min(max(x, 0), 6)`. NaN stays NaN."""
    return np.clip(x, 0, 6)


@kernel("RELU_N1_TO_1", types=FLOAT)
def relu_n1_to_1(x: Real) -> Real:
    """`min(max(x, -1), 1)`. NaN stays NaN."""
    return np.clip(x, -1, 1)


@kernel("RELU_0_TO_1", types=FLOAT)
def relu_0_to_1(x: Real) -> Real:
    """`min(max(x, 0), 1)`. NaN stays NaN."""
    return np.clip(x, 0, 1)


_RANGES = {"RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1), "RELU_0_TO_1": (0, 1)}


@kernel("RELU", types=QUANTIZED)
@kernel("RELU6", types=QUANTIZED)
@kernel("RELU_N1_TO_1", types=QUANTIZED)
@kernel("RELU_0_TO_1", types=QUANTIZED)
def clamp_quantized(x: Quantized, *, output: QuantizedOutput, operator: Operator, rule: Rule) -> Array:
    """x is requantized by `x.scale / output.scale`, and clamped to the operator's limits as the output stores them."""
    requantized = requantize(x.centered, rule.ratio(x.scale, output.scale), rule)
    return np.clip(output.saturate(requantized + output.zero_point), *output.store(_RANGES[operator.name]))


@kernel("LEAKY_RELU", types=FLOAT, accuracy=ulps(1).quantized(approximations.BYTE_MULTIPLIER))
def leaky_relu(x: Real, *, alpha: float) -> Real:
    """x where it is not negative, and `alpha * x` elsewhere."""
    return np.where(x >= 0, x, alpha * x)


def _has_finite_alpha(node: Node) -> bool:
    """Whether alpha is finite."""
    return math.isfinite(node.options["alpha"])


@kernel("LEAKY_RELU", types=QUANTIZED, when=_has_finite_alpha)
def leaky_relu_quantized(
    x: Quantized, *, output: QuantizedOutput, alpha: float, arithmetic: Arithmetic, rule: Rule
) -> Array:
    """Negative values are requantized by `x.scale * |alpha| / output.scale` and then take alpha's sign.

    The others are requantized by `x.scale / output.scale`. Under `luci` and `xnnpack` the sign comes first, and
    `xnnpack` rounds that second ratio before it multiplies it by alpha.
    """
    sign = -1 if alpha < 0 else 1
    before, after = (1, sign) if arithmetic.leak == "sign_last" else (sign, 1)
    ratio = rule.ratio(x.scale * abs(alpha), output.scale)
    if arithmetic.leak == "ratio_first":
        ratio = rule.ratio(rule.ratio(x.scale, output.scale) * abs(alpha), 1)
    leak = after * requantize(before * x.centered, ratio, rule)
    return _with_leak(x, leak, output, rule)


def _with_leak(x: Quantized, leak: Array, output: TensorSpec, rule: Rule) -> Array:
    kept = requantize(x.centered, rule.ratio(x.scale, output.scale), rule)
    return output.saturate(np.where(x.centered >= 0, kept, leak) + output.zero_point)


@kernel("PRELU", types=FLOAT, accuracy=ROUNDED_ONCE)
def prelu(x: Real, alpha: Real) -> Real:
    """x where it is not negative, and `alpha * x` elsewhere, after broadcasting."""
    broadcast_shape(x.shape, alpha.shape)
    return np.where(x >= 0, x, alpha * x)


def _has_8_bit_alpha(node: Node) -> bool:
    """Whether alpha has one scale, and is uint8 beside a uint8 input and int8 beside any other."""
    return node["alpha"].is_per_tensor and node["alpha"].type == ("UINT8" if node["x"].type == "UINT8" else "INT8")


@kernel("PRELU", types=QUANTIZED, when=_has_8_bit_alpha)
def prelu_quantized(x: Quantized, alpha: QuantizedWeights, *, output: QuantizedOutput, rule: Rule) -> Array:
    """Negative values times the centered alpha are requantized by `x.scale * alpha.scale / output.scale`.

    The others are requantized by `x.scale / output.scale`.
    """
    broadcast_shape(x.shape, alpha.shape)
    leak = requantize(x.centered * alpha.centered, rule.ratio(x.scale * alpha.scale, output.scale), rule)
    return _with_leak(x, leak, output, rule)


def _has_16_bit_alpha(node: Node) -> bool:
    """Whether alpha is int16 with zero points of 0."""
    return node["alpha"].type == "INT16" and not node["alpha"].zero_points.any()


@kernel("PRELU", types={"qi16"}, when=_has_16_bit_alpha, rule="luci", source=LUCI)
def prelu_int16_alpha(x: Quantized, alpha: QuantizedWeights, *, output: QuantizedOutput, rule: Rule) -> Array:
    """The same for ONE's symmetric int16 alpha, which may have a scale for each channel.

    `x.scale * alpha.scale` and `x.scale / output.scale` are rounded to float32.
    """
    broadcast_shape(x.shape, alpha.shape)
    alpha_scales, _ = alpha.spec.affine_map(alpha.shape)
    products = np.asarray(x.scale * alpha_scales, np.float32).astype(np.float64)
    leak = requantize(x.centered * alpha.values, Multiplier.of(products / output.scale), rule)
    return _with_leak(x, leak, output, replace(rule, scales="float32"))
