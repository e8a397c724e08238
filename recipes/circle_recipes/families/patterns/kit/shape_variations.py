"""Near misses in shapes: how a constant broadcasts, how a window moves, which axes are reduced."""

from collections.abc import Callable
from functools import partial
from typing import Any

from circle_recipes.families.patterns.kit.draft import Draft, Op, Tensor
from circle_recipes.families.patterns.kit.variations import LAYERS, POOLS, Variation, Variations, kind, named
from circle_recipes.families.patterns.kit.words import reduce, reshape
from circle_ref.model.graph import Shape

_CONVOLUTIONS = LAYERS[:3]
_BINARY = ("ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM")
_SIDE = 4
"""The layers have as many output channels."""


def _reshape_inputs(draft: Draft, change: Callable[[Shape], Shape]) -> None:
    for each in draft.tensors("input"):
        if isinstance(each.shape, tuple):
            each.shape = change(each.shape)


def _give_shape(constants: list[Tensor], shape: Shape | Callable[[Shape], Shape]) -> None:
    for each in constants:
        each.shape = shape


def _make_square(draft: Draft) -> None:
    _reshape_inputs(draft, lambda shape: tuple(_SIDE if size > 1 else size for size in shape))
    for _, member in draft.numbered(*_CONVOLUTIONS, *POOLS):
        member.options.update(padding="SAME", stride_h=1, stride_w=1)


@kind
def broadcast(draft: Draft) -> Variations:
    """A constant has another shape than one value for each channel."""

    def per_column(constants: list[Tensor]) -> None:
        _make_square(draft)
        _give_shape(constants, lambda shape: (1,) * (len(shape) - 2) + (shape[-2], 1))

    if not (constants := draft.tensors("channelwise")):
        return
    shapes: list[tuple[str, str, Shape | Callable[[Shape], Shape]]] = [
        ("scalar", "are scalars", ()),
        ("full_size", "have a value for each element", lambda shape: shape),
        ("vector", "have rank 1", (-1,))
        if callable(constants[0].shape)
        else ("same_rank", "have the rank of the other operand", lambda shape: (1,) * (len(shape) - 1) + shape[-1:]),
    ]
    for name, words, shape in shapes:
        yield Variation(name, f"The elementwise constants {words}.", partial(_give_shape, constants, shape))
    for number, member in enumerate(draft.members()):
        if own := member.having("channelwise"):
            doc = f"{named(number, member)} has a constant that runs along the last axis but one, of the same size."
            yield Variation(f"other_axis_in_{number}", doc, partial(per_column, own))


@kind
def widening(draft: Draft) -> Variations:
    """A constant makes the result larger than the other operand. A SUM follows, so the output's shape hides a fault."""

    def widen_first_axis() -> None:
        _reshape_inputs(draft, lambda shape: (1, *shape[1:]))
        last.shape = lambda shape: (2, *(1,) * (len(shape) - 2), shape[-1])
        draft.outputs[0] = reduce("SUM", draft.outputs[0], [0])

    def widen_channels() -> None:
        _reshape_inputs(draft, lambda shape: (*shape[:-1], 1))
        first = draft.tensors("channelwise")[0]
        first.shape = (lambda shape: (*(1,) * (len(shape) - 1), _SIDE)) if callable(first.shape) else (_SIDE,)
        for weights in first.beside.op.having("weights") if first.beside and first.beside.op else []:
            if isinstance(weights.shape, tuple):
                weights.shape = (1, *weights.shape[1:])
        draft.outputs[0] = reduce("SUM", draft.outputs[0], [-1])

    if draft.tensors("channelwise"):
        last = draft.tensors("channelwise")[-1]
        yield Variation("widens_batch", "A constant stretches the first axis from 1 to 2.", widen_first_axis)
        yield Variation("widens_channels", "A constant stretches a single channel to several.", widen_channels)


@kind
def higher_rank(draft: Draft) -> Variations:
    """A constant adds an axis of size 1, which moves the axis that a following SUM reduces."""

    def add_axis(member: Op, constant: Tensor) -> None:
        _make_square(draft)
        is_scalar = constant.shape == ()
        constant.beside = next(each for each in member.operands if each is not constant)
        constant.shape = lambda shape: (1,) * len(shape) + (1 if is_scalar else shape[-1],)
        draft.outputs[0] = reshape(reduce("SUM", draft.outputs[0], [1], keep_dims=False), [-1])

    found = [
        (member, each) for _, member in draft.numbered(*_BINARY) for each in member.having("channelwise", "number")
    ]
    for place in found[-1:]:
        yield Variation("higher_rank", "A constant has more axes than the other operand.", partial(add_axis, *place))


def _set_options(members: list[Op], **options: Any) -> None:
    for member in members:
        member.options.update(options)


@kind
def window(draft: Draft) -> Variations:
    """Options that a rewritten layer must keep, and that decide whether padding can be merged."""

    def oblong() -> None:
        _set_options(windows, stride_h=2, stride_w=1)
        _set_options([member for member in windows if member.name in POOLS], filter_height=3, filter_width=2)
        for weights in (each for member in windows for each in member.having("weights")):
            if isinstance(weights.shape, tuple):
                weights.shape = (weights.shape[0], 3, 2, weights.shape[3])

    windows = [member for _, member in draft.numbered(*_CONVOLUTIONS, *POOLS)]
    if valid := [member for member in windows if member.options["padding"] == "VALID"]:
        yield Variation("same_padding", "The windows have SAME padding.", partial(_set_options, valid, padding="SAME"))
    if windows:
        yield Variation("oblong", "The windows are 3 by 2, with strides of 2 and 1.", oblong)
    if dilating := [member for member in windows if member.name in _CONVOLUTIONS[:2]]:
        yield Variation(
            "dilated", "The filters are dilated in height.", partial(_set_options, dilating, dilation_h_factor=2)
        )


@kind
def layer(draft: Draft) -> Variations:
    """Forms of a layer that are less usual."""

    def multiply_depth(member: Op) -> None:
        member.options["depth_multiplier"] = 2
        _give_shape(member.having("weights"), lambda shape: (1, 3, 3, 2 * shape[-1]))

    def add_batches(keep_num_dims: bool) -> None:
        _reshape_inputs(draft, lambda shape: (2, *shape))
        _set_options(dense, keep_num_dims=keep_num_dims)

    if biased := [member for _, member in draft.numbered(*LAYERS[2:]) if member.having("bias")]:
        yield Variation("no_bias", "The layers have no bias.", lambda: [member.operands.pop() for member in biased])
    for _, member in list(draft.numbered("DEPTHWISE_CONV_2D"))[:1]:
        yield Variation("depth_multiplier", "The depth multiplier is 2.", partial(multiply_depth, member))
    if dense := [member for _, member in draft.numbered("FULLY_CONNECTED")]:
        yield Variation("keep_num_dims", "The input has one more axis, which is kept.", partial(add_batches, True))
        yield Variation(
            "flattened", "The input has one more axis, which the layer flattens.", partial(add_batches, False)
        )


@kind
def axes(draft: Draft) -> Variations:
    """Reductions run along other axes: all of them, or only the first."""

    def move(members: list[Op]) -> None:
        _make_square(draft)
        for member in members:
            member.operands[1].values = [-2]

    reductions = [member for _, member in draft.numbered("MEAN", "SUM", "REDUCE_MAX")]
    if reductions:
        yield Variation("other_axes", "The reductions run along the last axis but one.", partial(move, reductions))
    if len(reductions) > 1:
        doc = "Only the first reduction runs along the last axis but one."
        yield Variation("unequal_axes", doc, partial(move, reductions[:1]))
