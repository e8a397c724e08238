"""Running sums along one axis, and the positions of its extremes."""

import numpy as np

from circle_ref.dispatch import DOT_PRODUCT, Array, Ints, Moved, Real, TensorSpec, kernel
from circle_ref.errors import require
from circle_ref.model.types import BOOL, NUMBER, QUANTIZED, dtype_of
from circle_ref.ops.common.ranking import REPEATS_OUTPUT_TYPE, index_type
from circle_ref.shapes import checked_axis, single


def _the_axis(x: Array, axis: Array) -> int:
    return checked_axis(int(single(axis, "axis")), x.ndim)


@kernel("CUMSUM", types=NUMBER, accuracy=DOT_PRODUCT)
def cumsum(x: Real, axis: Ints, *, exclusive: bool, reverse: bool) -> Real:
    """Each element plus all before it along the axis, or all after it with `reverse`. Integers wrap around.

    `exclusive` leaves the element itself out. `axis` holds one value, which may count from the back.
    """
    along = _the_axis(x, axis)
    order = slice(None, None, -1 if reverse else 1)
    sums = np.cumsum(np.moveaxis(x, along, 0)[order], 0, x.dtype)
    if exclusive:
        sums = np.concatenate([np.zeros_like(sums[:1]), sums[:-1]])
    return np.moveaxis(sums[order], 0, along)


def _searched_axis(x: Array, axis: Array) -> int:
    along = _the_axis(x, axis)
    require(x.shape[along], f"axis {along} of shape {list(x.shape)} has no elements to choose from")
    return along


@kernel("ARG_MAX", types=NUMBER | QUANTIZED | BOOL, ignores={"output_type": REPEATS_OUTPUT_TYPE})
def arg_max(x: Moved, axis: Ints, *, output_type: str, output: TensorSpec) -> Array:
    """The index of the first greatest element along the axis, or of the first NaN, as `output_type`.

    `axis` holds one value, which may count from the back. That axis must not be empty, and vanishes.
    If `output_type` is left unset, the output's own type decides.
    """
    dtype = dtype_of(index_type(output_type, "output_type", output))
    return np.argmax(x, _searched_axis(x, axis)).astype(dtype)


@kernel("ARG_MIN", types=NUMBER | QUANTIZED | BOOL, ignores={"output_type": REPEATS_OUTPUT_TYPE})
def arg_min(x: Moved, axis: Ints, *, output_type: str, output: TensorSpec) -> Array:
    """The index of the first least element along the axis, or of the first NaN, as `output_type`.

    `axis` holds one value, which may count from the back. That axis must not be empty, and vanishes.
    If `output_type` is left unset, the output's own type decides.
    """
    dtype = dtype_of(index_type(output_type, "output_type", output))
    return np.argmin(x, _searched_axis(x, axis)).astype(dtype)
