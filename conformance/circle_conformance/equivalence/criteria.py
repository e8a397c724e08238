"""What a user accepts of a second model, beyond the rounding that any correct rewrite may change."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from circle_ref import InvalidInputError

Axes = Sequence[int]


@dataclass(frozen=True)
class Criteria:
    """Each field is also a flag of the commands, and a keyword of the pytest assertion."""

    tolerance: float = 0
    """An absolute difference, as a real number."""
    rtol: float = 0
    """A share of the first model's value."""
    lsb: float = 0
    """Steps of a quantized output, or of the tensor that an output dequantizes."""
    min_sqnr: float | None = None
    """In dB. An output that reaches it over all inputs together passes, whatever its single elements do."""
    permute_inputs: Axes | None = None
    """The transposition that turns an input of the first model into that of the second."""
    permute_outputs: Axes | None = None

    def __post_init__(self) -> None:
        for name in ("tolerance", "rtol", "lsb", "min_sqnr"):
            if not 0 <= (getattr(self, name) or 0) < math.inf:
                raise InvalidInputError(f"{name} must be finite and not negative, not {getattr(self, name)}")
        for axes in filter(None, (self.permute_inputs, self.permute_outputs)):
            if sorted(axes) != list(range(len(axes))):
                raise InvalidInputError(f"{listed(axes)} is no permutation; name each axis once, as in 0,2,3,1")

    @property
    def allows_loss(self) -> bool:
        """Whether a loss of accuracy is accepted. It is then meant for inputs of the usual size."""
        return bool(self.tolerance or self.rtol or self.lsb) or self.min_sqnr is not None

    def arguments(self) -> list[str]:
        """The same on a command line."""
        words = []
        for name, value in vars(self).items():
            if value != getattr(Criteria, name):
                words += [f"--{name.replace('_', '-')}", listed(value) if isinstance(value, Sequence) else str(value)]
        return words


def listed(axes: Axes) -> str:
    return ",".join(map(str, axes))
