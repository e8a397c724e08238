"""Report everything that is wrong or doubtful in a model.

Errors stop the model from running, and give exit status 1. Warnings do not. An nnpackage is also run against
the goldens in its metadata/tc.
"""

import argparse
import dataclasses
from pathlib import Path

from circle_ref import check, load
from circle_ref.cli import frame
from circle_ref.formats.files import is_package


def configure(parser: argparse.ArgumentParser) -> None:
    frame.add_model(parser)
    help = "also report what a runtime lacks or computes differently: a built-in one by name, or a profile file"
    parser.add_argument("--target", metavar="RUNTIME", help=help)
    parser.add_argument("--json", action="store_true", help="print the findings as a list of JSON objects")
    frame.add_limits(parser)


def main(options: argparse.Namespace) -> int:
    model, verdicts = load(options.model), []
    findings = check(model, target=options.target)
    if is_package(Path(options.model)) and not any(finding.severity == "error" for finding in findings):
        from circle_ref.checking.package import golden_errors

        mismatches = golden_errors(model, options.model)
        findings = [*(mismatches or ()), *findings]
        verdicts = [] if mismatches else ["the package has no goldens" if mismatches is None else "its goldens match"]
    errors = sum(finding.severity == "error" for finding in findings)
    if options.json:
        import json

        print(json.dumps([dataclasses.asdict(finding) for finding in findings], indent=2))
    else:
        for finding in findings:
            print(frame.printable(str(finding)))
        print("; ".join([f"{errors} errors, {len(findings) - errors} warnings", *verdicts]))
    return frame.FAILED if errors else frame.SUCCESS
