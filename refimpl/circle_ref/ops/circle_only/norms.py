"""RMS_NORM and INSTANCE_NORM."""

import math

import numpy as np

from circle_ref.dispatch import LUCI, Accuracy, Array, KernelCall, Real, Weights, kernel
from circle_ref.dispatch.accuracy import sum_error, typical_of
from circle_ref.errors import require
from circle_ref.model.types import FLOAT
from circle_ref.quantization.activation import Activation, activate
from circle_ref.shapes import require_rank


def _along(axis: int, x: Array, values: Array, name: str) -> Array:
    """One value for each channel, or one for all, shaped to broadcast along an axis of x counted from the back."""
    channels = x.shape[axis]
    require(values.shape in ((channels,), (1,)), f"{name} must have shape [{channels}] or [1], not {[*values.shape]}")
    return values.astype(np.float64).reshape(values.shape + (1,) * (-1 - axis))


def _count(x: Array, axes: tuple[int, ...]) -> int:
    return math.prod(x.shape[axis] for axis in axes)


def _mean(x: Array, axes: tuple[int, ...]) -> Array:
    return x.sum(axis=axes, keepdims=True) / _count(x, axes)


def _inverse_root_error(terms: int, size: Array, unit: float) -> Array:
    """The root halves the error of the sum. 8 covers the root, which may be an estimate, and the products."""
    return sum_error(terms, size, unit) / 2 + 8 * unit * size


def _rms_error(call: KernelCall) -> Array:
    size = np.abs(call.rerun(beta=None))
    return _inverse_root_error(size.shape[-1], size, call.unit) + 2 * call.unit * np.abs(call.result)


@kernel(
    "RMS_NORM",
    types=FLOAT,
    accuracy=Accuracy(
        "((K / 2 + 9) * |y - beta| + 2 * |y|) * u for rows of K",
        _rms_error,
        typical_of(_rms_error, lambda call: call.result.shape[-1]),
    ),
    source=LUCI,
)
def rms_norm(x: Real, gamma: Weights, beta: Weights | None, *, epsilon: float) -> Real:
    """`gamma * x / sqrt(mean(x * x) + epsilon)`, with the mean along the last axis of x [..., C].

    gamma is [C] or [1]. Only early files have beta, also [C] or [1], which is added last, as ONE did at the time.
    An epsilon of 0 is used as it is.
    """
    require(x.ndim >= 1, "x must have rank 1 or more")
    y = _along(-1, x, gamma, "gamma") * (x / np.sqrt(_mean(x * x, (-1,)) + epsilon))
    return y if beta is None else y + _along(-1, x, beta, "beta")


def _instance_axes(x: Array) -> tuple[int, tuple[int, ...]]:
    """The channel axis, and the axes that one instance spans."""
    require_rank(x, "x", 3, 4)
    return (-1, (1, 2)) if x.ndim == 4 else (-2, (2,))


def _instance_error(call: KernelCall) -> Array:
    """An error in the mean shifts every element, and adds its square to a variance that is taken about that mean."""
    x, unit = call.operands["x"], call.unit
    channel, axes = _instance_axes(x)
    gamma, beta = (np.abs(_along(channel, x, call.operands[name], name)) for name in ("gamma", "beta"))
    centered = x - _mean(x, axes)
    spread = _mean(centered * centered, axes) + call.keywords["epsilon"]
    gain = gamma / np.sqrt(spread)
    size, mean_error = gain * np.abs(centered), sum_error(_count(x, axes), _mean(np.abs(x), axes), unit)
    gain_error = _inverse_root_error(_count(x, axes), size, unit) + size * mean_error**2 / (2 * spread)
    return gain * mean_error + gain_error + 4 * unit * (gain * np.abs(x) + beta)


@kernel(
    "INSTANCE_NORM",
    types=FLOAT,
    accuracy=Accuracy(
        "a * (d + |x - mean| * ((K / 2 + 9) * u + d**2 / (2 * s))) + 4 * u * (a * |x| + |beta|) for instances of K,"
        " where s = variance + epsilon, a = |gamma| / sqrt(s) and d = (K + 2) * u * mean(|x|)",
        _instance_error,
        typical_of(_instance_error, lambda call: _count(call.result, _instance_axes(call.result)[1])),
    ),
    source=LUCI,
)
def instance_norm(
    x: Real, gamma: Weights, beta: Weights, *, epsilon: float, fused_activation_function: Activation
) -> Real:
    """`gamma * (x - mean) / sqrt(variance + epsilon) + beta`, for each sample and channel by itself.

    x is [N, H, W, C], or with rank 3 it is [N, C, L], channels first. gamma and beta are [C] or [1].
    The variance is the mean of `(x - mean)**2`. An epsilon of 0 is used as it is.
    """
    channel, axes = _instance_axes(x)
    centered = x - _mean(x, axes)
    normalized = centered / np.sqrt(_mean(centered * centered, axes) + epsilon)
    y = _along(channel, x, gamma, "gamma") * normalized + _along(channel, x, beta, "beta")
    return activate(y, fused_activation_function)
