"""Chains of operators that move data, and operators that are moved past them."""

import math
from collections.abc import Callable
from dataclasses import replace

from circle_recipes.families.patterns.kit import words as w
from circle_recipes.families.patterns.kit.declaring import Forms, pattern
from circle_recipes.families.patterns.kit.draft import Tensor, op, ops
from circle_ref.model.graph import Shape

_CUBE = (3, 3, 3)
_ORDERS: Forms = {
    "same_order_twice": {"second": w.TO_NCHW},
    "not_commuting": {"first": (0, 2, 1, 3), "second": (0, 1, 3, 2)},
    "not_commuting_square": {"first": (0, 2, 1, 3), "second": (1, 0, 3, 2), "shape": (2, 2, 2, 2)},
    "same_order_square": {"second": w.TO_NCHW, "shape": (1, *_CUBE)},
}


@pattern("output reader shared inside fed_indices", qi8="", qu8="forms", forms=_ORDERS)
def transpose_transpose(first: Shape = w.TO_NCHW, second: Shape = w.TO_NHWC, shape: Shape = (2, 4, 2, 3)) -> Tensor:
    """Two TRANSPOSEs, which cancel or can be one."""
    return w.transpose(w.transpose(w.tensor(*shape), first), second)


@pattern("inside resized", qi8="", forms={"moves_data": {"order": (2, 1, 0, 3)}, "identity": {"order": (0, 1, 2, 3)}})
def transpose_of_unit_axes(order: Shape = (1, 2, 0, 3)) -> Tensor:
    """A TRANSPOSE that is a RESHAPE, as long as it moves only axes of size 1."""
    return w.transpose(w.tensor(1, 3, 4, 1) if order[0] != 2 else w.tensor(3, 1, 4, 1), order)


_REGROUPINGS: Forms = {
    "splits_axis": {"shape": (1, 6, 4), "first": (0, 2, 1), "middle": (1, 4, 2, 3), "last": w.TO_NHWC},
    "merges_other_axes": {"middle": (1, 8, 3)},
    "same_sizes_other_order": {"first": (0, 3, 2, 1)},
    "square": {"shape": (1, *_CUBE), "middle": (1, 9, 3)},
}


@pattern("output", qi8="inside", forms=_REGROUPINGS)
def transpose_reshape_transpose(
    shape: Shape = (1, 2, 3, 4), first: Shape = w.TO_NCHW, middle: Shape = (1, 4, 6), last: Shape = (0, 2, 1)
) -> Tensor:
    """A RESHAPE between TRANSPOSEs, which together may be one RESHAPE."""
    return w.transpose(w.reshape(w.transpose(w.tensor(*shape), first), middle), last)


@pattern("", qi8="")
def channel_shuffle() -> Tensor:
    """A TRANSPOSE between RESHAPEs, which gives back the shape but not the order."""
    return w.reshape(w.transpose(w.reshape(w.tensor(1, 2, 2, 6), (1, 4, 2, 3)), (0, 1, 3, 2)), (1, 2, 2, 6))


def _reshaped(x: Tensor) -> Tensor:
    return w.reshape(x, (-1, 2, 3))


@pattern("output reader inside read_later resized", qi8="inside", forms={"back_again": {"shape": (-1, 6)}})
def reshape_reshape(shape: Shape = (-1, 3)) -> Tensor:
    """Two RESHAPEs, which can be one or none."""
    return w.reshape(_reshaped(w.tensor(4, 6)), shape)


@pattern("output inside resized")
def expand_dims_reshape_squeeze() -> Tensor:
    """Three ways to change a shape, which can be one."""
    y = w.reshape(op("EXPAND_DIMS", w.tensor(4, 6), w.indices(-2)), (-1, 1, 3, 1))
    return op("SQUEEZE", y, squeeze_dims=[-1])


@pattern("resized", forms={"every_unit_axis": {"axes": ()}, "negative_axis": {"axes": (-1,)}})
def squeeze(axes: Shape = (1,)) -> Tensor:
    """A SQUEEZE, which can become a RESHAPE."""
    return op("SQUEEZE", w.tensor(3, 1, 4, 1), squeeze_dims=list(axes))


@pattern(
    "resized", qi8="inside", forms={"negative_axis": {"axis": -1}}, each={"expand_dims": "EXPAND_DIMS", "pack": "PACK"}
)
def name_of_one(name: str, axis: int = 1) -> Tensor:
    """An operator that adds an axis of size 1, and can become a RESHAPE."""
    x = w.matrix()
    return op(name, x, axis=axis, values_count=1) if name == "PACK" else op(name, x, w.indices(axis))


