"""The log that a board printed with circle_log.h."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from circle_conformance.cases.reference import Outputs
from circle_conformance.export.reading import StoredCase
from circle_conformance.runners.runner import Answer, Runner
from circle_recipes.graph import Case
from circle_ref import CircleError, InvalidInputError
from circle_ref.inner import read_input, reading
from circle_ref.model import Model, Tensor, storage, types
from circle_ref.model.types import Array

# A terminal may put a time or a colour around a line, and a board that starts may send bytes that are no text.
_LINE = re.compile(
    rb"@circle (?P<key>[0-9a-f]{12}) (?:(?P<begin>begin)|(?P<end>end)|unsupported(?P<refusal>[ -~]*)"
    rb"|(?P<result>passed|differs) (?P<call>\d{1,9}) (?P<position>\d{1,9})|data (?P<hex>(?:[0-9a-f]{2})+))"
)


@dataclass
class _Attempt:
    outputs: dict[tuple[int, int], bytearray | None] = field(default_factory=dict)
    """By call and position: the bytes, or None if they passed on the board."""
    has_ended: bool = False
    refusal: str | None = None

    @property
    def has_failed(self) -> bool:
        return not self.has_ended or any(data is not None for data in self.outputs.values())


def _attempts(log: bytes) -> dict[str, list[_Attempt]]:
    """By the case's key. A board that restarts runs a case again."""
    attempts: dict[str, list[_Attempt]] = {}
    data = bytearray()
    for line in _LINE.finditer(log):
        own = attempts.setdefault(line["key"].decode(), [])
        if line["begin"] or not own:
            own.append(_Attempt())
        if line["hex"]:
            data += bytes.fromhex(line["hex"].decode())
            continue
        data = bytearray()
        if line["result"] == b"differs":
            own[-1].outputs[int(line["call"]), int(line["position"])] = data
        elif line["result"]:
            own[-1].outputs.setdefault((int(line["call"]), int(line["position"])), None)
        elif line["refusal"] is not None:
            own[-1].has_ended, own[-1].refusal = True, line["refusal"].decode().strip()
        elif line["end"]:
            own[-1].has_ended = True
    return attempts


class BoardLog(Runner):
    def __init__(self, path: Path) -> None:
        with reading(path, "log"):
            self._attempts = _attempts(bytes(read_input(path)))
        if not self._attempts:
            raise InvalidInputError(f"{path} has no line that circle_log.h prints, in ASCII or UTF-8")
        super().__init__("device")

    def run(self, case: Case, model: Model, expected: Outputs) -> Answer:  # noqa: ARG002
        assert isinstance(case, StoredCase)
        if not (attempts := self._attempts.get(case.log_key)):
            return "unsupported", "it is not in the log, or the board was built from another export of it"
        attempt = next((each for each in attempts if each.has_failed), attempts[-1])
        if not attempt.has_ended:
            return "crashed", "the case begins in the log, but does not end"
        if attempt.refusal is not None and not attempt.has_failed:
            return "unsupported", attempt.refusal
        try:
            return "ran", [
                [_output(attempt, call, position, values) for position, values in enumerate(arrays)]
                for call, arrays in enumerate(expected)
            ]
        except CircleError as error:
            return "wrong", error.message


def _output(attempt: _Attempt, call: int, position: int, expected: Array) -> Array:
    name = f"call {call}, output {position}"
    if (call, position) not in attempt.outputs:
        raise InvalidInputError(f"{name}: it is not in the log")
    if (data := attempt.outputs[call, position]) is None:
        return expected
    if expected.dtype.kind != "O" and len(data) != expected.nbytes:
        raise InvalidInputError(f"{name}: the log has {len(data)} bytes, not {expected.nbytes}")
    return storage.decode(Tensor(name, types.type_of_dtype(expected.dtype), expected.shape), bytes(data))
