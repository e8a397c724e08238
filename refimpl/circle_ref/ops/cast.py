"""Changing the element type: by value, or by reading the same bytes anew."""

import numpy as np

from circle_ref.dispatch import Array, Operand, TensorSpec, kernel
from circle_ref.errors import require, require_defined
from circle_ref.model import types
from circle_ref.model.types import BOOL, COMPLEX, NUMBER, PACKED, QUANTIZED

_WHOLE_BYTES = NUMBER | COMPLEX | QUANTIZED | BOOL
_TENSORS_DECIDE = "the tensors' own types decide, and converters often leave the option unset"


def convert(values: Array, type_name: str) -> Array:
    """Plain numbers or truth values as another schema type, by the rules of CAST."""
    dtype = types.dtype_of(type_name)
    if dtype.kind != "c":
        values = values.real
    if not types.is_integer(type_name):
        return values.astype(dtype)
    if types.is_float(values.dtype):
        return _truncated(values.astype(np.float64), type_name)
    least, greatest = types.range_of(type_name)
    spare_bits = 8 * dtype.itemsize - (greatest - least).bit_length()  # 4-bit values are held in whole bytes
    return values.astype(dtype) << spare_bits >> spare_bits


def _truncated(values: Array, type_name: str) -> Array:
    require_defined(not np.isnan(values).any(), "NaN has no integer value")
    least, greatest = types.range_of(type_name)
    # The greatest 64-bit integers are no floats, so they cannot be the end of a clamp.
    too_great = values >= float(greatest + 1)
    integers = np.where(too_great, 0, np.maximum(values, float(least))).astype(types.dtype_of(type_name))
    integers[too_great] = greatest
    return integers


@kernel(
    "CAST",
    types=_WHOLE_BYTES | PACKED | {"i2", "qi32", "qi64"},
    ignores={"in_data_type": _TENSORS_DECIDE, "out_data_type": _TENSORS_DECIDE},
)
def cast(x: Operand, *, output: TensorSpec) -> Array:
    """Each element as the output's type.

    To a float: the nearest, with ties to even. From a float to an integer: rounded towards zero and saturated, and
    NaN has no defined result. Between integers: the low bits are kept. To BOOL: whether it is not zero; true is 1.
    A complex number loses its imaginary part. A quantized tensor, on either side, counts as the floats it stands for.
    """
    require(output.type not in ("STRING", "RESOURCE"), f"nothing can be cast to {output.type}")
    if output.is_encoded:
        return output.store(convert(x.dequantized, "FLOAT32"))
    return convert(x.dequantized, output.type)


@kernel("BITCAST", types=_WHOLE_BYTES)
def bitcast(x: Array, *, output: TensorSpec) -> Array:
    """The same little-endian bytes, read as the output's type. Scales play no part.

    A type n times narrower adds a last axis of size n. A type n times wider takes such an axis away.
    A byte other than 0 or 1 has no defined value as BOOL.
    """
    require(output.label in _WHOLE_BYTES, f"bytes cannot be read as {output.label}")
    shape, width = x.shape, output.dtype.itemsize
    if width < x.itemsize:
        shape = (*shape, x.itemsize // width)
    elif width > x.itemsize:
        parts = width // x.itemsize
        require(shape[-1:] == (parts,), f"the last axis of shape {list(shape)} must have size {parts}")
        shape = shape[:-1]
    content = x.ravel().view(np.uint8)
    require_defined(output.type != "BOOL" or (content <= 1).all(), "only the bytes 0 and 1 are truth values")
    return content.view(output.dtype).reshape(shape)
