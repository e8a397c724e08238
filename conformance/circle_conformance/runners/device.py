"""Outputs that were computed elsewhere from an export, and copied back."""

from pathlib import Path

from circle_conformance.cases.reference import Outputs
from circle_conformance.export.layouts import OUTPUT_PREFIX, call_folder
from circle_conformance.export.reading import StoredCase
from circle_conformance.runners.raw_outputs import read_outputs
from circle_conformance.runners.runner import Answer, Runner
from circle_recipes.graph import Case
from circle_ref import InvalidInputError
from circle_ref.model import Model


class DeviceOutputs(Runner):
    """The files lie in a tree with the same folders as the export, which may be the export itself."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InvalidInputError(f"there is no folder or log {root}")
        self._root = root
        super().__init__("device")

    def run(self, case: Case, model: Model, expected: Outputs) -> Answer:  # noqa: ARG002
        assert isinstance(case, StoredCase)
        folder = self._root / case.relative_folder
        if not any(folder.rglob(f"{OUTPUT_PREFIX}*")):
            return "unsupported", f"there are no files {OUTPUT_PREFIX}* in {case.relative_folder}"
        outputs = []
        for number, arrays in enumerate(expected):
            status, result = read_outputs(call_folder(folder, number) / OUTPUT_PREFIX, arrays)
            if status != "ran":
                return status, f"call {number}, {result}" if len(expected) > 1 else result
            outputs.append(result)
        return "ran", outputs
