"""Operators that run other subgraphs."""

from circle_recipes import Graph, Value, cases


@cases("WHILE")
def squaring(g: Graph) -> list[Value]:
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
