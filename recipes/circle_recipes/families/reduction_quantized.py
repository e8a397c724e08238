"""The integer kernels of the reductions."""

from collections.abc import Sequence

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.tensor_types import QUANTIZED
from circle_ref.errors import InvalidModelError

_SUMS = ["SUM", "MEAN"]


@cases(_SUMS, dtype=QUANTIZED, axes=[(1, 2), (3,), (0, -1)], keep_dims=[False, True])
def quantized_axes(g: Graph, op: str, dtype: str, axes: Sequence[int], keep_dims: bool) -> Value:
    x = g.input(dtype, (2, 3, 5, 7))
    return g.op(op, x, g.constant(axes), out_range=12 if op == "SUM" else 1.5, keep_dims=keep_dims)


@cases("MEAN", dtype=QUANTIZED, size=[1, 3, 4, 7])
def global_pooling(g: Graph, dtype: str, size: int) -> Value:
    return g.op("MEAN", g.input(dtype, (1, size, size, 24), (-1, 5)), g.constant([1, 2]))


@cases(_SUMS, dtype=QUANTIZED, count=[2, 6])
def ties(g: Graph, op: str, dtype: str, count: int) -> Value:
    zero_point = {"qi8": -9, "qu8": 100, "qi16": 0}[dtype]
    values = np.full((41, count), zero_point)
    values[:, 0] += np.arange(-20, 21)
    x = g.input(quantized(dtype, 0.25, zero_point), values=values)
    return g.op(op, x, g.constant([1]), out=quantized(dtype, 0.25 if op == "MEAN" else count / 4, zero_point))


@cases(_SUMS, dtype=QUANTIZED)
def saturation(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(dtype, (30, 3)), g.constant([1]), out_range=0.8)


@cases(_SUMS)
def int16_sweep(g: Graph, op: str) -> Value:
    return g.op(op, g.input("qi16", (3000, 5)), g.constant([1]), out_range=7 if op == "SUM" else 1.7)


@cases("MEAN")
def tiny_ratio(g: Graph) -> Value:
    """The multiplier shifts by more than 31 bits, which leaves nothing of the greatest sums."""
    x = g.input(quantized("qi16", 1), values=np.full((2, 2**15), 32767) * [[1], [-1]])
    return g.op("MEAN", x, g.constant([1]), out=quantized("qi16", 2**18))


@cases(_SUMS)
def sum_beyond_32_bits(g: Graph, op: str) -> Value:
    x = g.input(quantized("qi16", 0.001), values=np.full((2, 140_000), 32000) * [[1], [-1]])
    return g.op(op, x, g.constant([1]), out=quantized("qi16", 0.003 if op == "MEAN" else 300))


@cases([*_SUMS, "REDUCE_PROD"], shape=[(), (3, 4)])
def quantized_to_scalar(g: Graph, op: str, shape: tuple[int, ...]) -> Value:
    return g.op(
        op, g.input("qi8", shape, (0.7, 1.3)), g.constant(range(len(shape))), out_range=16 if op == "SUM" else 2
    )


@cases(["SUM", "REDUCE_PROD"])
def quantized_identity(g: Graph, op: str) -> Value:
    return g.op(op, g.input("qi8", (2, 0)), g.constant([1]), out=quantized("qi8", 0.1, 7))


@cases([*_SUMS, "REDUCE_PROD"])
def int16_zero_points(g: Graph, op: str) -> Value:
    x = g.input(quantized("qi16", 1e-4, 900), (9, 3))
    return g.op(op, x, g.constant([1]), out=quantized("qi16", 1e-3, -40))


@cases("REDUCE_PROD", dtype=QUANTIZED, axes=[(), (0,), (2,), (2, 0)], keep_dims=[False, True])
def quantized_product(g: Graph, dtype: str, axes: Sequence[int], keep_dims: bool) -> Value:
    x = g.input(dtype, (2, 9, 3), (-1.5, 1.5))
    return g.op("REDUCE_PROD", x, g.constant(axes), out_range=2, keep_dims=keep_dims)


@cases("REDUCE_PROD", dtype=["qi8", "qi16"])
def product_ties(g: Graph, dtype: str) -> Value:
    x = g.input(quantized(dtype, 0.5), values=[[factor, 1] for factor in range(-12, 13)])
    return g.op("REDUCE_PROD", x, g.constant([1]), out=quantized(dtype, 1))


@cases("REDUCE_PROD")
def product_beyond_32_bits(g: Graph) -> Value:
    x = g.input(
        quantized("qi16", 1.5), values=[[30000] * 4, [30000, 30000, 30000, -3], [30000] * 3 + [0], [3, 1, -1, 5]]
    )
    return g.op("REDUCE_PROD", x, g.constant([1]), out=quantized("qi16", 1))


@cases("REDUCE_PROD")
def huge_ratio(g: Graph) -> Value:
    x = g.input(quantized("qi16", 40000), values=[[-1], [0], [1]])
    return g.op("REDUCE_PROD", x, g.constant([1]), out=quantized("qi16", 1))


@cases("MEAN", dtype=["qu8", "qi16"], out_range=[0.3, 1.5])
def by_division(g: Graph, dtype: str, out_range: float) -> Value:
    g.arithmetic = "luci"
    return g.op("MEAN", g.input(dtype, (2, 2, 3, 40)), g.constant([1, 2]), out_range=out_range, keep_dims=True)


@cases("REDUCE_PROD", peak={"below_32_bits": 7, "above_32_bits": 12})
def running_product_shrinks_again(g: Graph, peak: int) -> Value:
    """The short multiplier drifts from the real product by a few steps, which shows the rule that was used."""
    x = g.input(quantized("qi16", 0.51), values=[[32767, 32767, peak, *[1] * 17]])
    return g.op("REDUCE_PROD", x, g.constant([1]), out=quantized("qi16", 1))


@cases("REDUCE_PROD")
def large_ratio(g: Graph) -> Value:
    """Rounding the first product moves the result by many steps from the real one."""
    x = g.input(quantized("qi16", 100.3), values=[[-2, 1], [1, 1], [3, -1]])
    return g.op("REDUCE_PROD", x, g.constant([1]), out=quantized("qi16", 1))


@cases("REDUCE_PROD")
def running_product_beyond_32_bits(g: Graph) -> Value:
    x = g.input(quantized("qi16", 0.0006542), values=[29647, -8010, -30338, -10197, 7039])
    return g.op("REDUCE_PROD", x, g.constant([0]))


@rejects("SUM", InvalidModelError, "a zero point does not fit in 32 bits")
def huge_zero_point(g: Graph) -> Value:
    x = g.input(quantized("qu8", 0.5, 2**62), values=[1, 2, 3, 4])
    return g.op("SUM", x, g.constant([0]), out=quantized("qu8", 0.5, 0))
