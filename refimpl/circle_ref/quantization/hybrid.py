"""Hybrid arithmetic: a float input meets integer weights, and is quantized to int8 row by row as the model runs.

The steps that decide an integer are float32. A row that holds an infinity or a NaN has no scale, and becomes NaN.
"""

import math
from collections.abc import Callable

import numpy as np

from circle_ref.errors import require
from circle_ref.fast import single_rows
from circle_ref.fast.twins import quicker
from circle_ref.model.types import Array
from circle_ref.products import centered_product
from circle_ref.quantization.accumulators import centered_weights
from circle_ref.quantization.rounding import round_half_away
from circle_ref.quantization.tensors import Operand
from circle_ref.shapes import require_rank


@quicker(single_rows.quantized_row)
def quantize_rows(x: Array, asymmetric: bool) -> tuple[Array, Array]:
    """For x [..., K], the int8 values less their zero point [..., K], and the scales [..., 1] as float64."""
    x = x.astype(np.float32)
    least, greatest = x.min(axis=-1, keepdims=True, initial=0), x.max(axis=-1, keepdims=True, initial=0)
    with np.errstate(all="ignore"):
        steps, scales = _asymmetric(x, least, greatest) if asymmetric else _symmetric(x, np.maximum(-least, greatest))
    return np.where(np.isnan(steps), 0, steps).astype(np.int16), scales.astype(np.float64)


def _symmetric(x: Array, peak: Array) -> tuple[Array, Array]:
    """The greatest magnitude becomes 127."""
    return np.clip(round_half_away(x * (127 / peak)), -127, 127), peak / 127


def _asymmetric(x: Array, least: Array, greatest: Array) -> tuple[Array, Array]:
    """The range, which holds 0, spans -128 to 127. The zero point is measured from the end that is nearer to 0."""
    step = (greatest - least).astype(np.float64) / 255
    below, above = -least / step, greatest / step
    zero_point = round_half_away(np.where(128 + below < 127 + above, below - 128, 127 - above))
    scale = step.astype(np.float32)
    return np.clip(round_half_away(x * (1 / scale)), -128 - zero_point, 127 - zero_point), scale


def hybrid_product(x: Array, weights: Operand, asymmetric: bool) -> Array:
    """`x @ weights.T` in float64, for x [..., K] and weights [N, K] with one scale, or one for each row."""
    scale, _ = weights.spec.affine_map(weights.shape)
    require(scale.size == 1 or scale.shape == (len(weights.values), 1), "hybrid weights need a scale for each row")
    steps, scales = quantize_rows(x, asymmetric)
    return centered_product(steps, weights.values, weights.spec.zero_points) * scales * scale.ravel()


def hybrid_convolution(
    convolve: Callable[[Array, Array], Array], x: Array, weights: Operand, *, axis: int, asymmetric: bool
) -> Array:
    """`convolve(x, weights)` in float64, where each image of x is one row. `axis` counts the output channels."""
    require_rank(x, "the input", 4)
    require_rank(weights.values, "the weights", 4)
    steps, input_scales = quantize_rows(x.reshape(len(x), math.prod(x.shape[1:])), asymmetric)
    filters = centered_weights(weights, axis, greatest_input=255)
    sums = convolve(steps.reshape(x.shape).astype(filters.dtype, copy=False), filters).astype(np.float64)
    sums *= input_scales.reshape(-1, 1, 1, 1) * weights.spec.scales
    return sums
