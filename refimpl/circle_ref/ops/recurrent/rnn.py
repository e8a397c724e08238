"""The plain recurrent layer: one step, a sequence, and a sequence in both directions."""

from collections.abc import Sequence
from dataclasses import dataclass

from circle_ref.dispatch import Array, Operand, Real, State, kernel
from circle_ref.errors import require
from circle_ref.model.types import FLOAT
from circle_ref.ops.recurrent.accuracy import RECURRENCE
from circle_ref.ops.recurrent.floats import FLOAT64, Floats, real, weights_beside
from circle_ref.ops.recurrent.hybrid import with_hybrid_form
from circle_ref.ops.recurrent.sequences import both_ways, forwards, keep_real, one_step, unroll
from circle_ref.quantization.activation import Activation
from circle_ref.shapes import require_rank, require_shape


@dataclass(frozen=True)
class _Layer:
    input_weights: Sequence[Operand]
    """A matrix for each input sequence."""
    recurrent_weights: Operand
    bias: Operand
    state: State
    activation: Activation
    floats: Floats

    def run(self, sequences: Sequence[Array]) -> Array:
        self._check_shapes(sequences)
        outputs, (last,) = unroll(self._step, sequences, [self.floats.inexact(real(self.state))])
        keep_real(self.state, last)
        return outputs

    def _step(self, inputs: Sequence[Array], states: Sequence[Array]) -> list[Array]:
        matrices = [weights_beside(self.state, each) for each in (*self.input_weights, self.recurrent_weights)]
        terms = list(zip([*inputs, *states], matrices, strict=True))
        return [self.floats.activate(self.floats.weighted_sum(terms, self.bias), self.activation)]

    def _check_shapes(self, sequences: Sequence[Array]) -> None:
        require_rank(self.bias.values, "the bias", 1)
        (units,) = self.bias.shape
        for sequence, weights in zip(sequences, self.input_weights, strict=True):
            require_shape(weights.values, "the input weights", (units, sequence.shape[2]))
        require_shape(self.recurrent_weights.values, "the recurrent weights", (units, units))
        require_shape(self.state.values, "the state", (sequences[0].shape[1], units))


@kernel("RNN", types=FLOAT, accuracy=RECURRENCE)
@with_hybrid_form("RNN", RECURRENCE)
def rnn(
    x: Real,
    weights: Operand,
    recurrent_weights: Operand,
    bias: Operand,
    state: State,
    *,
    fused_activation_function: Activation,
    floats: Floats = FLOAT64,
) -> Real:
    """One step: `h = activation(x @ weights.T + h @ recurrent_weights.T + bias)` is the output and the new state.

    x is [batch, features], weights [units, features], recurrent_weights [units, units], bias [units] and the
    state h [batch, units]. A state that is a variable tensor lasts until the next run.
    """
    return one_step(_Layer([weights], recurrent_weights, bias, state, fused_activation_function, floats).run, x)


@kernel("UNIDIRECTIONAL_SEQUENCE_RNN", types=FLOAT, accuracy=RECURRENCE)
@with_hybrid_form("UNIDIRECTIONAL_SEQUENCE_RNN", RECURRENCE)
def sequence_rnn(
    x: Real,
    weights: Operand,
    recurrent_weights: Operand,
    bias: Operand,
    state: State,
    *,
    fused_activation_function: Activation,
    time_major: bool,
    floats: Floats = FLOAT64,
) -> Real:
    """RNN at every step of x, which is [time, batch, features] if `time_major`, else [batch, time, features].

    The output holds every step's h, in the same layout.
    """
    layer = _Layer([weights], recurrent_weights, bias, state, fused_activation_function, floats)
    return forwards(layer.run, x, time_major)


@kernel("BIDIRECTIONAL_SEQUENCE_RNN", types=FLOAT, accuracy=RECURRENCE)
@with_hybrid_form("BIDIRECTIONAL_SEQUENCE_RNN", RECURRENCE)
def bidirectional_rnn(
    x: Real,
    forward_weights: Operand,
    forward_recurrent_weights: Operand,
    forward_bias: Operand,
    forward_state: State,
    backward_weights: Operand,
    backward_recurrent_weights: Operand,
    backward_bias: Operand,
    backward_state: State,
    aux: Real | None,
    forward_aux_weights: Operand | None,
    backward_aux_weights: Operand | None,
    *,
    fused_activation_function: Activation,
    time_major: bool,
    merge_outputs: bool,
    floats: Floats = FLOAT64,
) -> list[Real]:
    """Two UNIDIRECTIONAL_SEQUENCE_RNN layers, of which the second walks from the last step to the first.

    There is an output for each, or with `merge_outputs` one that joins them on the last axis. `aux` has the time and
    batch sizes of x. If both layers have auxiliary weights, each adds `aux @ aux_weights.T` to its sum. If neither
    has, the backward layer reads `aux` in place of x.
    """
    has_aux_weights = forward_aux_weights is not None
    require(
        has_aux_weights == (backward_aux_weights is not None), "both directions or none must have auxiliary weights"
    )
    forward_inputs = [each for each in (forward_weights, forward_aux_weights) if each]
    backward_inputs = [each for each in (backward_weights, backward_aux_weights) if each]
    activation = fused_activation_function
    forward = _Layer(forward_inputs, forward_recurrent_weights, forward_bias, forward_state, activation, floats)
    backward = _Layer(backward_inputs, backward_recurrent_weights, backward_bias, backward_state, activation, floats)
    return both_ways(
        forward.run,
        backward.run,
        x,
        aux,
        has_aux_weights=has_aux_weights,
        time_major=time_major,
        merge_outputs=merge_outputs,
    )
