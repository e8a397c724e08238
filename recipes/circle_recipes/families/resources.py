"""Variables and hash tables."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Type, Value, cases, quantized, rejects
from circle_recipes.families.control_flow import counting_down, plus
from circle_recipes.tensor_types import EVERY_TYPE
from circle_ref.errors import InvalidModelError, UndefinedResultError

CONTENTS: dict[str, list[int] | list[bytes]] = {"i64": [7, -3, 2**40, 0], "str": [b"one", b"", b"tw\xc3\xb6", b"One"]}
STRANGERS: dict[str, Any] = {"i64": 2**40 + 2**32, "str": b"on"}
MAPPINGS = [("i64", "str"), ("str", "i64")]


def variable(g: Graph, name: str | None = "state", container: str | None = None) -> Value:
    return g.op("VAR_HANDLE", out="resource", out_shape=(), shared_name=name, container=container)


def assign(g: Graph, handle: Value, value: Value) -> None:
    g.ops("ASSIGN_VARIABLE", handle, value, out=[])


def accumulate(g: Graph, x: Value) -> Value:
    handle = variable(g)
    total = g.op("ADD", g.op("READ_VARIABLE", handle, out="i32", out_shape=(3,)), x)
    assign(g, handle, total)
    return total


def initializer(g: Graph) -> int:
    init = g.subgraph()
    assign(init, variable(init), init.constant([100, 200, 300]))
    return init.returns()


@cases(["ASSIGN_VARIABLE", "READ_VARIABLE"], dtype=EVERY_TYPE)
def each_type(g: Graph, op: str, dtype: str) -> Value:
    handle, x = variable(g), g.input(dtype, (2, 3) if op == "READ_VARIABLE" else (1,))
    assign(g, handle, x)
    return g.op("READ_VARIABLE", handle, out=x.type)


@cases("VAR_HANDLE", differs_in=["name", "container", "the_split"])
def two_variables(g: Graph, differs_in: str) -> list[Value]:
    names = [("b", "a"), {"name": ("c", "a"), "container": ("b", "c"), "the_split": ("ab", "")}[differs_in]]
    for name in names:
        assign(g, variable(g, *name), g.input("f32", (2,)))
    return [g.op("READ_VARIABLE", variable(g, *name), out="f32") for name in names]


@cases("VAR_HANDLE")
def absent_names_are_empty(g: Graph) -> Value:
    assign(g, variable(g, None, None), g.input("f32", (2,)))
    return g.op("READ_VARIABLE", variable(g, "", ""), out="f32")


@cases("VAR_HANDLE", passed=[False, True])
def inside_a_loop(g: Graph, passed: bool) -> Value:
    """The body names the variable itself, or is handed its handle."""
    handle, body = variable(g), g.subgraph()
    assign(g, handle, g.input("i32", (3,)))
    left, given = body.input("i32"), body.input("resource" if passed else "i32")
    inner = given if passed else variable(body)
    assign(body, inner, body.op("MUL", body.op("READ_VARIABLE", inner, out="i32"), left))
    carried = handle if passed else g.constant(0)
    counting_down(g, g.input("i32", values=4), carried, body.returns(plus(body, left, -1), given))
    return g.op("READ_VARIABLE", handle, out="i32")


@rejects("VAR_HANDLE", InvalidModelError, "it takes resource")
def float_handle(g: Graph) -> Value:
    return g.op("VAR_HANDLE", out="f32")


@cases("ASSIGN_VARIABLE")
def numbered_variables(g: Graph) -> list[Value]:
    for number in (0, 5):
        assign(g, g.constant([number]), g.input("f32", (2,)))
    return [g.op("READ_VARIABLE", g.constant([number]), out="f32") for number in (5, 0)]


@cases("ASSIGN_VARIABLE", second=[(2,), (3, 2)])
def earlier_read_keeps_its_value(g: Graph, second: tuple[int, ...]) -> list[Value]:
    handle, reads = variable(g), []
    for shape in ((2,), second):
        assign(g, handle, g.input("f32", shape))
        reads.append(g.op("READ_VARIABLE", handle, out="f32"))
    return reads


@cases("READ_VARIABLE")
def differing_scales(g: Graph) -> Value:
    handle = variable(g)
    assign(g, handle, g.input(quantized("qi8", 0.25, -3), (8,)))
    return g.op("READ_VARIABLE", handle, out=quantized("qi8", 0.5, 4))


@cases("CALL_ONCE")
def accumulates_until_reset(g: Graph) -> Value:
    x = g.input("i32", (3,))
    for reset in (False, False, False, True):
        g.call(x.values, reset=reset)
    g.ops("CALL_ONCE", out=[], init_subgraph_index=initializer(g))
    return accumulate(g, x)


@cases("CALL_ONCE", same=[False, True])
def two_in_one_graph(g: Graph, same: bool) -> list[Value]:
    x, first = g.input("i32", (3,)), initializer(g)
    totals = []
    for index in (first, first if same else initializer(g)):
        g.ops("CALL_ONCE", out=[], init_subgraph_index=index)
        totals.append(accumulate(g, x))
    return totals


@cases("CALL_ONCE")
def signatures_share_state(g: Graph) -> Value:
    other, init = g.subgraph(), initializer(g)
    totals = []
    for key, graph in (("add", g), ("add_square", other)):
        x = graph.input("i32", (3,))
        graph.ops("CALL_ONCE", out=[], init_subgraph_index=init)
        totals.append(accumulate(graph, x if key == "add" else graph.op("MUL", x, x)))
        graph.returns(totals[-1])
        graph.signature(key, {"x": x}, {"total": totals[-1]})
    for key in ("add_square", "add", "add", "add_square"):
        g.call(g.random("i32", (3,)), signature=key)
    return totals[0]


@rejects("READ_VARIABLE", UndefinedResultError, "read before it is assigned")
def never_assigned(g: Graph) -> Value:
    return g.op("READ_VARIABLE", variable(g), out="f32")


@rejects("READ_VARIABLE", InvalidModelError, "cannot pass FLOAT32 values as INT32")
def read_as_another_type(g: Graph) -> Value:
    assign(g, variable(g), g.input("f32"))
    return g.op("READ_VARIABLE", variable(g), out="i32")


@rejects("READ_VARIABLE", UndefinedResultError, "not that of a resource variable", position=[-1, 1])
def forged_handle(g: Graph, position: int) -> Value:
    assign(g, variable(g), g.input("f32"))
    return g.op("READ_VARIABLE", g.input("resource", values=position), out="f32")


@rejects("ASSIGN_VARIABLE", InvalidModelError, "must be RESOURCE")
def handle_type(g: Graph) -> Value:
    x = g.input("f32")
    assign(g, x, x)
    return x


@rejects("ASSIGN_VARIABLE", InvalidModelError, "must hold one element", dtype=["i32", "resource"])
def two_handles(g: Graph, dtype: str) -> Value:
    x = g.input("f32")
    assign(g, g.input(dtype, values=[0, 0]), x)
    return x


def table(g: Graph, key: str = "i64", value: str = "str", number: int = 1) -> Value:
    names = Type(key).name, Type(value).name
    return g.op("HASHTABLE", out="resource", out_shape=(1,), table_id=number, key_dtype=names[0], value_dtype=names[1])


def fill(g: Graph, key: str = "i64", value: str = "str", number: int = 1, rows: slice = slice(None)) -> Value:
    handle = table(g, key, value, number)
    keys, values = g.constant(CONTENTS[key][rows], key), g.constant(CONTENTS[value][::-1][rows], value)
    g.ops("HASHTABLE_IMPORT", handle, keys, values, out=[])
    return handle


def find(g: Graph, handle: Value, key: str = "i64", value: str = "str", shape: tuple[int, ...] = (5,)) -> Value:
    keys = np.resize(np.array([*CONTENTS[key][::-1], STRANGERS[key]], Type(key).dtype), shape)
    given = g.input(key, values=keys) if shape else g.constant(keys, key)
    return g.op("HASHTABLE_FIND", handle, given, g.constant([STRANGERS[value]], value), out=value)


@cases("HASHTABLE_FIND", mapping=MAPPINGS, shape=[(), (5,), (2, 3), (0,)])
def hits_and_misses(g: Graph, mapping: tuple[str, str], shape: tuple[int, ...]) -> Value:
    return find(g, fill(g, *mapping), *mapping, shape)


@cases("HASHTABLE", dtype=["i64", "str"])
def one_type_for_both(g: Graph, dtype: str) -> Value:
    return find(g, fill(g, dtype, dtype), dtype, dtype)


@cases("HASHTABLE")
def two_tables(g: Graph) -> list[Value]:
    handles = fill(g, number=1, rows=slice(1)), fill(g, number=2, rows=slice(1, 4))
    return [find(g, handle) for handle in handles]


@cases("HASHTABLE")
def beside_a_variable(g: Graph) -> list[Value]:
    assign(g, variable(g), g.input("f32", (2,)))
    return [find(g, fill(g, number=0)), g.op("READ_VARIABLE", variable(g), out="f32")]


@cases("HASHTABLE_IMPORT", mapping=MAPPINGS)
def in_an_initializer(g: Graph, mapping: tuple[str, str]) -> Value:
    init = g.subgraph()
    fill(init, *mapping)
    g.ops("CALL_ONCE", out=[], init_subgraph_index=init.returns())
    return find(g, table(g, *mapping), *mapping)


@cases("HASHTABLE_IMPORT", first_rows=[0, 2])
def second_import_does_nothing(g: Graph, first_rows: int) -> Value:
    fill(g, rows=slice(first_rows))
    return find(g, fill(g))


@cases("HASHTABLE_IMPORT")
def repeated_key(g: Graph) -> list[Value]:
    handle, values = table(g), g.constant([b"first", b"other", b"last"], "str")
    g.ops("HASHTABLE_IMPORT", handle, g.input("i64", values=[7, 0, 7]), values, out=[])
    return [find(g, handle), g.op("HASHTABLE_SIZE", handle, out="i64")]


@cases("HASHTABLE_SIZE", mapping=MAPPINGS)
def before_and_after_import(g: Graph, mapping: tuple[str, str]) -> list[Value]:
    before = g.op("HASHTABLE_SIZE", table(g, *mapping), out="i64")
    return [before, g.op("HASHTABLE_SIZE", fill(g, *mapping), out="i64")]


@rejects("HASHTABLE", InvalidModelError, "must be INT64 or STRING", mapping=[("i32", "str"), ("str", "f32")])
def other_types(g: Graph, mapping: tuple[str, str]) -> Value:
    return table(g, *mapping)


@rejects("HASHTABLE", InvalidModelError, "two sets of types")
def declared_twice(g: Graph) -> list[Value]:
    return [table(g, *mapping) for mapping in MAPPINGS]


@rejects("HASHTABLE_IMPORT", InvalidModelError, "values must have shape [2]")
def fewer_values(g: Graph) -> Value:
    g.ops("HASHTABLE_IMPORT", table(g), g.input("i64", (2,)), g.input("str", (1,)), out=[])
    return g.input("f32")


@rejects("HASHTABLE_IMPORT", InvalidModelError, "the table maps INT64 to STRING", dtype=["i64", "str"])
def imported_types(g: Graph, dtype: str) -> Value:
    g.ops("HASHTABLE_IMPORT", table(g), g.input(dtype, (2,)), g.input(dtype, (2,)), out=[])
    return g.input("f32")


@rejects("HASHTABLE_FIND", InvalidModelError, "the table maps INT64 to STRING")
def searched_types(g: Graph) -> Value:
    return find(g, fill(g), "str", "i64")


@rejects("HASHTABLE_FIND", InvalidModelError, "the default must hold one element")
def two_defaults(g: Graph) -> Value:
    return g.op("HASHTABLE_FIND", fill(g), g.input("i64", (2,)), g.input("str", (2,)), out="str")


@rejects("HASHTABLE_FIND", UndefinedResultError, "searched before it is filled")
def never_filled(g: Graph) -> Value:
    return find(g, table(g))


@rejects("HASHTABLE_SIZE", UndefinedResultError, "not that of a hash table")
def handle_of_a_variable(g: Graph) -> Value:
    return g.op("HASHTABLE_SIZE", variable(g), out="i64")
