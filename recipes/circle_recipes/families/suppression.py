"""Non-max suppression."""

from math import inf, nan
from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_ref.errors import InvalidModelError, LimitError, UndefinedResultError
from circle_ref.model.types import Array

V4, V5 = BOTH = ["NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5"]
APART = [[0, 2 * at, 1, 2 * at + 1] for at in range(5)]


def crowd(g: Graph, count: int = 12) -> tuple[Array, Array]:
    """Boxes of which many overlap, and their scores."""
    corners = g.random("f32", (count, 2), (0, 1))
    return np.hstack([corners, corners + g.random("f32", (count, 2), (0.5, 1.5))]), g.random("f32", (count,), (0, 1))


def select(
    g: Graph, op: str, boxes: Any, scores: Any, limit: Any = 6, iou: Any = 0.5, floor: Any = 0, sigma: Any = 0
) -> list[Value]:
    operands = [g.input("f32", values=boxes), g.input("f32", values=scores), g.constant(limit)]
    operands += [g.constant(iou, "f32"), g.constant(floor, "f32")]
    if op == V4:
        return g.ops(op, *operands, out=["i32", "i32"])
    return g.ops(op, *operands, g.constant(sigma, "f32"), out=["i32", "f32", "i32"])


@cases(BOTH, iou=[0, 0.2, 0.5, 1], limit=[3, 14])
def crowded(g: Graph, op: str, iou: float, limit: int) -> list[Value]:
    return select(g, op, *crowd(g), limit, iou, 0.1)


@cases(V5, sigma=[0.1, 0.5], iou=[0.4, 1], floor=[0, 0.3])
def soft(g: Graph, sigma: float, iou: float, floor: float) -> list[Value]:
    return select(g, V5, *crowd(g), 10, iou, floor, sigma)


@cases(V5)
def decay_raises_negative_scores(g: Graph) -> list[Value]:
    boxes, scores = crowd(g)
    return select(g, V5, boxes, scores - 0.7, 10, 0.8, -inf, 0.2)


@cases(V5)
def decay_ends_on_the_threshold(g: Graph) -> list[Value]:
    return select(g, V5, [[0, 0, 1, 2], [0, 0, 1, 1]], [0.9, 0.8], iou=1, sigma=1e-6)


@cases(BOTH)
def flipped_corners(g: Graph, op: str) -> list[Value]:
    boxes, scores = crowd(g)
    boxes[::2], boxes[::3] = boxes[::2, [2, 1, 0, 3]], boxes[::3, [0, 3, 2, 1]]
    return select(g, op, boxes, scores, iou=0.3)


@cases(BOTH, iou={"reached": 0.5, "missed": 0.5 + 2**-24})
def overlap_of_one_half(g: Graph, op: str, iou: float) -> list[Value]:
    return select(g, op, [[0, 0, 1, 2], [0, 0, 1, 1]], [0.9, 0.8], iou=iou)


@cases(BOTH)
def apart_on_both_axes(g: Graph, op: str) -> list[Value]:
    return select(g, op, [[0, 0, 1, 1], [2, 2, 3, 3]], [0.8, 0.9])


@cases(BOTH)
def scores_at_the_threshold(g: Graph, op: str) -> list[Value]:
    return select(g, op, APART, [0.5, 0.75, nan, 0.25, inf], floor=0.5)


@cases(BOTH)
def equal_scores(g: Graph, op: str) -> list[Value]:
    return select(g, op, APART, [0.5] * 5)


@cases(BOTH)
def boxes_without_area(g: Graph, op: str) -> list[Value]:
    return select(g, op, [[0, 0, 1, 1], [0.5, 0, 0.5, 1], [0.5, 0, 0.5, 1]], [0.9, 0.8, 0.7])


@cases(BOTH, count=[0, 3], limit=[0, 2])
def nothing_selected(g: Graph, op: str, count: int, limit: int) -> list[Value]:
    return select(g, op, *crowd(g, count), limit, floor=2 if limit else 0)


@cases(V4)
def limits_at_run_time(g: Graph) -> list[Value]:
    boxes, scores = (g.constant(values, "f32") for values in crowd(g))
    for limit, iou in ((5, 0.3), (2, 0.6)):
        g.call(np.array(limit, np.int32), np.array(iou, np.float32), np.array(0.2, np.float32))
    return g.ops(V4, boxes, scores, g.input("i32"), g.input("f32"), g.input("f32"), out=["i32", "i32"])


@rejects(BOTH, InvalidModelError, "boxes must have shape [5, 4]", change={"boxes": {"boxes": APART[:4]}})
@rejects([V4], InvalidModelError, "scores must have rank 1", change={"scores": {"scores": 1}})
@rejects([V4], InvalidModelError, "must not be negative", change={"negative": {"limit": -1}})
@rejects([V5], UndefinedResultError, "sigma must be 0 or more", change={"sigma": {"sigma": -0.1}})
@rejects(
    [V5], InvalidModelError, "one element", change={f"two_{n}": {n: [1, 1]} for n in ("limit", "iou", "floor", "sigma")}
)
def bad_operand(g: Graph, op: str, change: dict[str, Any]) -> list[Value]:
    return select(g, op, **{"boxes": APART, "scores": [1] * 5, **change})


@rejects(V4, LimitError, "over the limit")
def huge_limit(g: Graph) -> list[Value]:
    boxes, scores, threshold = g.input("f32", (2, 4)), g.input("f32", (2,)), g.constant(0.5, "f32")
    return g.ops(V4, boxes, scores, g.constant(2**40, "i64"), threshold, threshold, out=["i32", "i32"])
