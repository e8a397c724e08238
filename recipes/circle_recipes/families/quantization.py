"""Passing between real numbers and quantized ones."""

import numpy as np

from circle_recipes import Graph, Type, Value, cases, quantized, rejects
from circle_recipes.tensor_types import FLOATS, QUANTIZED
from circle_ref.errors import InvalidModelError, UndefinedResultError
from circle_ref.model import BlockwiseQuantization, MXQuantization, Quantization, types
from circle_ref.model.graph import Shape

_SHAPES = [(), (2, 0), (2, 1, 3, 1, 2, 2)]


def _zero_point(dtype: str) -> int:
    return {"qi8": -7, "qu8": 121, "qi4": -1, "qu4": 7}.get(dtype, 0)


def _per_channel(dtype: str, shape: Shape, axis: int) -> Type:
    channels = np.arange(shape[axis])
    scales = 3.0 ** (channels - 1) / types.range_of(types.type_of_label(dtype))[1]
    return quantized(dtype, scales, 0 if dtype == "qi16" else _zero_point(dtype) + channels, axis)


@cases("QUANTIZE", dtype=QUANTIZED)
def from_float32(g: Graph, dtype: str) -> Value:
    return g.op("QUANTIZE", g.input("f32", (5, 9), (-3, 3)), out=dtype, out_range=2.5)


@cases("QUANTIZE", dtype=[label for label in FLOATS if label != "f32"])
def from_other_floats(g: Graph, dtype: str) -> Value:
    return g.op("QUANTIZE", g.input(dtype, (3, 7)), out="qi8")


@cases("QUANTIZE", dtype=["qi32", "qi64"])
def to_bias_types(g: Graph, dtype: str) -> Value:
    return g.op("QUANTIZE", g.input("f32", (3, 7)), out=quantized(dtype, 1e-6))


@cases("QUANTIZE", dtype=QUANTIZED, scale=[1, 0.1])
def half_steps(g: Graph, dtype: str, scale: float) -> Value:
    """With a scale of 0.1, only a division in float32 lands on the ties."""
    x = g.input("f32", values=(np.arange(-20, 20, dtype=np.float32) + 0.5) * np.float32(scale))
    return g.op("QUANTIZE", x, out=quantized(dtype, scale, _zero_point(dtype)))


@cases("QUANTIZE")
def just_below_half(g: Graph) -> Value:
    x = g.input("f32", values=np.nextafter(np.array([-2.5, -0.5, 0.5, 1.5], np.float32), 0))
    return g.op("QUANTIZE", x, out=quantized("qi8", 1))


@cases("QUANTIZE", dtype=QUANTIZED)
def beyond_int32(g: Graph, dtype: str) -> Value:
    return g.op("QUANTIZE", g.input("f32", values=[-np.inf, -1e10, 1e10, np.inf]), out=quantized(dtype, 0.5))


@cases("QUANTIZE", dtype=QUANTIZED, axis=[0, 1, 2])
def to_per_channel(g: Graph, dtype: str, axis: int) -> Value:
    return g.op("QUANTIZE", g.input("f32", (2, 4, 3)), out=_per_channel(dtype, (2, 4, 3), axis))


@cases("QUANTIZE", dtype=["qi4", "qu4"], size=[25, 26])
def through_4_bits(g: Graph, dtype: str, size: int) -> Value:
    x = g.input("f32", (size,), (-3, 3))
    return g.op("DEQUANTIZE", g.op("QUANTIZE", x, out=quantized(dtype, 0.3, _zero_point(dtype))), out="f32")


@cases(["QUANTIZE", "DEQUANTIZE"], dtype=sorted(types.MX), axis=[0, -1])
def through_microscaling(g: Graph, op: str, dtype: str, axis: int) -> Value:
    x = g.input("f32", (2, 35) if axis else (35, 2), (-9, 9) if op == "QUANTIZE" else (-0.01, 0.01))
    blocks = g.op("QUANTIZE", x, out=Type(dtype, Quantization(details=MXQuantization(axis))))
    return g.op("DEQUANTIZE", blocks, out="f32")


@cases("QUANTIZE", dtype=["f32", "qi8"], shape=_SHAPES)
def shapes(g: Graph, dtype: str, shape: Shape) -> Value:
    return g.op("QUANTIZE", g.input(dtype, shape), out="qu8")


_PAIRS = [(first, second) for first in QUANTIZED for second in QUANTIZED]
_PAIRS += [("qi16", "qi32"), ("qi32", "qi8"), ("qi32", "qi16")]


