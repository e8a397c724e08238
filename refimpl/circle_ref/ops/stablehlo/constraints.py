"""The types and constraints that several StableHLO operators share."""

from collections.abc import Sequence
from functools import partial

from circle_ref.dispatch import Array, TensorSpec, kernel
from circle_ref.errors import require
from circle_ref.limits import checked_shape
from circle_ref.model.graph import Shape
from circle_ref.model.types import BOOL, COMPLEX, NUMBER
from circle_ref.shapes import require_shape

stablehlo_kernel = partial(kernel, source="the StableHLO specification")

TENSOR = NUMBER | COMPLEX | BOOL
"""Every element type that both StableHLO and Circle have, without a scale."""

Vector = tuple[int, ...] | None
"""An option that holds a list. An absent one is empty."""


def is_declared_scalar(shape: Shape | None) -> bool:
    """Files write a scalar with shape [], with shape [1], or with none."""
    return shape in (None, (), (1,))


def require_same_shape(*operands: Array) -> None:
    shapes = [list(each.shape) for each in operands]
    if any(shape != shapes[0] for shape in shapes):
        require(False, f"the operands must have the same shape, not {' and '.join(map(str, shapes))}")


def require_elementwise(output: TensorSpec, *operands: Array) -> None:
    """Shapes must be equal, but a `Body` that is declared on scalars meets whole arrays beside its own constants."""
    if is_declared_scalar(output.tensor.declared_shape):
        operands = tuple(each for each in operands if not is_declared_scalar(each.shape))
    require_same_shape(*operands)


def sized(values: Vector, name: str, count: int, default: int | None = None) -> tuple[int, ...]:
    """An option with `count` entries. Where there is a default, an empty option stands for it."""
    if not values and default is not None:
        return (default,) * count
    values = values or ()
    require(len(values) == count, f"{name} must have {count} entries, not {list(values)}")
    return values


def positive(values: Vector, name: str, count: int, default: int | None = None) -> tuple[int, ...]:
    values = sized(values, name, count, default)
    require(all(each > 0 for each in values), f"{name} must be positive, not {list(values)}")
    return values


def positive_operand(values: Array, name: str, count: int) -> tuple[int, ...]:
    require_shape(values, name, (count,))
    return positive(tuple(values.tolist()), name, count)


def distinct_axes(axes: Vector, name: str, rank: int) -> tuple[int, ...]:
    axes = axes or ()
    are_valid = len(set(axes)) == len(axes) and all(0 <= axis < rank for axis in axes)
    require(are_valid, f"{name} must be distinct axes of rank {rank}, not {list(axes)}")
    return axes


def sorted_axes(axes: Vector, name: str, rank: int) -> tuple[int, ...]:
    axes = distinct_axes(axes, name, rank)
    require(list(axes) == sorted(axes), f"{name} must be sorted, not {list(axes)}")
    return axes


def other_axes(axes: Sequence[int], rank: int) -> tuple[int, ...]:
    return tuple(axis for axis in range(rank) if axis not in axes)


def sizes_at(shape: Shape, axes: Sequence[int]) -> Shape:
    return tuple(shape[axis] for axis in axes)


def sizes_within(sizes: Vector, name: str, shape: Shape) -> Shape:
    sizes = sized(sizes, name, len(shape))
    fit = all(0 <= size <= limit for size, limit in zip(sizes, shape, strict=True))
    require(fit, f"{name} {list(sizes)} must lie between 0 and {list(shape)}")
    return sizes


def static_shape(output: TensorSpec) -> Shape:
    """For the operators whose result's shape is stated nowhere but on the output tensor."""
    shape = output.tensor.declared_shape or ()
    require(-1 not in shape, f"the output must declare a static shape, not {list(shape)}")
    return checked_shape(shape)


def is_promotable(source: TensorSpec, target: TensorSpec) -> bool:
    """A type may only become one of the same kind that is at least as wide."""
    return _kind(source) == _kind(target) and source.dtype.itemsize <= target.dtype.itemsize


def _kind(spec: TensorSpec) -> str:
    if spec.is_quantized:
        return "quantized"
    return {"u": "i", "V": "f"}.get(spec.dtype.kind, spec.dtype.kind)  # V is NumPy's kind for bfloat16.
