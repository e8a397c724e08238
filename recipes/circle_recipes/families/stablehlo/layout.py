"""StableHLO operators that rearrange, cut and pad tensors."""

from typing import Any

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.stablehlo.parts import TENSOR_TYPES
from circle_recipes.tensor_types import COMPLEXES, NUMBERS, QUANTIZED
from circle_ref.errors import InvalidModelError, LimitError

Sizes = tuple[int, ...]


@cases("STABLEHLO_RESHAPE", dtype=TENSOR_TYPES)
@cases("STABLEHLO_RESHAPE", before=[(1, 1)], after=[()])
@cases("STABLEHLO_RESHAPE", before=[(2, 0)], after=[(0, 5)])
@rejects("STABLEHLO_RESHAPE", InvalidModelError, "cannot become", after=[(5, 2)])
@rejects("STABLEHLO_RESHAPE", InvalidModelError, "static shape", after=[(-1, 2)])
def reshaped(g: Graph, dtype: str = "f32", before: Sizes = (3, 4), after: Sizes = (2, 1, 6)) -> Value:
    return g.op("STABLEHLO_RESHAPE", g.input(dtype, before), out_shape=after)


@cases("STABLEHLO_TRANSPOSE", dtype=[*TENSOR_TYPES, "qi8"])
@cases("STABLEHLO_TRANSPOSE", shape=[()], permutation=[()])
@rejects("STABLEHLO_TRANSPOSE", InvalidModelError, "must have 3 entries", permutation=[(1, 0)])
@rejects("STABLEHLO_TRANSPOSE", InvalidModelError, "distinct axes", permutation=[(0, 0, 1), (0, 1, -1), (0, 1, 3)])
def permuted(g: Graph, dtype: str = "f32", shape: Sizes = (2, 3, 4), permutation: Sizes = (1, 2, 0)) -> Value:
    return g.op("STABLEHLO_TRANSPOSE", g.input(dtype, shape), permutation=permutation)


@cases("STABLEHLO_BROADCAST_IN_DIM", dtype=TENSOR_TYPES)
@cases("STABLEHLO_BROADCAST_IN_DIM", shape=[()], axes=[()])
@cases("STABLEHLO_BROADCAST_IN_DIM", shape=[(3, 4, 2)], axes=[(1, 2, 0)])
@rejects("STABLEHLO_BROADCAST_IN_DIM", InvalidModelError, "does not stretch", axes=[(0, 2)])
@rejects("STABLEHLO_BROADCAST_IN_DIM", InvalidModelError, "distinct axes", axes=[(1, 1), (1, 3)])
@rejects("STABLEHLO_BROADCAST_IN_DIM", InvalidModelError, "must have 2 entries", axes=[(1,)])
def stretched(g: Graph, dtype: str = "f32", shape: Sizes = (3, 1), axes: Sizes = (1, 2)) -> Value:
    return g.op("STABLEHLO_BROADCAST_IN_DIM", g.input(dtype, shape), out_shape=(2, 3, 4), broadcast_dimensions=axes)


@cases("STABLEHLO_CONCATENATE", dtype=[*TENSOR_TYPES, "qi8"])
@cases("STABLEHLO_CONCATENATE", others={"none": [], "empty": [(0, 3), (1, 3)]}, dimension=[0])
@rejects("STABLEHLO_CONCATENATE", InvalidModelError, "distinct axes", dimension=[-1, 2])
@rejects("STABLEHLO_CONCATENATE", InvalidModelError, "may differ only", others={"size": [(3, 3)], "rank": [(2,)]})
def joined(g: Graph, dtype: str = "f32", others: tuple[Sizes, ...] = ((2, 1), (2, 4)), dimension: int = 1) -> Value:
    return g.op("STABLEHLO_CONCATENATE", *(g.input(dtype, shape) for shape in [(2, 3), *others]), dimension=dimension)


@cases("STABLEHLO_IOTA", dtype=NUMBERS + COMPLEXES + QUANTIZED)
@cases("STABLEHLO_IOTA", dimension=[0, 2])
@rejects("STABLEHLO_IOTA", InvalidModelError, "distinct axes", dimension=[-1, 3])
@rejects("STABLEHLO_IOTA", LimitError, "over the limit", shape=[(2**20, 2**20)])
def counting(g: Graph, dtype: str = "i32", dimension: int = 1, shape: Sizes = (2, 4, 3)) -> Value:
    return g.op("STABLEHLO_IOTA", out=dtype, out_range=4, out_shape=shape, iota_dimension=dimension)


@cases("STABLEHLO_SLICE", dtype=TENSOR_TYPES)
@cases("STABLEHLO_SLICE", start=[(0, 0), (4, 2)], strides=[(1, 1), (2**40, 2)])
@rejects("STABLEHLO_SLICE", InvalidModelError, "start_indices", start=[(-1, 0), (0, 7), (0,)])
@rejects("STABLEHLO_SLICE", InvalidModelError, "limit_indices", limit=[(5, 6)])
@rejects("STABLEHLO_SLICE", InvalidModelError, "strides must be positive", strides=[(1, 0)])
def strided(
    g: Graph, dtype: str = "f32", start: Sizes = (1, 2), limit: Sizes = (4, 6), strides: Sizes = (2, 3)
) -> Value:
    return g.op("STABLEHLO_SLICE", g.input(dtype, (4, 7)), start_indices=start, limit_indices=limit, strides=strides)


