"""Non-max suppression: of boxes that overlap, keep the one with the best score."""

import numpy as np

from circle_ref.dispatch import Accuracy, Array, Ints, Real, kernel
from circle_ref.errors import require, require_defined
from circle_ref.limits import checked_shape
from circle_ref.model.types import FLOAT32
from circle_ref.ops.common.boxes import suppress
from circle_ref.shapes import require_rank, require_shape, single

# Each earlier selection multiplies a score once (u) by one exponential (up to 3 u between two libraries).
_DECAYS = Accuracy(
    "4 * n * u * |y| for the score that follows n earlier selections",
    lambda call: 4 * np.arange(call.result.size) * call.unit * np.abs(call.result),
)


@kernel("NON_MAX_SUPPRESSION_V4", types=FLOAT32)
def non_max_suppression(
    boxes: Real, scores: Real, max_output_size: Ints, iou_threshold: Real, score_threshold: Real
) -> tuple[Array, Array]:
    """Select boxes by falling score, passing over each whose overlap with a selected one reaches `iou_threshold`.

    boxes is [n, 4], each holding y and x of two opposite corners, and scores is [n]. Only scores above
    `score_threshold` count, and of equal ones the first goes first. Overlap is intersection over union, in float32,
    and is 0 for a box with no area. Gives the INT32 indices, padded with 0 to `max_output_size`, and their number.
    """
    indices, _, count = soft_suppression(boxes, scores, max_output_size, iou_threshold, score_threshold, np.zeros(()))
    return indices, count


@kernel("NON_MAX_SUPPRESSION_V5", types=FLOAT32, accuracy=_DECAYS)
def soft_suppression(
    boxes: Real, scores: Real, max_output_size: Ints, iou_threshold: Real, score_threshold: Real, sigma: Real
) -> tuple[Array, Real, Array]:
    """As NON_MAX_SUPPRESSION_V4, but for sigma > 0 a smaller overlap also lowers a box's score.

    The factor is exp(-overlap**2 / (2 * sigma)) for each selected box. It is applied when the box has the best score
    of those left, after which the box competes again. Gives the indices, the final scores, and their number.
    """
    require_rank(scores, "scores", 1)
    require_shape(boxes, "boxes", (len(scores), 4))
    limit, softness = int(single(max_output_size, "max_output_size")), float(single(sigma, "sigma"))
    require(limit >= 0, f"max_output_size must not be negative, but is {limit}")
    require_defined(softness >= 0, f"sigma must be 0 or more, but is {softness}")
    padded = checked_shape((limit,))
    thresholds = float(single(iou_threshold, "iou_threshold")), float(single(score_threshold, "score_threshold"))
    selected = suppress(boxes, scores, limit, *thresholds, softness)

    indices, final_scores = np.zeros(padded, np.int32), np.zeros(padded)
    indices[: len(selected)], final_scores[: len(selected)] = list(selected), list(selected.values())
    return indices, final_scores, np.array(len(selected), np.int32)
