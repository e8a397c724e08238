"""FULLY_CONNECTED."""

import math

import numpy as np

from circle_ref.dispatch import (
    Accuracy,
    Arithmetic,
    Array,
    KernelCall,
    Node,
    Operand,
    Quantized,
    QuantizedWeights,
    Real,
    TensorSpec,
    Weights,
    kernel,
)
from circle_ref.dispatch.accuracy import rerun_on, sum_error
from circle_ref.errors import require
from circle_ref.model.types import FLOAT, FLOAT32, QUANTIZED
from circle_ref.ops.weighted.accuracy import HYBRID, WEIGHTED, input_noise
from circle_ref.ops.weighted.forms import (
    NARROW_SIGNED,
    biased,
    ends_in_integers,
    is_hybrid,
    is_scaled_along,
    is_symmetric,
)
from circle_ref.products import centered_product, matmul_transposed
from circle_ref.quantization.accumulators import OutputStage, has_wide_accumulator
from circle_ref.quantization.activation import Activation, clamp_range
from circle_ref.quantization.hybrid import hybrid_product, quantize_rows
from circle_ref.quantization.rules import FLOAT64, Rule
from circle_ref.shapes import require_rank


def _rows(x: Array, weights: Array, keep_num_dims: bool) -> tuple[Array, tuple[int, ...]]:
    """The input as a matrix, and the shape of the output."""
    require_rank(weights, "the weights", 2)
    units, depth = weights.shape
    if keep_num_dims or depth == 0:
        require(x.shape[-1:] == (depth,), f"the last size of the input {list(x.shape)} must be {depth}")
        count = math.prod(x.shape[:-1])
    else:
        require(x.size % depth == 0, f"the input {list(x.shape)} cannot be cut into rows of {depth}")
        count = x.size // depth
    return x.reshape(count, depth), (*x.shape[:-1], units) if keep_num_dims else (count, units)


def _is_unshuffled(node: Node) -> bool:
    return node.options["weights_format"] == "DEFAULT"


def _is_hybrid(node: Node) -> bool:
    """Whether the arithmetic has `hybrid_kernels = true`, and the weights are unshuffled int8, int4 or int2 with zero
    points of 0 and one scale, or one for each row.
    """
    return _is_unshuffled(node) and is_hybrid(node, NARROW_SIGNED, 0)


@kernel("FULLY_CONNECTED", types=FLOAT32, when=_is_hybrid, rule="hybrid", accuracy=HYBRID)
def fully_connected_hybrid(
    x: Real,
    weights: QuantizedWeights,
    bias: Weights | None,
    *,
    fused_activation_function: Activation,
    keep_num_dims: bool,
    asymmetric_quantize_inputs: bool,
) -> Real:
    """`fully_connected` with integer weights: each row of x is first quantized to int8."""
    rows, shape = _rows(x, weights.values, keep_num_dims)
    sums = hybrid_product(rows, weights, asymmetric_quantize_inputs)
    return biased(sums, bias, fused_activation_function).reshape(shape)


def _is_blockwise(node: Node) -> bool:
    """Whether the arithmetic has `hybrid_kernels = true`, and the weights are unshuffled blockwise int4."""
    return _is_unshuffled(node) and node["weights"].is_blockwise and node["weights"].type == "INT4"


def _blockwise_error(call: KernelCall) -> Array:
    def magnitude(name: str, values: Array) -> Array:
        return np.full_like(values, 2 * np.abs(values).max(initial=0)) if name == "x" else np.abs(values)

    return sum_error(call.operands["weights"].shape[1], rerun_on(call, magnitude), call.unit)


_BLOCKWISE = Accuracy(
    "(K + 2) * u * M, where M is the result for absolute values with 2 * max|x| for each input,"
    " because the zero point is removed from float sums",
    _blockwise_error,
    input_noise=input_noise,
)


@kernel(
    "FULLY_CONNECTED",
    types=FLOAT32,
    when=_is_blockwise,
    rule="hybrid",
    accuracy=_BLOCKWISE,
    source="LiteRT's optimized kernel",
)
def fully_connected_blockwise(
    x: Real, weights: Weights, bias: Weights | None, *, fused_activation_function: Activation, keep_num_dims: bool
) -> Real:
    """`fully_connected` with blockwise weights: each row of x is first quantized to asymmetric int8."""
    rows, shape = _rows(x, weights, keep_num_dims)
    steps, scales = quantize_rows(rows, asymmetric=True)
    return biased(matmul_transposed(steps, weights) * scales, bias, fused_activation_function).reshape(shape)


