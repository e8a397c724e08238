"""Functions of pairs of elements."""

from typing import Any

import numpy as np

from circle_conformance.fuzzing.catalog import generates, transforms
from circle_conformance.fuzzing.sketch import (
    ANY_VALUE,
    CLAMPS,
    COMMON,
    FINITE,
    QUANTIZED,
    REAL,
    Sketch,
    reach,
    shape_of,
)
from circle_recipes import Value, quantized
from circle_ref.model.graph import Shape

_INTEGERS = ("i32", "i8", "u8", "i16", "u16", "u32")


def _both(g: Sketch, x: Value, other: Value) -> list[Value]:
    return [other, x] if g.flag() else [x, other]


def _partner_shape(g: Sketch, x: Value) -> Shape:
    """Either side may be the one that is stretched."""
    return g.stretching_to(tuple(g.integer(1, 3) if size == 1 else size for size in shape_of(x)))


def _partner(g: Sketch, x: Value, is_alike: bool = False) -> Value:
    type = x.type if is_alike else g.result(x.type.label, reach(x))
    return g.operand(type, _partner_shape(g, x), ANY_VALUE)


@transforms("ADD MUL", (*COMMON, *QUANTIZED, "f16"), (0, 6), ANY_VALUE)
@transforms("SUB", (*COMMON, *QUANTIZED), (0, 6), ANY_VALUE)
def arithmetic(g: Sketch, op: str, x: Value) -> Value:
    other = _partner(g, x)
    limit = reach(x) * reach(other) if op == "MUL" else reach(x) + reach(other)
    options: dict[str, Any] = {"fused_activation_function": g.pick(CLAMPS)}
    if op != "MUL":
        options["pot_scale_int16"] = g.flag()
    return g.op(op, *_both(g, x, other), out=g.result(x.type.label, limit), **options)


@generates("ADD SUB")
def by_shifting(g: Sketch, op: str) -> Value:
    """The int16 form for scales that are powers of two."""
    exponent, shape = g.integer(8, 15), g.shape()
    x = g.input(quantized("qi16", 2.0**-exponent), shape)
    finer = g.operand(quantized("qi16", 2.0 ** -(exponent + g.integer(0, 8))), shape)
    return g.op(op, *_both(g, x, finer), out=x.type, pot_scale_int16=True, fused_activation_function=g.pick(CLAMPS))


@transforms("SQUARED_DIFFERENCE", ("f32", "qi8", "i32"), spreads=ANY_VALUE)
def squared_difference(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, *_both(g, x, _partner(g, x)), out=g.scaled(x.type.label, (0, 2 * reach(x) ** 2)))


@transforms("MAXIMUM MINIMUM", (*COMMON, "f16", "i8", "u8", "i16"), spreads=ANY_VALUE)
@transforms("LOGICAL_AND LOGICAL_OR", ("bool",))
@transforms("BITWISE_XOR RIGHT_SHIFT", _INTEGERS, spreads=ANY_VALUE)
def of_one_type(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, *_both(g, x, _partner(g, x, is_alike=True)))


@transforms("EQUAL NOT_EQUAL", (*COMMON, "bool", "str", "i16"), spreads=ANY_VALUE, chains=False)
@transforms("LESS LESS_EQUAL GREATER GREATER_EQUAL", (*COMMON, "f16", "i16"), spreads=ANY_VALUE, chains=False)
def comparison(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, *_both(g, x, _partner(g, x, is_alike=not g.flag())), out="bool")


@transforms("DIV", (*REAL, "i32"), spreads=ANY_VALUE, chains=False)
@transforms("FLOOR_DIV FLOOR_MOD", ("f32", "i32", "i8", "i16", "i64"), spreads=ANY_VALUE, chains=False)
def division(g: Sketch, op: str, x: Value) -> Value:
    type = g.result(x.type.label, 2)
    divisors = g.data(type, _partner_shape(g, x), ANY_VALUE)
    beside_zero = type.zero_point + (1 if type.zero_point <= 0 else -1)
    divisor = g.given(np.where(divisors == type.zero_point, beside_zero, divisors), type)
    options: dict[str, Any] = {"fused_activation_function": g.pick(CLAMPS)} if op == "DIV" else {}
    return g.op(op, x, divisor, out=g.result(x.type.label, 4 * reach(x) / reach(divisor)), **options)


@transforms("POW", ("f32", "f32", "i32"), spreads=ANY_VALUE, limit=6, chains=False)
def power(g: Sketch, op: str, x: Value) -> Value:
    if x.type.label == "i32":
        return g.op(op, x, g.operand(x.type, _partner_shape(g, x), ["ordinary"], (0, g.pick((1, 5, 11)))))
    return g.op(op, x, _partner(g, x))


@transforms("ADD_N", ("f32", "i32"), spreads=FINITE)
def add_n(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, *(g.operand(x.type, shape_of(x), FINITE) for _ in range(g.integer(1, 5))))


@transforms("ATAN2", ("f32", "f64"), spreads=ANY_VALUE, chains=False)
def angle(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, g.operand(x.type, _partner_shape(g, x) if g.one_in(6) else shape_of(x), ANY_VALUE))
