"""StableHLO's sums of products."""

from typing import Any

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.stablehlo.parts import TENSOR_TYPES, hlo
from circle_ref.errors import InvalidModelError, LimitError

Sizes = tuple[int, ...]
BOTH = hlo("DOT_GENERAL", "CONVOLUTION")


def dot(
    g: Graph, lhs: Value, rhs: Value, batching: tuple[Sizes, Sizes], contracting: tuple[Sizes, Sizes], **more: Any
) -> Value:
    return g.op(
        "STABLEHLO_DOT_GENERAL",
        lhs,
        rhs,
        lhs_batching_dimensions=batching[0],
        rhs_batching_dimensions=batching[1],
        lhs_contracting_dimensions=contracting[0],
        rhs_contracting_dimensions=contracting[1],
        **more,
    )


def convolved(g: Graph, lhs: Value, rhs: Value, layouts: str = "b01f_01io_b01f", **options: Any) -> Value:
    """The layouts name each axis of the input, the kernel and the output; digits are spatial axes."""
    letters = {
        "input": {"batch": "b", "feature": "f"},
        "kernel": {"input_feature": "i", "output_feature": "o"},
        "output": {"batch": "b", "feature": "f"},
    }
    defaults: dict[str, Any] = {"feature_group_count": 1, "batch_group_count": 1}
    for (tensor, roles), layout in zip(letters.items(), layouts.split("_"), strict=True):
        defaults |= {f"{tensor}_{role}_dimension": layout.index(letter) for role, letter in roles.items()}
        defaults[f"{tensor}_spatial_dimensions"] = [layout.index(str(axis)) for axis in range(len(layout) - 2)]
    return g.op("STABLEHLO_CONVOLUTION", lhs, rhs, **defaults | options)


@cases(BOTH, dtype=TENSOR_TYPES)
@cases(BOTH, dtype=["i8"], out=["i32"])
@cases(BOTH, dtype=["bf16"], out=["f32"])
@cases(BOTH, dtype=["qi8"], out=["qi8"])
@cases(BOTH, dtype=["f32"], weights=["qi8"])
@rejects(BOTH, InvalidModelError, "not defined for types", dtype=["i32"], out=["i16", "f32"])
@rejects(BOTH, InvalidModelError, "not defined for types", dtype=["i32"], weights=["f32", "qi8"])
def typed(g: Graph, op: str, dtype: str, weights: str = "", out: str = "") -> Value:
    lhs, rhs = g.input(dtype, (2, 4, 3)), g.weights(weights or dtype, (2, 3, 5), limit=9)
    output = {"out": out or dtype, "out_range": 40}
    if op == "STABLEHLO_CONVOLUTION":
        return convolved(g, lhs, rhs, "b0f_0io_b0f", **output)
    return dot(g, lhs, rhs, ((0,), (0,)), ((2,), (1,)), **output)


# The shapes of both sides, their batching axes and their contracting axes.
_PRODUCTS = {
    "inner": ((5,), (5,), ((), ()), ((0,), (0,))),
    "outer": ((2, 3), (4,), ((), ()), ((), ())),
    "scalars": ((), (), ((), ()), ((), ())),
    "batch_only": ((2, 3), (3, 2), ((0, 1), (1, 0)), ((), ())),
    "crossed": ((4, 2, 5, 3, 6), (3, 5, 2, 2, 4), ((3, 1), (0, 2)), ((2, 0), (1, 4))),
    "no_terms": ((2, 0), (0, 3), ((), ()), ((1,), (0,))),
    "empty": ((0, 2), (2, 3), ((), ()), ((1,), (0,))),
}
_MISFITS = {
    "batching": ((1, 3), (2, 3), ((0,), (0,)), ((1,), (1,))),
    "contracting": ((2, 3), (3, 2), ((), ()), ((0, 1), (0, 1))),
}
_BAD_AXES = {
    "twice": ((2, 2), (2, 2), ((0,), (0,)), ((0,), (1,))),
    "negative": ((2, 2), (2, 2), ((), ()), ((0,), (-1,))),
}


@cases("STABLEHLO_DOT_GENERAL", form=_PRODUCTS)
@rejects("STABLEHLO_DOT_GENERAL", InvalidModelError, "differ", form=_MISFITS)
@rejects("STABLEHLO_DOT_GENERAL", InvalidModelError, "distinct axes", form=_BAD_AXES)
def axes(g: Graph, form: tuple[Any, ...]) -> Value:
    lhs, rhs, batching, contracting = form
    precision = ("HIGHEST", "HIGH")
    return dot(g, g.input("f32", lhs), g.input("f32", rhs), batching, contracting, precision_config=precision)


