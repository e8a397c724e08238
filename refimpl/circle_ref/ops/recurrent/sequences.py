"""Walking through time: layouts, directions, and the state between runs."""

from collections.abc import Callable, Sequence

import numpy as np

from circle_ref.dispatch import Array, State
from circle_ref.errors import LimitError, require
from circle_ref.limits import active_limits, checked_loop, checked_shape
from circle_ref.shapes import require_rank

Step = Callable[[Sequence[Array], Sequence[Array]], Sequence[Array]]
"""From one step's inputs and the old states to the new states, all [batch, size]. The first state is the output."""

Direction = Callable[[Sequence[Array]], Array]
"""From input sequences [time, batch, features] to an output sequence [time, batch, size]."""


def unroll(step: Step, sequences: Sequence[Array], states: Sequence[Array]) -> tuple[Array, Sequence[Array]]:
    """The output of every step, and the last states."""
    steps, limit = len(sequences[0]), active_limits().loop_iterations
    if steps > limit:
        raise LimitError(f"a sequence of {steps} steps is over the limit of {limit} (loop_iterations)")
    checked_loop(steps)
    outputs = np.empty(checked_shape((steps, *states[0].shape)), states[0].dtype)
    for time, inputs in enumerate(zip(*sequences, strict=True)):
        states = step(inputs, states)
        outputs[time] = states[0]
    return outputs, states


def one_step(direction: Direction, x: Array) -> Array:
    require_rank(x, "x", 2)
    return direction([x[np.newaxis]])[0]


def forwards(direction: Direction, x: Array, time_major: bool) -> Array:
    require_rank(x, "x", 3)
    return _in_layout(direction([_in_layout(x, time_major)]), time_major)


def both_ways(
    forward: Direction,
    backward: Direction,
    x: Array,
    aux: Array | None,
    *,
    has_aux_weights: bool,
    time_major: bool,
    merge_outputs: bool,
) -> list[Array]:
    """With weights, `aux` is a second input of both directions. Without, it replaces x in the backward one."""
    require_rank(x, "x", 3)
    if aux is None:
        require(not has_aux_weights, "auxiliary weights need an auxiliary input")
        forward_inputs = backward_inputs = [x]
    else:
        require(aux.shape[:-1] == x.shape[:-1], "the auxiliary input must have the time and batch sizes of x")
        forward_inputs, backward_inputs = ([x, aux], [x, aux]) if has_aux_weights else ([x], [aux])
    first = forward([_in_layout(each, time_major) for each in forward_inputs])
    second = backward([_in_layout(each, time_major)[::-1] for each in backward_inputs])[::-1]
    outputs = [np.concatenate([first, second], axis=-1)] if merge_outputs else [first, second]
    return [_in_layout(each, time_major) for each in outputs]


def _in_layout(sequence: Array, time_major: bool) -> Array:
    """From the model's layout to time first, or back again."""
    return sequence if time_major else sequence.swapaxes(0, 1)


def keep(state: State, stored: Array) -> None:
    """Only a variable remembers. Any other tensor just gives the state to start from."""
    if state.spec.tensor.is_variable:
        state.update(stored)


def keep_real(state: State, values: Array) -> None:
    keep(state, state.spec.store(values.reshape(state.shape)))
