"""Cases on which the arithmetic `luci` gives another result than the default, in forms that luci-interpreter runs."""

import numpy as np

from circle_recipes import Graph, Value, cases, quantized
from circle_recipes.tensor_types import QUANTIZED


@cases("QUANTIZE", dtype=QUANTIZED)
def luci_half_steps(g: Graph, dtype: str) -> Value:
    """A division in float32 lands on ties, and one in float64 beside them."""
    g.arithmetic = "luci"
    x = g.input("f32", values=(np.arange(-20, 20, dtype=np.float32) + 0.5) * np.float32(0.1))
    return g.op("QUANTIZE", x, out=quantized(dtype, 0.1, 128 * (dtype == "qu8")))


@cases("QUANTIZE", dtype=["qi8", "qi16"])
def luci_ratio(g: Graph, dtype: str) -> Value:
    """0.05 over 0.08 is 5/8 in float32, and a little more in float64."""
    g.arithmetic = "luci"
    return g.op("QUANTIZE", g.input(quantized(dtype, 0.05), values=range(-128, 128)), out=quantized(dtype, 0.08))


@cases("LEAKY_RELU")
def luci_negative_alpha(g: Graph) -> Value:
    g.arithmetic = "luci"
    type = quantized("qu8", 1, 128)
    return g.op("LEAKY_RELU", g.input(type, values=range(256)), out=type, alpha=-0.5)


@cases("RESIZE_BILINEAR")
def luci_weights(g: Graph) -> Value:
    """Weights in tenths put many results next to a half."""
    g.arithmetic = "luci"
    return g.op("RESIZE_BILINEAR", g.input("qu8", (1, 3, 7, 20)), g.constant([10, 10]))


@cases("RESIZE_NEAREST_NEIGHBOR")
def luci_ratio_in_65536ths(g: Graph) -> Value:
    """Positions that are whole numbers fall just short of them in float32, but not in fixed point."""
    g.arithmetic = "luci"
    return g.op("RESIZE_NEAREST_NEIGHBOR", g.input("qu8", (1, 26, 14, 1)), g.constant([22, 46]))


@cases(["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
def luci_plain_bytes(g: Graph, op: str) -> Value:
    """Bytes without a scale take the same kernels."""
    g.arithmetic = "luci"
    return g.op(op, g.input("u8", (1, 26, 14, 1)), g.constant([22, 46]))
