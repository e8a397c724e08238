"""Run the conformance suite on a runtime or a converter.

Each case ends as passed, wrong, unsupported, crashed, timed out or skipped. The run passes if every failure is
listed as known, and every listed case fails as listed. With no runtime, the suite checks the reference itself:
its goldens, round trips, rejections and coverage.

Other arguments go to pytest, such as -x or -k.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from circle_conformance.cli import options as shared
from circle_conformance.parallel import CAN_FORK, cores, processes_for
from circle_conformance.reports.record import Run, run_record
from circle_conformance.reports.result_files import ResultFiles, is_result_file
from circle_conformance.reports.summary import summary_lines
from circle_conformance.runtimes.names import BUILT_IN
from circle_ref import CircleError, InvalidInputError
from circle_ref.inner import Forgiving, frame

if TYPE_CHECKING:
    from circle_conformance.suite.settings import Settings
    from circle_conformance.suite.tally import Tally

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
    parser.add_argument("--write-profile", metavar="FILE", help="draft a profile from what the runtime accepts")
    help = "run N cases at a time, or with auto one on each core (default: auto for a large run of a built-in runtime)"
    parser.add_argument("-n", "--numprocesses", type=_processes, metavar="N|auto", help=help)
    help = "keep the model before and after, with its inputs, of each case that a converter fails"
    parser.add_argument("--save-models", metavar="FOLDER", help=help)
    for flags, help in _RESULT_FILES.items():
        parser.add_argument(*flags, metavar="FILE", help=help)
    frame.add_limits(parser)


def _processes(text: str) -> int:
    if text in ("auto", "logical"):
        text = os.environ.get("PYTEST_XDIST_AUTO_NUM_WORKERS") or str(cores())
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("expected a whole number or auto")
    return int(text)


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
        has_passed = (_test_runtime if name else _test_reference)(settings, options, files)
        sys.stdout.flush()
    return frame.SUCCESS if has_passed else frame.FAILED


def _settings(options: argparse.Namespace) -> "Settings":
    """Whatever is wrong with the cases or the list is said here in one line, before pytest starts."""
    from circle_conformance.suite.drafts import require_replaceable_profile
    from circle_conformance.suite.settings import Settings, parsed

    _check_combination(options, has_runtime=shared.runtime_choice(options).name is not None)
    if not options.outputs:
        shared.take_defaults_from_profile(options, *(["file_format"] if options.exported else []))
    runtime, rewritten = shared.runtime_choice(options), options.write_known_failures
    shared.check_converter(runtime)
    known = options.known_failures or (rewritten if rewritten and Path(rewritten).exists() else None)
    given = Settings(shared.selection(options), runtime, known, rewritten, dict(options.limit), options.write_profile)
    settings = parsed(given.as_option().partition("=")[2])
    if options.write_profile:
        require_replaceable_profile(options.write_profile)
    if runtime.name or not settings.selection.chosen:
        _ = settings.selection.cases, settings.selection.claims, settings.known
    return settings


def _test_runtime(settings: "Settings", options: argparse.Namespace, files: ResultFiles) -> bool:
    from circle_conformance.suite.outcome import outcome

    tally, run_cases = _way_to_run(settings, options)
    try:
        if settings.selection.cases:
            run_cases()
        else:
            with settings.runtime.start() as runner:  # A runtime that cannot start fails in every shard.
                tally.traits = runner.traits
            _say_that_the_shard_is_empty(settings)
        run = outcome(settings, tally)
        if written := _write_drafts(settings, tally, run):
            run = {**run} | {"notes": [*run["notes"], *written]}
        shared.say(summary_lines(run))
        files.write(run)
    except (CircleError, KeyboardInterrupt) as error:
        with suppress(CircleError):
            files.write(outcome(settings, tally, str(error) or "the run was interrupted"))
        raise
    return bool(run["passed"])


def _way_to_run(settings: "Settings", options: argparse.Namespace) -> tuple["Tally", Callable[[], None]]:
    """Only the built-in runtimes are known to be safe to run side by side."""
    processes = options.numprocesses
    if processes is None:
        is_free = settings.runtime.runtime in BUILT_IN and not any(
            w.startswith(("--tx", "--pdb")) for w in options.others
        )
        processes = useful if is_free and (useful := processes_for(len(settings.selection.cases))) > 1 else 0
    if options.others or (processes and not CAN_FORK):
        from circle_conformance.suite.session import run_pytest
        from circle_conformance.suite.watcher import Watcher

        return (watcher := Watcher()), partial(run_pytest, settings, _for_pytest(options, processes), watcher)
    from circle_conformance.suite.direct import run_directly
    from circle_conformance.suite.tally import Tally

    return (tally := Tally()), partial(run_directly, settings, processes, tally)


def _for_pytest(options: argparse.Namespace, processes: int | None) -> list[str]:
    return [*([f"-n{processes}"] if processes else []), *options.others]


def _write_drafts(settings: "Settings", tally: "Tally", run: Run) -> list[str]:
    from circle_conformance.suite.drafts import rewrite_known_failures, write_profile

    written = []
    if path := settings.write_known_failures:
        rewrite_known_failures(path, settings, tally, run)
        written.append(f"wrote {path}; give its new entries reasons of your own")
    if (path := settings.write_profile) and (run["counts"]["passed"] or run["counts"]["wrong"]):
        write_profile(path, settings, run)
        written.append(f"wrote {path}; it claims only what this run saw the runtime accept")
    return written


def _test_reference(settings: "Settings", options: argparse.Namespace, files: ResultFiles) -> bool:
    from circle_conformance.suite.session import run_pytest
    from circle_conformance.suite.watcher import Watcher

    print("No runtime given: checking the reference itself.")
    shared.say(f"left out {each.id}: {each.reason}" for each in settings.selection.left_out)
    if not settings.selection.chosen:
        _say_that_the_shard_is_empty(settings)
        files.write(run_record(None, []))
        return True
    watcher = Watcher()
    try:
        arguments = _for_pytest(options, options.numprocesses)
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


def _check_combination(options: argparse.Namespace, has_runtime: bool) -> None:
    if not (has_runtime or __debug__):
        raise InvalidInputError("the checks of the reference are assertions, which python -O or PYTHONOPTIMIZE removes")
    if options.outputs and options.format:
        raise InvalidInputError("--format does not go with --outputs, which are computed already")
    of_files = ("exported", "known_failures", "write_known_failures", "json", "report", "profile", "write_profile")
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
    results = _result_files(options).names
    outputs = [*results, *filter(None, [options.write_known_failures, options.write_profile])]
    shared.require_distinct(outputs)
    for name in outputs:
        is_result = name in results
        for source in filter(None, [*_inputs(options), options.known_failures if is_result else None]):
            if shared.is_same_file(name, source) or (is_result and _is_data_in(name, source)):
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


def _is_data_in(name: str, folder: str) -> bool:
    path = Path(os.path.realpath(name))
    is_data = path.is_file() and path.stat().st_size > 0 and not is_result_file(name)
    return is_data and path.is_relative_to(os.path.realpath(folder))
