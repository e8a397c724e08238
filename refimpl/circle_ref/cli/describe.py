"""Tensors and arrays in a line of text."""

import numpy as np

from circle_ref.model import Tensor, types
from circle_ref.model.types import Array
from circle_ref.quantization.tensors import TensorSpec

_SHOWN = 6


def tensor_line(tensor: Tensor) -> str:
    shape = "[?]" if tensor.declared_shape is None else list(tensor.declared_shape)
    spec, line = TensorSpec(tensor), f"{tensor.name or ''!r} {tensor.type}{shape}"
    zero_points = tensor.quantization.zero_point if tensor.quantization else None
    if spec.is_blockwise:
        return f"{line} blockwise"
    if spec.is_per_tensor:
        return f"{line} scale {spec.scale:.6g} zero point {zero_points[0] if zero_points else 0}"
    return f"{line} {spec.scales.size} scales" if spec.is_quantized else line


def array_line(values: Array) -> str:
    head = " ".join(map(str, values.flat[:_SHOWN])) + (" ..." if values.size > _SHOWN else "")
    line = f"{values.dtype}{list(values.shape)}  {head}"
    if values.size > _SHOWN and (values.dtype.kind in "iu" or types.is_float(values.dtype)):
        with np.errstate(all="ignore"):
            line += f"  (min {values.min()!s}, max {values.max()!s}, mean {values.mean(dtype=np.float64):.6g})"
    return line
