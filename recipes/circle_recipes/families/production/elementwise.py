"""Elementwise operators of several operands: vector loops with their tails, and each routine for broadcasting."""

from typing import Any

from circle_recipes import Graph, Value, cases, pairwise
from circle_recipes.families.production.data import ACTIVATIONS, MAIN, TYPES, features, range_of, result_type, spanning
from circle_recipes.tensor_types import Range
from circle_ref.model.graph import Shape

Shapes = tuple[Shape, Shape]

_BROADCASTS: dict[str, Shapes] = {
    "none": ((1, 3, 5, 67), (1, 3, 5, 67)),
    "scalar": ((1, 5, 3, 21), ()),
    "channels": ((1, 4, 5, 35), (35,)),
    "excitation": ((2, 3, 4, 16), (2, 1, 1, 16)),
    "pixels": ((1, 4, 5, 19), (1, 4, 5, 1)),
    "batch": ((3, 2, 5, 8), (1, 2, 5, 8)),
    "outer": ((2, 17, 1), (2, 1, 33)),
    "alternating": ((2, 1, 4, 1, 9), (1, 3, 1, 5, 9)),
}
_MORE_BROADCASTS: dict[str, Shapes] = {
    "whole_vectors": ((2, 64), (2, 64)),
    "same_size": ((1, 1, 47), (47,)),
    "planes": ((2, 6, 5, 7), (1, 6, 1, 1)),
    "mask": ((2, 3, 9, 18), (2, 1, 9, 18)),
    "three_channels": ((1, 9, 11, 3), (1, 1, 1, 3)),
    "rank_6": ((2, 1, 3, 2, 1, 17), (1, 2, 3, 1, 4, 1)),
}
_FEW_BROADCASTS = {name: _BROADCASTS[name] for name in ("none", "scalar", "channels", "outer")}
_SIDES: dict[str, Any] = {"swapped": [False, True], "constant": [False, True]}


def _reach(op: str, x: Range, y: Range) -> Range:
    """The least and the greatest result, which lie at the corners of the operands' ranges."""
    corners = [
        {"ADD": a + b, "SUB": a - b, "MUL": a * b, "SQUARED_DIFFERENCE": (a - b) * (a - b)}[op] for a in x for b in y
    ]
    return min(0, *corners), max(0, *corners)


def binary(
    g: Graph,
    op: str,
    dtype: str,
    shapes: Shapes,
    swapped: bool = False,
    constant: bool = False,
    activation: str = "NONE",
    spans: Range = (5, 3),
) -> Value:
    """The second shape is that of the operand that may be constant, and that comes first if `swapped`."""
    # Before an activation, the operands lean to the side that makes most results positive.
    zeros: tuple[str | None, ...] = (None, None)
    if activation != "NONE":
        zeros = ("low", "least") if op != "SUB" else ("high", "low") if swapped else ("low", "high")
    x = features(g, dtype, shapes[0], spans[0], zeros[0])
    type, between = spanning(g, dtype, spans[1], zeros[1])
    # A lone value near zero would leave nothing of a product.
    far = max(between, key=abs)
    drawn = between if shapes[1] else (min(far, far / 2), max(far, far / 2))
    y = (g.random_constant if constant else g.input)(type, shapes[1], drawn)
    operands, ranges = [x, y], [range_of(x), drawn]
    order = -1 if swapped else 1
    low, high = _reach(op, *ranges[::order])
    options: dict[str, Any] = {} if op == "SQUARED_DIFFERENCE" else {"fused_activation_function": activation}
    if op in ("ADD", "SUB"):
        options["pot_scale_int16"] = False
    return g.op(op, *operands[::order], out=result_type(g, dtype, (0.85 * low, 0.85 * high), activation), **options)


@pairwise(["ADD", "SUB", "MUL"], dtype=TYPES, shapes=_BROADCASTS, **_SIDES, activation=ACTIVATIONS)
@pairwise(["ADD", "SUB", "MUL"], dtype=MAIN, shapes=_MORE_BROADCASTS, **_SIDES)
@pairwise(["SQUARED_DIFFERENCE"], dtype=MAIN, shapes=_FEW_BROADCASTS, **_SIDES)
def broadcast_routines(g: Graph, op: str, **arguments: Any) -> Value:
    """Each pattern of broadcasting that kernels tell apart, with the smaller operand on either side."""
    return binary(g, op, **arguments)


@pairwise(["ADD", "SUB", "MUL"], dtype=["qi8", "qu8", "qi16"], spans=[(60, 0.3), (0.02, 9)], swapped=[False, True])
def unlike_scales(g: Graph, op: str, **arguments: Any) -> Value:
    """Operands whose scales are hundreds of times apart."""
    return binary(g, op, shapes=((3, 45), (3, 45)), **arguments)


