"""Operations on truth values and on bits."""

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.arithmetic import all_pairs
from circle_recipes.tensor_types import INTEGERS
from circle_ref.errors import InvalidModelError


@cases(["LOGICAL_AND", "LOGICAL_OR"])
def truth_table(g: Graph, op: str) -> Value:
    return g.op(op, *all_pairs(g, "bool", [False, True], [False, True]))


@cases("LOGICAL_NOT", shape=[(), (2, 0), (3, 7), (2, 1, 3, 1, 2, 2)])
def negation(g: Graph, shape: tuple[int, ...]) -> Value:
    return g.op("LOGICAL_NOT", g.input("bool", shape))


@rejects(["LOGICAL_AND", "LOGICAL_OR", "LOGICAL_NOT"], InvalidModelError, "not defined for types")
def integers(g: Graph, op: str) -> Value:
    return g.op(op, *(g.input("i32", (3,)) for _ in range(1 if op == "LOGICAL_NOT" else 2)))


def _random_bits(g: Graph, dtype: str, size: int) -> Value:
    element = g.type(dtype).dtype
    return g.input(dtype, values=g.random("u8", (size * element.itemsize,), (0, 255)).view(element))


@cases("BITWISE_XOR", dtype=INTEGERS)
def each_type(g: Graph, dtype: str) -> Value:
    return g.op("BITWISE_XOR", _random_bits(g, dtype, 20), _random_bits(g, dtype, 20))


@cases("RIGHT_SHIFT", dtype=INTEGERS)
def every_count(g: Graph, dtype: str) -> Value:
    bits = np.iinfo(g.type(dtype).dtype).bits
    return g.op("RIGHT_SHIFT", _random_bits(g, dtype, bits), g.input(dtype, values=range(bits)))


@cases("RIGHT_SHIFT", dtype=["i8", "u8", "i32", "u32"])
def count_out_of_range(g: Graph, dtype: str) -> Value:
    limits = np.iinfo(g.type(dtype).dtype)
    counts = [limits.min, max(limits.min, -1), limits.bits - 2, limits.bits - 1, limits.bits, limits.max]
    return g.op("RIGHT_SHIFT", *all_pairs(g, dtype, [limits.min, 5, limits.max], counts))
