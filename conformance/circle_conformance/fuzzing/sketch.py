"""The `g` of a generator: a recipe's `Graph` that can also make choices.

Structure is chosen, so that it can shrink: the first or least alternative is the simplest. Bulk data is seeded.
"""

from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from circle_recipes import Graph, Type, Value, quantized
from circle_recipes.tensor_types import EVERY_TYPE, Range
from circle_ref.inner import Stream
from circle_ref.model import types
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array

T = TypeVar("T")
Spread = Literal["ordinary", "halves", "wide", "extreme"]

QUANTIZED = ("qi8", "qu8", "qi16")
REAL = ("f32", *QUANTIZED)
COMMON = (*REAL, "i32", "i64")
MOVED = (*COMMON * 4, *EVERY_TYPE)
"""Every type, and mostly those that models use."""

MILD: tuple[Spread, ...] = ("ordinary", "halves")
FINITE: tuple[Spread, ...] = (*MILD, "wide")
ANY_VALUE: tuple[Spread, ...] = (*FINITE, "extreme")
CLAMPS = ("NONE", "RELU", "RELU6", "RELU_N1_TO_1")


class Sketch(Graph):
    def __init__(self, stream: Stream, choose: Callable[[int], int]) -> None:
        """`choose(n)` gives a number from 0 to n."""
        super().__init__(stream)
        self._choose = choose
        self.is_mild = False
        """Whether to leave out wide and extreme values, which later operators could not take."""
        self.operands: list[Value] = []
        """The constants and further inputs so far, which a later operator may share."""

    def integer(self, least: int, greatest: int) -> int:
        return least + self._choose(greatest - least) if greatest > least else least

    def pick(self, alternatives: Sequence[T]) -> T:
        return alternatives[self.integer(0, len(alternatives) - 1)]

    def flag(self) -> bool:
        return self.one_in(2)

    def one_in(self, count: int) -> bool:
        return self.integer(1, count) == count

    def number(self, low: float, high: float) -> float:
        return float(self.stream.uniform((), low, high))

    def sizes(self, count: int, greatest: int = 5, least: int = 1) -> Shape:
        return tuple(self.integer(least, greatest) for _ in range(count))

    def length(self, greatest_tile: int = 64) -> int:
        """A count of channels as in real networks: one or two of an optimized kernel's tiles, or just beside that."""
        tile = self.pick([each for each in (4, 8, 16, 32, 64, 128) if each <= greatest_tile])
        return tile * self.pick((1, 1, 2)) + self.pick((0, 0, 1, -1, 3))

    def shape(self, least_rank: int = 0, greatest_rank: int = 5, may_be_empty: bool = False) -> Shape:
        """Mostly some hundreds of elements at most. One axis may be long enough for a runtime's vector loops."""
        rank = self.integer(least_rank, greatest_rank)
        sizes = list(self.sizes(rank, 5 if rank < 4 else 3))
        if rank and self.one_in(3):
            sizes[-1 - self.integer(0, rank - 1)] = self.integer(6, 70 if rank < 3 else 18)
        elif 0 < rank < 5 and self.one_in(6):
            sizes[-1] = self.length(128 if rank < 3 else 64)
        if rank and may_be_empty and self.one_in(24):
            sizes[self.integer(0, rank - 1)] = 0
        return tuple(sizes)

    def stretching_to(self, shape: Shape) -> Shape:
        """A shape that broadcasts to this one."""
        if not self.flag():
            return shape
        return tuple(1 if self.one_in(3) else size for size in shape[self.integer(0, len(shape)) :])

    def axis(self, rank: int) -> int:
        """Counted from the front or from the back."""
        return self.integer(0, rank - 1) - rank * self.one_in(3)

    def shuffled(self, items: Sequence[T]) -> list[T]:
        left = list(items)
        return [left.pop(self.integer(0, len(left) - 1)) for _ in items]

    def some(self, items: Sequence[T]) -> list[T]:
        return [item for item in items if self.flag()]

    def scaled(self, label: str, between: Range = (-2, 2)) -> Type:
        """A type that covers the range; or its scale is a power of two, to give ties; or it is far off."""
        type = self.type(label, between)
        if label not in QUANTIZED:
            return type
        kind = self.pick(("covering", "power of two", "covering", "far off"))
        if kind == "power of two":
            return quantized(label, 2.0 ** np.ceil(np.log2(type.scale)), type.zero_point)
        if kind == "far off":
            least, greatest = types.range_of(type.name)
            zero_point = 0 if label == "qi16" else self.pick((type.zero_point, least, greatest))
            return quantized(label, type.scale * 2.0 ** self.pick((1, -1, 2, -2, 4, -4, 7, -7)), zero_point)
        return type

    def result(self, label: str, limit: float) -> Type:
        """A type for results within about +-limit."""
        return self.scaled(label, (-limit * self.number(0.3, 1), limit * self.number(0.3, 1)))

    def data(self, type: Type, shape: Shape, spreads: Sequence[Spread] = MILD, between: Range | None = None) -> Array:
        """Stored values. A range holds for quantized types, and for the ordinary spread of others."""
        if type.quantization:
            return self._quantized_data(type, shape, between)
        values = self.random(type, shape, between)
        if type.label not in types.NUMBER:
            return values
        spread = self.pick([each for each in spreads if each in MILD or not self.is_mild])
        with np.errstate(over="ignore"):
            return np.asarray(self._spread(type, values, spread), type.dtype)

    def _quantized_data(self, type: Type, shape: Shape, between: Range | None) -> Array:
        least, greatest = types.range_of(type.name)
        if between:
            low, high = (np.clip(np.ceil(end / type.scale) + type.zero_point, least, greatest) for end in between)
            least, greatest = int(low), int(high)
        values = self.stream.integers(shape, least, greatest)
        spread = self.pick(("ordinary", "ordinary", "near zero", "extreme"))
        if spread == "near zero":
            values = np.clip(type.zero_point + self.stream.integers(shape, -8, 8), least, greatest)
        if spread == "extreme":
            values = self._sprinkled(values, np.clip([least, greatest, type.zero_point], least, greatest))
        return np.asarray(values, type.dtype)

    def _spread(self, type: Type, values: Array, spread: Spread) -> Array:
        if spread == "ordinary":
            return values
        if type.label in types.INTEGER:
            least, greatest = types.range_of(type.name)
            if spread == "halves":
                return values // 16
            if spread == "wide":
                return self.stream.integers(values.shape, least, greatest)
            return self._sprinkled(values, np.array([least, least + 1, greatest, 0, 1, max(least, -1)], type.dtype))
        if spread == "halves":
            return np.round(values.astype(np.float64) * 4) / 2
        if spread == "wide":
            return np.ldexp(values.astype(np.float64), self.stream.integers(values.shape, -12, 12).astype(np.int32))
        return self._sprinkled(values, np.array([0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 3e38, -3e38, 1e-30]))

    def _sprinkled(self, values: Array, special: Array) -> Array:
        chosen = special[self.stream.integers(values.shape, 0, len(special) - 1)]
        return np.where(self.stream.uniform(values.shape) < 0.4, np.asarray(chosen, values.dtype), values)

    def first(self, label: str, shape: Shape, spreads: Sequence[Spread] = MILD, limit: float | None = None) -> Value:
        """An input with a quantization of its own. Its ordinary values lie within about +-limit."""
        type = self.result(label, limit or 2)
        between = (-limit, limit) if limit and not type.quantization else None
        return self.input(type, values=self.data(type, shape, spreads, between))

    def operand(
        self, type: Type, shape: Shape, spreads: Sequence[Spread] = MILD, between: Range | None = None
    ) -> Value:
        value = self.given(self.data(type, shape, spreads, between), type)
        self.operands.append(value)
        return value

    def given(self, values: ArrayLike, type: str | Type = "i32") -> Value:
        """These stored values, as a constant or at run time."""
        is_input = np.size(values) == 0 or self.one_in(3)
        return self.input(type, values=values) if is_input else self.constant(values, type)

    def index_type(self) -> str:
        return self.pick(("i32", "i32", "i64"))


def shape_of(x: Value) -> Shape:
    return x.shape or ()


def reach(x: Value) -> float:
    """The greatest magnitude that a quantized tensor can hold, or that of ordinary floats."""
    if not x.type.quantization:
        return 2
    return float(x.type.scales.max()) * max(abs(end - x.type.zero_point) for end in types.range_of(x.type.name))
