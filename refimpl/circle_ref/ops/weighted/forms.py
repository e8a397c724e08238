"""The forms in which weighted operators come, and what their float forms share."""

import numpy as np

from circle_ref.dispatch import Array, Node, TensorSpec
from circle_ref.quantization.accumulators import channel_values
from circle_ref.quantization.activation import Activation, activate, is_clamp

NARROW_SIGNED = ("qi8", "qi4", "qi2")


def biased(sums: Array, bias: Array | None, activation: Activation) -> Array:
    """Add the bias along the last axis, in place, and apply the activation."""
    if bias is not None:
        sums += channel_values(bias, sums.shape[-1]).astype(np.float64)
    return activate(sums, activation)


def is_symmetric(weights: TensorSpec) -> bool:
    return not weights.zero_points.any()


def is_scaled_along(weights: TensorSpec, axis: int) -> bool:
    """Whether the weights have one scale, or one for each index of this axis."""
    if weights.is_per_tensor:
        return True
    shape = weights.tensor.shape or ()
    stated = weights.channel_axis(len(shape))
    return stated in (axis, axis + len(shape)) and shape[stated : stated + 1] == weights.scales.shape


def ends_in_integers(node: Node) -> bool:
    """Whether the bias can be added to integer sums, and the activation applied as a clamp."""
    bias: TensorSpec | None = node["bias"]
    if bias is not None and not (bias.type in ("INT32", "INT64") and is_symmetric(bias)):
        return False
    return is_clamp(node.options["fused_activation_function"])


def is_hybrid(node: Node, labels: tuple[str, ...], axis: int) -> bool:
    """Whether a float input meets symmetric weights of one of these types, whose output channels are this axis."""
    weights = node["weights"].as_hybrid_weights
    return weights.label in labels and is_symmetric(weights) and is_scaled_along(weights, axis)
