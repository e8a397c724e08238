"""Random numbers."""

from math import inf, nan
from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_ref.errors import InvalidModelError, LimitError, UndefinedResultError

FILLS = ["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"]
SEEDS = [(1, 0), (0, 1), (-5, -7), (2**31 - 1, 87654321)]


def fill(g: Graph, op: str, shape: Value, seeds: tuple[int, int] = (42, 7)) -> Value:
    return g.op(op, shape, out="f32", seed=seeds[0], seed2=seeds[1])


def draw(g: Graph, logits: Value, samples: Any, seeds: tuple[int, int] = (42, 7), out: str = "i64") -> Value:
    return g.op("MULTINOMIAL", logits, g.constant(samples), out=out, seed=seeds[0], seed2=seeds[1])


@cases(FILLS, seeds=SEEDS)
def seeded(g: Graph, op: str, seeds: tuple[int, int]) -> Value:
    return fill(g, op, g.constant([3, 4]), seeds)


@cases(FILLS)
def wide_seeds(g: Graph, op: str) -> Value:
    return fill(g, op, g.constant([3, 4]), (2**40 + 3, 2**63 - 1))


@cases(FILLS, shape=[(), (0, 3), (5,), (2, 3), (2, 1, 4)])
def advances_until_reset(g: Graph, op: str, shape: tuple[int, ...]) -> Value:
    for reset in (False, False, False, True):
        g.call(reset=reset)
    return fill(g, op, g.constant(shape))


@cases(FILLS)
def shape_at_run_time(g: Graph, op: str) -> Value:
    for shape in ([2, 3], [0, 2], [1, 4]):
        g.call(np.array(shape, np.int32))
    return fill(g, op, g.input("i32", (2,)))


@cases(FILLS)
def each_operator_has_its_stream(g: Graph, op: str) -> list[Value]:
    return [fill(g, op, g.constant([size])) for size in (4, 6)]


@cases("RANDOM_UNIFORM")
def unseeded(g: Graph) -> list[Value]:
    return [fill(g, "RANDOM_UNIFORM", g.constant([6]), (0, 0)) for _ in range(2)]


@cases("RANDOM_STANDARD_NORMAL")
def first_fraction_is_zero(g: Graph) -> Value:
    return fill(g, "RANDOM_STANDARD_NORMAL", g.constant([4]), (1, 6018600))


@rejects(FILLS, InvalidModelError, "negative size", shape=[(2, -1)])
@rejects(FILLS, InvalidModelError, "must have rank 1", shape=[3])
@rejects(FILLS, LimitError, "over the limit", shape=[(2**20, 2**20)])
def bad_shape(g: Graph, op: str, shape: Any) -> Value:
    return fill(g, op, g.constant(shape))


@cases("MULTINOMIAL", seeds=SEEDS, out=["i32", "i64"])
def classes(g: Graph, seeds: tuple[int, int], out: str) -> Value:
    return draw(g, g.input("f32", (3, 7)), 9, seeds, out)


@cases("MULTINOMIAL", batch=[1, 3], samples=[0, 1, 4, 5])
def advances(g: Graph, batch: int, samples: int) -> Value:
    logits = g.input("f32", (batch, 20))
    for reset in (False, False, False, True):
        g.call(logits.values, reset=reset)
    return draw(g, logits, samples)


@cases("MULTINOMIAL", logits={"infinite": [-inf, 0, nan, inf, 0.5], "large": [1000, 1001, -1000], "lone": [-3]})
def special_logits(g: Graph, logits: list[float]) -> Value:
    return draw(g, g.input("f32", values=np.subtract(logits, [[0], [5000]])), 12)


@cases("MULTINOMIAL")
def empty_batch(g: Graph) -> Value:
    return draw(g, g.input("f32", (0, 3)), 2)


@rejects("MULTINOMIAL", InvalidModelError, "must have rank 2", shape=[(3,)], samples=[1])
@rejects("MULTINOMIAL", InvalidModelError, "at least one class", shape=[(2, 0)], samples=[1])
@rejects("MULTINOMIAL", InvalidModelError, "must not be negative", shape=[(2, 3)], samples=[-1])
@rejects("MULTINOMIAL", InvalidModelError, "must hold one element", shape=[(2, 3)], samples=[(1, 1)])
@rejects("MULTINOMIAL", LimitError, "shape [2, 2147483647]", shape=[(2, 3)], samples=[2**31 - 1])
def bad_operand(g: Graph, shape: tuple[int, ...], samples: Any) -> Value:
    return draw(g, g.input("f32", shape), samples)


@rejects("MULTINOMIAL", UndefinedResultError, "no finite logit")
def row_without_weight(g: Graph) -> Value:
    return draw(g, g.input("f32", values=[[0.0, 1.0], [-inf, nan]]), 1)