_SHRINKS: Forms = {
    "drops_last_row": {"end": (1, -1, 4)},
    "masked": {"end": (1, 0, 0), "begin_mask": 6, "end_mask": 6},
    "reversed": {"strides": (1, -1, 1), "begin_mask": 2, "end_mask": 2},
    "longer_axis": {"batch": 2},
}


@pattern("", forms=_SHRINKS)
def shrinking_slice(end: Shape = (1, 3, 4), strides: Shape = (1, 1, 1), batch: int = 1, **masks: int) -> Tensor:
    """A STRIDED_SLICE that only drops an axis of size 1, and can become a RESHAPE."""
    return w.strided_slice(w.tensor(batch, 3, 4), (0, 0, 0), end, strides, shrink_axis_mask=1, **masks)


@pattern("", forms={"to_the_end": {"size": (-1, -1)}})
def slice_slice(size: Shape = (3, 2)) -> Tensor:
    """Two SLICEs, which can be one."""
    return w.crop(w.crop(w.tensor(7, 6), (1, 2), (5, 3)), (1, 1), size)


@pattern("", forms={"shifted": {"begin": (0, 0, 2, 0)}})
def pad_slice(begin: Shape = (0, 1, 1, 0)) -> Tensor:
    """A PAD, and a SLICE that gives back the shape."""
    return w.crop(w.pad(w.small_image()), begin, (1, 4, 2, 3))


@pattern("", forms={"with_value": {"value": 2.5}})
def pad_pad(value: float = 0) -> Tensor:
    """Two paddings, which can be one if their values agree."""
    return w.pad(op("PADV2", w.matrix(), w.indices([[1, 0], [0, 2]]), w.fixed([value])), [(0, 1), (1, 0)])


_JOINS: Forms = {
    "reordered": {"order": (1, 0)},
    "one_part_twice": {"order": (0, 0)},
    "other_axis": {"axis": 0},
}


@pattern("output inside", qi8="", forms=_JOINS)
def split_concat(order: Shape = (0, 1), axis: int = 1) -> Tensor:
    """A SPLIT, and a CONCATENATION that undoes it."""
    parts = w.split(w.tensor(4, 4), 2, 1)
    return w.concat(*(parts[at] for at in order), axis=axis)


@pattern("output", forms=_JOINS)
def unpack_pack(order: Shape = (0, 1), axis: int = 1) -> Tensor:
    """An UNPACK, and a PACK that undoes it."""
    parts = ops("UNPACK", 2, w.tensor(2, 2, 5), num=2, axis=1)
    return op("PACK", *(parts[at] for at in order), values_count=2, axis=axis)


@pattern("", forms={"other_axis": {"axis": 1}, "reordered": {"order": (1, 0, 2)}})
def unpack_concat(axis: int = 0, order: Shape = (0, 1, 2)) -> Tensor:
    """An UNPACK and a CONCATENATION, which are a RESHAPE if their axes agree."""
    parts = ops("UNPACK", 3, w.tensor(3, 2, 4), num=3, axis=0)
    return w.concat(*(parts[at] for at in order), axis=axis)


@pattern("inside", forms={"other_axis": {"axis": 0}, "other_sizes": {"widths": (2, 6)}})
def concat_split(axis: int = 1, widths: Shape = (4, 4)) -> list[Tensor]:
    """A CONCATENATION, and a SPLIT that undoes it."""
    return w.split(w.concat(*(w.tensor(4, width) for width in widths), axis=1), 2, axis)


@pattern("output", qi8="", forms={"other_axis": {"axis": 0}})
def concat_concat(axis: int = 1) -> Tensor:
    """Two CONCATENATIONs, which can be one if their axes agree."""
    return w.concat(w.concat(w.tensor(4, 1), w.tensor(4, 3), axis=1), w.tensor(4, 4), axis=axis)


@pattern("", forms={"unequal": {"sizes": (1, 2, 3)}, "inferred": {"sizes": (2, -1, 2)}})
def split_v(sizes: Shape = (2, 2, 2)) -> list[Tensor]:
    """A SPLIT_V into equal parts, which is a SPLIT. The parts are used in another order."""
    return ops("SPLIT_V", 3, w.tensor(4, 6), w.indices(sizes), w.indices(1), num_splits=3)[::-1]


_FUNCTIONS = {"abs": "ABS", "logistic": "LOGISTIC", "relu6": "RELU6"}


