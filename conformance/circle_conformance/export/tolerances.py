"""A call's tolerances as an export stores them: arrays by their role, and numbers in the case file."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from circle_conformance.judging.tolerance import Band, Tolerance
from circle_ref import MalformedFileError
from circle_ref.model.types import Array


def as_stored(tolerance: Tolerance, expected: Array) -> Tolerance:
    """With a value for each element. Bounds are rounded up to float32, so that none shrinks."""

    def rounded_up(bound: Array) -> Array:
        with np.errstate(over="ignore"):
            near = np.broadcast_to(bound, expected.shape).astype(np.float32)
        return np.where(near < bound, np.nextafter(near, np.float32(np.inf)), near)

    bands = (Band(np.asarray(centre, np.float64), rounded_up(bound)) for centre, bound in tolerance.bands)
    rms = tolerance.rms if tolerance.rms is not None and math.isfinite(tolerance.rms) else None
    return replace(tolerance, bound=rounded_up(tolerance.bound), bands=tuple(bands), rms=rms)


def arrays_of(call: Sequence[Tolerance]) -> dict[str, list[Array]]:
    """The bands of all outputs are numbered together."""
    bands = [band for each in call for band in each.bands]
    return {
        "bound": [each.bound for each in call],
        "center": [band.centre for band in bands],
        "radius": [band.bound for band in bands],
    }


def described(call: Sequence[Tolerance], file_of: Callable[[str, int], str]) -> Iterator[dict[str, Any]]:
    numbers = count()
    for position, each in enumerate(call):
        bands = [
            {f"{role}_file": file_of(role, at) for role in ("center", "radius")}
            for _, at in zip(each.bands, numbers, strict=False)
        ]
        limits = {"bands": bands, "rms": each.rms, "mean": each.mean, "too_wide": each.is_too_wide}
        yield {"bound_file": file_of("bound", position)} | {name: value for name, value in limits.items() if value}


def read_tolerances(outputs: Sequence[Any], read: Callable[[str, Sequence[Any]], list[Array]]) -> list[Tolerance]:
    bounds = read("bound", [each | {"type": "FLOAT32"} for each in outputs])
    banded = [each for each in outputs for _ in each.get("bands", ())]
    centres = read("center", [each | {"type": "FLOAT64"} for each in banded]) if banded else []
    radii = read("radius", [each | {"type": "FLOAT32"} for each in banded]) if banded else []
    bands, tolerances = map(Band, centres, radii), []
    for each, bound in zip(outputs, bounds, strict=True):
        if each.keys() & {"bands", "mean"} and each["type"].startswith(("STRING", "COMPLEX")):
            raise MalformedFileError(f"an output of type {each['type']} can have neither bands nor a mean")
        rms = float(each["rms"]) if "rms" in each else None
        low, high = map(float, each.get("mean", (0, 0)))
        own = tuple(next(bands) for _ in each.get("bands", ()))
        tolerances.append(
            Tolerance(bound, own, rms, (low, high) if "mean" in each else None, bool(each.get("too_wide")))
        )
    return tolerances
