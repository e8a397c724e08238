"""The files that tell how a run of the suite ended. All are written from one record, so they cannot disagree."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from circle_conformance.cases.user_cases import LeftOut
from circle_conformance.judging.verdict import KINDS, UNCHANGED
from circle_conformance.reports import write_suite_report
from circle_conformance.reports.junit import junit_text
from circle_ref import CircleError
from circle_ref.inner import write_text

JSON_FORMAT = 1
_RESULT = re.compile(rb'\s*(\{.*"passed":\s*(true|false)|<.*(testsuite|<title>Circle conformance of))', re.DOTALL)

Run = Mapping[str, Any]
"""The record of a run, as --json writes it."""


def run_record(
    runtime: str | None,
    objections: Sequence[str],
    cases: Sequence[Mapping[str, Any]] = (),
    left_out: Sequence[LeftOut] = (),
) -> Run:
    counts = Counter(case["kind"] for case in cases)
    return {
        "format": JSON_FORMAT,
        "runtime": runtime,
        "passed": not objections and not any(case["fails"] for case in cases),
        "counts": {kind: counts[kind] for kind in (*KINDS, UNCHANGED) if kind in KINDS or counts[kind]},
        "objections": objections,
        "left_out": [asdict(each) for each in left_out],
        "cases": cases,
    }


@dataclass(frozen=True)
class ResultFiles:
    json: str | None = None
    page: str | None = None
    junit: str | None = None

    def write(self, run: Run) -> None:
        """If one file cannot be written, the run fails, so none that says otherwise may stay."""
        try:
            if self.json:
                write_text(self.json, json.dumps(run, indent=1) + "\n")
            if self.page:
                write_suite_report(self.page, run)
            if self.junit:
                write_text(self.junit, junit_text(run))
        except BaseException:
            for name in filter(is_result_file, vars(self).values()):
                with suppress(OSError):
                    Path(name).resolve().unlink()
            raise

    def withdraw(self, reason: str) -> None:
        """Replace what an earlier run wrote. Any other file stays, since its name may have been given by mistake."""
        earlier = ResultFiles(*(name if is_result_file(name) else None for name in vars(self).values()))
        with suppress(CircleError):
            earlier.write(run_record(None, [reason]))


def is_result_file(name: str | None) -> bool:
    with suppress(OSError):
        if name and Path(name).is_file():
            with Path(name).open("rb") as file:
                return bool(_RESULT.match(file.read(8192)))
    return False