@pattern("reader", each=_FUNCTIONS)
def transpose_name_transpose(name: str) -> Tensor:
    """A function of one element between TRANSPOSEs that cancel."""
    return w.transpose(op(name, w.transpose(w.small_image(), w.TO_NCHW)), w.TO_NHWC)


@pattern("activation reader shared swapped broadcast higher_rank", each={"add": "ADD"})
@pattern("activation", qi8="", each={"mul": "MUL"})
def transpose_name(name: str) -> Tensor:
    """A TRANSPOSE that can move past an operator, whose constant must be transposed too."""
    y = w.transpose(w.small_image(), w.TO_NCHW)
    return op(name, y, w.in_rank_of_x(w.factors(y)))


@pattern("activation higher_rank", each={"transpose": w.transpose, "reshape": lambda x: w.reshape(x, (2, -1))})
def move_scale(move: Callable[[Tensor], Tensor]) -> Tensor:
    """A change of layout that can move past a MUL by a number."""
    return move(w.tensor(3, 4)) * -1.5


_PAIRS: Forms = {"other_order": {"order": (2, 0, 1)}, "broadcast": {"shape": (3, 1, 3)}}


@pattern("activation reader", qi8="", forms=_PAIRS)
def transposes_add(order: Shape = (1, 2, 0), shape: Shape = _CUBE) -> Tensor:
    """An ADD of two transposed tensors, which needs only one TRANSPOSE if the orders agree."""
    return w.transpose(w.tensor(*_CUBE), (1, 2, 0)) + w.transpose(w.tensor(*shape), order)


@pattern("", forms={"last_axis_stays": {"order": (1, 0, 2)}})
def transpose_softmax_transpose(order: Shape = (0, 2, 1)) -> Tensor:
    """A SOFTMAX along another axis, whose TRANSPOSEs must not cancel."""
    return w.transpose(op("SOFTMAX", w.transpose(w.tensor(*_CUBE, between=w.NARROW), order), beta=1.0), order)


@pattern("reader", each={"logistic": "LOGISTIC", "abs": "ABS"})
@pattern("reader", each={"neg": "NEG"})
def reshape_name(name: str) -> Tensor:
    """A RESHAPE that can move past a function of one element."""
    return op(name, _reshaped(w.tensor(4, 6, between=(-4, 4))))


@pattern("activation swapped")
def reshape_div() -> Tensor:
    """A RESHAPE that can move past a DIV by a number, here one with as many axes."""
    return _reshaped(w.tensor(4, 6)) / w.fixed([[[0.7]]])


@pattern("shared", forms={"regrouped_axis": {"axis": 2}, "first_axis": {"axis": 0}})
def reshape_mean(axis: int = 1) -> Tensor:
    """A RESHAPE that can move past a MEAN along an axis that it leaves alone."""
    return w.mean(w.reshape(w.tensor(2, 3, 2, 6), (2, 3, 4, 3)), [axis])


@pattern(
    "reader",
    qi8="",
    forms={"broadcast": {"other": (4, 1, 3)}, "softmax": {"last": "SOFTMAX"}},
)
def reshapes_around_add(other: Shape = (4, 2, 3), last: str = "RELU") -> Tensor:
    """Elementwise operators between RESHAPEs that cancel."""
    y = _reshaped(w.tensor(4, 6, between=w.NARROW)) + w.reshape(
        w.tensor(4, math.prod(other) // 4, between=w.NARROW), other
    )
    return w.reshape(op(last, y, beta=1.0) if last == "SOFTMAX" else op(last, y), (4, 6))


_STRETCHES: Forms = {"other_is_smaller": {"other": (1, 5)}, "other_has_lower_rank": {"other": (5,)}}


@pattern("reader", forms=_STRETCHES, each={"broadcast_to": "BROADCAST_TO", "tile": "TILE"})
def name_mul(name: str, other: Shape = (4, 5)) -> Tensor:
    """A stretching that MUL does by itself, if the other operand has the full shape."""
    y = op(name, w.tensor(1, 5), w.indices((4, 1) if name == "TILE" else (4, 5))) * w.tensor(*other)
    return w.reduce("SUM", y, [0])


@pattern("", forms={"negative": {"at": (-1, 2, -4)}, "too_large": {"at": (7, 2, 5)}})
def guarded_gather(at: Shape = (3, 0, 4)) -> Tensor:
    """A GATHER whose indices are wrapped by (i + n) mod n, as ONNX's converters write it."""
    given = replace(w.fixed(at, "i32"), is_fed=True)
    return op("GATHER", w.tensor(5, 3), op("FLOOR_MOD", given + w.fixed(5, "i32"), w.fixed(5, "i32")))
