"""Pooling over the height and width of images."""

import numpy as np

from circle_ref.dispatch import Accuracy, Arithmetic, Array, KernelCall, Node, Operand, Real, TensorSpec, kernel
from circle_ref.dispatch.accuracy import rerun_on, sum_error, sum_noise
from circle_ref.model.types import FLOAT, QUANTIZED
from circle_ref.quantization.activation import Activation, activate, activate_quantized, is_clamp
from circle_ref.quantization.rounding import divide_rounding
from circle_ref.windows import Window, pool

_INTEGERS = frozenset({"i8", "u8", "i16"})


def _sums_and_counts(x: Array, window: Window, height: int, width: int) -> tuple[Array, Array]:
    """The sum of each window, and how many of its elements lie inside the image."""
    sums = pool(x, window, (height, width), np.add, 0)
    return sums, pool(np.ones_like(x[:1, :, :, :1]), window, (height, width), np.add, 0)


def _terms(call: KernelCall) -> int:
    _, height, width, _ = call.operands["x"].shape
    return min(call.keywords["filter_height"], height) * min(call.keywords["filter_width"], width)


def _mean_error(call: KernelCall) -> Array:
    return sum_error(_terms(call), rerun_on(call, lambda _, x: np.abs(x)), call.unit)


_MEAN = Accuracy(
    "(K + 2) * u * M for a window of K elements, where M is the result for absolute values",
    _mean_error,
    lambda call: sum_noise(call, _terms(call)),
)


def _keeps_integers(node: Node) -> bool:
    """Whether input and output have the same type, scale and zero point, and the fused activation is a clamp."""
    x = node["x"]
    return (
        x.label == node.output.label
        and x.stores_like(node.output)
        and is_clamp(node.options["fused_activation_function"])
    )


def _clamped(values: Array, output: TensorSpec, activation: Activation, arithmetic: Arithmetic) -> Array:
    if not output.is_quantized:
        return activate(values.astype(output.dtype), activation)
    return activate_quantized(values.astype(np.int64) - output.zero_point, output, activation, arithmetic)


@kernel("AVERAGE_POOL_2D", types=FLOAT, accuracy=_MEAN)
def average_pool_2d(
    x: Real, *, window: Window, filter_height: int, filter_width: int, fused_activation_function: Activation
) -> Real:
    """The mean of each window of x [N, H, W, C]. The window moves as in CONV_2D, but padding is not counted."""
    sums, counts = _sums_and_counts(x, window, filter_height, filter_width)
    return activate(sums / counts, fused_activation_function)


@kernel("AVERAGE_POOL_2D", types=QUANTIZED, when=_keeps_integers)
@kernel("AVERAGE_POOL_2D", types=_INTEGERS, when=_keeps_integers)
def average_pool_2d_integer(
    x: Operand,
    *,
    output: TensorSpec,
    window: Window,
    filter_height: int,
    filter_width: int,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
) -> Array:
    """`divide_rounding` of each window's sum by the count of its elements inside the image, and then the clamp.

    The sum is of the stored values, not the centered ones, so ties go away from a stored 0. Nothing is requantized.
    """
    sums, counts = _sums_and_counts(x.values.astype(np.int64), window, filter_height, filter_width)
    return _clamped(divide_rounding(sums, counts), output, fused_activation_function, arithmetic)


@kernel("MAX_POOL_2D", types=FLOAT)
def max_pool_2d(
    x: Real, *, window: Window, filter_height: int, filter_width: int, fused_activation_function: Activation
) -> Real:
    """The greatest element of each window of x [N, H, W, C], or NaN if it holds one. Padding takes no part."""
    return activate(pool(x, window, (filter_height, filter_width), np.maximum, -np.inf), fused_activation_function)


@kernel("MAX_POOL_2D", types=QUANTIZED, when=_keeps_integers)
@kernel("MAX_POOL_2D", types=_INTEGERS, when=_keeps_integers)
def max_pool_2d_integer(
    x: Operand,
    *,
    output: TensorSpec,
    window: Window,
    filter_height: int,
    filter_width: int,
    fused_activation_function: Activation,
    arithmetic: Arithmetic,
) -> Array:
    """The greatest stored value of each window, and then the clamp."""
    greatest = pool(x.values, window, (filter_height, filter_width), np.maximum, x.spec.limits[0])
    return _clamped(greatest, output, fused_activation_function, arithmetic)


@kernel("L2_POOL_2D", types=FLOAT, accuracy=_MEAN)
def l2_pool_2d(
    x: Real, *, window: Window, filter_height: int, filter_width: int, fused_activation_function: Activation
) -> Real:
    """The root of the mean square of each window of x [N, H, W, C]. Padding is not counted."""
    sums, counts = _sums_and_counts(x * x, window, filter_height, filter_width)
    return activate(np.sqrt(sums / counts), fused_activation_function)
