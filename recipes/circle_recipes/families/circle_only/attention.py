"""ATTENTION, with 3 heads of size 4 and a cache of 5 slots unless a case says otherwise."""

import math

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.tensor_types import FLOATS, QUANTIZED
from circle_ref.errors import InvalidModelError, UndefinedResultError
from circle_ref.model.graph import Shape

_WEIGHTS = ("w_query", "w_key", "w_value", "w_output")


def _shapes(heads: int = 3, depth: int = 4, slots: int = 5) -> dict[str, Shape]:
    width, cache = heads * depth, (1, slots, heads, depth)
    return {
        "x": (1, 1, width),
        **dict.fromkeys(_WEIGHTS, (width, width)),
        "cos": (1, 1, depth),
        "sin": (1, 1, depth),
        "mask": (1, 1, 1, slots),
        "keys": cache,
        "values": cache,
    }


def _attention(
    g: Graph, dtype: str = "f32", slot: int = 3, shapes: dict[str, Shape] | None = None, **given: Value
) -> Value:
    """Operands that are not given are random."""

    def drawn(name: str, shape: Shape) -> Value:
        return g.weights(dtype, shape, limit=0.5) if name in _WEIGHTS else g.input(dtype, shape)

    operands = [given.get(name) or drawn(name, shape) for name, shape in (shapes or _shapes()).items()]
    return g.op("ATTENTION", *operands, given.get("position") or g.input("i64", values=[slot]), out_range=3)


@cases("ATTENTION", dtype=FLOATS + QUANTIZED)
def each_type(g: Graph, dtype: str) -> Value:
    return _attention(g, dtype)


@cases("ATTENTION", slot=[0, 1, 4])
def position(g: Graph, slot: int) -> Value:
    return _attention(g, slot=slot)


@cases("ATTENTION", sizes=[(1, 2, 1), (1, 8, 3), (5, 2, 3), (2, 6, 32), (2, 6, 33)])
def heads_depth_slots(g: Graph, sizes: tuple[int, int, int]) -> Value:
    return _attention(g, slot=sizes[2] - 1, shapes=_shapes(*sizes))


@cases("ATTENTION", length=[4, 9])
def mask_length(g: Graph, length: int) -> Value:
    return _attention(g, mask=g.input("f32", (1, 1, 1, length)))


@cases("ATTENTION", hidden={"infinity": -math.inf, "least_float": float(np.finfo(np.float32).min)})
def padding_mask(g: Graph, hidden: float) -> Value:
    return _attention(g, mask=g.input("f32", values=[[[[hidden, 0, hidden, 0, hidden]]]]))


@cases("ATTENTION")
def large_scores(g: Graph) -> Value:
    """Their exponentials overflow even in float64 unless the greatest is subtracted."""
    return _attention(g, mask=g.input("f32", (1, 1, 1, 5), (800, 802)))


@cases("ATTENTION")
def later_slots_hold_nan(g: Graph) -> Value:
    keys, values = g.random("f32", (2, 1, 5, 3, 4))
    keys[:, 2:] = values[:, 2:] = math.nan
    return _attention(g, slot=2, keys=g.input("f32", values=keys), values=g.input("f32", values=values))


@cases("ATTENTION", dtype=["qi8", "qi4"])
def quantized_weights(g: Graph, dtype: str) -> Value:
    return _attention(g, "f32", 3, None, **{name: g.weights(dtype, (12, 12), axis=0) for name in _WEIGHTS})


@cases("ATTENTION", dtype=["f16", "qi8"])
def narrow_caches(g: Graph, dtype: str) -> Value:
    return _attention(g, keys=g.input(dtype, (1, 5, 3, 4)), values=g.input(dtype, (1, 5, 3, 4)))


@cases("ATTENTION", slot=[0, 2, 4])
def caches_as_outputs(g: Graph, slot: int) -> list[Value]:
    """Every operand is a multiple of 1/8, so that the new rows are exact in any order of summing."""
    shapes = _shapes()
    given = {name: g.input("f32", values=g.random("i32", shape, (-8, 8)) / 8) for name, shape in shapes.items()}
    return [_attention(g, "f32", slot, shapes, **given), given["keys"], given["values"]]


@cases("ATTENTION")
def two_steps_in_one_graph(g: Graph) -> list[Value]:
    """The second operator reads the slot that the first one wrote."""
    keys, values = g.input("f32", (1, 5, 3, 4)), g.input("f32", (1, 5, 3, 4))
    return [_attention(g, slot=slot, keys=keys, values=values) for slot in (1, 2)]


@cases("ATTENTION", caches=["variable", "constant"])
def several_runs(g: Graph, caches: str) -> Value:
    """A variable keeps each run's slot until the reset. A constant starts every run as the file has it."""
    shape = (1, 5, 3, 4)
    keys, values = (
        g.tensor("f32", shape, is_variable=True) if caches == "variable" else g.random_constant("f32", shape)
        for _ in range(2)
    )
    y = _attention(g, keys=keys, values=values)
    for slot, reset in [(0, False), (1, False), (2, False), (2, True)]:
        g.call(*(g.random("f32", each.shape or ()) for each in g.inputs[:-1]), np.array([slot], np.int64), reset=reset)
    return y


@rejects("ATTENTION", UndefinedResultError, "outside a cache of 5", slot=[-1, 5])
def position_outside_cache(g: Graph, slot: int) -> Value:
    return _attention(g, slot=slot, mask=g.input("f32", (1, 1, 1, 8)))


@rejects("ATTENTION", UndefinedResultError, "outside a mask of length 3")
def position_outside_mask(g: Graph) -> Value:
    return _attention(g, slot=3, mask=g.input("f32", (1, 1, 1, 3)))


@rejects("ATTENTION", InvalidModelError, "position must hold one element")
def two_positions(g: Graph) -> Value:
    return _attention(g, position=g.input("i64", values=[1, 2]))


@rejects(
    "ATTENTION",
    InvalidModelError,
    "must have",
    change={
        "two_tokens": ("x", (1, 2, 12)),
        **{name: (name, (4, 12)) for name in _WEIGHTS},
        "cos": ("cos", (1, 1, 1, 4)),
        "sin": ("sin", (4,)),
        "mask_for_each_head": ("mask", (1, 3, 1, 5)),
        "cache_rank": ("keys", (5, 3, 4)),
        "cache_batch": ("keys", (2, 5, 3, 4)),
        "cache_slots": ("values", (1, 6, 3, 4)),
    },
)
def operand_shape(g: Graph, change: tuple[str, Shape]) -> Value:
    return _attention(g, shapes=_shapes() | dict([change]))


@rejects("ATTENTION", InvalidModelError, "heads of an even size", sizes=[(2, 3), (2, 0), (0, 2)])
def head_size(g: Graph, sizes: tuple[int, int]) -> Value:
    return _attention(g, shapes=_shapes(*sizes))


@rejects("ATTENTION", InvalidModelError, "must be float or quantized")
def integer_cache(g: Graph) -> Value:
    return _attention(g, values=g.input("i32", (1, 5, 3, 4)))


@rejects("ATTENTION", InvalidModelError, "must be different tensors")
def one_cache_for_both(g: Graph) -> Value:
    cache = g.input("f32", (1, 5, 3, 4))
    return _attention(g, keys=cache, values=cache)
