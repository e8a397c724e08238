"""The integer kernels of the LSTM operators, and the quantization that each of them covers."""

from collections.abc import Sequence

from circle_ref.dispatch import Array, Node, Operand, Quantized, QuantizedOutput, State, TensorSpec, kernel
from circle_ref.ops.recurrent.floats import is_symmetric
from circle_ref.ops.recurrent.integers import int16_integer_bits, is_affine, is_int32_or_absent
from circle_ref.ops.recurrent.lstm.integer_cells import IntegerCell, NarrowCell
from circle_ref.ops.recurrent.lstm.layer import Gate, Layer, single_layer
from circle_ref.ops.recurrent.lstm.operators import is_full_kernel
from circle_ref.ops.recurrent.lstm.table_cell import TableCell
from circle_ref.ops.recurrent.sequences import forwards, one_step


def _is_integer_layer(node: Node, layer: Layer[TensorSpec]) -> bool:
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


def _has_16_bit_sums(node: Node) -> bool:
    """Whether there are five intermediate tensors, the activation is TANH, and the operands have the types of LSTM's
    int8 form.
    """
    return len(node.operator.intermediates or ()) == 5 and _is_integer_layer(node, single_layer(node["operands"]))


def _has_8_bit_products(node: Node) -> bool:
    layer = single_layer(node["operands"])
    return (
        len(node.operator.intermediates or ()) == 12
        and _is_integer_layer(node, layer)
        and int16_integer_bits(layer.cell_state) == 0
        and "input" not in layer.gates
        and all(gate.norm_weights and not gate.peephole for gate in layer.gates.values())
        and layer.projection_weights is not None
    )


def _has_table_form(node: Node) -> bool:
    """Whether the arithmetic is `micro`, the activation is TANH, the operands have the types given here, and the layer
    has no CIFG, peepholes, normalization or projection.
    """
    layer = single_layer(node["operands"])
    return (
        node.arithmetic.lstm == "table"
        and _is_integer_layer(node, layer)
        and "input" in layer.gates
        and not any(gate.norm_weights or gate.peephole for gate in layer.gates.values())
        and layer.projection_weights is None
    )


def _as_output(h: Array, cell: IntegerCell, output: TensorSpec) -> Array:
    state = cell.layer.output_state.spec
    return Operand(state, state.saturate(h + state.zero_point)).converted_to(output).values


def _is_full_with_16_bit_sums(node: Node) -> bool:
    """Whether `kernel_type` is FULL, there are five intermediate tensors, the activation is TANH, and the operands have
    the types given here.
    """
    return is_full_kernel(node) and _has_16_bit_sums(node)


@kernel("LSTM", types={"qi8"}, when=_is_full_with_16_bit_sums)
def lstm_int8(
    x: Quantized,
    *operands: State | None,
    cell_clip: float,
    proj_clip: float,
    intermediates: Sequence[TensorSpec],
    output: QuantizedOutput,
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
    cell = IntegerCell(single_layer(operands), cell_clip, proj_clip, x.spec, intermediates)
    return _as_output(one_step(cell.run, x.centered), cell, output)


def _is_full_with_8_bit_products(node: Node) -> bool:
    """Whether `kernel_type` is FULL, there are twelve intermediate tensors, the activation is TANH, the operands have
    the types given here, and the layer has CIFG, normalization, projection and no peepholes.
    """
    return is_full_kernel(node) and _has_8_bit_products(node)


@kernel("LSTM", types={"qi8"}, when=_is_full_with_8_bit_products)
def lstm_int8_narrow(
    x: Quantized,
    *operands: State | None,
    cell_clip: float,
    proj_clip: float,
    intermediates: Sequence[TensorSpec],
    output: QuantizedOutput,
) -> Array:
    """With twelve intermediate tensors, for a layer with CIFG, normalization, projection and no peepholes.

    The types are those of the form with five, and the cell state's scale is 2**-15. Each gate has three
    intermediates: its int16 sum, and its int8 products with x and with h, which are requantized to that sum.
    Normalization, sigmoid and tanh are computed in float32; the first is rounded to the scale 2**-12, and the other
    two are cut toward zero at 2**-15. The hidden value is projected from int16. Here exp and tanh are correctly
    rounded; a C library that is one ULP off moves a few openings in ten thousand by 1 LSB.
    """
    cell = NarrowCell(single_layer(operands), cell_clip, proj_clip, x.spec, intermediates)
    return _as_output(one_step(cell.run, x.centered), cell, output)


@kernel("UNIDIRECTIONAL_SEQUENCE_LSTM", types={"qi8", "qi16"}, when=_has_table_form, source="tflite-micro")
def sequence_lstm_by_table(
    x: Quantized, *operands: State | None, cell_clip: float, proj_clip: float, time_major: bool, output: QuantizedOutput
) -> Array:
    """Under `micro`, for a layer with no CIFG, peepholes, normalization or projection. It needs no intermediates.

    The types are those of LSTM's int8 form, or int16 for x and h with int64 biases. Each of a gate's two products
    saturates to int16 before they are added. Sigmoid and tanh come from the table of int16 LOGISTIC, and the
    products of gates are requantized as in MUL.
    """
    cell = TableCell(single_layer(operands), cell_clip, proj_clip, x.spec, intermediates=())
    return _as_output(forwards(cell.run, x.centered, time_major), cell, output)


@kernel("UNIDIRECTIONAL_SEQUENCE_LSTM", types={"qi8"}, when=_has_16_bit_sums)
def sequence_lstm_int8(
    x: Quantized,
    *operands: State | None,
    cell_clip: float,
    proj_clip: float,
    time_major: bool,
    intermediates: Sequence[TensorSpec],
    output: QuantizedOutput,
) -> Array:
    """The int8 form of LSTM with five intermediate tensors, at every step."""
    cell = IntegerCell(single_layer(operands), cell_clip, proj_clip, x.spec, intermediates)
    return _as_output(forwards(cell.run, x.centered, time_major), cell, output)
