"""Near misses: changes to a pattern after which its usual rewrite is wrong, or needs more care.

A kind of variation looks at a draft, and gives a `Variation` for each place where it applies, or none.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from circle_recipes.families.patterns.kit.arithmetic import CLAMPS
from circle_recipes.families.patterns.kit.draft import Draft, Op, Tensor, ops
from circle_recipes.families.patterns.kit.words import like

LAYERS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED")
POOLS = ("AVERAGE_POOL_2D", "MAX_POOL_2D")
_FUSING = ("ADD", "SUB", "MUL", "DIV", *LAYERS, *POOLS)


class Variation(NamedTuple):
    name: str
    doc: str
    apply: Callable[[], object]
    """Changes the draft in which the variation was found."""


Variations = Iterator[Variation]
KINDS: dict[str, Callable[[Draft], Variations]] = {}


def kind(function: Callable[[Draft], Variations]) -> Callable[[Draft], Variations]:
    KINDS[function.__name__] = function
    return function


def named(number: int, member: Op) -> str:
    return f"Operator {number} ({member.name})"


def _is_never_negative(tensor: Tensor) -> bool:
    if not (member := tensor.op):
        if tensor.values is not None:
            return not callable(tensor.values) and bool(np.min(tensor.values) >= 0)
        return tensor.between is not None and tensor.between[0] >= 0 and not tensor.has_both_signs
    name = member.options.get("fused_activation_function", member.name)
    if name in ("RELU", "RELU6", "ABS", "EXP", "LOGISTIC", "SOFTMAX", "SQRT", "RSQRT", "SQUARE", "SQUARED_DIFFERENCE"):
        return True
    if name == "MUL" and member.operands[0] is member.operands[1]:
        return True
    return name in ("ADD", "MUL", "DIV", "POW", "MEAN", "SUM", "PAD", *POOLS) and all(
        map(_is_never_negative, member.data)
    )


def _fused(number: int, member: Op, word: str, activation: str) -> Variation:
    change = partial(member.options.update, fused_activation_function=activation)
    return Variation(f"{word}_on_{number}", f"{named(number, member)} has a fused {activation}.", change)


@kind
def activation(draft: Draft) -> Variations:
    """A fused RELU on each member in turn whose result it can change."""
    for number, member in draft.numbered(*_FUSING):
        if "fused_activation_function" not in member.options and not _is_never_negative(member.results[0]):
            yield _fused(number, member, "relu", "RELU")


@kind
def clamps(draft: Draft) -> Variations:
    """The other fused activations, on the last member that can have one."""
    for number, member in list(draft.numbered(*_FUSING))[-1:]:
        yield _fused(number, member, "relu6", "RELU6")
        yield _fused(number, member, "relu1", "RELU_N1_TO_1")


def _intermediates(draft: Draft) -> list[tuple[int, Op, Tensor]]:
    """The first and the last, which stand for the others."""
    read = [each for each in draft.tensors("result") if each not in draft.outputs]
    found = [
        (number, member, results[0])
        for number, member in enumerate(draft.members())
        if (results := [each for each in member.results if each in read])
    ]
    return found[:1] + found[1:][-1:]


def _read_last(draft: Draft, tensor: Tensor) -> None:
    draft.outputs.append(tensor + like(tensor))


@kind
def output(draft: Draft) -> Variations:
    """An intermediate is also an output."""
    for number, member, result in _intermediates(draft):
        doc = f"{named(number, member)} also gives an output of the model."
        yield Variation(f"output_of_{number}", doc, partial(draft.outputs.append, result))


@kind
def reader(draft: Draft) -> Variations:
    """An intermediate has a second reader."""
    for number, member, result in _intermediates(draft):
        doc = f"{named(number, member)} has a second reader, which runs last."
        yield Variation(f"reader_of_{number}", doc, partial(_read_last, draft, result))


def _compute(x: Tensor) -> None:
    """Turns an input into the result of an operator, with about the same range."""
    assert x.between
    low, high = x.between
    main = replace(x, between=(0.9 * low, 0.9 * high))
    x.role, x.op = "result", Op("ADD", [main, like(main, (0.1 * low, 0.1 * high))], {}, [x])


@kind
def inside(draft: Draft) -> Variations:
    """Operators come before and after, since a model's own inputs and outputs are never overwritten or removed."""

    def surround() -> None:
        for x in inputs:
            _compute(x)
        draft.outputs[:] = [each + each for each in draft.outputs]

    inputs = [each for each in draft.tensors("input") if each.between]
    yield Variation("inside", "The inputs are computed, and each result is both operands of an ADD.", surround)


