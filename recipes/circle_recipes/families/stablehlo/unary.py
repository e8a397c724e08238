"""Elementwise StableHLO operators with one operand."""

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.stablehlo.parts import SPECIAL_FLOATS, TENSOR_TYPES, hlo
from circle_recipes.tensor_types import COMPLEXES, FLOATS, NUMBERS
from circle_ref.errors import InvalidModelError, UndefinedResultError

FUNCTIONS = hlo("CBRT", "COSINE", "EXPONENTIAL", "LOG", "LOGISTIC", "RSQRT", "TANH")
ALL = [*FUNCTIONS, *hlo("ABS", "FLOOR", "NEGATE")]


@cases(FUNCTIONS, dtype=FLOATS + COMPLEXES)
@cases(hlo("ABS"), dtype=[*FLOATS, "i8", "i16", "i32", "i64"])
@cases(hlo("FLOOR"), dtype=FLOATS)
@cases(hlo("NEGATE"), dtype=NUMBERS + COMPLEXES)
def each_type(g: Graph, op: str, dtype: str) -> Value:
    needs_positive = op in hlo("LOG", "RSQRT") and dtype in FLOATS
    return g.op(op, g.input(dtype, (2, 5), (0.1, 9) if needs_positive else None))


@cases(ALL)
def special_values(g: Graph, op: str) -> Value:
    return g.op(op, g.input("f32", values=[*SPECIAL_FLOATS, -200, 200]))


@cases(hlo("ABS", "TANH"))
def quantized(g: Graph, op: str) -> Value:
    return g.op(op, g.input("qi8", (3, 4)), out_range=2)


@cases(hlo("ABS", "NEGATE"))
def least_integer(g: Graph, op: str) -> Value:
    return g.op(op, g.input("i8", values=[-128, -127, 0, 127]))


@cases("STABLEHLO_ABS", dtype=COMPLEXES)
def modulus(g: Graph, dtype: str) -> Value:
    return g.op("STABLEHLO_ABS", g.input(dtype, (2, 3)), out="f32" if dtype == "c64" else "f64")


@rejects("STABLEHLO_ABS", InvalidModelError, "the output must be float32")
def modulus_of_other_width(g: Graph) -> Value:
    return g.op("STABLEHLO_ABS", g.input("c64", (2,)), out="f64")


@cases(ALL, shape=[(), (2, 0)])
def edge_shape(g: Graph, op: str, shape: tuple[int, ...]) -> Value:
    return g.op(op, g.input("f32", shape, (0.1, 9)))


@rejects(ALL, InvalidModelError, "not defined for types")
def booleans(g: Graph, op: str) -> Value:
    return g.op(op, g.input("bool", (2,)))


@cases("STABLEHLO_CONVERT", dtype=TENSOR_TYPES)
def to_each_type(g: Graph, dtype: str) -> list[Value]:
    x = g.input(dtype, (4,), (0, 100))
    return [g.op("STABLEHLO_CONVERT", x, out=target) for target in TENSOR_TYPES]


@cases("STABLEHLO_CONVERT", target=["i32", "bool"])
def fractions(g: Graph, target: str) -> Value:
    return g.op("STABLEHLO_CONVERT", g.input("f32", values=[-2.5, -0.9, -0.0, 0, 0.9, 1.5]), out=target)


@cases("STABLEHLO_CONVERT")
def imaginary_is_false(g: Graph) -> Value:
    return g.op("STABLEHLO_CONVERT", g.input("c64", values=[0, 1j, 1, -1 + 1j]), out="bool")


@cases("STABLEHLO_CONVERT", dtype=["f32", "i32"])
def out_of_range(g: Graph, dtype: str) -> Value:
    return g.op("STABLEHLO_CONVERT", g.input(dtype, values=[-300, -129, -128, 127, 128, 300]), out="i8")


@rejects("STABLEHLO_CONVERT", UndefinedResultError, "NaN")
def nan_to_integer(g: Graph) -> Value:
    return g.op("STABLEHLO_CONVERT", g.input("f32", values=SPECIAL_FLOATS), out="i32")
