"""What a kernel may know about a tensor: its `TensorSpec`, and with values an `Operand`."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from circle_ref.errors import UnsupportedError, require, require_defined
from circle_ref.model import types
from circle_ref.model.graph import BlockwiseQuantization, MXQuantization, Quantization, Shape, Tensor
from circle_ref.model.storage.microscaling import round_to_grid
from circle_ref.model.types import Array
from circle_ref.quantization.rounding import round_half_away

T = TypeVar("T")


class TensorSpec:
    """A tensor as the file declares it, and the map between its stored values and real numbers."""

    def __init__(
        self, tensor: Tensor, is_constant: bool = False, constant: "Callable[[int], Operand] | None" = None
    ) -> None:
        self.tensor = tensor
        self.type = tensor.type
        self.label = types.label_of(tensor)
        self.is_constant = is_constant
        self.is_quantized = self.label.startswith("q")
        self.is_encoded = self.is_quantized or self.label in types.MX or self.label in types.GGML
        """Whether the tensor stands for real numbers without being a float."""
        self._quantization = tensor.quantization or Quantization()
        self._constant = constant

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return types.dtype_of(self.type)

    @property
    def limits(self) -> tuple[int, int]:
        return types.range_of(self.type)

    @property
    def is_blockwise(self) -> bool:
        return isinstance(self._quantization.details, BlockwiseQuantization)

    @cached_property
    def is_per_tensor(self) -> bool:
        return self.is_quantized and not self.is_blockwise and self.scales.size == 1

    @cached_property
    def scales(self) -> Array:
        """One scale, or one for each channel, as float64."""
        return np.array(self._quantization.scale or (), np.float64)

    @cached_property
    def zero_points(self) -> Array:
        """One zero point for each scale, as int64."""
        listed, count = self._quantization.zero_point or (0,), self.scales.size
        require(
            len(listed) in (1, count), f"tensor {self.tensor.name!r} has {count} scales but {len(listed)} zero points"
        )
        return np.broadcast_to(np.array(listed, np.int64), self.scales.shape)

    @cached_property
    def scale(self) -> float:
        require(self.is_per_tensor, f"tensor {self.tensor.name!r} must have one scale and one zero point")
        return float(self.scales[0])

    @cached_property
    def zero_point(self) -> int:
        require(self.is_per_tensor, f"tensor {self.tensor.name!r} must have one scale and one zero point")
        return int(self.zero_points[0])

    @cached_property
    def greatest_centered(self) -> int:
        """The greatest magnitude of a stored value less the zero point."""
        return max(abs(limit - self.zero_point) for limit in self.limits)

    def channel_axis(self, rank: int) -> int:
        """The axis along which scales vary. Real files state any axis for a bias, which has only one."""
        return 0 if rank == 1 else self._quantization.quantized_dimension

    def affine_map(self, shape: Shape) -> tuple[Array, Array]:
        """Scales and zero points, shaped to broadcast against values of this shape."""
        details = self._quantization.details
        if isinstance(details, BlockwiseQuantization):
            return self._blockwise_map(details, shape)
        if self.is_per_tensor:
            return self.scales.reshape(()), self.zero_points.reshape(())
        axis = self.channel_axis(len(shape))
        require(
            0 <= axis < len(shape) and shape[axis] == self.scales.size,
            f"tensor {self.tensor.name!r} has {self.scales.size} scales for axis {axis} of shape {list(shape)}",
        )
        along_axis = (-1,) + (1,) * (len(shape) - 1 - axis)
        return self.scales.reshape(along_axis), self.zero_points.reshape(along_axis)

    def _blockwise_map(self, details: BlockwiseQuantization, shape: Shape) -> tuple[Array, Array]:
        size, constant = details.block_size, self._constant
        if constant is None:
            raise UnsupportedError(f"the blockwise scales of tensor {self.tensor.name!r} are not available here")
        require(shape and size > 0 and shape[-1] % size == 0, f"blocks of {size} do not divide shape {list(shape)}")

        def per_element(index: int, dtype: type) -> Array:
            blocks = constant(index).values
            require(blocks.size * size == np.prod(shape), f"{blocks.size} blocks of {size} do not fill {list(shape)}")
            return np.repeat(blocks.astype(dtype), size).reshape(shape)

        has_zero_points = details.zero_points >= 0
        zero_points = per_element(details.zero_points, np.int64) if has_zero_points else np.zeros((), np.int64)
        return per_element(details.scales, np.float64), zero_points

    def dequantize(self, values: Array) -> Array:
        """The float32 numbers that stored values stand for, as DEQUANTIZE gives them."""
        if not self.is_quantized:
            return values.astype(np.float32, copy=False)
        scale, zero_point = self.affine_map(values.shape)
        return np.asarray(scale * (values - zero_point)).astype(np.float32)

    def store(self, real: ArrayLike) -> Array:
        """Real numbers as this tensor holds them: rounded to its float type, or as QUANTIZE gives them."""
        real = np.asarray(real)
        if self.label in types.MX:
            details = self._quantization.details
            axis = details.axis if isinstance(details, MXQuantization) else self._quantization.quantized_dimension
            return round_to_grid(real.astype(np.float32), self.type, axis)
        if not self.is_quantized:
            return real.astype(self.dtype, copy=False)
        require_defined(not np.isnan(real).any(), "NaN has no quantized value")
        scale, zero_point = self.affine_map(real.shape)
        steps = round_half_away(real.astype(np.float32) / scale.astype(np.float32))
        return self.saturate(np.clip(steps, -(2.0**62), 2.0**62).astype(np.int64) + zero_point)

    def saturate(self, integers: Array) -> Array:
        """Wide integers clamped to this tensor's type."""
        low, high = self.limits
        return np.asarray(np.clip(integers, low, min(high, 2**63 - 1))).astype(self.dtype)

    def stores_like(self, other: "TensorSpec") -> bool:
        """Whether a stored value means the same in both tensors, wherever it stands in them."""
        if self.type != other.type or self.label in types.MX:
            return False
        if not (self.is_quantized and other.is_quantized):
            return True
        per_tensor = self.is_per_tensor and other.is_per_tensor
        return per_tensor and (self.scale, self.zero_point) == (other.scale, other.zero_point)

    @cached_property
    def as_hybrid_weights(self) -> "TensorSpec":
        """Beside a float input, per-tensor UINT8 with zero point 0 is TFLite's old spelling of INT8."""
        if self.label == "qu8" and self.is_per_tensor and self.zero_point == 0:
            return TensorSpec(replace(self.tensor, type="INT8"), self.is_constant)
        return self


