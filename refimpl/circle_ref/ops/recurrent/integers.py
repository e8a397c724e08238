"""What the integer forms of the recurrent operators have in common."""

import math

import numpy as np

from circle_ref.dispatch import Array, TensorSpec
from circle_ref.ops.recurrent.floats import is_symmetric
from circle_ref.products import matmul_transposed
from circle_ref.quantization.requantize import Multiplier


def is_affine(spec: TensorSpec, label: str) -> bool:
    """Whether a tensor has this type and one scale."""
    return spec.label == label and spec.is_per_tensor


def is_int32_or_absent(bias: TensorSpec | None) -> bool:
    return bias is None or bias.type == "INT32"


def int16_integer_bits(spec: TensorSpec) -> int | None:
    """The n for which an int16 tensor is in Qn, with a scale of 2**(n - 15). The logarithm may be off by 0.001."""
    if not is_symmetric(spec, "qi16"):
        return None
    power = math.log2(spec.scale)
    return 15 + round(power) if abs(power - round(power)) < 1e-3 else None


def float32_ratio(first: float, second: float, result: float) -> Multiplier:
    """`first * second / result`, with both steps in float32."""
    return Multiplier.of(np.float32(first) * np.float32(second) / np.float32(result))


def integer_sums(centered: Array, weights: Array) -> Array:
    """`centered @ weights.T` as int64."""
    return matmul_transposed(centered, weights).astype(np.int64)
