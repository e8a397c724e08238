"""The few operations that a recurrence on real numbers is made of, in their float and hybrid forms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from circle_ref.dispatch import Array, Operand, TensorSpec
from circle_ref.errors import require
from circle_ref.model import types
from circle_ref.products import matmul
from circle_ref.quantization.activation import Activation, activate
from circle_ref.quantization.hybrid import hybrid_product
from circle_ref.quantization.transcendental import logistic

Term = tuple[Array, Operand]
"""Rows [batch, K] and their weights: a matrix [N, K], or a vector [K] that multiplies element by element."""


def real(operand: Operand) -> Array:
    """The numbers that a float or quantized operand stands for, widened once however many steps read them."""
    spec = operand.spec
    require(
        spec.is_encoded or spec.label in types.FLOAT, f"tensor {spec.tensor.name!r} must be a float or have a scale"
    )
    return operand.derived("real", lambda: operand.real)


def weights_beside(state: Operand, weights: Operand) -> Operand:
    """Beside a float state, per-tensor UINT8 weights with zero point 0 are TFLite's old spelling of INT8."""
    return weights if state.spec.is_encoded else weights.as_hybrid_weights()


def is_symmetric(spec: TensorSpec, label: str) -> bool:
    """Whether a tensor has this type, one scale and a zero point of 0."""
    return spec.label == label and spec.is_per_tensor and spec.zero_point == 0


@dataclass(frozen=True)
class Floats:
    """Arithmetic in float64. A subclass in `accuracy` errs on purpose, to find how far a correct runtime may be."""

    row_quantization: Literal["symmetric", "asymmetric"] | None = None
    """How rows that meet a matrix of int8 weights are quantized. With None the weights are dequantized instead."""

    def hybrid(self, asymmetric: bool) -> "Floats":
        return replace(self, row_quantization="asymmetric" if asymmetric else "symmetric")

    def product(self, rows: Array, weights: Operand) -> Array:
        if weights.values.ndim == 1:
            return rows * real(weights)
        if self.row_quantization and is_symmetric(weights.spec, "qi8"):
            return hybrid_product(rows, weights, self.row_quantization == "asymmetric")
        return matmul(rows, real(weights).T)

    def weighted_sum(self, terms: Sequence[Term], bias: Operand | None) -> Array:
        total = np.sum([self.product(rows, weights) for rows, weights in terms], axis=0)
        return total + real(bias) if bias else total

    def sigmoid(self, values: Array) -> Array:
        return self.inexact(logistic(values))

    def activate(self, values: Array, activation: Activation) -> Array:
        activated = activate(values, activation)
        return self.inexact(activated) if activation == "TANH" else activated

    def inexact(self, values: Array) -> Array:
        """Marks values that a runtime has only to within a few roundings."""
        return values


FLOAT64 = Floats()
