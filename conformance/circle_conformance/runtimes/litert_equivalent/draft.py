"""A subgraph that is being written, and the conversions between its tensors' types."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from circle_conformance.runtimes.adapter import NotApplicable
from circle_ref.model import Buffer, Operator, OperatorCode, Options, Tensor, schema, types
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array

_LITERT_QUANTIZES = ("INT8", "UINT8", "INT16")


class Draft:
    """Tensors are referred to by their index. LiteRT works out the shapes of new ones."""

    def __init__(self, buffers: list[Buffer]) -> None:
        self.buffers = buffers
        self.tensors: list[Tensor] = []
        self.operators: list[Operator] = []

    def add(self, tensor: Tensor, data: bytes | memoryview | None = None) -> int:
        if data:
            self.buffers.append(Buffer(data))
        self.tensors.append(replace(tensor, buffer=len(self.buffers) - 1 if data else 0, shape=tensor.shape or ()))
        return len(self.tensors) - 1

    def like(self, index: int, type: str | None = None) -> int:
        """A new tensor with another's shape, and with its type and quantization unless a plain type is given."""
        tensor = replace(self.tensors[index], is_variable=False, sparsity=None)
        return self.add(replace(tensor, type=type, quantization=None) if type else tensor)

    def constant(self, values: ArrayLike, type: str = "INT32") -> int:
        array = np.asarray(values, types.dtype_of(type))
        return self.add(Tensor(type=type, shape=array.shape), array.tobytes())

    def number(self, value: ArrayLike) -> int:
        return self.constant(value, "FLOAT32")

    def op(self, name: str, *inputs: int, out: int | str = "FLOAT32", **options: Any) -> int:
        """Add an operator that writes to the tensor `out`, or to a new one of that type."""
        output = self.add(Tensor(type=out)) if isinstance(out, str) else out
        table = schema.options_table_of(name)
        self.operators.append(
            Operator(OperatorCode(name), inputs, (output,), Options(table, **options) if table else None)
        )
        return output

    def activated(self, index: int, activation: str) -> int:
        if activation == "SIGN_BIT":
            raise NotApplicable("there is no rewriting for SIGN_BIT")
        return index if activation == "NONE" else self.op(activation, index)

    def reshape(self, index: int, shape: Sequence[int]) -> int:
        return self.op("RESHAPE", index, self.constant(shape), out=self.tensors[index].type)

    def static_shape(self, index: int) -> Shape:
        shape = self.tensors[index].declared_shape or ()
        if not shape or -1 in shape:
            raise NotApplicable("the rewriting needs a static shape")
        return shape

    def is_constant(self, index: int) -> bool:
        return self.tensors[index].buffer != 0 and not self.tensors[index].is_variable

    def values(self, index: int) -> Array:
        """The stored values of a dense constant."""
        tensor = self.tensors[index]
        if not self.is_constant(index) or tensor.sparsity or tensor.compression_type != "NONE":
            raise NotApplicable("the rewriting needs a dense constant")
        data, shape = self.buffers[tensor.buffer].data or b"", tensor.shape or ()
        if tensor.type not in ("INT2", "INT4", "UINT4"):
            return np.frombuffer(data, types.dtype_of(tensor.type), math.prod(shape)).reshape(shape)
        bits = int(tensor.type[-1])
        fields = [byte >> shift & 2**bits - 1 for byte in data for shift in range(0, 8, bits)]
        greatest = types.range_of(tensor.type)[1]
        signed = [field - 2**bits if field > greatest else field for field in fields]
        return np.reshape(signed[: math.prod(shape)], shape)

    def widened(self, index: int, type: str = "FLOAT32") -> int:
        """The numbers that a tensor stands for, in a plain type."""
        tensor = self.tensors[index]
        if tensor.type == type:
            return index
        if types.label_of(tensor) in types.MX | types.GGML or tensor.type == "FLOAT64":
            raise NotApplicable(f"there is no rewriting for {tensor.type}")
        if not types.is_quantized(tensor):
            if self.is_constant(index):
                return self.constant(self.values(index), type)
            return self.op("CAST", index, out=self.like(index, type))
        scales, zero_points = _affine_map(tensor)
        if self.is_constant(index):
            return self.number(scales * (self.values(index) - zero_points))
        if tensor.type in ("INT8", "UINT8"):
            return self.op("DEQUANTIZE", index, out=self.like(index, type))
        centered = self.op("SUB", self.op("CAST", index), self.number(zero_points))
        return self.op("MUL", centered, self.number(scales), out=self.like(index, type))

    def narrow(self, source: int, target: int) -> int:
        """Write plain numbers to a tensor of any type."""
        tensor = self.tensors[target]
        if types.label_of(tensor) in types.MX or tensor.type == "FLOAT64":
            raise NotApplicable(f"there is no rewriting for {tensor.type}")
        if not types.is_quantized(tensor):
            return self.op("CAST", source, out=target)
        if tensor.type not in _LITERT_QUANTIZES:
            raise NotApplicable(f"LiteRT does not quantize to {tensor.type}")
        # LiteRT's QUANTIZE wraps beyond int32. Any value at this limit saturates.
        limit = 2**20 * _affine_map(tensor)[0].max()
        clamped = self.op("MAXIMUM", self.op("MINIMUM", source, self.number(limit)), self.number(-limit))
        return self.op("QUANTIZE", clamped, out=target)

    def assign(self, source: int, target: int) -> int:
        """Give a tensor the numbers of another of the same type."""
        if self.tensors[source].quantization != self.tensors[target].quantization and all(
            types.is_quantized(self.tensors[each]) for each in (source, target)
        ):
            return self.narrow(self.widened(source), target)
        return self.op("RESHAPE", source, self.op("SHAPE", source, out="INT32", out_type="INT32"), out=target)


def _affine_map(tensor: Tensor) -> tuple[Array, Array]:
    """Scales and zero points that broadcast against the tensor."""
    quantization, rank = tensor.quantization, len(tensor.shape or ())
    if quantization is None or quantization.details is not None:
        raise NotApplicable("there is no rewriting for blockwise quantization")
    scales, zero_points = np.array(quantization.scale), np.array(quantization.zero_point or [0], np.int64)
    later_axes = 0 if rank == 1 else rank - 1 - quantization.quantized_dimension
    shape = (-1, *[1] * later_axes)
    return scales.reshape(shape if scales.size > 1 else ()), zero_points.reshape(shape if zero_points.size > 1 else ())
