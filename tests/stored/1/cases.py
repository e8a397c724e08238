"""The recipes of the goldens beside this file."""

from circle_recipes import cases


@cases("FULLY_CONNECTED", dtype=["f32", "qi8"])
def stored(g, dtype):
    x, weights = g.input(dtype, (2, 3)), g.weights(dtype, (4, 3))
    g.call()
    g.call(reset=True)
    return g.op("FULLY_CONNECTED", x, weights, g.bias(x, weights), out_range=4, fused_activation_function="RELU")
