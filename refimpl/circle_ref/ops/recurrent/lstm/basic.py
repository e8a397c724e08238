"""LSTM's basic kernel: a cell with no variants, whose weights are one matrix."""

import math

import numpy as np

from circle_ref.dispatch import Array, Node, Operand, Quantized, Real, State, TensorSpec, kernel
from circle_ref.errors import require
from circle_ref.model.types import FLOAT
from circle_ref.ops.recurrent.accuracy import RECURRENCE
from circle_ref.ops.recurrent.floats import FLOAT64, Floats, real, weights_beside
from circle_ref.ops.recurrent.integers import int16_integer_bits, integer_sums, is_affine
from circle_ref.ops.recurrent.lstm.integer_cells import Q3, int16, logistic16, tanh16
from circle_ref.ops.recurrent.sequences import keep, keep_real
from circle_ref.quantization.fixed_point import multiply
from circle_ref.quantization.requantize import requantize
from circle_ref.quantization.rounding import shift_rounding
from circle_ref.shapes import require_rank, require_shape


def _check_shapes(x: Array, output_state: State, weights: Operand, bias: Operand, cell_state: State) -> None:
    require_rank(x, "x", 2)
    require_rank(cell_state.values, "the cell state", 2)
    (batch, features), cells = x.shape, cell_state.shape[1]
    require_shape(cell_state.values, "the cell state", (batch, cells))
    require_shape(output_state.values, "the output state", (batch, cells))
    require_shape(weights.values, "the weights", (4 * cells, features + cells))
    require_shape(bias.values, "the bias", (4 * cells,))


@kernel("LSTM", types=FLOAT, accuracy=RECURRENCE)
def basic_lstm(
    x: Real,
    output_state: State,
    weights: Operand,
    bias: Operand,
    cell_state: State,
    *,
    kernel_type: str,
    floats: Floats = FLOAT64,
) -> tuple[Real, Real, Real, Real]:
    """With `kernel_type` BASIC: one step with tanh, whatever the other options say.

    x [batch, features] and h [batch, cells] are joined on the last axis. `sums = joined @ weights.T + bias` holds
    `cells` columns each for the input, cell, forget and output gate, in this order. The outputs are the new h, the
    new c, `joined` and `sums`.
    """
    require(kernel_type == "BASIC", "the full kernel has one output")
    _check_shapes(x, output_state, weights, bias, cell_state)
    joined = np.concatenate([x, floats.inexact(real(output_state))], axis=1)
    sums = floats.weighted_sum([(joined, weights_beside(output_state, weights))], bias)
    admit, candidate, forget, reveal = np.split(sums, 4, axis=1)
    c = floats.sigmoid(forget) * floats.inexact(real(cell_state))
    c += floats.sigmoid(admit) * floats.activate(candidate, "TANH")
    h = floats.sigmoid(reveal) * floats.activate(c, "TANH")
    keep_real(output_state, h)
    keep_real(cell_state, c)
    return h, c, joined, sums


def _is_unit_uint8(spec: TensorSpec) -> bool:
    """Whether it spans -1 to 127/128."""
    return is_affine(spec, "qu8") and spec.zero_point == 128 and math.isclose(spec.scale, 1 / 128, rel_tol=1e-3)


def _is_uint8_cell(node: Node) -> bool:
    """Whether `kernel_type` is BASIC; x, h and `joined` are uint8 with scale 1/128 and zero point 128; c is int16 with
    scale 2**-11 and `sums` with 2**-12; and the uint8 weights and int32 bias have one scale each.
    """
    h, c, joined, sums = node.outputs
    return (
        node.options["kernel_type"] == "BASIC"
        and all(_is_unit_uint8(spec) for spec in (node["x"], node["output_state"], h, joined))
        and int16_integer_bits(node["cell_state"]) == int16_integer_bits(c) == 4
        and int16_integer_bits(sums) == 3
        and is_affine(node["weights"], "qu8")
        and is_affine(node["bias"], "qi32")
    )


@kernel("LSTM", types={"qu8"}, when=_is_uint8_cell)
def basic_lstm_uint8(
    x: Quantized, output_state: State, weights: Operand, bias: Operand, cell_state: State
) -> tuple[Array, Array, Array, Array]:
    """The basic kernel in fixed point, for x and h of scale 1/128 and zero point 128, and an int16 c of scale 2**-11.

    The accumulators are in the scale of the int32 bias, and are requantized to int16 of scale 2**-12 with the rule
    `double_rounding_up`, as LiteRT's matrix library does on x86. Sigmoid and tanh are the 16-bit fixed-point functions.
    Products of gates round with ties up, and their shifts with ties away from zero. c is limited to -8..8 on its way
    into tanh.
    """
    _check_shapes(x.values, output_state, weights, bias, cell_state)
    joined = np.concatenate([x.values, output_state.values], axis=1)
    products = integer_sums(joined.astype(np.int64) - 128, weights.centered) + bias.values
    sums = int16(requantize(products, bias.scale / Q3, "double_rounding_up"))
    admit, candidate, forget, reveal = np.split(sums, 4, axis=1)
    admitted = shift_rounding(multiply(logistic16(admit), tanh16(candidate, 3), 16), 4)
    c = int16(multiply(logistic16(forget), cell_state.centered, 16) + admitted)
    hidden = multiply(logistic16(reveal), tanh16(int16(2 * c), 3), 16)
    h = output_state.spec.saturate(shift_rounding(hidden, 8) + 128)
    keep(output_state, h)
    keep(cell_state, c.astype(np.int16))
    return h, c.astype(np.int16), joined, sums.astype(np.int16)
