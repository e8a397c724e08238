"""DEPTHWISE_CONV_2D."""

from functools import partial

import numpy as np

from circle_ref.dispatch import (
    LUCI,
    Arithmetic,
    Array,
    Node,
    Operand,
    Quantized,
    QuantizedOutput,
    QuantizedWeights,
    Real,
    Weights,
    kernel,
)
from circle_ref.model.types import FLOAT, FLOAT32, QUANTIZED
from circle_ref.ops.weighted.accuracy import HYBRID, WEIGHTED
from circle_ref.ops.weighted.forms import biased, is_hybrid
from circle_ref.ops.weighted.integer_convolution import in_luci_scheme, in_tflite_scheme, requantized
from circle_ref.quantization.accumulators import centered_factors
from circle_ref.quantization.activation import Activation
from circle_ref.quantization.hybrid import hybrid_convolution
from circle_ref.windows import Window, correlate_depthwise


def _is_hybrid(node: Node) -> bool:
    """Whether the arithmetic has `hybrid_kernels = true`, and the weights are int8 with zero points of 0 and one scale,
    or one for each output channel.
    """
    return is_hybrid(node, ("qi8",), 3)


@kernel("DEPTHWISE_CONV_2D", types=FLOAT32, when=_is_hybrid, rule="hybrid", accuracy=HYBRID)
def depthwise_conv_2d_hybrid(
    x: Real, weights: QuantizedWeights, bias: Weights | None, *, window: Window, fused_activation_function: Activation
) -> Real:
    """`depthwise_conv_2d` with integer weights: each image is first quantized to asymmetric int8."""
    sums = hybrid_convolution(partial(correlate_depthwise, window=window), x, weights, axis=3, asymmetric=True)
    return biased(sums, bias, fused_activation_function)


@kernel(
    "DEPTHWISE_CONV_2D",
    types=FLOAT,
    accuracy=WEIGHTED,
    ignores={"depth_multiplier": "the shapes tell it, and the schema calls the option redundant"},
)
def depthwise_conv_2d(
    x: Real, weights: Weights, bias: Weights | None, *, window: Window, fused_activation_function: Activation
) -> Real:
    """Filter each channel of x [N, H, W, C] on its own, with weights [1, height, width, C * M] and a bias [C * M].

    Output channel o sees input channel o // M. The window moves as in CONV_2D.
    """
    return biased(correlate_depthwise(x, weights.astype(np.float64), window), bias, fused_activation_function)


@kernel("DEPTHWISE_CONV_2D", types={"qu8", "qi16"}, when=in_luci_scheme, rule="luci", source=LUCI)
@kernel("DEPTHWISE_CONV_2D", types=QUANTIZED, when=in_tflite_scheme)
def depthwise_conv_2d_quantized(
    x: Quantized,
    weights: QuantizedWeights,
    bias: Operand | None,
    *,
    output: QuantizedOutput,
    window: Window,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
) -> Array:
    """The accumulator is the same sum on centered values, plus the stored bias. Padding adds nothing to it.

    The output stage is that of CONV_2D, with the weights' scales along their last axis.
    """
    return requantized(
        "DEPTHWISE_CONV_2D",
        correlate_depthwise(*centered_factors(x, weights, axis=3), window),
        x,
        weights,
        bias,
        output=output,
        activation=fused_activation_function,
        arithmetic=arithmetic,
    )
