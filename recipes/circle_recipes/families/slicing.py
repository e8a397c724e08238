"""Operators that read, replace or reverse a window of a tensor."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.moved_types import HUGE, WITH_PACKED, in_each_type, operand
from circle_recipes.tensor_types import Type
from circle_ref.errors import InvalidModelError, UndefinedResultError
from circle_ref.model.graph import Shape


@in_each_type("SLICE", WITH_PACKED)
def typical_slice(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("SLICE", operand(g, dtype, (3, 5)), g.constant([1, 1]), g.constant([-1, 3]), out=out)


@cases("SLICE", begin=[(0, 0), (1, 2), (2, 3)], size=[(-1, -1), (1, 2), (0, 1)])
@cases("SLICE", begin=[(3, 5)], size=[(-1, 0)])
@rejects("SLICE", UndefinedResultError, "leave an axis", begin=[(0, 3)], size=[(1, 3), (1, -2), (4, 1)])
@rejects("SLICE", UndefinedResultError, "leave an axis", begin=[(-1, 0), (4, 0)], size=[(-1, 1)])
@rejects("SLICE", InvalidModelError, "begin must have shape", begin=[(0,)], size=[(1, 1)])
@rejects("SLICE", InvalidModelError, "size must have shape", begin=[(0, 0)], size=[(1,)])
def window(g: Graph, begin: Shape, size: Shape) -> Value:
    return g.op("SLICE", g.input("f32", (3, 5)), g.constant(begin), g.constant(size))


@cases("SLICE", rank=[0, 1, 4, 5, 6], index_type=["i32", "i64"])
def window_as_input(g: Graph, rank: int, index_type: str) -> Value:
    shape, begin, size = (3, 2, 4, 5, 2, 3)[:rank], (1, 0, 2, 1, 1, 0)[:rank], (2, -1, -1, 3, 1, 2)[:rank]
    return g.op("SLICE", g.input("f32", shape), g.input(index_type, values=begin), g.input(index_type, values=size))


@in_each_type("STRIDED_SLICE")
def typical_strided_slice(g: Graph, dtype: Type, out: Type) -> Value:
    bounds = g.constant([0, 4]), g.constant([3, 0]), g.constant([2, -1])
    return g.op("STRIDED_SLICE", operand(g, dtype, (3, 5)), *bounds, out=out)


def sliced_vector(g: Graph, begin: int, end: int, stride: int, **options: Any) -> Value:
    x = g.input("i32", values=range(10, 17))
    return g.op("STRIDED_SLICE", x, g.constant([begin]), g.constant([end]), g.constant([stride]), **options)


@cases("STRIDED_SLICE", begin=[-9, -2, 0, 7], end=[-8, -1, 3, 9], stride=[2, -2])
@cases("STRIDED_SLICE", begin=[3], end=[3], stride=[1, -1])
@cases("STRIDED_SLICE", begin=[1], end=[HUGE], stride=[1, 100])
@rejects("STRIDED_SLICE", InvalidModelError, "must not be 0", begin=[0], end=[3], stride=[0])
def bounds(g: Graph, begin: int, end: int, stride: int) -> Value:
    return sliced_vector(g, begin, end, stride)


@cases("STRIDED_SLICE", begin_mask=[0, 1], end_mask=[0, 1], stride=[1, -1, -3])
def open_bounds(g: Graph, begin_mask: int, end_mask: int, stride: int) -> Value:
    begin, end = (2, 5) if stride > 0 else (5, 2)
    return sliced_vector(g, begin, end, stride, begin_mask=begin_mask, end_mask=end_mask)


@cases("STRIDED_SLICE", index=[-7, -1, 0, 6], stride=[1], begin_mask=[0])
@cases("STRIDED_SLICE", index=[3], stride=[2], begin_mask=[0, 1])
@rejects("STRIDED_SLICE", UndefinedResultError, "out of range", index=[-8, 7], stride=[1], begin_mask=[0])
@rejects("STRIDED_SLICE", InvalidModelError, "must be positive", index=[3], stride=[-1], begin_mask=[0])
def shrunk(g: Graph, index: int, stride: int, begin_mask: int) -> Value:
    return sliced_vector(g, index, 0, stride, shrink_axis_mask=1, begin_mask=begin_mask)


@cases("STRIDED_SLICE", begin=[2, -5], distance=[0, 3, 5, -2], stride=[1, 2])
@cases("STRIDED_SLICE", begin=[4], distance=[-3, -4, -5], stride=[-1])
@rejects("STRIDED_SLICE", UndefinedResultError, "leaves an axis", begin=[2], distance=[6], stride=[1])
@rejects("STRIDED_SLICE", UndefinedResultError, "leaves an axis", begin=[4], distance=[-6], stride=[-1])
def offset(g: Graph, begin: int, distance: int, stride: int) -> Value:
    return sliced_vector(g, begin, distance, stride, offset=True)


@cases("STRIDED_SLICE")
def offset_on_each_axis(g: Graph) -> Value:
    operands = g.input("f32", (4, 5, 6)), g.input("i32", values=[1, 2, 3]), g.constant([2, 1, 3]), g.constant([1, 1, 2])
    return g.op("STRIDED_SLICE", *operands, offset=True, begin_mask=1, shrink_axis_mask=2)


@cases("STRIDED_SLICE")
def offset_after_ellipsis(g: Graph) -> Value:
    operands = g.input("f32", (2, 7)), g.constant([0, 2]), g.constant([2, 4]), g.constant([1, 1])
    return g.op("STRIDED_SLICE", *operands, offset=True, ellipsis_mask=1)


@cases("STRIDED_SLICE")
def ellipsis_for_no_axis(g: Graph) -> Value:
    """x[..., 1:3] of a vector."""
    operands = g.input("f32", (5,)), g.constant([0, 1]), g.constant([0, 3]), g.constant([1, 1])
    return g.op("STRIDED_SLICE", *operands, ellipsis_mask=1)


@cases(
    "STRIDED_SLICE",
    masks={
        "none": {},
        "open_bounds": {"begin_mask": 0b101, "end_mask": 0b010},
        "shrink_two": {"shrink_axis_mask": 0b101},
        "ellipsis_first": {"ellipsis_mask": 0b001},
        "ellipsis_inside": {"ellipsis_mask": 0b010},
        "ellipsis_last": {"ellipsis_mask": 0b100},
        "ellipsis_shifts_masks": {"ellipsis_mask": 0b001, "begin_mask": 0b010, "shrink_axis_mask": 0b100},
        "new_axis_first": {"new_axis_mask": 0b001},
        "new_axes_only": {"new_axis_mask": 0b111},
        "new_axis_shifts_masks": {"new_axis_mask": 0b001, "end_mask": 0b010, "shrink_axis_mask": 0b100},
        "new_axis_after_ellipsis": {"ellipsis_mask": 0b001, "new_axis_mask": 0b100},
        "new_axis_before_ellipsis": {"ellipsis_mask": 0b010, "new_axis_mask": 0b001},
        "ellipsis_beats_new_axis": {"ellipsis_mask": 0b010, "new_axis_mask": 0b010},
        "new_axis_beats_shrink": {"new_axis_mask": 0b010, "shrink_axis_mask": 0b010},
        "bits_without_entry": {"begin_mask": -8, "end_mask": -8, "shrink_axis_mask": 0b1000},
    },
)
@rejects("STRIDED_SLICE", InvalidModelError, "more than one entry", masks={"two_ellipses": {"ellipsis_mask": 0b101}})
def masked(g: Graph, masks: dict[str, Any]) -> Value:
    x = g.input("i32", (2, 3, 4, 5))
    return g.op("STRIDED_SLICE", x, g.constant([1, 1, 2]), g.constant([2, 2, 4]), g.constant([1, 1, 1]), **masks)


@cases("STRIDED_SLICE", shape=[(), (0, 3), (3, 4), (2, 3, 2, 4, 3), (2, 3, 2, 3, 2, 4)], index_type=["i32"])
@cases("STRIDED_SLICE", shape=[(3, 4)], index_type=["i64"])
def bounds_as_input(g: Graph, shape: Shape, index_type: str) -> Value:
    vectors = [1, 0, -1, 0, 0, 1], [2, 3, 0, 4, -1, 4], [1, 2, -1, 2, 1, 1]
    x = g.input("f32", shape)
    return g.op("STRIDED_SLICE", x, *(g.input(index_type, values=each[: len(shape)]) for each in vectors))


@rejects("STRIDED_SLICE", InvalidModelError, "begin must have rank 1", shapes={"scalars": [(), (), ()]})
@rejects("STRIDED_SLICE", InvalidModelError, "end must have shape", shapes={"short_end": [(2,), (1,), (2,)]})
@rejects("STRIDED_SLICE", InvalidModelError, "strides must have shape", shapes={"short_strides": [(2,), (2,), (1,)]})
@rejects("STRIDED_SLICE", InvalidModelError, "indexes 3 axes", shapes={"too_long": [(3,), (3,), (3,)]})
def misfit_vectors(g: Graph, shapes: list[Shape]) -> Value:
    return g.op("STRIDED_SLICE", g.input("f32", (3, 4)), *(g.constant(np.ones(shape)) for shape in shapes))


@in_each_type("DYNAMIC_UPDATE_SLICE", WITH_PACKED)
def typical_update(g: Graph, dtype: Type, out: Type) -> Value:
    x, update = operand(g, dtype, (3, 4)), operand(g, dtype, (1, 2))
    return g.op("DYNAMIC_UPDATE_SLICE", x, update, g.constant([1, 2]), out=out)


@cases("DYNAMIC_UPDATE_SLICE", start=[(0, 0), (1, 2), (2, 3), (-1, 1), (HUGE, -HUGE)], index_type=["i32", "i64"])
@rejects("DYNAMIC_UPDATE_SLICE", InvalidModelError, "start must have shape", start=[(0,)], index_type=["i32"])
def clamped_start(g: Graph, start: Shape, index_type: str) -> Value:
    x, update = g.input("i32", (3, 5)), g.input("i32", (2, 3), (100, 200))
    return g.op("DYNAMIC_UPDATE_SLICE", x, update, g.input(index_type, values=start))


@cases("DYNAMIC_UPDATE_SLICE", shape=[(2, 3)], update=[(2, 3), (0, 2)])
@cases("DYNAMIC_UPDATE_SLICE", shape=[()], update=[()])
@cases("DYNAMIC_UPDATE_SLICE", shape=[(2, 1, 3, 2, 4)], update=[(1, 1, 2, 2, 2)])
@rejects("DYNAMIC_UPDATE_SLICE", InvalidModelError, "does not fit", shape=[(2, 3)], update=[(1, 4)])
@rejects("DYNAMIC_UPDATE_SLICE", InvalidModelError, "update must have rank 2", shape=[(2, 3)], update=[(2,)])
def update_shape(g: Graph, shape: Shape, update: Shape) -> list[Value]:
    x = g.input("f32", shape)
    return [g.op("DYNAMIC_UPDATE_SLICE", x, g.input("f32", update), g.constant([1] * len(shape))), x]


@in_each_type("REVERSE_V2")
def typical_reverse(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("REVERSE_V2", operand(g, dtype, (2, 3)), g.constant([1]), out=out)


@cases("REVERSE_V2", axes=[(0,), (1,), (-1,), (1, 0), (0, 2), (-3, 1, 2)])
@rejects("REVERSE_V2", InvalidModelError, "repeat an axis", axes=[(2, -1)])
@rejects("REVERSE_V2", InvalidModelError, "out of range", axes=[(3,), (-4,)])
@rejects("REVERSE_V2", InvalidModelError, "must have rank 1", axes={"scalar": 0})
def reversed_axes(g: Graph, axes: Shape) -> Value:
    return g.op("REVERSE_V2", g.input("f32", (2, 3, 4)), g.constant(axes))


@cases("REVERSE_V2", shape=[(), (3,)])
def no_axes(g: Graph, shape: Shape) -> Value:
    # LiteRT refuses this type. With others it reads an axis that was never set.
    return g.op("REVERSE_V2", g.input("c128", shape), g.constant([]))


@cases("REVERSE_V2", shape=[(5,), (0, 3), (2, 1, 2, 1, 2, 3)])
def axes_as_input(g: Graph, shape: Shape) -> Value:
    return g.op("REVERSE_V2", g.input("f32", shape), g.input("i32", values=[-1]))


@in_each_type("REVERSE_SEQUENCE")
def typical_reverse_sequence(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("REVERSE_SEQUENCE", operand(g, dtype, (2, 4)), g.constant([4, 3]), out=out, seq_dim=1)


@cases("REVERSE_SEQUENCE", batch_dim=[0], seq_dim=[1, 2, -1])
@cases("REVERSE_SEQUENCE", batch_dim=[1], seq_dim=[0, 2])
@cases("REVERSE_SEQUENCE", batch_dim=[2], seq_dim=[0, 1])
@rejects("REVERSE_SEQUENCE", InvalidModelError, "are both axis", batch_dim=[1], seq_dim=[1, -2])
@rejects("REVERSE_SEQUENCE", InvalidModelError, "out of range", batch_dim=[0], seq_dim=[3])
def sequence_axes(g: Graph, batch_dim: int, seq_dim: int) -> Value:
    shape = (3, 4, 5)
    lengths = g.constant([3, 2, 0, 1, 3][: shape[batch_dim]])
    return g.op("REVERSE_SEQUENCE", g.input("i32", shape), lengths, batch_dim=batch_dim, seq_dim=seq_dim)


@cases("REVERSE_SEQUENCE", lengths=[(0, 1), (4, 2)], index_type=["i32", "i64"])
@rejects("REVERSE_SEQUENCE", UndefinedResultError, "from 0 to 4", lengths=[(5, 1), (1, -1)], index_type=["i32"])
@rejects("REVERSE_SEQUENCE", InvalidModelError, "must have shape", lengths=[(1,)], index_type=["i32"])
def lengths_as_input(g: Graph, lengths: Shape, index_type: str) -> Value:
    return g.op("REVERSE_SEQUENCE", g.input("f32", (2, 4, 3)), g.input(index_type, values=lengths), seq_dim=1)


@cases("REVERSE_V2")
def empty_inner_axis(g: Graph) -> Value:
    return g.op("REVERSE_V2", g.input("f32", (3, 0)), g.constant([0]))


@cases("STRIDED_SLICE")
def offset_beside_a_new_axis(g: Graph) -> Value:
    """The new axis has size 1, whatever its entry says."""
    bounds = [g.constant(each) for each in ([1, 0], [3, 2], [1, 1])]
    return g.op("STRIDED_SLICE", g.input("f32", (5,)), *bounds, new_axis_mask=2, offset=True)


@cases("STRIDED_SLICE")
def offset_given_at_run_time(g: Graph) -> Value:
    x, distance = g.input("f32", (5,)), g.input("i32", values=[3])
    return g.op("STRIDED_SLICE", x, g.constant([1]), distance, g.constant([1]), offset=True)


@cases("STRIDED_SLICE")
def last_index_after_inner_ellipsis(g: Graph) -> Value:
    """x[0:2, ..., 4], where only the last axis is that long."""
    operands = g.input("i32", (2, 3, 4, 5)), g.constant([0, 0, 4]), g.constant([2, 0, 5]), g.constant([1, 1, 1])
    return g.op("STRIDED_SLICE", *operands, ellipsis_mask=0b010, shrink_axis_mask=0b100)


@cases("STRIDED_SLICE")
def last_index_after_ellipsis_of_one_axis(g: Graph) -> Value:
    """x[0:2, ..., 4] of rank 3, where only the last axis is that long."""
    operands = g.input("i32", (2, 3, 5)), g.constant([0, 0, 4]), g.constant([2, 0, 5]), g.constant([1, 1, 1])
    return g.op("STRIDED_SLICE", *operands, ellipsis_mask=0b010, shrink_axis_mask=0b100)
