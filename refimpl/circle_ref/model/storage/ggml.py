"""GGML's block types: the last axis is cut into blocks of 32 small integers q, each block with a float16 scale d.

    GGML_Q4_0   d * (q - 8)     4-bit q
    GGML_Q4_1   d * q + m       4-bit q; m is the block's least value
    GGML_Q8_0   d * q           int8 q
    GGML_Q8_1   d * q           int8 q; s caches d * sum(q), and reading ignores it

Byte j of a 4-bit block holds element j in its low half and element j + 16 in its high half, unlike INT4.
"""

import math

import numpy as np

from circle_ref.errors import require
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array

BLOCK_SIZE = 32
_HALF = BLOCK_SIZE // 2
LAYOUTS = {
    "GGML_Q4_0": np.dtype([("d", "<f2", (1,)), ("q", "u1", (_HALF,))]),
    "GGML_Q4_1": np.dtype([("d", "<f2", (1,)), ("m", "<f2", (1,)), ("q", "u1", (_HALF,))]),
    "GGML_Q8_0": np.dtype([("d", "<f2", (1,)), ("q", "i1", (BLOCK_SIZE,))]),
    "GGML_Q8_1": np.dtype([("d", "<f2", (1,)), ("s", "<f2", (1,)), ("q", "i1", (BLOCK_SIZE,))]),
}


def byte_count(type_name: str, shape: Shape) -> int:
    return _block_count(type_name, shape) * LAYOUTS[type_name].itemsize


def dequantize(type_name: str, data: bytes | memoryview, shape: Shape) -> Array:
    """The float32 values that the blocks stand for. Only the sum in GGML_Q4_1 can round."""
    blocks = np.frombuffer(data, LAYOUTS[type_name], _block_count(type_name, shape))
    d = blocks["d"].astype(np.float32)
    values: Array
    with np.errstate(invalid="ignore"):  # a stored scale may be infinite
        if type_name == "GGML_Q4_0":
            values = d * (_split_nibbles(blocks["q"]) - 8)
        elif type_name == "GGML_Q4_1":
            values = d * _split_nibbles(blocks["q"]) + blocks["m"]
        else:
            values = d * blocks["q"]
    return values.reshape(shape)


def quantize(type_name: str, values: Array) -> bytes:
    """The blocks that GGML's own quantizer makes of these values. It works in float32."""
    blocks = np.zeros(_block_count(type_name, values.shape), LAYOUTS[type_name])
    with np.errstate(all="ignore"):  # the check below reports what went out of range
        x = values.astype(np.float32).reshape(-1, BLOCK_SIZE)
        if type_name == "GGML_Q4_0":
            _fill_q4_0(blocks, x)
        elif type_name == "GGML_Q4_1":
            _fill_q4_1(blocks, x)
        else:
            _fill_q8(blocks, x)
    data = blocks.tobytes()
    require(
        np.isfinite(dequantize(type_name, data, values.shape)).all(),
        f"{type_name} values must be finite, and small enough for a float16 scale",
    )
    return data


def _fill_q4_0(blocks: Array, x: Array) -> None:
    # The value of greatest magnitude becomes -8, whatever its sign, since +8 cannot be stored.
    extreme = np.take_along_axis(x, np.abs(x).argmax(axis=1, keepdims=True), axis=1)
    d = extreme / -8
    blocks["d"] = d
    blocks["q"] = _join_nibbles(np.floor(_in_steps(x, d) + 8.5))


def _fill_q4_1(blocks: Array, x: Array) -> None:
    least = x.min(axis=1, keepdims=True)
    d = (x.max(axis=1, keepdims=True) - least) / 15
    blocks["d"] = d
    blocks["m"] = least
    blocks["q"] = _join_nibbles(np.floor(_in_steps(x - least, d) + 0.5))


def _fill_q8(blocks: Array, x: Array) -> None:
    d = np.abs(x).max(axis=1, keepdims=True) / 127
    steps = _in_steps(x, d).astype(np.float64)
    q = np.trunc(steps + np.copysign(0.5, steps))
    blocks["d"] = d
    blocks["q"] = q
    if blocks.dtype == LAYOUTS["GGML_Q8_1"]:
        blocks["s"] = d * q.sum(axis=1, keepdims=True, dtype=np.float32)


def _in_steps(x: Array, d: Array) -> Array:
    """x / d, as a product with the reciprocal, and 0 where d has none."""
    reciprocal = 1 / d
    steps: Array = x * np.where(np.isfinite(reciprocal), reciprocal, 0)
    return steps


def _split_nibbles(packed: Array) -> Array:
    return np.concatenate([packed & 15, packed >> 4], axis=1).astype(np.float32)


def _join_nibbles(q: Array) -> Array:
    nibbles = np.minimum(q, 15).astype(np.uint8)
    packed: Array = nibbles[:, :_HALF] | (nibbles[:, _HALF:] << 4)
    return packed


def _block_count(type_name: str, shape: Shape) -> int:
    require(
        shape and shape[-1] % BLOCK_SIZE == 0,
        f"the last size of a {type_name} tensor must be a multiple of {BLOCK_SIZE}, but its shape is {list(shape)}",
    )
    return math.prod(shape) // BLOCK_SIZE