@cases(
    "STABLEHLO_CONVOLUTION",
    layouts=["bf01_oi01_bf01", "1fb0_o1i0_0f1b", "f0b1_0i1o_1bf0", "b0f12_201io_2b0f1", "fb_oi_fb"],
)
def layout(g: Graph, layouts: str) -> Value:
    image, kernel, _ = layouts.split("_")
    image_sizes, kernel_sizes = {"b": 2, "f": 3, "0": 5, "1": 4, "2": 2}, {"i": 3, "o": 4, "0": 3, "1": 2, "2": 1}
    lhs = g.input("f32", tuple(image_sizes[letter] for letter in image))
    return convolved(g, lhs, g.input("f32", tuple(kernel_sizes[letter] for letter in kernel)), layouts)


_WINDOWS: dict[str, dict[str, Any]] = {
    "strides": {"window_strides": (2, 3)},
    "huge_strides": {"window_strides": (2**40, 1)},
    "padding": {"padding": (1, 0, 0, 2)},
    "cropping": {"padding": (-1, 1, 0, -2)},
    "cropped_away": {"padding": (-3, -3, 0, 0)},
    "lhs_dilation": {"lhs_dilation": (2, 1)},
    "rhs_dilation": {"rhs_dilation": (1, 3)},
    "just_fits": {"rhs_dilation": (2, 3), "padding": (0, 0, 0, -1)},
    "too_wide": {"rhs_dilation": (3, 1)},
    "reversal": {"window_reversal": (False, True)},
    "everything": {
        "window_strides": (3, 2),
        "padding": (2, -1, 0, 3),
        "lhs_dilation": (2, 3),
        "rhs_dilation": (2, 4),
        "window_reversal": (True, False),
    },
}
_BAD_WINDOWS = {
    "bad_strides": {"window_strides": (0, 1)},
    "bad_padding": {"padding": (1, 1)},
    "bad_lhs_dilation": {"lhs_dilation": (1, 0)},
    "bad_rhs_dilation": {"rhs_dilation": (-1, 1)},
    "bad_reversal": {"window_reversal": (True,)},
    "same_axis": {"output_feature_dimension": 0},
    "missing_axis": {"kernel_spatial_dimensions": (0,)},
}


@cases("STABLEHLO_CONVOLUTION", options=_WINDOWS)
@rejects("STABLEHLO_CONVOLUTION", InvalidModelError, " must ", options=_BAD_WINDOWS)
@rejects("STABLEHLO_CONVOLUTION", LimitError, "over the limit", options={"huge": {"lhs_dilation": (2**60, 1)}})
def window(g: Graph, options: dict[str, Any]) -> Value:
    return convolved(g, g.input("f32", (1, 5, 5, 2)), g.input("f32", (3, 2, 2, 2)), **options)


@cases("STABLEHLO_CONVOLUTION", features=[2], depth=[3])
@cases("STABLEHLO_CONVOLUTION", features=[6], depth=[1])
@cases("STABLEHLO_CONVOLUTION", batches=[2, 4])
@rejects("STABLEHLO_CONVOLUTION", InvalidModelError, "one group count must be 1", features=[0, 2], batches=[2])
@rejects("STABLEHLO_CONVOLUTION", InvalidModelError, "input features are not", features=[2], depth=[2])
@rejects("STABLEHLO_CONVOLUTION", InvalidModelError, "a batch of 4 does not split", batches=[3])
@rejects("STABLEHLO_CONVOLUTION", InvalidModelError, "output features do not split", batches=[2], units=[3])
def groups(g: Graph, features: int = 1, batches: int = 1, depth: int = 6, units: int = 12) -> Value:
    lhs, rhs = g.input("f32", (4, 3, 6)), g.input("f32", (2, depth, units))
    return convolved(g, lhs, rhs, "b0f_0io_b0f", feature_group_count=features, batch_group_count=batches)


@rejects("STABLEHLO_CONVOLUTION", InvalidModelError, "must have one rank")
def differing_ranks(g: Graph) -> Value:
    return convolved(g, g.input("f32", (1, 4, 4, 2)), g.input("f32", (2, 2, 2)))
