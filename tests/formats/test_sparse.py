from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest

from circle_ref.errors import InvalidModelError
from circle_ref.formats import to_bytes
from circle_ref.limits import Limits, limited_by
from circle_ref.model import (
    Buffer,
    DimensionMetadata,
    IndexVector,
    Model,
    Operator,
    OperatorCode,
    Quantization,
    Sparsity,
    Subgraph,
    Tensor,
)
from circle_ref.model.storage import decode, encode
from circle_ref.model.storage.sparse import compress, expand

DENSE, CSR = "DENSE", "SPARSE_CSR"
MATRIX = np.array([[6, 0, 9, 8], [0, 0, 0, 0], [5, 0, 0, 7]])


def dense(size):
    return DimensionMetadata(DENSE, size)


def csr(segments, indices):
    return DimensionMetadata(CSR, 0, IndexVector(tuple(segments)), IndexVector(tuple(indices)))


ROWS = Sparsity((0, 1), None, (dense(3), csr([0, 3, 3, 5], [0, 2, 3, 0, 3])))


@pytest.mark.parametrize(
    ("options", "stored", "sparsity"),
    [
        ({}, [6, 9, 8, 5, 7], ROWS),
        (
            {"traversal_order": (1, 0)},
            [6, 5, 9, 8, 7],
            Sparsity((1, 0), None, (dense(4), csr([0, 2, 2, 3, 5], [0, 2, 0, 0, 2]))),
        ),
        (
            {"block_shape": (1, 2)},
            [6, 0, 9, 8, 5, 0, 0, 7],
            Sparsity((0, 1, 2), (1,), (dense(3), csr([0, 2, 2, 4], [0, 1, 0, 1]), dense(2))),
        ),
    ],
)
def test_worked_examples(options, stored, sparsity):
    values, parameters = compress(MATRIX, [DENSE, CSR], **options)
    assert (values.tolist(), parameters) == (stored, sparsity)
    np.testing.assert_array_equal(expand(np.array(stored), sparsity, (3, 4)), MATRIX)


def layouts():
    random = np.random.default_rng(0)
    values = (random.integers(-99, 99, (4, 3, 6)) * (random.random((4, 3, 6)) < 0.15)).astype(np.int8)
    blocks = [((1, 1, 1), ()), ((1, 1, 3), (3,)), ((2, 1, 3), (3, 4)), ((2, 1, 3), (4, 3))]
    for formats, order, (block_shape, inner) in product(
        product([DENSE, CSR], repeat=3), permutations(range(3)), blocks
    ):
        yield values, *compress(values, formats, traversal_order=order + inner, block_shape=block_shape)


def test_every_layout_round_trips():
    for values, stored, sparsity in layouts():
        tensor = Tensor(type="INT8", shape=values.shape, sparsity=sparsity)
        np.testing.assert_array_equal(decode(tensor, encode("INT8", stored)), values, strict=True)


def test_every_layout_means_the_same_to_litert():
    litert = pytest.importorskip("ai_edge_litert.interpreter")
    for values, stored, sparsity in layouts():
        output = Tensor("dense", "INT8", values.shape, quantization=Quantization((0.5,), (3,)))
        tensors = (replace(output, name="sparse", buffer=1, sparsity=sparsity), output)
        graph = Subgraph(tensors, (Operator(OperatorCode("DENSIFY"), (0,), (1,)),), outputs=(1,))
        interpreter = litert.Interpreter(
            model_content=to_bytes(Model((graph,), (Buffer(), Buffer(stored.tobytes()))), "tflite"),
            experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF,
        )
        interpreter.allocate_tensors()
        interpreter.invoke()
        np.testing.assert_array_equal(interpreter.get_tensor(1), values, strict=True)


def test_a_sparse_level_inside_blocks():
    sparsity = Sparsity((0, 1), (0,), (dense(2), csr([0, 1, 3], [2, 1, 0])))
    assert expand(np.array([7, 8, 9]), sparsity, (6,)).tolist() == [0, 0, 7, 9, 8, 0]


def test_all_zeros_store_nothing():
    stored, sparsity = compress(np.zeros((2, 3)), [CSR, CSR])
    assert stored.size == 0
    assert decode(Tensor(shape=(2, 3), sparsity=sparsity), b"").tolist() == [[0] * 3] * 2


def test_indices_must_fit_their_table():
    assert (
        compress(np.ones(255), [CSR], index_table="Uint8Vector")[1].dim_metadata[0].array_indices.table == "Uint8Vector"
    )
    with pytest.raises(InvalidModelError, match="256 does not fit a Uint8Vector"):
        compress(np.ones(256), [CSR], index_table="Uint8Vector")


def with_columns(level):
    return replace(ROWS, dim_metadata=(dense(3), level))


@pytest.mark.parametrize(
    ("sparsity", "message"),
    [
        (Sparsity(), "traversal_order"),
        (replace(ROWS, traversal_order=(1, 1)), "traversal_order"),
        (replace(ROWS, block_map=(2,)), "block_map"),
        (replace(ROWS, block_map=(1, 1)), "block_map"),
        (replace(ROWS, dim_metadata=(dense(3),)), "dim_metadata has 1 entries"),
        (Sparsity((0, 1, 2), (1,), (dense(3), dense(1), dense(3))), "blocks of 3"),
        (Sparsity((0, 1, 2), (1,), (dense(3), dense(1), dense(0))), "blocks of 0"),
        (Sparsity((0, 1, 2), (1,), (dense(3), csr([], []), csr([], []))), "size of the sparse blocks"),
        (with_columns(dense(5)), "level 1: dense_size is 5"),
        (with_columns(DimensionMetadata(CSR)), "needs both"),
        (with_columns(csr([0, 1], [0])), "calls for 4"),
        (with_columns(csr([0, 2, 1, 2], [0, 1])), "must rise"),
        (with_columns(csr([1, 1, 1, 2], [0, 1])), "must rise"),
        (with_columns(csr([0, 1, 1, 3], [0, 1])), "must rise"),
        (with_columns(csr([0, 1, 1, 1], [4])), "from 0 to 3"),
        (with_columns(csr([0, 1, 1, 1], [-1])), "from 0 to 3"),
        (with_columns(csr([0, 2, 2, 2], [1, 1])), "repeats an index"),
        (with_columns(dense(4)), "holds 5 bytes, but 12 INT8 values need 12"),
    ],
)
def test_inconsistent_parameters(sparsity, message):
    with pytest.raises(InvalidModelError, match=message):
        decode(Tensor(type="INT8", shape=(3, 4), sparsity=sparsity), bytes(5))


def test_a_short_buffer_is_refused_before_a_huge_tensor_is_laid_out():
    sparsity = Sparsity((0, 1), None, (dense(2**20), dense(2**20)))
    with limited_by(Limits(tensor_elements=2**40)), pytest.raises(InvalidModelError, match="holds 5 bytes"):
        decode(Tensor(shape=(2**20, 2**20), sparsity=sparsity), bytes(5))
