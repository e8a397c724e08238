"""Operators that change or report a tensor's shape."""

from typing import Any

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.families.moved_types import HUGE, WITH_PACKED, in_each_type, operand, special_floats
from circle_recipes.tensor_types import Type, quantized
from circle_ref.errors import InvalidModelError, LimitError
from circle_ref.model.graph import Shape


@in_each_type("RESHAPE")
def typical_reshape(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("RESHAPE", operand(g, dtype, (2, 3)), g.constant([3, 1, 2]), out=out)


@cases(
    "RESHAPE", shape=[(24,), (-1,), (4, -1), (-1, 2, 3), (1, 2, 1, 2, 1, 2, 3)], given=["operand", "option", "input"]
)
def new_sizes(g: Graph, shape: Shape, given: str) -> Value:
    x = g.input("f32", (2, 3, 4))
    if given == "option":
        return g.op("RESHAPE", x, new_shape=shape)
    return g.op("RESHAPE", x, g.constant(shape) if given == "operand" else g.input("i32", values=shape))


@cases("RESHAPE", shape={"vector": [3, 2], "matrix": [[3, 2]], "scalar": 6})
def operand_against_option(g: Graph, shape: Any) -> Value:
    return g.op("RESHAPE", g.input("f32", (2, 3)), g.constant(shape), new_shape=(1, 6))


@cases("RESHAPE", declared=[(6,), (3, 1, 2)])
@rejects("RESHAPE", InvalidModelError, "do not fill", declared=[(5,)])
def only_declared(g: Graph, declared: Shape) -> Value:
    return g.op("RESHAPE", g.input("f32", (2, 3)), out_shape=declared, omit_options=True)


@cases("RESHAPE")
def int64_shape(g: Graph) -> Value:
    return g.op("RESHAPE", g.input("f32", (2, 3)), g.constant([3, 2], "i64"))


@cases("RESHAPE", new_shape={"absent": None, "empty": (), "zero": (0,), "one": (1,), "open": (-1, 1)})
def one_element(g: Graph, new_shape: Shape | None) -> Value:
    return g.op("RESHAPE", g.input("f32", (1, 1, 1)), new_shape=new_shape)


@cases("RESHAPE", before=[(), (1,), (1, 1)], after=[(), (1,)])
def scalars(g: Graph, before: Shape, after: Shape) -> Value:
    return g.op("RESHAPE", g.input("f32", before), g.constant(after))


@cases("RESHAPE", shape=[(0,), (5, 0), (-1, 2), (0, -1), (-1, 0, 2), (0, 4, -1)])
def empty(g: Graph, shape: Shape) -> Value:
    return g.op("RESHAPE", g.input("f32", (2, 0, 3)), g.constant(shape))


@cases("RESHAPE")
def empty_by_option(g: Graph) -> Value:
    return g.op("RESHAPE", g.input("f32", (2, 0)), new_shape=(0,))


@rejects("RESHAPE", InvalidModelError, "do not fill", shape=[(5,), (7,), (4, -1), (0,), ()])
@rejects("RESHAPE", InvalidModelError, "more than one -1", shape=[(-1, -1)])
@rejects("RESHAPE", InvalidModelError, "do not fill", shape=[(0, -1)])
@rejects("RESHAPE", InvalidModelError, "negative size", shape=[(-2, -3)])
def wrong_sizes(g: Graph, shape: Shape) -> Value:
    return g.op("RESHAPE", g.input("f32", (2, 3)), g.constant(shape))


@rejects("RESHAPE", InvalidModelError, "mix the types")
def changed_type(g: Graph) -> Value:
    return g.op("RESHAPE", g.input("f32", (2, 3)), g.constant([6]), out="i32")


@in_each_type("SQUEEZE")
def typical_squeeze(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("SQUEEZE", operand(g, dtype, (1, 2, 1, 3)), out=out, squeeze_dims=(2,))


@cases("SQUEEZE", axes=[None, (), (0,), (-1,), (4, -5), (2, 2, -3)])
@rejects("SQUEEZE", InvalidModelError, "must have size 1", axes=[(1,), (0, -2)])
@rejects("SQUEEZE", InvalidModelError, "out of range", axes=[(5,), (-6,)])
def squeezed_axes(g: Graph, axes: Shape | None) -> Value:
    return g.op("SQUEEZE", g.input("f32", (1, 2, 1, 3, 1)), squeeze_dims=axes)


@cases("SQUEEZE", shape=[(), (1, 1), (2, 3), (1, 0, 2)])
def all_unit_axes(g: Graph, shape: Shape) -> Value:
    return g.op("SQUEEZE", g.input("f32", shape))


@in_each_type("EXPAND_DIMS")
def typical_expand_dims(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("EXPAND_DIMS", operand(g, dtype, (2, 3)), g.constant(1), out=out)


@cases("EXPAND_DIMS", axis=[-3, -2, -1, 0, 2])
@rejects("EXPAND_DIMS", InvalidModelError, "out of range", axis=[-4, 3])
@rejects("EXPAND_DIMS", InvalidModelError, "one element", axis=[(0, 1)])
def new_axis(g: Graph, axis: int | Shape) -> Value:
    return g.op("EXPAND_DIMS", g.input("f32", (2, 3)), g.constant(axis))


@cases("EXPAND_DIMS", shape=[(), (0,), (2, 1, 3, 1, 2)], index_type=["i32", "i64"])
def axis_as_input(g: Graph, shape: Shape, index_type: str) -> Value:
    return g.op("EXPAND_DIMS", g.input("f32", shape), g.input(index_type, values=[-1]))


@in_each_type("TRANSPOSE", WITH_PACKED)
def typical_transpose(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("TRANSPOSE", operand(g, dtype, (2, 3, 2)), g.constant([2, 0, 1]), out=out)


@cases(
    "TRANSPOSE",
    permutation=[
        (0,),
        (1, 0),
        (0, 1, 2),
        (0, 2, 1),
        (1, 0, 2),
        (1, 2, 0),
        (2, 1, 0),
        (-1, -3, 1),
        (0, 3, 1, 2),
        (0, 2, 3, 1),
        (0, 2, 1, 3),
        (4, 0, 3, 1, 2),
        (5, 3, 1, 0, 2, 4),
    ],
)
def permuted(g: Graph, permutation: Shape) -> Value:
    shape = (2, 3, 4, 5) if len(permutation) < 5 else (2, 3, 1, 4, 2, 2)
    return g.op("TRANSPOSE", g.input("i32", shape[: len(permutation)]), g.constant(permutation))


@cases("TRANSPOSE", shape={"empty": (2, 0, 3), "matrix": (4, 5), "rank_9": (2, 1, 2, 1, 1, 3, 1, 1, 2)})
def permutation_as_input(g: Graph, shape: Shape) -> Value:
    return g.op("TRANSPOSE", g.input("f32", shape), g.input("i32", values=range(len(shape))[::-1]))


@cases("TRANSPOSE")
def scalar(g: Graph) -> Value:
    # LiteRT refuses this type. With others its outcome varies from run to run.
    return g.op("TRANSPOSE", g.input("c128", ()), g.constant([]))


@cases("TRANSPOSE")
def special_values(g: Graph) -> Value:
    return g.op("TRANSPOSE", special_floats(g), g.constant([1, 0]))


@cases("TRANSPOSE")
def channel_scales(g: Graph) -> Value:
    x = g.random_constant(quantized("qi8", [0.5, 0.03, 0.7], axis=1), (2, 3))
    return g.op("TRANSPOSE", x, g.constant([1, 0]), out=quantized("qi8", [0.5, 0.03, 0.7], axis=0))


@cases("TRANSPOSE", shape=[(2, 3), (2, 3, 4, 5)], given_as=["constant", "input"])
def empty_permutation(g: Graph, shape: Shape, given_as: str) -> Value:
    x = g.input("f32", shape)
    return g.op("TRANSPOSE", x, g.constant([], "i32") if given_as == "constant" else g.input("i32", (0,)))


@rejects("TRANSPOSE", InvalidModelError, "repeats an axis", permutation=[(0, 0), (1, -1)])
@rejects("TRANSPOSE", InvalidModelError, "out of range", permutation=[(0, 2), (-3, 1)])
@rejects("TRANSPOSE", InvalidModelError, "must have shape", permutation=[(0,), (0, 1, 2)])
def no_permutation(g: Graph, permutation: Shape) -> Value:
    return g.op("TRANSPOSE", g.input("f32", (2, 3)), g.constant(permutation))


@cases(["SHAPE", "RANK"], dtype=["f32", "f16", "i64", "bool", "str", "c64", "qi8"])
def each_type(g: Graph, op: str, dtype: str) -> Value:
    options: dict[str, Any] = {"out_type": "INT32"} if op == "SHAPE" else {}
    return g.op(op, g.input(dtype, (2, 1, 3)), out="i32", **options)


@cases("SHAPE", shape=[(), (1,), (0,), (3, 0, 2), (1, 2, 1, 3, 1, 2, 1)], out_type=["INT32", "INT64"])
def sizes(g: Graph, shape: Shape, out_type: str) -> Value:
    return g.op("SHAPE", g.input("f32", shape), out="i32" if out_type == "INT32" else "i64", out_type=out_type)


@cases("SHAPE")
def unset_out_type(g: Graph) -> Value:
    return g.op("SHAPE", g.input("f32", (2, 3)), out="i32")


@rejects("SHAPE", InvalidModelError, "must be INT32 or INT64", out_type=["INT16"])
@rejects("SHAPE", InvalidModelError, "it gives INT64", out_type=["INT64"])
def wrong_out_type(g: Graph, out_type: str) -> Value:
    return g.op("SHAPE", g.input("f32", (2,)), out="i32", out_type=out_type)


@cases("RANK", shape=[(), (1,), (0,), (1, 2, 1, 3, 1, 2, 1)])
def axes(g: Graph, shape: Shape) -> Value:
    return g.op("RANK", g.input("f32", shape), out="i32")


@rejects("RANK", InvalidModelError, "it gives INT32")
def float_result(g: Graph) -> Value:
    return g.op("RANK", g.input("f32", (2,)))


@in_each_type("BROADCAST_TO")
def typical_broadcast_to(g: Graph, dtype: Type, out: Type) -> Value:
    return g.op("BROADCAST_TO", operand(g, dtype, (3, 1)), g.constant([2, 3, 2]), out=out)


@cases(
    "BROADCAST_TO",
    shapes={
        "same": ((2, 3), (2, 3)),
        "scalar": ((), (2, 3)),
        "both_scalar": ((), ()),
        "middle": ((2, 1, 4), (2, 3, 4)),
        "empty": ((1, 3), (0, 3)),
        "rank_8": ((2, 1, 1, 3, 1), (2, 1, 1, 2, 2, 1, 3, 2)),
    },
    index_type=["i32", "i64"],
)
def stretched(g: Graph, shapes: tuple[Shape, Shape], index_type: str) -> Value:
    return g.op("BROADCAST_TO", g.input("f32", shapes[0]), g.input(index_type, values=shapes[1]))


@rejects("BROADCAST_TO", InvalidModelError, "does not stretch", shape=[(3,), (1, 3)])
@rejects("BROADCAST_TO", InvalidModelError, "do not broadcast", shape=[(4, 3)])
@rejects("BROADCAST_TO", InvalidModelError, "negative size", shape=[(-1, 2, 3)])
@rejects("BROADCAST_TO", InvalidModelError, "must have rank 1", shape={"matrix": [[2, 3]]})
@rejects("BROADCAST_TO", LimitError, "over the limit", shape={"huge": (HUGE, 2, 3)})
def unreachable_shape(g: Graph, shape: Any) -> Value:
    return g.op("BROADCAST_TO", g.input("f32", (2, 3)), g.constant(shape))


@cases("BROADCAST_ARGS", first=[(), (4, 2, 1), (0, 1, 3)], second=[(), (1, 3)], dtype=["i32", "i64"])
@rejects("BROADCAST_ARGS", InvalidModelError, "do not broadcast", first=[(2,)], second=[(3,), (0,)], dtype=["i32"])
@rejects("BROADCAST_ARGS", InvalidModelError, "negative size", first=[(-1,)], second=[(-1,)], dtype=["i32"])
@rejects("BROADCAST_ARGS", InvalidModelError, "must have rank 1", first=[2], second=[(2,)], dtype=["i32"])
def two_shapes(g: Graph, first: Shape, second: Shape, dtype: str) -> Value:
    return g.op("BROADCAST_ARGS", g.input(dtype, values=first), g.input(dtype, values=second))


@rejects("BROADCAST_ARGS", InvalidModelError, "must have one type")
def mixed_types(g: Graph) -> Value:
    return g.op("BROADCAST_ARGS", g.input("i32", values=[2]), g.input("i64", values=[2]))
