"""Constants whose bytes are spelled out, so that reading them is tested apart from writing them."""

import struct

import numpy as np

from circle_recipes import Graph, Value, cases, rejects
from circle_ref.errors import InvalidModelError, UnsupportedError
from circle_ref.model import types
from circle_ref.model.graph import DimensionMetadata, Shape, Sparsity


def spelled(g: Graph, dtype: str, shape: Shape, data: bytes) -> Value:
    type = g.type(dtype)
    return Value(g.builder.tensor(type.name, shape, data=data, quantization=type.quantization), type, shape)


def words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)


def reversed_pair(g: Graph, dtype: str, data: bytes) -> Value:
    return g.op("GATHER", spelled(g, dtype, (2,), data), g.input("i32", values=[1, 0]))


@cases("GATHER", dtype=["str"], data={"plain": words(2, 16, 17, 19) + b"abc", "empty": words(2, 16, 16, 16)})
@cases("GATHER", dtype=["i32"], data={"spare_bytes": words(7, -9, 5)})
def buffer(g: Graph, dtype: str, data: bytes) -> Value:
    return reversed_pair(g, dtype, data)


@rejects("GATHER", InvalidModelError, "too short to hold its count", data={"3_bytes": b"abc"})
@rejects("GATHER", InvalidModelError, "cannot hold", data={"count_alone": words(2), "negative": words(-1, 8, 8)})
@rejects("GATHER", InvalidModelError, "holds 0 strings", data={"none": words(0, 8)})
@rejects("GATHER", InvalidModelError, "holds 3 strings", data={"three": words(3, 20, 20, 20, 20)})
@rejects(
    "GATHER",
    InvalidModelError,
    "offsets must rise",
    data={
        "in_the_header": words(2, 15, 17, 19) + b"abc",
        "falling": words(2, 16, 18, 17) + b"abc",
        "past_the_end": words(2, 16, 17, 20) + b"abc",
    },
)
def broken_strings(g: Graph, data: bytes) -> Value:
    return reversed_pair(g, "str", data)


@rejects("DEQUANTIZE", InvalidModelError, "the buffer holds", dtype=["qi4", "qi8", "qi16", "ggml_q8_0"])
def buffer_one_byte_short(g: Graph, dtype: str) -> Value:
    needed = {"qi4": 16, "qi8": 32, "qi16": 64, "ggml_q8_0": 34}[dtype]
    return g.op("DEQUANTIZE", spelled(g, dtype, (32,), bytes(needed - 1)), out="f32")


@rejects("DEQUANTIZE", InvalidModelError, "must be a multiple of 32", shape=[(), (32, 2)])
def partial_ggml_block(g: Graph, shape: Shape) -> Value:
    return g.op("DEQUANTIZE", spelled(g, "ggml_q8_0", shape, bytes(68)), out="f32")


@rejects("DEQUANTIZE", UnsupportedError, "has no byte layout", dtype=sorted(types.MX))
def microscaled_constant(g: Graph, dtype: str) -> Value:
    return g.op("DEQUANTIZE", spelled(g, dtype, (32,), bytes(64)), out="f32")


@cases("DEQUANTIZE", dtype=sorted(types.GGML))
def ggml_blocks(g: Graph, dtype: str) -> Value:
    """A block of zeros has no scale, and the last one reaches both ends of its range."""
    blocks = [np.zeros(32), g.random("f32", (32,)), np.linspace(-2, 2, 32)]
    return g.op("DEQUANTIZE", g.constant(blocks, dtype), out="f32")


@rejects("GATHER", UnsupportedError, "cannot be sparse", dtype=["str", "ggml_q4_0"])
def never_sparse(g: Graph, dtype: str) -> Value:
    type, sparsity = g.type(dtype), Sparsity((0,), None, (DimensionMetadata("DENSE", 32),))
    table = Value(g.builder.tensor(type.name, (32,), data=bytes(18), sparsity=sparsity), type, (32,))
    return g.op("GATHER", table, g.constant([0]), out="str" if dtype == "str" else "f32")
