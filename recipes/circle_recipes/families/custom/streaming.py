"""tflite-micro's memory of past frames."""

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.custom import encoded
from circle_ref.errors import InvalidModelError, UnsupportedError
from circle_ref.model.graph import Shape

BUFFER = "CUSTOM.CIRCULAR_BUFFER"


def buffered(g: Graph, x: Value, shape: Shape, options: bytes) -> Value:
    slots = g.tensor(x.type, shape, is_variable=True)
    return g.ops(BUFFER, x, out=[slots], custom_options=options)[0]


@cases(BUFFER, dtype=["i8", "qi8"], slots=[1, 3], width=[1, 2])
def fills_and_overflows(g: Graph, dtype: str, slots: int, width: int) -> Value:
    y = buffered(g, g.input(dtype, (1, 1, width, 4)), (1, slots, width, 4), encoded(cycles_max=1))
    for _ in range(slots + 2):
        g.call()
    return y


@cases(BUFFER, slots=[5, 13, 25])
def without_options(g: Graph, slots: int) -> Value:
    y = buffered(g, g.input("qi8", (1, 1, 1, 2)), (1, slots, 1, 2), b"")
    g.call()
    g.call()
    return y


@cases(BUFFER)
def reset(g: Graph) -> Value:
    y = buffered(g, g.input("qi8", (1, 1, 1, 4)), (1, 3, 1, 4), encoded(cycles_max=1))
    for is_reset in (False, False, True, False):
        g.call(reset=is_reset)
    return y


@rejects(BUFFER, UnsupportedError, "only one run in 2", shape=[(1, 3, 1, 4)], cycles=[0, 2])
@rejects(BUFFER, InvalidModelError, "the output must be [1, slots, W, C]", shape=[(2, 3, 1, 4), (3, 4)], cycles=[1])
@rejects(BUFFER, InvalidModelError, "the input must have shape [1, 1, 2, 2]", shape=[(1, 3, 2, 2)], cycles=[1])
def bad_buffer(g: Graph, shape: Shape, cycles: int) -> Value:
    return buffered(g, g.input("qi8", (1, 1, 1, 4)), shape, encoded(cycles_max=cycles))
