"""Operators that do nothing, or do the same as another, and so can be removed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from circle_recipes.families.patterns.kit import words as w
from circle_recipes.families.patterns.kit.declaring import Forms, pattern
from circle_recipes.families.patterns.kit.draft import Tensor, op
from circle_ref.model.graph import Shape

_NEUTRAL = {"add_zero": ("ADD", 0), "sub_zero": ("SUB", 0), "mul_one": ("MUL", 1), "div_one": ("DIV", 1)}
_ALMOST = {"last_differs": {"last": 0.5}, "nearly": {"last": 2**-12}}


@pattern(
    "activation swapped inside widening", forms=_ALMOST, each={key: _NEUTRAL[key] for key in ("add_zero", "mul_one")}
)
@pattern("activation swapped widening", each={key: _NEUTRAL[key] for key in ("sub_zero", "div_one")})
def neutral(neutral: tuple[str, float], last: float = 0) -> Tensor:
    """Arithmetic that changes no value. It may still clamp or broadcast."""
    (name, value), x = neutral, w.matrix()
    return op(name, x, Tensor("channelwise", (-1,), x, values=[value] * 4 + [value + last] if last else value))


@pattern("activation inside higher_rank", qi8="", each={"add_zero": ("ADD", 0), "mul_one": ("MUL", 1)})
def scalar_neutral(neutral: tuple[str, float]) -> Tensor:
    """Arithmetic with a number that changes no value. A quantized form still rescales."""
    name, value = neutral
    y = op(name, w.matrix(), value)
    y.covers = (-10, 12)
    return y


@pattern("inside")
def mul_zero() -> Tensor:
    """A MUL by 0, which is a constant with the shape of the other operand."""
    return w.matrix() * 0 + w.tensor(1, 5)


@pattern("", each={"add": "ADD", "sub": "SUB", "mul": "MUL", "div": "DIV", "maximum": "MAXIMUM"})
def name_with_itself(name: str) -> Tensor:
    """One tensor as both operands. An input is added, so the output always varies."""
    x = w.matrix()
    return op(name, x, x) + w.tensor(1, 5)


_COPIES: dict[str, Callable[[Tensor], Tensor]] = {
    "reshape": lambda x: w.reshape(x, lambda shape: [-1, *shape[1:]]),
    "slice": lambda x: w.crop(x, (0, 0, 0, 0), lambda shape: shape),
    "strided_slice": lambda x: w.strided_slice(x, (0, 0, 0, 0), lambda shape: shape, (1, 1, 1, 1)),
    "split": lambda x: w.split(x, 1)[0],
    "concat": w.concat,
    "pad": lambda x: w.pad(x, [(0, 0)] * 4),
    "max_pool": partial(w.max_pool, size=1),
    "average_pool": partial(w.average_pool, size=1),
    "mean": lambda x: w.mean(x, [0]),
    "tile": lambda x: op("TILE", x, w.indices([1] * 4)),
    "broadcast_to": lambda x: op("BROADCAST_TO", x, w.indices(lambda shape: shape, x)),
}


def _copies(*names: str) -> dict[str, Callable[[Tensor], Tensor]]:
    return {name: _COPIES[name] for name in names}


@pattern("inside resized", qi8="inside", each=_copies("reshape", "slice", "strided_slice", "mean"))
@pattern("inside activation", qi8="", each=_copies("max_pool", "average_pool"))
@pattern("inside", each=_copies("split", "concat", "pad", "tile", "broadcast_to"))
def neutral_copy(copy: Callable[[Tensor], Tensor]) -> Tensor:
    """An operator that only copies, at least for the shape that the file declares."""
    return copy(w.small_image())


@pattern("", forms={"cast": {"name": "CAST"}})
def copy_between_outputs(name: str = "RESHAPE") -> list[Tensor]:
    """A copy of one output is another, so the two cannot share a tensor."""
    y = w.matrix() + w.matrix()
    return [y, w.reshape(y, lambda shape: shape) if name == "RESHAPE" else _cast(y, "f32", "f32")]


_WHOLE: Forms = {
    "reversed": {"end": (0, 0), "strides": (-1, 1), "begin_mask": 3, "end_mask": 3},
    "every_other": {"end": (6, 5), "strides": (2, 1)},
    "masked": {"end_mask": 1},
    "from_second": {"begin": (1, 0), "end": (6, 5)},
}


@pattern("", forms=_WHOLE)
def almost_whole_strided_slice(
    begin: Shape = (0, 0), end: Shape = (-1, 5), strides: Shape = (1, 1), **masks: int
) -> Tensor:
    """A STRIDED_SLICE that looks whole, but an end of -1 drops a row. The rows are weighed and summed."""
    y = w.strided_slice(w.matrix(), begin, end, strides, **masks)
    return w.reduce("SUM", y * w.like(y, w.NARROW) if strides[0] < 0 else y, [0])


@pattern("", forms={"whole": {"begin": (0, 0)}, "shorter": {"begin": (0, 0), "size": (5, -1)}})
def almost_whole_slice(begin: Shape = (1, 0), size: Shape = (-1, -1)) -> Tensor:
    """A SLICE that looks whole, but may drop a row. The rows are summed."""
    return w.reduce("SUM", w.crop(w.matrix(), begin, size), [0])


@pattern("", each={"max_pool": w.max_pool, "average_pool": w.average_pool})
def strided_unit_pool(pool: Callable[..., Tensor]) -> Tensor:
    """A pool of one element, which is no copy when it has a stride."""
    return pool(size=1, stride=2)


_TYPES = {"f32": "FLOAT32", "f16": "FLOAT16", "i32": "INT32", "i64": "INT64", "bool": "BOOL"}


def _cast(x: Tensor, source: str, target: str) -> Tensor:
    return op("CAST", x, out=target, in_data_type=_TYPES[source], out_data_type=_TYPES[target])


@pattern("inside", forms={name: {"through": name} for name in ("i32", "f16", "bool")})
def cast_cast(through: str = "f32") -> Tensor:
    """A CAST to a type and back, which changes nothing only if that type holds every value."""
    x = w.matrix()
    return _cast(_cast(w.relu(x) if through == "bool" else x, "f32", through), through, "f32")


@pattern("inside", forms={"other_order": {"order": (2, 0, 1)}})
def twin_transposes(order: Shape = (1, 2, 0)) -> list[Tensor]:
    """Two TRANSPOSEs of one tensor, which can be one if the orders agree."""
    x = w.tensor(3, 3, 3)
    return [w.transpose(x, (1, 2, 0)), w.transpose(x, order)]


@pattern("activation swapped", qi8="activation", without="swapped_1")
def twin_subs() -> list[Tensor]:
    """Two operators on the same operands, which can be one if their options and order agree."""
    x, y = w.matrix(), w.matrix()
    return [x - y, x - y]


@pattern("", qi8="", forms={"other_stride": {"stride": 2}, "other_padding": {"padding": "SAME"}})
def twin_convs(**window: Any) -> list[Tensor]:
    """Two convolutions with the same operands, whose packed weights a runtime may cache."""
    first = w.conv()
    assert first.op
    second = w.conv(**window)
    assert second.op
    second.op.operands = list(first.op.operands)
    return [first, second]


@pattern("", qi8="")
def twin_weights() -> list[Tensor]:
    """Two dense layers with the same weights but their own inputs and biases, which a cache must keep apart."""
    first, second = w.dense(), w.dense(w.matrix(w.NARROW))
    assert first.op
    assert second.op
    second.op.operands[1] = first.op.operands[1]
    return [first, second]


_VALUES = np.array([[1.0, -2, 3], [0.5, 4, -1.5], [2.5, -3, 0.25]])
_TWINS: Forms = {
    "other_order": {"second": "reversed"},
    "other_shape": {"second": "regrouped"},
    "other_scale": {"second": "doubled"},
}


@pattern("", qi8="forms", forms=_TWINS)
def twin_constants(second: str = "equal") -> list[Tensor]:
    """Two constants that can be one if their values, shapes and scales all agree."""
    x = w.tensor(3, 3, 3)
    others = {"equal": _VALUES, "reversed": _VALUES[::-1], "regrouped": _VALUES[:, None], "doubled": 2 * _VALUES}
    return [x + Tensor("weights", values=values) for values in (_VALUES, others[second])]
