"""The three LSTM operators on real numbers."""

from circle_ref.dispatch import Node, Real, State, kernel
from circle_ref.errors import require
from circle_ref.model.types import FLOAT
from circle_ref.ops.recurrent.accuracy import RECURRENCE
from circle_ref.ops.recurrent.floats import FLOAT64, Floats, real
from circle_ref.ops.recurrent.hybrid import with_hybrid_form
from circle_ref.ops.recurrent.lstm.cell import RealCell
from circle_ref.ops.recurrent.lstm.layer import Layer, single_layer, two_layers
from circle_ref.ops.recurrent.sequences import both_ways, forwards, one_step
from circle_ref.quantization.activation import Activation


def is_full_kernel(node: Node) -> bool:
    return node.options["kernel_type"] == "FULL"


def _require_matrices(layer: Layer[State]) -> None:
    is_diagonal = any(gate.recurrent_weights.values.ndim == 1 for gate in layer.gates.values())
    require(not is_diagonal, "only UNIDIRECTIONAL_SEQUENCE_LSTM takes diagonal recurrent weights")


@with_hybrid_form("LSTM", RECURRENCE)
@kernel("LSTM", types=FLOAT, accuracy=RECURRENCE)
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
    _require_matrices(layer)
    return one_step(RealCell(layer, cell_clip, proj_clip, fused_activation_function, floats).run, x)


@with_hybrid_form("UNIDIRECTIONAL_SEQUENCE_LSTM", RECURRENCE)
@kernel(
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
    types=FLOAT,
    accuracy=RECURRENCE,
    ignores={"diagonal_recurrent_tensors": "the rank of each gate's recurrent weights tells whether they are diagonal"},
)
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


@with_hybrid_form("BIDIRECTIONAL_SEQUENCE_LSTM", RECURRENCE)
@kernel("BIDIRECTIONAL_SEQUENCE_LSTM", types=FLOAT, accuracy=RECURRENCE)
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
    _require_matrices(forward)
    _require_matrices(backward)
    return both_ways(
        RealCell(forward, cell_clip, proj_clip, fused_activation_function, floats).run,
        RealCell(backward, cell_clip, proj_clip, fused_activation_function, floats).run,
        x,
        real(aux) if aux else None,
        has_aux_weights=forward.has_aux_weights,
        time_major=time_major,
        merge_outputs=merge_outputs,
    )
