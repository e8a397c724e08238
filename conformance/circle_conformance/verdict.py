"""How one case ends on one runtime."""

from typing import NamedTuple

from circle_conformance.compare import first_mismatch
from circle_conformance.reference import Outputs, Reference
from circle_conformance.runtimes.worker import Worker

FAILURES = ("wrong", "unsupported", "crashed", "timed out")


class Verdict(NamedTuple):
    kind: str
    """One of `FAILURES`, "passed" or "skipped"."""
    detail: str = ""


def judge(worker: Worker, reference: Reference, expected: Outputs, one_step: bool) -> Verdict:
    status, result = worker.run(reference.case, reference.model)
    if status != "ran":
        return Verdict(status, result)
    problem = first_mismatch(result, expected, lambda: reference.bounds(one_step))
    return Verdict("wrong", problem) if problem else Verdict("passed")
