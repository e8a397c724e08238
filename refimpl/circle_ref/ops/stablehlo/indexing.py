"""StableHLO's gather and scatter. Circle stores no batching dimensions for them, so there are none."""

from collections.abc import Iterator, Sequence

import numpy as np

from circle_ref.dispatch import Array, Context, Ints, Moved, Operand, TensorSpec
from circle_ref.errors import require, require_defined
from circle_ref.limits import checked_shape
from circle_ref.model.graph import Shape
from circle_ref.model.types import INTEGER, QUANTIZED
from circle_ref.ops.stablehlo.bodies import Reducer, any_order, at_index, each_of, require_alike, stored_in
from circle_ref.ops.stablehlo.constraints import (
    TENSOR,
    Vector,
    distinct_axes,
    other_axes,
    sized,
    sizes_at,
    sizes_within,
    sorted_axes,
    stablehlo_kernel,
)

_SORTED = {"indices_are_sorted": "it only allows a runtime to take a faster way"}


@stablehlo_kernel("STABLEHLO_GATHER", types=TENSOR, ignores=_SORTED)
def gather(
    x: Moved,
    start_indices: Ints,
    *,
    offset_dims: Vector,
    collapsed_slice_dims: Vector,
    start_index_map: Vector,
    index_vector_dim: int,
    slice_sizes: Vector,
) -> Moved:
    """Cut a block of shape `slice_sizes` out of x for each index vector.

    The vectors run along axis `index_vector_dim` of the indices; if that equals their rank, each element is a vector.
    Entry i of a vector is the block's start along axis `start_index_map[i]`, and other axes start at 0. A start is
    moved as far as needed for the block to lie inside x.

    The block's `collapsed_slice_dims` have size 1 and are dropped. Its other axes become the result's `offset_dims`,
    and the other axes of the indices fill the remaining places in order.
    """
    sizes = sizes_within(slice_sizes, "slice_sizes", x.shape)
    collapsed = sorted_axes(collapsed_slice_dims, "collapsed_slice_dims", x.ndim)
    require(all(sizes[axis] <= 1 for axis in collapsed), f"the collapsed slice_sizes of {list(sizes)} must not pass 1")
    starts = _starts(start_indices, index_vector_dim, start_index_map, "start_index_map", x.ndim)
    starts = np.clip(starts, 0, np.array(x.shape, np.int64) - np.array(sizes, np.int64))
    kept = other_axes(collapsed, x.ndim)
    offset_dims = _window_dims(offset_dims, "offset_dims", len(kept), starts)
    places, is_inside = _places(starts, kept, sizes_at(sizes, kept), offset_dims, x.shape)
    require_defined(is_inside.all(), "a collapsed slice of size 0 starts past the end of its axis")
    return x.ravel()[places]


_OVER_UPDATES = any_order("update_computation_subgraph_index", lambda call: _indices_of(call.operands["operands"]).size)


