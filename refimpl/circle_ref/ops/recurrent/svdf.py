"""SVDF: a layer over a sliding window of time, whose weights are factored into feature and time weights."""

import numpy as np

from circle_ref.dispatch import (
    Accuracy,
    Array,
    KernelCall,
    Node,
    Operand,
    Quantized,
    QuantizedOutput,
    Real,
    Rule,
    State,
    kernel,
)
from circle_ref.dispatch.accuracy import sum_error
from circle_ref.errors import require
from circle_ref.model.types import FLOAT
from circle_ref.ops.common import approximations
from circle_ref.ops.recurrent.floats import FLOAT64, Floats, is_symmetric, real, weights_beside
from circle_ref.ops.recurrent.hybrid import with_hybrid_form
from circle_ref.ops.recurrent.integers import integer_sums, is_affine, is_int32_or_absent
from circle_ref.ops.recurrent.sequences import keep, keep_real
from circle_ref.quantization.activation import Activation, activate
from circle_ref.quantization.requantize import requantize
from circle_ref.shapes import require_rank, require_shape


def _check_shapes(
    x: Array, feature_weights: Operand, time_weights: Operand, bias: Operand | None, state: State, rank: int
) -> None:
    require_rank(x, "x", 2)
    require_rank(time_weights.values, "the time weights", 2)
    filters, memory = time_weights.shape
    require(rank > 0 and filters % rank == 0, f"rank {rank} must be positive and divide the {filters} filters")
    require(memory > 0, "the memory must hold at least one step")
    require_shape(feature_weights.values, "the feature weights", (filters, x.shape[1]))
    require_shape(state.values, "the state", (len(x), filters * memory))
    if bias:
        require_shape(bias.values, "the bias", (filters // rank,))


def _pushed(state: Array, features: Array, memory: int) -> Array:
    """The state as [batch, filters, memory], with each filter's oldest value dropped and its newest at the end."""
    return np.concatenate([state.reshape(*features.shape, memory)[..., 1:], features[..., np.newaxis]], axis=-1)


def _filtered(history: Array, time_weights: Array, rank: int) -> Array:
    batch, filters, memory = history.shape
    return (history * time_weights).reshape(batch, filters // rank, rank * memory).sum(axis=-1)


def _error_bound(call: KernelCall) -> Array:
    x, state, bias = (call.operands[name] for name in ("x", "state", "bias"))
    feature_weights, time_weights = (
        np.abs(real(weights_beside(state, call.operands[name]))) for name in ("feature_weights", "time_weights")
    )
    rank, memory = call.keywords["rank"], time_weights.shape[1]
    features = np.abs(x) @ feature_weights.T
    # An older feature may have cancelled, so its error is taken to be no less than the newest one's.
    history = np.maximum(_pushed(np.abs(real(state)), features, memory), features[..., np.newaxis])
    magnitude = _filtered(history, time_weights, rank) + (np.abs(real(bias)) if bias else 0)
    tanh_error = 16 * call.unit * (call.keywords["fused_activation_function"] == "TANH")
    return sum_error(x.shape[1] + rank * memory, magnitude, call.unit) + tanh_error


_ACCURACY = Accuracy(
    "(features + rank * memory + 2) * u * M, where M is the operator on absolute values with no remembered feature"
    " less than the newest; TANH adds 16 * u",
    _error_bound,
)


@kernel("SVDF", types=FLOAT, accuracy=_ACCURACY.quantized(approximations.FEEDBACK))
@with_hybrid_form("SVDF", _ACCURACY)
def svdf(
    x: Real,
    feature_weights: Operand,
    time_weights: Operand,
    bias: Operand | None,
    state: State,
    *,
    rank: int,
    fused_activation_function: Activation,
    floats: Floats = FLOAT64,
) -> Real:
    """Each filter remembers its last `memory` values of `x @ feature_weights.T`, and weighs them by its time weights.

    A unit is the sum of `rank` neighbouring filters and its bias, activated. x is [batch, features], feature_weights
    [filters, features], time_weights [filters, memory], bias [units] and the output [batch, units]. The state is
    [batch, filters * memory], with each filter's oldest value first.
    """
    _check_shapes(x, feature_weights, time_weights, bias, state, rank)
    features = floats.product(x, weights_beside(state, feature_weights))
    history = _pushed(real(state), features, time_weights.shape[1])
    keep_real(state, history)
    sums = _filtered(history, real(weights_beside(state, time_weights)), rank)
    return activate(sums + real(bias) if bias else sums, fused_activation_function)


def _is_integer_svdf(node: Node) -> bool:
    """Whether the state is int16 with zero point 0 (or int8, if the arithmetic has `svdf_int8_state = true`), the time
    weights have its type and the feature weights are int8, both with one scale and zero point 0, any bias is int32, and
    the activation is NONE or RELU.
    """
    state = node["state"]
    return (
        (is_symmetric(state, "qi16") or (node.arithmetic.svdf_int8_state and is_affine(state, "qi8")))
        and is_symmetric(node["feature_weights"], "qi8")
        and is_symmetric(node["time_weights"], state.label)
        and is_int32_or_absent(node["bias"])
        and node.options["fused_activation_function"] in ("NONE", "RELU")
    )


@kernel("SVDF", types={"qi8"}, when=_is_integer_svdf)
def svdf_int8(
    x: Quantized,
    feature_weights: Operand,
    time_weights: Operand,
    bias: Operand | None,
    state: State,
    *,
    rank: int,
    output: QuantizedOutput,
    rule: Rule,
) -> Array:
    """With int8 feature weights, and int16 time weights and state, two integer sums are requantized and saturated.

    The features go to the state's scale, and the units to the output's. The int32 bias is taken to be in the scale
    of the state times the time weights. LiteRT demands the activation RELU here but leaves it to the output's range,
    so RELU clamps nothing, just as NONE. Under `luci` the ratios of scales are float32, and under `tflite-micro` the
    time weights and state may be int8.
    """
    _check_shapes(x.values, feature_weights, time_weights, bias, state, rank)
    to_state = rule.ratio(x.scale * feature_weights.scale, state.scale)
    features = requantize(integer_sums(x.centered, feature_weights.values), to_state, rule)
    history = _pushed(state.values, state.spec.saturate(features + state.zero_point), time_weights.shape[1])
    keep(state, history)
    sums = _filtered(history.astype(np.int64) - state.zero_point, time_weights.values, rank)
    to_output = rule.ratio(state.scale * time_weights.scale, output.scale)
    return output.saturate(requantize(sums + bias.values if bias else sums, to_output, rule) + output.zero_point)
