"""Rotary position embedding."""

import numpy as np

from circle_ref.dispatch import Accuracy, Array, KernelCall, Real, kernel
from circle_ref.errors import require
from circle_ref.model.types import FLOAT
from circle_ref.shapes import broadcast_shape


def _quarter_turn(x: Array, mode: str) -> Array:
    """Each pair (a, b) of the last axis as (-b, a)."""
    half = x.shape[-1] // 2
    first, second = (
        (np.s_[..., :half], np.s_[..., half:]) if mode == "GPT_NEOX" else (np.s_[..., ::2], np.s_[..., 1::2])
    )
    turned = np.empty_like(x)
    turned[first], turned[second] = -x[second], x[first]
    return turned


def rotation_magnitude(x: Array, sin: Array, cos: Array, mode: str) -> Array:
    """The two terms of each element, added as absolute values."""
    return np.abs(x * cos) + np.abs(_quarter_turn(x, mode) * sin)


def _error(call: KernelCall) -> Array:
    return 4 * call.unit * rotation_magnitude(**call.operands, mode=call.keywords["mode"])


@kernel(
    "ROPE",
    types=FLOAT,
    accuracy=Accuracy("4 * u * M, where M adds the two products as absolute values", _error),
    source="luci-interpreter for GPT_NEOX with tables of one row; otherwise our own definition",
)
def rope(x: Real, sin: Real, cos: Real, *, mode: str) -> Real:
    """Rotate pairs (i, j) of elements along the last axis of x [..., D], where D is even:

        y[i] = x[i] * cos[i] - x[j] * sin[i]
        y[j] = x[j] * cos[j] + x[i] * sin[j]

    GPT_NEOX pairs the two halves, j = i + D / 2. GPT_J pairs neighbours, j = i + 1 for even i.
    The tables are [..., D] and broadcast to the shape of x, so each position may have its own row.
    ONE's kernels refuse GPT_J, and use the tables' first row for every position.
    """
    require(x.ndim >= 1 and x.shape[-1] % 2 == 0, f"the last size of x {list(x.shape)} must be even")
    for name, table in (("sin", sin), ("cos", cos)):
        fits = table.shape[-1:] == x.shape[-1:] and broadcast_shape(x.shape, table.shape) == x.shape
        require(fits, f"{name} {list(table.shape)} must have the last size of x {list(x.shape)} and broadcast to it")
    return x * cos + _quarter_turn(x, mode) * sin
