"""A graph of real numbers that has no data, shapes or types yet, so that a variation can still change it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import ArrayLike

from circle_recipes.tensor_types import Range
from circle_ref.model.graph import Shape

Role = Literal["input", "result", "weights", "bias", "channelwise", "number", "constant", "indices"]
"""Of the constants, a "channelwise" one could have any shape that broadcasts, and a "number" is part of a formula."""


@dataclass(eq=False)
class Tensor:
    role: Role
    shape: Shape | Callable[[Shape], Shape] = ()
    """A function is given the shape of `beside`. A negative size is an index into that shape."""
    beside: "Tensor | None" = None
    between: Range | None = None
    """The range of random values. None is that of `beside`, or for weights one that keeps the signal's spread."""
    values: ArrayLike | Callable[[Shape], ArrayLike] | None = None
    """In place of random values. A function is given the shape of `beside`."""
    label: str | None = None
    """The type, where it does not follow from the case's."""
    covers: Range | None = None
    """The range of a quantized type, where it is not that of the values."""
    has_both_signs: bool = False
    """Whether every other random value is negated."""
    is_fed: bool = False
    """Whether a constant is given as a graph input."""
    is_sparse: bool = False
    channel_axis: int = 0
    """Where weights have their output channels."""
    op: "Op | None" = None

    def __add__(self, other: "Tensor | float") -> "Tensor":
        return op("ADD", self, other)

    def __sub__(self, other: "Tensor | float") -> "Tensor":
        return op("SUB", self, other)

    def __mul__(self, other: "Tensor | float") -> "Tensor":
        return op("MUL", self, other)

    def __truediv__(self, other: "Tensor | float") -> "Tensor":
        return op("DIV", self, other)

    def __neg__(self) -> "Tensor":
        return op("NEG", self)


@dataclass(eq=False)
class Op:
    name: str
    operands: list[Tensor]
    options: dict[str, Any]
    results: list[Tensor] = field(default_factory=list)
    keeps_the_scale: bool = False
    """Whether it is quantized like an operator that only moves data."""

    def having(self, *roles: Role) -> list[Tensor]:
        return [operand for operand in self.operands if operand.role in roles]

    @property
    def data(self) -> list[Tensor]:
        """The operands that hold real numbers and are no layer's parameters."""
        return [operand for operand in self.operands if operand.role not in ("weights", "bias", "indices")]


def ops(name: str, count: int, *operands: Tensor | float, out: str | None = None, **options: Any) -> list[Tensor]:
    """The results of an operator. They have the type `out`, or else that of its data."""
    tensors = [each if isinstance(each, Tensor) else Tensor("number", values=each) for each in operands]
    new = Op(name, tensors, options)
    new.results = [Tensor("result", label=out, op=new) for _ in range(count)]
    return list(new.results)


def op(name: str, *operands: Tensor | float, out: str | None = None, **options: Any) -> Tensor:
    return ops(name, 1, *operands, out=out, **options)[0]


@dataclass
class Draft:
    outputs: list[Tensor]
    growth: tuple[int, ...] = (0,)
    """For each call, what is added to the inputs' sizes along `dynamic_axes`."""
    dynamic_axes: tuple[int, ...] = ()

    def members(self) -> list[Op]:
        """The operators in the order in which they run: each as late as the order of the outputs allows."""
        found: dict[Op, None] = {}

        def visit(tensor: Tensor) -> None:
            if tensor.op and tensor.op not in found:
                for operand in tensor.op.operands:
                    visit(operand)
                found[tensor.op] = None

        for output in self.outputs:
            visit(output)
        return list(found)

    def tensors(self, *roles: Role) -> list[Tensor]:
        """Those that some operator reads, in the order of their first use."""
        return list(dict.fromkeys(operand for member in self.members() for operand in member.having(*roles)))

    def numbered(self, *names: str) -> Iterator[tuple[int, Op]]:
        return ((number, member) for number, member in enumerate(self.members()) if member.name in names)
