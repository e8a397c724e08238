"""The rules by which an accumulator may be requantized, as values. `requantize` carries them out."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from circle_ref.errors import InvalidInputError
from circle_ref.quantization.rounding import Mode
from circle_ref.spelling import no_such

Scales = Literal["float64", "float32_product", "float32_ratio", "float32"]
MultiplierRounding = Literal["ties_away", "ties_even", "floor", "from_31_bits"]
FLOAT_MULTIPLIERS = ("float32", "float64")
MULTIPLIER_BITS = range(2, 33)


@dataclass(frozen=True)
class Rule:
    multiplier: int | str
    """An integer of this many bits from a fraction in [0.5, 1), or a "float32" or "float64" factor."""
    rounding: tuple[Mode, ...]
    """The mode of the one rounding, or of each of two."""
    scales: Scales = "float64"
    """Which steps of `a * b / c` are rounded to float32: none, the product, the whole ratio, or both."""
    multiplier_rounding: MultiplierRounding = "ties_away"
    """How the fraction becomes an integer. "from_31_bits" rounds the usual mantissa again, and saturates."""
    saturate_multiplier: bool = False
    """Whether a fraction that rounds up to 1 becomes the greatest integer, instead of 0.5 with one more shift."""
    first_shift: int | None = None
    """The bits that the first of two roundings drops from the product, if not as many as the multiplier has."""
    second_shift: int | None = None
    """Or the bits that it leaves to the second."""
    shift_first: bool = False
    """Or whether the first rounding is a right shift of the accumulator, before the multiplication."""
    fraction_bits: int | None = None
    """The most bits that the multiplier has after the binary point, so that a small ratio gets fewer."""
    vector_lanes: int | None = None
    """Channels are taken in groups of this many, and those that are left over have the rule `double_rounding`."""

    def __post_init__(self) -> None:
        if self.multiplier not in FLOAT_MULTIPLIERS:
            _require_count(self.multiplier, MULTIPLIER_BITS, 'multiplier must be "float32", "float64" or')
        for mode in self.rounding:
            require_choice("rounding", mode, get_args(Mode))
        require_choice("scales", self.scales, get_args(Scales))
        require_choice("multiplier_rounding", self.multiplier_rounding, get_args(MultiplierRounding))
        for key in ("shift_first", "saturate_multiplier"):
            require_choice(key, getattr(self, key), (False, True))
        for key in ("first_shift", "second_shift", "fraction_bits", "vector_lanes"):
            if getattr(self, key) is not None:
                _require_count(getattr(self, key), range(1, 65), f"{key} must be")
        if len(self.rounding) not in (1, 2):
            raise InvalidInputError(f"rounding must have one mode or two, not {len(self.rounding)}")
        if self.multiplier in FLOAT_MULTIPLIERS and len(self.rounding) == 2:
            raise InvalidInputError(f'a {self.multiplier} multiplier rounds once; write, say, rounding = "ties_even"')
        if self.multiplier in FLOAT_MULTIPLIERS and not self.has_plain_multiplier:
            raise InvalidInputError(
                f"a {self.multiplier} multiplier has no multiplier_rounding, saturate_multiplier or fraction_bits"
            )
        if self.multiplier_rounding == "from_31_bits" and self.fraction_bits:
            raise InvalidInputError("fraction_bits does not go with from_31_bits")
        if bool(self.first_shift) + bool(self.second_shift) + self.shift_first >= len(self.rounding):
            raise InvalidInputError(
                "first_shift, second_shift and shift_first need two roundings; give only one of them"
            )

    @property
    def has_plain_multiplier(self) -> bool:
        return self.multiplier_rounding == "ties_away" and not (self.saturate_multiplier or self.fraction_bits)

    def ratio(self, product: Any, divisor: Any) -> Any:
        """`product / divisor` in the rule's precision, for a scale or a product of two, or an array of those."""
        if self.scales in ("float32_product", "float32"):
            product = _through_float32(product)
        return _through_float32(product / divisor) if self.scales in ("float32_ratio", "float32") else product / divisor


def _through_float32(values: Any) -> Any:
    return np.float64(np.float32(values))


def _require_count(value: Any, counts: range, start: str) -> None:
    if type(value) is not int or value not in counts:
        raise InvalidInputError(f"{start} a whole number from {counts[0]} to {counts[-1]}, not {value!r}")


def require_choice(key: str, value: Any, choices: tuple[Any, ...]) -> None:
    if type(value) is type(choices[0]) and value in choices:
        return
    if isinstance(choices[0], str):
        raise InvalidInputError(no_such(key, value, choices))
    raise InvalidInputError(f"{key} must be {' or '.join(str(each).lower() for each in choices)}, not {value!r}")


DOUBLE_ROUNDING = Rule(31, ("ties_up", "ties_away"))
DOUBLE_ROUNDING_UP = Rule(31, ("ties_up", "ties_up"))
SHORT_MULTIPLIER = Rule(15, ("ties_up",), multiplier_rounding="from_31_bits")
FLOAT64 = Rule("float64", ("ties_away",))

RULES = {
    "double_rounding": DOUBLE_ROUNDING,
    "double_rounding_up": DOUBLE_ROUNDING_UP,
    "single_rounding": Rule(31, ("ties_up",)),
    "short_multiplier": SHORT_MULTIPLIER,
    "float64": FLOAT64,
    "float32": Rule("float32", ("ties_even",), scales="float32"),
}
