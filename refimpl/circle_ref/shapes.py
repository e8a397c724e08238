"""Checks on axes and shapes, where NumPy would wrap, stretch or clip in silence."""

from collections.abc import Iterable
from itertools import zip_longest

from circle_ref.errors import InvalidModelError, require
from circle_ref.limits import checked_shape
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array


def checked_axis(axis: int, rank: int) -> int:
    """The axis counted from the front. A negative one counts from the back."""
    require(-rank <= axis < rank, f"axis {axis} is out of range for rank {rank}")
    return int(axis) % rank


def broadcast_shape(*shapes: Iterable[int]) -> Shape:
    """The shape that these stretch to: aligned at the last axis, sizes must be equal or 1."""
    if len(shapes) == 2 and shapes[0] == shapes[1]:
        return tuple(shapes[0])
    lists = [list(shape) for shape in shapes]
    result = []
    for sizes in zip_longest(*map(reversed, lists), fillvalue=1):
        stretched = set(sizes) - {1}
        if len(stretched) > 1:
            raise InvalidModelError(f"shapes {' and '.join(map(str, lists))} do not broadcast")
        result.append(stretched.pop() if stretched else 1)
    return checked_shape(reversed(result))


def require_rank(values: Array, name: str, *ranks: int) -> None:
    if values.ndim not in ranks:
        require(False, f"{name} must have rank {' or '.join(map(str, ranks))}, not shape {list(values.shape)}")


def require_shape(values: Array, name: str, shape: Iterable[int]) -> None:
    if values.shape != tuple(shape):
        require(False, f"{name} must have shape {[int(size) for size in shape]}, not {list(values.shape)}")


def single(values: Array, name: str) -> Array:
    """The one element of an operand of any rank, as a rank-0 array."""
    require(values.size == 1, f"{name} must hold one element, not shape {list(values.shape)}")
    return values.reshape(())
