"""Run the conformance suite on a runtime or a converter.

Each case ends as passed, wrong, unsupported, crashed, timed out or skipped. The run passes if every failure is
listed as known, and every listed case fails as listed. With no runtime, the suite checks the reference itself:
its goldens, round trips, rejections and coverage.

Other arguments go to pytest, such as -n 4 or -x.
"""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from circle_conformance.cli import options as shared
from circle_conformance.reports.result_files import ResultFiles, is_result_file, run_record
from circle_conformance.reports.summary import summary_lines
from circle_conformance.runtimes.names import BUILT_IN
from circle_ref import CircleError, InvalidInputError
from circle_ref.inner import Forgiving, frame

if TYPE_CHECKING:
    from circle_conformance.suite.settings import Settings

PASSES_ON = True
_RESULT_FILES = {
    ("--json",): "write every verdict as JSON",
    ("--report",): "write an HTML page",
    ("--junitxml", "--junit-xml"): "write JUnit XML",
}


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_runtime(parser, with_outputs=True)
    shared.add_selection(parser)
    parser.add_argument("--exported", metavar="FOLDER", help="take the cases from an export, or from one case of it")
    parser.add_argument("--known-failures", metavar="FILE", help="a TOML list of the failures that are expected")
    parser.add_argument(
        "--write-known-failures", metavar="FILE", help="write that list from this run, keeping its reasons"
    )
    help = "keep the model before and after, with its inputs, of each case that a converter fails"
    parser.add_argument("--save-models", metavar="FOLDER", help=help)
    for flags, help in _RESULT_FILES.items():
        parser.add_argument(*flags, metavar="FILE", help=help)
    frame.add_limits(parser)


