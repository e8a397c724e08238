"""StableHLO's gather and scatter."""

from dataclasses import dataclass, replace
from typing import Any

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_recipes.families.stablehlo.parts import (
    TENSOR_TYPES,
    greatest_with_index,
    hlo,
    reducer,
    roundabout,
    scalar_inputs,
    scalar_op,
)
from circle_recipes.tensor_types import QUANTIZED
from circle_ref.errors import InvalidModelError, UndefinedResultError

Sizes = tuple[int, ...]
BOTH = hlo("GATHER", "SCATTER")
SHAPE = (4, 3, 5)


@dataclass(frozen=True)
class Blocks:
    """Blocks of a tensor of `SHAPE`, as both operators describe them."""

    indices: Any = ((2, 1), (0, 3), (2, 2))
    vector_axis: int = 1
    index_map: Sizes = (0, 2)
    sizes: Sizes = (1, 3, 2)
    dropped: Sizes = (0,)
    window_dims: Sizes = (1, 2)
    updates: Sizes = (3, 3, 2)


ROWS = Blocks()
_FORMS = {
    "vector_axis_first": replace(ROWS, indices=[[2, 0, 2], [1, 3, 2]], vector_axis=0),
    "permuted_map": replace(ROWS, indices=[[1, 2], [3, 0], [2, 2]], index_map=(2, 0)),
    "window_around_batch": replace(ROWS, window_dims=(0, 2)),
    "last_axis_dropped": Blocks([[4], [0]], 1, (2,), (4, 2, 1), (2,), (0, 1), (4, 2, 2)),
    "elements": Blocks([[3, 2, 4], [0, 1, 2]], 1, (0, 1, 2), (1, 1, 1), (0, 1, 2), (), (2,)),
    "nothing_dropped": Blocks([[1, 2], [2, 1]], 1, (0, 2), (2, 1, 3), (), (1, 2, 3), (2, 2, 1, 3)),
    "past_the_end": replace(ROWS, indices=[[4, 0], [1, 4], [2, 5]]),
    "before_the_start": replace(ROWS, indices=[[-1, 0], [1, -1], [2, -2]]),
    "empty_window": replace(ROWS, sizes=(1, 0, 2), updates=(3, 0, 2)),
}
_IMPLICIT_VECTORS = {
    "matrix": Blocks([[3, 0], [1, 3]], 2, (0,), (1, 3, 2), (0,), (2, 3), (2, 2, 3, 2)),
    "scalar": Blocks(2, 0, (0,), (1, 3, 5), (0,), (0, 1), (3, 5)),
}
_BROKEN = {
    "vector_axis_high": replace(ROWS, vector_axis=3),
    "vector_axis_negative": replace(ROWS, vector_axis=-1),
    "short_map": replace(ROWS, index_map=(0,)),
    "repeated_map": replace(ROWS, index_map=(0, 0)),
    "unsorted_window": replace(ROWS, window_dims=(2, 1)),
    "window_out_of_range": replace(ROWS, window_dims=(1, 3)),
    "too_few_dropped": replace(ROWS, dropped=()),
    "dropped_out_of_range": replace(ROWS, dropped=(3,)),
    "too_large": replace(ROWS, sizes=(1, 4, 2), updates=(3, 4, 2)),
}


def gathered(g: Graph, x: Value, indices: Value, blocks: Blocks) -> Value:
    return g.op(
        "STABLEHLO_GATHER",
        x,
        indices,
        offset_dims=blocks.window_dims,
        collapsed_slice_dims=blocks.dropped,
        start_index_map=blocks.index_map,
        index_vector_dim=blocks.vector_axis,
        slice_sizes=blocks.sizes,
    )