@cases("QUANTIZE", pair=_PAIRS, out_range=[1.3, 5])
def requantize(g: Graph, pair: tuple[str, str], out_range: float) -> Value:
    x = g.input(quantized("qi32", 3e-6) if pair[0] == "qi32" else pair[0], (5, 9), (-2, 2))
    return g.op(
        "QUANTIZE", x, out=quantized("qi32", out_range * 1e-6) if pair[1] == "qi32" else pair[1], out_range=out_range
    )


@cases("QUANTIZE", dtype=QUANTIZED, ratio=[0.25, 0.5, 0.37, 1.9])
def requantize_every_value(g: Graph, dtype: str, ratio: float) -> Value:
    least, greatest = types.range_of(types.type_of_label(dtype))
    x = g.input(quantized(dtype, ratio / 64, _zero_point(dtype)), values=np.arange(least, greatest + 1))
    return g.op("QUANTIZE", x, out=quantized(dtype, 1 / 64, 0 if dtype == "qi16" else _zero_point(dtype) + 9))


@cases("QUANTIZE", pair=[("qi8", "qu8"), ("qu8", "qi8")])
def change_of_sign_only(g: Graph, pair: tuple[str, str]) -> Value:
    first, second = (quantized(dtype, 0.02, _zero_point(dtype)) for dtype in pair)
    return g.op("QUANTIZE", g.input(first, (40,)), out=second)


@cases("QUANTIZE", side=["input", "output"])
def requantize_per_channel(g: Graph, side: str) -> Value:
    one, several = quantized("qi8", 0.02, 3), _per_channel("qi8", (7, 3), 1)
    first, second = (several, one) if side == "input" else (one, several)
    return g.op("QUANTIZE", g.input(first, (7, 3)), out=second)


@cases("QUANTIZE")
def requantize_to_4_bits(g: Graph) -> Value:
    x = g.input(quantized("qi8", 2**-5), values=range(-16, 17))
    return g.op("DEQUANTIZE", g.op("QUANTIZE", x, out=quantized("qi4", 2**-3)), out="f32")


@rejects("QUANTIZE", UndefinedResultError, "NaN has no quantized value")
def nan(g: Graph) -> Value:
    return g.op("QUANTIZE", g.input("f32", values=[1, np.nan]), out="qi8")


@rejects("QUANTIZE", InvalidModelError, "the output must be quantized")
def float_output(g: Graph) -> Value:
    return g.op("QUANTIZE", g.input("f32", (3,)))


@rejects("QUANTIZE", InvalidModelError, "has 3 scales for axis 0")
def too_few_scales(g: Graph) -> Value:
    return g.op("QUANTIZE", g.input("f32", (4, 3)), out=quantized("qi8", [1, 2, 3]))


@cases("DEQUANTIZE", dtype=[*QUANTIZED, "f16", "bf16"])
def each_type(g: Graph, dtype: str) -> Value:
    return g.op("DEQUANTIZE", g.input(dtype, (5, 9)), out="f32")


@cases("DEQUANTIZE", dtype=[*QUANTIZED, "f16", "qi2", "qi4", "qu4", "qu16", "qi32", "qi64"])
def constant(g: Graph, dtype: str) -> Value:
    return g.op("DEQUANTIZE", g.random_constant(dtype, (3, 7), (-1, 2)), out="f32")


