"""TensorFlow's pooling with indices and batch normalization, which have no builtin operator."""

import math

import numpy as np

from circle_ref.dispatch import Accuracy, Array, KernelCall, Real, TensorSpec, kernel
from circle_ref.dispatch.accuracy import sum_error
from circle_ref.errors import require
from circle_ref.model.types import FLOAT, FLOAT32
from circle_ref.ops.common.ranking import stored_positions
from circle_ref.ops.custom.tensorflow import TENSORFLOW
from circle_ref.shapes import require_rank, require_shape
from circle_ref.windows import Window, pool

_CHANNEL_AXIS = {"NHWC": 3, "NCHW": 1, "NDHWC": 4, "NCDHW": 1}


@kernel("CUSTOM.MaxPoolWithArgmax", types=FLOAT, source=TENSORFLOW)
def max_pool_with_argmax(
    x: Real,
    *,
    ksize: list[int],
    strides: list[int],
    padding: str,
    include_batch_in_index: bool = False,
    outputs: tuple[TensorSpec, ...],
) -> tuple[Real, Array]:
    """MAX_POOL_2D of x [N, H, W, C], and where each maximum first stands in its flattened image.

    With `include_batch_in_index`, positions count through the whole of x. `ksize` and `strides` are
    [1, height, width, 1], and `padding` is "SAME" or "VALID". NaN counts as the greatest value.
    """
    require_rank(x, "the input", 4)
    require(padding in ("SAME", "VALID"), f"padding must be SAME or VALID, not {padding!r}")
    window = Window(padding, _height_and_width(strides, "strides"), dilations=(1, 1))
    sizes, values = _height_and_width(ksize, "ksize"), x.ravel()
    count = math.prod(x.shape if include_batch_in_index else x.shape[1:])
    # Ranked from the greatest, with NaN ahead and ties in order, a window's least rank is its first maximum.
    ranking = np.lexsort((-values, ~np.isnan(values)))
    positions = ranking[pool(np.argsort(ranking).reshape(x.shape), window, sizes, np.minimum, x.size)]
    return pool(x, window, sizes, np.maximum, -np.inf), stored_positions(positions % count, count, outputs[1])


def _height_and_width(sizes: list[int], name: str) -> tuple[int, int]:
    is_spatial = len(sizes) == 4 and sizes[0] == sizes[3] == 1 and all(0 < size < 2**31 for size in sizes)
    require(is_spatial, f"{name} must be [1, height, width, 1] with positive 32-bit sizes, not {sizes[:8]}")
    return sizes[1], sizes[2]


def _normalization_error(call: KernelCall) -> Array:
    """Two sums of N terms give the statistics. Their errors, and those of a few more steps, scale with y's terms."""
    x, scale, offset, mean = (np.abs(call.operands[name]) for name in ("x", "scale", "offset", "mean"))
    axis = _CHANNEL_AXIS[call.keywords.get("data_format", "NHWC")]
    is_training = call.keywords.get("is_training", True)
    if call.position == 0:
        others = tuple(each for each in range(x.ndim) if each != axis)
        # With the statistics held fixed, the kernel itself adds up the terms without their signs.
        variance = call.operands["x"].var(axis=others) if is_training else call.operands["variance"]
        mean = x.mean(axis=others) if is_training else mean
        magnitude = call.rerun(x=x, scale=scale, offset=offset, mean=-mean, variance=variance, is_training=False)
    else:
        magnitude = call.rerun(x=x, mean=mean) if call.position in (1, 3) else np.abs(call.result)
    terms = x.size // max(len(scale), 1) if is_training else 0
    return sum_error(2 * terms + 6, magnitude, call.unit)


_NORMALIZATION = Accuracy(
    "as a sum of 2 * N + 6 terms, for statistics of N values, with M = (|x| + mean of |x|) * |slope| + |offset|",
    _normalization_error,
)


@kernel("CUSTOM.FusedBatchNormV3", types=FLOAT32, accuracy=_NORMALIZATION, source=TENSORFLOW)
def fused_batch_norm(
    x: Real,
    scale: Real,
    offset: Real,
    mean: Real,
    variance: Real,
    *,
    epsilon: float = 1e-4,
    is_training: bool = True,
    exponential_avg_factor: float = 1.0,
    data_format: str = "NHWC",
    outputs: tuple[TensorSpec, ...],
) -> list[Real]:
    """`(x - m) / sqrt(v + epsilon) * scale + offset` for each channel. `data_format` is NHWC, NCHW, NDHWC or NCDHW.

    With `is_training`, m and v are the mean and variance of x over all other axes. Otherwise they are the operands.

    Up to five more outputs give the running mean and variance, then m, v and a scalar 0, which TensorFlow reserves
    for its gradient. Training moves the running values from the operands towards m and the unbiased v by
    `exponential_avg_factor`. If that is 1, the operands are not read and may be empty.
    """
    require(data_format in _CHANNEL_AXIS, f"data_format must be one of {', '.join(_CHANNEL_AXIS)}, not {data_format!r}")
    require_rank(x, "the input", len(data_format))
    require(1 <= len(outputs) <= 6, f"it must have 1 to 6 outputs, not {len(outputs)}")
    axis = _CHANNEL_AXIS[data_format]
    x = np.moveaxis(x, axis, -1)
    channels = x.shape[-1:]
    if is_training and exponential_avg_factor == 1:
        mean = variance = np.zeros(channels)
    for name, operand in {"scale": scale, "offset": offset, "mean": mean, "variance": variance}.items():
        require_shape(operand, name, channels)

    running = [mean, variance]
    if is_training:
        others, count = tuple(range(x.ndim - 1)), math.prod(x.shape[:-1])
        mean = x.sum(axis=others) / count
        variance = np.square(x - mean).sum(axis=others) / count
        latest = [mean, variance * count / max(count - 1, 1)]
        share = exponential_avg_factor
        running = [(1 - share) * old + share * new for old, new in zip(running, latest, strict=True)]
    y = (x - mean) / np.sqrt(variance + epsilon) * scale + offset
    return [np.moveaxis(y, -1, axis), *running, mean, variance, np.zeros(())][: len(outputs)]
