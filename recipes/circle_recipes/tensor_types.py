"""A tensor's type with its quantization, and seeded values for it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from circle_ref.model import MXQuantization, Quantization, types
from circle_ref.model.builder import affine
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array
from circle_ref.seeded import Stream

Range = tuple[float, float]

FLOATS = sorted(types.FLOAT)
INTEGERS = sorted(types.INTEGER)
NUMBERS = sorted(types.NUMBER)
COMPLEXES = sorted(types.COMPLEX)
QUANTIZED = sorted(types.QUANTIZED)
EVERY_TYPE = sorted(types.ANY)

_WORDS = (b"", b"a", b"circle", b"two words", b"\xc3\xa9t\xc3\xa9", b"nul\0inside", b"\xff\xfe", b"a longer string")


@dataclass(frozen=True)
class Type:
    label: str
    quantization: Quantization | None = None

    @property
    def name(self) -> str:
        return types.type_of_label(self.label)

    @property
    def dtype(self) -> np.dtype[Any]:
        return types.dtype_of(self.name)

    @property
    def scales(self) -> Array:
        return np.array(self.quantization.scale if self.quantization else (), np.float64)

    @property
    def scale(self) -> float:
        return float(self.scales[0])

    @property
    def zero_point(self) -> int:
        return self.quantization.zero_point[0] if self.quantization and self.quantization.zero_point else 0


def quantized(label: str, scale: ArrayLike, zero_point: ArrayLike = 0, axis: int = 0) -> Type:
    """A type with exactly this quantization. For a plain label the rest is ignored, so one recipe serves both."""
    return Type(label, affine(scale, zero_point, axis) if label.startswith("q") else None)


def covering(label: str, between: Range, stream: Stream) -> Type:
    """A type whose stored values span a little more than the range, with a scale that is no power of two."""
    if label in types.MX:
        return Type(label, Quantization(details=MXQuantization(-1)))
    if not label.startswith("q"):
        return Type(label)
    low, high = min(between[0], 0), max(between[1], 0)
    least, greatest = types.range_of(types.type_of_label(label))
    slack, shift = stream.uniform((2,)).tolist()
    if greatest > 255:
        return quantized(label, max(-low, high) * (1 + slack / 8) / greatest)
    scale = (high - low) * (1 + slack / 8) / (greatest - least)
    spare_steps = greatest - least - (high - low) / scale
    return quantized(label, scale, round(least - low / scale + shift * spare_steps))


def drawn(type: Type, shape: Shape, between: Range | None, stream: Stream) -> Array:
    """Stored values whose real values lie in the range.

    Without a range: floats in -2..2, plain integers in -50..50, and quantized ones over their whole type.
    """
    if type.label == "bool":
        return np.asarray(stream.integers(shape, 0, 1) == 1)
    if type.label == "str":
        return np.array(_WORDS, object)[stream.integers(shape, 0, len(_WORDS) - 1).ravel()].reshape(shape)
    if type.label in types.COMPLEX:
        real, imaginary = stream.uniform((2, *shape), *(between or (-2, 2)))
        return np.asarray(real + 1j * imaginary).astype(type.dtype)
    if not types.is_integer(type.name):
        return stream.uniform(shape, *(between or (-2, 2))).astype(type.dtype)
    least, greatest = types.range_of(type.name)
    if type.quantization is None:
        low, high = between or (-50, 50)
    elif between and type.scales.size == 1:
        low, high = np.ceil(between[0] / type.scale) + type.zero_point, between[1] // type.scale + type.zero_point
    else:
        low, high = least, greatest
    return stream.integers(shape, int(max(low, least)), int(min(high, greatest))).astype(type.dtype)
