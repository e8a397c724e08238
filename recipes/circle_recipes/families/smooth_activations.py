"""ELU, GELU and HARD_SWISH. The float cases that they share are in one_operand.py."""

from circle_recipes import Graph, Value, cases, quantized
from circle_recipes.sweeps import SPANS, centered, every_value
from circle_recipes.tensor_types import QUANTIZED, Range


@cases("ELU", span=SPANS)
def elu_sweep(g: Graph, span: Range) -> Value:
    return g.op("ELU", every_value(g, "qi8", span), out_range=(-1, span[1] * 0.8))


@cases("ELU")
def ties(g: Graph) -> Value:
    return g.op("ELU", every_value(g, quantized("qi8", 1 / 32, 3)), out=quantized("qi8", 1 / 16, -9))


@cases(["ELU"], dtype=["qu8", "qi16"])
@cases(["HARD_SWISH"], dtype=["qi16"])
def through_floats(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(dtype, (40,), (-4, 4)), out_range=(-1, 4))


@cases("GELU", dtype=["f16", "f32", "f64"])
def tanh_form(g: Graph, dtype: str) -> Value:
    return g.op("GELU", g.input(dtype, (40,), (-5, 5)), approximate=True)


@cases("GELU", dtype=QUANTIZED, approximate=[False, True], span=SPANS)
def gelu_sweep(g: Graph, dtype: str, approximate: bool, span: Range) -> Value:
    return g.op("GELU", every_value(g, dtype, span), out_range=(-0.2, span[1] * 0.8), approximate=approximate)


@cases("HARD_SWISH", dtype=["qi8", "qu8"], span=SPANS | {"saturated": (-200, 300)}, gain=[0.3, 1, 5])
def hard_swish_sweep(g: Graph, dtype: str, span: Range, gain: float) -> Value:
    return g.op("HARD_SWISH", every_value(g, dtype, span), out_range=(-0.4 * gain, span[1] * gain))


@cases("HARD_SWISH", dtype=["qi8", "qu8"], scale=[3 / 1024, 3 / 512, 3 / 256, 3 / 128, 1 / 16])
def gate_exponents(g: Graph, dtype: str, scale: float) -> Value:
    return g.op("HARD_SWISH", every_value(g, centered(dtype, scale)), out=centered(dtype, scale / 2))


@cases("HARD_SWISH", ratio=[127, 128])
def fine_output(g: Graph, ratio: int) -> Value:
    x = g.input(quantized("qi8", 1 / 8), values=range(-30, 6))
    return g.op("HARD_SWISH", x, out=quantized("qi8", 1 / 8 / ratio, 100))


@cases(["ELU", "GELU", "HARD_SWISH"], shape=[(), (2, 0)])
def quantized_edge_shapes(g: Graph, op: str, shape: tuple[int, ...]) -> Value:
    return g.op(op, g.input("qi8", shape), out_range=2)


@cases("ELU", scales=[(0.3, 0.2), (0.07, 0.02), (0.009, 0.006)])
def float32_decides_ties(g: Graph, scales: tuple[float, float]) -> Value:
    x = every_value(g, quantized("qi8", scales[0], -128))
    return g.op("ELU", x, out=quantized("qi8", scales[1], -128))


@cases("GELU")
def int16_beside_a_zero_point(g: Graph) -> Value:
    """The int16 result of SOFTMAX has a zero point, which the integer kernel does not take."""
    x = g.input(quantized("qi16", 2**-16, -32768), values=range(-32768, 32768, 1285))
    return g.op("GELU", x, out=quantized("qi16", 2.774e-5))
