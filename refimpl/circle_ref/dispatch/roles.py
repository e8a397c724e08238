"""The annotations by which a kernel says how it wants each operand, and how its results are stored."""

from typing import Annotated

from circle_ref.model.types import Array
from circle_ref.quantization.tensors import Operand, TensorSpec

Real = Annotated[Array, "real"]
"""The numbers that a tensor stands for: float64 for float and quantized tensors, complex128, or plain integers.

A `Real` result is rounded once to the output's type, or quantized.
"""

Weights = Annotated[Array, "weights"]
"""Like `Real`, but not widened, because it may be large; and its type may differ from the input's."""

Moved = Annotated[Array, "moved"]
"""Values that the operator only selects or rearranges.

They arrive as stored when all `Moved` operands and results store numbers alike, and dequantized otherwise.
The keyword `zero` then gives the element that stands for 0.
"""

Ints = Annotated[Array, "ints"]
"""Indices, axes or sizes of any integer type, as int64."""

Quantized = Annotated[Operand, "quantized"]
"""An operand inside TFLite's contract: one scale, the main operand's type, and for int16 a zero point of 0.

A kernel that asks for it is passed over for other operands.
"""

QuantizedOutput = Annotated[TensorSpec, "quantized"]
"""The same demand on the keyword `output`."""

QuantizedWeights = Annotated[Operand, "quantized weights"]
"""An operand of any integer type with one scale or several. A kernel that asks for it is passed over for others."""
