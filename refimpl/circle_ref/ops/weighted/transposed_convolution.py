"""TRANSPOSE_CONV and CONV_3D_TRANSPOSE."""

from functools import partial

import numpy as np

from circle_ref.dispatch import (
    LUCI,
    Arithmetic,
    Array,
    Ints,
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
from circle_ref.ops.weighted.accuracy import HYBRID_FLOAT_SUM, WEIGHTED
from circle_ref.ops.weighted.forms import biased, is_hybrid
from circle_ref.ops.weighted.integer_convolution import in_luci_scheme, in_tflite_scheme, requantized
from circle_ref.quantization.accumulators import centered_factors
from circle_ref.quantization.activation import Activation
from circle_ref.quantization.hybrid import hybrid_convolution
from circle_ref.shapes import require_rank, require_shape
from circle_ref.windows import Window, scatter


def _is_hybrid(node: Node) -> bool:
    """Whether the arithmetic has `hybrid_kernels = true`, and the weights are int8 with zero points of 0 and one scale,
    or one for each output channel.
    """
    return is_hybrid(node, ("qi8",), 0)


@kernel("TRANSPOSE_CONV", types=FLOAT32, main="x", when=_is_hybrid, rule="hybrid", accuracy=HYBRID_FLOAT_SUM)
def transpose_conv_hybrid(
    output_shape: Ints,
    weights: QuantizedWeights,
    x: Real,
    bias: Weights | None,
    *,
    window: Window,
    fused_activation_function: Activation,
) -> Real:
    """`transpose_conv` with integer weights: each image is first quantized to asymmetric int8."""
    convolve = partial(scatter, window=window, output_shape=output_shape)
    return biased(hybrid_convolution(convolve, x, weights, axis=0, asymmetric=True), bias, fused_activation_function)


@kernel("TRANSPOSE_CONV", types=FLOAT, main="x", accuracy=WEIGHTED)
def transpose_conv(
    output_shape: Ints,
    weights: Weights,
    x: Real,
    bias: Weights | None,
    *,
    window: Window,
    fused_activation_function: Activation,
) -> Real:
    """Each element of x [N, H, W, I] adds its product with weights [O, height, width, I] to a window of the output.

        y[n, h * stride + i - top, w * stride + j - left, o] += x[n, h, w, c] * weights[o, i, j, c]

    `top` and `left` are the padding of a CONV_2D over `output_shape`. That convolution usually has H by W windows,
    but need not: ONE merges a following SLICE into `output_shape`. What falls outside the output is dropped.
    The bias [O] is added everywhere.
    """
    return biased(scatter(x, weights.astype(np.float64), window, output_shape), bias, fused_activation_function)


@kernel("TRANSPOSE_CONV", types={"qu8", "qi16"}, main="x", when=in_luci_scheme, rule="luci", source=LUCI)
@kernel("TRANSPOSE_CONV", types=QUANTIZED, main="x", when=in_tflite_scheme)
def transpose_conv_quantized(
    output_shape: Ints,
    weights: QuantizedWeights,
    x: Quantized,
    bias: Operand | None,
    *,
    output: QuantizedOutput,
    window: Window,
    fused_activation_function: Activation,
    quantized_bias_type: str,
    arithmetic: Arithmetic,
) -> Array:
    """The accumulator is the same sum on centered values, plus the stored bias. The output stage is that of CONV_2D."""
    return requantized(
        "TRANSPOSE_CONV",
        scatter(*centered_factors(x, weights, axis=0), window, output_shape),
        x,
        weights,
        bias,
        output=output,
        activation=fused_activation_function,
        arithmetic=arithmetic,
        quantized_bias_type=quantized_bias_type,
    )


@kernel("CONV_3D_TRANSPOSE", types=FLOAT, main="x", accuracy=WEIGHTED)
def conv_3d_transpose(
    output_shape: Ints,
    weights: Weights,
    x: Real,
    bias: Weights | None,
    *,
    window: Window,
    fused_activation_function: Activation,
) -> Real:
    """TRANSPOSE_CONV with a depth axis and dilation: x is [N, D, H, W, I], the weights [depth, height, width, O, I].

    A CONV_3D over `output_shape` must have D by H by W windows.
    """
    require_rank(weights, "the weights", 5)
    filters = np.moveaxis(weights.astype(np.float64), 3, 0)
    sums = scatter(x, filters, window, output_shape)
    positions = [sweep.positions for sweep in window.sweeps(sums.shape[1:-1], filters.shape[1:-1])]
    require_shape(x, f"for output_shape {list(sums.shape)}, the input", (len(x), *positions, x.shape[-1]))
    return biased(sums, bias, fused_activation_function)
