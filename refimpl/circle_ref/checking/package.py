"""An nnpackage against its own goldens."""

import os

import numpy as np

from circle_ref.errors import CircleError
from circle_ref.execution.interpreter import run
from circle_ref.formats.nnpackage import package_goldens
from circle_ref.model import Model, types
from circle_ref.model.findings import Finding, Place
from circle_ref.model.types import Array

FLOAT_TOLERANCE = 1e-3
"""The absolute tolerance that ONE's own package test uses. Other types must be equal."""


def golden_errors(model: Model, package: str | os.PathLike[str]) -> list[Finding] | None:
    """A finding for each output that departs from metadata/tc, or None if the package has no goldens."""
    goldens = package_goldens(package)
    if goldens is None:
        return None
    try:
        outputs = run(model, goldens[0])
    except CircleError as error:
        return [Place(model).error("package-golden", f"its golden inputs do not run: {error}")]
    return [
        Place(model, 0, tensor=index).error("package-golden", problem)
        for index, output, expected in zip(model.subgraphs[0].outputs, outputs, goldens[1], strict=True)
        if (problem := _mismatch(output, expected))
    ]


def _mismatch(output: Array, expected: Array) -> str | None:
    if (output.dtype, output.shape) != (expected.dtype, expected.shape):
        return f"it is {output.dtype}{list(output.shape)}, but its golden is {expected.dtype}{list(expected.shape)}"
    if types.is_float(output.dtype) or output.dtype.kind == "c":
        close = np.isclose(output.astype(complex), expected.astype(complex), 0, FLOAT_TOLERANCE, equal_nan=True)
    else:
        close = output == expected
    return None if np.all(close) else f"{np.size(close) - np.sum(close)} of {output.size} values differ from its golden"
