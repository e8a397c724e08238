"""Cases for the kernels that only other arithmetics have. Scales of a few bits put many results on a tie."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, quantized
from circle_recipes.tensor_types import QUANTIZED, Type
from circle_ref.quantization.arithmetic import Arithmetic

_BYTES = ["qi8", "qu8"]
_PRESETS = ["xnnpack", "litert-optimized"]
_IMAGE = (2, 2, 3, 37)
"""Whole vectors of 8 and 16 channels, and a rest."""


def _type(dtype: str, scale: float, offset: int) -> Type:
    return quantized(dtype, scale, {"qi8": offset, "qu8": 128 + offset}.get(dtype, 0))


@cases(["ADD", "SUB"], arithmetic=["xnnpack"], dtype=_BYTES)
@cases(["ADD"], arithmetic=["litert-optimized"], dtype=QUANTIZED)
def preset_sum(g: Graph, op: str, arithmetic: str, dtype: str) -> Value:
    """Operands of two scales, whose sum is often half an LSB from an integer."""
    g.arithmetic = arithmetic
    x, y = g.input(_type(dtype, 3 / 64, 5), _IMAGE), g.input(_type(dtype, 5 / 64, -9), _IMAGE)
    return g.op(op, x, y, out=_type(dtype, 6 / 64, 2), pot_scale_int16=False)


@cases(["MEAN", "SUM"], arithmetic=_PRESETS, dtype=_BYTES)
def preset_reduction(g: Graph, op: str, arithmetic: str, dtype: str) -> Value:
    """Over the six pixels of an image, with zero points that these kernels round apart."""
    g.arithmetic = arithmetic
    out = _type(dtype, (2 if op == "MEAN" else 12) / 64, -3)
    return g.op(op, g.input(_type(dtype, 3 / 64, 7), _IMAGE), g.constant([1, 2]), out=out, keep_dims=True)


@cases("MEAN", dtype=QUANTIZED)
def count_in_the_ratio(g: Graph, dtype: str) -> Value:
    """A multiplier of 8 bits shows that the count is part of the ratio."""
    g.arithmetic = Arithmetic("mean-by-ratio", mean="ratio").with_rule(multiplier=8, rounding="ties_even")
    return g.op("MEAN", g.input(_type(dtype, 0.05, 7), _IMAGE), g.constant([1, 2]), out=_type(dtype, 0.03, -3))


@cases("QUANTIZE", arithmetic=_PRESETS, dtype=_BYTES)
def preset_half_steps(g: Graph, arithmetic: str, dtype: str) -> Value:
    """A product with the reciprocal lands beside the ties, and the last three values are beyond the vectors."""
    g.arithmetic = arithmetic
    x = g.input("f32", values=(np.arange(-21, 22, dtype=np.float32) + 0.5) * np.float32(0.3))
    return g.op("QUANTIZE", x, out=_type(dtype, 0.3, 1))


@cases(["QUANTIZE", "LEAKY_RELU"], arithmetic=_PRESETS)
def preset_multiplier(g: Graph, op: str, arithmetic: str) -> Value:
    """Every int8 value, requantized by a ratio that a short multiplier cannot hold."""
    g.arithmetic = arithmetic
    options: dict[str, Any] = {"alpha": 0.3} if op == "LEAKY_RELU" else {}
    return g.op(op, g.input(_type("qi8", 0.05, 3), values=range(-128, 128)), out=_type("qi8", 0.07, -2), **options)


@cases("RESIZE_BILINEAR", arithmetic=["xnnpack"], dtype=_BYTES)
def preset_weights(g: Graph, arithmetic: str, dtype: str) -> Value:
    """Positions in sevenths, which 1024ths and 2048ths round differently."""
    g.arithmetic = arithmetic
    return g.op("RESIZE_BILINEAR", g.input(dtype, (1, 3, 5, 20)), g.constant([7, 7]))