@kernel("FULLY_CONNECTED", types=FLOAT, accuracy=WEIGHTED)
def fully_connected(
    x: Real,
    weights: Weights,
    bias: Weights | None,
    *,
    fused_activation_function: Activation,
    keep_num_dims: bool,
    weights_format: str,
) -> Real:
    """`x @ weights.T + bias`, for weights [N, K] and a bias [N]. x is first cut into rows of K, whatever its shape.

    The result is [rows, N]. With `keep_num_dims`, x must be [..., K] and the result is [..., N].
    SHUFFLED16x1FLOAT32 weights are stored as [N / 16, K, 16].
    """
    rows, shape = _rows(x, weights, keep_num_dims)
    require(weights_format != "SHUFFLED4x16INT8", "SHUFFLED4x16INT8 needs uint8 operands and two outputs")
    if weights_format == "SHUFFLED16x1FLOAT32":
        units, depth = weights.shape
        require(units % 16 == 0, f"SHUFFLED16x1FLOAT32 needs a multiple of 16 rows of weights, not {units}")
        weights = weights.reshape(units // 16, depth, 16).swapaxes(1, 2).reshape(units, depth)
    return biased(matmul_transposed(rows, weights), bias, fused_activation_function).reshape(shape)


def _requantized(
    sums: Array,
    x: TensorSpec,
    weights: Operand,
    bias: Operand | None,
    *,
    output: TensorSpec,
    rule: Rule,
    activation: Activation,
    arithmetic: Arithmetic,
) -> Array:
    def prepare() -> OutputStage:
        return OutputStage(
            x,
            weights.spec,
            bias,
            output,
            channels=sums.shape[1],
            rule=rule,
            clamp=clamp_range(output, activation, arithmetic),
        )

    return (bias or weights).derived((output, sums.shape[1]), prepare)(sums)


def _rule(arithmetic: Arithmetic, x: TensorSpec, *, weights_are_plain: bool, wide: bool = False) -> Rule:
    """LiteRT has the rule `float64` for plain weights only. Sparse, shuffled and int16 ones go as in CONV_2D."""
    rule = arithmetic.rule("FULLY_CONNECTED", x.label, wide=wide)
    return rule if weights_are_plain or rule != FLOAT64 else arithmetic.rule("CONV_2D", x.label, wide=wide)


def _in_tflite_scheme(node: Node) -> bool:
    """Whether the weights are unshuffled, with one scale, or with one for each row and zero points of 0; a uint8 input
    has uint8 weights of one scale and a uint8 or int16 output; any other input has an output of its type, and signed
    weights of its type or of at most 8 bits; the output has one scale; any bias is int32 or int64 with zero points of
    0, and the fused activation is a clamp.
    """
    x, weights, output = node["x"], node["weights"], node.output
    if not (_is_unshuffled(node) and ends_in_integers(node) and is_scaled_along(weights, 0) and output.is_per_tensor):
        return False
    if x.label == "qu8":
        return weights.label == "qu8" and weights.is_per_tensor and output.label in ("qu8", "qi16")
    if not (weights.is_per_tensor or is_symmetric(weights)):
        return False
    return output.label == x.label and weights.label in (*NARROW_SIGNED, x.label)


@kernel("FULLY_CONNECTED", types=QUANTIZED, when=_in_tflite_scheme)
def fully_connected_quantized(
    x: Quantized,
    weights: QuantizedWeights,
    bias: Operand | None,
    *,
    output: TensorSpec,
    fused_activation_function: Activation,
    keep_num_dims: bool,
    quantized_bias_type: str,
    arithmetic: Arithmetic,
) -> Array:
    """The accumulator is the same sum on centered values, plus the stored bias.

    The output stage requantizes it by `x.scale * weights.scale / output.scale` with the rule `float64`, adds the
    output's zero point, and clamps. For sparse weights, and under the arithmetics `luci` and `tflite-micro`, the rule
    is that of CONV_2D instead. int16 weights always have the rule `short_multiplier`.
    """
    rows, shape = _rows(x.centered, weights.values, keep_num_dims)
    is_int16 = weights.spec.type == "INT16"
    wide = has_wide_accumulator(x.spec, bias, quantized_bias_type) or is_int16
    rule = _rule(arithmetic, x.spec, weights_are_plain=not is_int16 and weights.spec.tensor.sparsity is None, wide=wide)
    sums = centered_product(rows, weights.values, weights.spec.zero_points)
    return _requantized(
        sums,
        x.spec,
        weights,
        bias,
        output=output,
        rule=rule,
        activation=fused_activation_function,
        arithmetic=arithmetic,
    ).reshape(shape)


def _is_shuffled(node: Node) -> bool:
    """Whether `weights_format` is SHUFFLED4x16INT8, input and weights are uint8 with one scale and zero point 128, the
    output is int16 with one scale, any bias is int32 or int64 with zero points of 0, and the fused activation is a
    clamp.
    """
    x, weights, output = node["x"], node["weights"], node.output
    centered_at_128 = all(
        each.label == "qu8" and each.is_per_tensor and each.zero_point == 128 for each in (x, weights)
    )
    is_int16 = output.label == "qi16" and output.is_per_tensor
    return (
        node.options["weights_format"] == "SHUFFLED4x16INT8" and centered_at_128 and is_int16 and ends_in_integers(node)
    )


@kernel("FULLY_CONNECTED", types={"qu8"}, when=_is_shuffled)
def fully_connected_shuffled(
    x: Quantized,
    weights: QuantizedWeights,
    bias: Operand | None,
    *,
    output: TensorSpec,
    fused_activation_function: Activation,
    keep_num_dims: bool,
    arithmetic: Arithmetic,
) -> tuple[Array, Array]:
    """SHUFFLED4x16INT8: uint8 operands with zero point 128 give int16, with the rule `double_rounding`.

    The weights are stored as [N / 4, K / 16, 4, 16], with their top bits flipped. The second output is a workspace of
    the shape of x, which receives x as [K / 16, rows, 16], with its top bits flipped too.
    """
    rows, shape = _rows(x.values ^ 128, weights.values, keep_num_dims)
    units, depth = weights.shape
    require(units % 4 == 0 and depth % 16 == 0, f"blocks of 4 by 16 do not divide the weights {list(weights.shape)}")
    blocks = weights.values.view(np.int8).reshape(units // 4, depth // 16, 4, 16)
    sums = matmul_transposed(rows.view(np.int8), blocks.swapaxes(1, 2).reshape(units, depth))
    result = _requantized(
        sums,
        x.spec,
        weights,
        bias,
        output=output,
        rule=_rule(arithmetic, x.spec, weights_are_plain=False),
        activation=fused_activation_function,
        arithmetic=arithmetic,
    )
    return result.reshape(shape), rows.reshape(len(rows), depth // 16, 16).swapaxes(0, 1).reshape(x.shape)
