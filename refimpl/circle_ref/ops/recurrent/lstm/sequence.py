"""The LSTM operators over a sequence, in one direction and in both."""

from collections.abc import Sequence

from circle_ref.dispatch import (
    Arithmetic,
    Array,
    Node,
    Quantized,
    QuantizedOutput,
    Real,
    Rule,
    State,
    TensorSpec,
    kernel,
)
from circle_ref.model.types import FLOAT
from circle_ref.ops.recurrent.accuracy import RECURRENCE
from circle_ref.ops.recurrent.floats import FLOAT64, Floats, real
from circle_ref.ops.recurrent.hybrid import with_hybrid_form
from circle_ref.ops.recurrent.lstm.cell import RealCell
from circle_ref.ops.recurrent.lstm.forms import as_output, has_16_bit_sums, is_integer_layer, require_matrices
from circle_ref.ops.recurrent.lstm.integer_cells import IntegerCell
from circle_ref.ops.recurrent.lstm.layer import single_layer, two_layers
from circle_ref.ops.recurrent.lstm.table_cell import TableCell
from circle_ref.ops.recurrent.sequences import both_ways, forwards
from circle_ref.quantization.activation import Activation


@kernel(
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
    types=FLOAT,
    accuracy=RECURRENCE,
    ignores={"diagonal_recurrent_tensors": "the rank of each gate's recurrent weights tells whether they are diagonal"},
)
@with_hybrid_form("UNIDIRECTIONAL_SEQUENCE_LSTM", RECURRENCE)
def sequence_lstm(
    x: Real,
    *operands: State | None,
    fused_activation_function: Activation,
    cell_clip: float,
    proj_clip: float,
    time_major: bool,
    floats: Floats = FLOAT64,
) -> Real:
    """LSTM at every step of x, which is [time, batch, features] if `time_major`, else [batch, time, features].

    The operands are those of LSTM, and the output holds every step's h in the layout of x. Where outputs equals
    cells, a gate's recurrent weights may be a vector [cells], which stands for a diagonal matrix.
    """
    cell = RealCell(single_layer(operands), cell_clip, proj_clip, fused_activation_function, floats)
    return forwards(cell.run, x, time_major)


def _has_table_form(node: Node) -> bool:
    """Whether the arithmetic has `lstm = "table"`, the activation is TANH, the operands have the types given here, and
    the layer has no CIFG, peepholes, normalization or projection.
    """
    layer = single_layer(node["operands"])
    return (
        node.arithmetic.lstm == "table"
        and is_integer_layer(node, layer)
        and "input" in layer.gates
        and not any(gate.norm_weights or gate.peephole for gate in layer.gates.values())
        and layer.projection_weights is None
    )


@kernel("UNIDIRECTIONAL_SEQUENCE_LSTM", types={"qi8", "qi16"}, when=_has_table_form, source="tflite-micro")
def sequence_lstm_by_table(
    x: Quantized,
    *operands: State | None,
    cell_clip: float,
    proj_clip: float,
    time_major: bool,
    output: QuantizedOutput,
    arithmetic: Arithmetic,
    rule: Rule,
) -> Array:
    """Under `tflite-micro`, for a layer with no CIFG, peepholes, normalization or projection.

    The types are those of LSTM's int8 form, or int16 for x and h with int64 biases. Each of a gate's two products
    saturates to int16 before they are added. Sigmoid and tanh come from the table of int16 LOGISTIC, and the
    products of gates are requantized as in MUL. It needs no intermediates.
    """
    sum_rule = arithmetic.rule("UNIDIRECTIONAL_SEQUENCE_LSTM", x.spec.label, wide=x.spec.type == "INT16")
    cell = TableCell(single_layer(operands), cell_clip, proj_clip, x.spec, (), rule, sum_rule)
    return as_output(forwards(cell.run, x.centered, time_major), cell, output)


@kernel("UNIDIRECTIONAL_SEQUENCE_LSTM", types={"qi8"}, when=has_16_bit_sums)
def sequence_lstm_int8(
    x: Quantized,
    *operands: State | None,
    cell_clip: float,
    proj_clip: float,
    time_major: bool,
    intermediates: Sequence[TensorSpec],
    output: QuantizedOutput,
    rule: Rule,
) -> Array:
    """The int8 form of LSTM with five intermediate tensors, at every step."""
    cell = IntegerCell(single_layer(operands), cell_clip, proj_clip, x.spec, intermediates, rule)
    return as_output(forwards(cell.run, x.centered, time_major), cell, output)


@kernel("BIDIRECTIONAL_SEQUENCE_LSTM", types=FLOAT, accuracy=RECURRENCE)
@with_hybrid_form("BIDIRECTIONAL_SEQUENCE_LSTM", RECURRENCE)
def bidirectional_lstm(
    x: Real,
    *operands: State | None,
    fused_activation_function: Activation,
    cell_clip: float,
    proj_clip: float,
    time_major: bool,
    merge_outputs: bool,
    floats: Floats = FLOAT64,
) -> list[Real]:
    """Two UNIDIRECTIONAL_SEQUENCE_LSTM layers, of which the second walks from the last step to the first.

        1 to 17    the forward layer's weights and biases, as in LSTM
        18 to 34   the backward layer's
        35 to 38   the forward h and c, then the backward h and c
        39         an auxiliary input with the time and batch sizes of x, optional
        40 to 47   auxiliary weights [cells, its features] for the forward gates, then for the backward ones, optional

    There is an output for each layer, or with `merge_outputs` one that joins them on the last axis. With auxiliary
    weights, each gate adds `aux @ weights.T` to its sum. Without, the backward layer reads `aux` in place of x.
    """
    forward, backward, aux = two_layers(operands)
    require_matrices(forward)
    require_matrices(backward)
    return both_ways(
        RealCell(forward, cell_clip, proj_clip, fused_activation_function, floats).run,
        RealCell(backward, cell_clip, proj_clip, fused_activation_function, floats).run,
        x,
        real(aux) if aux else None,
        has_aux_weights=forward.has_aux_weights,
        time_major=time_major,
        merge_outputs=merge_outputs,
    )
