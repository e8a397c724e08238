"""The LSTM recurrence on integers.

Gate sums are int16 in Q3, gate openings and candidates in Q0, and the cell state in Q0 to Q6. Inputs and the output
state are held less their zero points.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from circle_ref.dispatch import Array, Operand, Rule, State, TensorSpec
from circle_ref.fast.twins import tabulated
from circle_ref.ops.recurrent.integers import float32_ratio, integer_sums
from circle_ref.ops.recurrent.lstm.cell import Cell
from circle_ref.ops.recurrent.lstm.layer import GATES, Gate
from circle_ref.ops.recurrent.sequences import keep
from circle_ref.quantization import fixed_point, transcendental
from circle_ref.quantization.requantize import Multiplier, requantize
from circle_ref.quantization.rounding import round_half_away, shift_rounding

Q0, Q3 = 2.0**-15, 2.0**-12
"""The scales of int16 words with no integer bits and with three."""


def int16(values: Array) -> Array:
    return fixed_point.saturate(values, 16)


@tabulated(bits=16)
def _on_words(words: Array, function: Callable[[Array, int, int], Array], integer_bits: int) -> Array:
    return function(words.astype(np.int64), integer_bits, 16)


def logistic16(words: Array) -> Array:
    """The fixed-point sigmoid from Q3 to Q0."""
    return _on_words(words.astype(np.int16), fixed_point.logistic, 3)


def tanh16(words: Array, integer_bits: int) -> Array:
    return _on_words(words.astype(np.int16), fixed_point.tanh, integer_bits)


@dataclass(frozen=True)
class IntegerCell(Cell):
    """The form with 16-bit gate sums. Its intermediates are the four gates' sums and the hidden value."""

    x: TensorSpec
    intermediates: Sequence[TensorSpec]
    rule: Rule

    @property
    def cell_bits(self) -> int:
        """The integer bits of the cell state."""
        return 15 + round(float(np.log2(self.layer.cell_state.scale)))

    def read(self, state: State) -> Array:
        return state.centered

    def write(self, state: State, values: Array) -> None:
        keep(state, state.spec.saturate(values + state.zero_point))

    def gate_sum(self, gate: Gate[State], inputs: Sequence[Array], h: Array, c: Array) -> Array:
        scale = self.intermediates[GATES.index(gate.name)].scale if gate.norm_weights else Q3
        early_bias = 0 if gate.norm_weights else gate.bias.values
        sums = int16(self.product(inputs[0], self.x.scale, gate.input_weights[0], early_bias, scale))
        sums = int16(sums + self.product(h, self.layer.output_state.scale, gate.recurrent_weights, 0, scale))
        if gate.peephole:
            to_sums = float32_ratio(Q0 * 2**self.cell_bits, gate.peephole.scale, scale)
            sums = int16(sums + requantize(c * gate.peephole.values, to_sums, self.rule))
        return _normalized(sums, gate.norm_weights, gate.bias, self.rule) if gate.norm_weights else sums

    def sigmoid(self, sums: Array) -> Array:
        return logistic16(sums)

    def tanh(self, words: Array, integer_bits: int) -> Array:
        return tanh16(words, integer_bits)

    def one_minus(self, opening: Array) -> Array:
        return 2**15 - 1 - opening

    def activate(self, sums: Array) -> Array:
        return self.tanh(sums, 3)

    def kept(self, forget: Array, c: Array) -> Array:
        return shift_rounding(forget * c, 15)

    def admitted(self, admit: Array, candidate: Array) -> Array:
        return shift_rounding(admit * candidate, 15 + self.cell_bits)

    def new_cell_state(self, forget: Array, c: Array, admit: Array, candidate: Array) -> Array:
        c = int16(self.kept(forget, c) + self.admitted(admit, candidate))
        if not self.cell_clip:
            return c
        limit = min(_whole_steps(self.cell_clip, self.layer.cell_state.scale), 2**15 - 1)
        return np.clip(c, -limit, limit)

    def new_output_state(self, reveal: Array, c: Array) -> Array:
        spec, state = self.intermediates[4], self.layer.output_state.spec
        hidden = requantize(reveal * self.tanh(c, self.cell_bits), float32_ratio(Q0, Q0, spec.scale), self.rule)
        if not self.layer.projection_weights:
            stored = fixed_point.saturate(hidden + spec.zero_point, 8).astype(np.int8)
            return Operand(spec, stored).converted_to(state).centered
        # Before a projection, TFLite gives the hidden value's zero point the opposite sign.
        hidden = fixed_point.saturate(hidden - spec.zero_point, 8) + spec.zero_point
        return self.projected(hidden, spec.scale, self.layer.projection_weights)

    def projected(self, hidden: Array, scale: float, weights: Operand) -> Array:
        state, bias = self.layer.output_state, self.layer.projection_bias
        h = self.product(hidden, scale, weights, bias.values if bias else 0, state.scale)
        least = -128
        if self.proj_clip:
            limit = _whole_steps(self.proj_clip, state.scale)
            h, least = np.clip(h, -limit, limit), -127
        return np.clip(h + state.zero_point, least, 127) - state.zero_point

    def product(self, rows: Array, scale: float, weights: Operand, bias: Array | int, result_scale: float) -> Array:
        ratio = float32_ratio(scale, weights.scale, result_scale)
        return requantize(integer_sums(rows, weights.values) + bias, ratio, self.rule)


