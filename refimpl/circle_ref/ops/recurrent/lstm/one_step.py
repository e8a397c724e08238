"""LSTM: one step of the full kernel, or of the basic one, which has no variants and one matrix of weights."""

import math
from collections.abc import Sequence

import numpy as np

from circle_ref.dispatch import Array, Node, Operand, Quantized, QuantizedOutput, Real, Rule, State, TensorSpec, kernel
from circle_ref.errors import require
from circle_ref.model.types import FLOAT
from circle_ref.ops.recurrent.accuracy import RECURRENCE
from circle_ref.ops.recurrent.floats import FLOAT64, Floats, real, weights_beside
from circle_ref.ops.recurrent.hybrid import with_hybrid_form
from circle_ref.ops.recurrent.integers import int16_integer_bits, integer_sums, is_affine
from circle_ref.ops.recurrent.lstm.cell import RealCell
from circle_ref.ops.recurrent.lstm.forms import as_output, has_16_bit_sums, is_integer_layer, require_matrices
from circle_ref.ops.recurrent.lstm.integer_cells import Q3, IntegerCell, NarrowCell, int16, logistic16, tanh16
from circle_ref.ops.recurrent.lstm.layer import single_layer
from circle_ref.ops.recurrent.sequences import keep, keep_real, one_step
from circle_ref.quantization.activation import Activation
from circle_ref.quantization.fixed_point import multiply
from circle_ref.quantization.requantize import requantize
from circle_ref.quantization.rounding import shift_rounding
from circle_ref.shapes import require_rank, require_shape


@kernel("LSTM", types=FLOAT, accuracy=RECURRENCE)
@with_hybrid_form("LSTM", RECURRENCE)
def lstm(
    x: Real,
    *operands: State | None,
    fused_activation_function: Activation,
    cell_clip: float,
    proj_clip: float,
    kernel_type: str,
    floats: Floats = FLOAT64,
) -> Real:
    """One step of a long short-term memory, from x [batch, features] to the new output state h.

        sum(gate) = x @ W.T + h @ R.T + P * c + b
        f = sigmoid(sum(forget))
        i = sigmoid(sum(input))
        c = f * c + i * activation(sum(cell))
        h = sigmoid(sum(output)) * activation(c)

    The output gate sees the new c. Each group of operands is in the order input, forget, cell and output gate:

        1 to 4     W [cells, features]
        5 to 8     R [cells, outputs]
        9 to 11    peepholes P [cells], optional; the cell gate has none
        12 to 15   b [cells]
        16, 17     projection weights [outputs, cells] and bias [outputs], optional
        18, 19     the states h and c, of batch * outputs and batch * cells elements in any shape
        20 to 23   normalization weights [cells], optional

    Without the input gate's W, R and b, i is `1 - f` (CIFG). With normalization weights, each row of a sum is brought
    to mean 0, divided by `sqrt(variance + 1e-8)` and multiplied by them before b is added. A projection maps h to
    `h @ weights.T + bias`; without one, outputs equals cells. Unless they are 0, `cell_clip` limits the magnitude of
    c and `proj_clip` that of a projected h. States that are variable tensors last until the next run.
    """
    require(kernel_type == "FULL", "the basic kernel takes 5 operands and has 4 outputs")
    layer = single_layer(operands)
    require_matrices(layer)
    return one_step(RealCell(layer, cell_clip, proj_clip, fused_activation_function, floats).run, x)


def _is_full_kernel(node: Node) -> bool:
    return node.options["kernel_type"] == "FULL"


def _is_full_with_16_bit_sums(node: Node) -> bool:
    """Whether `kernel_type` is FULL, there are five intermediate tensors, the activation is TANH, and the operands have
    the types given here.
    """
    return _is_full_kernel(node) and has_16_bit_sums(node)


