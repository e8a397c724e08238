"""StableHLO's sums of products."""

import math

import numpy as np

from circle_ref.dispatch import DOT_PRODUCT, Array, Node, Real, TensorSpec, Weights
from circle_ref.errors import require
from circle_ref.limits import checked_shape
from circle_ref.model.graph import Shape
from circle_ref.model.types import FLOAT, INTEGER
from circle_ref.ops.stablehlo.constraints import (
    TENSOR,
    Vector,
    distinct_axes,
    is_promotable,
    other_axes,
    positive,
    sized,
    sizes_at,
    stablehlo_kernel,
)
from circle_ref.ops.stablehlo.geometry import Windows
from circle_ref.products import matmul

_PRECISION = {"precision_config": "it only allows an accelerator to be less exact"}


def _types_fit(node: Node) -> bool:
    """Whether both sides have one type or only the right one is quantized, and the output has the left one's type or a
    wider one of its kind.
    """
    lhs, rhs = node["lhs"], node["rhs"]
    is_hybrid = lhs.label in FLOAT and rhs.is_encoded
    return (is_hybrid or lhs.label == rhs.label) and is_promotable(lhs, node.output)


def _matmul(lhs: Array, rhs: Array, output: TensorSpec) -> Array:
    """Integers are summed in the output's type, and other numbers in 64 bits."""
    checked_shape((*lhs.shape[:-1], rhs.shape[-1]))
    dtype = output.dtype if output.label in INTEGER else lhs.dtype
    return matmul(lhs.astype(dtype, copy=False), rhs)


@stablehlo_kernel("STABLEHLO_DOT_GENERAL", types=TENSOR, accuracy=DOT_PRODUCT, when=_types_fit, ignores=_PRECISION)
def dot_general(
    lhs: Real,
    rhs: Weights,
    *,
    lhs_batching_dimensions: Vector,
    rhs_batching_dimensions: Vector,
    lhs_contracting_dimensions: Vector,
    rhs_contracting_dimensions: Vector,
    output: TensorSpec,
) -> Array:
    """Sum lhs * rhs over the pairs of contracting axes, separately for each index of the pairs of batching axes.

    Paired axes have equal sizes. The result has the batching axes, then the other axes of lhs, then those of rhs.
    Both sides have one type, or rhs alone is quantized. The output may have a wider type of the same kind.
    """
    lhs, lhs_batch, lhs_free, lhs_summed = _as_matrices(lhs, "lhs", lhs_batching_dimensions, lhs_contracting_dimensions)
    rhs, rhs_batch, rhs_free, rhs_summed = _as_matrices(rhs, "rhs", rhs_batching_dimensions, rhs_contracting_dimensions)
    require(lhs_batch == rhs_batch, f"the batching sizes {list(lhs_batch)} and {list(rhs_batch)} differ")
    require(lhs_summed == rhs_summed, f"the contracting sizes {list(lhs_summed)} and {list(rhs_summed)} differ")
    shape = checked_shape(lhs_batch + lhs_free + rhs_free)
    return output.store(_matmul(lhs, rhs.swapaxes(1, 2), output).reshape(shape))


def _as_matrices(x: Array, side: str, batching: Vector, contracting: Vector) -> tuple[Array, Shape, Shape, Shape]:
    """x as [batch, free, contracting], and the sizes that were merged into each of the three."""
    batching, contracting = batching or (), contracting or ()
    named = distinct_axes(batching + contracting, f"the batching and contracting dimensions of {side}", x.ndim)
    free = other_axes(named, x.ndim)
    sizes = [sizes_at(x.shape, axes) for axes in (batching, free, contracting)]
    matrices = x.transpose(batching + free + contracting).reshape([math.prod(each) for each in sizes])
    return matrices, sizes[0], sizes[1], sizes[2]


