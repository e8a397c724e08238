"""Binary-coding quantization: each row of a matrix is a sum of scaled vectors of signs."""

from dataclasses import replace

import numpy as np

from circle_ref.dispatch import DOT_PRODUCT, Accuracy, Array, Ints, KernelCall, Real, TensorSpec, Weights, kernel
from circle_ref.errors import require
from circle_ref.limits import checked_shape
from circle_ref.model.types import FLOAT
from circle_ref.ops.gathering import gather
from circle_ref.ops.weighted.forms import biased
from circle_ref.products import matmul_transposed
from circle_ref.quantization.activation import Activation
from circle_ref.shapes import require_rank, require_shape

_SOURCE = "ONE's shape rules, with a bit layout of our own that no other program confirms"


def _matrix(scales: Array, binary: Array, clusters: Array, columns: int) -> Array:
    """The matrix that the operands encode. ONE publishes neither a kernel nor a layout, so this layout is our own."""
    require(columns > 0, f"the hidden size must be positive, not {columns}")
    require(clusters.shape[1:] == (2,), f"clusters must have shape [n, 2], not {list(clusters.shape)}")
    bits, rows = clusters.T
    require((bits >= 1).all() and (rows >= 0).all(), "each cluster needs 1 or more bits and 0 or more rows")
    planes = sum(each_bits * each_rows for each_bits, each_rows in clusters.tolist())
    require(binary.dtype == np.int32, "binary must be INT32")
    require_shape(scales, "scales", (planes,))
    require_shape(binary, "binary", (planes, -(-columns // 32)))
    checked_shape((planes, columns))

    is_set = np.unpackbits(binary.astype("<i4", order="C").view(np.uint8), axis=1, count=columns, bitorder="little")
    signed_scales = (2.0 * is_set - 1) * scales[:, np.newaxis]
    planes_of_row = np.repeat(bits, rows)
    return np.add.reduceat(signed_scales, np.cumsum(planes_of_row) - planes_of_row)


def _error(call: KernelCall) -> Array:
    """With every bit set no terms cancel, and the usual bound applies."""
    assert DOT_PRODUCT.bound
    all_set = np.full_like(call.operands["binary"], -1)
    return DOT_PRODUCT.bound(replace(call, operands={**call.operands, "binary": all_set}))


_ACCURACY = Accuracy(f"{DOT_PRODUCT.description}; each bit is a term", _error)


@kernel("BCQ_GATHER", types=FLOAT, accuracy=_ACCURACY, source=_SOURCE)
def bcq_gather(
    scales: Real, binary: Array, indices: Ints, clusters: Ints, *, input_hidden_size: int, axis: int, output: TensorSpec
) -> Real:
    """GATHER along an axis of a binary-coded matrix W [R, K], where K is `input_hidden_size`.

    `clusters` [n, 2] holds (bits, rows) for consecutive runs of W's rows. A row of q bits is the sum of q adjacent
    planes. With P planes in all, `scales` is [P] and `binary` is INT32 [P, ceil(K / 32)]. Column c of a plane is its
    scale if bit c % 32 of its word c // 32 is set, and minus its scale otherwise; bit 0 is the least significant.
    This layout is our own.
    """
    table = _matrix(scales, binary, clusters, input_hidden_size)
    return gather(table, indices, axis=axis, batch_dims=0, output=output)


@kernel("BCQ_FULLY_CONNECTED", types=FLOAT, accuracy=_ACCURACY, source=_SOURCE)
def bcq_fully_connected(
    x: Real,
    scales: Weights,
    binary: Array,
    bias: Weights | None,
    clusters: Ints,
    *,
    weights_hidden_size: int,
    fused_activation_function: Activation,
) -> Real:
    """`W @ x + bias`, for W [R, K] coded as in BCQ_GATHER, and a bias [R]. K is `weights_hidden_size`.

    x is [K, batch] and the result is [R, batch], so both are transposed compared with FULLY_CONNECTED.
    """
    weights = _matrix(scales, binary, clusters, weights_hidden_size)
    require_rank(x, "x", 2)
    require_shape(x, "x", (weights_hidden_size, x.shape[1]))
    return biased(matmul_transposed(x.T, weights), bias, fused_activation_function).T
