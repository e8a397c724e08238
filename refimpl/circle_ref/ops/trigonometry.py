"""Functions of angles, element by element."""

import numpy as np

from circle_ref.dispatch import ELEMENTWISE, Real, kernel, ulps
from circle_ref.model.types import FLOAT
from circle_ref.shapes import broadcast_shape


@kernel("SIN", types=FLOAT, accuracy=ELEMENTWISE)
def sin(x: Real) -> Real:
    """The sine of x in radians."""
    return np.sin(x)


@kernel("COS", types=FLOAT, accuracy=ELEMENTWISE)
def cos(x: Real) -> Real:
    """The cosine of x in radians."""
    return np.cos(x)


@kernel("ATAN2", types=FLOAT, accuracy=ulps(2))
def atan2(y: Real, x: Real) -> Real:
    """The angle of the point (x, y), from -pi to pi, after broadcasting. The first operand is y."""
    broadcast_shape(y.shape, x.shape)
    return np.arctan2(y, x)
