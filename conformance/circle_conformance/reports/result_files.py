"""The files that tell how a run of the suite ended. All are written from one record, so they cannot disagree."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from circle_conformance.reports.junit import junit_text
from circle_conformance.reports.pages import write_suite_report
from circle_conformance.reports.record import Run, run_record
from circle_ref import CircleError
from circle_ref.inner import require_no_input, write_text

_RESULT = re.compile(rb'\s*(\{.*"passed":\s*(true|false)|<.*(testsuite|<title>Circle conformance of))', re.DOTALL)


@dataclass(frozen=True)
class ResultFiles:
    json: str | None = None
    page: str | None = None
    junit: str | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in vars(self).values() if name]

    def write(self, run: Run) -> None:
        """If one file cannot be written, the run fails, so none that says otherwise may stay."""
        try:
            if self.json:
                write_text(self.json, _json_text(run))
            if self.page:
                write_suite_report(self.page, run)
            if self.junit:
                write_text(self.junit, junit_text(run))
        except BaseException:
            for name in filter(is_result_file, self.names):
                with suppress(OSError):
                    Path(name).resolve().unlink()
            raise

    def withdraw(self, reason: str) -> None:
        """Replace what an earlier run wrote. Any other file stays, since its name may have been given by mistake."""
        for key, name in vars(self).items():
            if is_result_file(name):
                with suppress(CircleError):
                    require_no_input(name)
                    ResultFiles(**{key: name}).write(run_record(None, [reason]))


def _json_text(run: Run) -> str:
    """A line for each case, so that the file can be searched, and two files compared."""

    def text(key: str) -> str:
        if key in ("groups", "left_out", "cases") and run[key]:
            return "[" + ",".join(f"\n  {json.dumps(each)}" for each in run[key]) + "\n ]"
        return json.dumps(run[key])

    return "{" + ",".join(f'\n "{key}": {text(key)}' for key in run) + "\n}\n"


def is_result_file(name: str | None) -> bool:
    with suppress(OSError):
        if name and Path(name).is_file():
            with Path(name).open("rb") as file:
                return bool(_RESULT.match(file.read(8192)))
    return False
