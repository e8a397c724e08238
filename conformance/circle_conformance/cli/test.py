"""Run the conformance suite on a runtime.

Each case ends as passed, wrong, unsupported, crashed, timed out or skipped. The run passes if every failure is
listed as known, and every listed case fails as listed. With no runtime, the suite checks the reference itself:
its goldens, round trips, rejections and coverage.

Other arguments go to pytest, such as -n 4, -x or --junitxml FILE.
"""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from circle_conformance.cli import options as shared
from circle_conformance.runtimes.names import BUILT_IN
from circle_ref import InvalidInputError
from circle_ref.inner import frame

if TYPE_CHECKING:
    from circle_conformance.suite.settings import Settings

PASSES_ON = True
_FEWEST_TO_SPREAD = 1000
_SUITE = "circle_conformance.suite"


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_runtime(parser, with_outputs=True)
    shared.add_selection(parser)
    parser.add_argument("--exported", metavar="FOLDER", help="take the cases from an export, or from one case of it")
    parser.add_argument("--known-failures", metavar="FILE", help="a TOML list of the failures that are expected")
    parser.add_argument(
        "--write-known-failures", metavar="FILE", help="write that list from this run, keeping its reasons"
    )
    parser.add_argument("--json", metavar="FILE", help="write every verdict as JSON")
    parser.add_argument("--report", metavar="FILE", help="write an HTML page")
    frame.add_limits(parser)


def main(options: argparse.Namespace) -> int:
    import pytest

    from circle_conformance.suite.settings import Settings, parsed

    # A path that is no option's value names cases, as with --recipes.
    while options.others and not options.others[0].startswith("-"):
        options.recipes.append(options.others.pop(0))
    runtime, rewritten = shared.runtime_choice(options), options.write_known_failures
    _check_combination(options, has_runtime=runtime.name is not None)
    known = options.known_failures
    if not known and rewritten and Path(rewritten).exists():
        known = rewritten
    outputs = (rewritten, options.json, options.report)
    option = Settings(shared.selection(options), runtime, known, *outputs, dict(options.limit)).as_option()
    # Whatever is wrong with the cases or the list is said here in one line, before pytest starts.
    settings = parsed(option.partition("=")[2])
    if not (settings.selection.cases if runtime.name else settings.selection.chosen):
        raise InvalidInputError("no case matches the selection")
    _ = settings.known
    if not runtime.name:
        print("No runtime given: checking the reference itself.")
    module, style = ("test_runtime", ["--tb=no", "-rN"]) if runtime.name else ("test_reference", ["--tb=short"])
    # By module name, so that a worker on another machine finds it; and apart from the user's own pytest settings.
    suite = ["-p", f"{_SUITE}.hooks", "--pyargs", f"{_SUITE}.{module}", option]
    isolation = [f"--config-file={os.devnull}", "--rootdir=.", "--noconftest", "-p", "no:cacheprovider"]
    isolation += [f"-pno:{plugin}" for plugin in ("hypothesispytest", "logging", "unraisableexception")]
    quiet = ["-q", "--capture=no", "-o", "console_output_style=classic"]
    quiet += ["-W", "ignore::pytest.PytestAssertRewriteWarning"]  # Our packages are imported before pytest starts.
    status = pytest.main([*suite, *isolation, *quiet, *style, *_workers(options, settings), *options.others])
    if status == frame.INTERRUPTED:
        return frame.INTERRUPTED
    if status in (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
        return frame.FAILED
    return frame.SUCCESS if status == pytest.ExitCode.OK else frame.UNUSABLE


def _workers(options: argparse.Namespace, settings: "Settings") -> list[str]:
    """Only the built-in runtimes are known to be safe to run side by side."""
    is_decided = any(word.startswith(("-n", "--numprocesses", "--tx", "--pdb", "--co")) for word in options.others)
    is_large = options.runtime in BUILT_IN and len(settings.selection.cases) >= _FEWEST_TO_SPREAD
    return ["-n", "auto", "--maxprocesses", "8"] if is_large and not is_decided else []


def _check_combination(options: argparse.Namespace, has_runtime: bool) -> None:
    for name in ("exported", "known_failures", "write_known_failures", "json", "report", "arithmetic", "compare"):
        if getattr(options, name) and not has_runtime:
            raise InvalidInputError(f"--{name.replace('_', '-')} needs --runtime, --command or --outputs")
    for source in options.recipes:
        if source in BUILT_IN and not has_runtime:
            raise InvalidInputError(f"{source} is a runtime; write --runtime {source}")
    if options.outputs and not options.exported:
        raise InvalidInputError("--outputs needs --exported")
    if options.exported and (options.recipes or options.goldens or options.arithmetic or options.compare):
        raise InvalidInputError(
            "an export fixes its cases, goldens, arithmetic and comparison; choose them when exporting"
        )
    shared.require_writable(options.write_known_failures, options.json, options.report)
