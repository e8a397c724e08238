"""The annotations by which a kernel says how it wants each operand, and how its results are stored."""

from enum import Enum
from typing import Annotated

from circle_ref.model.types import Array
from circle_ref.quantization.tensors import Operand, TensorSpec


class Role(str, Enum):
    """What an annotation asks for. Those below carry theirs; `Array`, `Operand` and `State` have the last three."""

    REAL = "real"
    WEIGHTS = "weights"
    MOVED = "moved"
    BITS = "bits"
    INTS = "ints"
    QUANTIZED = "quantized"
    QUANTIZED_WEIGHTS = "quantized weights"
    STORED = "stored"
    OPERAND = "operand"
    STATE = "state"


Real = Annotated[Array, Role.REAL]
"""The numbers that a tensor stands for: float64 for float and quantized tensors, complex128, or plain integers.

A `Real` result is rounded once to the output's type, or quantized.
"""

Weights = Annotated[Array, Role.WEIGHTS]
"""Like `Real`, but not widened, because it may be large; and its type may differ from the input's."""

Moved = Annotated[Array, Role.MOVED]
"""Values that the operator only selects or rearranges.

They arrive as stored when all `Moved` operands and results store numbers alike, and dequantized otherwise.
The keyword `zero` then gives the element that stands for 0.
"""

Bits = Annotated[Array, Role.BITS]
"""Truth values or integers as they are stored. All `Bits` operands and results have one type."""

Ints = Annotated[Array, Role.INTS]
"""Indices, axes or sizes of any integer type, as int64."""

Quantized = Annotated[Operand, Role.QUANTIZED]
"""An operand inside TFLite's contract: one scale, the main operand's type, and for int16 a zero point of 0.

A kernel that asks for it is passed over for other operands.
"""

QuantizedOutput = Annotated[TensorSpec, Role.QUANTIZED]
"""The same demand on the keyword `output`."""

QuantizedWeights = Annotated[Operand, Role.QUANTIZED_WEIGHTS]
"""An operand of any integer type with one scale or several. A kernel that asks for it is passed over for others."""
