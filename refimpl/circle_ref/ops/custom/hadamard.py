"""The rotation that ai-edge-quantizer puts before a layer, to spread outliers over all channels."""

import math

import numpy as np

from circle_ref.dispatch import Accuracy, Array, KernelCall, Real, kernel
from circle_ref.dispatch.accuracy import sum_error
from circle_ref.errors import require
from circle_ref.model.types import FLOAT32


def _rotation_error(call: KernelCall) -> Array:
    x, size = call.operands["x"], call.keywords["hadamard_size"]
    magnitude = np.abs(x).reshape(-1, size).sum(axis=1) / math.sqrt(size)
    return sum_error(size + 1, magnitude.repeat(size).reshape(x.shape), call.unit)


_ROTATION = Accuracy(
    "as a sum of hadamard_size + 1 terms, with M = the sum of |x| / sqrt(hadamard_size)", _rotation_error
)


@kernel("CUSTOM.aeq.hadamard_rotation", types=FLOAT32, accuracy=_ROTATION)
def hadamard_rotation(x: Real, *, hadamard_size: int) -> Real:
    """Multiply each run of n = `hadamard_size` elements along the last axis by the Hadamard matrix, over sqrt(n).

    n is a power of two that divides the last size. The matrix is Sylvester's: H(1) = [1], and H(2n) = [[H(n), H(n)],
    [H(n), -H(n)]]. Files also hold an option `random_binary_vector`, which has no effect.
    """
    size = hadamard_size
    require(size > 0 and size.bit_count() == 1, f"hadamard_size must be a power of two, not {size}")
    divides = x.ndim > 0 and size <= x.shape[-1] and x.shape[-1] % size == 0
    require(divides, f"hadamard_size {size} must divide the last size of shape {list(x.shape)}")
    y = x
    for level in range(size.bit_length() - 1):
        first, second = y.reshape(-1, 2, 2**level).swapaxes(0, 1)
        y = np.stack([first + second, first - second], axis=1)
    return y.reshape(x.shape) / math.sqrt(size)
