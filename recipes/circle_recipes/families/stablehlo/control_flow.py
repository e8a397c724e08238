"""StableHLO operators that run whole subgraphs."""

from typing import Any

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.stablehlo.parts import compared, hlo, scalar_op
from circle_ref.errors import InvalidModelError

SHAPE = (2, 3)


def applying(g: Graph, name: str, dtype: str = "f32") -> int:
    """A subgraph that applies one operator to two matrices."""
    body = g.subgraph()
    return body.returns(body.op(name, body.input(dtype, SHAPE), body.input(dtype, SHAPE), out_shape=SHAPE))


@cases("STABLEHLO_WHILE", rounds=[0, 1, 4])
@rejects("STABLEHLO_WHILE", InvalidModelError, "must take (INT64, FLOAT32)", counter=["i64"])
def doubling(g: Graph, rounds: int = 1, counter: str = "i32") -> list[Value]:
    cond, body = g.subgraph(), g.subgraph()
    left, _ = cond.input("i32"), cond.input("f32", SHAPE)
    condition = cond.returns(compared(cond, left, "GT", cond.constant(0)))
    left, x = body.input("i32"), body.input("f32", SHAPE)
    fewer = scalar_op(body, "STABLEHLO_SUBTRACT", left, body.constant(1))
    step = body.returns(fewer, body.op("STABLEHLO_ADD", x, x, out_shape=SHAPE))
    initial = g.input(counter, values=rounds), g.input("f32", SHAPE)
    return g.ops(
        "STABLEHLO_WHILE", *initial, out=[counter, "f32"], cond_subgraph_index=condition, body_subgraph_index=step
    )


@cases("STABLEHLO_CASE", index=[-2, -1, 0, 1, 2, 3])
@cases("STABLEHLO_CASE", count=[1])
@rejects("STABLEHLO_CASE", InvalidModelError, "must have a branch", count=[0])
@rejects("STABLEHLO_CASE", InvalidModelError, "must be int32", index_type=["i64"])
@rejects("STABLEHLO_CASE", InvalidModelError, "must hold one element", index=[(0, 1)])
def branch(g: Graph, index: int = 0, count: int = 3, index_type: str = "i32") -> Value:
    branches = [applying(g, name) for name in hlo("ADD", "MULTIPLY", "MAXIMUM")[:count]]
    operands = g.input(index_type, values=index), g.input("f32", SHAPE), g.input("f32", SHAPE)
    return g.op("STABLEHLO_CASE", *operands, out="f32", branch_subgraph_indices=branches)


@rejects("STABLEHLO_CASE", InvalidModelError, "must take (FLOAT32, FLOAT32)")
def misfit_in_other_branch(g: Graph) -> Value:
    branches = [applying(g, "STABLEHLO_ADD", dtype) for dtype in ("f32", "i32")]
    operands = g.constant(0), g.input("f32", SHAPE), g.input("f32", SHAPE)
    return g.op("STABLEHLO_CASE", *operands, out="f32", branch_subgraph_indices=branches)


def composite(g: Graph, name: str, decomposition: int, *inputs: Value) -> Value:
    empty_map = b"\0\0\1\0\0\x24\1"
    options: dict[str, Any] = {
        "name": name,
        "decomposition_subgraph_index": decomposition,
        "composite_attributes": empty_map,
    }
    return g.op("STABLEHLO_COMPOSITE", *inputs, out_shape=SHAPE, version=1, **options)


@cases("STABLEHLO_COMPOSITE", name=["example.product", "odml.rms_norm"])
@rejects("STABLEHLO_COMPOSITE", InvalidModelError, "must take (INT32, INT32)", dtype=["i32"])
def any_name(g: Graph, name: str = "example.product", dtype: str = "f32") -> Value:
    return composite(g, name, applying(g, "STABLEHLO_MULTIPLY"), g.input(dtype, SHAPE), g.random_constant(dtype, SHAPE))


@cases("STABLEHLO_COMPOSITE")
def nested(g: Graph) -> Value:
    outer = g.subgraph()
    x = outer.input("i32", SHAPE)
    index = outer.returns(composite(outer, "example.sum", applying(g, "STABLEHLO_ADD", "i32"), x, x))
    return composite(g, "example.double", index, g.input("i32", SHAPE))


@cases("STABLEHLO_COMPOSITE")
def ordinary_operators(g: Graph) -> Value:
    return composite(g, "example.product", applying(g, "MUL"), g.input("f32", SHAPE), g.input("f32", SHAPE))
