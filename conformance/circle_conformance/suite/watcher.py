"""The pytest plugin of the controlling process: it gathers what the tests report, and shows their progress."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from circle_conformance.judging.verdict import Result
from circle_conformance.suite.tally import Tally


class Watcher(Tally):
    def __init__(self) -> None:
        super().__init__()
        self.unusable: str | None = None
        """Why the runtime, or pytest itself, could not start."""
        self.is_interrupted = self.has_stopped_early = False

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        options = session.config.option
        self.may_deselect = bool(options.keyword or options.markexpr or options.deselect)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        for spec in specs:
            if spec.popen and not spec.python:
                spec.python = shlex.join([sys.executable, "-u", str(Path(__file__).with_name("local_worker.py"))])

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.collected = self.collected or len(session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self.collected = len(ids)

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Any:
        category, _, word = yield
        if verdict := getattr(report, "verdict", None):
            category, word = verdict["kind"], verdict["kind"].upper()
        return category, "", word  # The progress bar stands in for a letter for each test.

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self.advance()
        if verdict := getattr(report, "verdict", None):
            self.results[verdict["id"]] = Result(**verdict)
            self.traits = vars(report)["traits"]
        elif report.failed and report.when == "setup":
            self.unusable = report.longreprtext.strip()
        elif report.failed:
            self.errors[report.longreprtext.strip()].append(report.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.unusable = f"pytest could not run: {excinfo.exconly()}"
        pytest.exit("an internal error", pytest.ExitCode.INTERNAL_ERROR)  # before pytest prints a traceback

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.is_interrupted = excinfo.type is KeyboardInterrupt  # pytest also stops itself, with a subclass

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.close()
        self.has_stopped_early = bool(session.shouldfail)  # -x or --maxfail, which pytest-xdist calls an interrupt
