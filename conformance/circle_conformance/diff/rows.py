"""One compared operator or tensor, and the size of its error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from circle_conformance.judging.compare import Calls, errors
from circle_conformance.judging.verdict import FAILURES, Verdict
from circle_ref.model import Model
from circle_ref.model.findings import Place
from circle_ref.model.types import Array

_MOST_NAMED = 6


@dataclass(frozen=True)
class Row:
    place: str
    name: str
    kind: str
    """The kind of a verdict."""
    detail: str = ""
    error: float = 0.0
    unit: str = ""
    margin: float = 0.0
    """The share of the allowed error that was used."""

    @classmethod
    def of(cls, place: str, name: str, verdict: Verdict, got: Calls, expected: Calls) -> "Row":
        """Its error is in LSB for integers, and a share of the tolerance for floats that have one."""
        error, unit = 0.0, ""
        if verdict.margin:
            error, unit = max(_largest_error(*call) for call in zip(got, expected, strict=True))
        if unit == "absolute" and verdict.margin < math.inf:
            error, unit = verdict.margin, "of the tolerance"
        return cls(place, name, verdict.kind, verdict.detail, error, unit, verdict.margin)

    @property
    def diverges(self) -> bool:
        return self.kind in FAILURES and not self.is_refused

    @property
    def is_refused(self) -> bool:
        """A runtime may refuse an operator alone that it runs as a part of the model."""
        return self.kind == "unsupported"

    @property
    def size(self) -> str:
        return f"{self.error:.3g} {self.unit}" if self.unit else ""


def place_of(model: Model, subgraph: int, positions: Sequence[int]) -> str:
    """Such as "subgraph 0, operator 3 (PAD) + operator 4 (CONV_2D)"."""
    named = [str(Place(model, subgraph, at)).partition(", ")[2] for at in positions]
    if len(named) > _MOST_NAMED:
        named = [named[0], f"{len(named) - 2} more", named[-1]]
    return f"subgraph {subgraph}, {' + '.join(named)}"


def _largest_error(got: Sequence[Array], expected: Sequence[Array]) -> tuple[float, str]:
    largest = 0.0, ""
    for array, wanted in zip(got, expected, strict=False):
        if (array.dtype, array.shape) == (wanted.dtype, wanted.shape) and wanted.dtype.kind not in "Ob":
            unit = "LSB" if wanted.dtype.kind in "iu" else "absolute"
            largest = max(largest, (float(errors(array, wanted).max(initial=0)), unit))
    return largest
