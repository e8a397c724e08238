"""A reference interpreter for Circle models."""

from circle_ref.checking.report import check
from circle_ref.conversions import dequantize, quantize
from circle_ref.custom import custom_kernel
from circle_ref.cutting import cut
from circle_ref.errors import (
    CircleError,
    InternalError,
    InvalidInputError,
    InvalidModelError,
    LimitError,
    MalformedFileError,
    UndefinedResultError,
    UnsupportedError,
)
from circle_ref.execution.interpreter import Interpreter, run
from circle_ref.execution.seeded_inputs import seeded_inputs
from circle_ref.formats import load, save
from circle_ref.formats.arithmetics import load_arithmetic
from circle_ref.limits import Limits
from circle_ref.model import Model
from circle_ref.model.builder import Builder, affine
from circle_ref.model.findings import Finding
from circle_ref.quantization.arithmetic import Arithmetic

__all__ = [
    "Arithmetic",
    "Builder",
    "CircleError",
    "Finding",
    "InternalError",
    "Interpreter",
    "InvalidInputError",
    "InvalidModelError",
    "LimitError",
    "Limits",
    "MalformedFileError",
    "Model",
    "UndefinedResultError",
    "UnsupportedError",
    "affine",
    "check",
    "custom_kernel",
    "cut",
    "dequantize",
    "load",
    "load_arithmetic",
    "quantize",
    "run",
    "save",
    "seeded_inputs",
]
