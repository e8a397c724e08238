"""The two integer schemes of the 2-D convolutions: TFLite's, and ONE's own."""

import warnings
from dataclasses import replace

from circle_ref.dispatch import Arithmetic, Array, Node, Operand, TensorSpec
from circle_ref.ops.weighted.forms import NARROW_SIGNED, ends_in_integers, is_scaled_along, is_symmetric
from circle_ref.quantization.accumulators import OutputStage, has_wide_accumulator
from circle_ref.quantization.activation import Activation, clamp_range


def in_tflite_scheme(node: Node) -> bool:
    """Whether the weights are uint8 with one scale beside a uint8 input, or else signed with at most 8 bits, zero
    points of 0 and one scale or one for each output channel; any bias is int32 or int64 with zero points of 0, and the
    fused activation is a clamp.
    """
    weights = node["weights"]
    if node["x"].label == "qu8":
        return weights.label == "qu8" and weights.is_per_tensor and _can_requantize(node)
    return weights.label in NARROW_SIGNED and is_symmetric(weights) and _can_requantize(node)


def in_luci_scheme(node: Node) -> bool:
    """Whether the weights are in one of ONE's own schemes: uint8 with a scale for each output channel beside a uint8
    input, or int16 with zero points of 0 beside an int16 input; any bias is int32 or int64 with zero points of 0, and
    the fused activation is a clamp.
    """
    return _has_one_weights(node["x"], node["weights"]) and _can_requantize(node)


def _has_one_weights(x: TensorSpec, weights: TensorSpec) -> bool:
    if x.label == weights.label == "qu8":
        return not weights.is_per_tensor
    return x.label == weights.label == "qi16" and is_symmetric(weights)


def _can_requantize(node: Node) -> bool:
    weights, shape = node["weights"], node["weights"].tensor.shape or ()
    if len(shape) != 4 or weights.is_blockwise or not ends_in_integers(node):
        return False
    return weights.scales.size in (1, shape[_channel_axis(node.operator.name)])


def _channel_axis(operator: str) -> int:
    return 3 if operator == "DEPTHWISE_CONV_2D" else 0


def requantized(
    operator: str,
    sums: Array,
    x: Operand,
    weights: Operand,
    bias: Operand | None,
    *,
    output: TensorSpec,
    activation: Activation,
    arithmetic: Arithmetic,
    quantized_bias_type: str = "FLOAT32",
) -> Array:
    """The output stage for these sums. ONE's schemes always have luci-interpreter's scale product and clamp."""
    channels = sums.shape[-1]

    def prepare() -> OutputStage:
        axis = _channel_axis(operator)
        if not is_scaled_along(weights.spec, axis):
            warnings.warn(
                f"the quantized_dimension of weights {weights.spec.tensor.name!r} is not {axis}. Integer runtimes "
                "ignore it, and so does this result; the arithmetic 'real' applies it",
                stacklevel=1,
            )
        is_ones = _has_one_weights(x.spec, weights.spec)
        rules = replace(arithmetic, symmetric_clamp=True) if is_ones else arithmetic
        rule = arithmetic.rule(operator, x.spec.label, wide=has_wide_accumulator(x.spec, bias, quantized_bias_type))
        return OutputStage(
            x.spec,
            weights.spec,
            bias,
            output,
            channels=channels,
            rule=replace(rule, scales="float32_product") if is_ones and rule.scales == "float64" else rule,
            clamp=clamp_range(output, activation, rules),
        )

    return (bias or weights).derived((output, channels), prepare)(sums)
