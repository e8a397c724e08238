"""Between real numbers and the values that a model's inputs and outputs store."""

import numpy as np
from numpy.typing import ArrayLike

from circle_ref.errors import InvalidInputError
from circle_ref.model import Tensor, types
from circle_ref.model.types import Array
from circle_ref.quantization.tensors import Operand, TensorSpec


def quantize(values: ArrayLike, tensor: Tensor) -> Array:
    """Real numbers as a quantized or float tensor stores them, rounded and saturated as QUANTIZE does."""
    spec = TensorSpec(tensor)
    if not (spec.is_encoded or spec.label in types.FLOAT):
        raise InvalidInputError(f"tensor {tensor.name!r} is {tensor.type} with no scale, so it cannot be quantized")
    with np.errstate(all="ignore"):
        return spec.store(values)


def dequantize(values: ArrayLike, tensor: Tensor) -> Array:
    """The float32 numbers that a quantized tensor's values stand for. Other tensors' values come back unchanged."""
    spec, stored = TensorSpec(tensor), np.asarray(values)
    if stored.dtype != spec.dtype:
        raise InvalidInputError(f"values of tensor {tensor.name!r} must be {spec.dtype}, not {stored.dtype}")
    return Operand(spec, stored).dequantized
