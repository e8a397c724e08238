"""Cases as C headers, for targets that have no file system."""

import hashlib
import math
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from circle_conformance.cases.reference import Reference
from circle_conformance.judging.tolerance import Tolerance, Tolerances
from circle_ref.inner import entry_point
from circle_ref.model import storage, types
from circle_ref.model.types import Array

_TYPES_HEADER = Path(__file__).with_name("circle_case.h")
_CASE_HEADER, _INDEX_HEADER = "case.h", "circle_cases.h"
_PER_LINE = 12


def write_index(root: Path, cases: Sequence[dict[str, str]]) -> None:
    shutil.copyfile(_TYPES_HEADER, root / _TYPES_HEADER.name)
    includes = [_TYPES_HEADER.name, *(f"{case['folder']}/{_CASE_HEADER}" for case in cases)]
    with _header(root / _INDEX_HEADER, "CIRCLE_CASES_H", includes) as file:
        file.write("static const circle_case *const circle_cases[] = {\n")
        file.writelines([f"  &{_identifier(case['id'])},\n" for case in cases] or ["  NULL,\n"])
        file.write(f"}};\nstatic const size_t circle_case_count = {len(cases)};\n")


def write_case(folder: Path, reference: Reference, model: bytes, tolerances: Tolerances) -> None:
    name, calls = _identifier(reference.case.id), []
    with _header(folder / _CASE_HEADER, name.upper(), [f"../../{_TYPES_HEADER.name}"]) as file:
        define = _Definitions(file)
        for number, (call, outputs) in enumerate(zip(reference.case.calls, reference.outputs, strict=True)):
            entry = entry_point(reference.model, call.signature)
            inputs = define.tensors(f"{name}_{number}_in", entry.input_names, call.inputs, [None] * len(call.inputs))
            results = define.tensors(f"{name}_{number}_out", entry.output_names, outputs, tolerances[number])
            signature = "NULL" if call.signature is None else _string(call.signature)
            calls.append(_struct(signature, int(call.reset), len(call.inputs), inputs, len(outputs), results))
        table = define.array("circle_call", f"{name}_calls", calls)
        data = define.numbers(f"{name}_model", np.frombuffer(model, np.uint8))
        fields = _struct(_string(reference.case.id), data, len(model), len(calls), table)
        file.write(f"static const circle_case {name} = {fields};\n")


class _Definitions:
    """Each method writes an array, and gives its name, or NULL since C has no empty arrays."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def array(self, c_type: str, name: str, rows: Iterable[str]) -> str:
        rest = iter(rows)
        if (first := next(rest, None)) is None:
            return "NULL"
        self._file.write(f"static const {c_type} {name}[] CIRCLE_ALIGNED = {{\n  {first},\n")
        self._file.writelines(f"  {row},\n" for row in rest)
        self._file.write("};\n")
        return name

    def numbers(self, name: str, flat: Array) -> str:
        """A line at a time, because the text of a whole array takes many times its memory."""
        literal: Callable[[Any], str] = _integer
        c_type = f"{flat.dtype.name}_t"
        if flat.dtype.kind == "f":
            c_type, suffix = ("float", "f") if flat.dtype == np.float32 else ("double", "")
            literal = partial(_float, suffix=suffix)
        rows = (flat[at : at + _PER_LINE].tolist() for at in range(0, flat.size, _PER_LINE))
        return self.array(c_type, name, (", ".join(map(literal, row)) for row in rows))

    def tensors(
        self, name: str, names: Sequence[str], arrays: Sequence[Array], tolerances: Sequence[Tolerance | None]
    ) -> str:
        rows = []
        for at, (label, values, tolerance) in enumerate(zip(names, arrays, tolerances, strict=True)):
            flat, type = _flat(values), types.type_of_dtype(values.dtype)
            shape = self.numbers(f"{name}{at}_shape", np.array(values.shape, np.int32))
            data = self.numbers(f"{name}{at}_data", flat)
            has_bound = tolerance and tolerance.bound.any()
            bound = self.numbers(f"{name}{at}_bound", tolerance.bound.ravel()) if tolerance and has_bound else "NULL"
            limits = self.limits(f"{name}{at}", tolerance) if tolerance else "NULL"
            rows.append(
                _struct(
                    _string(label), f"CIRCLE_{type}", values.ndim, shape, values.size, flat.nbytes, data, bound, limits
                )
            )
        return self.array("circle_tensor", name, rows)

    def limits(self, name: str, tolerance: Tolerance) -> str:
        if not (tolerance.bands or tolerance.rms or tolerance.mean or tolerance.is_too_wide):
            return "NULL"
        rows = [
            _struct(
                self.numbers(f"{name}_center{at}", centre.ravel()), self.numbers(f"{name}_radius{at}", bound.ravel())
            )
            for at, (centre, bound) in enumerate(tolerance.bands)
        ]
        bands, mean = self.array("circle_band", f"{name}_bands", rows), tolerance.mean
        fields = len(rows), bands, tolerance.rms or 0, int(bool(mean)), *(mean or (0, 0)), int(tolerance.is_too_wide)
        return self.array("circle_limits", f"{name}_limits", [_struct(*fields)])


def _struct(*fields: object) -> str:
    return "{" + ", ".join(map(str, fields)) + "}"


def _flat(values: Array) -> Array:
    """The elements in a type that C has."""
    flat = np.ascontiguousarray(values).ravel()
    if flat.dtype.kind == "O":
        return np.frombuffer(storage.encode("STRING", values), np.uint8)
    if flat.dtype.kind == "c":
        return flat.view(flat.real.dtype)
    is_half = types.is_float(flat.dtype) and flat.itemsize == 2
    return flat.view(np.uint16) if is_half else flat.view(np.uint8) if flat.dtype.kind == "b" else flat


def _float(value: float, suffix: str) -> str:
    if not math.isfinite(value):
        return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
    return f"{value:.8e}f" if suffix else repr(value)


def _integer(value: int) -> str:
    return "INT64_MIN" if value == -(2**63) else f"{value}u" if value >= 2**63 else str(value)


def _identifier(id: str) -> str:
    words = re.sub(r"[^A-Za-z0-9]+", "_", id)[:40].strip("_")
    return f"circle_{words}_{hashlib.sha256(ascii(id).encode()).hexdigest()[:8]}"


def _string(text: str) -> str:
    """A literal in which nothing but plain characters stands for itself."""
    data = text.encode(errors="surrogateescape")
    return '"' + re.sub(rb"[^\w =,.:;/+-]", lambda match: b"\\%03o" % match[0][0], data).decode() + '"'


@contextmanager
def _header(path: Path, guard: str, includes: Iterable[str]) -> Iterator[TextIO]:
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.write(f"#ifndef {guard}\n#define {guard}\n")
        file.writelines(f'#include "{name}"\n' for name in includes)
        yield file
        file.write("#endif\n")
