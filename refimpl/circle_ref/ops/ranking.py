"""Operators that compare values to find their places."""

import numpy as np

from circle_ref.dispatch import Array, Ints, Moved, Real, TensorSpec, kernel
from circle_ref.errors import require
from circle_ref.model.types import ANY, NUMBER, QUANTIZED, is_float
from circle_ref.ops.common.ranking import descending_order, stored_positions
from circle_ref.shapes import require_rank, single


@kernel("TOPK_V2", types=NUMBER | QUANTIZED)
def top_k(x: Moved, k: Ints, *, outputs: tuple[TensorSpec, ...]) -> tuple[Moved, Array]:
    """The k greatest values along the last axis, the greatest first, and their indices.

    Equal values keep their order, and NaN ranks below every number. k lies between 0 and the size of that axis.
    """
    require(x.ndim >= 1, "the input must have at least one axis")
    count, size = int(single(k, "k")), x.shape[-1]
    require(0 <= count <= size, f"k must lie in 0..{size}, but is {count}")
    indices = descending_order(x)[..., :count]
    return np.take_along_axis(x, indices, axis=-1), stored_positions(indices, size, outputs[1])


@kernel("UNIQUE", types=ANY)
def unique(x: Moved, *, idx_out_type: str, outputs: tuple[TensorSpec, ...]) -> tuple[Moved, Array]:
    """The distinct values of a vector in the order of their first appearance, and each element's index among them.

    -0 equals 0, and NaN equals nothing. The indices have the type `idx_out_type`.
    """
    require_rank(x, "the input", 1)
    require(outputs[1].type == idx_out_type, f"the indices must be {idx_out_type}, not {outputs[1].type}")
    comparable = x.astype(np.float64) if is_float(x.dtype) else x
    _, first_of_group, group = np.unique(comparable, return_index=True, return_inverse=True, equal_nan=False)
    firsts, indices = np.unique(first_of_group[group], return_inverse=True)
    return x[firsts], stored_positions(indices, len(x), outputs[1])


@kernel("BUCKETIZE", types=NUMBER)
def bucketize(x: Real, *, boundaries: tuple[float, ...] | None) -> Array:
    """For each element, the number of `boundaries` that are at or below it, as INT32. NaN falls in the last bucket.

    The boundaries must not decrease. They are float32, and an integer is rounded to float32 to be compared with them.
    """
    edges = np.array(boundaries or (), np.float64)
    require(np.array_equal(edges, np.sort(edges)), "the boundaries must be in ascending order, without NaN")
    comparable = x if is_float(x.dtype) else x.astype(np.float32)
    return np.asarray(np.searchsorted(edges, comparable, side="right"), np.int32)
