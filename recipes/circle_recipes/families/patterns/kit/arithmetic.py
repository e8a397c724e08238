"""Enough float arithmetic to find a tensor's shape and range, as a quantizer's calibration does.

No expected output comes from here. The kernels cannot serve, since a change to one must not change a case.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from circle_ref.model.types import Array

CLAMPS = {"RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1), "RELU_0_TO_1": (0, 1)}
Options = dict[str, Any]


def _windows(options: Options, x: Array, taps: tuple[int, ...], fill: float) -> Array:
    """As [batch, row, column, channel, row tap, column tap]."""
    strides = [options[f"stride_{axis}"] for axis in "hw"]
    gaps = [options.get(f"dilation_{axis}_factor", 1) for axis in "hw"]
    spans = [(tap - 1) * gap + 1 for tap, gap in zip(taps, gaps, strict=True)]
    if options["padding"] == "SAME":
        extra = np.maximum(np.subtract(spans, 1) - np.subtract(x.shape[1:3], 1) % strides, 0)
        x = np.pad(x, [(0, 0), *zip(extra // 2, extra - extra // 2, strict=True), (0, 0)], constant_values=fill)
    windows = np.lib.stride_tricks.sliding_window_view(x, tuple(spans), (1, 2))  # type: ignore[call-overload,unused-ignore]
    return np.asarray(windows[:, :: strides[0], :: strides[1], :, :: gaps[0], :: gaps[1]])


def _conv(options: Options, x: Array, weights: Array, bias: Any = 0) -> Any:
    return np.tensordot(_windows(options, x, weights.shape[1:3], 0), weights, ((3, 4, 5), (3, 1, 2))) + bias


def _depthwise(options: Options, x: Array, weights: Array, bias: Any = 0) -> Any:
    windows = _windows(options, x.repeat(options["depth_multiplier"], 3), weights.shape[1:3], 0)
    return np.einsum("bhwcij,ijc->bhwc", windows, weights[0]) + bias


def _tconv(options: Options, shape: Array, weights: Array, x: Array, bias: Any = 0) -> Any:
    down, across = options["stride_h"], options["stride_w"]
    height, width = (x.shape[1] - 1) * down + 1, (x.shape[2] - 1) * across + 1
    full = np.zeros((shape[0], height + weights.shape[1] + down, width + weights.shape[2] + across, shape[3]))
    for i, j in np.ndindex(weights.shape[1:3]):
        full[:, i : i + height : down, j : j + width : across] += x @ weights[:, i, j].T
    top, left = np.maximum(np.add((height, width), weights.shape[1:3]) - 1 - shape[1:3], 0) // 2
    return full[:, top : top + shape[1], left : left + shape[2]] + bias


def _dense(options: Options, x: Array, weights: Array, bias: Any = 0) -> Any:
    return (x if options.get("keep_num_dims") else x.reshape(-1, weights.shape[1])) @ weights.T + bias


def _matmul(options: Options, x: Array, y: Array) -> Any:
    x, y = (
        each.swapaxes(-1, -2) if options.get(f"adjoint_{side}") else each for each, side in ((x, "lhs"), (y, "rhs"))
    )
    return x @ y


def _softmax(options: Options, x: Array) -> Any:
    powers = np.exp(options["beta"] * (x - x.max(-1, keepdims=True)))
    return powers / powers.sum(-1, keepdims=True)


def _strided_slice(options: Options, x: Array, begin: Array, end: Array, strides: Array) -> Any:
    def along(axis: int) -> Any:
        shrinks, from_start, to_end = (options.get(f"{n}_mask", 0) >> axis & 1 for n in ("shrink_axis", "begin", "end"))
        return (
            begin[axis]
            if shrinks
            else slice(None if from_start else begin[axis], None if to_end else end[axis], strides[axis])
        )

    return x[tuple(map(along, range(len(begin))))]


def _pool(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda o, x: function(_windows(o, x, (o["filter_height"], o["filter_width"]), math.nan), (4, 5))


def _reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda o, x, axes: function(x, tuple(axes.ravel()), keepdims=o["keep_dims"])


_erf = np.vectorize(math.erf)

_WITH_OPTIONS: dict[str, Callable[..., Any]] = {
    "CONV_2D": _conv,
    "DEPTHWISE_CONV_2D": _depthwise,
    "TRANSPOSE_CONV": _tconv,
    "FULLY_CONNECTED": _dense,
    "BATCH_MATMUL": _matmul,
    "SOFTMAX": _softmax,
    "STRIDED_SLICE": _strided_slice,
    "MAX_POOL_2D": _pool(np.nanmax),
    "AVERAGE_POOL_2D": _pool(np.nanmean),
    "MEAN": _reduction(np.mean),
    "SUM": _reduction(np.sum),
    "REDUCE_MAX": _reduction(np.max),
    "REDUCE_MIN": _reduction(np.min),
    "CONCATENATION": lambda o, *parts: np.concatenate(parts, o["axis"]),
    "PACK": lambda o, *parts: np.stack(parts, o["axis"]),
    "UNPACK": lambda o, x: list(np.moveaxis(x, o["axis"], 0)),
    "SPLIT": lambda o, axis, x: np.split(x, o["num_splits"], int(axis)),
    "SQUEEZE": lambda o, x: x.squeeze(tuple(o["squeeze_dims"]) or None),
    "GATHER": lambda o, x, at: x.take(at, o.get("axis", 0)),
    "MIRROR_PAD": lambda o, x, widths: np.pad(x, widths, o["mode"].lower()),
    "LEAKY_RELU": lambda o, x: np.where(x < 0, o["alpha"] * x, x),
    "RMS_NORM": lambda o, x, gamma: gamma * x / np.sqrt(np.mean(x * x, -1, keepdims=True) + o["epsilon"]),
}
_WITHOUT_OPTIONS: dict[str, Callable[..., Any]] = {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "DIV": np.divide,
    "POW": np.power,
    "MAXIMUM": np.maximum,
    "MINIMUM": np.minimum,
    "SQUARED_DIFFERENCE": lambda x, y: (x - y) ** 2,
    "NEG": np.negative,
    "ABS": np.abs,
    "SQUARE": np.square,
    "SQRT": np.sqrt,
    "RSQRT": lambda x: 1 / np.sqrt(x),
    "EXP": np.exp,
    "LOG": np.log,
    "TANH": np.tanh,
    "LOGISTIC": lambda x: (1 + np.tanh(x / 2)) / 2,
    "ELU": lambda x: np.where(x < 0, np.expm1(x), x),
    "GELU": lambda x: x * (1 + _erf(x / math.sqrt(2))) / 2,
    "CUSTOM.Erf": _erf,
    "HARD_SWISH": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "PRELU": lambda x, alpha: np.where(x < 0, alpha * x, x),
    "RESHAPE": np.reshape,
    "TRANSPOSE": np.transpose,
    "BROADCAST_TO": np.broadcast_to,
    "TILE": np.tile,
    "EXPAND_DIMS": lambda x, axis: np.expand_dims(x, axis.item()),
    "PAD": np.pad,
    "PADV2": lambda x, widths, value: np.pad(x, widths, constant_values=value.item()),
    "SLICE": lambda x, begin, size: x[
        tuple(slice(b, None if n < 0 else b + n) for b, n in zip(begin, size, strict=True))
    ],
    "SPLIT_V": lambda x, sizes, axis: np.split(x, np.cumsum(sizes[:-1]), int(axis)),
    **dict.fromkeys(("QUANTIZE", "DEQUANTIZE", "CAST", "FAKE_QUANT", "DENSIFY", *CLAMPS), np.asarray),
}


def computed(name: str, operands: list[Array], options: Options) -> list[Array]:
    """The results of an operator. Raises KeyError for one that is not known here."""
    results = _WITH_OPTIONS[name](options, *operands) if name in _WITH_OPTIONS else _WITHOUT_OPTIONS[name](*operands)
    limits = CLAMPS.get(options.get("fused_activation_function", name), (-math.inf, math.inf))
    return [np.asarray(np.clip(each, *limits)) for each in (results if isinstance(results, list) else [results])]
