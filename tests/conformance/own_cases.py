"""Cases as a user would add them."""

from circle_recipes import cases


@cases(["ABS", "COS", "EXP", "FLOOR", "NEG", "RELU", "SIN"])
def mine(g, op):
    return g.op(op, g.input("f32", (4,)))


@cases("MUL")
def mine_quantized(g):
    return g.op("MUL", g.input("qi8", (9,)), g.input("qi8", (9,)), out_range=4)