class Operand:
    """Stored values together with their tensor's `TensorSpec`."""

    __slots__ = ("_derived", "spec", "values")

    def __init__(self, spec: TensorSpec, values: Array) -> None:
        self.spec = spec
        self.values = values
        self._derived: dict[Hashable, Any] = {}

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Something computed from this operand alone. For a constant that happens once for each interpreter."""
        if key not in self._derived:
            self._derived[key] = compute()
        return self._derived[key]

    @property
    def shape(self) -> Shape:
        return self.values.shape

    @property
    def scale(self) -> float:
        return self.spec.scale

    @property
    def zero_point(self) -> int:
        return self.spec.zero_point

    @property
    def centered(self) -> Array:
        """Stored values less the zero point, as int64."""
        return self.values - self.spec.affine_map(self.shape)[1]

    @property
    def dequantized(self) -> Array:
        """The values as they are if they are plain numbers, else the float32 numbers that they stand for."""
        if not self.spec.is_quantized:
            return self.values
        return self.derived("dequantized", lambda: self.spec.dequantize(self.values))

    @property
    def real(self) -> Array:
        """The numbers that the tensor stands for: floats widened to 64 bits, and plain integers as they are."""
        values = self.dequantized
        if values.dtype.kind == "c":
            return values.astype(np.complex128, copy=False)
        return values.astype(np.float64, copy=False) if types.is_float(values.dtype) else values

    def as_hybrid_weights(self) -> "Operand":
        spec = self.spec.as_hybrid_weights
        return self if spec is self.spec else self.derived("int8", lambda: Operand(spec, self.values.view(np.int8)))

    def converted_to(self, spec: TensorSpec) -> "Operand":
        """The same numbers in another tensor of the same type, requantized if the scales differ."""
        if self.spec.stores_like(spec):
            return Operand(spec, self.values)
        require(self.spec.is_encoded and spec.is_encoded, f"cannot pass {self.spec.type} values as {spec.type}")
        return Operand(spec, spec.store(self.dequantized))


class State(Operand):
    """An operand that the operator updates. A variable tensor keeps the update for the next run."""

    __slots__ = ("updated",)

    def __init__(self, spec: TensorSpec, values: Array) -> None:
        super().__init__(spec, values)
        self.updated: Array | None = None

    def update(self, values: Array) -> None:
        """Replace the content by stored values; `spec.store` makes those from real numbers."""
        require(values.dtype == self.spec.dtype, f"state {self.spec.tensor.name!r} must be {values.dtype}")
        self.updated = values.reshape(self.shape)
