"""Circle's gated recurrent unit."""

from collections.abc import Sequence

import numpy as np

from circle_ref.dispatch import LUCI, Array, Operand, Real, kernel
from circle_ref.errors import require
from circle_ref.model.types import FLOAT
from circle_ref.ops.recurrent.accuracy import RECURRENCE
from circle_ref.ops.recurrent.floats import FLOAT64, Floats, real, weights_beside
from circle_ref.ops.recurrent.sequences import unroll
from circle_ref.quantization.activation import Activation
from circle_ref.shapes import require_rank, require_shape


@kernel(
    "GRU",
    types=FLOAT,
    accuracy=RECURRENCE,
    source=LUCI,
    ignores={
        "time_major": "axis 0 is always time; ONE writes false for such models, and its kernels never read it",
        "fused_activation_function": "it must be NONE",
    },
)
def gru(
    x: Real,
    input_weights: Operand,
    input_bias: Operand | None,
    recurrent_weights: Operand,
    recurrent_bias: Operand | None,
    state: Operand,
    *,
    fused_activation_function: Activation,
    return_sequences: bool,
    floats: Floats = FLOAT64,
) -> Real:
    """A gated recurrent unit over x [time, batch, features], from a state h [batch, units] that it leaves as it is.

    Each step splits `a = x @ input_weights.T + input_bias` and `b = h @ recurrent_weights.T + recurrent_bias`
    into three parts of `units` columns, for the update gate z, the reset gate r and the candidate n:

        z = sigmoid(a_z + b_z)
        r = sigmoid(a_r + b_r)
        n = tanh(a_n + r * b_n)
        h = z * h + (1 - z) * n

    The output is the last h as [1, batch, units], or with `return_sequences` every h. The fused activation must be
    NONE. The state may also be [1, batch, units], like the output. ONE calls the input weights `hidden_hidden` and the
    recurrent weights `hidden_input`.
    """
    require(fused_activation_function == "NONE", "it takes no fused activation")
    require_rank(x, "x", 3)
    require_rank(state.values, "the state", 2, 3)
    (_, batch, features), units = x.shape, state.shape[-1]
    require_shape(state.values, "the state", (1, batch, units)[-state.values.ndim :])
    require_shape(input_weights.values, "the input weights", (3 * units, features))
    require_shape(recurrent_weights.values, "the recurrent weights", (3 * units, units))
    for bias in filter(None, (input_bias, recurrent_bias)):
        require_shape(bias.values, "a bias", (3 * units,))

    def parts(rows: Array, weights: Operand, bias: Operand | None) -> list[Array]:
        return np.split(floats.weighted_sum([(rows, weights_beside(state, weights))], bias), 3, axis=1)

    def step(inputs: Sequence[Array], states: Sequence[Array]) -> list[Array]:
        (h,) = states
        a_z, a_r, a_n = parts(inputs[0], input_weights, input_bias)
        b_z, b_r, b_n = parts(h, recurrent_weights, recurrent_bias)
        z, r = floats.sigmoid(a_z + b_z), floats.sigmoid(a_r + b_r)
        n = floats.activate(a_n + r * b_n, "TANH")
        return [z * h + (1 - z) * n]

    outputs, (last,) = unroll(step, [x], [real(state).reshape(batch, units)])
    return outputs if return_sequences else last[np.newaxis]
