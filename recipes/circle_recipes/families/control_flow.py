"""Operators that run other subgraphs."""

import numpy as np

from circle_recipes import Graph, Value, cases, quantized, rejects
from circle_ref.errors import InvalidModelError, LimitError

CARRIED = ["f32", "i32", "i64", "bool", "str", "qi8", "qi16"]


def identity(g: Graph, *dtypes: str) -> int:
    """A subgraph that gives its inputs."""
    sub = g.subgraph()
    return sub.returns(*(sub.input(dtype, (2,)) for dtype in dtypes))


def binary(g: Graph, op: str) -> int:
    sub = g.subgraph()
    return sub.returns(sub.op(op, sub.input("f32", (2, 3)), sub.input("f32", (2, 3)), out_shape=(2, 3)))


def plus(g: Graph, count: Value, step: int) -> Value:
    return g.op("ADD", count, g.constant(step), out_shape=())


def is_positive(g: Graph, count: Value) -> Value:
    return g.op("GREATER", count, g.constant(0), out="bool", out_shape=())


@cases("IF", shape=[(), (1,), (1, 1)])
def both_branches(g: Graph, shape: tuple[int, ...]) -> Value:
    condition, x, y = g.input("bool", shape), g.input("f32", (2, 3)), g.input("f32", (2, 3))
    for taken in (True, False, True):
        g.call(np.full(shape, taken), x.values, y.values)
    return g.op(
        "IF", condition, x, y, out="f32", then_subgraph_index=binary(g, "ADD"), else_subgraph_index=binary(g, "MUL")
    )


@cases("IF", dtype=CARRIED, taken=[False, True])
def chooses_an_input(g: Graph, dtype: str, taken: bool) -> Value:
    type, first, second = g.type(dtype), g.subgraph(), g.subgraph()
    x, _ = first.input(type, (3,)), first.input(type, (3,))
    _, y = second.input(type, (3,)), second.input(type, (3,))
    operands = g.input("bool", values=taken), g.input(type, (3,)), g.input(type, (3,))
    return g.op("IF", *operands, out=type, then_subgraph_index=first.returns(x), else_subgraph_index=second.returns(y))


@cases("IF")
def constants_of_two_shapes(g: Graph) -> Value:
    first, second, condition = g.subgraph(), g.subgraph(), g.input("bool")
    g.call(np.array(True))
    g.call(np.array(False))
    short, long = first.returns(first.constant([1, 2])), second.returns(second.constant([3, 4, 5]))
    return g.op("IF", condition, out="i32", then_subgraph_index=short, else_subgraph_index=long)


@cases("IF")
def fault_in_the_other_branch(g: Graph) -> Value:
    faulty = g.subgraph()
    quotient = faulty.op("DIV", faulty.input("i32", (2,)), faulty.constant([0, 0]), out_shape=(2,))
    then, otherwise = faulty.returns(quotient), identity(g, "i32")
    condition, x = g.input("bool", values=False), g.input("i32", (2,))
    return g.op("IF", condition, x, out="i32", then_subgraph_index=then, else_subgraph_index=otherwise)


@cases("IF")
def differing_scales(g: Graph) -> Value:
    sub = g.subgraph()
    index = sub.returns(sub.input(quantized("qi8", 0.5, 3), (6,)))
    condition, x = g.input("bool", values=True), g.input(quantized("qi8", 0.25, -2), (6,))
    return g.op("IF", condition, x, out=x.type, then_subgraph_index=index, else_subgraph_index=index)


def choice(g: Graph, condition: Value, then: int, otherwise: int) -> Value:
    x = g.input("f32", (2,))
    return g.op("IF", condition, x, out="f32", then_subgraph_index=then, else_subgraph_index=otherwise)


@rejects("IF", InvalidModelError, "must be BOOL")
def integer_condition(g: Graph) -> Value:
    return choice(g, g.input("i32"), identity(g, "f32"), identity(g, "f32"))


@rejects("IF", InvalidModelError, "must hold one element", size=[0, 2])
def condition_size(g: Graph, size: int) -> Value:
    return choice(g, g.input("bool", (size,)), identity(g, "f32"), identity(g, "f32"))


