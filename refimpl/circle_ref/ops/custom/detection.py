"""The last stage of a single-shot detector: boxes from anchors, and non-max suppression over classes."""

import numpy as np

from circle_ref.dispatch import Accuracy, Array, KernelCall, Operand, Real, kernel
from circle_ref.errors import require, require_defined
from circle_ref.limits import checked_shape
from circle_ref.ops.common.boxes import suppress
from circle_ref.ops.common.ranking import descending_order
from circle_ref.shapes import require_rank, require_shape

_TYPES = frozenset({"f32", "qu8", "qi8", "qi16"})


def _detection_error(call: KernelCall) -> Array:
    """A corner is a rounded centre plus a rounded half size, neither of which exceeds the box's largest coordinate.

    A quantized score may be worked out as a difference of two rounded products.
    """
    scores = call.operands["class_scores"].spec
    if call.position == 0:
        return 4 * call.unit * np.abs(call.result).max(axis=-1, keepdims=True)
    if call.position == 2 and scores.is_quantized:
        return 3 * call.unit * (np.abs(call.result) + np.abs(scores.scales * scores.zero_points).max())
    return np.zeros(())


_DETECTION = Accuracy(
    "4 * u * the box's largest coordinate; 3 * u * (|y| + |scale * zero point|) for quantized scores; else exact",
    _detection_error,
)


@kernel("CUSTOM.TFLite_Detection_PostProcess", types=_TYPES, accuracy=_DETECTION)
def detection_post_process(
    encodings: Operand,
    class_scores: Operand,
    anchors: Operand,
    *,
    num_classes: int,
    max_detections: int,
    max_classes_per_detection: int,
    nms_score_threshold: float,
    nms_iou_threshold: float,
    y_scale: float,
    x_scale: float,
    h_scale: float,
    w_scale: float,
    use_regular_nms: bool = False,
    detections_per_class: int = 100,
) -> tuple[Real, Real, Real, Real]:
    """Decode a box for each anchor, and give the best boxes with their classes and scores, and their number.

    encodings is [1, n, 4 or more] and anchors is [n, 4], both as y, x, height, width. Once divided by the four scale
    options, an encoding moves the centre by its y and x times the anchor's size, and multiplies the size by exp of the
    rest. class_scores is [1, n, num_classes], or has a further first column for the background, which is not read.

    Suppression goes by falling score, the first of equals first. It takes scores of at least `nms_score_threshold`,
    and drops a box whose overlap with a selected one exceeds `nms_iou_threshold`.

    - By default, boxes compete with their best score. Each of up to `max_detections` gets
      `max_classes_per_detection` rows, for its best classes.
    - With `use_regular_nms`, each class selects up to `detections_per_class` boxes, and the best `max_detections`
      of all these get one row each, the lowest class of equals first.

    With R = max_detections * max_classes_per_detection, the results are [1, R, 4] as least y, least x, greatest y and
    greatest x, then [1, R] twice, then [1]. Unused rows hold zeros.
    """
    require(min(num_classes, max_classes_per_detection) > 0, "the numbers of classes must be positive")
    require(max_detections >= 0, f"max_detections must not be negative, but is {max_detections}")
    require(0 < nms_iou_threshold <= 1, f"nms_iou_threshold must be above 0 and at most 1, not {nms_iou_threshold}")
    (rows,) = checked_shape((max_detections * max_classes_per_detection,))
    boxes = _decoded(_floats(encodings), _floats(anchors), np.array([y_scale, x_scale, h_scale, w_scale], np.float32))
    scores = _without_background(_floats(class_scores), len(boxes), num_classes)

    # `suppress` wants scores above a threshold and drops overlaps that reach one: one float32 step makes up for both.
    thresholds = _next(nms_iou_threshold, np.inf), _next(nms_score_threshold, -np.inf)
    if use_regular_nms:
        require(detections_per_class > 0, f"detections_per_class must be positive, but is {detections_per_class}")
        chosen, classes = _best_of_each_class(boxes, scores, detections_per_class, max_detections, thresholds)
        count, places = len(chosen), np.arange(len(chosen))
    else:
        ranked = descending_order(scores)[:, :max_classes_per_detection]
        best_scores = np.take_along_axis(scores, ranked, axis=1)[:, 0]
        selected = np.array(list(suppress(boxes, best_scores, max_detections, *thresholds)), np.int64)
        chosen, classes, count = selected[:, np.newaxis], ranked[selected], len(selected)
        places = max_classes_per_detection * np.arange(count)[:, np.newaxis] + np.arange(ranked.shape[1])

    box_rows, class_rows, score_rows = np.zeros(checked_shape((rows, 4))), np.zeros(rows), np.zeros(rows)
    box_rows[places], class_rows[places], score_rows[places] = boxes[chosen], classes, scores[chosen, classes]
    return box_rows[np.newaxis], class_rows[np.newaxis], score_rows[np.newaxis], np.array([count], np.float64)


def _floats(operand: Operand) -> Array:
    require(operand.spec.label in _TYPES, f"tensor {operand.spec.tensor.name!r} must be FLOAT32 or quantized")
    return operand.dequantized


def _decoded(encodings: Array, anchors: Array, scales: Array) -> Array:
    """Corners in float32, from a centre and a half size that are each rounded to it."""
    is_batch_of_one = encodings.ndim == 3 and len(encodings) == 1 and encodings.shape[2] >= 4
    require(is_batch_of_one, f"the encodings must have shape [1, n, 4 or more], not {list(encodings.shape)}")
    require_shape(anchors, "the anchors", (encodings.shape[1], 4))
    steps = encodings[0, :, :4].astype(np.float64) / scales
    centres = (anchors[:, :2] + steps[:, :2] * anchors[:, 2:]).astype(np.float32)
    halves = (np.exp(steps[:, 2:]) * anchors[:, 2:] / 2).astype(np.float32)
    require_defined(not (halves < 0).any(), "an anchor has a negative size")
    return np.hstack([centres - halves, centres + halves])


def _without_background(scores: Array, boxes: int, classes: int) -> Array:
    require_rank(scores, "the class scores", 3)
    has_background = scores.shape[2] > classes
    require_shape(scores, "the class scores", (1, boxes, classes + has_background))
    return scores[0, :, -classes:]


def _best_of_each_class(
    boxes: Array, scores: Array, per_class: int, limit: int, thresholds: tuple[float, float]
) -> tuple[Array, Array]:
    """The box and the class of each detection."""
    pairs = [
        (box, label)
        for label in np.flatnonzero((scores > thresholds[1]).any(axis=0))
        for box in suppress(boxes, scores[:, label], min(per_class, limit), *thresholds)
    ]
    chosen, classes = np.array(pairs, np.int64).reshape(-1, 2).T
    best = descending_order(scores[chosen, classes])[:limit]
    return chosen[best], classes[best]


def _next(threshold: float, direction: float) -> float:
    return float(np.nextafter(np.float32(threshold), np.float32(direction)))