@stablehlo_kernel("STABLEHLO_CONVOLUTION", types=TENSOR, accuracy=DOT_PRODUCT, when=_types_fit, ignores=_PRECISION)
def convolution(
    lhs: Real,
    rhs: Weights,
    *,
    window_strides: Vector,
    padding: Vector,
    lhs_dilation: Vector,
    rhs_dilation: Vector,
    window_reversal: Vector,
    input_batch_dimension: int,
    input_feature_dimension: int,
    input_spatial_dimensions: Vector,
    kernel_input_feature_dimension: int,
    kernel_output_feature_dimension: int,
    kernel_spatial_dimensions: Vector,
    output_batch_dimension: int,
    output_feature_dimension: int,
    output_spatial_dimensions: Vector,
    feature_group_count: int,
    batch_group_count: int,
    output: TensorSpec,
) -> Array:
    """The dot product of each window of lhs with the kernel rhs, over any number of spatial axes.

    The `*_dimension(s)` options say which axis of each tensor is which. lhs is spread out by `lhs_dilation` and
    padded with zeros, or cropped by negative padding. The kernel is spread out by `rhs_dilation`, and flipped where
    `window_reversal` is set. A group count splits the input's features or its batch, and the kernel's output features,
    into equal parts that are convolved pair by pair and joined along the output's features.

    `padding` is stored flat, as before and after each axis in turn. Empty window options stand for strides and
    dilations of 1, no padding and no reversal. Types are those of STABLEHLO_DOT_GENERAL.
    """
    require(lhs.ndim == rhs.ndim, f"lhs and rhs must have one rank, not {lhs.ndim} and {rhs.ndim}")
    rank, spatial = lhs.ndim, lhs.ndim - 2
    input_axes = _layout("input", rank, input_spatial_dimensions, input_batch_dimension, input_feature_dimension)
    kernel_axes = _layout(
        "kernel", rank, kernel_spatial_dimensions, kernel_input_feature_dimension, kernel_output_feature_dimension
    )
    output_axes = _layout("output", rank, output_spatial_dimensions, output_batch_dimension, output_feature_dimension)
    x, weights = lhs.transpose(input_axes), rhs.transpose(kernel_axes)
    windows = Windows(
        weights.shape[:spatial],
        positive(window_strides, "window_strides", spatial, default=1),
        positive(rhs_dilation, "rhs_dilation", spatial, default=1),
        positive(lhs_dilation, "lhs_dilation", spatial, default=1),
        sized(padding, "padding", 2 * spatial, default=0),
    )
    reversal = sized(window_reversal, "window_reversal", spatial, default=False)
    weights = np.flip(weights, tuple(np.flatnonzero(reversal)))
    x, weights = _grouped(x, weights, feature_group_count, batch_group_count)
    result = _correlated(x, weights, windows, output)
    return output.store(result.transpose(np.argsort(output_axes)))


def _layout(name: str, rank: int, spatial: Vector, first: int, second: int) -> tuple[int, ...]:
    """The spatial axes, followed by the two others."""
    axes = distinct_axes((*(spatial or ()), first, second), f"the {name} dimensions", rank)
    return sized(axes, f"the {name} dimensions", rank)


def _grouped(x: Array, weights: Array, feature_groups: int, batch_groups: int) -> tuple[Array, Array]:
    """x as [spatial..., group, batch, feature], and the weights as [group, feature, spatial..., output feature]."""
    require(
        min(feature_groups, batch_groups) == 1,
        f"one group count must be 1 and the other positive, not {feature_groups} and {batch_groups}",
    )
    groups = feature_groups * batch_groups
    *image, batch, features = x.shape
    *window, depth, units = weights.shape
    require(features == depth * feature_groups, f"{features} input features are not {feature_groups} times {depth}")
    require(batch % batch_groups == 0, f"a batch of {batch} does not split into {batch_groups} groups")
    require(units % groups == 0, f"{units} output features do not split into {groups} groups")
    if batch_groups > 1:
        x = x.reshape(checked_shape((*image, groups, batch // groups, depth)))
    else:
        x = x.reshape(checked_shape((*image, batch, groups, depth))).swapaxes(-3, -2)
    return x, np.moveaxis(weights.reshape(*window, depth, groups, units // groups), (-2, -3), (0, 1))


def _correlated(x: Array, weights: Array, windows: Windows, output: TensorSpec) -> Array:
    """The result as [spatial..., batch, output feature]."""
    counts = windows.counts(x.shape)
    groups, batch, units = *x.shape[-3:-1], weights.shape[-1]
    shape = checked_shape((*counts, batch, groups * units))
    if 0 in shape:
        return np.zeros(shape)
    patches = windows.base(x, np.zeros((), x.dtype))
    for axis, count in enumerate(counts):
        patches = windows.along(patches, axis, count)
    rows, terms = math.prod(counts) * batch, math.prod(weights.shape[1:-1])
    patches = np.moveaxis(patches, len(counts), 0).reshape(groups, rows, terms)
    return _matmul(patches, weights.reshape(groups, terms, units), output).swapaxes(0, 1).reshape(shape)