@rejects("IF", InvalidModelError, "must take (FLOAT32)", taken=[False, True], types=[("i32",), ("f32", "f32")])
def other_branch_does_not_fit(g: Graph, taken: bool, types: tuple[str, ...]) -> Value:
    fitting, unfit = identity(g, "f32"), identity(g, *types)
    return choice(g, g.input("bool", values=taken), *((fitting, unfit) if taken else (unfit, fitting)))


@rejects("IF", InvalidModelError, "is not one of the model's 2", index=[-1, 2])
def missing_branch(g: Graph, index: int) -> Value:
    return choice(g, g.input("bool", values=True), identity(g, "f32"), index)


def counting_down(g: Graph, count: Value, x: Value, body: int, dynamic: tuple[int, ...] = ()) -> list[Value]:
    """A loop whose condition looks at the count and ignores x."""
    cond = g.subgraph()
    left, _ = cond.input("i32"), cond.input(x.type, x.shape or (), dynamic=dynamic)
    index = cond.returns(is_positive(cond, left))
    return g.ops("WHILE", count, x, out=["i32", x.type], cond_subgraph_index=index, body_subgraph_index=body)


def tripling(g: Graph) -> int:
    body = g.subgraph()
    left, x = body.input("i32"), body.input("i32", (3,))
    return body.returns(plus(body, left, -1), body.op("MUL", x, body.constant(3), out_shape=(3,)))


@cases("WHILE", count=[-1, 0, 1, 2, 7])
def iterations(g: Graph, count: int) -> list[Value]:
    return counting_down(g, g.input("i32", values=count), g.input("i32", (3,)), tripling(g))


@cases("WHILE")
def count_differs_between_calls(g: Graph) -> list[Value]:
    count, x = g.input("i32"), g.input("i32", (3,))
    for value in (3, 1, 0):
        g.call(np.array(value, np.int32), x.values)
    return counting_down(g, count, x, tripling(g))


@cases("WHILE")
def model_without_inputs(g: Graph) -> list[Value]:
    g.call()
    g.call()
    return counting_down(g, g.constant(4), g.constant([1, -2, 5]), tripling(g))


@cases("WHILE", dtype=CARRIED)
def passes_a_value_through(g: Graph, dtype: str) -> list[Value]:
    x, body = g.input(dtype, (2, 3)), g.subgraph()
    left, carried = body.input("i32"), body.input(x.type, (2, 3))
    return counting_down(g, g.input("i32", values=2), x, body.returns(plus(body, left, -1), carried))


@cases("WHILE", count=[0, 1, 3])
def growing_shape(g: Graph, count: int) -> list[Value]:
    body = g.subgraph()
    left, x = body.input("i32"), body.input("f32", (2,), dynamic=[0])
    index = body.returns(plus(body, left, -1), body.op("CONCATENATION", x, body.op("MUL", x, x)))
    return counting_down(g, g.input("i32", values=count), g.input("f32", (2,)), index, dynamic=(0,))


@cases("WHILE")
def nested(g: Graph) -> list[Value]:
    body = g.subgraph()
    left, x = body.input("i32"), body.input("i32", (3,))
    _, tripled = counting_down(body, left, x, tripling(g))
    index = body.returns(plus(body, left, -1), tripled)
    return counting_down(g, g.input("i32", values=3), g.input("i32", (3,)), index)


@cases("WHILE")
def fibonacci(g: Graph) -> list[Value]:
    """The body gives one of its inputs in another position."""
    cond, body = g.subgraph(), g.subgraph()
    smaller, _ = cond.input("i32"), cond.input("i32")
    a, b = body.input("i32"), body.input("i32")
    return g.ops(
        "WHILE",
        g.input("i32", values=1),
        g.input("i32", values=2),
        out=["i32", "i32"],
        cond_subgraph_index=cond.returns(cond.op("LESS", smaller, cond.constant(30), out="bool")),
        body_subgraph_index=body.returns(b, body.op("ADD", a, b)),
    )


@cases("WHILE")
def squaring(g: Graph) -> list[Value]:
    """The condition is a carried value, and the body gives a constant."""
    cond, body = g.subgraph(), g.subgraph()
    again, _ = cond.input("bool"), cond.input("f32", (3,))
    _, x = body.input("bool"), body.input("f32", (3,))
    return g.ops(
        "WHILE",
        g.input("bool", values=True),
        g.input("f32", (3,)),
        out=["bool", "f32"],
        cond_subgraph_index=cond.returns(again),
        body_subgraph_index=body.returns(body.constant(False, "bool"), body.op("MUL", x, x)),
    )


