"""The tolerances of weighted operators with a float result."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from circle_ref.dispatch import Accuracy, Array, KernelCall, Operand
from circle_ref.dispatch.accuracy import DOT_PRODUCT, is_small, one_rounding, sum_error, sum_noise
from circle_ref.quantization.hybrid import quantize_rows


def _hybrid_magnitude(call: KernelCall) -> Array:
    weights, bias = call.operands["weights"], call.operands.get("bias")
    changes = {"x": np.abs(call.operands["x"]), "weights": Operand(weights.spec, np.abs(weights.centered))}
    if bias is not None:
        changes["bias"] = np.abs(bias)
    if "fused_activation_function" in call.keywords:
        changes["fused_activation_function"] = "NONE"
    return call.rerun(**changes)


def _terms(call: KernelCall) -> int:
    """How many products go into each result."""
    x, weights = call.operands["x"], call.operands["weights"]
    if "adjoint_lhs" not in call.keywords:
        return math.prod(weights.shape) // max(call.result.shape[-1], 1)
    left = x if next(iter(call.operands)) == "x" else weights
    return left.shape[-2 if call.keywords["adjoint_lhs"] else -1]


def _rows(call: KernelCall) -> Array:
    """x as [..., K], where each row is what gets one scale: an image, or a row of a matrix."""
    x = call.operands["x"]
    if "adjoint_lhs" in call.keywords:
        return x.mT if call.keywords["adjoint_lhs"] else x
    length = math.prod(x.shape[1:]) if "window" in call.keywords else _terms(call)
    return x.reshape(x.size // max(length, 1), length)


def _quantized_inputs(call: KernelCall) -> Iterator[tuple[Array, Array]]:
    def as_x(rows: Array) -> Array:
        return rows.mT if call.keywords.get("adjoint_lhs") else rows.reshape(call.operands["x"].shape)

    sizes, groupings = _without_bias(call) | {"weights": np.abs(call.operands["weights"])}, [_rows(call)]
    if "window" in call.keywords and call.operands["weights"].shape[1:3] == (1, 1):
        # A pointwise convolution is also a matrix product, with a row for a pixel.
        groupings.append(call.operands["x"])
    for rows, is_asymmetric in product(groupings, (False, True)):
        steps, scales = quantize_rows(rows, is_asymmetric)
        # A runtime that divides where we multiply, or breaks ties otherwise, takes these to the neighbouring integer.
        is_tie = np.abs(np.abs(rows / scales - steps) - 0.5) < 4 * call.unit * (np.abs(steps) + 128 * is_asymmetric + 1)
        doubt = call.rerun(x=as_x(is_tie * scales), **sizes) if is_tie.any() else np.zeros(())
        yield call.rerun(x=as_x(steps * scales)), doubt


def _without_bias(call: KernelCall) -> dict[str, Any]:
    changes = {"bias": None, "fused_activation_function": "NONE"}
    return {name: value for name, value in changes.items() if name in call.operands or name in call.keywords}


def _typical_weights(values: Array, scales: Array) -> Array:
    """The root mean square of the weights: of each channel, where each has its own scale."""
    axes, channels = list(range(values.ndim)), [values.ndim - scales.ndim] if scales.ndim else []
    squares = np.einsum(values, axes, values, axes, channels, dtype=np.float32, casting="same_kind")
    return np.sqrt(squares.ravel() * (scales.size / max(values.size, 1))) * scales.ravel()


def input_noise(call: KernelCall) -> Array:
    """Each input errs evenly within half a step, and a channel adds K of them, each times a weight."""
    weights, y, rows = call.operands["weights"], call.result, _rows(call)
    if isinstance(weights, Operand):
        typical = weights.derived(
            "rms", lambda: _typical_weights(weights.values, weights.spec.affine_map(weights.shape)[0])
        )
    else:
        typical = _typical_weights(weights, np.ones(()))
    steps = np.abs(rows).max(axis=-1, keepdims=True, initial=0) / 127
    if "adjoint_lhs" not in call.keywords:
        steps = steps.reshape((len(y), 1, 1, 1) if "window" in call.keywords else (*y.shape[:-1], 1)) if y.size else 0
    return np.asarray(steps / math.sqrt(12) * math.sqrt(_terms(call)) * typical)


def _hybrid_noise(call: KernelCall) -> Array:
    return sum_noise(call, 1, _hybrid_magnitude) if is_small(call.result.size * _terms(call)) else one_rounding(call)


WEIGHTED = replace(DOT_PRODUCT, noise=lambda call: sum_noise(call, _terms(call)), quantized_inputs=_quantized_inputs)


HYBRID = Accuracy(
    "10 * u * M, where M is the result for absolute values: the integer sum is exact, its scaling and the bias"
    " round at most 5 times, and an absolute value may be quantized to half of what the signed one is",
    lambda call: 10 * call.unit * _hybrid_magnitude(call),
    _hybrid_noise,
    input_noise=input_noise,
)
HYBRID_FLOAT_SUM = Accuracy(
    "2 * (K + 5) * u * M for K weights in a channel, where M is the result for absolute values:"
    " as for other hybrid operators, but terms are scaled first and summed as floats",
    lambda call: 2 * sum_error(_terms(call) + 3, _hybrid_magnitude(call), call.unit),
    input_noise=input_noise,
)