@kernel("LSTM", types={"qi8"}, when=_is_full_with_16_bit_sums)
def lstm_int8(
    x: Quantized,
    *operands: State | None,
    cell_clip: float,
    proj_clip: float,
    intermediates: Sequence[TensorSpec],
    output: QuantizedOutput,
    rule: Rule,
) -> Array:
    """With five intermediate tensors and the activation TANH: int8 products, 16-bit gates and an int16 cell state.

    Matrices are int8 and peepholes and normalization weights int16, all with one scale and zero point 0. The cell
    state's scale is a power of two from 2**-15 to 2**-9. An int32 bias is taken to be in the scale of its product, or
    with normalization in 2**-10 times the scale of the normalization weights. Ratios of scales are float32.

    Each product is requantized and added to its gate's int16 sum, which saturates each time. That sum has the scale
    2**-12, or with normalization the scale of the gate's intermediate. Sigmoid and tanh are the 16-bit fixed-point
    functions. The two terms of the cell state are each rounded with ties away from zero. The hidden value is
    requantized to int8 in the fifth intermediate's scale; before a projection it is saturated as if that zero point had
    the opposite sign. Clips are cut to whole LSBs, and a clipped value is never the least of its type.
    """
    cell = IntegerCell(single_layer(operands), cell_clip, proj_clip, x.spec, intermediates, rule)
    return as_output(one_step(cell.run, x.centered), cell, output)


def _has_8_bit_products(node: Node) -> bool:
    layer = single_layer(node["operands"])
    return (
        len(node.operator.intermediates or ()) == 12
        and is_integer_layer(node, layer)
        and int16_integer_bits(layer.cell_state) == 0
        and "input" not in layer.gates
        and all(gate.norm_weights and not gate.peephole for gate in layer.gates.values())
        and layer.projection_weights is not None
    )


def _is_full_with_8_bit_products(node: Node) -> bool:
    """Whether `kernel_type` is FULL, there are twelve intermediate tensors, the activation is TANH, the operands have
    the types given here, and the layer has CIFG, normalization, projection and no peepholes.
    """
    return _is_full_kernel(node) and _has_8_bit_products(node)


@kernel("LSTM", types={"qi8"}, when=_is_full_with_8_bit_products)
def lstm_int8_narrow(
    x: Quantized,
    *operands: State | None,
    cell_clip: float,
    proj_clip: float,
    intermediates: Sequence[TensorSpec],
    output: QuantizedOutput,
    rule: Rule,
) -> Array:
    """With twelve intermediate tensors, for a layer with CIFG, normalization, projection and no peepholes.

    The types are those of the form with five, and the cell state's scale is 2**-15. Each gate has three
    intermediates: its int16 sum, and its int8 products with x and with h, which are requantized to that sum.
    Normalization, sigmoid and tanh are computed in float32; the first is rounded to the scale 2**-12, and the other
    two are cut toward zero at 2**-15. The hidden value is projected from int16. Here exp and tanh are correctly
    rounded; a C library that is one ULP off moves a few openings in ten thousand by 1 LSB.
    """
    cell = NarrowCell(single_layer(operands), cell_clip, proj_clip, x.spec, intermediates, rule)
    return as_output(one_step(cell.run, x.centered), cell, output)


def _check_basic_shapes(x: Array, output_state: State, weights: Operand, bias: Operand, cell_state: State) -> None:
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
    _check_basic_shapes(x, output_state, weights, bias, cell_state)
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
    x: Quantized, output_state: State, weights: Operand, bias: Operand, cell_state: State, *, rule: Rule
) -> tuple[Array, Array, Array, Array]:
    """The basic kernel in fixed point, for x and h of scale 1/128 and zero point 128, and an int16 c of scale 2**-11.

    The accumulators are in the scale of the int32 bias, and are requantized to int16 of scale 2**-12 with the rule
    `double_rounding_up`, as LiteRT's matrix library does on x86. Sigmoid and tanh are the 16-bit fixed-point functions.
    Products of gates round with ties up, and their shifts with ties away from zero. c is limited to -8..8 on its way
    into tanh.
    """
    _check_basic_shapes(x.values, output_state, weights, bias, cell_state)
    joined = np.concatenate([x.values, output_state.values], axis=1)
    products = integer_sums(joined.astype(np.int64) - 128, weights.centered) + bias.values
    sums = int16(requantize(products, bias.scale / Q3, rule))
    admit, candidate, forget, reveal = np.split(sums, 4, axis=1)
    admitted = shift_rounding(multiply(logistic16(admit), tanh16(candidate, 3), 16), 4)
    c = int16(multiply(logistic16(forget), cell_state.centered, 16) + admitted)
    hidden = multiply(logistic16(reveal), tanh16(int16(2 * c), 3), 16)
    h = output_state.spec.saturate(shift_rounding(hidden, 8) + 128)
    keep(output_state, h)
    keep(cell_state, c.astype(np.int16))
    return h, c.astype(np.int16), joined, sums.astype(np.int16)
