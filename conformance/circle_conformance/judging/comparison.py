"""The standard by which a runtime's results are judged."""

from dataclasses import dataclass

from circle_ref import InvalidInputError

EXACT, ANY_ROUNDING, ONE_STEP = MODES = ("exact", "any-rounding", "one-step")
PRECISIONS = ("float32", "float16", "bfloat16")


@dataclass(frozen=True)
class Comparison:
    mode: str = EXACT
    """What is accepted of a requantized value: the arithmetic's own, any correct rounding, or ±1 LSB."""
    precision: str = "float32"
    """The type in which float32 tensors may be computed and stored."""

    def __post_init__(self) -> None:
        for name, value, known in ("compare", self.mode, MODES), ("precision", self.precision, PRECISIONS):
            if value not in known:
                raise InvalidInputError(f"{name} must be one of {', '.join(known)}, not {value!r}")

    def but(self, compare: str | None, precision: str | None = None, one_step: bool | None = None) -> "Comparison":
        """With the settings that are given. `one_step` is a short way to choose between one-step and exact."""
        if one_step is not None:
            short = ONE_STEP if one_step else EXACT
            if compare not in (None, short):
                raise InvalidInputError(f"one_step={one_step} contradicts compare={compare!r}")
            compare = short
        return Comparison(compare or self.mode, precision or self.precision)


STRICT = Comparison()