def scalars(g: Graph, values: Sizes, dtype: str) -> list[Value]:
    return [g.input(dtype, values=value) for value in values]


@cases("STABLEHLO_DYNAMIC_SLICE", dtype=[*TENSOR_TYPES, "qi8"])
@cases("STABLEHLO_DYNAMIC_SLICE", start=[(-1, 3), (3, -(2**62))], index_type=["i64"])
@cases("STABLEHLO_DYNAMIC_SLICE", start=[(100, 0), (200, 0)], index_type=["u8"])
@cases("STABLEHLO_DYNAMIC_SLICE", sizes=[(4, 5), (0, 1)])
@rejects("STABLEHLO_DYNAMIC_SLICE", InvalidModelError, "slice_sizes", sizes=[(5, 5), (-1, 1)])
@rejects("STABLEHLO_DYNAMIC_SLICE", InvalidModelError, "as many starts", start=[(0,)])
def block(g: Graph, dtype: str = "f32", start: Sizes = (2, 1), sizes: Sizes = (2, 3), index_type: str = "i32") -> Value:
    return g.op("STABLEHLO_DYNAMIC_SLICE", g.input(dtype, (4, 5)), *scalars(g, start, index_type), slice_sizes=sizes)


@cases("STABLEHLO_DYNAMIC_UPDATE_SLICE", dtype=TENSOR_TYPES)
@cases("STABLEHLO_DYNAMIC_UPDATE_SLICE", start=[(-1, 3), (3, -1)])
@rejects("STABLEHLO_DYNAMIC_UPDATE_SLICE", InvalidModelError, "does not fit", sizes=[(4, 1)])
def overwritten(g: Graph, dtype: str = "f32", start: Sizes = (1, 1), sizes: Sizes = (2, 3)) -> Value:
    x, update = g.input(dtype, (3, 5)), g.input(dtype, sizes)
    return g.op("STABLEHLO_DYNAMIC_UPDATE_SLICE", x, update, *scalars(g, start, "i32"))


@cases("STABLEHLO_PAD", dtype=[*TENSOR_TYPES, "qi8"])
@cases("STABLEHLO_PAD", low=[(0, 0), (-1, -2), (-2, -4)], high=[(0, 0), (1, -1), (2, -2)])
@cases("STABLEHLO_PAD", low=[(-5, 4)], high=[(4, -9)])
@cases("STABLEHLO_PAD", low=[(-3, 0)], high=[(0, 0)])
@cases("STABLEHLO_PAD", shape=[(0, 3), (1, 1)])
@cases("STABLEHLO_PAD", shape=[()], low=[()], high=[()], interior=[()])
@rejects("STABLEHLO_PAD", InvalidModelError, "negative size", low=[(-4, 0)], high=[(0, 0)])
@rejects("STABLEHLO_PAD", InvalidModelError, "must not be negative", interior=[(0, -1)])
@rejects("STABLEHLO_PAD", InvalidModelError, "must have 2 entries", high=[(1,)])
@rejects("STABLEHLO_PAD", LimitError, "over the limit", interior=[(2**62, 0)])
def padded(
    g: Graph,
    dtype: str = "f32",
    shape: Sizes = (2, 3),
    low: Sizes = (1, 0),
    high: Sizes = (2, 1),
    interior: Sizes = (1, 2),
) -> Value:
    x = g.input(dtype, shape)
    options: dict[str, Any] = {"edge_padding_low": low, "edge_padding_high": high, "interior_padding": interior}
    return g.op("STABLEHLO_PAD", x, g.input(x.type), **options)


@cases("STABLEHLO_PAD")
def edges_only(g: Graph) -> Value:
    options: dict[str, Any] = {
        "edge_padding_low": (1, 0, -1),
        "edge_padding_high": (0, 1, 2),
        "interior_padding": (0, 0, 0),
    }
    return g.op("STABLEHLO_PAD", g.input("i32", (2, 3, 4)), g.constant(7), **options)


@cases("DILATE", dtype=[*TENSOR_TYPES, "qi8"])
@cases("DILATE", shape=[(2, 1, 3)], dilations=[(1, 1, 1), (3, 5, 1), (1, 2, 2)])
@rejects("DILATE", InvalidModelError, "must be positive", dilations=[(1, 0)])
@rejects("DILATE", InvalidModelError, "must have shape [2]", dilations=[(2,)])
def spread(g: Graph, dtype: str = "f32", shape: Sizes = (2, 3), dilations: Sizes = (3, 2)) -> Value:
    x = g.input(dtype, shape)
    return g.op("DILATE", x, g.constant(dilations), g.input(x.type))


@cases("DILATE")
def dilations_at_run_time(g: Graph) -> Value:
    return g.op("DILATE", g.input("f32", (3, 2)), g.input("i32", values=[2, 4]), g.constant([0.5], "f32"))


@cases("DILATE")
def differing_scales(g: Graph) -> Value:
    return g.op("DILATE", g.input("qi8", (4,)), g.constant([2]), g.input("qi8", (), (0, 3)), out_range=3)
