"""The pages for a diff: the error of each operator, or the SQNR of each layer."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from circle_conformance.diff.quantization_loss import QuantizationLoss
from circle_conformance.diff.rows import Row
from circle_conformance.reports import write_page
from circle_ref import CircleError

_LEAST_DECADE, _GREATEST_DECADE = -3, 6
_LEAST_DB, _GREATEST_DB = -20, 100
_MARK = "The largest error of each operator"
_LOSS_MARK = "The SQNR of each layer"


@contextmanager
def no_stale_report(path: str | None) -> Iterator[None]:
    """If the block fails, an earlier page at the path says so, and cannot pass for this run's."""
    try:
        yield
    except BaseException:
        with suppress(OSError, CircleError):
            page = Path(path).read_bytes() if path and Path(path).is_file() else b""
            if path and any(f'aria-label="{mark}"'.encode() in page for mark in (_MARK, _LOSS_MARK)):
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
    write_page(path, "diff.html", title=title, summary=summary, bars=bars, ticks=ticks, units=units, mark=_MARK)


def write_loss_report(path: str, title: str, summary: Sequence[str], loss: QuantizationLoss) -> None:
    """An exact layer stands at the top edge."""
    figures = [
        each.sqnr for layer in loss.layers for each in (layer.alone, layer.accumulated) if abs(each.sqnr) < math.inf
    ]
    low = max(10 * math.floor(min([0, *figures]) / 10), _LEAST_DB)
    high = min(10 * math.ceil(max([10, *figures]) / 10), _GREATEST_DB)

    def height(sqnr: float) -> float:
        return min(max((sqnr - low) / (high - low), 0), 1)

    ranks = {id(layer): rank for rank, layer in enumerate(loss.ranked, 1)}
    points = [(each, ranks[id(each)], height(each.alone.sqnr), height(each.accumulated.sqnr)) for each in loss.layers]
    ticks = [(level, height(level)) for level in range(low, high + 1, 10)]
    write_page(path, "quantization.html", title=title, summary=summary, points=points, ticks=ticks, mark=_LOSS_MARK)
