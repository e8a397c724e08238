"""StableHLO's operators, and the two builtins that were made for them."""

from typing import Any

import numpy as np

from circle_conformance.fuzzing.catalog import generates, transforms
from circle_conformance.fuzzing.sketch import ANY_VALUE, Sketch, shape_of
from circle_recipes import Type, Value
from circle_recipes.families.stablehlo.parts import compared, hlo, reducer, scalar_inputs

_NUMBERS = ("f32", "i32", "f32", "i32", "i8", "u8", "i16", "i64", "f16", "f64", "u32")
_INTEGERS = ("i32", "i8", "i16", "u8", "i64")
_WINDOWED = ("f32", "i32", "i8", "i64", "f64")
_COMBINERS = hlo("ADD", "MAXIMUM", "MINIMUM", "MULTIPLY")


def _named(operators: str) -> str:
    return " ".join(hlo(*operators.split()))


@transforms(_named("ADD MULTIPLY MAXIMUM MINIMUM SUBTRACT"), _NUMBERS, spreads=ANY_VALUE, chains=False)
@transforms(_named("DIVIDE REMAINDER POWER"), ("f32", "f16", "f64"), spreads=ANY_VALUE, chains=False)
@transforms(_named("AND OR"), (*_INTEGERS, "bool"), spreads=ANY_VALUE, chains=False)
def binary(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, g.operand(x.type, shape_of(x), ANY_VALUE))


@transforms("STABLEHLO_SHIFT_LEFT", _INTEGERS, spreads=ANY_VALUE, chains=False)
def shift_left(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x, g.operand(x.type, shape_of(x), ["ordinary"], g.pick(((0, 7), (0, 31), (-2, 40)))))


@transforms(_named("ABS NEGATE"), ("f32", "i32", "i8"), spreads=ANY_VALUE, chains=False)
@transforms(_named("FLOOR CBRT RSQRT EXPONENTIAL LOG LOGISTIC COSINE TANH"), ("f32",), spreads=ANY_VALUE, chains=False)
def unary(g: Sketch, op: str, x: Value) -> Value:
    return g.op(op, x)


@transforms(_named("CONVERT COMPARE CLAMP SELECT"), _NUMBERS, chains=False)
def elementwise(g: Sketch, op: str, x: Value) -> Value:
    shape = shape_of(x)
    if op == "STABLEHLO_CONVERT":
        return g.op(op, x, out=g.pick(_NUMBERS))
    if op == "STABLEHLO_COMPARE":
        return compared(g, x, g.pick(("EQ", "NE", "GE", "GT", "LE", "LT")), g.operand(x.type, shape))
    first = g.operand(x.type if op == "STABLEHLO_CLAMP" else Type("bool"), g.pick((shape, ())))
    return g.op(op, first, x, g.operand(x.type, shape), out=x.type)


@transforms(_named("RESHAPE TRANSPOSE BROADCAST_IN_DIM CONCATENATE"), _NUMBERS, (1, 4), chains=False)
def layout(g: Sketch, op: str, x: Value) -> Value:
    shape = shape_of(x)
    order = g.shuffled(range(len(shape)))
    if op == "STABLEHLO_RESHAPE":
        return g.op(op, x, out_shape=tuple(shape[axis] for axis in order))
    if op == "STABLEHLO_TRANSPOSE":
        return g.op(op, x, permutation=order)
    if op == "STABLEHLO_CONCATENATE":
        return g.op(op, x, g.operand(x.type, shape), dimension=order[0])
    sizes = [g.integer(1, 3) if shape[axis] == 1 else shape[axis] for axis in order]
    return g.op(op, x, out_shape=(*sizes, *g.sizes(g.integer(0, 1))), broadcast_dimensions=np.argsort(order))


@generates("STABLEHLO_IOTA")
def iota(g: Sketch, op: str) -> Value:
    shape = g.shape(1, 4)
    return g.op(op, out=g.pick(_NUMBERS), out_shape=shape, iota_dimension=g.integer(0, len(shape) - 1))


