"""Operators that add a border to a tensor."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.moved_types import HUGE, in_each_type, operand, special_floats
from circle_recipes.tensor_types import Type, quantized
from circle_ref.errors import InvalidModelError, LimitError
from circle_ref.model.graph import Shape

PADS = ["PAD", "PADV2", "MIRROR_PAD"]


def padded(g: Graph, op: str, x: Value, paddings: Value) -> Value:
    if op == "PADV2":
        return g.op(op, x, paddings, g.random_constant(x.type, ()))
    return g.op(op, x, paddings)


@in_each_type("PAD")
def typical_pad(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("PAD", operand(g, dtype, (2, 3)), g.constant([[1, 0], [2, 1]]), out=out)


@in_each_type("PADV2")
def typical_pad_v2(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("PADV2", operand(g, dtype, (2, 3)), g.constant([[1, 0], [0, 1]]), operand(g, dtype, (1,)), out=out)


@in_each_type("MIRROR_PAD")
def typical_mirror_pad(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("MIRROR_PAD", operand(g, dtype, (2, 3)), g.constant([[1, 0], [2, 1]]), out=out)


@cases(PADS, rank=[0, 1, 3, 4, 5, 6], index_type=["i32"])
@cases(PADS, rank=[2], index_type=["i32", "i64"])
def paddings_as_input(g: Graph, op: str, rank: int, index_type: str) -> Value:
    paddings = np.array([[1, 0], [0, 2], [0, 0], [1, 1], [0, 0], [0, 1]])[:rank]
    return padded(g, op, g.input("i32", (2, 3, 1, 2, 1, 2)[:rank]), g.input(index_type, values=paddings))


@cases(PADS, dtype=["f32", "qi8", "qu8"])
def image(g: Graph, op: str, dtype: str) -> Value:
    return padded(g, op, g.input(dtype, (1, 2, 3, 2)), g.constant([[0, 0], [1, 0], [1, 2], [0, 0]]))


@cases(PADS)
def no_border(g: Graph, op: str) -> Value:
    return padded(g, op, special_floats(g), g.constant([[0, 0], [0, 0]]))


@cases(PADS, border=[0])
@cases(["PAD", "PADV2"], border=[1])
@rejects(["MIRROR_PAD"], InvalidModelError, "by at most 0", border=[1])
def empty(g: Graph, op: str, border: int) -> Value:
    return padded(g, op, g.input("f32", (0, 3)), g.constant([[border, 0], [1, 1]]))


@cases("PAD", zero_point=[-128, 127])
def zero_point_border(g: Graph, zero_point: int) -> Value:
    return g.op("PAD", g.input(quantized("qi8", 0.1, zero_point), (3,)), g.constant([[2, 1]]))


@rejects(PADS, InvalidModelError, "must not be negative", paddings={"negative": [[1, -1]]})
@rejects(PADS, InvalidModelError, "must have shape", paddings={"flat": [1, 1], "two_axes": [[1, 1], [1, 1]]})
@rejects(PADS, LimitError, "over the limit", paddings={"huge": [[HUGE, HUGE]]})
def wrong_paddings(g: Graph, op: str, paddings: Any) -> Value:
    return padded(g, op, g.input("f32", (3,)), g.constant(paddings))


@cases("PADV2", value={"absent": None, "minus_infinity": -np.inf, "nan": [np.nan]})
@rejects("PADV2", InvalidModelError, "one element", value={"two": [1, 2]})
def border_value(g: Graph, value: Any) -> Value:
    border = None if value is None else g.constant(value, "f32")
    return g.op("PADV2", g.input("f32", (3,)), g.constant([[1, 1]]), border)


@cases("PAD", dtype=["f32", "qi8"])
def third_operand(g: Graph, dtype: str) -> Value:
    x = g.input(dtype, (3,))
    return g.op("PAD", x, g.constant([[1, 2]]), g.constant([7], x.type))


@cases("PADV2")
def differing_scales_of_value(g: Graph) -> Value:
    x = g.input(quantized("qi8", 0.5, 3), (3,))
    return g.op("PADV2", x, g.constant([[1, 1]]), g.constant([-21], quantized("qi8", 0.25)))


@cases("PADV2", border={"qu8": ("qu8", 0), "qi8": ("qi8", -128), "qi16": ("qi16", -32768)})
@rejects("PADV2", InvalidModelError, "does not fit", border={"below": ("qu8", -1), "above": ("qi8", 128)})
def int64_value(g: Graph, border: tuple[str, int]) -> Value:
    dtype, value = border
    return g.op("PADV2", g.input(dtype, (3,)), g.constant([[1, 2]]), g.constant(value, "i64"))


@cases("MIRROR_PAD", mode=["REFLECT"], border=[(0, 1), (2, 0), (3, 3)])
@cases("MIRROR_PAD", mode=["SYMMETRIC"], border=[(0, 1), (2, 0), (4, 4)])
@rejects("MIRROR_PAD", InvalidModelError, "by at most 3", mode=["REFLECT"], border=[(4, 0), (0, 4)])
@rejects("MIRROR_PAD", InvalidModelError, "by at most 4", mode=["SYMMETRIC"], border=[(5, 0), (0, 5)])
def width(g: Graph, mode: str, border: Shape) -> Value:
    return g.op("MIRROR_PAD", g.input("i32", (2, 4)), g.constant([(1, 1), border]), mode=mode)
