"""tflite-micro's integer LSTM, which is put together from its FULLY_CONNECTED, MUL, LOGISTIC and TANH."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from circle_ref.dispatch import Array, Operand, Rule, State
from circle_ref.ops.recurrent.integers import integer_sums
from circle_ref.ops.recurrent.lstm.integer_cells import Q0, Q3, IntegerCell, int16
from circle_ref.ops.recurrent.lstm.layer import Gate
from circle_ref.quantization.lookup_tables import logistic_int16, tanh_int16
from circle_ref.quantization.requantize import requantize


@dataclass(frozen=True)
class TableCell(IntegerCell):
    sum_rule: Rule
    """For the products with weights, whose accumulator has 64 bits beside an int16 input."""

    def gate_sum(self, gate: Gate[State], inputs: Sequence[Array], h: Array, c: Array) -> Array:  # noqa: ARG002
        from_x = self._product(inputs[0], self.x.scale, gate.input_weights[0], gate.bias.values)
        from_h = self._product(h, self.layer.output_state.scale, gate.recurrent_weights, 0)
        return int16(from_x + from_h)

    def _product(self, rows: Array, scale: float, weights: Operand, bias: Array | int) -> Array:
        accumulator = integer_sums(rows, weights.values) + bias
        return int16(requantize(accumulator, scale * weights.scale / Q3, self.sum_rule))

    def sigmoid(self, sums: Array) -> Array:
        return logistic_int16(3 * sums)

    def tanh(self, words: Array, integer_bits: int) -> Array:
        return tanh_int16(((3 * words << integer_bits) + 4) >> 3)

    def kept(self, forget: Array, c: Array) -> Array:
        return requantize(forget * c, Q0, self.rule)

    def admitted(self, admit: Array, candidate: Array) -> Array:
        return int16(requantize(admit * candidate, Q0 * Q0 / self.layer.cell_state.scale, self.rule))

    def new_output_state(self, reveal: Array, c: Array) -> Array:
        state = self.layer.output_state
        h = requantize(reveal * self.tanh(c, self.cell_bits), Q0 * Q0 / state.scale, self.rule)
        return state.spec.saturate(h + state.zero_point).astype(np.int64) - state.zero_point
