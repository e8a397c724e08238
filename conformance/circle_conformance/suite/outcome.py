"""Gathers a run's results where pytest reports them: progress, the summary, the files and the exit status."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from circle_conformance.judging.verdict import KINDS, Result
from circle_conformance.known_failures.writing import write_known_failures
from circle_conformance.reports import write_suite_report
from circle_conformance.suite.settings import Settings
from circle_ref import CircleError
from circle_ref.inner import Progress, frame, write_text

JSON_FORMAT = 1
_SKIP_REASONS_SHOWN = 5


class Outcome:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._progress = Progress("tests", 0)
        self._results: list[Result] = []
        self._errors: dict[str, list[str]] = defaultdict(list)
        self._objections: list[str] = []
        self._is_unusable = False
        self._has_written_list = False
        self._is_interrupted = False

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._progress = Progress("tests", len(session.items))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._progress = Progress("tests", len(ids))

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self) -> Any:
        category, _, word = yield
        return category, "", word  # The progress bar stands in for a letter for each test.

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._progress.advance(report.when == "teardown")
        fields: dict[str, Any] = dict(report.user_properties)
        if report.when == "call" and "kind" in fields:
            self._results.append(Result(**fields))
        elif report.failed and self._settings.runtime.name:
            self._errors[report.longreprtext.strip()].append(report.nodeid)
            self._is_unusable |= report.when == "setup"

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._is_interrupted = excinfo.type is KeyboardInterrupt  # pytest also stops itself, with a subclass

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._progress.close()
        if self._is_interrupted:
            session.exitstatus = frame.INTERRUPTED
        self._results.sort(key=lambda result: result.id)
        if session.shouldfail:  # With -x or --maxfail, which pytest-xdist reports as an interrupt.
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        is_finished = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        if not (self._settings.runtime.name and is_finished) or session.config.option.collectonly:
            return
        if self._is_unusable:
            session.exitstatus = frame.UNUSABLE
            return
        self._objections = list(self._objections_to_the_run())
        session.exitstatus = frame.FAILED if self._objections else session.exitstatus
        try:
            self._write_files(session.exitstatus == pytest.ExitCode.OK)
        except CircleError as error:
            self._objections.append(str(error))
            session.exitstatus = frame.UNUSABLE

    def _objections_to_the_run(self) -> Iterator[str]:
        settings = self._settings
        if not any(result.kind in ("passed", "wrong") for result in self._results):
            yield "nothing was tested: no case gave outputs to compare"
        if not settings.write_known_failures:
            for pattern in settings.known.unmatched(recipe.id for recipe in settings.selection.available):
                yield f"stale entry: the known failure {pattern!r} matches no case"

    def _write_files(self, has_passed: bool) -> None:
        settings = self._settings
        if settings.write_known_failures:
            ids = (recipe.id for recipe in settings.selection.available if not recipe.refusal)
            write_known_failures(Path(settings.write_known_failures), self._results, ids, settings.known)
            self._has_written_list = True
        if settings.json or settings.report:
            rows = [
                asdict(result) | {"surprise": result.surprise, "reproduce": settings.reproduction(result.id)}
                for result in self._results
            ]
            run: dict[str, Any] = {"format": JSON_FORMAT, "runtime": settings.runtime.name, "passed": has_passed}
            run |= {"counts": self._counts(), "objections": [*self._objections, *self._errors], "cases": rows}
            if settings.json:
                write_text(settings.json, json.dumps(run, indent=1) + "\n")
            if settings.report:
                write_suite_report(settings.report, run)

    def _counts(self) -> dict[str, int]:
        counts = Counter(result.kind for result in self._results)
        return {kind: counts[kind] for kind in KINDS}

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for text, tests in self._errors.items():
            if not self._is_unusable:
                terminalreporter.line(f"ERROR in {len(tests)} tests, first {tests[0]}:")
            terminalreporter.line(text)
        if self._settings.runtime.name and not self._is_unusable:
            for line in self._summary():
                terminalreporter.line(frame.printable(line))

    def _summary(self) -> Iterator[str]:
        settings = self._settings
        surprises = [] if settings.write_known_failures else [each for each in self._results if each.surprise]
        # A runtime that lacks an operator says the same of all its cases, so one stands for them.
        groups: dict[object, list[Result]] = defaultdict(list)
        for result in surprises:
            groups[(result.operator, result.surprise) if result.kind == "unsupported" else result.id].append(result)
        for first, *others in sorted(groups.values(), key=lambda group: group[0].kind != "unsupported"):
            more = f" and {len(others)} more of {first.operator}" if others else ""
            yield f"{first.kind.upper()} ({first.surprise}): {first.id}{more}"
            yield from (f"    {line}" for line in (first.detail, settings.reproduction(first.id)) if line)
        yield from self._skips()
        yield from self._objections
        counts = ", ".join(f"{count} {kind}" for kind, count in self._counts().items())
        yield f"{settings.runtime.name}: {counts}; {len(surprises)} unexpected"
        if self._has_written_list:
            yield f"wrote {settings.write_known_failures}; give its new entries reasons of your own"

    def _skips(self) -> Iterator[str]:
        ids: dict[str, list[str]] = defaultdict(list)
        for result in self._results:
            if result.kind == "skipped":
                ids[result.detail].append(result.id)
        reasons = sorted(ids, key=lambda reason: -len(ids[reason]))
        for reason in reasons[:_SKIP_REASONS_SHOWN]:
            yield f"{len(ids[reason])} skipped: {reason} (first {ids[reason][0]})"
        if rest := sum(len(ids[reason]) for reason in reasons[_SKIP_REASONS_SHOWN:]):
            yield f"{rest} skipped for other reasons, which --json lists"