@cases("DEQUANTIZE", dtype=QUANTIZED)
def every_value(g: Graph, dtype: str) -> Value:
    least, greatest = types.range_of(types.type_of_label(dtype))
    return g.op("DEQUANTIZE", g.input(dtype, values=np.arange(least, greatest + 1, 1 + greatest // 300)), out="f32")


@cases("DEQUANTIZE")
def float16_extremes(g: Graph) -> Value:
    return g.op("DEQUANTIZE", g.input("f16", values=[-np.inf, -65504, -0.0, 2**-24, 2**-14, np.inf, np.nan]), out="f32")


@cases("DEQUANTIZE", dtype=[*QUANTIZED, "qi4", "qu4"], axis=[0, 1, 2])
def from_per_channel(g: Graph, dtype: str, axis: int) -> Value:
    return g.op("DEQUANTIZE", g.random_constant(_per_channel(dtype, (2, 5, 3), axis), (2, 5, 3)), out="f32")


@cases("DEQUANTIZE", dtype=["qi4", "qi8"], zero_points=[False, True])
def blockwise(g: Graph, dtype: str, zero_points: bool) -> Value:
    scales = g.random_constant("f16", (2, 3), (0.01, 0.2))
    offsets = g.random_constant("i32", (2, 3), (-3, 3)).index if zero_points else -1
    type = Type(dtype, Quantization(details=BlockwiseQuantization(scales.index, offsets, block_size=4)))
    return g.op("DEQUANTIZE", g.random_constant(type, (2, 12)), out="f32")


@cases("DEQUANTIZE", dtype=sorted(types.GGML))
def ggml(g: Graph, dtype: str) -> Value:
    return g.op("DEQUANTIZE", g.random_constant(dtype, (1, 64)), out="f32")


@cases("DEQUANTIZE", shape=_SHAPES)
def any_shape(g: Graph, shape: Shape) -> Value:
    return g.op("DEQUANTIZE", g.input("qi8", shape), out="f32")


@rejects("DEQUANTIZE", InvalidModelError, "the output must be a float")
def quantized_output(g: Graph) -> Value:
    return g.op("DEQUANTIZE", g.input("qi8", (3,)))


@rejects(["QUANTIZE", "DEQUANTIZE"], InvalidModelError, "not defined for types")
def no_scale(g: Graph, op: str) -> Value:
    return g.op(op, g.input("i8", (3,)), out="qi8" if op == "QUANTIZE" else "f32")


@cases("FAKE_QUANT", between=[(-1.3, 2.1), (0, 1.7), (-1.7, 0), (0.4, 1.5), (-1.5, -0.4)], num_bits=[2, 8, 16])
def levels(g: Graph, between: tuple[float, float], num_bits: int) -> Value:
    return g.op("FAKE_QUANT", g.input("f32", (4, 9), (-2.5, 2.5)), min=between[0], max=between[1], num_bits=num_bits)


@cases("FAKE_QUANT", between=[(-1.3, 2.1), (0.4, 1.5)])
def narrow_range(g: Graph, between: tuple[float, float]) -> Value:
    x = g.input("f32", (4, 9), (-2.5, 2.5))
    return g.op("FAKE_QUANT", x, min=between[0], max=between[1], num_bits=3, narrow_range=True)


@cases("FAKE_QUANT", low=[-3, -2.5, -3.5])
def ties(g: Graph, low: float) -> Value:
    """Inputs lie halfway between levels, and for two of the ranges so does 0."""
    return g.op("FAKE_QUANT", g.input("f32", values=np.arange(-5, 6, 0.5)), min=low, max=low + 7, num_bits=3)


@cases("FAKE_QUANT", values={"infinities": [-np.inf, np.inf], "nan": [1, np.nan], "rank_0": 0.3, "empty": []})
def edges(g: Graph, values: list[float] | float) -> Value:
    return g.op("FAKE_QUANT", g.input("f32", values=values), min=-1, max=2, num_bits=8)


@rejects("FAKE_QUANT", InvalidModelError, "num_bits must be from 2 to 16", num_bits=[1, 17])
def bit_count(g: Graph, num_bits: int) -> Value:
    return g.op("FAKE_QUANT", g.input("f32", (3,)), min=-1, max=1, num_bits=num_bits)


@rejects("FAKE_QUANT", InvalidModelError, "min must be below max", high=[-1, 0, np.inf, np.nan])
def no_range(g: Graph, high: float) -> Value:
    return g.op("FAKE_QUANT", g.input("f32", (3,)), min=0, max=high, num_bits=8)


@rejects("QUANTIZE", InvalidModelError, "out of range for rank 2", axis=[-3, 2])
def microscaling_axis(g: Graph, axis: int) -> Value:
    return g.op("QUANTIZE", g.input("f32", (2, 3)), out=Type("mxint8", Quantization(details=MXQuantization(axis))))


@cases("QUANTIZE", dtype=sorted(types.MX))
def microscaling_extremes(g: Graph, dtype: str) -> Value:
    """Each column is a block: of ties, of zeros, under the least scale, with infinity, and near the greatest float."""
    columns: list[list[float]] = [
        [6, 2.5, -0.25, 3 / 32],
        [0] * 4,
        [2**-126, 2**-128, -(2**-131), 2**-134],
        [1, np.inf, 0, 2],
        [3e38, 1e38, 0, 1],
    ]
    x = g.input("f32", values=np.transpose(columns))
    return g.op("DEQUANTIZE", g.op("QUANTIZE", x, out=Type(dtype, Quantization(details=MXQuantization(-2)))), out="f32")