def _whole_steps(limit: float, scale: float) -> int:
    return int(np.minimum(np.float32(limit) / np.float32(scale), 2**16))


def _toward_zero(dividend: Array, divisor: int) -> Array:
    return np.sign(dividend) * (np.abs(dividend) // divisor)


def _normalized(sums: Array, weights: Operand, bias: Operand, rule: Rule) -> Array:
    """Layer normalization to Q3. The mean and the normalized values have ten fraction bits."""
    cells = sums.shape[1]
    mean = _toward_zero(sums.sum(axis=1, keepdims=True) << 10, cells)
    variance = ((sums * sums).sum(axis=1, keepdims=True) * (2**20 // cells) - mean * mean) >> 20
    stand_in = int(np.clip(10000 * np.float32(weights.scale), 1, 2**30))
    inverse_deviation = fixed_point.inverse_sqrt(np.where(variance < 1, stand_in, variance))
    normalized = requantize((sums << 10) - mean, inverse_deviation, rule)
    weighted = shift_rounding(normalized * weights.values + bias.values, 10)
    return int16(requantize(weighted, Multiplier.of(weights.scale).shifted(12), rule))


@dataclass(frozen=True)
class NarrowCell(IntegerCell):
    """The form with 8-bit products. Each gate has three intermediates: its sum, and its two products."""

    def gate_sum(self, gate: Gate[State], inputs: Sequence[Array], h: Array, c: Array) -> Array:  # noqa: ARG002
        first = 3 * GATES.index(gate.name)
        total, of_x, of_h = self.intermediates[first : first + 3]
        from_x = self._narrow_product(inputs[0], self.x.scale, gate.input_weights[0], of_x, total)
        from_h = self._narrow_product(h, self.layer.output_state.scale, gate.recurrent_weights, of_h, total)
        assert gate.norm_weights, "the kernel's condition asks for them"
        return _normalized_in_float32(int16(from_x + from_h), gate.norm_weights, gate.bias)

    def sigmoid(self, sums: Array) -> Array:
        return _cut_to_q0(transcendental.logistic((sums * Q3).astype(np.float32)))

    def tanh(self, words: Array, integer_bits: int) -> Array:
        return _cut_to_q0(transcendental.tanh((words * Q0 * 2**integer_bits).astype(np.float32)))

    def new_output_state(self, reveal: Array, c: Array) -> Array:
        assert self.layer.projection_weights, "the kernel's condition asks for them"
        return self.projected(shift_rounding(reveal * self.tanh(c, 0), 15), Q0, self.layer.projection_weights)

    def _narrow_product(self, rows: Array, scale: float, weights: Operand, own: TensorSpec, total: TensorSpec) -> Array:
        """A product that is saturated to int8 in its own scale, and then brought to the scale of the gate's sum."""
        stored = fixed_point.saturate(self.product(rows, scale, weights, 0, own.scale) + own.zero_point, 8)
        return requantize(stored - own.zero_point, float32_ratio(own.scale, 1, total.scale), self.rule)


def _cut_to_q0(values: Array) -> Array:
    return int16(np.trunc(values / Q0).astype(np.int64))


def _normalized_in_float32(sums: Array, weights: Operand, bias: Operand) -> Array:
    """Layer normalization to Q3, with every step in float32 and the sums taken from left to right."""
    values, cells, scale = sums.astype(np.float32), sums.shape[1], np.float32(weights.scale)
    mean = np.cumsum(values, axis=1)[:, -1:] / cells
    variance = np.cumsum(values * values, axis=1)[:, -1:] / cells - mean * mean
    normalized = (values - mean) * (1 / np.sqrt(np.where(variance > 0, variance, np.float32(1e-8))))
    weighted = normalized * weights.values * scale + bias.values.astype(np.float32) * (scale / 2**10)
    return np.clip(round_half_away(weighted / Q3), -(2**15), 2**15 - 1).astype(np.int64)
