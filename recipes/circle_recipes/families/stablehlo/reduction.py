"""Reductions over axes and over windows."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.families.stablehlo.parts import (
    TENSOR_TYPES,
    compared,
    greatest_with_index,
    hlo,
    reducer,
    roundabout,
    scalar_inputs,
    scalar_op,
    selected,
)
from circle_recipes.tensor_types import NUMBERS, QUANTIZED
from circle_ref.errors import InvalidModelError, LimitError

Sizes = tuple[int, ...]
BOTH = hlo("REDUCE", "REDUCE_WINDOW")


def reduced(g: Graph, op: str, body: int, *operands: Value, out: list[Any] | None = None) -> list[Value]:
    """Either operator, on matrices."""
    options: dict[str, Any] = {"dimensions": (1,)} if op == "STABLEHLO_REDUCE" else {"window_dimensions": (2, 3)}
    out = out or [each.type for each in operands[: len(operands) // 2]]
    return g.ops(op, *operands, out=out, body_subgraph_index=body, **options)


@cases(BOTH, dtype=TENSOR_TYPES)
def each_type(g: Graph, op: str, dtype: str) -> list[Value]:
    return reduced(g, op, reducer(g, "STABLEHLO_ADD", dtype), g.input(dtype, (3, 5)), g.constant(0, dtype))


@cases(BOTH, dtype=QUANTIZED)
def quantized_maximum(g: Graph, op: str, dtype: str) -> list[Value]:
    x = g.input(quantized(dtype, 0.25), (3, 5))
    return reduced(g, op, reducer(g, "STABLEHLO_MAXIMUM", x.type), x, g.constant(0, x.type))


@cases(BOTH)
def differing_scales(g: Graph, op: str) -> list[Value]:
    x, inside = g.input(quantized("qi8", 0.5, 3), (3, 5), (-8, 8)), quantized("qi8", 0.25, -1)
    body = reducer(g, "STABLEHLO_MAXIMUM", inside)
    return reduced(g, op, body, x, g.constant(-20, x.type), out=[quantized("qi8", 0.125, 2)])


@cases(BOTH, name=["MULTIPLY", "MAXIMUM", "MINIMUM"])
def float_body(g: Graph, op: str, name: str) -> list[Value]:
    neutral = {"MULTIPLY": 1, "MAXIMUM": -np.inf, "MINIMUM": np.inf}[name]
    return reduced(g, op, reducer(g, f"STABLEHLO_{name}", "f32"), g.input("f32", (3, 7)), g.constant(neutral, "f32"))


@cases("STABLEHLO_REDUCE_WINDOW", name=["ADD", "MUL", "MAXIMUM", "MINIMUM"])
def ordinary_body(g: Graph, name: str) -> list[Value]:
    return reduced(g, "STABLEHLO_REDUCE_WINDOW", reducer(g, name, "f32"), g.input("f32", (3, 5)), g.input("f32"))


@cases(BOTH)
def arg_max(g: Graph, op: str) -> list[Value]:
    x = g.input("f32", values=g.random("i32", (3, 7), (0, 3)))
    indices = g.op("STABLEHLO_IOTA", out="i32", out_shape=(3, 7), iota_dimension=1)
    return reduced(g, op, greatest_with_index(g), x, indices, g.constant(-np.inf, "f32"), g.constant(0))


@cases(BOTH, is_elementwise=[True, False])
def last_nonzero(g: Graph, op: str, is_elementwise: bool) -> list[Value]:
    """The body holds a constant, and is associative but does not commute."""
    body = g.subgraph()
    earlier, later = scalar_inputs(body, ["i32", "i32"])
    result = selected(body, compared(body, later, "EQ", body.constant(0)), earlier, later)
    index = body.returns(result if is_elementwise else roundabout(body, result))
    return reduced(g, op, index, g.input("i32", (4, 7), (-1, 2)), g.constant(0))


@cases("STABLEHLO_REDUCE_WINDOW")
def scalars_of_rank_one(g: Graph) -> list[Value]:
    body = g.subgraph()
    index = body.returns(body.op("STABLEHLO_ADD", body.input("f32", (1,)), body.input("f32", (1,)), out_shape=(1,)))
    return reduced(g, "STABLEHLO_REDUCE_WINDOW", index, g.input("f32", (3, 4)), g.input("f32", (1,)))


@cases("STABLEHLO_REDUCE")
def constant_body(g: Graph) -> list[Value]:
    body = g.subgraph()
    scalar_inputs(body, ["i32", "i32"])
    return reduced(g, "STABLEHLO_REDUCE", body.returns(body.constant(7)), g.input("i32", (2, 3)), g.constant(0))


@cases(BOTH, dtypes=[("i8", "i32"), ("u8", "i32"), ("f16", "f32"), ("bf16", "f32")])
@rejects(BOTH, InvalidModelError, "cannot be promoted", dtypes=[("i32", "i16"), ("i32", "f32")])
def promotion(g: Graph, op: str, dtypes: tuple[str, str]) -> list[Value]:
    narrow, wide = dtypes
    x = g.input(narrow, (2, 5), (50, 120))
    return reduced(g, op, reducer(g, "STABLEHLO_ADD", wide), x, g.constant(0, narrow), out=[wide])


@cases("STABLEHLO_REDUCE", dimensions=[(), (0,), (2, 0), (0, 1, 2)])
@cases("STABLEHLO_REDUCE", shape=[(2, 0), (0, 2), (2, 1)], dimensions=[(1,)])
@cases("STABLEHLO_REDUCE", shape=[()], dimensions=[()])
@rejects("STABLEHLO_REDUCE", InvalidModelError, "distinct axes", dimensions=[(1, 1), (-1,), (3,)])
def axes(g: Graph, dimensions: Sizes, shape: Sizes = (2, 3, 5)) -> Value:
    body = reducer(g, "STABLEHLO_ADD", "i32")
    return g.op(
        "STABLEHLO_REDUCE", g.input("i32", shape), g.input("i32"), dimensions=dimensions, body_subgraph_index=body
    )


@cases("STABLEHLO_REDUCE")
def more_elements_than_calls_allowed(g: Graph) -> list[Value]:
    x = g.op("STABLEHLO_IOTA", out="i64", out_shape=(1, 100_003), iota_dimension=1)
    return reduced(g, "STABLEHLO_REDUCE", reducer(g, "STABLEHLO_ADD", "i64"), x, g.input("i64"))


@rejects(BOTH, InvalidModelError, "as many inputs and initial values", operands={"three": ["f32"] * 3})
@rejects(BOTH, InvalidModelError, "the type of its input", operands={"mixed": ["f32", "f16"]})
@rejects(BOTH, InvalidModelError, "must take (INT32, INT32)", operands={"integers": ["i32", "i32"]})
def misfit(g: Graph, op: str, operands: list[str]) -> list[Value]:
    x = g.input(operands[0], (3, 4))
    return reduced(g, op, reducer(g, "STABLEHLO_ADD", "f32"), x, *scalar_inputs(g, operands[1:]))


@rejects("STABLEHLO_REDUCE", InvalidModelError, "must have the same shape")
def differing_shapes(g: Graph) -> list[Value]:
    inputs = [g.input("f32", (3, 4)), g.input("i32", (1, 4))]
    return reduced(g, "STABLEHLO_REDUCE", greatest_with_index(g), *inputs, *scalar_inputs(g, ["f32", "i32"]))


@rejects("STABLEHLO_REDUCE", InvalidModelError, "must take and give scalars")
def body_of_vectors(g: Graph) -> list[Value]:
    body = g.subgraph()
    index = body.returns(scalar_op(body, "STABLEHLO_ADD", body.input("f32", (2,)), body.input("f32", (2,))))
    return reduced(g, "STABLEHLO_REDUCE", index, g.input("f32", (2, 2)), g.input("f32"))


_WINDOWS: dict[str, dict[str, Any]] = {
    "strides": {"window_strides": (3, 2)},
    "base_dilations": {"base_dilations": (1, 2)},
    "window_dilations": {"window_dilations": (3, 2)},
    "padding": {"padding": (1, 0, 0, 2)},
    "cropping": {"padding": (-1, 1, 0, -2)},
    "whole": {"window_dimensions": (5, 6)},
    "single": {"window_dimensions": (1, 1)},
    "too_wide": {"window_dimensions": (2, 7)},
    "running_sum": {"window_dimensions": (1, 6), "padding": (0, 0, 5, 0)},
    "everything": {
        "window_strides": (3, 2),
        "base_dilations": (2, 3),
        "window_dilations": (3, 2),
        "padding": (2, -1, -2, 1),
    },
}
_BAD_WINDOWS = {
    "absent": {"window_dimensions": None},
    "size": {"window_dimensions": (0, 1)},
    "bad_strides": {"window_strides": (1, 0)},
    "bad_base_dilations": {"base_dilations": (0, 1)},
    "bad_window_dilations": {"window_dilations": (1, 0)},
    "bad_padding": {"padding": (1, 1)},
}
_HUGE_WINDOW = {"huge": {"window_dimensions": (1, 2**17), "padding": (0, 0, 2**17, 2**17)}}


@cases("STABLEHLO_REDUCE_WINDOW", options=_WINDOWS)
@rejects("STABLEHLO_REDUCE_WINDOW", InvalidModelError, " must ", options=_BAD_WINDOWS)
@rejects("STABLEHLO_REDUCE_WINDOW", LimitError, "over the limit", options=_HUGE_WINDOW)
def window(g: Graph, options: dict[str, Any]) -> Value:
    """The initial value is not neutral, so that the padding shows."""
    usual: dict[str, Any] = {"window_dimensions": (2, 3), "body_subgraph_index": reducer(g, "STABLEHLO_ADD", "i32")}
    return g.op("STABLEHLO_REDUCE_WINDOW", g.input("i32", (5, 6)), g.constant(1000), **usual | options)


def by_function(g: Graph, x: Value, initial: Value, function: str, *window: Sizes) -> Value:
    vectors = [g.constant(each, "i64") for each in window or ((2, 3), (1, 2), (2, 1))]
    return g.op("REDUCE_WINDOW", x, initial, *vectors, reduce_function=function)


@cases("REDUCE_WINDOW", dtype=NUMBERS, function=["ADD"])
@cases("REDUCE_WINDOW", dtype=["f32", "i8"], function=["MUL", "MINIMUM", "MAXIMUM"])
@cases("REDUCE_WINDOW", dtype=["qi8"], function=["MAXIMUM"])
@rejects("REDUCE_WINDOW", InvalidModelError, "must be one of", dtype=["f32"], function=["UNSUPPORTED"])
def each_function(g: Graph, dtype: str, function: str) -> Value:
    x = g.input(dtype, (5, 7))
    neutral = {"MAXIMUM": -100, "MINIMUM": 100}.get(function, 3)
    return by_function(g, x, g.constant(neutral, x.type), function)


@cases("REDUCE_WINDOW", dtype=["bool", "i32"], function=["ALL", "ANY"])
def truth(g: Graph, dtype: str, function: str) -> Value:
    x = g.input(dtype, values=[0, 0, 5, 2, 0, 1, 1])
    return by_function(g, x, g.constant(function == "ALL", dtype), function, (2,), (1,), (1,))


@cases("REDUCE_WINDOW", size=[(2, 3, 4), (1, 1, 1), (1, 4, 1)])
@rejects("REDUCE_WINDOW", InvalidModelError, "must be positive", size=[(1, 0, 1)])
@rejects("REDUCE_WINDOW", InvalidModelError, "must have shape [3]", size=[(1, 1)])
def window_shape(g: Graph, size: Sizes) -> Value:
    return by_function(g, g.input("f32", (2, 3, 4)), g.input("f32"), "ADD", size, (1, 1, 1), (1, 1, 1))


@cases("STABLEHLO_REDUCE_WINDOW")
def padding_on_three_axes(g: Graph) -> Value:
    options: dict[str, Any] = {"window_dimensions": (2, 1, 3), "padding": (1, 0, 0, 2, 3, 1)}
    body = reducer(g, "STABLEHLO_ADD", "i32")
    return g.op(
        "STABLEHLO_REDUCE_WINDOW", g.input("i32", (2, 3, 4)), g.constant(0), body_subgraph_index=body, **options
    )


@cases("STABLEHLO_REDUCE")
def body_needs_rank_one(g: Graph) -> list[Value]:
    body = g.subgraph()
    total = body.op("STABLEHLO_ADD", body.input("i32", (1,)), body.input("i32", (1,)), out_shape=(1,))
    index = body.returns(body.op("STABLEHLO_TRANSPOSE", total, out_shape=(1,), permutation=(0,)))
    return reduced(g, "STABLEHLO_REDUCE", index, g.input("i32", (2, 3)), g.constant(0))


def _add_exact_operators(body: Graph) -> None:
    """Each elementwise operator that adds no rounding error, on constants and with a result that nothing reads."""
    real, whole, truth = body.constant(1.5, "f32"), body.constant(3), body.constant(True, "bool")
    for name in (*hlo("NEGATE", "FLOOR"), "NEG", "ABS", "FLOOR", "CEIL"):
        scalar_op(body, name, real)
    for name in (
        *hlo("MAXIMUM", "MINIMUM", "AND", "OR", "SHIFT_LEFT"),
        "MAXIMUM",
        "MINIMUM",
        "BITWISE_XOR",
        "RIGHT_SHIFT",
    ):
        scalar_op(body, name, whole, whole)
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        body.op(name, real, real, out="bool", out_shape=())
    for name in ("LOGICAL_AND", "LOGICAL_OR"):
        scalar_op(body, name, truth, truth)
    for name in ("STABLEHLO_SELECT", "SELECT_V2"):
        scalar_op(body, name, truth, truth, truth)
    scalar_op(body, "LOGICAL_NOT", compared(body, real, "LT", real))
    scalar_op(body, "STABLEHLO_CLAMP", real, real, real)


@cases("STABLEHLO_REDUCE")
def every_exact_operator_in_the_body(g: Graph) -> list[Value]:
    """Such a body leaves a runtime no room for error."""
    body = g.subgraph()
    _add_exact_operators(body)
    index = body.returns(scalar_op(body, "STABLEHLO_MAXIMUM", *scalar_inputs(body, ["f32", "f32"])))
    return reduced(g, "STABLEHLO_REDUCE", index, g.input("f32", (3, 2)), g.constant(-9, "f32"))


@cases("STABLEHLO_REDUCE")
def every_rounding_operator_in_the_body(g: Graph) -> list[Value]:
    """There are more rows than calls allowed, so the body must run on whole arrays."""
    body = g.subgraph()
    real = body.constant(1.5, "f32")
    for name in hlo("ABS", "CBRT", "RSQRT", "EXPONENTIAL", "LOG", "LOGISTIC", "COSINE", "TANH", "CONVERT"):
        scalar_op(body, name, real)
    for name in ("SQUARE", "SQRT", "RSQRT", "EXP", "LOG", "CAST"):
        scalar_op(body, name, real)
    for name in (*hlo("SUBTRACT", "MULTIPLY", "DIVIDE", "REMAINDER", "POWER"), "ADD", "SUB", "MUL", "DIV", "POW"):
        scalar_op(body, name, real, real)
    index = body.returns(scalar_op(body, "STABLEHLO_ADD", *scalar_inputs(body, ["i32", "i32"])))
    x = g.op("STABLEHLO_IOTA", out="i32", out_shape=(100_003, 1), iota_dimension=0)
    return reduced(g, "STABLEHLO_REDUCE", index, x, g.input("i32"))
