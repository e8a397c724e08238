"""Everything that a kernel's declaration and signature are written with."""

from circle_ref.dispatch.accuracy import (
    DOT_PRODUCT,
    ELEMENTWISE,
    EXACT,
    ROUNDED_ONCE,
    Accuracy,
    Approximation,
    KernelCall,
    ulps,
)
from circle_ref.dispatch.context import Context
from circle_ref.dispatch.declaration import LITERT, LUCI, Node, kernel
from circle_ref.dispatch.roles import Bits, Ints, Moved, Quantized, QuantizedOutput, QuantizedWeights, Real, Weights
from circle_ref.model.types import Array
from circle_ref.quantization.arithmetic import Arithmetic
from circle_ref.quantization.rules import Rule
from circle_ref.quantization.tensors import Operand, State, TensorSpec

__all__ = [
    "DOT_PRODUCT",
    "ELEMENTWISE",
    "EXACT",
    "LITERT",
    "LUCI",
    "ROUNDED_ONCE",
    "Accuracy",
    "Approximation",
    "Arithmetic",
    "Array",
    "Bits",
    "Context",
    "Ints",
    "KernelCall",
    "Moved",
    "Node",
    "Operand",
    "Quantized",
    "QuantizedOutput",
    "QuantizedWeights",
    "Real",
    "Rule",
    "State",
    "TensorSpec",
    "Weights",
    "kernel",
    "ulps",
]
