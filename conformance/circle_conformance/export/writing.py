"""Writing an export: a manifest, and a folder for each case that can also stand alone."""

import hashlib
import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from circle_conformance.cases.digest import case_digest
from circle_conformance.cases.reference import Reference, main_type, save_files
from circle_conformance.cases.user_cases import LeftOut
from circle_conformance.export import c_headers
from circle_conformance.export.layouts import CASE_FILE, EXPORT, MANIFEST, file_of, log_key, write_arrays
from circle_conformance.export.tolerances import arrays_of, as_stored, described
from circle_conformance.judging.comparison import ANY_ROUNDING, STRICT, Comparison
from circle_conformance.judging.tolerance import Tolerances
from circle_ref import Arithmetic, InvalidInputError, UnsupportedError
from circle_ref.inner import arithmetic_document, entry_point, generator_name, to_bytes, write_metadata
from circle_ref.model import Model, Tensor, types
from circle_ref.model.types import Array

_LONGEST_NAME = 120


def export(
    out: Path,
    references: Iterable[Reference | LeftOut],
    layout: str = "raw",
    comparison: Comparison = STRICT,
    format: str | None = "circle",
    may_be_empty: bool = False,
    more_files: Mapping[str, Callable[[Path], None]] | None = None,
    max_bytes: int | None = None,
) -> dict[str, Any]:
    """Write the cases, and give the manifest. A case that the layout or format cannot hold is listed there as left out.

    `format` is the one that every case must have, and that C headers embed. With None, either will do.
    `more_files` has, by a case's id, a function that writes further files into its folder.
    `max_bytes` splits C headers into parts that take no more than that in a program.
    """
    manifest: dict[str, Any] = {"format": _format_for(comparison), "generator": generator_name(), "layout": layout}
    manifest |= {"cases": [], "left_out": []}
    with EXPORT.replacing(out) as draft:
        taken: set[str] = set()
        sizes = []
        for reference in references:
            if isinstance(reference, LeftOut):
                manifest["left_out"].append(asdict(reference))
                continue
            models, refusal = _serialized(reference.model, format)
            if reason := refusal or _beyond(layout, reference):
                manifest["left_out"].append(asdict(LeftOut(reference.case.id, reason)))
                continue
            if isinstance(tolerances := reference.tolerances(comparison), str):
                manifest["left_out"].append(asdict(LeftOut(reference.case.id, f"It cannot be judged: {tolerances}.")))
                continue
            folder = folder_name(reference.case.id, taken)
            size = _write_case(draft / folder, reference, models, layout, comparison, tolerances, manifest["generator"])
            if max_bytes is not None and size > max_bytes:
                shutil.rmtree(draft / folder)
                manifest["left_out"].append(asdict(LeftOut(reference.case.id, "It takes more than --max-bytes.")))
                continue
            sizes.append(size)
            if more_files and reference.case.id in more_files:
                more_files[reference.case.id](draft / folder)
            is_too_wide = any(each.is_too_wide for call in tolerances for each in call)
            manifest["cases"].append(
                {"id": reference.case.id, "folder": folder} | ({"too_wide": True} if is_too_wide else {})
            )
        if not (manifest["cases"] or may_be_empty):
            named = "; ".join(f"{each['id']}: {each['reason']}" for each in manifest["left_out"][:3])
            raise InvalidInputError(f"there is no case to export. {len(manifest['left_out'])} left out: {named}")
        if max_bytes is not None:
            for case, size, part in zip(
                manifest["cases"], sizes, c_headers.parts_within(max_bytes, sizes), strict=True
            ):
                case |= {"part": f"part{part}", "bytes": size}
        if layout == "c":
            c_headers.write_indexes(draft, manifest["cases"])
        manifest["counts"] = {name: len(manifest[name]) for name in ("cases", "left_out")}
        manifest["files"] = sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())
        _write_json(draft / MANIFEST, manifest)
    return manifest


def _format_for(comparison: Comparison) -> int:
    return 2 if comparison.mode == ANY_ROUNDING or comparison.precision != STRICT.precision else 1


def _serialized(model: Model, wanted: str | None) -> tuple[dict[str, bytes], str | None]:
    """The model's files by name, with the wanted format first, and why that format cannot hold it if it cannot."""
    models, refusal = {}, None
    for format in sorted(("circle", "tflite"), key=lambda format: format != wanted):
        try:
            models[f"model.{format}"] = to_bytes(model, format)
        except UnsupportedError as error:
            refusal = f"The model cannot be written: {error.message}."
            if format == wanted:
                break
    return models, None if models else refusal


