"""Operators that join tensors along an axis, or cut one apart."""

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.moved_types import HUGE, WITH_PACKED, in_each_type, operand, special_floats
from circle_recipes.tensor_types import QUANTIZED, Type, quantized
from circle_ref.errors import InvalidModelError, LimitError
from circle_ref.model.graph import Shape


@in_each_type("CONCATENATION", WITH_PACKED)
def typical_concatenation(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("CONCATENATION", operand(g, dtype, (2, 3)), operand(g, dtype, (2, 2)), out=out, axis=1)


@cases("CONCATENATION", axis=[0, 1, 2, -1, -3], sizes=[(2,), (1, 3, 2), (0, 2, 0)])
def along_axis(g: Graph, axis: int, sizes: Shape) -> Value:
    shapes = [[size if at == axis % 3 else at + 2 for at in range(3)] for size in sizes]
    return g.op("CONCATENATION", *(g.input("i32", tuple(shape)) for shape in shapes), axis=axis)


@cases("CONCATENATION", shape=[(3,), (0, 2), (2, 0), (2, 1, 2, 1, 3, 2)])
def repeated_operand(g: Graph, shape: Shape) -> Value:
    x = g.input("f32", shape)
    return g.op("CONCATENATION", x, g.random_constant("f32", shape), x, axis=-1)


@cases("CONCATENATION")
def constant_scalars(g: Graph) -> Value:
    return g.op("CONCATENATION", g.constant(4), g.constant(-2), g.constant(7))


@cases("CONCATENATION")
def special_values(g: Graph) -> Value:
    return g.op("CONCATENATION", special_floats(g), g.input("f32", (1, 3)))


@cases(
    "CONCATENATION",
    part={"ties": (0.125, 127), "saturating": (1, 100), "zero_point_only": (0.25, 3), "near_ties": (0.075, 131)},
    out={"power_of_two": (0.25, 120), "decimal": (0.15, 77)},
)
def uint8_rescaling(g: Graph, part: tuple[float, int], out: tuple[float, int]) -> Value:
    result = quantized("qu8", *out)
    every_value = g.input(quantized("qu8", *part), values=range(256))
    return g.op("CONCATENATION", every_value, g.input(result, (4,)), out=result)


@cases("CONCATENATION", dtype=["qi8", "qi16"])
def differing_scales(g: Graph, dtype: str) -> Value:
    return g.op("CONCATENATION", g.input(dtype, (2, 3), (-1, 1)), g.input(dtype, (1, 3), (-4, 4)), out_range=3)


@cases("CONCATENATION")
def per_channel_part(g: Graph) -> Value:
    """The part's first scale is the output's, so only its other channels show whether it was requantized."""
    whole, part = quantized("qi8", 0.5), quantized("qi8", [0.5, 0.25, 0.125], axis=1)
    return g.op("CONCATENATION", g.input(whole, (2, 3)), g.random_constant(part, (2, 3), (-8, 8)), out=whole)


@cases("CONCATENATION", dtype=["f32"], activation=["RELU6", "RELU_N1_TO_1", "TANH"])
@cases("CONCATENATION", dtype=["f32", *QUANTIZED], activation=["RELU"])
@rejects("CONCATENATION", InvalidModelError, "fused activation needs", dtype=["bool"], activation=["RELU"])
def fused_activation(g: Graph, dtype: str, activation: str) -> Value:
    x = g.input(dtype, (2, 5), (-8, 8))
    return g.op("CONCATENATION", x, g.input(x.type, (1, 5), (-2, 2)), fused_activation_function=activation)


@rejects("CONCATENATION", InvalidModelError, "may differ only", other=[(3, 3), (1, 3), (2,), (2, 3, 1), ()], axis=[1])
@rejects("CONCATENATION", InvalidModelError, "may differ only", other=[(2, 1)], axis=[0])
@rejects("CONCATENATION", InvalidModelError, "out of range", other=[(2, 3)], axis=[2, -3])
def misfit(g: Graph, other: Shape, axis: int) -> Value:
    return g.op("CONCATENATION", g.input("f32", (2, 3)), g.input("f32", other), axis=axis)


@rejects("CONCATENATION", InvalidModelError, "mix the types")
def mixed_types(g: Graph) -> Value:
    return g.op("CONCATENATION", g.input("f32", (2,)), g.input("i32", (2,)))


@rejects(["CONCATENATION", "PACK"], InvalidModelError, "at least one operand")
def no_operands(g: Graph, op: str) -> Value:
    return g.op(op, out="f32")


@rejects("CONCATENATION", LimitError, "over the limit")
def huge(g: Graph) -> Value:
    x = g.input("f32", (0, HUGE))
    return g.op("CONCATENATION", x, x, axis=1)


@in_each_type("PACK")
def typical_pack(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("PACK", operand(g, dtype, (3,)), operand(g, dtype, (3,)), out=out, values_count=2, axis=1)


@cases("PACK", shape=[(2, 3)], axis=[0, 1, 2, -1, -3], count=[1, 4])
@cases("PACK", shape=[(), (0, 2), (2, 1, 2, 1, 3)], axis=[0, -1], count=[3])
@rejects("PACK", InvalidModelError, "out of range", shape=[(2, 3)], axis=[3, -4], count=[2])
def stacked(g: Graph, shape: Shape, axis: int, count: int) -> Value:
    return g.op("PACK", *(g.input("i32", shape) for _ in range(count)), values_count=count, axis=axis)


@rejects("PACK", InvalidModelError, "values_count is", other=[(2, 3)], count=[1, 3])
@rejects("PACK", InvalidModelError, "must have shape", other=[(1, 3), (3,)], count=[2])
def misfit_parts(g: Graph, other: Shape, count: int) -> Value:
    return g.op("PACK", g.input("f32", (2, 3)), g.input("f32", other), values_count=count)


@in_each_type("UNPACK")
def typical_unpack(g: Graph, dtype: Type, out: Type) -> list[Value]:
    return g.ops("UNPACK", operand(g, dtype, (3, 2)), out=[out] * 2, num=2, axis=1)


@cases("UNPACK", shape=[(2, 3, 4)], axis=[0, 1, 2, -1, -3])
@cases("UNPACK", shape=[(3,), (1, 2), (2, 0), (2, 1, 2, 1, 3)], axis=[0])
def unstacked(g: Graph, shape: Shape, axis: int) -> list[Value]:
    return g.ops("UNPACK", g.input("f32", shape), out=["f32"] * shape[axis], num=shape[axis], axis=axis)


@rejects("UNPACK", InvalidModelError, "has size 3", num=[2], outputs=[2], axis=[1])
@rejects("UNPACK", InvalidModelError, "there are 2 outputs", num=[3], outputs=[2], axis=[1])
@rejects("UNPACK", InvalidModelError, "out of range", num=[2], outputs=[2], axis=[2])
def miscounted(g: Graph, num: int, outputs: int, axis: int) -> list[Value]:
    return g.ops("UNPACK", g.input("f32", (2, 3)), out=["f32"] * outputs, num=num, axis=axis)


@in_each_type("SPLIT")
def typical_split(g: Graph, dtype: Type, out: Type) -> list[Value]:
    return g.ops("SPLIT", g.constant(1), operand(g, dtype, (2, 4)), out=[out] * 2, num_splits=2)


@cases("SPLIT", shape=[(2, 6, 4)], axis=[0, 1, -1, -3], count=[2])
@cases("SPLIT", shape=[(6,), (0, 3), (2, 0), (2, 1, 2, 1, 3)], axis=[-1], count=[1, 3])
@rejects("SPLIT", InvalidModelError, "equal parts", shape=[(5,), (1,)], axis=[0], count=[2])
@rejects("SPLIT", InvalidModelError, "out of range", shape=[(4,)], axis=[1, -2], count=[2])
@rejects("SPLIT", InvalidModelError, "at least one output", shape=[(4,)], axis=[0], count=[0])
def equal_parts(g: Graph, shape: Shape, axis: int, count: int) -> list[Value]:
    return g.ops("SPLIT", g.constant(axis), g.input("f32", shape), out=["f32"] * count, num_splits=count)


@cases("SPLIT", num_splits=[2])
@rejects("SPLIT", InvalidModelError, "there are 2 outputs", num_splits=[0, 4, HUGE])
def axis_as_input(g: Graph, num_splits: int) -> list[Value]:
    return g.ops("SPLIT", g.input("i32", values=[1]), g.input("f32", (3, 4)), out=["f32"] * 2, num_splits=num_splits)


@in_each_type("SPLIT_V")
def typical_split_v(g: Graph, dtype: Type, out: Type) -> list[Value]:
    x = operand(g, dtype, (2, 4))
    return g.ops("SPLIT_V", x, g.constant([1, 3]), g.constant(1), out=[out] * 2, num_splits=2)


@cases("SPLIT_V", sizes=[(5,), (-1,), (2, 3), (-1, 1), (1, -1, 2), (2, 0, 3), (5, -1)], axis=[1])
@cases("SPLIT_V", sizes=[(1, -1)], axis=[0, -1, -3])
@rejects("SPLIT_V", InvalidModelError, "do not partition", sizes=[(2, 2), (3, 3), (6, -1), (7, -2)], axis=[1])
@rejects("SPLIT_V", InvalidModelError, "more than one -1", sizes=[(-1, -1)], axis=[1])
@rejects("SPLIT_V", InvalidModelError, "out of range", sizes=[(1, 1)], axis=[3])
def sized_parts(g: Graph, sizes: Shape, axis: int) -> list[Value]:
    x, count = g.input("f32", (2, 5, 3)), len(sizes)
    return g.ops("SPLIT_V", x, g.constant(sizes), g.constant(axis), out=["f32"] * count, num_splits=count)


@cases("SPLIT_V", index_type=["i32", "i64"], outputs=[2], num_splits=[2])
@rejects("SPLIT_V", InvalidModelError, "sizes must have shape", index_type=["i32"], outputs=[3], num_splits=[3])
@rejects("SPLIT_V", InvalidModelError, "there are 3 outputs", index_type=["i32"], outputs=[3], num_splits=[2])
def sizes_as_input(g: Graph, index_type: str, outputs: int, num_splits: int) -> list[Value]:
    operands = g.input("f32", (5, 2)), g.input(index_type, values=[-1, 2]), g.input("i32", values=[0])
    return g.ops("SPLIT_V", *operands, out=["f32"] * outputs, num_splits=num_splits)


@in_each_type("TILE")
def typical_tile(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("TILE", operand(g, dtype, (2, 2)), g.constant([1, 3]), out=out)


@cases("TILE", shape=[(2, 3)], multiples=[(1, 1), (3, 1), (2, 4), (0, 2)])
@cases("TILE", shape=[()], multiples=[()])
@cases("TILE", shape=[(0, 2)], multiples=[(HUGE, 2)])
@cases("TILE", shape=[(2, 1, 2, 1, 3)], multiples=[(1, 2, 2, 1, 2)])
@rejects("TILE", InvalidModelError, "must have shape", shape=[(2, 3)], multiples=[(2,), (1, 1, 2)])
@rejects("TILE", InvalidModelError, "must not be negative", shape=[(2, 0)], multiples=[(1, -1)])
@rejects("TILE", LimitError, "over the limit", shape=[(2, 3)], multiples=[(HUGE, HUGE)])
def repeated(g: Graph, shape: Shape, multiples: Shape) -> Value:
    return g.op("TILE", g.input("f32", shape), g.constant(multiples))


@cases("TILE", index_type=["i32", "i64"])
def multiples_as_input(g: Graph, index_type: str) -> Value:
    return g.op("TILE", g.input("f32", (2, 3)), g.input(index_type, values=[3, 2]))
