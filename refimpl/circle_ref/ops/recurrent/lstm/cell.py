"""The LSTM recurrence, which all forms share, and its form on real numbers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from circle_ref.dispatch import Array, State
from circle_ref.errors import require
from circle_ref.ops.recurrent.floats import Floats, real, weights_beside
from circle_ref.ops.recurrent.lstm.layer import Gate, Layer, state_shapes
from circle_ref.ops.recurrent.sequences import keep_real, unroll
from circle_ref.quantization.activation import Activation


@dataclass(frozen=True)
class Cell(ABC):
    """Subclasses say how numbers are held and rounded."""

    layer: Layer[State]
    cell_clip: float
    proj_clip: float

    def run(self, sequences: Sequence[Array]) -> Array:
        require(self.cell_clip >= 0 and self.proj_clip >= 0, "cell_clip and proj_clip must not be negative")
        states = (self.layer.output_state, self.layer.cell_state)
        shapes = state_shapes(self.layer, sequences)
        first = [self.read(state).reshape(shape) for state, shape in zip(states, shapes, strict=True)]
        outputs, last = unroll(self.step, sequences, first)
        for state, values in zip(states, last, strict=True):
            self.write(state, values)
        return outputs

    def step(self, inputs: Sequence[Array], states: Sequence[Array]) -> list[Array]:
        h, c = states
        gates = self.layer.gates
        forget = self.sigmoid(self.gate_sum(gates["forget"], inputs, h, c))
        if "input" in gates:
            admit = self.sigmoid(self.gate_sum(gates["input"], inputs, h, c))
        else:
            admit = self.one_minus(forget)
        candidate = self.activate(self.gate_sum(gates["cell"], inputs, h, c))
        c = self.new_cell_state(forget, c, admit, candidate)
        # The output gate's peephole looks at the new cell state.
        reveal = self.sigmoid(self.gate_sum(gates["output"], inputs, h, c))
        return [self.new_output_state(reveal, c), c]

    @abstractmethod
    def read(self, state: State) -> Array:
        """The state in the form that the steps compute with."""

    @abstractmethod
    def write(self, state: State, values: Array) -> None:
        """Keep the last step's state for the next run."""

    @abstractmethod
    def gate_sum(self, gate: Gate[State], inputs: Sequence[Array], h: Array, c: Array) -> Array:
        """The gate's weighted inputs, normalized if it has weights for that, and its bias."""

    @abstractmethod
    def sigmoid(self, sums: Array) -> Array:
        """How far a gate is open."""

    @abstractmethod
    def one_minus(self, opening: Array) -> Array:
        """How far a gate is closed."""

    @abstractmethod
    def activate(self, sums: Array) -> Array:
        """The candidate for the cell state."""

    @abstractmethod
    def new_cell_state(self, forget: Array, c: Array, admit: Array, candidate: Array) -> Array:
        """`forget * c + admit * candidate`, clipped."""

    @abstractmethod
    def new_output_state(self, reveal: Array, c: Array) -> Array:
        """`reveal * activation(c)`, projected and clipped if the layer has a projection."""


@dataclass(frozen=True)
class RealCell(Cell):
    activation: Activation
    floats: Floats

    def read(self, state: State) -> Array:
        return self.floats.inexact(real(state))

    def write(self, state: State, values: Array) -> None:
        keep_real(state, values)

    def gate_sum(self, gate: Gate[State], inputs: Sequence[Array], h: Array, c: Array) -> Array:
        terms = [*zip(inputs, gate.input_weights, strict=True), (h, gate.recurrent_weights)]
        if gate.peephole:
            terms.append((c, gate.peephole))
        if not gate.norm_weights:
            return self._weighted_sum(terms, gate.bias)
        sums = self._weighted_sum(terms, None)
        normalized = (sums - sums.mean(axis=1, keepdims=True)) / np.sqrt(sums.var(axis=1, keepdims=True) + 1e-8)
        return self._weighted_sum([(self.floats.inexact(normalized), gate.norm_weights)], gate.bias)

    def sigmoid(self, sums: Array) -> Array:
        return self.floats.sigmoid(sums)

    def one_minus(self, opening: Array) -> Array:
        return 1 - opening

    def activate(self, sums: Array) -> Array:
        return self.floats.activate(sums, self.activation)

    def new_cell_state(self, forget: Array, c: Array, admit: Array, candidate: Array) -> Array:
        return _clipped(forget * c + admit * candidate, self.cell_clip)

    def new_output_state(self, reveal: Array, c: Array) -> Array:
        hidden = reveal * self.activate(c)
        if not self.layer.projection_weights:
            return hidden
        projected = self._weighted_sum([(hidden, self.layer.projection_weights)], self.layer.projection_bias)
        return _clipped(projected, self.proj_clip)

    def _weighted_sum(self, terms: Sequence[tuple[Array, State]], bias: State | None) -> Array:
        state = self.layer.output_state
        return self.floats.weighted_sum([(rows, weights_beside(state, weights)) for rows, weights in terms], bias)


def _clipped(values: Array, limit: float) -> Array:
    return np.clip(values, -limit, limit) if limit else values