@kind
def read_later(draft: Draft) -> Variations:
    """The pattern's input is still needed after it."""

    def read_again(x: Tensor) -> None:
        _compute(x)
        draft.outputs[:] = [each + like(each) for each in draft.outputs]
        _read_last(draft, x)

    for x in [each for each in draft.tensors("input") if each.between][:1]:
        yield Variation(
            "input_read_later", "The input is computed, and is read again at the end.", partial(read_again, x)
        )


@kind
def shared(draft: Draft) -> Variations:
    """Constants have a second reader, for which they must stay as they are."""

    def add_twins(copies_weights: bool) -> None:
        for member in draft.members():
            if len(member.having("input", "result")) < len(member.operands):
                operands = [like(each) if each.role in ("input", "result") else each for each in member.operands]
                operands = [replace(each) if copies_weights and each.role == "weights" else each for each in operands]
                label = member.results[0].label
                draft.outputs += ops(member.name, len(member.results), *operands, out=label, **member.options)

    if draft.tensors("weights", "channelwise", "constant", "number", "indices"):
        doc = "Each constant is also read by an operator outside the pattern."
        yield Variation("shared_constants", doc, partial(add_twins, False))
    if draft.tensors("bias"):
        doc = "Each constant but the weights is also read by an operator outside the pattern."
        yield Variation("shared_bias", doc, partial(add_twins, True))


def _feed(draft: Draft, constants: list[Tensor]) -> None:
    for each in constants:
        each.is_fed = True
    if len(draft.growth) == 1:
        draft.growth = (0, 0)


@kind
def fed(draft: Draft) -> Variations:
    """An operand that is usually constant is an input, with new values in a second call."""
    for number, member in enumerate(draft.members()):
        if constants := [each for each in member.having("weights", "channelwise", "constant") if each.values is None]:
            doc = f"{named(number, member)} gets an input in place of a constant, and it changes in a second call."
            yield Variation(f"input_to_{number}", doc, partial(_feed, draft, constants[:1]))
    if biases := draft.tensors("bias"):
        yield Variation(
            "input_as_bias", "The bias is an input, and changes in a second call.", partial(_feed, draft, biases)
        )


@kind
def fed_indices(draft: Draft) -> Variations:
    """Paddings, axes or a permutation are known only at run time."""
    for first in draft.tensors("indices")[:1]:
        yield Variation("input_as_indices", "The first integer operand is an input.", partial(_feed, draft, [first]))


def _swap(members: list[Op]) -> None:
    for member in members:
        member.operands.reverse()


@kind
def swapped(draft: Draft) -> Variations:
    """Operands change places: all at once where that changes nothing, and one pair at a time where it does."""
    commutative = [member for _, member in draft.numbered("ADD", "MUL", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE")]
    if any(member.operands[0] is not member.operands[1] for member in commutative):
        doc = "Each commutative operator has its operands swapped."
        yield Variation("swapped", doc, partial(_swap, commutative))
    for number, member in draft.numbered("SUB", "DIV"):
        yield Variation(
            f"swapped_{number}", f"{named(number, member)} has its operands swapped.", member.operands.reverse
        )


@kind
def numbers(draft: Draft) -> Variations:
    """A number of a formula is another."""

    def move(each: Tensor) -> None:
        assert isinstance(each.values, int | float)
        each.values = each.values * 0.875 or 0.375

    for number, member in enumerate(draft.members()):
        for each in member.having("number"):
            doc = f"{named(number, member)} has another number in place of {each.values:.3g}."
            yield Variation(f"other_number_in_{number}", doc, partial(move, each))


@kind
def same_scale(draft: Draft) -> Variations:
    """A quantized clamp does not rescale, which is when runtimes fuse it."""
    for _, member in list(draft.numbered(*CLAMPS))[-1:]:
        doc = "The activation's input and output have one scale and zero point."
        yield Variation("same_scale", doc, partial(setattr, member, "keeps_the_scale", True))


@kind
def second_call(draft: Draft) -> Variations:
    """What the first call overwrote, or kept, shows in the second."""
    yield Variation(
        "second_call", "The model is called twice, with new inputs.", partial(setattr, draft, "growth", (0, 0))
    )


def _resize(draft: Draft, axes: tuple[int, ...]) -> None:
    draft.growth, draft.dynamic_axes = (0, 2, 1), axes


@kind
def resized(draft: Draft) -> Variations:
    """The memory plan must be made again."""
    if draft.tensors("input"):
        yield Variation(
            "resized", "The first axis grows in a second call, and shrinks in a third.", partial(_resize, draft, (0,))
        )


@kind
def resized_image(draft: Draft) -> Variations:
    """Padding must be computed again."""
    if any(draft.numbered(*LAYERS[:2], *POOLS)):
        doc = "The image grows in a second call, and shrinks in a third."
        yield Variation("resized_image", doc, partial(_resize, draft, (1, 2)))
