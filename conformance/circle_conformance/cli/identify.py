"""Find out how a runtime rounds quantized values, and write that as a file for --arithmetic.

The runtime gets layers that are built to tell the requantization rules apart. The answer is printed in words, and
checked on fresh cases. The exit status is 1 if an operator fits no rule, or if the runtime runs none.
"""

import argparse
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from circle_conformance.cli import options as shared
from circle_conformance.runners.choice import RuntimeChoice
from circle_ref import InvalidInputError
from circle_ref.inner import frame, keeping_inputs, require_no_input, write_text

if TYPE_CHECKING:
    from circle_conformance.identify.subjects import Subject


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_runner(parser, with_converter=False)
    parser.add_argument("--out", metavar="FILE.toml", help="write the arithmetic to this file")
    help = "only these operators, with commas between; patterns such as '*CONV*' work"
    parser.add_argument("--op", action="append", default=[], metavar="NAMES", help=help)
    help = "only these types, with commas between: qi8, qu8, qi16, qi32"
    parser.add_argument("--type", action="append", default=[], metavar="TYPES", help=help)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="another seed gives other cases (default: 0)")


def main(options: argparse.Namespace) -> int:
    from circle_conformance.fuzzing.faults import faults_of
    from circle_conformance.identify.search import identify
    from circle_conformance.identify.words import file_text, report

    choice = RuntimeChoice(options.runtime, options.command, timeout=options.timeout, format=options.format)
    if not choice.name:
        raise InvalidInputError("give --runtime or --command")
    subjects = _subjects(options.op, options.type)
    with keeping_inputs(*choice.files):
        shared.require_writable(options.out)
        if options.out:
            require_no_input(options.out)
        with choice.start() as runner:
            answer = identify(runner, subjects, faults_of(choice.runtime), options.seed)
        lines = report(answer)
        if not (answer.explained or answer.unexplained):
            print(*lines, "Nothing was identified, and no file was written.", sep="\n")
            return frame.FAILED
        if options.out:
            write_text(options.out, file_text(answer, frame.printable(Path(options.out).stem), lines))
            lines.append(frame.printable(f"Wrote {options.out}, which --arithmetic takes."))
    print(*lines, sep="\n")
    return frame.FAILED if answer.unexplained else frame.SUCCESS


def _subjects(operators: list[str], types: list[str]) -> "list[Subject]":
    from circle_conformance.identify.subjects import SUBJECTS

    names = _matching("operator", operators, {each.operator: each.operator for each in SUBJECTS})
    spellings = {"INT8": "qi8", "UINT8": "qu8", "INT16": "qi16", "INT32": "qi32"}
    labels = _matching("type", types, {label.upper(): label for label in spellings.values()} | spellings)
    if not (chosen := [each for each in SUBJECTS if each.operator in names and each.label in labels]):
        raise InvalidInputError("identify examines none of these operators in these types")
    return chosen


def _matching(what: str, listed: list[str], known: dict[str, str]) -> set[str]:
    chosen = set()
    for pattern in ",".join(listed or ["*"]).split(","):
        if not (found := {value for name, value in known.items() if fnmatchcase(name, pattern.strip().upper())}):
            choices = ", ".join(dict.fromkeys(known.values()))
            raise InvalidInputError(f"identify examines no {what} {pattern.strip()!r}; choose from {choices}")
        chosen |= found
    return chosen