def _beyond(layout: str, reference: Reference) -> str | None:
    calls = reference.case.calls
    arrays = [
        values for call, outputs in zip(calls, reference.outputs, strict=True) for values in (*call.inputs, *outputs)
    ]
    if layout == "nnpackage" and (len(calls) > 1 or calls[0].signature is not None):
        return "A package's goldens are one call of subgraph 0."
    strings = [text for values in arrays if values.dtype.kind == "O" for text in values.flat]
    if layout in ("npz", "nnpackage") and any(text.endswith(b"\0") for text in strings):
        return "Arrays of fixed width cannot hold a string that ends in NUL."
    return None


def folder_name(id: str, taken: set[str]) -> str:
    """OPERATOR/rest, in characters that are safe everywhere, and distinct even where letter case is not."""
    operator, _, rest = id.partition("/")
    parts = [re.sub(r"[^\w=,.+-]|^[.-]|\.$", "_", part.replace("/", "--"), flags=re.ASCII) for part in (operator, rest)]
    name = "/".join(part[:_LONGEST_NAME] or "_" for part in parts)
    if name.lower() in taken:
        name += "-" + hashlib.sha256(ascii(id).encode()).hexdigest()[:8]
    taken.add(name.lower())
    return name


def _write_case(
    folder: Path,
    reference: Reference,
    models: dict[str, bytes],
    layout: str,
    comparison: Comparison,
    tolerances: Tolerances,
    generator: str,
) -> int:
    """Write the folder, and give the bytes that its C header takes in a program, if it has one."""
    case = reference.case
    stored = [list(map(as_stored, *call)) for call in zip(tolerances, reference.outputs, strict=True)]
    folder.mkdir(parents=True)
    for name, content in models.items():
        (folder / name).write_bytes(content)
    save_files(case, folder)
    for number, (call, outputs) in enumerate(zip(case.calls, reference.outputs, strict=True)):
        write_arrays(folder, layout, number, {"input": call.inputs, "output": outputs} | arrays_of(stored[number]))
    if layout == "nnpackage":
        write_metadata(folder, reference.model, case.calls[0].inputs, reference.outputs[0])
    description = {
        "format": _format_for(comparison),
        "generator": generator,
        "id": case.id,
        "type": main_type(case, case.id.partition("/")[0]),
        "digest": case_digest(case),
        **_described_arithmetic(reference.arithmetic),
        "comparison": comparison.mode,
        **({"precision": comparison.precision} if comparison.precision != STRICT.precision else {}),
        **reference.facts,
        "confirmed_by": reference.confirmed_by,
        "layout": layout,
        "models": list(models),
        "other_models": sorted(case.files),
        "calls": list(_described_calls(reference, layout, stored)),
    }
    _write_json(folder / CASE_FILE, description)
    if layout != "c":
        return 0
    return c_headers.write_case(folder, reference, next(iter(models.values())), stored, log_key(description))


def _described_arithmetic(arithmetic: str | Arithmetic) -> dict[str, Any]:
    """A preset is named. Any other is written out, so that the export needs no other file."""
    whole = {} if isinstance(arithmetic, str) else {"arithmetic_definition": arithmetic_document(arithmetic)}
    return {"arithmetic": str(arithmetic), **whole}


def _described_calls(reference: Reference, layout: str, tolerances: Tolerances) -> Iterator[dict[str, Any]]:
    for number, (call, outputs) in enumerate(zip(reference.case.calls, reference.outputs, strict=True)):
        entry = entry_point(reference.model, call.signature)
        limits = list(described(tolerances[number], partial(file_of, layout, number)))
        yield {
            "signature": call.signature,
            "reset": call.reset,
            "inputs": [
                _described(*each) | {"file": file_of(layout, number, "input", at)}
                for at, each in enumerate(zip(entry.input_names, entry.input_tensors, call.inputs, strict=True))
            ],
            "outputs": [
                _described(*each) | {"file": file_of(layout, number, "output", at)} | limits[at]
                for at, each in enumerate(zip(entry.output_names, entry.output_tensors, outputs, strict=True))
            ],
        }


def _described(name: str, tensor: Tensor, values: Array) -> dict[str, Any]:
    about: dict[str, Any] = {"name": name, "type": types.type_of_dtype(values.dtype), "shape": values.shape}
    if tensor.quantization and types.is_quantized(tensor):
        about |= {"scale": tensor.quantization.scale, "zero_point": tensor.quantization.zero_point}
    return about


def _write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_bytes(f"{json.dumps(content, indent=1)}\n".encode())
