"""Everything that a kernel's declaration and signature are written with."""

from circle_ref.arithmetic import Arithmetic
from circle_ref.kernels.accuracy import DOT_PRODUCT, ELEMENTWISE, EXACT, Accuracy, Trial, ulps
from circle_ref.kernels.context import Context
from circle_ref.kernels.declaration import LITERT, LUCI, Site, kernel
from circle_ref.kernels.operands import Operand, Spec, State
from circle_ref.kernels.roles import Ints, Moved, Quantized, QuantizedOutput, QuantizedWeights, Real, Weights
from circle_ref.model.types import Array

__all__ = [
    "DOT_PRODUCT",
    "ELEMENTWISE",
    "EXACT",
    "LITERT",
    "LUCI",
    "Accuracy",
    "Arithmetic",
    "Array",
    "Context",
    "Ints",
    "Moved",
    "Operand",
    "Quantized",
    "QuantizedOutput",
    "QuantizedWeights",
    "Real",
    "Site",
    "Spec",
    "State",
    "Trial",
    "Weights",
    "kernel",
    "ulps",
]
