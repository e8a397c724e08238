"""The faults of LiteRT's kernels that random models set off."""

from circle_conformance.fuzzing.faults import Fault
from circle_conformance.known_failures import KnownFailures

FAULTS: list[Fault] = []


def faults_of(runtime: str | None) -> list[Fault]:
    """Those whose fixed case a built-in runtime is listed as failing in the same way."""
    listed = KnownFailures.shipped(runtime or "")
    return [fault for fault in FAULTS if (entry := listed.entry_for(fault.case)) and entry.kind == fault.kind]
