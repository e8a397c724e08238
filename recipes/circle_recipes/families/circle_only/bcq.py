"""BCQ_GATHER and BCQ_FULLY_CONNECTED. The bit layout is our own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_recipes.tensor_types import FLOATS, QUANTIZED
from circle_ref.errors import InvalidModelError, UndefinedResultError
from circle_ref.model.graph import Shape

_GATHER, _PRODUCT = "BCQ_GATHER", "BCQ_FULLY_CONNECTED"
Clusters = Sequence[tuple[int, int]]
Coded = tuple[Value, Value, Value]
"""Scales, binary and clusters."""


def _coded(g: Graph, columns: int, clusters: Clusters = ((2, 3), (1, 2)), dtype: str = "f32") -> Coded:
    planes = sum(bits * rows for bits, rows in clusters)
    binary = g.random_constant("i32", (planes, -(-columns // 32)), (-(2**31), 2**31 - 1))
    return g.random_constant(dtype, (planes,), (-1, 1)), binary, g.constant(np.reshape(clusters, (-1, 2)))


def _gather(g: Graph, coded: Coded, columns: int, indices: Any = (4, 0, 2), axis: int = 0) -> Value:
    scales, binary, clusters = coded
    picks = g.input("i32", values=indices)
    return g.op(_GATHER, scales, binary, picks, clusters, out_range=2, input_hidden_size=columns, axis=axis)


def _product(g: Graph, coded: Coded, columns: int, x: Value, bias: Value | None = None, fused: str = "NONE") -> Value:
    scales, binary, clusters = coded
    operands = x, scales, binary, bias, clusters
    return g.op(_PRODUCT, *operands, out_range=8, weights_hidden_size=columns, fused_activation_function=fused)


def _apply(g: Graph, op: str, coded: Coded, columns: int) -> Value:
    if op == _GATHER:
        return _gather(g, coded, columns)
    return _product(g, coded, columns, g.input(coded[0].type.label, (max(columns, 0), 3)))


@cases([_GATHER, _PRODUCT], dtype=FLOATS + QUANTIZED)
def each_type(g: Graph, op: str, dtype: str) -> Value:
    return _apply(g, op, _coded(g, 7, dtype=dtype), 7)


@cases([_GATHER, _PRODUCT], columns=[1, 31, 32, 33, 64])
def whole_and_partial_words(g: Graph, op: str, columns: int) -> Value:
    return _apply(g, op, _coded(g, columns), columns)


@cases(
    [_GATHER, _PRODUCT],
    layout={"one_bit": [(1, 5)], "rising": [(1, 2), (3, 1), (4, 2)], "empty_cluster": [(2, 1), (5, 0), (3, 4)]},
)
def clusters(g: Graph, op: str, layout: Clusters) -> Value:
    return _apply(g, op, _coded(g, 6, layout), 6)


@cases(_GATHER)
def bit_order(g: Graph) -> Value:
    """Only columns 0, 31 and 33 are positive."""
    coded = g.constant([0.5], "f32"), g.constant([[1 - 2**31, 2]]), g.constant([[1, 1]])
    return _gather(g, coded, 35, [0])


@cases(_GATHER, axis=[0, 1, -1], indices={"scalar": 3, "vector": [4, 0, 4], "matrix": [[1, 0, 3], [2, 2, 4]]})
def axes(g: Graph, axis: int, indices: Any) -> Value:
    return _gather(g, _coded(g, 6), 6, indices, axis)


@cases(_PRODUCT, activation=["NONE", "RELU", "RELU6"], batch=[1, 5])
def bias_and_activation(g: Graph, activation: str, batch: int) -> Value:
    """With a batch of 5 the result is square, so a bias on the wrong axis would fit."""
    x, bias = g.input("f32", (9, batch), (-4, 4)), g.random_constant("f32", (5,))
    return _product(g, _coded(g, 9), 9, x, bias, activation)


@cases(_PRODUCT, rows_and_batch=[(0, 2), (3, 0)])
def empty(g: Graph, rows_and_batch: tuple[int, int]) -> Value:
    rows, batch = rows_and_batch
    return _product(g, _coded(g, 4, [(2, rows)]), 4, g.input("f32", (4, batch)))


@rejects([_GATHER, _PRODUCT], InvalidModelError, "hidden size must be positive", columns=[0, -1])
def hidden_size(g: Graph, op: str, columns: int) -> Value:
    return _apply(g, op, _coded(g, 0), columns)


@rejects([_GATHER, _PRODUCT], InvalidModelError, "binary must have shape", coded_and_stated=[(32, 33), (33, 32)])
def word_count(g: Graph, op: str, coded_and_stated: tuple[int, int]) -> Value:
    return _apply(g, op, _coded(g, coded_and_stated[0]), coded_and_stated[1])


@rejects([_GATHER, _PRODUCT], InvalidModelError, "binary must be INT32")
def word_type(g: Graph, op: str) -> Value:
    scales, _, layout = _coded(g, 6)
    return _apply(g, op, (scales, g.random_constant("i64", (8, 1)), layout), 6)


@rejects([_GATHER, _PRODUCT], InvalidModelError, "must have shape [n, 2]", layout={"flat": [1, 8], "wide": [[1, 8, 0]]})
@rejects([_GATHER, _PRODUCT], InvalidModelError, "1 or more bits", layout={"no_bits": [[0, 1], [1, 8]]})
@rejects([_GATHER, _PRODUCT], InvalidModelError, "0 or more rows", layout={"negative_rows": [[1, 9], [1, -1]]})
@rejects([_GATHER, _PRODUCT], InvalidModelError, "scales must", layout={"few": [[1, 7]], "huge": [[2**30, 2**30]]})
def bad_clusters(g: Graph, op: str, layout: Any) -> Value:
    scales, binary, _ = _coded(g, 6)
    return _apply(g, op, (scales, binary, g.constant(layout)), 6)


@rejects(_GATHER, UndefinedResultError, "out of range", index=[-1, 5])
def index_outside(g: Graph, index: int) -> Value:
    return _gather(g, _coded(g, 6), 6, [index])


@rejects(_GATHER, InvalidModelError, "axis 2 is out of range")
def axis_outside(g: Graph) -> Value:
    return _gather(g, _coded(g, 6), 6, axis=2)


@rejects(_PRODUCT, InvalidModelError, "x must have", shape=[(6,), (3, 6)])
def input_shape(g: Graph, shape: Shape) -> Value:
    return _product(g, _coded(g, 6), 6, g.input("f32", shape))


@rejects(_PRODUCT, InvalidModelError, "bias")
def bias_size(g: Graph) -> Value:
    return _product(g, _coded(g, 6), 6, g.input("f32", (6, 3)), g.input("f32", (3,)))
