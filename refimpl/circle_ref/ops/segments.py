"""Reductions over the slices that share a segment id. Integer sums and products wrap."""

import numpy as np

from circle_ref.dispatch import DOT_PRODUCT, Accuracy, Array, Ints, KernelCall, Real, TensorSpec, kernel
from circle_ref.errors import require, require_defined
from circle_ref.limits import checked_shape
from circle_ref.model.types import NUMBER, is_float
from circle_ref.shapes import require_rank, single


def _product_error(call: KernelCall) -> Array:
    """Each multiplication adds one relative rounding error."""
    factors = unsorted_segment_sum(**{**call.operands, "data": np.ones_like(call.operands["data"])})
    return factors * call.unit * np.abs(call.result)


@kernel("SEGMENT_SUM", types=NUMBER, accuracy=DOT_PRODUCT)
def segment_sum(data: Real, segment_ids: Ints) -> Real:
    """Row i of the result is the sum of the rows of data whose id is i, up to the greatest id.

    There is one id for each row. The ids must not be negative or decrease. An id that is skipped gives zeros.
    """
    require_rank(segment_ids, "segment_ids", 1)
    is_ordered = (segment_ids >= np.append(0, segment_ids[:-1])).all()
    require_defined(is_ordered, "segment ids must not be negative or decrease")
    return _reduced(np.add, 0, data, segment_ids, int(segment_ids.max(initial=-1)) + 1)


@kernel("UNSORTED_SEGMENT_SUM", types=NUMBER, accuracy=DOT_PRODUCT)
def unsorted_segment_sum(data: Real, segment_ids: Ints, num_segments: Ints) -> Real:
    """Row i of the result, for i below num_segments, is the sum of the slices of data whose id is i, or 0 if none is.

    The shape of segment_ids is a prefix of the shape of data. A slice with a negative id is left out.
    """
    return _reduced(np.add, 0, data, segment_ids, _count(num_segments))


@kernel("UNSORTED_SEGMENT_PROD", types=NUMBER, accuracy=Accuracy("K * u * |y| for K factors", _product_error))
def unsorted_segment_prod(data: Real, segment_ids: Ints, num_segments: Ints) -> Real:
    """As UNSORTED_SEGMENT_SUM, with the product. An empty segment gives 1."""
    return _reduced(np.multiply, 1, data, segment_ids, _count(num_segments))


@kernel("UNSORTED_SEGMENT_MAX", types=NUMBER)
def unsorted_segment_max(data: Real, segment_ids: Ints, num_segments: Ints, *, output: TensorSpec) -> Real:
    """As UNSORTED_SEGMENT_SUM, with the maximum. NaN propagates. An empty segment gives the least finite value."""
    least, _ = _finite_range(data, output)
    return _extreme(np.maximum, -np.inf, least, data, segment_ids, _count(num_segments))


@kernel("UNSORTED_SEGMENT_MIN", types=NUMBER)
def unsorted_segment_min(data: Real, segment_ids: Ints, num_segments: Ints, *, output: TensorSpec) -> Real:
    """As UNSORTED_SEGMENT_SUM, with the minimum. NaN propagates. An empty segment gives the greatest finite value."""
    _, greatest = _finite_range(data, output)
    return _extreme(np.minimum, np.inf, greatest, data, segment_ids, _count(num_segments))


def _count(num_segments: Array) -> int:
    count = int(single(num_segments, "num_segments"))
    require(count >= 0, f"num_segments must not be negative, but is {count}")
    return count


def _reduced(combine: np.ufunc, identity: float, data: Array, ids: Array, count: int) -> Array:
    require(
        data.shape[: ids.ndim] == ids.shape,
        f"the shape {list(ids.shape)} of segment_ids must be a prefix of the shape {list(data.shape)} of data",
    )
    require_defined((ids < count).all(), f"a segment id is not below num_segments, which is {count}")
    result = np.full(checked_shape((count, *data.shape[ids.ndim :])), identity, data.dtype)
    combine.at(result, ids[ids >= 0], data[ids >= 0])
    return result


def _extreme(combine: np.ufunc, infinity: float, if_empty: float, data: Array, ids: Array, count: int) -> Array:
    result = _reduced(combine, infinity if is_float(data.dtype) else if_empty, data, ids, count)
    result[np.bincount(ids[ids >= 0], minlength=count) == 0] = if_empty
    return result


def _finite_range(data: Array, output: TensorSpec) -> tuple[float, float]:
    if not is_float(data.dtype):
        return output.limits
    dtype = np.float32 if output.is_encoded else output.dtype
    greatest = float(np.nextafter(np.array(np.inf, dtype), np.array(0, dtype)))
    return -greatest, greatest
