"""The circle-ref command."""

from collections.abc import Sequence

from circle_ref.cli import check, convert, cut, inspect, ops, run
from circle_ref.cli.frame import dispatch


def main(arguments: Sequence[str] | None = None) -> int:
    description = "Run, inspect, check, convert and cut Circle models with the reference interpreter."
    return dispatch("circle-ref", description, [run, inspect, check, convert, cut, ops], arguments)
