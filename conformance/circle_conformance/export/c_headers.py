"""Cases as C headers, for targets that have no file system."""

import hashlib
import math
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from circle_conformance.cases.reference import Reference
from circle_conformance.judging.tolerance import Tolerance, Tolerances
from circle_ref.inner import entry_point
from circle_ref.model import storage, types
from circle_ref.model.types import Array

_TYPES_HEADER = Path(__file__).with_name("circle_case.h")
_LOG_HEADER = Path(__file__).with_name("circle_log.h")
_CASE_HEADER, _INDEX_HEADER = "case.h", "circle_cases.h"
_PER_LINE = 12
_ALIGNMENT = 16
_ROW_BYTES = 72
"""At least the size of any struct of the header, also where a pointer has 64 bits."""


def parts_within(max_bytes: int, sizes: Sequence[int]) -> list[int]:
    """For each case in order, the number of its part, from 1."""
    numbers, number, used = [], 1, 0
    for size in sizes:
        number, used = (number, used + size) if used + size <= max_bytes else (number + 1, size)
        numbers.append(number)
    return numbers


def write_indexes(root: Path, cases: Sequence[dict[str, Any]]) -> None:
    """One list of all cases, or one for each part if they have parts."""
    for header in (_TYPES_HEADER, _LOG_HEADER):
        shutil.copyfile(header, root / header.name)
    for part, members in groupby(cases, lambda case: case.get("part", "")) if cases else [("", iter(()))]:
        (root / part).mkdir(exist_ok=True)
        _write_index(root / part / _INDEX_HEADER, "../" if part else "", list(members))


def _write_index(path: Path, to_root: str, cases: Sequence[dict[str, Any]]) -> None:
    includes = [_TYPES_HEADER.name, *(f"{case['folder']}/{_CASE_HEADER}" for case in cases)]
    with _header(path, "CIRCLE_CASES_H", [to_root + name for name in includes]) as file:
        file.write("static const circle_case *const circle_cases[] = {\n")
        file.writelines([f"  &{_identifier(case['id'])},\n" for case in cases] or ["  NULL,\n"])
        file.write(f"}};\nstatic const size_t circle_case_count = {len(cases)};\n")


def write_case(folder: Path, reference: Reference, model: bytes, tolerances: Tolerances, key: str) -> int:
    """Write the header, and give the most bytes that it takes in a program."""
    name, calls = _identifier(reference.case.id), []
    with _header(folder / _CASE_HEADER, name.upper(), [f"../../{_TYPES_HEADER.name}"]) as file:
        define = _Definitions(file)
        for number, (call, outputs) in enumerate(zip(reference.case.calls, reference.outputs, strict=True)):
            entry = entry_point(reference.model, call.signature)
            inputs = define.tensors(f"{name}_{number}_in", entry.input_names, call.inputs, [None] * len(call.inputs))
            results = define.tensors(f"{name}_{number}_out", entry.output_names, outputs, tolerances[number])
            signature = "NULL" if call.signature is None else define.string(call.signature)
            calls.append(_struct(signature, int(call.reset), len(call.inputs), inputs, len(outputs), results))
        table = define.structs("circle_call", f"{name}_calls", calls)
        data = define.numbers(f"{name}_model", np.frombuffer(model, np.uint8))
        fields = _struct(define.string(reference.case.id), data, len(model), len(calls), table, define.string(key))
        file.write(f"static const circle_case {name} = {fields};\n")
    return define.bytes + 2 * _ROW_BYTES  # for the case's own struct, and its share of the index


class _Definitions:
    """Each method writes an array, and gives its name, or NULL since C has no empty arrays."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.bytes = 0

    def string(self, text: str) -> str:
        """A literal in which nothing but plain characters stands for itself."""
        data = text.encode(errors="surrogateescape")
        self.bytes += len(data) + _ALIGNMENT
        return '"' + re.sub(rb"[^\w =,.:;/+-]", lambda match: b"\\%03o" % match[0][0], data).decode() + '"'

    def structs(self, c_type: str, name: str, rows: Sequence[str]) -> str:
        return self._array(c_type, name, rows, len(rows) * _ROW_BYTES)

    def _array(self, c_type: str, name: str, rows: Iterable[str], size: int) -> str:
        rest = iter(rows)
        if (first := next(rest, None)) is None:
            return "NULL"
        self._file.write(f"static const {c_type} {name}[] CIRCLE_ALIGNED = {{\n  {first},\n")
        self._file.writelines(f"  {row},\n" for row in rest)
        self._file.write("};\n")
        self.bytes += size + -size % _ALIGNMENT
        return name

    def numbers(self, name: str, flat: Array) -> str:
        """A line at a time, because the text of a whole array takes many times its memory."""
        literal: Callable[[Any], str] = _integer
        c_type = f"{flat.dtype.name}_t"
        if flat.dtype.kind == "f":
            c_type, suffix = ("float", "f") if flat.dtype == np.float32 else ("double", "")
            literal = partial(_float, suffix=suffix)
        rows = (flat[at : at + _PER_LINE].tolist() for at in range(0, flat.size, _PER_LINE))
        return self._array(c_type, name, (", ".join(map(literal, row)) for row in rows), flat.nbytes)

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
            described = self.string(label), f"CIRCLE_{type}", values.ndim, shape, values.size, flat.nbytes
            rows.append(_struct(*described, data, bound, limits))
        return self.structs("circle_tensor", name, rows)

    def limits(self, name: str, tolerance: Tolerance) -> str:
        if not (tolerance.bands or tolerance.rms or tolerance.mean or tolerance.is_too_wide):
            return "NULL"
        rows = [
            _struct(
                self.numbers(f"{name}_center{at}", centre.ravel()), self.numbers(f"{name}_radius{at}", bound.ravel())
            )
            for at, (centre, bound) in enumerate(tolerance.bands)
        ]
        bands, mean = self.structs("circle_band", f"{name}_bands", rows), tolerance.mean
        fields = len(rows), bands, tolerance.rms or 0, int(bool(mean)), *(mean or (0, 0)), int(tolerance.is_too_wide)
        return self.structs("circle_limits", f"{name}_limits", [_struct(*fields)])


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


@contextmanager
def _header(path: Path, guard: str, includes: Iterable[str]) -> Iterator[TextIO]:
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.write(f"#ifndef {guard}\n#define {guard}\n")
        file.writelines(f'#include "{name}"\n' for name in includes)
        yield file
        file.write("#endif\n")
