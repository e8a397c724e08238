"""What only FULLY_CONNECTED has: its shapes, and its ways to store weights."""

from typing import Any

import numpy as np

from circle_recipes import Graph, Type, Value, cases, quantized, rejects
from circle_recipes.families.weighted.layers import Form, forms
from circle_ref.errors import InvalidModelError
from circle_ref.model import storage, types
from circle_ref.model.graph import BlockwiseQuantization, Quantization, Shape
from circle_ref.model.storage import sparse

OP = "FULLY_CONNECTED"


def _dense(g: Graph, form: Form, x_shape: Shape, shape: Shape, keep_num_dims: bool = False) -> Value:
    x, weights = g.input(form.x, x_shape), g.weights(form.weights, shape, axis=0 if form.per_channel else None)
    return g.op(OP, x, weights, g.bias(x, weights), out_range=5, keep_num_dims=keep_num_dims)


@cases(OP, form=forms("f32", "qi8-c", "f32-qi8"), shape=[(4,), (2, 3, 4)], keep=[False, True])
@cases(OP, form=forms("f32", "qu8"), shape=[(2, 6), (4, 3), (1, 2, 2, 1)], keep=[False])
@cases(OP, form=forms("f32"), shape=[(2, 1, 1, 3, 1, 4)], keep=[True])
def input_shapes(g: Graph, form: Form, shape: Shape, keep: bool) -> Value:
    return _dense(g, form, shape, (5, 4), keep)


@cases(OP)
def scalar_input(g: Graph) -> Value:
    return _dense(g, Form("f32", "f32"), (), (3, 1))


@cases(OP, form=forms("f32", "qi8"), weights=[(0, 4), (3, 0)])
def empty_weights(g: Graph, form: Form, weights: Shape) -> Value:
    """Without inputs, each output is its bias."""
    return _dense(g, form, (2, weights[1]), weights)


@cases(OP)
def many_weights(g: Graph) -> Value:
    """Large enough to be widened in more than one block."""
    return _dense(g, Form("qi8", "qi8", per_channel=True), (2, 250), (270, 250))


@cases(OP, activation=["NONE", "RELU"])
def uint8_to_int16(g: Graph, activation: str) -> Value:
    x, weights = g.input("qu8", (3, 17)), g.weights("qu8", (9, 17))
    return g.op(OP, x, weights, g.bias(x, weights), out="qi16", out_range=8, fused_activation_function=activation)


@cases(OP, labels=[("qi8", "qi16"), ("qi16", "qi8")])
def other_output_type(g: Graph, labels: tuple[str, str]) -> Value:
    x, weights = g.input(labels[0], (4, 16)), g.weights("qi8", (3, 16))
    return g.op(OP, x, weights, g.bias(x, weights), out=labels[1], out_range=8)


