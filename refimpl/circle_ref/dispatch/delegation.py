"""The quantized operators that XNNPACK leaves to LiteRT's own kernels, which round otherwise."""

from collections.abc import Sequence

from circle_ref.formats.arithmetics import load_arithmetic
from circle_ref.quantization.arithmetic import Arithmetic
from circle_ref.quantization.tensors import TensorSpec


def arithmetic_for(
    operator: str, inputs: Sequence[TensorSpec | None], outputs: Sequence[TensorSpec], arithmetic: Arithmetic
) -> Arithmetic:
    specs = [spec for spec in inputs if spec]
    if arithmetic.xnnpack_limits and specs and outputs and _is_refused(operator, specs, outputs[0]):
        return load_arithmetic("litert-optimized")
    return arithmetic


def _is_refused(operator: str, inputs: Sequence[TensorSpec], output: TensorSpec) -> bool:
    x, other = inputs[0], inputs[min(1, len(inputs) - 1)]
    if output.label == "qi16":
        return True
    if operator in ("CONV_2D", "DEPTHWISE_CONV_2D"):
        return other.label == "qi4" or (x.is_quantized and not other.is_constant)
    if operator == "FULLY_CONNECTED":
        return other.label == "qi4" and (other.tensor.shape or (0,))[-1] % 2 == 1
    if operator == "BATCH_MATMUL":
        return not other.is_constant
    if not (x.is_per_tensor and other.is_per_tensor and output.is_per_tensor):
        return False
    if operator in ("ADD", "SUB"):
        return not all(2**-10 <= each.scale / output.scale < 2**8 for each in (x, other))
    if operator == "MUL":
        return not 2**-16 <= x.scale * other.scale / output.scale < 2**8
    is_in_range = x.type == output.type and 2**-8 <= x.scale / output.scale <= 2**7
    return operator in ("QUANTIZE", "LEAKY_RELU") and not is_in_range