@cases(["ADD", "SUB", "MUL"], dtype=["qi8", "qi16"], shape=[(3, 45), (45,)])
def small_values(g: Graph, op: str, dtype: str, shape: Shape) -> Value:
    """Operands near their zero points and a fine output scale, so that the multiplier is above 1."""
    x, y = (
        g.input(g.type(dtype, (-9, 12)), size, (-0.6, 0.6) if dtype == "qi8" else (-0.05, 0.05))
        for size in ((3, 45), shape)
    )
    reach = range_of(x)[1]
    options: dict[str, Any] = {} if op == "MUL" else {"pot_scale_int16": False}
    return g.op(op, x, y, out_range=reach * reach if op == "MUL" else 2 * reach, **options)


@cases(["ADD", "MUL"], dtype=MAIN, shapes={"rows": ((260, 257), (260, 1)), "planes": ((2, 66000), (66000,))})
def beyond_16_bits(g: Graph, op: str, dtype: str, shapes: Shapes) -> Value:
    """Offsets and sizes beyond 65,535."""
    return binary(g, op, dtype, shapes)


@pairwise(["MAXIMUM", "MINIMUM"], dtype=["f32", "qi8", "qi16"], shapes=_FEW_BROADCASTS, swapped=[False, True])
@cases(["MAXIMUM", "MINIMUM"], dtype=MAIN, shapes={"alternating": _BROADCASTS["alternating"]}, swapped=[False])
@pairwise(["LESS", "GREATER_EQUAL"], dtype=MAIN, shapes=_FEW_BROADCASTS, swapped=[False, True])
def compared(g: Graph, op: str, dtype: str, shapes: Shapes, swapped: bool) -> Value:
    """Comparisons of operands with one quantization, over many vectors."""
    x = features(g, dtype, shapes[0], zero="middle")
    # A lone bound must leave most values as they are.
    lone = (-1.2, -0.6) if op == "MAXIMUM" else (0.6, 1.2)
    operands = [x, g.input(x.type, shapes[1], x.between if shapes[1] else lone)]
    return g.op(op, *operands[:: -1 if swapped else 1], out=None if op.endswith("MUM") else "bool")


@pairwise(["DIV"], shapes=_BROADCASTS, swapped=[False, True], constant=[False, True])
@pairwise(["POW"], shapes=_FEW_BROADCASTS, swapped=[False], constant=[False, True])
def positive_operands(g: Graph, op: str, shapes: Shapes, swapped: bool, constant: bool) -> Value:
    """Quotients and powers, in which the order of the operands matters on each broadcasting path."""
    operands = [
        g.input("f32", shapes[0], (0.3, 3)),
        (g.random_constant if constant else g.input)("f32", shapes[1], (0.3, 3)),
    ]
    return g.op(op, *operands[:: -1 if swapped else 1])


@pairwise(["ADD", "SUB", "MUL"], dtype=["i32", "i64"], shapes=_FEW_BROADCASTS, swapped=[False, True])
def index_arithmetic(g: Graph, op: str, dtype: str, shapes: Shapes, swapped: bool) -> Value:
    """Plain integers with results beyond the 24 bits that float32 holds exactly."""
    reach = 40000 if op == "MUL" else 10**9
    return g.op(op, *[g.input(dtype, shape, (-reach, reach)) for shape in shapes][:: -1 if swapped else 1])


@pairwise("PRELU", dtype=["f32", "qi8", "qu8"], channels=[8, 19, 68], slopes=["channels", "image", "all"])
def channel_slopes(g: Graph, dtype: str, channels: int, slopes: str) -> Value:
    """Slopes of both signs for each of many channels, for each element, or one for all."""
    x = features(g, dtype, (2, 3, 5, channels), zero="high")
    shape = {"channels": (1, 1, channels), "image": (3, 5, channels), "all": (1, 1, 1)}[slopes]
    return g.op(
        "PRELU", x, g.random_constant(dtype, shape, (0.2, 0.6) if slopes == "all" else (-0.5, 1.2)), out_range=(-3, 2)
    )


@cases("SELECT_V2", dtype=MAIN, condition=[(2, 3, 9, 67), (2, 1, 1, 67), (9, 1)], other=[(2, 3, 9, 67), (67,)])
def masked(g: Graph, dtype: str, condition: Shape, other: Shape) -> Value:
    """Masks as attention applies them."""
    x = features(g, dtype, (2, 3, 9, 67))
    return g.op("SELECT_V2", g.input("bool", condition), x, g.input(x.type, other), out=x.type)


@cases("ADD_N", count=[2, 5, 9])
def many_operands(g: Graph, count: int) -> Value:
    """More operands than one pass adds."""
    return g.op("ADD_N", *(features(g, "f32", (3, 67)) for _ in range(count)))