def scattered(g: Graph, body: int, operands: list[Value], blocks: Blocks = ROWS, **options: Any) -> list[Value]:
    options.setdefault("out", [each.type for each in operands[: len(operands) // 2]])
    return g.ops(
        "STABLEHLO_SCATTER",
        *operands,
        update_window_dims=blocks.window_dims,
        inserted_window_dims=blocks.dropped,
        scatter_dims_to_operand_dims=blocks.index_map,
        index_vector_dim=blocks.vector_axis,
        update_computation_subgraph_index=body,
        **options,
    )


def scatter_operands(g: Graph, dtype: Any, blocks: Blocks = ROWS, index_type: str = "i32") -> list[Value]:
    return [g.input(dtype, SHAPE), g.input(index_type, values=blocks.indices), g.input(dtype, blocks.updates)]


@cases(BOTH, dtype=TENSOR_TYPES)
@cases(BOTH, index_type=["i64", "u8"])
@cases(BOTH, form=_FORMS)
# With 32-bit or 64-bit indices, LiteRT reads past their shape here and fails in another way on each run.
@cases(BOTH, index_type=["u8"], form=_IMPLICIT_VECTORS)
@cases(BOTH, index_type=["i64"], form={"far_out": replace(ROWS, indices=[[2**62, 0], [1, -(2**62)], [2, 2]])})
@rejects(BOTH, InvalidModelError, " must ", form=_BROKEN)
@rejects(BOTH, InvalidModelError, "integer type", index_type=["f32"])
@rejects(hlo("GATHER"), InvalidModelError, "must not pass 1", form={"wide": replace(ROWS, sizes=(2, 3, 2))})
@rejects(
    hlo("GATHER"), UndefinedResultError, "past the end", form={"void": replace(_FORMS["past_the_end"], sizes=(0, 3, 2))}
)
@rejects(
    hlo("SCATTER"),
    InvalidModelError,
    "not a window for each",
    form={"few_updates": replace(ROWS, updates=(2, 3, 2)), "low_rank": replace(ROWS, updates=(3, 3))},
)
def blocks(g: Graph, op: str, dtype: str = "i32", index_type: str = "i32", form: Blocks = ROWS) -> list[Value]:
    if op == "STABLEHLO_GATHER":
        return [gathered(g, g.input(dtype, SHAPE), g.input(index_type, values=form.indices), form)]
    return scattered(g, reducer(g, "STABLEHLO_ADD", dtype), scatter_operands(g, dtype, form, index_type), form)


@cases("STABLEHLO_GATHER")
def quantized_with_constant_indices(g: Graph) -> Value:
    return gathered(g, g.input("qi8", SHAPE), g.constant(ROWS.indices), ROWS)


@cases("STABLEHLO_SCATTER", name=["MULTIPLY", "MAXIMUM", "MINIMUM", "SUBTRACT"])
def float_body(g: Graph, name: str) -> list[Value]:
    return scattered(g, reducer(g, f"STABLEHLO_{name}", "f32"), scatter_operands(g, "f32"))


def replacing(g: Graph, dtype: Any) -> int:
    body = g.subgraph()
    return body.returns(scalar_inputs(body, [dtype, dtype])[1])


@cases("STABLEHLO_SCATTER", dtype=["f32", *QUANTIZED])
def last_update_wins(g: Graph, dtype: str) -> list[Value]:
    type = quantized(dtype, 0.25)
    return scattered(g, replacing(g, type), scatter_operands(g, type))


@cases("STABLEHLO_SCATTER", form={"apart": _FORMS["past_the_end"]})
@rejects("STABLEHLO_SCATTER", UndefinedResultError, "not unique", form={"overlapping": ROWS})
def promised_unique(g: Graph, form: Blocks) -> list[Value]:
    return scattered(g, replacing(g, "f32"), scatter_operands(g, "f32", form), form, unique_indices=True)


@cases("STABLEHLO_SCATTER", is_elementwise=[True, False])
def order_of_updates(g: Graph, is_elementwise: bool) -> list[Value]:
    """Each update appends a decimal digit."""
    body = g.subgraph()
    number, digit = scalar_inputs(body, ["i32", "i32"])
    result = scalar_op(body, "STABLEHLO_ADD", scalar_op(body, "STABLEHLO_MULTIPLY", number, body.constant(10)), digit)
    index = body.returns(result if is_elementwise else roundabout(body, result))
    operands = [g.input("i32", (4,), (1, 9)), g.constant([2, 0, 2, 3, 2, 0, 2]), g.input("i32", (7,), (1, 9))]
    return scattered(g, index, operands, Blocks(index_map=(0,), window_dims=()))


@cases("STABLEHLO_SCATTER")
def promotion(g: Graph) -> list[Value]:
    return scattered(g, reducer(g, "STABLEHLO_MULTIPLY", "i32"), scatter_operands(g, "i8"), out=["i32"])


@cases("STABLEHLO_SCATTER")
@rejects("STABLEHLO_SCATTER", InvalidModelError, "must have the same shape", shape=[(4, 3, 4)])
@rejects("STABLEHLO_SCATTER", InvalidModelError, "must have the same shape", update_shape=[(3, 3, 1)])
@rejects("STABLEHLO_SCATTER", InvalidModelError, "the type of its input", update_type=["i16"])
def two_inputs(
    g: Graph, shape: Sizes = SHAPE, update_shape: Sizes = ROWS.updates, update_type: str = "i32"
) -> list[Value]:
    x, indices, updates = scatter_operands(g, "f32")
    operands = [x, g.input("i32", shape), indices, updates, g.input(update_type, update_shape)]
    return scattered(g, greatest_with_index(g), operands)


@rejects("STABLEHLO_SCATTER", InvalidModelError, "as many inputs and updates")
def no_updates(g: Graph) -> list[Value]:
    return scattered(g, replacing(g, "f32"), scatter_operands(g, "f32")[:2])
