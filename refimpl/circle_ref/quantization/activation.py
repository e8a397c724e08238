"""Fused activations, on real numbers and on quantized integers."""

import math
from typing import Literal

import numpy as np

from circle_ref.errors import require
from circle_ref.model.types import Array
from circle_ref.quantization.arithmetic import Arithmetic
from circle_ref.quantization.tensors import TensorSpec

Activation = Literal["NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"]

_RANGES = {"NONE": (-math.inf, math.inf), "RELU": (0, math.inf), "RELU_N1_TO_1": (-1, 1), "RELU6": (0, 6)}


def is_clamp(activation: Activation) -> bool:
    return activation in _RANGES


def activate(values: Array, activation: Activation) -> Array:
    """Apply a fused activation to real numbers or plain integers."""
    if activation == "NONE":
        return values
    require(values.dtype.kind != "c", f"complex numbers have no {activation}")
    if activation in ("TANH", "SIGN_BIT"):
        require(values.dtype.kind == "f", f"integers have no fused {activation}")
        return np.tanh(values) if activation == "TANH" else np.signbit(values).astype(values.dtype)
    low, high = _RANGES[activation]
    values = np.maximum(values, max(low, 0) if values.dtype.kind == "u" else low)
    return values if high == math.inf else np.minimum(values, high)


def clamp_range(output: TensorSpec, activation: Activation, arithmetic: Arithmetic) -> tuple[int, int]:
    """The least and greatest stored value that an integer kernel may write: the activation's limits, quantized."""
    low, high = (int(end) for end in output.store(_RANGES[activation]))
    least = output.limits[0]
    return (max(low, least + 1) if arithmetic.symmetric_clamp and least < 0 else low), high


def activate_quantized(centered: Array, output: TensorSpec, activation: Activation, arithmetic: Arithmetic) -> Array:
    """Store int64 values that are in the output's scale: add its zero point, and clamp, which also saturates."""
    return np.clip(centered + output.zero_point, *clamp_range(output, activation, arithmetic)).astype(output.dtype)
