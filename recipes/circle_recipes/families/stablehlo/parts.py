"""Type lists and small subgraphs that the StableHLO recipes share."""

from collections.abc import Sequence

import numpy as np

from circle_recipes import Graph, Value
from circle_recipes.graph import TypeLike
from circle_recipes.tensor_types import COMPLEXES, NUMBERS

TENSOR_TYPES = [*NUMBERS, *COMPLEXES, "bool"]
SPECIAL_FLOATS = [-np.inf, -1.5, -0.0, 0.0, 1.0, np.inf, np.nan]


def hlo(*names: str) -> list[str]:
    return [f"STABLEHLO_{name}" for name in names]


def scalar_op(g: Graph, name: str, *inputs: Value) -> Value:
    return g.op(name, *inputs, out_shape=())


def compared(g: Graph, x: Value, direction: str, y: Value, order: str = "NOTYPE") -> Value:
    return g.op(
        "STABLEHLO_COMPARE",
        x,
        y,
        out="bool",
        out_shape=x.shape,
        comparison_direction=f"STABLEHLO_COMPARISON_DIRECTION_{direction}",
        compare_type=f"STABLEHLO_COMPARISON_TYPE_{order}",
    )


def selected(g: Graph, condition: Value, on_true: Value, on_false: Value) -> Value:
    return g.op("STABLEHLO_SELECT", condition, on_true, on_false, out=on_true.type, out_shape=on_true.shape)


def scalar_inputs(g: Graph, dtypes: Sequence[TypeLike]) -> list[Value]:
    return [g.input(dtype) for dtype in dtypes]


def reducer(g: Graph, name: str, dtype: TypeLike) -> int:
    """A subgraph that applies one operator to two scalars."""
    body = g.subgraph()
    return body.returns(scalar_op(body, name, *scalar_inputs(body, [dtype, dtype])))


def roundabout(g: Graph, x: Value) -> Value:
    """The same scalar, through operators that are not elementwise."""
    return scalar_op(g, "STABLEHLO_RESHAPE", g.op("STABLEHLO_RESHAPE", x, out_shape=(1, 1)))


def greatest_with_index(g: Graph) -> int:
    """A reducer of (f32, i32) pairs that keeps the greater value, and the lesser index among equal ones."""
    body = g.subgraph()
    value, index, other_value, other_index = scalar_inputs(body, ["f32", "i32"] * 2)
    is_tie = compared(body, value, "EQ", other_value)
    wins_tie = scalar_op(body, "STABLEHLO_AND", is_tie, compared(body, index, "LT", other_index))
    wins = scalar_op(body, "STABLEHLO_OR", compared(body, value, "GT", other_value), wins_tie)
    return body.returns(selected(body, wins, value, other_value), selected(body, wins, index, other_index))
