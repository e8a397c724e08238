"""How tensors are wired to a graph's inputs and outputs, whatever the operators are."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases
from circle_recipes.tensor_types import quantized
from circle_ref.model.graph import Shape


def mirrored(g: Graph, x: Value, **fields: Any) -> Value:
    """Any operator would do here. This one is exact, and its result differs from its operand."""
    return g.ops("REVERSE_V2", x, g.constant([0]), out=[g.tensor(x.type, **fields)])[0]


def joined(g: Graph, *parts: Value) -> Value:
    return g.op("CONCATENATION", *parts)


@cases("GRAPH", used=[False, True])
def output_is_constant(g: Graph, used: bool) -> list[Value]:
    x, constant = g.input("f32", (3,)), g.random_constant("f32", (2,))
    return [constant, joined(g, x, constant if used else x)]


@cases("GRAPH")
def output_is_input(g: Graph) -> list[Value]:
    x = g.input("f32", (3,))
    return [mirrored(g, mirrored(g, joined(g, x, x))), x]


@cases("GRAPH")
def output_listed_twice(g: Graph) -> list[Value]:
    x = g.input("f32", (3,))
    y = mirrored(g, x)
    return [y, joined(g, x, y), y]


@cases("GRAPH")
def output_is_read_again(g: Graph) -> list[Value]:
    """A runtime that updates in place must not overwrite an output."""
    y = mirrored(g, g.input("f32", (4,)))
    updated = g.op("DYNAMIC_UPDATE_SLICE", y, g.input("f32", (2,)), g.constant([1]))
    return [y, mirrored(g, updated)]


@cases("GRAPH")
def no_operators(g: Graph) -> list[Value]:
    first, second = g.input("f32", (3,)), g.input("i32", (2,))
    return [second, first]


@cases("GRAPH")
def no_inputs(g: Graph) -> Value:
    return mirrored(g, g.random_constant("f32", (3,)))


@cases("GRAPH")
def unused_input_and_result(g: Graph) -> Value:
    g.input("f32", (3,))
    x = g.input("f32", (3,))
    joined(g, x, x)
    return mirrored(g, x)


@cases("GRAPH")
def constant_is_input(g: Graph) -> Value:
    """The caller's values take the place of the file's."""
    x = g.input("f32", (3,), data=np.array([7, 8, 9], "<f4").tobytes())
    return mirrored(g, x)


@cases("GRAPH")
def empty_constant(g: Graph) -> Value:
    return g.op("CONCATENATION", g.constant(np.zeros((1, 0, 4)), "f32"), g.input("f32", (1, 2, 4)), axis=1)


@cases("GRAPH", shape=[(), (1,), (0,), (1, 1)])
def smallest_shapes(g: Graph, shape: Shape) -> list[Value]:
    x = g.input("f32", shape)
    return [g.op("RESHAPE", x, g.constant(shape)), g.op("RANK", x, out="i32")]


@cases("GRAPH", name={"same": "twin", "empty": ""})
def repeated_names(g: Graph, name: str) -> list[Value]:
    first, second = g.input("f32", (3,), name=name), g.input("f32", (3,), name=name)
    return [mirrored(g, second, name=name), mirrored(g, first, name=name)]


@cases("GRAPH")
def signature_order(g: Graph) -> list[Value]:
    """The orders of the subgraph, of the signature and of the alphabet all differ, and every shape is the same."""
    inputs = [g.input("f32", (2,)) for _ in range(3)]
    outputs = [mirrored(g, x) for x in inputs]
    g.signature(
        "run", {"b": inputs[2], "c": inputs[0], "a": inputs[1]}, {"z": outputs[1], "x": outputs[2], "y": outputs[0]}
    )
    g.call(*(g.random("f32", (2,)) for _ in inputs), signature="run")
    return outputs


@cases("GRAPH")
def one_buffer_two_scales(g: Graph) -> list[Value]:
    stored = g.random("i8", (4,))
    constants = [g.constant(stored, type) for type in (quantized("qi8", 0.5, 3), quantized("qi8", 0.125, -9))]
    return [g.op("DEQUANTIZE", constant, out="f32") for constant in constants]


@cases("GRAPH")
def one_buffer_two_subgraphs(g: Graph) -> Value:
    stored = g.random("i8", (4,))

    def entry(graph: Graph, key: str, scale: float) -> Value:
        x = graph.input("f32", (1,))
        y = joined(graph, x, graph.op("DEQUANTIZE", graph.constant(stored, quantized("qi8", scale)), out="f32"))
        graph.returns(y)
        graph.signature(key, {"x": x}, {"y": y})
        g.call(x.values, signature=key)
        return y

    result = entry(g, "coarse", 0.5)
    entry(g.subgraph(), "fine", 0.125)
    return result


@cases("GRAPH")
def one_buffer_two_types(g: Graph) -> list[Value]:
    floats = g.random("f32", (2, 2))
    return [mirrored(g, g.constant(floats, "f32")), mirrored(g, g.constant(floats.view(np.int32).ravel()))]


@cases("GRAPH", sizes=[(3, 2), (1, 4, 1), (2, 0, 3)])
def dynamic_size(g: Graph, sizes: Shape) -> list[Value]:
    x = g.input("f32", (1, 2), dynamic=[0])
    for size in sizes:
        g.call(g.random("f32", (size, 2)))
    y = joined(g, x, g.random_constant("f32", (1, 2)), x)
    return [y, g.op("SHAPE", y, out="i32", out_type="INT32")]


@cases("GRAPH")
def computed_shape(g: Graph) -> Value:
    """The way converters flatten a tensor whose batch size is unknown."""
    x = g.input("f32", (1, 2, 3), dynamic=[0])
    for size in (3, 2):
        g.call(g.random("f32", (size, 2, 3)))
    shape = g.op("SHAPE", x, out="i32", out_type="INT32")
    batch = g.op("STRIDED_SLICE", shape, g.constant([0]), g.constant([1]), g.constant([1]), shrink_axis_mask=1)
    return g.op("RESHAPE", x, g.op("PACK", batch, g.constant(-1), values_count=2))


@cases("GRAPH")
def size_depends_on_values(g: Graph) -> Value:
    x, keep = g.input("f32", (4,)), g.input("bool", (4,))
    for kept in ([1, 0, 1, 1], [0, 1, 0, 0], [1, 1, 1, 1]):
        g.call(g.random("f32", (4,)), np.array(kept, bool))
    return g.op("GATHER_ND", x, g.op("WHERE", keep, out="i64"))


@cases("GRAPH")
def weights_as_input(g: Graph) -> Value:
    """Weights that are an input must be read again at each call."""
    x, weights = g.input("f32", (1, 2, 2, 3)), g.input("f32", (2, 1, 1, 3))
    g.call()
    g.call()
    return g.op("CONV_2D", x, weights, g.bias(x, weights), padding="VALID", stride_h=1, stride_w=1)
