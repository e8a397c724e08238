"""Operators that run subgraphs, and those that keep variables and tables."""

from typing import Any

from circle_conformance.fuzzing.catalog import generates
from circle_conformance.fuzzing.sketch import Sketch, shape_of
from circle_recipes import Graph, Value
from circle_recipes.families.control_flow import is_positive, plus
from circle_recipes.families.resources import assign, table, variable

_CARRIED = ("f32", "i32", "qi8", "i64", "qi16")


def _step(g: Sketch, inside: Graph, x: Value) -> Value:
    """One exactly rounded operator in another subgraph, which keeps the type and shape."""
    other = inside.constant(g.data(x.type, g.stretching_to(shape_of(x))), x.type)
    return inside.op(g.pick(("ADD", "SUB", "MAXIMUM")), x, other, out_shape=x.shape)


def _branch(g: Sketch, x: Value) -> int:
    inside = g.subgraph()
    y = inside.input(x.type, shape_of(x))
    for _ in range(g.integer(0, 2)):
        y = _step(g, inside, y)
    return inside.returns(y)


@generates("IF STABLEHLO_CASE CALL STABLEHLO_COMPOSITE")
def branching(g: Sketch, op: str) -> Value:
    x = g.first(g.pick(_CARRIED), g.shape(0, 3))
    if op == "IF":
        branches: dict[str, Any] = {"then_subgraph_index": _branch(g, x), "else_subgraph_index": _branch(g, x)}
        return g.op(op, g.given([g.flag()], "bool"), x, out=x.type, **branches)
    if op == "STABLEHLO_CASE":
        indices = [_branch(g, x) for _ in range(g.integer(1, 3))]
        return g.op(op, g.given(g.pick((0, 1, 2, 3, -1))), x, out=x.type, branch_subgraph_indices=indices)
    if op == "CALL":
        return g.op(op, x, subgraph=_branch(g, x))
    return g.op(op, x, name="fuzz.steps", decomposition_subgraph_index=_branch(g, x), composite_attributes=b"")


@generates("WHILE STABLEHLO_WHILE")
def loop(g: Sketch, op: str) -> list[Value]:
    x, condition, body = g.first(g.pick(_CARRIED), g.shape(0, 3)), g.subgraph(), g.subgraph()
    condition.returns(is_positive(condition, condition.input("i32")))
    condition.input(x.type, shape_of(x))
    body.returns(plus(body, body.input("i32"), -1), _step(g, body, body.input(x.type, shape_of(x))))
    count = g.input("i32", values=g.integer(0, 6))
    subgraphs: dict[str, Any] = {
        "cond_subgraph_index": condition.builder.index,
        "body_subgraph_index": body.builder.index,
    }
    return g.ops(op, count, x, out=["i32", x.type], **subgraphs)


@generates("VAR_HANDLE ASSIGN_VARIABLE READ_VARIABLE CALL_ONCE")
def accumulator(g: Sketch, _: str) -> Value:
    x, initializer = g.first(g.pick(_CARRIED), g.shape(0, 3)), g.subgraph()
    name = g.pick(("state", "", "a/b"))
    assign(initializer, variable(initializer, name), initializer.constant(g.data(x.type, shape_of(x)), x.type))
    g.ops("CALL_ONCE", out=[], init_subgraph_index=initializer.returns())
    handle = variable(g, name)
    total = g.op(g.pick(("ADD", "SUB")), g.op("READ_VARIABLE", handle, out=x.type, out_shape=x.shape), x)
    assign(g, handle, total)
    for _call in range(g.integer(1, 3)):
        g.call(reset=g.one_in(4))
    return total


@generates("HASHTABLE HASHTABLE_IMPORT HASHTABLE_FIND HASHTABLE_SIZE")
def hash_table(g: Sketch, _: str) -> list[Value]:
    key, value = g.shuffled(("i64", "str"))
    handle, shape = table(g, key, value, g.integer(1, 9)), g.sizes(1, 8)
    g.ops("HASHTABLE_IMPORT", handle, g.random_constant(key, shape, (-4, 4)), g.random_constant(value, shape), out=[])
    keys, default = g.input(key, g.shape(1, 2), (-5, 5)), g.random_constant(value, (1,))
    return [g.op("HASHTABLE_FIND", handle, keys, default, out=value), g.op("HASHTABLE_SIZE", handle, out="i64")]
