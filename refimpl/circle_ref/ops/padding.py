"""Operators that add a border to a tensor."""

import numpy as np

from circle_ref.errors import require
from circle_ref.kernels import Array, Ints, Moved, kernel
from circle_ref.limits import checked_shape
from circle_ref.model.types import ANY
from circle_ref.numerics.shapes import require_shape


@kernel("PAD", types=ANY)
def pad(x: Moved, paddings: Ints, *, zero: Array) -> Moved:
    """Surround x with zeros: `paddings[axis]` holds the counts before and after that axis."""
    require_shape(paddings, "paddings", (x.ndim, 2))
    require((paddings >= 0).all(), f"paddings {paddings.tolist()} must not be negative")
    extents = [(before, size, after) for size, (before, after) in zip(x.shape, paddings.tolist(), strict=True)]
    result = np.full(checked_shape(map(sum, extents)), zero)
    result[(*(slice(before, before + size) for before, size, _ in extents), ...)] = x
    return result
