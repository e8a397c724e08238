"""Float32 tensors that a runtime computes and stores in a type of 16 bits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from circle_conformance.judging.comparison import Comparison
from circle_conformance.judging.tolerance import Band
from circle_ref.inner import Operand
from circle_ref.model import types
from circle_ref.model.types import Array


@dataclass(frozen=True)
class Narrow:
    name: str
    dtype: np.dtype
    unit: float
    least_normal: float

    @classmethod
    def of(cls, comparison: Comparison) -> "Narrow | None":
        if comparison.precision == "float32":
            return None
        dtype = types.dtype_of(comparison.precision.upper())
        return cls(comparison.precision, dtype, *types.precision_of(dtype))

    def rounded(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return values.astype(self.dtype).astype(np.float32) if values.dtype == np.float32 else values

    def around(self, values: Array) -> Band | None:
        """What float32 values become if they are stored in this type."""
        if values.dtype != np.float32:
            return None
        centre = values.astype(np.float64)
        return Band(centre, 2 * self.unit * np.nan_to_num(np.maximum(np.abs(centre), self.least_normal), posinf=0))

    def overflows(self, values: Array) -> bool:
        if values.dtype != np.float32 or not values.size:
            return False
        ends = np.array([each(values, where=np.isfinite(values), initial=0) for each in (np.min, np.max)], np.float32)
        return bool(np.isinf(self.rounded(ends)).any())

    def operands(self, inputs: Sequence[Operand | None], constant: bool | None = None) -> list[Operand | None]:
        """With all operands rounded, or only the constants, or only the others."""
        return [
            Operand(each.spec, self.rounded(each.values))
            if each and each.spec.label == "f32" and constant in (None, each.spec.is_constant)
            else each
            for each in inputs
        ]


def takes_float32(inputs: Sequence[Operand | None]) -> bool:
    return any(each and each.spec.label == "f32" for each in inputs)
