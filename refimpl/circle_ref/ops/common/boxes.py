"""Overlap of boxes, and non-max suppression. Every step is in float32, because it decides which boxes are kept."""

import heapq

import numpy as np

from circle_ref.limits import checked_loop, checked_shape
from circle_ref.model.types import Array


def overlaps(box: Array, others: Array) -> Array:
    """Intersection over union with each of the others, or 0 where either has no area.

    A box is [y, x] of one corner and [y, x] of the opposite one, in any order.
    """
    (low, high), (lows, highs) = _extent(box), _extent(others)
    area, areas = _area(low, high), _area(lows, highs)
    common = _area(np.maximum(low, lows), np.minimum(high, highs))
    return np.where((area > 0) & (areas > 0), common / (area + areas - common), np.float32(0))


def _extent(boxes: Array) -> tuple[Array, Array]:
    return np.minimum(boxes[..., :2], boxes[..., 2:]), np.maximum(boxes[..., :2], boxes[..., 2:])


def _area(low: Array, high: Array) -> Array:
    return np.maximum(high - low, 0).prod(axis=-1)


def suppress(
    boxes: Array, scores: Array, limit: int, iou_threshold: float, score_threshold: float, sigma: float = 0
) -> dict[int, float]:
    """The final score of each selected box, by its index and in the order of selection.

    The candidates are the boxes that score above `score_threshold`. The best one, or the first of equals, is compared
    with the boxes selected since its last turn. It is dropped if an overlap reaches `iou_threshold`. Otherwise its
    score decays, and it is selected if that changed nothing, or else waits for another turn.
    """
    boxes, scores = boxes.astype(np.float32), scores.astype(np.float32)
    waiting = sorted((-scores[index], index, 0) for index in np.flatnonzero(scores > score_threshold).tolist())
    selected: dict[int, float] = {}
    while waiting and len(selected) < limit:
        checked_loop(1)
        checked_shape((len(selected), 4))
        negated_score, index, compared = heapq.heappop(waiting)
        iou = overlaps(boxes[index], boxes[list(selected)[compared:]])
        if (iou >= iou_threshold).any():
            continue
        score = _decayed(-negated_score, iou, sigma)
        if score == -negated_score:
            selected[index] = float(score)
        elif score > score_threshold:
            heapq.heappush(waiting, (-score, index, len(selected)))
    return selected


def _decayed(score: np.float32, iou: Array, sigma: float) -> np.float32:
    """The score times exp(-iou**2 / (2 * sigma)) for each overlap, the latest first. Sigma 0 means no decay."""
    if sigma == 0:
        return score
    exponents = np.float32(-0.5 / sigma) * iou * iou
    factors = np.exp(exponents[::-1], dtype=np.float64)
    return np.cumprod(np.append(score, factors).astype(np.float32))[-1]