def on_refused_arguments(words: Sequence[str]) -> None:
    """The run never starts, and an earlier one's results must not be taken for its own."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flags in _RESULT_FILES:
        parser.add_argument(*flags, nargs="?")
    _result_files(parser.parse_known_args(words)[0]).withdraw("the arguments were refused")


def _result_files(options: argparse.Namespace) -> ResultFiles:
    return ResultFiles(options.json, options.report, options.junitxml)


def main(options: argparse.Namespace) -> int:
    # A path that is no option's value names cases, as with --recipes.
    while options.others and not options.others[0].startswith("-"):
        options.recipes.append(options.others.pop(0))
    files, name = _result_files(options), shared.runtime_choice(options).name
    files.withdraw("the run did not start")
    _check_outputs(options)
    files.write(run_record(name, ["the run did not finish"]))  # This stays if the process is killed.
    try:
        settings = _settings(options)
    except CircleError as error:
        files.write(run_record(name, [str(error)]))
        raise
    # The exit status and the files tell the outcome, whether or not anyone reads on.
    with redirect_stdout(Forgiving(sys.stdout)):
        has_passed = (_test_runtime if name else _test_reference)(settings, options.others, files)
        sys.stdout.flush()
    return frame.SUCCESS if has_passed else frame.FAILED


def _settings(options: argparse.Namespace) -> "Settings":
    """Whatever is wrong with the cases or the list is said here in one line, before pytest starts."""
    from circle_conformance.suite.settings import Settings, parsed

    _check_combination(options, has_runtime=shared.runtime_choice(options).name is not None)
    if not options.outputs:
        shared.take_defaults_from_profile(options, *(["file_format"] if options.exported else []))
    runtime, rewritten = shared.runtime_choice(options), options.write_known_failures
    shared.check_converter(runtime)
    known = options.known_failures or (rewritten if rewritten and Path(rewritten).exists() else None)
    option = Settings(shared.selection(options), runtime, known, rewritten, dict(options.limit)).as_option()
    settings = parsed(option.partition("=")[2])
    if runtime.name or not settings.selection.chosen:
        _ = settings.selection.cases, settings.selection.claims, settings.known
    return settings


def _test_runtime(settings: "Settings", arguments: Sequence[str], files: ResultFiles) -> bool:
    from circle_conformance.suite.outcome import outcome, rewrite_known_failures
    from circle_conformance.suite.session import run_pytest
    from circle_conformance.suite.watcher import Watcher

    watcher = Watcher()
    try:
        if settings.selection.cases:
            run_pytest(settings, arguments, watcher)
        else:
            settings.runtime.start().close()  # A runtime that cannot start fails in every shard.
            _say_that_the_shard_is_empty(settings)
        if path := settings.write_known_failures:
            rewrite_known_failures(path, settings, watcher)
            _say([f"wrote {path}; give its new entries reasons of your own"])
        run = outcome(settings, watcher)
        _say(summary_lines(run))
        files.write(run)
    except (CircleError, KeyboardInterrupt) as error:
        with suppress(CircleError):
            files.write(outcome(settings, watcher, str(error) or "the run was interrupted"))
        raise
    return bool(run["passed"])


def _test_reference(settings: "Settings", arguments: Sequence[str], files: ResultFiles) -> bool:
    from circle_conformance.suite.session import run_pytest
    from circle_conformance.suite.watcher import Watcher

    print("No runtime given: checking the reference itself.")
    _say(f"left out {each.id}: {each.reason}" for each in settings.selection.left_out)
    if not settings.selection.chosen:
        _say_that_the_shard_is_empty(settings)
        files.write(run_record(None, []))
        return True
    watcher = Watcher()
    try:
        run_pytest(settings, [*arguments, *([f"--junitxml={files.junit}"] if files.junit else [])], watcher)
    except (CircleError, KeyboardInterrupt) as error:
        files.write(run_record(None, [str(error) or "the run was interrupted"]))
        raise
    if not watcher.called:
        print("nothing was tested")
        files.write(run_record(None, ["nothing was tested"]))
    return bool(watcher.called and not watcher.errors)


def _say_that_the_shard_is_empty(settings: "Settings") -> None:
    print("Shard {}/{} is empty: the chosen cases are all in other shards.".format(*settings.selection.shard))


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        print(frame.printable(line))


def _check_combination(options: argparse.Namespace, has_runtime: bool) -> None:
    if not (has_runtime or __debug__):
        raise InvalidInputError("the checks of the reference are assertions, which python -O or PYTHONOPTIMIZE removes")
    if options.outputs and options.format:
        raise InvalidInputError("--format does not go with --outputs, which are computed already")
    of_files = ("exported", "known_failures", "write_known_failures", "json", "report", "profile")
    for name in (*of_files, "arithmetic", "compare", "format"):
        if getattr(options, name) and not has_runtime:
            raise InvalidInputError(f"--{name.replace('_', '-')} needs --runtime, --command or --outputs")
    for source in options.recipes:
        if source in BUILT_IN and not has_runtime:
            raise InvalidInputError(f"{source} is a runtime; write --runtime {source}")
    if options.outputs and not options.exported:
        raise InvalidInputError("--outputs needs --exported")
    if options.exported and (
        options.recipes or options.goldens or options.arithmetic or options.compare or options.precision
    ):
        raise InvalidInputError(
            "an export fixes its cases, goldens, arithmetic and comparison; choose them when exporting"
        )


def _check_outputs(options: argparse.Namespace) -> None:
    """No file that the run writes may take the place of another, or of one that it reads."""
    results = [name for name in (options.json, options.report, options.junitxml) if name]
    outputs = [*results, *filter(None, [options.write_known_failures])]
    for name in outputs:
        if sum(_is_same(name, other) for other in outputs) > 1:
            raise InvalidInputError(f"two outputs would be written to {name}")
        is_result = name in results
        for source in filter(None, [*_inputs(options), options.known_failures if is_result else None]):
            if _is_same(name, source) or (is_result and _is_data_in(name, source)):
                raise InvalidInputError(f"writing {name} would overwrite an input, from {source}")
    if options.junitxml:  # as pytest does
        Path(options.junitxml).parent.mkdir(parents=True, exist_ok=True)
    shared.require_writable(*outputs)


def _inputs(options: argparse.Namespace) -> Iterator[str | None]:
    """The files and folders that the options name. A module may be a file in the working folder."""
    yield from (options.exported, options.goldens, options.outputs, options.profile)
    yield from shared.runtime_choice(options).files
    for source in options.recipes:
        yield from (source, f"{source.replace('.', '/')}.py")


def _is_same(first: str, second: str) -> bool:
    with suppress(OSError):
        return Path(first).samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)


def _is_data_in(name: str, folder: str) -> bool:
    path = Path(os.path.realpath(name))
    is_data = path.is_file() and path.stat().st_size > 0 and not is_result_file(name)
    return is_data and path.is_relative_to(os.path.realpath(folder))
