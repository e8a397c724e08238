"""CONV_2D and CONV_3D."""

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
from circle_ref.shapes import require_rank
from circle_ref.windows import Window, correlate


def _is_hybrid(node: Node) -> bool:
    """Whether the arithmetic has `hybrid_kernels = true`, and the weights are int8 or int4 with zero points of 0 and
    one scale, or one for each output channel.
    """
    return is_hybrid(node, ("qi8", "qi4"), 0)


@kernel("CONV_2D", types=FLOAT32, when=_is_hybrid, rule="hybrid", accuracy=HYBRID)
def conv_2d_hybrid(
    x: Real, weights: QuantizedWeights, bias: Weights | None, *, window: Window, fused_activation_function: Activation
) -> Real:
    """`conv_2d` with integer weights: each image is first quantized to int8, and the exact sums are scaled back.

    That quantization is symmetric if there is one group and all the weights' scales are equal, else asymmetric.
    """
    scales, is_grouped = weights.spec.scales, x.shape[3:] != weights.shape[3:]
    asymmetric = is_grouped or (scales.size > 1 and scales.min() != scales.max())
    sums = hybrid_convolution(partial(correlate, window=window), x, weights, axis=0, asymmetric=asymmetric)
    return biased(sums, bias, fused_activation_function)


@kernel("CONV_2D", types=FLOAT, accuracy=WEIGHTED)
def conv_2d(
    x: Real, weights: Weights, bias: Weights | None, *, window: Window, fused_activation_function: Activation
) -> Real:
    """Slide filters [O, height, width, I] over x [N, H, W, I * groups], unflipped, and add a bias [O].

        y[n, h, w, o] = bias[o] + sum of weights[o, i, j, c] * x[n, h * stride + i * dilation - top, ..., g * I + c]

    Filter o belongs to group g = o // (O / groups). SAME pads with zeros, the odd one at the end, for
    ceil(size / stride) outputs along each axis. VALID keeps the windows that lie wholly inside x.
    """
    return biased(correlate(x, weights.astype(np.float64), window), bias, fused_activation_function)


@kernel("CONV_2D", types={"qu8", "qi16"}, when=in_luci_scheme, rule="luci", source=LUCI)
@kernel("CONV_2D", types=QUANTIZED, when=in_tflite_scheme)
def conv_2d_quantized(
    x: Quantized,
    weights: QuantizedWeights,
    bias: Operand | None,
    *,
    output: QuantizedOutput,
    window: Window,
    fused_activation_function: Activation,
    quantized_bias_type: str,
    arithmetic: Arithmetic,
) -> Array:
    """The accumulator is the same sum on centered values, plus the stored bias. Padding adds nothing to it.

    The output stage requantizes it by `x.scale * weights.scale / output.scale` with the rule `double_rounding`, adds
    the output's zero point, and clamps. An int16 input has a 64-bit accumulator and the rule `short_multiplier`,
    unless the bias or `quantized_bias_type` is INT32. ONE's schemes (per-channel uint8, int16 weights) round the
    product of the two scales to float32, and stop at -32767.
    """
    return requantized(
        "CONV_2D",
        correlate(*centered_factors(x, weights, axis=0), window),
        x,
        weights,
        bias,
        output=output,
        activation=fused_activation_function,
        arithmetic=arithmetic,
        quantized_bias_type=quantized_bias_type,
    )


@kernel("CONV_3D", types=FLOAT, accuracy=WEIGHTED)
def conv_3d(
    x: Real, weights: Weights, bias: Weights | None, *, window: Window, fused_activation_function: Activation
) -> Real:
    """CONV_2D with a depth axis: x is [N, D, H, W, I * groups], and the weights are [depth, height, width, I, O]."""
    require_rank(weights, "the weights", 5)
    filters = np.moveaxis(weights.astype(np.float64), -1, 0)
    return biased(correlate(x, filters, window), bias, fused_activation_function)
