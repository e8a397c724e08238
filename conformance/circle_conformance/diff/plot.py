"""The page for a diff: the error of each operator, on a logarithmic scale."""

import math
from collections.abc import Sequence

from circle_conformance.diff.rows import Row
from circle_conformance.reports import write_page

_LEAST_DECADE, _GREATEST_DECADE = -3, 6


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
