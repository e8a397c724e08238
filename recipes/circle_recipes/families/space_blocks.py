"""Operators that trade blocks of the spatial axes for channels or batch items."""

from typing import Any

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.moved_types import HUGE, in_each_type, operand
from circle_recipes.tensor_types import Type
from circle_ref.errors import InvalidModelError, LimitError
from circle_ref.model.graph import Shape


@in_each_type("SPACE_TO_DEPTH")
def typical_space_to_depth(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("SPACE_TO_DEPTH", operand(g, dtype, (1, 2, 4, 1)), out=out, block_size=2)


@cases("SPACE_TO_DEPTH", shape=[(2, 4, 6, 3), (0, 2, 4, 3)], block_size=[1, 2])
@cases("SPACE_TO_DEPTH", shape=[(1, 6, 3, 2)], block_size=[3])
@rejects("SPACE_TO_DEPTH", InvalidModelError, "not a multiple", shape=[(1, 3, 4, 1), (1, 4, 3, 1)], block_size=[2])
@rejects("SPACE_TO_DEPTH", InvalidModelError, "must be positive", shape=[(1, 2, 2, 1)], block_size=[0, -2])
@rejects("SPACE_TO_DEPTH", InvalidModelError, "must have rank 4", shape=[(2, 2, 1)], block_size=[2])
@rejects("SPACE_TO_DEPTH", LimitError, "over the limit", shape=[(1, 0, 0, 1)], block_size=[HUGE])
def into_channels(g: Graph, shape: Shape, block_size: int) -> Value:
    return g.op("SPACE_TO_DEPTH", g.input("i32", shape), block_size=block_size)


@in_each_type("DEPTH_TO_SPACE")
def typical_depth_to_space(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("DEPTH_TO_SPACE", operand(g, dtype, (1, 1, 2, 4)), out=out, block_size=2)


@cases("DEPTH_TO_SPACE", shape=[(2, 3, 2, 12), (0, 2, 3, 4)], block_size=[1, 2])
@cases("DEPTH_TO_SPACE", shape=[(1, 1, 2, 18)], block_size=[3])
@rejects("DEPTH_TO_SPACE", InvalidModelError, "not a multiple", shape=[(1, 1, 1, 6)], block_size=[2, HUGE])
@rejects("DEPTH_TO_SPACE", InvalidModelError, "must be positive", shape=[(1, 1, 1, 4)], block_size=[0, -2])
@rejects("DEPTH_TO_SPACE", InvalidModelError, "must have rank 4", shape=[(1, 1, 4)], block_size=[2])
@rejects("DEPTH_TO_SPACE", LimitError, "over the limit", shape=[(1, 1, 1, 0)], block_size=[HUGE])
def out_of_channels(g: Graph, shape: Shape, block_size: int) -> Value:
    return g.op("DEPTH_TO_SPACE", g.input("i32", shape), block_size=block_size)


@in_each_type("SPACE_TO_BATCH_ND")
def typical_space_to_batch(g: Graph, dtype: Type, out: Type) -> Value:
    x = operand(g, dtype, (1, 2, 3, 1))
    return g.op("SPACE_TO_BATCH_ND", x, g.constant([2, 2]), g.constant([[0, 0], [1, 0]]), out=out)


@in_each_type("BATCH_TO_SPACE_ND")
def typical_batch_to_space(g: Graph, dtype: Type, out: Type) -> Value:
    x = operand(g, dtype, (4, 1, 2, 1))
    return g.op("BATCH_TO_SPACE_ND", x, g.constant([2, 2]), g.constant([[0, 0], [1, 0]]), out=out)


@cases("BATCH_TO_SPACE_ND")
def without_crops(g: Graph) -> Value:
    return g.op("BATCH_TO_SPACE_ND", g.input("f32", (12, 2, 1, 3)), g.constant([2, 3]))


Layout = tuple[Shape, Any, Any]
"""The shape of x, the block shape, and the paddings or crops."""


@cases(
    "SPACE_TO_BATCH_ND",
    layout={
        "unpadded": ((2, 4, 6, 2), [2, 3], [[0, 0], [0, 0]]),
        "padded": ((2, 3, 2, 2), [3, 2], [[1, 2], [3, 1]]),
        "unit_blocks": ((2, 2, 3, 1), [1, 1], [[0, 1], [1, 0]]),
        "one_spatial_axis": ((2, 5, 3), [3], [[1, 0]]),
        "empty": ((0, 2, 2, 3), [2, 2], [[0, 0], [0, 0]]),
        "general_three_spatial_axes": ((2, 2, 3, 3, 1), [2, 3, 2], [[0, 0], [0, 0], [0, 1]]),
        "general_no_channels": ((2, 4), [2], [[1, 1]]),
    },
)
@rejects("SPACE_TO_BATCH_ND", InvalidModelError, "not a multiple", layout={"uneven": ((1, 4, 1), [2], [[1, 0]])})
@rejects("SPACE_TO_BATCH_ND", InvalidModelError, "not be negative", layout={"negative": ((1, 4, 1), [2], [[-2, 0]])})
@rejects("SPACE_TO_BATCH_ND", LimitError, "over the limit", layout={"huge": ((2, 0, 1), [HUGE], [[0, 0]])})
def into_batch(g: Graph, layout: Layout) -> Value:
    shape, blocks, paddings = layout
    return g.op("SPACE_TO_BATCH_ND", g.input("i32", shape), g.constant(blocks), g.constant(paddings))


@cases(
    "BATCH_TO_SPACE_ND",
    layout={
        "uncropped": ((12, 2, 2, 2), [2, 3], [[0, 0], [0, 0]]),
        "cropped": ((12, 2, 3, 2), [3, 2], [[1, 2], [3, 1]]),
        "unit_blocks": ((2, 3, 4, 1), [1, 1], [[0, 1], [1, 0]]),
        "one_spatial_axis": ((6, 2, 3), [3], [[1, 0]]),
        "cropped_away": ((2, 2, 3), [2], [[1, 3]]),
        "general_three_spatial_axes": ((12, 1, 1, 2, 1), [2, 3, 2], [[0, 0], [0, 0], [0, 1]]),
        "general_no_channels": ((4, 3), [2], [[1, 1]]),
    },
)
@rejects("BATCH_TO_SPACE_ND", InvalidModelError, "not a multiple", layout={"uneven": ((3, 2, 1), [2], [[0, 0]])})
@rejects(
    "BATCH_TO_SPACE_ND",
    InvalidModelError,
    "cannot crop",
    layout={
        "too_much": ((2, 2, 1), [2], [[2, 3]]),
        "before": ((2, 2, 1), [2], [[-1, 0]]),
        "after": ((2, 2, 1), [2], [[0, -1]]),
    },
)
@rejects("BATCH_TO_SPACE_ND", LimitError, "over the limit", layout={"huge": ((0, 2, 1), [HUGE], [[0, 0]])})
def out_of_batch(g: Graph, layout: Layout) -> Value:
    shape, blocks, crops = layout
    return g.op("BATCH_TO_SPACE_ND", g.input("i32", shape), g.constant(blocks), g.constant(crops))


BOTH_WAYS = ["SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"]


@cases(BOTH_WAYS, blocks=[(2, 1)])
@rejects(BOTH_WAYS, InvalidModelError, "must be positive", blocks=[(0, 1), (-2, -1)])
@rejects(BOTH_WAYS, InvalidModelError, "must have shape", blocks=[(2,)])
@rejects(BOTH_WAYS, InvalidModelError, "no batch axis", blocks=[(1, 1, 1, 1)])
@rejects(BOTH_WAYS, InvalidModelError, "must have rank 1", blocks={"scalar": 2})
def blocks_as_input(g: Graph, op: str, blocks: Shape) -> Value:
    x = g.input("f32", (2, 3, 2, 2))
    return g.op(op, x, g.input("i32", values=blocks), g.input("i32", values=[[0, 1], [1, 0]]))
