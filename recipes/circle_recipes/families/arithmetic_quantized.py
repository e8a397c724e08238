"""The integer kernels of arithmetic on two operands."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Type, Value, cases, quantized, rejects
from circle_recipes.families.arithmetic import CLAMPS
from circle_recipes.families.broadcasting import BASIC, divisor
from circle_recipes.tensor_types import QUANTIZED
from circle_ref.errors import InvalidModelError, UndefinedResultError

_SUMS = ["ADD", "SUB"]
Triple = tuple[float, float, float]


def _middle(dtype: str) -> int:
    return {"qi8": -3, "qu8": 131, "qi16": 0}[dtype]


def _with_scales(
    g: Graph, op: str, dtype: str, scales: Triple, size: int = 60, reach: int = 120, **options: Any
) -> Value:
    """Random operands within `reach` steps of their zero point, under exactly these three scales."""
    first, second, output = (quantized(dtype, scale, _middle(dtype)) for scale in scales)
    x = g.input(first, (size,), (-reach * first.scale, reach * first.scale))
    y = divisor(g, second, (size,), (-reach * second.scale, reach * second.scale))
    return g.op(op, x, y, out=output, **options)


@cases(BASIC, dtype=QUANTIZED, activation=CLAMPS)
def quantized_fused(g: Graph, op: str, dtype: str, activation: str) -> Value:
    x, y = g.input(dtype, (3, 9), (-6, 6)), divisor(g, dtype, (3, 9), (-3, 3))
    return g.op(op, x, y, out_range=12, fused_activation_function=activation)


@cases(["ADD", "SUB", "MUL"], dtype=["qi8", "qu8"], scales=["arbitrary", "powers_of_two"])
@cases(["SQUARED_DIFFERENCE"], dtype=["qi8"], scales=["arbitrary", "powers_of_two"])
def every_byte(g: Graph, op: str, dtype: str, scales: str) -> Value:
    first, second, output = (0.0171, 0.0093, 0.0313) if scales == "arbitrary" else (2**-6, 2**-7, 2**-5)
    every = np.arange(256).astype(g.type(dtype).dtype)
    x = g.input(quantized(dtype, first, _middle(dtype) + 20), values=every.reshape(-1, 1))
    y = g.input(quantized(dtype, second, _middle(dtype) - 9), values=every[::5])
    return g.op(op, x, y, out=quantized(dtype, output, _middle(dtype)))


@cases(BASIC)
def int16_sweep(g: Graph, op: str) -> Value:
    return g.op(
        op, g.input("qi16", (8000,), (0.01, 2) if op == "DIV" else None), divisor(g, "qi16", (8000,)), out_range=5
    )


@cases(BASIC, dtype=QUANTIZED)
@cases(["SQUARED_DIFFERENCE"], dtype=["qi8"])
def ties(g: Graph, op: str, dtype: str) -> Value:
    type = quantized(dtype, 0.75 if op in _SUMS else 1, _middle(dtype))
    steps = np.arange(-62, 63, 4) if op == "DIV" else np.arange(-16, 17)
    x = g.input(type, values=steps + type.zero_point)
    y = g.constant([2 + type.zero_point], type)
    return g.op(op, x, y, out=quantized(dtype, {"ADD": 3, "SUB": 3, "DIV": 2}.get(op, 8), _middle(dtype)))


@cases(BASIC, dtype=QUANTIZED)
@cases(["SQUARED_DIFFERENCE"], dtype=["qi8"])
def saturation(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(dtype, (5, 9)), divisor(g, dtype, (5, 9), (-2, 2)), out_range=1)


@cases(_SUMS, dtype=["qi8", "qi16"], scales={"first_finer": (1e-4, 0.07, 0.08), "second_finer": (0.07, 1e-4, 0.08)})
def distant_scales(g: Graph, op: str, dtype: str, scales: Triple) -> Value:
    return _with_scales(g, op, dtype, scales)


@cases(_SUMS, output_scale={"above": 1.01 * 2**-14, "equal": 2**-14, "below": 0.7 * 2**-14})
def output_as_fine_as_common_scale(g: Graph, op: str, output_scale: float) -> Value:
    x = g.input(quantized("qi16", 1), values=[-1, 0, 1] * 12)
    y = g.input(quantized("qi16", 3.3e-5), (36,), (-0.3, 0.3))
    return g.op(op, x, y, out=quantized("qi16", output_scale))


@cases("SQUARED_DIFFERENCE", output_scale={"above": 1.01 * 2**-12, "equal": 2**-12})
def output_as_fine_as_square(g: Graph, output_scale: float) -> Value:
    x, y = g.input(quantized("qi8", 1), values=[0] * 24), g.input(quantized("qi8", 0.0019), (24,))
    return g.op("SQUARED_DIFFERENCE", x, y, out=quantized("qi8", output_scale, -128))


@cases("SQUARED_DIFFERENCE")
def under_micro(g: Graph) -> Value:
    g.arithmetic = "micro"
    return g.op("SQUARED_DIFFERENCE", g.input("qi16", (3, 7)), g.input("qi16", (7,)), out_range=8)


@cases(["ADD", "MUL"], zero_point=[-1, 256, 257, 20000])
def zero_point_outside_type(g: Graph, op: str, zero_point: int) -> Value:
    x = g.input(quantized("qu8", 2**-6, zero_point), (40,))
    y = g.input(quantized("qu8", 2**-6, 128), (40,))
    return g.op(op, x, y, out=quantized("qu8", 4 if zero_point > 300 else 2**-4, 128))


@cases(BASIC)
def int16_zero_points(g: Graph, op: str) -> Value:
    x, y = g.input(quantized("qi16", 1e-4, 900), (20,)), g.input(quantized("qi16", 2e-4, -70), (20,), (1, 3))
    return g.op(op, x, y, out=quantized("qi16", 4e-4, 11))


@cases(_SUMS, exponents=[(-12, -12, -12), (-12, -13, -12), (-15, -12, -12), (-12, -27, -12), (-12, -40, -12)])
def power_of_two(g: Graph, op: str, exponents: Triple) -> Value:
    first, second, output = (2.0**exponent for exponent in exponents)
    return _with_scales(g, op, "qi16", (first, second, output), reach=32767)


@cases(_SUMS)
def power_of_two_turned_off(g: Graph, op: str) -> Value:
    return _with_scales(g, op, "qi16", (2**-12, 2**-13, 2**-12), pot_scale_int16=False)


@cases(_SUMS)
def power_of_two_without_options(g: Graph, op: str) -> Value:
    return _with_scales(g, op, "qi16", (2**-12, 2**-13, 2**-12), omit_options=True)


@cases(_SUMS, factor=[1.0006, 1.0008])
def nearly_power_of_two(g: Graph, op: str, factor: float) -> Value:
    return _with_scales(g, op, "qi16", (2**-12 * factor, 2**-13, 2**-12), reach=16000)


@cases(_SUMS, output_scale=[2**-11, 2**-13])
def power_of_two_with_other_output(g: Graph, op: str, output_scale: float) -> Value:
    return _with_scales(g, op, "qi16", (2**-12, 2**-13, output_scale))


@cases(_SUMS)
def power_of_two_broadcast(g: Graph, op: str) -> Value:
    x, y = g.input(quantized("qi16", 2**-12), (3, 7)), g.input(quantized("qi16", 2**-14), (7,))
    return g.op(op, x, y)


@cases(_SUMS)
def power_of_two_fused(g: Graph, op: str) -> Value:
    x, y = g.input(quantized("qi16", 2**-12), (30,)), g.input(quantized("qi16", 2**-14), (30,))
    return g.op(op, x, y, fused_activation_function="RELU6")


@rejects(_SUMS, InvalidModelError, "do not broadcast")
def power_of_two_unequal_sizes(g: Graph, op: str) -> Value:
    type = quantized("qi16", 2**-12)
    return g.op(op, g.input(type, (2, 3)), g.input(type, (2,)))


_FRACTION = quantized("qi16", 2**-15)


@cases("MUL", output={"qi8": quantized("qi8", 2**-7), "qu8": quantized("qu8", 2**-7, 128)})
def fractions_to_8_bits(g: Graph, output: Type) -> Value:
    x = g.input(_FRACTION, values=[*range(-260, -252), *range(252, 260), -32768, 32767, *g.random(_FRACTION, (20,))])
    y = g.input(_FRACTION, values=[*[16384] * 16, 32767, 32767, *g.random(_FRACTION, (20,))])
    return g.op("MUL", x, y, out=output)


@cases("MUL")
def other_scales_to_8_bits(g: Graph) -> Value:
    return g.op("MUL", g.input("qi16", (20,)), g.input("qi16", (20,)), out="qi8", out_range=4)


@rejects("MUL", InvalidModelError, "do not broadcast")
def fractions_of_unequal_sizes(g: Graph) -> Value:
    return g.op("MUL", g.input(_FRACTION, (2, 3)), g.input(_FRACTION, (2,)), out=quantized("qi8", 2**-7))


@cases("MUL", dtype=["qi8", "qi16"])
def multiplier_above_one(g: Graph, dtype: str) -> Value:
    return _with_scales(g, "MUL", dtype, (0.7, 0.9, 0.17), reach=7)


@cases("MUL")
def huge_multiplier(g: Graph) -> Value:
    return _with_scales(g, "MUL", "qi8", (1, 1, 1e-7), size=20)


@cases("DIV", dtype=["qi8", "qu8"])
def every_divisor(g: Graph, dtype: str) -> Value:
    type = quantized(dtype, 2**-6, _middle(dtype))
    every = np.arange(256).astype(type.dtype)
    x = g.input(type, values=every[::3].reshape(-1, 1))
    return g.op("DIV", x, g.input(type, values=every[every != type.zero_point]), out=quantized(dtype, 2**-8, 100))


@cases("DIV")
def small_quotients(g: Graph) -> Value:
    x = g.input(quantized("qi8", 0.02), values=[[-2], [-1], [0], [1], [2]])
    y = g.input(quantized("qi8", 0.05), values=[-128, -70, 3, 64, 127])
    return g.op("DIV", x, y, out=quantized("qi8", 0.09))


@cases("DIV")
def huge_quotients(g: Graph) -> Value:
    return _with_scales(g, "DIV", "qi8", (1, 1e-5, 1e-5), size=20)


@rejects("DIV", UndefinedResultError, "division by zero")
def quantized_by_zero(g: Graph) -> Value:
    return g.op("DIV", g.input("qi8", (2,)), g.input(quantized("qi8", 0.1, 5), values=[0, 5]))


@cases("ADD")
def less_headroom(g: Graph) -> Value:
    g.arithmetic = "luci"
    return g.op("ADD", g.input("qi16", (2000,)), g.input("qi16", (2000,)), out_range=3)


@cases("DIV")
def float64_ratio(g: Graph) -> Value:
    """In float32 the ratio of scales would be exactly 5, which puts the quotients on ties."""
    x, y = g.input(quantized("qi8", 0.5), values=range(-25, 26, 2)), g.input(quantized("qi8", 1), values=[2])
    return g.op("DIV", x, y, out=quantized("qi8", 0.1))


@cases(["ADD"], arithmetic=["luci"])
@cases(_SUMS, arithmetic=["micro"])
def named_without_shifting(g: Graph, op: str, arithmetic: str) -> Value:
    g.arithmetic = arithmetic
    return _with_scales(g, op, "qi16", (2**-12, 2**-13, 2**-12))


@cases("MUL")
def symmetric_clamp(g: Graph) -> Value:
    g.arithmetic = "luci"
    return g.op("MUL", g.input("qi16", (20,)), g.input("qi16", (20,)), out_range=1)


@cases(["MUL"], stored=[0, 1])
@cases(["SUB"], stored=[0])
def constant_with_scale_0(g: Graph, op: str, stored: int) -> Value:
    """TensorFlow's int16 quantizer writes a constant of zeros in this way."""
    zeros = g.constant([stored] * 3, quantized("qi16", 0))
    return g.op(op, zeros, g.input("qi16", (2, 3)), out=g.type("qi16", (-3, 3)))


@cases("DIV")
def dividends_at_powers_of_two(g: Graph) -> Value:
    """A negative power of two has room for one more shift than its neighbours, and many quotients are ties."""
    sizes = 2 ** np.arange(3, 7)
    x = g.input(quantized("qi8", 1), values=np.concatenate([sizes, -sizes]).reshape(-1, 1))
    return g.op("DIV", x, g.input(quantized("qi8", 1), values=range(1, 128)), out=quantized("qi8", 1 / 15))


@cases(_SUMS)
def headroom_of_bytes(g: Graph, op: str) -> Value:
    """The finer operand keeps its last steps only with all 20 bits of headroom."""
    x, y = g.input(quantized("qi8", 1), values=[0] * 48), g.input(quantized("qi8", 7.7e-5), (48,))
    return g.op(op, x, y, out=quantized("qi8", 8.3e-5))
