"""The circle-conformance command."""

import signal
from collections.abc import Sequence

from circle_conformance.cli import diff, export, fuzz, golden, test
from circle_ref.cli.frame import dispatch


def main(arguments: Sequence[str] | None = None) -> int:
    # A cancelled CI job then cleans up as an interrupt does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    description = "Test Circle runtimes against the reference interpreter."
    return dispatch("circle-conformance", description, [test, golden, export, diff, fuzz], arguments)