def _sparse(g: Graph, dense: Value, block_shape: Shape) -> Value:
    """The same weights with about half of their blocks left out."""
    values = np.asarray(dense.values)
    kept = g.random("bool", (values.shape[0] // block_shape[0], values.shape[1] // block_shape[1]))
    values = values * np.kron(kept, np.ones(block_shape, values.dtype))
    stored, sparsity = sparse.compress(values, ["DENSE", "SPARSE_CSR"], block_shape=block_shape)
    data, type = storage.encode(dense.type.name, stored), dense.type
    index = g.builder.tensor(type.name, values.shape, data=data, sparsity=sparsity, quantization=type.quantization)
    return Value(index, type, values.shape)


@cases(OP, form=forms("f32"), block=[(1, 1), (1, 4)])
@cases(OP, form=forms("qi8", "qi8-c", "f32-qi8", "f32-qi8-c"), block=[(1, 16)])
def sparse_weights(g: Graph, form: Form, block: Shape) -> Value:
    x = g.input(form.x, (3, 48))
    weights = _sparse(g, g.weights(form.weights, (7, 48), axis=0 if form.per_channel else None), block)
    return g.op(OP, x, weights, g.bias(x, weights), out_range=9)


@cases(OP)
def sparse_ties(g: Graph) -> Value:
    """Sparse weights round twice, where dense ones round once."""
    x = g.input(quantized("qi8", 1), (6, 32), (-9, 9))
    weights = _sparse(g, g.random_constant(quantized("qi8", 1), (9, 32), (-2, 2)), (1, 16))
    return g.op(OP, x, weights, g.bias(x, weights), out=quantized("qi8", 4))


def _blockwise(g: Graph, label: str, block: int, with_zero_points: bool = False) -> Value:
    scales = g.random_constant("f16", (8, 64 // block), (0.02, 0.2))
    zero_points = g.random_constant("i32", (8, 64 // block), (-3, 3)).index if with_zero_points else -1
    quantization = Quantization(details=BlockwiseQuantization(scales.index, zero_points, block))
    return g.random_constant(Type(label, quantization), (8, 64))


@cases(OP, dtype=["qi4"], block=[32, 64], activation=["NONE"])
@cases(OP, dtype=["qi4", "qi8"], block=[32], activation=["RELU"])
def blockwise(g: Graph, dtype: str, block: int, activation: str) -> Value:
    x, weights = g.input("f32", (3, 64), (-1, 3)), _blockwise(g, dtype, block)
    return g.op(OP, x, weights, g.random_constant("f32", (8,)), fused_activation_function=activation)


@cases(OP)
def blockwise_without_hybrid_kernels(g: Graph) -> Value:
    """luci's arithmetic has integer kernels but no hybrid ones, so the input is not quantized."""
    g.arithmetic = "luci"
    return g.op(OP, g.input("f32", (3, 64)), _blockwise(g, "qi4", 32), None)


@cases(OP)
def blockwise_zero_points(g: Graph) -> Value:
    return g.op(OP, g.input("f32", (3, 64)), _blockwise(g, "qi4", 32, with_zero_points=True), None)


@cases(OP, dtype=sorted(types.GGML))
def ggml_weights(g: Graph, dtype: str) -> Value:
    x, weights = g.input("f32", (2, 64)), g.weights(dtype, (5, 64))
    return g.op(OP, x, weights, g.bias(x, weights), fused_activation_function="RELU")


@cases(OP, units=[16, 32])
def shuffled_float(g: Graph, units: int) -> Value:
    x, weights = g.input("f32", (2, 5)), g.weights("f32", (units, 5))
    return g.op(OP, x, weights, g.bias(x, weights), weights_format="SHUFFLED16x1FLOAT32")


def _shuffled(g: Graph, batch: int, shape: Shape, zero_point: int = 128, activation: str = "NONE") -> list[Value]:
    """The output, then the workspace. Half of all sums lie next to a tie."""
    x = g.input(quantized("qu8", 1 + 2**-13, zero_point), (batch, shape[1]), (-15, 15))
    weights = g.random_constant(quantized("qu8", 1 - 2**-13, 128), shape)
    outputs: list[Type | Value] = [quantized("qi16", 2), g.tensor(x.type, x.shape)]
    options: dict[str, Any] = {"weights_format": "SHUFFLED4x16INT8", "fused_activation_function": activation}
    return g.ops(OP, x, weights, g.bias(x, weights), out=outputs, op_version=2, **options)


@cases(OP, batch=[1, 4], activation=["NONE", "RELU"])
def shuffled_uint8(g: Graph, batch: int, activation: str) -> list[Value]:
    return _shuffled(g, batch, (8, 32), activation=activation)


@rejects(OP, InvalidModelError, "blocks of 4 by 16", shape=[(6, 16), (4, 24)])
def shuffled_partial_blocks(g: Graph, shape: Shape) -> list[Value]:
    return _shuffled(g, 1, shape)


@rejects(OP, InvalidModelError, "is not defined for types")
def shuffled_other_zero_point(g: Graph) -> list[Value]:
    return _shuffled(g, 1, (4, 16), zero_point=127)


@rejects(OP, InvalidModelError, "two outputs", form=forms("f32", "qu8", "f32-qi8"))
def shuffled_without_workspace(g: Graph, form: Form) -> Value:
    return g.op(OP, g.input(form.x, (1, 16)), g.weights(form.weights, (4, 16)), weights_format="SHUFFLED4x16INT8")


@rejects(OP, InvalidModelError, "multiple of 16 rows")
def shuffled_partial_rows(g: Graph) -> Value:
    return g.op(OP, g.input("f32", (1, 3)), g.weights("f32", (24, 3)), weights_format="SHUFFLED16x1FLOAT32")


@rejects(OP, InvalidModelError, "cannot be cut into rows of 4")
def partial_row(g: Graph) -> Value:
    return _dense(g, Form("f32", "f32"), (2, 5), (3, 4))


@rejects(OP, InvalidModelError, "the last size", shape=[(4, 2), ()])
def kept_axes_do_not_match(g: Graph, shape: Shape) -> Value:
    return _dense(g, Form("f32", "f32"), shape, (3, 4), keep_num_dims=True)


@cases(OP, keep=[False, True])
def blockwise_with_leading_axes(g: Graph, keep: bool) -> Value:
    x, weights = g.input("f32", (2, 3, 64), (-1, 3)), _blockwise(g, "qi4", 32)
    return g.op(OP, x, weights, g.random_constant("f32", (8,)), keep_num_dims=keep)
