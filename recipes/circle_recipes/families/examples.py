"""Cases that are small enough to follow by hand. The operator reference shows them."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases

_IMAGE = np.arange(1, 10).reshape(1, 3, 3, 1)
_FILTER = np.array([[1, 0], [0, 10]]).reshape(1, 2, 2, 1)


@cases(["CONV_2D", "DEPTHWISE_CONV_2D"])
def example(g: Graph, op: str) -> Value:
    """A 2x2 filter on a 3x3 image. SAME pads the last row and the last column."""
    operands = g.input("f32", values=_IMAGE), g.constant(_FILTER, "f32"), g.constant([0.5], "f32")
    depthwise: dict[str, Any] = {"depth_multiplier": 1} if op == "DEPTHWISE_CONV_2D" else {}
    return g.op(op, *operands, padding="SAME", stride_h=1, stride_w=1, **depthwise)


@cases("FULLY_CONNECTED")
def dense_example(g: Graph) -> Value:
    """Two rows of three inputs, and two units."""
    x, weights = g.input("f32", values=[[1, 2, 3], [4, 5, 6]]), g.constant([[1, 0, 0], [0, 10, 100]], "f32")
    return g.op("FULLY_CONNECTED", x, weights, g.constant([0.5, 0], "f32"))
