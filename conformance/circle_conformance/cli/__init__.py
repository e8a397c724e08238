"""The circle-conformance command."""

from collections.abc import Sequence

from circle_conformance.cli import diff, explain, export, fuzz, golden, identify, report, test
from circle_conformance.cli import list as listing
from circle_ref.inner import frame


def main(arguments: Sequence[str] | None = None) -> int:
    description = "Test Circle runtimes against the reference interpreter."
    commands = [test, listing, explain, report, golden, export, diff, fuzz, identify]
    return frame.dispatch("circle-conformance", description, commands, arguments)
