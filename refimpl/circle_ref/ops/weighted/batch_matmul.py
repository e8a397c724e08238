"""BATCH_MATMUL."""

import numpy as np

from circle_ref.dispatch import (
    Arithmetic,
    Array,
    Node,
    Operand,
    Quantized,
    QuantizedOutput,
    QuantizedWeights,
    Real,
    TensorSpec,
    Weights,
    kernel,
)
from circle_ref.errors import require
from circle_ref.limits import checked_shape
from circle_ref.model.types import FLOAT, FLOAT32
from circle_ref.ops.weighted.accuracy import HYBRID, WEIGHTED
from circle_ref.ops.weighted.forms import is_hybrid, is_scaled_along, is_symmetric
from circle_ref.products import matmul
from circle_ref.quantization.accumulators import OutputStage
from circle_ref.quantization.hybrid import quantize_rows
from circle_ref.shapes import broadcast_shape


def _oriented(x: Array, y: Array, adjoint_lhs: bool, adjoint_rhs: bool) -> tuple[Array, Array]:
    """The operands as [..., M, K] and [..., K, N]."""
    require(min(x.ndim, y.ndim) >= 2, f"operands {list(x.shape)} and {list(y.shape)} must have at least rank 2")
    x, y = x.mT if adjoint_lhs else x, y.mT if adjoint_rhs else y
    require(x.shape[-1] == y.shape[-2], f"rows of {x.shape[-1]} cannot multiply columns of {y.shape[-2]}")
    checked_shape((*broadcast_shape(x.shape[:-2], y.shape[:-2]), x.shape[-2], y.shape[-1]))
    return x, y


def _product(x: Array, y: Array) -> Array:
    return matmul(x.astype(np.float64, copy=False), y)


def _has_weights_on_the_left(node: Node) -> bool:
    """Whether the left operand is a constant and the right one is not."""
    return node["weights"].is_constant and not node["x"].is_constant


@kernel("BATCH_MATMUL", types=FLOAT, main="x", when=_has_weights_on_the_left, accuracy=WEIGHTED)
def batch_matmul_constant_left(weights: Weights, x: Real, *, adjoint_lhs: bool, adjoint_rhs: bool) -> Real:
    """`batch_matmul` where the left operand holds a model's weights, in any type that weights may have."""
    left, right = _oriented(weights, x, adjoint_lhs, adjoint_rhs)
    return _product(right.mT, left.mT).mT


def _column_axis(node: Node) -> int:
    return -2 if node.options["adjoint_rhs"] else -1


def _is_hybrid(node: Node) -> bool:
    """Whether the arithmetic has `hybrid_kernels = true`, and the weights are int8 with zero points of 0 and one scale,
    or one for each column.
    """
    return is_hybrid(node, ("qi8",), _column_axis(node))


@kernel("BATCH_MATMUL", types=FLOAT32, when=_is_hybrid, rule="hybrid", accuracy=HYBRID)
def batch_matmul_hybrid(
    x: Real, weights: QuantizedWeights, *, adjoint_lhs: bool, adjoint_rhs: bool, asymmetric_quantize_inputs: bool
) -> Real:
    """`batch_matmul` with integer weights: each row of x is first quantized to int8."""
    rows, columns = _oriented(x, weights.values, adjoint_lhs, adjoint_rhs)
    steps, input_scales = quantize_rows(rows, asymmetric_quantize_inputs)
    return _product(steps, columns) * input_scales * weights.spec.scales


@kernel("BATCH_MATMUL", types=FLOAT, accuracy=WEIGHTED)
def batch_matmul(x: Real, weights: Weights, *, adjoint_lhs: bool, adjoint_rhs: bool) -> Real:
    """The matrix products of x [..., M, K] and weights [..., K, N], whose leading axes broadcast.

    `adjoint_lhs` and `adjoint_rhs` first swap the last two axes of their operand. Either operand may be a constant.
    """
    return _product(*_oriented(x, weights, adjoint_lhs, adjoint_rhs))


def _in_tflite_scheme(node: Node) -> bool:
    """Whether both operands are int8 with one scale, or the right one is int8 or of the left one's type, with zero
    points of 0 and one scale or one for each column.
    """
    x, weights = node["x"], node["weights"]
    if x.label == "qi8" and weights.is_per_tensor:
        return weights.label == "qi8"
    return weights.label in ("qi8", x.label) and is_symmetric(weights) and is_scaled_along(weights, _column_axis(node))


@kernel("BATCH_MATMUL", types={"qi8", "qi16"}, when=_in_tflite_scheme)
def batch_matmul_quantized(
    x: Quantized,
    weights: QuantizedWeights,
    *,
    output: QuantizedOutput,
    adjoint_lhs: bool,
    adjoint_rhs: bool,
    arithmetic: Arithmetic,
) -> Array:
    """The accumulator is the same sum on centered values. The output stage is that of CONV_2D, with no bias.

    An int16 input has a 64-bit accumulator, and so the rule `short_multiplier`.
    """
    sums = _product(*_oriented(x.centered, weights.centered, adjoint_lhs, adjoint_rhs))
    output_stage = OutputStage(
        x.spec,
        weights.spec,
        None,
        output,
        channels=sums.shape[-1],
        rule=arithmetic.rule("BATCH_MATMUL", x.spec.label, wide=x.spec.type == "INT16"),
        clamp=output.limits,
    )
    return output_stage(sums)


def _gives_bare_sums(node: Node) -> bool:
    """Whether the right operand is int8, and the output is int32 with no scale, or with zero point 0 and the product of
    the operands' single scales.
    """
    x, weights, output = node["x"], node["weights"], node.output
    if weights.type != "INT8" or output.type != "INT32":
        return False
    if not output.is_quantized:
        return True
    if not (x.is_per_tensor and weights.is_per_tensor and output.is_per_tensor):
        return False
    return output.zero_point == 0 and output.scale == float(np.float32(x.scale * weights.scale))


@kernel("BATCH_MATMUL", types={"i8", "qi8"}, when=_gives_bare_sums)
def batch_matmul_to_int32(
    x: Operand, weights: Operand, *, output: TensorSpec, adjoint_lhs: bool, adjoint_rhs: bool
) -> Array:
    """The exact sums of centered int8 values, for an int32 output with no scale or with the product of the scales."""
    left, right = (each.centered if each.spec.is_quantized else each.values for each in (x, weights))
    return output.saturate(_product(*_oriented(left, right, adjoint_lhs, adjoint_rhs)).astype(np.int64))
