"""The last stage of a single-shot detector.

LiteRT leaves some unused rows unwritten, so the cases that do not use regular suppression fill every row.
"""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.custom import encoded
from circle_ref.errors import InvalidModelError, LimitError, UndefinedResultError

DETECT = "CUSTOM.TFLite_Detection_PostProcess"
OPTIONS = {
    "num_classes": 3,
    "max_detections": 4,
    "max_classes_per_detection": 1,
    "nms_score_threshold": 0.25,
    "nms_iou_threshold": 0.5,
    "y_scale": 10.0,
    "x_scale": 8.0,
    "h_scale": 5.0,
    "w_scale": 4.0,
}


def detect(g: Graph, encodings: Value, scores: Value, anchors: Value, **changes: Any) -> list[Value]:
    return g.ops(DETECT, encodings, scores, anchors, out=["f32"] * 4, custom_options=encoded(**OPTIONS | changes))


def crowd(g: Graph, dtype: str = "f32", columns: int = 4, width: int = 4) -> tuple[Value, Value, Value]:
    """Twenty boxes, of which many overlap."""
    encodings, scores = g.input(dtype, (1, 20, width), (-2, 2)), g.input(dtype, (1, 20, columns), (0, 1))
    return encodings, scores, g.random_constant(dtype, (20, 4), (0.5, 1.2))


def placed(g: Graph, anchors: list[list[float]], scores: list[list[float]]) -> tuple[Value, Value, Value]:
    """Boxes that equal their anchors."""
    encodings = g.input("f32", values=np.zeros((1, len(anchors), 4)))
    return encodings, g.input("f32", values=[scores]), g.constant(anchors, "f32")


@cases(DETECT, dtype=["f32", "qu8", "qi8", "qi16"], regular=[False, True])
def each_type(g: Graph, dtype: str, regular: bool) -> list[Value]:
    return detect(g, *crowd(g, dtype), use_regular_nms=regular)


@cases(DETECT, regular=[False, True], columns=[3, 4], width=[4, 6])
def background_and_key_points(g: Graph, regular: bool, columns: int, width: int) -> list[Value]:
    return detect(g, *crowd(g, "f32", columns, width), use_regular_nms=regular, nms_iou_threshold=0.25)


@cases(DETECT, classes=[2, 3])
def several_classes_for_a_box(g: Graph, classes: int) -> list[Value]:
    return detect(g, *crowd(g), max_classes_per_detection=classes)


@cases(DETECT, per_class=[1, 2, 100], floor=[0.25, 0.875, 2.0])
def regular_with_rows_to_spare(g: Graph, per_class: int, floor: float) -> list[Value]:
    options: dict[str, Any] = {"detections_per_class": per_class, "nms_score_threshold": floor, "max_detections": 9}
    return detect(g, *crowd(g), use_regular_nms=True, **options)


@cases(DETECT)
def float_boxes_with_quantized_scores(g: Graph) -> list[Value]:
    encodings, scores = g.input("f32", (1, 20, 4)), g.input("qu8", (1, 20, 3), (0, 1))
    return detect(g, encodings, scores, g.random_constant("f32", (20, 4), (0.5, 1.2)))


@cases(DETECT, iou={"equal": 0.5, "below": 0.5 - 2**-25, "one": 1.0})
def on_the_thresholds(g: Graph, iou: float) -> list[Value]:
    """The first two boxes overlap by one half, and the last two score just at and just under the threshold."""
    anchors = [[0.5, 1, 1, 2], [0.5, 0.5, 1, 1], [5.0, 5, 1, 0], [9.0, 9, 1, 1]]
    operands = placed(g, anchors, [[0.9], [0.8], [0.25], [0.25 - 2**-26]])
    return detect(g, *operands, num_classes=1, use_regular_nms=True, nms_iou_threshold=iou)


@cases(DETECT, regular=[False, True])
def equal_scores(g: Graph, regular: bool) -> list[Value]:
    anchors = [[0.0, 3 * at, 1, 1] for at in range(4)]
    return detect(g, *placed(g, anchors, [[0.25, 0.5, 0.5]] * 4), use_regular_nms=regular)


@cases(DETECT)
def no_detections_wanted(g: Graph) -> list[Value]:
    return detect(g, *crowd(g), max_detections=0)


@rejects(DETECT, InvalidModelError, "must be positive", name=["num_classes", "max_classes_per_detection"], value=[0])
@rejects(DETECT, InvalidModelError, "must be positive", name=["detections_per_class"], value=[0])
@rejects(DETECT, InvalidModelError, "must not be negative", name=["max_detections"], value=[-1])
@rejects(DETECT, InvalidModelError, "above 0 and at most 1", name=["nms_iou_threshold"], value=[0.0, 1.125])
@rejects(DETECT, InvalidModelError, "class scores must have shape", name=["num_classes"], value=[2, 5])
@rejects(DETECT, InvalidModelError, "must be of type int, not float", name=["num_classes"], value=[2.5])
@rejects(DETECT, LimitError, "over the limit", name=["max_detections"], value=[2**30, 2**40])
def bad_option(g: Graph, name: str, value: Any) -> list[Value]:
    return detect(g, *crowd(g), use_regular_nms=True, **{name: value})


@rejects(DETECT, InvalidModelError, "encodings must have shape", at=[0], shape=[(2, 5, 4), (1, 5, 3), (1, 4)])
@rejects(DETECT, InvalidModelError, "class scores must have", at=[1], shape=[(1, 4, 3), (5, 3)])
@rejects(DETECT, InvalidModelError, "anchors must have shape [5, 4]", at=[2], shape=[(1, 4)])
def bad_shape(g: Graph, at: int, shape: tuple[int, ...]) -> list[Value]:
    shapes: list[tuple[int, ...]] = [(1, 5, 4), (1, 5, 3), (5, 4)]
    shapes[at] = shape
    return detect(g, *(g.input("f32", each, (0, 1)) for each in shapes))


@rejects(DETECT, InvalidModelError, "must be FLOAT32 or quantized")
def scores_without_a_scale(g: Graph) -> list[Value]:
    return detect(g, g.input("f32", (1, 5, 4)), g.input("u8", (1, 5, 3)), g.input("f32", (5, 4), (0, 1)))


@rejects(DETECT, UndefinedResultError, "negative size")
def inverted_anchor(g: Graph) -> list[Value]:
    return detect(g, *placed(g, [[0, 0, 1, -0.5]], [[0.1, 0.2, 0.3]]))