@stablehlo_kernel(
    "STABLEHLO_SCATTER",
    types=TENSOR | QUANTIZED,
    accuracy=_OVER_UPDATES,
    ignores=_SORTED | {"unique_indices": "it is a promise, which we check"},
)
def scatter(
    *operands: Operand,
    update_window_dims: Vector,
    inserted_window_dims: Vector,
    scatter_dims_to_operand_dims: Vector,
    index_vector_dim: int,
    unique_indices: bool,
    update_computation_subgraph_index: int,
    outputs: tuple[TensorSpec, ...],
    context: Context,
) -> list[Array]:
    """Combine blocks of updates into copies of the inputs: each element becomes body(element, update).

    The operands are N inputs of one shape, the indices, and N updates of one shape. The body is as in STABLEHLO_REDUCE.
    An update goes to the place that STABLEHLO_GATHER would take it from, with `update_window_dims` for `offset_dims`,
    `inserted_window_dims` for `collapsed_slice_dims`, and `scatter_dims_to_operand_dims` for `start_index_map`.
    But starts are not moved: an element whose place is outside the inputs is dropped.

    The specification leaves the order open. We apply updates in row-major order, so those that share a place take
    a counted call each. If `unique_indices` is set and there are any such, the result is undefined.
    """
    count = len(outputs)
    require(len(operands) == 2 * count + 1 > 1, f"{count} outputs need as many inputs and updates, and the indices")
    inputs, updates = operands[:count], operands[count + 1 :]
    require_alike(inputs)
    require_alike(updates)
    have_same_types = [each.spec.type for each in inputs] == [each.spec.type for each in updates]
    require(have_same_types, "each update must have the type of its input")
    shape, update_shape = inputs[0].shape, updates[0].shape

    name = "scatter_dims_to_operand_dims"
    starts = _starts(_indices_of(operands), index_vector_dim, scatter_dims_to_operand_dims, name, len(shape))
    kept = other_axes(sorted_axes(inserted_window_dims, "inserted_window_dims", len(shape)), len(shape))
    window_dims = _window_dims(update_window_dims, "update_window_dims", len(kept), starts)
    batch_shape = sizes_at(update_shape, other_axes(window_dims, len(update_shape)))
    fits = len(update_shape) == len(window_dims) + len(batch_shape) and batch_shape == starts.shape[:-1]
    require(
        fits, f"updates of shape {list(update_shape)} are not a window for each of {list(starts.shape[:-1])} indices"
    )
    window = sizes_within(sizes_at(update_shape, window_dims), "the update window", sizes_at(shape, kept))
    places, is_inside = _places(starts, kept, window, window_dims, shape)

    body = Reducer(context, update_computation_subgraph_index, outputs)
    results = each_of(body.promoted(inputs), np.ndarray.flatten)
    changes, places = at_index(body.promoted(updates), is_inside), places[is_inside]
    require_defined(not unique_indices or np.unique(places).size == places.size, "the indices are not unique")
    for turn in _turns(places):
        combined = body(at_index(results, places[turn]) + at_index(changes, turn), counted=True)
        for result, new in zip(results, combined, strict=True):
            result.values[places[turn]] = new.values
    return stored_in(outputs, each_of(results, lambda values: values.reshape(shape)))


def _indices_of(operands: Sequence[Operand]) -> Array:
    indices = operands[len(operands) // 2]
    require(indices.spec.label in INTEGER, f"the indices must be of an integer type, not {indices.spec.label}")
    # Whatever lies this far out stays outside, and adding an offset to it cannot overflow.
    return np.clip(indices.values.astype(np.float64), -(2.0**53), 2.0**53).astype(np.int64)


def _starts(indices: Array, vector_axis: int, axes: Vector, name: str, rank: int) -> Array:
    """The start of each block along every axis, as [batch..., rank]."""
    require(0 <= vector_axis <= indices.ndim, f"index_vector_dim {vector_axis} must lie between 0 and {indices.ndim}")
    vectors = indices[..., np.newaxis] if vector_axis == indices.ndim else np.moveaxis(indices, vector_axis, -1)
    axes = distinct_axes(sized(axes, name, vectors.shape[-1]), name, rank)
    starts = np.zeros(checked_shape((*vectors.shape[:-1], rank)), np.int64)
    starts[..., list(axes)] = vectors
    return starts


def _window_dims(axes: Vector, name: str, count: int, starts: Array) -> tuple[int, ...]:
    return sorted_axes(sized(axes, name, count), name, starts.ndim - 1 + count)


def _places(
    starts: Array, kept: Sequence[int], window: Shape, window_dims: Sequence[int], shape: Shape
) -> tuple[Array, Array]:
    """For each element of each block: its row-major position in a tensor of this shape, and whether it lies inside.

    A block has the sizes `window` along the tensor's axes `kept`. Those become the axes `window_dims` of the result.
    """
    blocks = checked_shape((*starts.shape[:-1], *window))
    offsets = dict(zip(kept, np.indices(window, sparse=True), strict=True))
    places, is_inside = np.zeros(blocks, np.int64), np.ones(blocks, bool)
    for axis, size in enumerate(shape):
        index: Array = starts[..., axis].reshape(starts.shape[:-1] + (1,) * len(window)) + offsets.get(axis, 0)
        is_inside &= (index >= 0) & (index < size)
        places *= size
        places += index
    trailing = range(starts.ndim - 1, len(blocks))
    return np.moveaxis(places, trailing, window_dims), np.moveaxis(is_inside, trailing, window_dims)


def _turns(places: Array) -> Iterator[Array]:
    """Which updates are the first for their place, which the second, and so on."""
    by_place = np.argsort(places, kind="stable")
    _, next_up, left = np.unique(places[by_place], return_index=True, return_counts=True)
    while next_up.size:
        yield by_place[next_up]
        next_up, left = next_up[left > 1] + 1, left[left > 1] - 1