@transforms(_named("SLICE DYNAMIC_SLICE DYNAMIC_UPDATE_SLICE"), _NUMBERS, (1, 4), may_be_empty=False, chains=False)
def slicing(g: Sketch, op: str, x: Value) -> Value:
    sizes = tuple(g.integer(1, size) for size in shape_of(x))
    if op == "STABLEHLO_SLICE":
        begin = [g.integer(0, size) for size in sizes]
        return g.op(op, x, start_indices=begin, limit_indices=sizes, strides=g.sizes(len(sizes), 3))
    starts = [g.given(g.integer(-1, size)) for size in shape_of(x)]
    if op == "STABLEHLO_DYNAMIC_SLICE":
        return g.op(op, x, *starts, slice_sizes=sizes)
    return g.op(op, x, g.operand(x.type, sizes), *starts)


@transforms("STABLEHLO_PAD DILATE", _NUMBERS, (1, 4), ANY_VALUE, may_be_empty=False, chains=False)
def spreading(g: Sketch, op: str, x: Value) -> Value:
    rank, value = len(shape_of(x)), g.operand(x.type, ())
    if op == "DILATE":
        return g.op(op, x, g.given(g.sizes(rank, 3)), value)
    low, high = ([g.pick((0, 1, 2, -(size // 2))) for size in shape_of(x)] for _ in range(2))
    return g.op(op, x, value, edge_padding_low=low, edge_padding_high=high, interior_padding=g.sizes(rank, 2, 0))


@transforms(_named("GATHER SCATTER"), ("f32", "i32", "i8", "i64"), (1, 3), may_be_empty=False, chains=False)
def blocks(g: Sketch, op: str, x: Value) -> Value:
    shape, count = shape_of(x), g.integer(1, 4)
    axes = range(len(shape))
    index_map, dropped = g.shuffled(axes)[: g.integer(1, len(shape))], g.some(axes)
    sizes = [1 if axis in dropped else g.integer(1, shape[axis]) for axis in axes]
    kept, beyond = [sizes[axis] for axis in axes if axis not in dropped], int(g.one_in(4))
    starts = [g.stream.integers((count,), -beyond, shape[axis] - sizes[axis] + beyond) for axis in index_map]
    vector_axis, batch_axis = g.pick((1, 0)), g.integer(0, len(kept))
    indices = g.given(np.stack(starts, axis=vector_axis), g.index_type())
    window_dims = [axis for axis in range(len(kept) + 1) if axis != batch_axis]
    options: dict[str, Any] = {"index_vector_dim": vector_axis}
    if op == "STABLEHLO_GATHER":
        options |= {"offset_dims": window_dims, "collapsed_slice_dims": dropped, "start_index_map": index_map}
        return g.op(op, x, indices, slice_sizes=sizes, **options)
    updates = g.operand(x.type, (*kept[:batch_axis], count, *kept[batch_axis:]))
    options |= {"update_window_dims": window_dims, "inserted_window_dims": dropped}
    body = reducer(g, g.pick(_COMBINERS), x.type)
    return g.op(
        op,
        x,
        indices,
        updates,
        scatter_dims_to_operand_dims=index_map,
        update_computation_subgraph_index=body,
        **options,
    )


def _identity(g: Sketch, x: Value, combiner: str) -> Value:
    """An initial value that does no harm however often it is combined."""
    if combiner.endswith(("MAXIMUM", "MINIMUM")):
        return g.operand(x.type, ())
    return g.given(0 if combiner.endswith("ADD") else 1, x.type)


@transforms("STABLEHLO_REDUCE_WINDOW REDUCE_WINDOW", _WINDOWED, (1, 3), may_be_empty=False, chains=False)
def reduce_window(g: Sketch, op: str, x: Value) -> Value:
    rank = len(shape_of(x))
    strides, dilations = g.sizes(rank, 3), g.sizes(rank, 2)
    window = [g.integer(1, min((size - 1) // step + 1, 3)) for size, step in zip(shape_of(x), dilations, strict=True)]
    if op == "REDUCE_WINDOW":
        vectors = [g.constant(each, "i64") for each in (window, strides, dilations)]
        function = g.pick(("ADD", "MAXIMUM", "MINIMUM", "MUL"))
        return g.op(op, x, g.operand(x.type, ()), *vectors, reduce_function=function)
    combiner = g.pick(_COMBINERS)
    options: dict[str, Any] = {"window_dimensions": window, "window_strides": strides, "window_dilations": dilations}
    options |= {"base_dilations": g.sizes(rank, 2), "padding": g.sizes(2 * rank, 2, 0)}
    return g.op(op, x, _identity(g, x, combiner), body_subgraph_index=reducer(g, combiner, x.type), **options)


@transforms(_named("REDUCE SORT"), ("f32", "i32"), (1, 3), chains=False)
def along_axes(g: Sketch, op: str, x: Value) -> Value:
    rank = len(shape_of(x))
    if op == "STABLEHLO_REDUCE":
        combiner = g.pick(_COMBINERS)
        body = reducer(g, combiner, x.type)
        return g.op(op, x, _identity(g, x, combiner), dimensions=g.some(range(rank)), body_subgraph_index=body)
    comparator = g.subgraph()
    former, latter = scalar_inputs(comparator, [x.type] * 2)
    index = comparator.returns(compared(comparator, former, g.pick(("LT", "GT")), latter))
    return g.op(op, x, dimension=g.axis(rank), comparator_subgraph_index=index, is_stable=True)


@generates("STABLEHLO_DOT_GENERAL")
def dot_general(g: Sketch, op: str) -> Value:
    type, (batch, terms, *free) = Type(g.pick(("f32", "i32"))), g.sizes(4)
    operands, options = [], dict[str, Any]()
    for side, size in zip(("lhs", "rhs"), free, strict=True):
        order = g.shuffled(range(3))
        operands.append(g.input(type, tuple((batch, terms, size)[role] for role in order)))
        options |= {f"{side}_batching_dimensions": [order.index(0)], f"{side}_contracting_dimensions": [order.index(1)]}
    return g.op(op, *operands, **options)


@generates("STABLEHLO_CONVOLUTION")
def convolution(g: Sketch, op: str) -> Value:
    rank, (batch, groups, inputs, outputs) = g.integer(1, 2), g.sizes(4, 3)
    x, spatial = g.first("f32", (batch, groups * inputs, *g.sizes(rank, 7, 3))), list(range(2, rank + 2))
    options: dict[str, Any] = {name: g.sizes(rank, 2) for name in ("window_strides", "lhs_dilation", "rhs_dilation")}
    options |= {f"{side}_spatial_dimensions": spatial for side in ("input", "kernel", "output")}
    options |= {f"{side}_feature_dimension": 1 for side in ("input", "kernel_input", "output")}
    options |= {"padding": g.sizes(2 * rank, 2, 0), "window_reversal": [g.flag() for _ in spatial]}
    weights = g.operand(x.type, (groups * outputs, inputs, *g.sizes(rank, 2)))
    return g.op(op, x, weights, feature_group_count=groups, batch_group_count=1, **options)


@generates("STABLEHLO_RNG_BIT_GENERATOR")
def random_bits(g: Sketch, op: str) -> list[Value]:
    algorithm = g.pick(("PHILOX", "THREEFRY", "DEFAULT"))
    state = g.first("u64", (2 if algorithm == "THREEFRY" else g.integer(2, 3),), ANY_VALUE)
    bits = g.tensor(g.pick(("u32", "i32", "u64", "i64")), g.shape(0, 3))
    return g.ops(op, state, out=[g.tensor("u64", state.shape), bits], algorithm=algorithm)
