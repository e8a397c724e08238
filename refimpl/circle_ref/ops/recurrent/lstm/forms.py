"""What the LSTM kernels ask of a layer, and how the integer ones store their output."""

from circle_ref.dispatch import Array, Node, Operand, State, TensorSpec
from circle_ref.errors import require
from circle_ref.ops.recurrent.floats import is_symmetric
from circle_ref.ops.recurrent.integers import int16_integer_bits, is_affine, is_int32_or_absent
from circle_ref.ops.recurrent.lstm.integer_cells import IntegerCell
from circle_ref.ops.recurrent.lstm.layer import Gate, Layer, single_layer


def require_matrices(layer: Layer[State]) -> None:
    is_diagonal = any(gate.recurrent_weights.values.ndim == 1 for gate in layer.gates.values())
    require(not is_diagonal, "only UNIDIRECTIONAL_SEQUENCE_LSTM takes diagonal recurrent weights")


def is_integer_layer(node: Node, layer: Layer[TensorSpec]) -> bool:
    bias_type = "INT64" if node["x"].type == "INT16" else "INT32"
    return (
        node.options["fused_activation_function"] == "TANH"
        and all(_is_integer_gate(gate, bias_type) for gate in layer.gates.values())
        and (layer.projection_weights is None or is_symmetric(layer.projection_weights, "qi8"))
        and is_int32_or_absent(layer.projection_bias)
        and is_affine(layer.output_state, node["x"].label)
        and int16_integer_bits(layer.cell_state) in range(7)
    )


def _is_integer_gate(gate: Gate[TensorSpec], bias_type: str) -> bool:
    return (
        all(_is_int8_matrix(weights) for weights in (*gate.input_weights, gate.recurrent_weights))
        and all(is_symmetric(vector, "qi16") for vector in (gate.peephole, gate.norm_weights) if vector)
        and gate.bias.type == bias_type
    )


def _is_int8_matrix(weights: TensorSpec) -> bool:
    return is_symmetric(weights, "qi8") and len(weights.tensor.shape or ()) == 2


def has_16_bit_sums(node: Node) -> bool:
    """Whether there are five intermediate tensors, the activation is TANH, and the operands have the types of LSTM's
    int8 form.
    """
    return len(node.operator.intermediates or ()) == 5 and is_integer_layer(node, single_layer(node["operands"]))


def as_output(h: Array, cell: IntegerCell, output: TensorSpec) -> Array:
    state = cell.layer.output_state.spec
    return Operand(state, state.saturate(h + state.zero_point)).converted_to(output).values
