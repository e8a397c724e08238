"""Mathematical functions of one operand. The float cases that they share are in one_operand.py."""

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.sweeps import SPANS, every_value, limits
from circle_recipes.tensor_types import Range
from circle_ref.errors import UndefinedResultError

_SIGNED_QUANTIZED = ["qi8", "qi16"]


@cases(["ABS", "NEG", "SIGN"], dtype=["i8", "i16", "i32", "i64"])
def integers(g: Graph, op: str, dtype: str) -> Value:
    least, greatest = limits(dtype)
    return g.op(op, g.input(dtype, values=[least, least + 1, -37, -1, 0, 1, 90, greatest]))


@cases(["FLOOR", "CEIL", "ROUND"])
def beyond_fractions(g: Graph, op: str) -> Value:
    sizes = [2**22 + 0.5, 2**22 + 1.5, 2**23 + 1, 3e9, 1e30]
    return g.op(op, g.input("f32", values=[sizes, [-size for size in sizes]]))


@cases(["SIN", "COS"])
def many_turns(g: Graph, op: str) -> Value:
    return g.op(op, g.input("f32", (20,), (-3000, 3000)))


@cases(["EXP", "SQUARE"])
def overflow(g: Graph, op: str) -> Value:
    return g.op(op, g.input("f32", values=[-1e30, -200, 88, 89, 1e30]))


@cases("ABS", dtype=_SIGNED_QUANTIZED, gain=[0.4, 1, 3])
def abs_sweep(g: Graph, dtype: str, gain: float) -> Value:
    return g.op("ABS", every_value(g, dtype, (-3, 2)), out_range=(0, 3 * gain))


@cases("ABS", dtype=_SIGNED_QUANTIZED, output_scale=[1, 2, 4])
def ties(g: Graph, dtype: str, output_scale: float) -> Value:
    return g.op("ABS", every_value(g, quantized(dtype, 1)), out=quantized(dtype, output_scale))


@cases("NEG", dtype=_SIGNED_QUANTIZED)
def symmetric(g: Graph, dtype: str) -> Value:
    greatest = limits(dtype)[1]
    return g.op("NEG", g.input(quantized(dtype, 0.03), values=[-greatest, -41, -1, 0, 1, 77, greatest]))


@cases("NEG", dtype=["qi8", "qu8", "qi16"])
def differing_scales(g: Graph, dtype: str) -> Value:
    return g.op("NEG", g.input(dtype, (24,), (-1, 3)), out_range=(-4, 2))


@cases(["SIGN", "SQUARE", "SIN", "COS", "FLOOR", "CEIL", "ROUND"], dtype=["qu8", "qi16"])
@cases(["ABS", "EXP", "LOG", "SQRT", "RSQRT"], dtype=["qu8"])
def through_floats(g: Graph, op: str, dtype: str) -> Value:
    between = (0.1, 2) if op in ("LOG", "SQRT", "RSQRT") else (-2, 2)
    return g.op(op, g.input(dtype, (24,), between), out_range=(-3, 5))


@cases("EXP", dtype=_SIGNED_QUANTIZED, span=SPANS, greatest=[1.5, 30])
def exp_sweep(g: Graph, dtype: str, span: Range, greatest: float) -> Value:
    return g.op("EXP", every_value(g, dtype, span), out_range=(0, greatest))


@cases("EXP", dtype=_SIGNED_QUANTIZED)
def table_overflow(g: Graph, dtype: str) -> Value:
    return g.op("EXP", every_value(g, dtype, (-100, 100)), out_range=(0, 50))


@cases("LOG", dtype=_SIGNED_QUANTIZED, greatest=[0.3, 2, 11, 100])
def log_sweep(g: Graph, dtype: str, greatest: float) -> Value:
    return g.op("LOG", every_value(g, dtype, (-greatest / 9, greatest)), out_range=(-6, 4))


@cases("LOG")
def steep_table(g: Graph) -> Value:
    """The entries on the two sides of x = 1 saturate in opposite directions."""
    return g.op("LOG", every_value(g, quantized("qi16", 0.005)), out=quantized("qi16", 3e-6))


@cases(["SQRT", "RSQRT"], dtype=_SIGNED_QUANTIZED, greatest=[0.3, 2, 40], output=[1.5, 7])
def root_sweep(g: Graph, op: str, dtype: str, greatest: float, output: float) -> Value:
    return g.op(op, every_value(g, dtype, (0, greatest), negative=False), out_range=(0, output))


@cases(["SQRT", "RSQRT"], dtype=_SIGNED_QUANTIZED)
def power_of_two(g: Graph, op: str, dtype: str) -> Value:
    x = every_value(g, quantized(dtype, 1 / 16), negative=False)
    return g.op(op, x, out=quantized(dtype, 1 / 32))


@cases("RSQRT", greatest=[0.3, 40])
def int16_fixed_point(g: Graph, greatest: float) -> Value:
    g.arithmetic = "micro"
    return g.op("RSQRT", every_value(g, "qi16", (0, greatest), negative=False), out_range=(0, 7))


@cases("RSQRT")
def root_rounded_once(g: Graph) -> Value:
    """The inverse root of 215 lies just under a tie in its 20th bit, and that decides the result."""
    x = every_value(g, quantized("qi8", 0.008811005, -93), negative=False)
    return g.op("RSQRT", x, out=quantized("qi8", 1 / 64, -30))


@cases(["ABS", "SQRT", "RSQRT", "EXP", "LOG"], dtype=_SIGNED_QUANTIZED)
def quantized_scalar(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(dtype, (), (0.5, 1.5)), out_range=5)


@rejects(["SQRT", "RSQRT"], UndefinedResultError, "no quantized square root", dtype=_SIGNED_QUANTIZED)
def negative(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(quantized(dtype, 0.1), values=[4, -1]))


@rejects(["SQRT", "RSQRT", "LOG"], UndefinedResultError, "NaN has no quantized value")
def negative_through_floats(g: Graph, op: str) -> Value:
    return g.op(op, g.input(quantized("qu8", 0.1, 9), values=[12, 8]))
