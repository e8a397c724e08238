"""The inputs on which two models are compared."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

import circle_ref
from circle_conformance.equivalence.criteria import Criteria
from circle_recipes.graph import Call
from circle_ref.inner import Stream, TensorSpec, entry_point
from circle_ref.model import Model, Tensor, types
from circle_ref.model.types import Array

_FORMS: dict[str, Callable[[Array], Array]] = {
    "": lambda x: x,
    ", floats times 8": lambda x: x * 8,  # to reach clamps such as RELU6
    ", floats divided by 16": lambda x: x / 16,  # so that an epsilon or a small offset matters
    ", floats made positive": np.abs,  # for roots and logarithms
    ", floats times -32": lambda x: x * -32,  # so that even a few small values pass a clamp on either side
}
DEFAULT_SEEDS = len(_FORMS)


@dataclass(frozen=True)
class Trial:
    """Calls in order, from a model's initial state."""

    name: str
    calls: tuple[Call, ...]
    is_made_up: bool = False
    """Whether the inputs may lie outside the model's domain. Nothing is asked where the first model has no result."""


def seeded_trials(
    model: Model, signature: str | None, criteria: Criteria, first: int = 0, count: int = DEFAULT_SEEDS
) -> Iterator[Trial]:
    for turn in range(count):
        form = _form(turn, criteria)
        inputs = circle_ref.seeded_inputs(model, seed=first + turn, signature=signature)
        call = Call(tuple(_in_form(form, values) for values in inputs), signature, is_seeded=True)
        yield Trial(f"seed {first + turn}{form}", (call,), is_made_up=True)


def further_trials(model: Model, calls: Sequence[Call], criteria: Criteria) -> Iterator[Trial]:
    """The same calls with each input's values in another order, which keeps them in their range."""
    for turn in range(1, DEFAULT_SEEDS):
        form, stream = _form(turn, criteria), Stream(f"further inputs {turn}")
        changed = []
        for call in calls:
            pairs = zip(entry_point(model, call.signature).input_tensors, call.inputs, strict=True)
            inputs = tuple(_in_form(form, _shuffled(tensor, values, stream)) for tensor, values in pairs)
            changed.append(replace(call, inputs=inputs, is_seeded=False))
        yield Trial(f"shuffle {turn} of the inputs{form}", tuple(changed), is_made_up=True)


def _form(turn: int, criteria: Criteria) -> str:
    return "" if criteria.allows_loss else list(_FORMS)[turn % len(_FORMS)]


def _in_form(form: str, values: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(_FORMS[form](values), values.dtype) if types.is_float(values.dtype) else values


def _shuffled(tensor: Tensor, values: Array, stream: Stream) -> Array:
    """Plain integers stay, since they may be sizes, axes or sorted indices."""
    if types.is_integer(tensor.type) and not TensorSpec(tensor).is_quantized:
        return values
    return values.ravel()[stream.words((values.size,)).argsort()].reshape(values.shape)
