"""The greater or lesser of two operands, and the positions of the extremes along an axis."""

import numpy as np

from circle_ref.dispatch import Array, Ints, Moved, TensorSpec, kernel
from circle_ref.errors import require
from circle_ref.model.types import BOOL, NUMBER, QUANTIZED, dtype_of
from circle_ref.ops.common.ranking import REPEATS_OUTPUT_TYPE, index_type
from circle_ref.shapes import broadcast_shape, checked_axis, single


@kernel("MAXIMUM", types=NUMBER | QUANTIZED)
def maximum(x: Moved, y: Moved) -> Moved:
    """The greater of each pair of elements, after broadcasting, or NaN if either is NaN."""
    broadcast_shape(x.shape, y.shape)
    return np.maximum(x, y)


@kernel("MINIMUM", types=NUMBER | QUANTIZED)
def minimum(x: Moved, y: Moved) -> Moved:
    """The lesser of each pair of elements, after broadcasting, or NaN if either is NaN."""
    broadcast_shape(x.shape, y.shape)
    return np.minimum(x, y)


def _first_extreme(x: Array, axis: Array, extreme: np.ufunc) -> Array:
    along = checked_axis(int(single(axis, "axis")), x.ndim)
    require(x.shape[along], f"axis {along} of shape {list(x.shape)} has no elements to choose from")
    return np.argmax(x == extreme.reduce(x, along, keepdims=True), along)


@kernel("ARG_MAX", types=NUMBER | QUANTIZED | BOOL, ignores={"output_type": REPEATS_OUTPUT_TYPE})
def arg_max(x: Moved, axis: Ints, *, output_type: str, output: TensorSpec) -> Array:
    """The index of the first greatest element along the axis, as `output_type`.

    NaN is passed over, as in TensorFlow. Where there is nothing else, the index is 0.
    `axis` holds one value, which may count from the back. That axis must not be empty, and vanishes.
    If `output_type` is left unset, the output's own type decides.
    """
    dtype = dtype_of(index_type(output_type, "output_type", output))
    return _first_extreme(x, axis, np.fmax).astype(dtype)


@kernel("ARG_MIN", types=NUMBER | QUANTIZED | BOOL, ignores={"output_type": REPEATS_OUTPUT_TYPE})
def arg_min(x: Moved, axis: Ints, *, output_type: str, output: TensorSpec) -> Array:
    """The index of the first least element along the axis, as `output_type`.

    NaN is passed over, as in TensorFlow. Where there is nothing else, the index is 0.
    `axis` holds one value, which may count from the back. That axis must not be empty, and vanishes.
    If `output_type` is left unset, the output's own type decides.
    """
    dtype = dtype_of(index_type(output_type, "output_type", output))
    return _first_extreme(x, axis, np.fmin).astype(dtype)
