"""RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR."""

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.tensor_types import EVERY_TYPE, FLOATS, QUANTIZED
from circle_ref.errors import InvalidModelError, LimitError

_BILINEAR, _NEAREST = "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"
_BOTH = [_BILINEAR, _NEAREST]
_MODES = ["plain", "align_corners", "half_pixel_centers"]

# Heights and widths, before and after.
_RESIZINGS = {
    "shrink": ((3, 3), (2, 2)),
    "grow": ((2, 2), (3, 3)),
    "mixed": ((7, 3), (4, 8)),
    "double": ((2, 3), (4, 6)),
    "from_one": ((1, 1), (2, 3)),
    "to_one": ((4, 5), (1, 1)),
}
Resizing = tuple[tuple[int, int], tuple[int, int]]


def _resize(g: Graph, op: str, x: Value, size: tuple[int, ...], mode: str = "plain") -> Value:
    corners, centers = mode == "align_corners", mode == "half_pixel_centers"
    return g.op(op, x, g.constant(size), align_corners=corners, half_pixel_centers=centers)


@cases([_BILINEAR], dtype=[*FLOATS, *QUANTIZED, "i8", "u8", "i16"])
@cases([_NEAREST], dtype=EVERY_TYPE)
def each_type(g: Graph, op: str, dtype: str) -> Value:
    return _resize(g, op, g.input(dtype, (2, 3, 4, 2)), (5, 3))


@cases([_BILINEAR], dtype=["f32", "qi8", "qu8"], mode=_MODES, sizes=_RESIZINGS)
@cases([_BILINEAR], dtype=["qi16"], mode=_MODES, sizes={"mixed": _RESIZINGS["mixed"]})
@cases([_NEAREST], dtype=["f32", "qu8"], mode=_MODES, sizes=_RESIZINGS)
def geometry(g: Graph, op: str, dtype: str, mode: str, sizes: Resizing) -> Value:
    return _resize(g, op, g.input(dtype, (1, *sizes[0], 2)), sizes[1], mode)


@cases([_BILINEAR], dtype=QUANTIZED, mode=_MODES)
@cases([_NEAREST], dtype=["qi16"], mode=_MODES)
def inexact_ratio(g: Graph, op: str, dtype: str, mode: str) -> Value:
    """Positions that are whole numbers in exact arithmetic fall just short of them in float32."""
    return _resize(g, op, g.input(dtype, (1, 26, 14, 3)), (22, 46), mode)


@cases(_BILINEAR, dtype=["i8", "u8", "i16"])
def ties(g: Graph, dtype: str) -> Value:
    values = np.array([[-3, -2, -1, 0, 1], [2, -1, 0, 1, 4]]) + (3 if dtype == "u8" else 0)
    return _resize(g, _BILINEAR, g.input(dtype, values=values.reshape(1, 2, 5, 1)), (3, 9), "align_corners")


@cases(_BILINEAR)
def positions_drift_past_the_edge(g: Graph) -> Value:
    """The ratio 2/1200 rounds up to 2/1024. The second row is never weighted, but keeps a runtime's reads in bounds."""
    x = g.input(quantized("qi8", 1), values=[[[[-100], [100]], [[7], [7]]]])
    return _resize(g, _BILINEAR, x, (1, 1200))


@cases(_NEAREST)
def both_flags(g: Graph) -> Value:
    x = g.input("f32", (1, 3, 5, 1))
    return g.op(_NEAREST, x, g.constant([5, 4]), align_corners=True, half_pixel_centers=True)


@cases(_BOTH, dtype=["f32", "qi8"])
def size_at_run_time(g: Graph, op: str, dtype: str) -> Value:
    x, size = g.input(dtype, (1, 3, 4, 2)), g.input("i32", values=[5, 2])
    g.call()
    g.call(x.values, np.array([2, 7], np.int32))
    return g.op(op, x, size)


@cases(_BOTH, shape=[(0, 2, 3, 2), (1, 2, 3, 0)])
def empty(g: Graph, op: str, shape: tuple[int, ...]) -> Value:
    return _resize(g, op, g.input("f32", shape), (3, 4))


@cases(_BOTH, dtype=QUANTIZED)
def differing_scales(g: Graph, op: str, dtype: str) -> Value:
    return g.op(op, g.input(dtype, (1, 3, 4, 2)), g.constant([4, 5]), out_range=(-1.5, 3))


@rejects(_BOTH, InvalidModelError, "must have rank 4", shape=[(2, 3, 4), (1, 2, 3, 4, 1)])
def wrong_rank(g: Graph, op: str, shape: tuple[int, ...]) -> Value:
    return _resize(g, op, g.input("f32", shape), (2, 2))


@rejects(_BOTH, InvalidModelError, "size must have shape", size=[(2,), (2, 2, 2)])
def wrong_size_count(g: Graph, op: str, size: tuple[int, ...]) -> Value:
    return _resize(g, op, g.input("f32", (1, 2, 3, 1)), size)


@rejects(_BOTH, InvalidModelError, "must be positive", size=[(0, 2), (2, -1)])
def size_not_positive(g: Graph, op: str, size: tuple[int, ...]) -> Value:
    return _resize(g, op, g.input("f32", (1, 2, 3, 1)), size)


@rejects(_BOTH, InvalidModelError, "no pixels", shape=[(1, 0, 3, 1), (1, 2, 0, 1)])
def no_pixels(g: Graph, op: str, shape: tuple[int, ...]) -> Value:
    return _resize(g, op, g.input("f32", shape), (2, 2))


@rejects(_BOTH, LimitError, "over the limit")
def huge_size(g: Graph, op: str) -> Value:
    return _resize(g, op, g.input("f32", (1, 2, 3, 1)), (2**30, 2**30))


@rejects(_BILINEAR, InvalidModelError, "align_corners excludes half_pixel_centers", dtype=["f32", "qi8"])
def conflicting_flags(g: Graph, dtype: str) -> Value:
    x = g.input(dtype, (1, 2, 3, 1))
    return g.op(_BILINEAR, x, g.constant([3, 4]), align_corners=True, half_pixel_centers=True)


@cases("RESIZE_BILINEAR")
def float32_decides_ties(g: Graph) -> Value:
    """Weights in tenths put many results next to a half."""
    return g.op("RESIZE_BILINEAR", g.input("qu8", (1, 3, 7, 20)), g.constant([10, 10]))
