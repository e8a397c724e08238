"""The page for a diff: the error of each operator, on a logarithmic scale."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from circle_conformance.diff.rows import Row
from circle_conformance.reports import write_page
from circle_ref import CircleError

_LEAST_DECADE, _GREATEST_DECADE = -3, 6
_MARK = b'aria-label="The largest error of each operator"'


@contextmanager
def no_stale_report(path: str | None) -> Iterator[None]:
    """If the block fails, an earlier page at the path says so, and cannot pass for this run's."""
    try:
        yield
    except BaseException:
        with suppress(OSError, CircleError):
            if path and Path(path).is_file() and _MARK in Path(path).read_bytes():
                write_diff_report(path, "No result", ["The last comparison did not finish."], [])
        raise


def write_diff_report(path: str, title: str, summary: Sequence[str], rows: Sequence[Row]) -> None:
    logarithms = [math.log10(row.error) for row in rows if 0 < row.error < math.inf]
    low = max(math.floor(min([0, *logarithms])) - 1, _LEAST_DECADE)
    high = min(math.ceil(max([1, *logarithms])), _GREATEST_DECADE)

    def height(row: Row) -> float:
        """As a share of the plot. A failure that has no size, such as a crash, fills it."""
        if not row.error:
            return 0.01 if row.kind in ("passed", "skipped") else 1
        return min(max((math.log10(row.error) - low) / (high - low), 0.02), 1)

    ticks = [(f"{10.0**decade:g}", (decade - low) / (high - low)) for decade in range(low + 1, high + 1)]
    units = sorted({row.unit for row in rows if row.error})
    bars = [(row, height(row)) for row in rows]
    write_page(path, "diff.html", title=title, summary=summary, bars=bars, ticks=ticks, units=units)
