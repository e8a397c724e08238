"""The forms in which weighted operators come, and what their float forms share."""

import numpy as np

from circle_ref.kernels import Accuracy, Arithmetic, Array, Operand, Site, Spec, Trial
from circle_ref.kernels.accuracy import sum_error
from circle_ref.numerics.accumulators import channel_values
from circle_ref.numerics.activation import Activation, activate, is_clamp

NARROW_SIGNED = ("qi8", "qi4", "qi2")


def biased(sums: Array, bias: Array | None, activation: Activation) -> Array:
    """Add the bias along the last axis, in place, and apply the activation."""
    if bias is not None:
        sums += channel_values(bias, sums.shape[-1]).astype(np.float64)
    return activate(sums, activation)


def is_symmetric(weights: Spec) -> bool:
    return not weights.zero_points.any()


def is_scaled_along(weights: Spec, axis: int) -> bool:
    """Whether the weights have one scale, or one for each index of this axis."""
    if weights.is_per_tensor:
        return True
    shape = weights.tensor.shape or ()
    stated = weights.channel_axis(len(shape))
    return stated in (axis, axis + len(shape)) and shape[stated : stated + 1] == weights.scales.shape


def ends_in_integers(site: Site) -> bool:
    """Whether the bias can be added to integer sums, and the activation applied as a clamp."""
    bias: Spec | None = site["bias"]
    if bias is not None and not (bias.type in ("INT32", "INT64") and is_symmetric(bias)):
        return False
    return is_clamp(site.options["fused_activation_function"])


def rounds_scale_product(arithmetic: Arithmetic, operator: str, x: Spec) -> bool:
    return f"{operator} {x.label}" in arithmetic.float32_scale_products


def is_hybrid(site: Site, labels: tuple[str, ...], axis: int) -> bool:
    """Whether a float input meets symmetric weights of one of these types, whose output channels are this axis."""
    weights = site["weights"].as_hybrid_weights
    return weights.label in labels and is_symmetric(weights) and is_scaled_along(weights, axis)


def _hybrid_magnitude(trial: Trial) -> Array:
    weights, bias = trial.operands["weights"], trial.operands.get("bias")
    changes = {"x": np.abs(trial.operands["x"]), "weights": Operand(weights.spec, np.abs(weights.centered))}
    if bias is not None:
        changes["bias"] = np.abs(bias)
    if "fused_activation_function" in trial.keywords:
        changes["fused_activation_function"] = "NONE"
    return trial.rerun(**changes)


def _terms(trial: Trial) -> int:
    return trial.operands["weights"].values.size // max(trial.result.shape[-1], 1)


HYBRID = Accuracy(
    "10 * u * M, where M is the result for absolute values: the integer sum is exact, its scaling and the bias"
    " round at most 5 times, and an absolute value may be quantized to half of what the signed one is",
    lambda trial: 10 * trial.unit * _hybrid_magnitude(trial),
)
HYBRID_FLOAT_SUM = Accuracy(
    "2 * (K + 5) * u * M for K weights in a channel, where M is the result for absolute values:"
    " as for other hybrid operators, but terms are scaled first and summed as floats",
    lambda trial: 2 * sum_error(_terms(trial) + 3, _hybrid_magnitude(trial), trial.unit),
)
