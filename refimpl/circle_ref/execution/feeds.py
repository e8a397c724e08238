"""Passing outputs of one step to inputs of the next, as a KV cache needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from circle_ref.entry import Call, Entry, entry_point, fits
from circle_ref.errors import InvalidInputError
from circle_ref.model import Model, Tensor
from circle_ref.model.types import Array
from circle_ref.quantization.tensors import Operand, TensorSpec
from circle_ref.spelling import no_such


@dataclass(frozen=True)
class Feeds:
    pairs: Sequence[str] = ()
    """Each is OUTPUT=INPUT. A side is a name, a position such as output1, or a name with one `*`."""
    slides: bool = False
    """Whether a cache of a fixed size takes a longer or a shorter output, by dropping its oldest entries."""

    def __bool__(self) -> bool:
        return bool(self.pairs)

    def next_call(self, model: Model, last: Call, outputs: Sequence[Array], call: Call) -> Call:
        """The call with its fed inputs taken from the outputs of the last one."""
        source, target = entry_point(model, last.signature), entry_point(model, call.signature)
        inputs, fed = list(call.inputs), set()
        for pair in self.pairs:
            for output, input in _positions(pair, source, target):
                what = f"--feed {source.output_names[output]}={target.input_names[input]}"
                if input in fed:
                    raise InvalidInputError(f"{what}: that input is fed twice")
                fed.add(input)
                tensor = target.input_tensors[input]
                values = _converted(outputs[output], source.output_tensors[output], tensor, what)
                before = (last if last.signature == call.signature else call).inputs[input]
                inputs[input] = self._fitted(values, before, tensor, what)
        return replace(call, inputs=tuple(inputs))

    def _fitted(self, values: Array, before: Array, tensor: Tensor, what: str) -> Array:
        if tensor.declared_shape is None or fits(values.shape, tensor.declared_shape):
            return values
        axes = [at for at in range(values.ndim) if values.ndim == before.ndim and values.shape[at] != before.shape[at]]
        if not (self.slides and len(axes) == 1):
            hint = f"; --sliding-window keeps the newest entries along axis {axes[0]}" if len(axes) == 1 else ""
            shapes = f"the output has shape {list(values.shape)}, and the input {list(tensor.declared_shape)}"
            raise InvalidInputError(f"{what}: {shapes}{hint}")
        joined, length = np.concatenate([before, values], axes[0]), values.shape[axes[0]]
        return np.split(joined, [length], axes[0])[1]


def _converted(values: Array, output: Tensor, input: Tensor, what: str) -> Array:
    source, target = TensorSpec(output), TensorSpec(input)
    if not (source.stores_like(target) or (source.is_encoded and target.is_encoded)):
        raise InvalidInputError(f"{what}: the output is {output.type}, and the input {input.type}")
    return Operand(source, values).converted_to(target).values


def _positions(pair: str, source: Entry, target: Entry) -> list[tuple[int, int]]:
    """Names may hold "=" themselves, so the pair is split where its left side names an output."""
    splits = [(pair[:at], pair[at + 1 :]) for at, letter in enumerate(pair) if letter == "="]
    if not splits:
        raise InvalidInputError(f"--feed takes OUTPUT=INPUT, not {pair!r}")
    left, right = next((each for each in splits if each[0] in source.output_names), splits[0])
    outputs, inputs = _named(left, source.output_names, "output"), _named(right, target.input_names, "input")
    if outputs.keys() != inputs.keys():
        raise InvalidInputError(f"--feed {pair}: * stands for {list(outputs)} in outputs, but {list(inputs)} in inputs")
    return [(outputs[key], inputs[key]) for key in outputs]


def _named(text: str, names: Sequence[str], role: str) -> dict[str, int]:
    """The positions that the text names, by what its `*` stands for."""
    numbered = [f"{role}{position}" for position in range(len(names))]
    if names.count(text) > 1:
        raise InvalidInputError(f"several {role}s are named {text!r}; give the position, such as {numbered[0]}")
    for candidates in (names, numbered):
        if text in candidates:
            return {"": candidates.index(text)}
    head, star, tail = text.partition("*")
    matches = {
        name.removeprefix(head).removesuffix(tail): position
        for position, name in enumerate(names)
        if star and name.startswith(head) and name.removeprefix(head).endswith(tail)
    }
    if not matches:
        raise InvalidInputError(f"--feed: {no_such(role, text, names)}")
    return matches