@rejects("WHILE", LimitError, "loop_iterations")
def endless(g: Graph) -> Value:
    sub = g.subgraph()
    index = sub.returns(sub.input("bool"))
    return g.op("WHILE", g.input("bool", values=True), cond_subgraph_index=index, body_subgraph_index=index)


@rejects("WHILE", InvalidModelError, "must give (BOOL)")
def integer_condition_subgraph(g: Graph) -> Value:
    index = identity(g, "i32")
    return g.op("WHILE", g.input("i32", (2,)), cond_subgraph_index=index, body_subgraph_index=index)


@rejects("WHILE", InvalidModelError, "must hold one element")
def two_conditions(g: Graph) -> Value:
    index = identity(g, "bool")
    return g.op("WHILE", g.input("bool", (2,)), cond_subgraph_index=index, body_subgraph_index=index)


@rejects("WHILE", InvalidModelError, "must give (INT32, FLOAT32)")
def unreached_body_changes_a_type(g: Graph) -> list[Value]:
    body = g.subgraph()
    left, _ = body.input("i32"), body.input("f32", (2,))
    return counting_down(g, g.constant(0), g.input("f32", (2,)), body.returns(left, left))


@cases("CALL", callee=["ADD", "MUL"])
def once(g: Graph, callee: str) -> Value:
    return g.op("CALL", g.input("f32", (2, 3)), g.input("f32", (2, 3)), subgraph=binary(g, callee))


@cases("CALL")
def one_callee_twice(g: Graph) -> Value:
    x, y, index = g.input("f32", (2, 3)), g.input("f32", (2, 3)), binary(g, "SUB")
    return g.op("CALL", y, g.op("CALL", x, y, subgraph=index), subgraph=index)


@cases("CALL")
def two_results(g: Graph) -> list[Value]:
    return g.ops("CALL", g.input("i32"), g.input("i32", (3,)), out=["i32", "i32"], subgraph=tripling(g))


@cases("CALL", depth=[2, 64])
def chain(g: Graph, depth: int) -> Value:
    """64 calls deep is the most that the default limits allow."""
    innermost = g.subgraph()
    x = innermost.input("f32", (2,))
    index = innermost.returns(innermost.op("MUL", x, x))
    for _ in range(depth - 1):
        sub = g.subgraph()
        index = sub.returns(sub.op("CALL", sub.input("f32", (2,)), subgraph=index))
    return g.op("CALL", g.input("f32", (2,)), subgraph=index)


@rejects("CALL", LimitError, "nesting")
def chain_too_deep(g: Graph) -> Value:
    return chain(g, 65)


@cases("CALL")
def recursive_factorial(g: Graph) -> Value:
    step, stop, n = g.subgraph(), g.subgraph(), g.input("i32", values=5)
    factor, _ = step.input("i32"), stop.input("i32")
    then = step.returns(step.op("MUL", factor, step.op("CALL", plus(step, factor, -1), subgraph=0)))
    otherwise = stop.returns(stop.constant(1))
    return g.op("IF", is_positive(g, n), n, out="i32", then_subgraph_index=then, else_subgraph_index=otherwise)


@rejects("CALL", LimitError, "nesting")
def endless_recursion(g: Graph) -> Value:
    return g.op("CALL", g.input("f32"), subgraph=0)


@rejects("CALL", InvalidModelError, "must give (INT32)")
def result_type(g: Graph) -> Value:
    return g.op("CALL", g.input("f32", (2,)), out="i32", subgraph=identity(g, "f32"))


@rejects("CALL_ONCE", InvalidModelError, "must take ()")
def initializer_with_inputs(g: Graph) -> Value:
    g.ops("CALL_ONCE", out=[], init_subgraph_index=identity(g, "f32"))
    return g.input("f32")


@rejects("CALL_ONCE", LimitError, "nesting")
def initializer_calls_itself(g: Graph) -> Value:
    init = g.subgraph()
    for graph in (g, init):
        graph.ops("CALL_ONCE", out=[], init_subgraph_index=init.returns())
    return g.input("f32")
