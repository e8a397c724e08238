"""Merge the results of shards, and set runtimes or releases side by side in one HTML page.

The files are those of `test --json`. Shards of one runtime and setup become one run, which fails if a shard is
missing or doubled. The exit status is 0 if every run passes.
"""

import argparse
from collections.abc import Sequence

from circle_conformance.cli import options as shared
from circle_conformance.reports.merging import merged, read_run
from circle_conformance.reports.pages import differing, write_comparison
from circle_conformance.reports.record import Run
from circle_conformance.reports.result_files import ResultFiles
from circle_conformance.reports.summary import score_lines, summary_lines
from circle_conformance.reports.wording import counted, remarks
from circle_ref import InvalidInputError
from circle_ref.inner import frame, keeping_inputs, require_no_input


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="RUN.json", help="the results of `test --json`")
    help = "the HTML page to write (default: %(default)s)"
    parser.add_argument("--report", "--out", "-o", default="circle-report.html", metavar="FILE", help=help)
    parser.add_argument("--json", metavar="FILE", help="write the merged run as JSON")
    parser.add_argument("--junitxml", "--junit-xml", metavar="FILE", help="write the merged run as JUnit XML")


def main(options: argparse.Namespace) -> int:
    files = ResultFiles(options.json, options.report, options.junitxml)
    with keeping_inputs(*options.files):
        files.withdraw("the results could not be merged")
        for name in files.names:
            require_no_input(name)
        shared.require_distinct(files.names)
        shared.require_writable(*files.names)
        runs = merged([(name, read_run(name)) for name in options.files])
        if len(runs) == 1:
            files.write(runs[0][1])
            lines = list(summary_lines(runs[0][1]))
        else:
            lines = _compare(runs, files, options.report)
    shared.say([*lines, f"wrote {', '.join(files.names)}"])
    return frame.SUCCESS if all(run["passed"] for _, run in runs) else frame.FAILED


def _compare(runs: Sequence[tuple[list[str], Run]], files: ResultFiles, page: str) -> list[str]:
    records, titles = [run for _, run in runs], _titles(runs)
    if files.json or files.junit:
        raise InvalidInputError(f"--json and --junitxml hold one run, but these are several: {', '.join(titles)}")
    write_comparison(page, records, titles)
    lines = []
    for title, run in zip(titles, records, strict=True):
        lines += [f"{title} {'passes' if run['passed'] else 'fails'}"]
        lines += [f"    {line}" for line in (*run["objections"][:10], *remarks(run), *score_lines(run))]
    return [*lines, f"The verdicts differ in {counted(len(differing([run['cases'] for run in records])), 'case')}."]


def _titles(runs: Sequence[tuple[list[str], Run]]) -> list[str]:
    """The runtime and its version, and the first file where those do not tell runs apart."""
    titles = [f"{run['runtime'] or 'no runtime'} {run['runtime_version'] or ''}".strip() for _, run in runs]
    pairs = zip(titles, runs, strict=True)
    return [title if titles.count(title) == 1 else f"{title} ({names[0]})" for title, (names, _) in pairs]
