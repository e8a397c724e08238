"""Whether a wrong result is right by another arithmetic or comparison."""

from contextlib import suppress

from circle_conformance.cases.reference import Reference
from circle_conformance.judging.comparison import ANY_ROUNDING, PRECISIONS
from circle_conformance.runners.runner import Runner
from circle_ref import CircleError
from circle_ref.inner import PRESETS


def other_standard(runner: Runner, reference: Reference) -> str | None:
    """The first option under which the runtime passes this case, strictest first."""
    status, outputs = runner.run(reference.case, reference.model, reference.outputs)
    if status != "ran":
        return None
    strict = runner.comparison.but("exact")
    for name in PRESETS:
        with suppress(CircleError):
            if Reference(reference.case, name).verdict(outputs, strict).kind == "passed":
                return f"--arithmetic {name}"
    if reference.verdict(outputs, runner.comparison.but(ANY_ROUNDING)).kind == "passed":
        return f"--compare {ANY_ROUNDING}"
    for precision in PRECISIONS[1:]:
        if reference.verdict(outputs, runner.comparison.but(None, precision)).kind == "passed":
            return f"--precision {precision}"
    return None
