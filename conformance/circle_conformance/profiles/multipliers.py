"""How large a requantized value can get before it saturates, as far as the scales and shapes tell."""

import math

from circle_ref.inner import KernelChoice, TensorSpec

_WITH_WEIGHTS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL")


def _scale(spec: TensorSpec) -> float:
    return float(abs(spec.scales).max(initial=0))


def _greatest(spec: TensorSpec) -> float:
    """The greatest magnitude of a real number that the tensor can hold."""
    zero_points = spec.tensor.quantization and spec.tensor.quantization.zero_point
    return _scale(spec) * max(abs(end - zero) for end in spec.limits for zero in zero_points or (0,))


def _size(spec: TensorSpec) -> int:
    return max(1, math.prod(spec.tensor.shape or ()))


def _terms(choice: KernelChoice, x: TensorSpec, weights: TensorSpec) -> int:
    """How many products one accumulator sums."""
    name = choice.node.operator.name
    if name == "BATCH_MATMUL":
        return (1, 1, *(x.tensor.shape or ()))[-2 if choice.node.options["adjoint_lhs"] else -1]
    channels = (weights.tensor.shape or (1,))[-1 if name == "DEPTHWISE_CONV_2D" else 0]
    return _size(weights) // max(1, channels)


def greatest_requantized(choice: KernelChoice) -> float:
    """In steps of the result, or of the fixed-point number that the kernel works with. 0 if nothing is requantized."""
    name, options = choice.node.operator.name, choice.node.options
    given = [spec for _, spec in choice.inputs if spec and spec.is_quantized]
    if not (given and choice.main and choice.main.is_quantized and choice.node.outputs[:1]):
        return 0
    x, y, result = choice.main, given[-1], choice.node.outputs[0]
    if not (result.is_per_tensor and _scale(result) and _scale(y)):
        return 0
    steps = _greatest(x) / _scale(result)
    if name in _WITH_WEIGHTS and len(given) > 1:
        weights = given[0 if name == "TRANSPOSE_CONV" else 1]
        return steps * _greatest(weights) * _terms(choice, x, weights)
    match name:
        case "ABS" | "MEAN" | "QUANTIZE" | "RELU" | "RELU6" | "RELU_0_TO_1" | "RELU_N1_TO_1":
            return steps
        case "CONCATENATION":
            return max(map(_greatest, given)) / _scale(result)
        case "SUM":
            return steps * _size(x) / _size(result)
        case "LEAKY_RELU":
            return steps * max(1, abs(float(options["alpha"])))
        case "PRELU":
            return steps * max(1, _greatest(y))
        case "MUL":
            return steps * _greatest(y)
        case "DIV":
            return steps / _scale(y)
        case "REDUCE_PROD":  # Each factor is rescaled by a root of the result's scale, with a 16-bit multiplier.
            return float(2**16 * _scale(x) / _scale(result) ** min(1, _size(result) / _size(x)))
        case "SVDF" if len(given) > 3:  # The last operand is the state, which lies between two weighted sums.
            into_state = _greatest(x) * _greatest(given[1]) * _terms(choice, x, given[1]) / _scale(y)
            return max(into_state, _greatest(y) * _greatest(given[2]) * _terms(choice, y, given[2]) / _scale(result))
        case "SQRT":
            return math.sqrt(_greatest(x)) / _scale(result)
        case "RSQRT":
            return 1 / (math.sqrt(_scale(x)) * _scale(result))
        case "LOGISTIC" | "TANH" if x.label == "qi16":  # The table has 3 * 4096 steps for each unit.
            return _greatest(x) * 3 * 4096
        case "SOFTMAX" if x.label == "qi16":  # The table has 65535 steps for differences from 0 to 10.
            return 2 * _greatest(x) * abs(float(options["beta"])) * 65535 / 10
    return 0
