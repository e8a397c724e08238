"""Changing the element type."""

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.tensor_types import COMPLEXES, INTEGERS, NUMBERS, QUANTIZED
from circle_ref.errors import InvalidModelError, UndefinedResultError
from circle_ref.model.graph import Shape

_PLAIN = [*NUMBERS, *COMPLEXES, "bool"]


def _cast(g: Graph, x: Value, to: str) -> Value:
    return g.op("CAST", x, out=to, in_data_type=x.type.name, out_data_type=g.type(to).name)


@cases("CAST", dtype=_PLAIN, to=["f32", "i32", "bool"])
def from_each_type(g: Graph, dtype: str, to: str) -> Value:
    values = g.random(dtype, (3, 7), (-90, 90))
    values[::2, ::3] = 0
    return _cast(g, g.input(dtype, values=values), to)


@cases("CAST", dtype=["f32", "i32", "bool"], to=[label for label in _PLAIN if label not in ("f32", "i32", "bool")])
def to_each_type(g: Graph, dtype: str, to: str) -> Value:
    return _cast(g, g.input(dtype, (3, 7), (0, 120)), to)


@cases("CAST", to=INTEGERS)
def saturation(g: Graph, to: str) -> Value:
    limits = np.iinfo(g.type(to).dtype)
    ends = [float(end) + step for end in (limits.min, limits.max) for step in (-1, -0.5, 0, 0.5, 1)]
    inside = np.nextafter(float(limits.max), 0)
    return _cast(g, g.input("f64", values=[-np.inf, -1e30, -1.9, -0.9, 0.9, 2.5, *ends, inside, 1e30, np.inf]), to)


@cases("CAST", to=["i8", "u8", "i16", "u16", "i32", "u32"])
def low_bits(g: Graph, to: str) -> Value:
    return _cast(g, g.input("i64", values=[-(2**63), -(2**31) - 1, -129, -1, 128, 300, 2**15, 2**31, 2**63 - 1]), to)


@cases("CAST", to={"f16": ("f16", 11), "bf16": ("bf16", 8), "f32": ("f32", 24)}, dtype=["f64", "i64"])
def ties_to_even(g: Graph, to: tuple[str, int], dtype: str) -> Value:
    label, bits = to
    values = 2**bits + np.arange(8)
    return g.op("CAST", _cast(g, g.input(dtype, values=[values, -values]), label), out="f32")


@cases("CAST", to=["f16", "f64", "bool"])
def not_finite(g: Graph, to: str) -> Value:
    return _cast(g, g.input("f32", values=[-np.inf, -7e4, -0.0, 1e-10, 1e-7, 65519, 65520, np.inf, np.nan]), to)


@cases("CAST", to=["bool", "c64"])
def imaginary_part(g: Graph, to: str) -> Value:
    return _cast(g, g.input("c64", values=[0, 2j, 3, -1.5 + 4j]), to)


@cases("CAST", dtype=["i2", "i4", "u4"])
def from_packed(g: Graph, dtype: str) -> Value:
    return g.op("CAST", g.random_constant(dtype, (3, 7)), out="f32")


@cases("CAST", dtype=["f32", "i32"], to=["i4", "u4"])
def through_4_bits(g: Graph, dtype: str, to: str) -> Value:
    return g.op("CAST", g.op("CAST", g.input(dtype, values=range(-18, 19)), out=to), out="f32")


@cases("CAST", dtype=[*QUANTIZED, "qi4", "qu4", "qi32", "qi64"])
def from_quantized(g: Graph, dtype: str) -> Value:
    return g.op(
        "CAST", g.random_constant(quantized(dtype, 0.75, 0 if dtype == "qi16" else 3), (3, 7), (-9, 9)), out="f32"
    )


@cases("CAST", dtype=["bool", "i32"])
def to_quantized(g: Graph, dtype: str) -> Value:
    return g.op("CAST", g.input(dtype, (3, 7), (0, 3)), out=quantized("qu8", 1 / 80))


@cases("CAST", to=["f32", "i32", "u8"])
def after_comparison(g: Graph, to: str) -> Value:
    return _cast(g, g.op("LESS", g.input("f32", (3, 7)), g.input("f32", (3, 7)), out="bool"), to)


@cases(["CAST", "BITCAST"], shape=[(), (2, 0), (2, 1, 3, 1, 2, 2)])
def shapes(g: Graph, op: str, shape: Shape) -> Value:
    return g.op(op, g.input("f32", shape, (-9, 9)), out="i32")


@rejects("CAST", UndefinedResultError, "NaN has no integer value")
def nan_to_integer(g: Graph) -> Value:
    return _cast(g, g.input("f32", values=[1, np.nan]), "i32")


@rejects("CAST", InvalidModelError, "nothing can be cast to", to=["str", "resource"])
def to_no_number(g: Graph, to: str) -> Value:
    return _cast(g, g.input("f32", (3,)), to)


@cases("BITCAST", dtype=_PLAIN + QUANTIZED)
def to_bytes(g: Graph, dtype: str) -> Value:
    return g.op("BITCAST", g.input(dtype, (2, 3)), out="u8")


@cases("BITCAST", pair=[("u8", "i16"), ("u8", "f32"), ("i16", "u32"), ("u16", "f64"), ("i32", "i64"), ("f32", "c64")])
def to_wider(g: Graph, pair: tuple[str, str]) -> Value:
    narrow = g.type(pair[0]).dtype
    parts = g.random(pair[1], (2, 3, 1), (-30000, 30000)).view(narrow)
    return g.op("BITCAST", g.input(pair[0], values=parts), out=pair[1])


@cases("BITCAST", pair=[("i32", "u32"), ("f16", "i16"), ("i64", "i16"), ("c64", "f32")])
def to_equal_or_narrower(g: Graph, pair: tuple[str, str]) -> Value:
    return g.op("BITCAST", g.input(pair[0], (2, 3)), out=pair[1])


@cases("BITCAST")
def to_scalar(g: Graph) -> Value:
    return g.op("BITCAST", g.input("u8", values=[1, 2, 3, 4]), out="i32")


@cases("BITCAST")
def to_truth_values(g: Graph) -> Value:
    return g.op("BITCAST", g.input("u8", values=[0, 1, 1]), out="bool")


@rejects("BITCAST", UndefinedResultError, "only the bytes 0 and 1")
def to_no_truth_value(g: Graph) -> Value:
    return g.op("BITCAST", g.input("u8", values=[0, 2]), out="bool")


@rejects("BITCAST", InvalidModelError, "must have size 4", shape=[(), (4, 2), (8,)])
def wrong_last_axis(g: Graph, shape: Shape) -> Value:
    return g.op("BITCAST", g.input("u8", shape), out="i32")


@rejects("BITCAST", InvalidModelError, "bytes cannot be read as", to=["str", "i4"])
def to_no_whole_bytes(g: Graph, to: str) -> Value:
    return g.op("BITCAST", g.input("u8", (3,)), out=to)
