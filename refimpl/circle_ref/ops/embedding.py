"""Operators that look rows up in a table."""

import numpy as np

from circle_ref.dispatch import (
    Accuracy,
    Array,
    Ints,
    KernelCall,
    Moved,
    Node,
    Operand,
    Real,
    TensorSpec,
    Weights,
    kernel,
)
from circle_ref.dispatch.accuracy import sum_error
from circle_ref.errors import require, require_defined
from circle_ref.limits import checked_shape
from circle_ref.model.types import ANY, FLOAT, FLOAT32, QUANTIZED
from circle_ref.shapes import require_rank, require_shape


def _gives_floats(node: Node) -> bool:
    """Whether the output is a float."""
    return node.output.label in FLOAT


@kernel("EMBEDDING_LOOKUP", types=QUANTIZED | {"qi4", "qu4"}, main="table", when=_gives_floats, rule="real")
def dequantizing_lookup(ids: Ints, table: Operand) -> Real:
    """Rows of a quantized table as floats: float32(scale * (value - zero point)), then rounded to the output's type.

    The table has one scale, one for each index of an axis, or one for each block of a row.
    """
    table = table.as_hybrid_weights()
    affine_map = table.derived("affine map", lambda: table.spec.affine_map(table.shape))
    scales, zero_points = (_rows(np.broadcast_to(each, table.shape), ids) for each in affine_map)
    return (scales * (_rows(table.values, ids) - zero_points)).astype(np.float32)


@kernel("EMBEDDING_LOOKUP", types=ANY, main="table")
def embedding_lookup(ids: Ints, table: Moved) -> Moved:
    """The row of the table for each id, in shape `ids.shape + table.shape[1:]`. Ids count from 0 and do not wrap."""
    return _rows(table, ids)


def _combination_error(call: KernelCall) -> Array:
    """The error of the weighted sum, and that of the divisor carried through the quotient."""
    weights, table, combiner = call.operands["weights"], call.operands["table"], call.keywords["combiner"]

    def summed(weights: Array, table: Array) -> Array:
        return call.rerun(weights=weights, table=table, combiner="SUM")

    ones = np.ones_like(table)
    magnitude = summed(np.abs(weights), np.abs(table))
    if combiner == "MEAN":
        magnitude = (magnitude + np.abs(call.result) * summed(np.abs(weights), ones)) / np.abs(summed(weights, ones))
    elif combiner == "SQRTN":
        magnitude = magnitude / np.sqrt(summed(weights**2, ones)) + np.abs(call.result)
    return sum_error(summed(np.ones_like(weights), ones), magnitude, call.unit)


_COMBINATION = Accuracy(
    "(K + 2) * u * M for a SUM of K terms whose absolute values sum to M; with a divisor D, M becomes "
    "(M + |y| * A) / |D|, where A is D for the absolute weights",
    _combination_error,
)


@kernel("EMBEDDING_LOOKUP_SPARSE", types=FLOAT32, main="weights", accuracy=_COMBINATION)
def embedding_lookup_sparse(
    ids: Ints, indices: Ints, dense_shape: Ints, weights: Real, table: Weights, *, combiner: str
) -> Real:
    """Weighted sums of table rows, over the last axis of a sparse tensor of ids.

    Entry i stands at `indices[i]` in a tensor of `dense_shape`, and adds `weights[i] * table[ids[i]]` to the result
    at `indices[i, :-1]`. The result's shape is `dense_shape[:-1] + table.shape[1:]`. MEAN divides each sum by the sum
    of its weights, and SQRTN by the root of the sum of their squares. A place with no entry gets zeros.
    """
    require_rank(ids, "ids", 1)
    require_rank(dense_shape, "dense_shape", 1)
    require(dense_shape.size > 0, "dense_shape must not be empty")
    require_shape(indices, "indices", (len(ids), len(dense_shape)))
    require_shape(weights, "weights", ids.shape)
    rows = _rows(table, ids).astype(np.float64)
    places, shape = indices[:, :-1], checked_shape((*dense_shape[:-1], *table.shape[1:]))
    require_defined(((places >= 0) & (places < dense_shape[:-1])).all(), "an index lies outside dense_shape")

    def summed(terms: Array) -> Array:
        # The leading axis gives every entry a place even when dense_shape has only the summed axis.
        total = np.zeros((1, *shape))
        np.add.at(total, (np.zeros_like(ids), *places.T), terms)
        return total[0]

    weights = np.expand_dims(weights, tuple(range(1, table.ndim)))
    if combiner == "SUM":
        return summed(weights * rows)
    divisor = summed(weights) if combiner == "MEAN" else np.sqrt(summed(weights**2))
    return np.where(summed(np.ones_like(weights)) > 0, summed(weights * rows) / divisor, 0)


@kernel("HASHTABLE_LOOKUP", types=ANY, main="table")
def hashtable_lookup(lookups: Ints, keys: Ints, table: Operand, *, output: TensorSpec) -> tuple[Array, Array]:
    """For each lookup, the row of the table that has its key, and a UINT8 that is 1 if there is such a row.

    There is one key for each row, in strictly ascending order. A miss gives stored zeros, or empty strings.
    """
    require_rank(keys, "keys", 1)
    require(table.shape[:1] == keys.shape, f"the table must have {len(keys)} rows, not shape {list(table.shape)}")
    require_defined((keys[:-1] < keys[1:]).all(), "the keys must be in strictly ascending order")
    stored, hits = table.converted_to(output).values, np.isin(lookups, keys)
    blank = b"" if output.type == "STRING" else 0
    found = np.full(checked_shape(lookups.shape + table.shape[1:]), blank, output.dtype)
    found[hits] = stored[np.searchsorted(keys, lookups[hits])]
    return found, hits.astype(np.uint8)


def _rows(table: Array, ids: Array) -> Array:
    require(table.ndim >= 1, "the table must have at least one axis")
    require_defined(((ids >= 0) & (ids < len(table))).all(), f"an id is not one of the table's {len(table)} rows")
    checked_shape(ids.shape + table.shape[1:])
    return table[ids, ...]
