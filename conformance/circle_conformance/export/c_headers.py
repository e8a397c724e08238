"""Cases as C headers, for targets that have no file system."""

import hashlib
import math
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from circle_conformance.cases.reference import Outputs, Reference
from circle_ref.inner import entry_point
from circle_ref.model import storage, types
from circle_ref.model.types import Array

_TYPES_HEADER = Path(__file__).with_name("circle_case.h")
_CASE_HEADER, _INDEX_HEADER = "case.h", "circle_cases.h"
_PER_LINE = 12


def write_index(root: Path, cases: Sequence[dict[str, str]]) -> None:
    shutil.copyfile(_TYPES_HEADER, root / _TYPES_HEADER.name)
    lines = [f'#include "{case["folder"]}/{_CASE_HEADER}"' for case in cases]
    lines += ["static const circle_case *const circle_cases[] = {"]
    lines += [f"  &{_identifier(case['id'])}," for case in cases]
    lines += ["};", f"static const size_t circle_case_count = {len(cases)};"]
    _write_header(root / _INDEX_HEADER, "CIRCLE_CASES_H", lines)


def write_case(folder: Path, reference: Reference, model: bytes, bounds: Outputs) -> None:
    name, definitions, calls = _identifier(reference.case.id), _Definitions(), []
    for number, (call, outputs) in enumerate(zip(reference.case.calls, reference.outputs, strict=True)):
        entry = entry_point(reference.model, call.signature)
        inputs = definitions.tensors(f"{name}_{number}_in", entry.input_names, call.inputs, [None] * len(call.inputs))
        results = definitions.tensors(f"{name}_{number}_out", entry.output_names, outputs, bounds[number])
        signature = "NULL" if call.signature is None else _string(call.signature)
        calls.append(_struct(signature, int(call.reset), len(call.inputs), inputs, len(outputs), results))
    table = definitions.array("circle_call", f"{name}_calls", calls, per_line=1)
    data = definitions.numbers(f"{name}_model", np.frombuffer(model, np.uint8))
    fields = _struct(_string(reference.case.id), data, len(model), len(calls), table)
    case = f"static const circle_case {name} = {fields};"
    _write_header(
        folder / _CASE_HEADER, name.upper(), [f'#include "../../{_TYPES_HEADER.name}"', *definitions.lines, case]
    )


class _Definitions:
    """Each method defines an array, and gives its name, or NULL since C has no empty arrays."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def array(self, c_type: str, name: str, items: Sequence[str], per_line: int = _PER_LINE) -> str:
        if not items:
            return "NULL"
        self.lines.append(f"static const {c_type} {name}[] CIRCLE_ALIGNED = {{")
        self.lines += [f"  {', '.join(items[at : at + per_line])}," for at in range(0, len(items), per_line)]
        self.lines.append("};")
        return name

    def numbers(self, name: str, flat: Array) -> str:
        if flat.dtype.kind == "f":
            suffix = "f" if flat.dtype == np.float32 else ""
            return self.array("float" if suffix else "double", name, [_float(x, suffix) for x in flat.tolist()])
        return self.array(f"{flat.dtype.name}_t", name, [_integer(x) for x in flat.tolist()])

    def tensors(self, name: str, names: Sequence[str], arrays: Sequence[Array], bounds: Sequence[Array | None]) -> str:
        rows = []
        for at, (label, values, bound) in enumerate(zip(names, arrays, bounds, strict=True)):
            flat, type = _flat(values), types.type_of_dtype(values.dtype)
            shape = self.numbers(f"{name}{at}_shape", np.array(values.shape, np.int32))
            data = self.numbers(f"{name}{at}_data", flat)
            limit = self.numbers(f"{name}{at}_bound", bound.ravel()) if bound is not None and bound.any() else "NULL"
            rows.append(
                _struct(_string(label), f"CIRCLE_{type}", values.ndim, shape, values.size, flat.nbytes, data, limit)
            )
        return self.array("circle_tensor", name, rows, per_line=1)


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


def _write_header(path: Path, guard: str, lines: Iterable[str]) -> None:
    path.write_bytes("\n".join([f"#ifndef {guard}", f"#define {guard}", *lines, "#endif", ""]).encode())
