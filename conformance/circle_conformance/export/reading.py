"""Reading an export back, so that it is judged by what it stores and not by today's interpreter."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import circle_ref
from circle_conformance.cases.reference import Outputs, Reference
from circle_conformance.describing.facts import Facts, facts_in
from circle_conformance.export.layouts import CASE_FILE, FORMATS, LAYOUTS, MANIFEST, log_key, read_arrays
from circle_conformance.export.tolerances import read_tolerances
from circle_conformance.judging.compare import Calls
from circle_conformance.judging.comparison import STRICT, Comparison
from circle_conformance.judging.tolerance import Tolerance, Tolerances
from circle_recipes.catalog import Recipe
from circle_recipes.graph import Call, Case
from circle_ref import InvalidInputError, MalformedFileError, UnsupportedError
from circle_ref.inner import (
    arithmetic_from,
    bound_inputs,
    checked_shape,
    entry_point,
    name_or_value,
    read_input,
    reading,
)
from circle_ref.model import Model, Tensor
from circle_ref.model.types import Array


@dataclass(frozen=True)
class StoredCase(Case):
    relative_folder: str = "."
    outputs: Sequence[list[Array]] = ()
    tolerances: Sequence[list[Tolerance]] = ()
    facts: Facts = field(default_factory=dict)
    log_key: str = ""


class StoredReference(Reference):
    def __init__(self, case: StoredCase) -> None:
        self.case, self.model, self.arithmetic = case, case.model, case.arithmetic or "litert"
        self.outputs, self._tolerances = list(case.outputs), list(case.tolerances)

    def tolerances(self, comparison: Comparison = STRICT, got: Calls | None = None) -> Tolerances:  # noqa: ARG002
        """The comparison was chosen at the export."""
        return [list(call) for call in self._tolerances]


def exported_recipes(root: Path) -> list[Recipe]:
    """The cases of an export, or the one case of a folder from it."""
    is_one_case = (root / CASE_FILE).exists()
    if not (is_one_case or (root / MANIFEST).exists()):
        raise InvalidInputError(f"{root} is not an export: it holds neither {MANIFEST} nor {CASE_FILE}")
    path = root / (CASE_FILE if is_one_case else MANIFEST)
    with reading(path, "manifest"):
        content = _versioned(path)
        cases = [{"id": content["id"], "folder": "."}] if is_one_case else content["cases"]
        return [
            Recipe(each["id"], each["id"].partition("/")[0], partial(_read_case, root, _inside(each["folder"])))
            for each in cases
        ]


def _versioned(path: Path) -> dict[str, Any]:
    content = json.loads(read_input(path))
    if content["format"] not in FORMATS:
        raise UnsupportedError(
            f"it has format {content['format']!r}; this release reads {' and '.join(map(str, FORMATS))}"
        )
    return content


def _inside(name: str) -> str:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise MalformedFileError(f"the path {name!r} leaves the export")
    return name


def _read_case(root: Path, relative_folder: str) -> StoredCase:
    folder = root / relative_folder
    with reading(folder / CASE_FILE, "case file"):
        about = _versioned(folder / CASE_FILE)
        if about["layout"] not in LAYOUTS:
            raise UnsupportedError(f"its layout {about['layout']!r} is not one of {', '.join(LAYOUTS)}")
        calls, outputs, tolerances = [], [], []
        for number, call in enumerate(about["calls"]):
            read = partial(_read_role, folder, about["layout"], number)
            calls.append(Call(tuple(read("input", call["inputs"])), call["signature"], call["reset"]))
            outputs.append(read("output", call["outputs"]))
            tolerances.append(read_tolerances(call["outputs"], read))
        files = {name: circle_ref.load(folder / _inside(name)) for name in about["other_models"]}
        model = circle_ref.load(folder / _inside(about["models"][0]))
        _require_fit(model, calls, outputs)
        if not (isinstance(about["id"], str) and isinstance(about["arithmetic"], str)):
            raise MalformedFileError("id and arithmetic must be strings")
        arithmetic = name_or_value(
            arithmetic_from(about.get("arithmetic_definition", {"extends": about["arithmetic"]}))
        )
        stored = relative_folder, outputs, tolerances, facts_in(about), log_key(about)
        return StoredCase(about["id"], model, tuple(calls), arithmetic, files, *stored)


def _require_fit(model: Model, calls: Sequence[Call], outputs: Outputs) -> None:
    """A runtime must not be blamed for, or pass by, calls that its model cannot take."""
    if not calls:
        raise MalformedFileError("it has no call")
    for number, (call, arrays) in enumerate(zip(calls, outputs, strict=True)):
        if not (isinstance(call.signature, str | None) and isinstance(call.reset, bool)):
            raise MalformedFileError(f"in call {number}, signature must be a string or null, and reset true or false")
        entry = entry_point(model, call.signature)
        bound_inputs(entry, call.inputs)
        if len(arrays) != len(entry.outputs):
            raise MalformedFileError(f"call {number} has {len(arrays)} outputs, but the model {len(entry.outputs)}")


def _read_role(folder: Path, layout: str, number: int, role: str, described: Sequence[Any]) -> list[Array]:
    tensors = [Tensor(each["name"], each["type"], checked_shape(each["shape"])) for each in described]
    arrays = read_arrays(folder, layout, number, role, tensors)
    if [values.shape for values in arrays] != [tensor.shape for tensor in tensors]:
        raise MalformedFileError(f"the {role} arrays of call {number} do not have the shapes that it states")
    return arrays
