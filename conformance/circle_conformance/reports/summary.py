"""A run of the suite as lines for the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from circle_conformance.reports.result_files import Run

_SKIP_REASONS_SHOWN = 5
_MOST_NAMED = 10


def summary_lines(run: Run) -> Iterator[str]:
    failing = [case for case in run["cases"] if case["fails"]]
    # A runtime that lacks an operator says the same of all its cases, so one stands for them.
    groups: dict[object, list[Any]] = defaultdict(list)
    for case in failing:
        groups[(case["operator"], case["surprise"]) if case["kind"] == "unsupported" else case["id"]].append(case)
    for first, *others in sorted(groups.values(), key=lambda group: group[0]["kind"] != "unsupported"):
        more = f" and {len(others)} more of {first['operator']}" if others else ""
        yield f"{first['kind'].upper()} ({first['surprise']}): {first['id']}{more}"
        yield from (f"    {line}" for line in (first["detail"], first["reproduce"]) if line)
    passed = [case for case in run["cases"] if case["kind"] == "passed"]
    if inexact := [case for case in passed if case.get("margin")]:
        nearest = max(inexact, key=lambda case: case["margin"])
        yield f"{len(inexact)} passed within a tolerance. Nearest to its limit is {nearest['id']}: {nearest['detail']}"
    remarks = Counter(case["detail"] for case in passed if case["detail"] and not case.get("margin"))
    yield from (f"{count} passed: {remark}" for remark, count in remarks.most_common(_SKIP_REASONS_SHOWN))
    yield from _skip_lines(run)
    yield from left_out_lines(run)
    yield from run["objections"]
    counts = ", ".join(f"{count} {kind}" for kind, count in run["counts"].items())
    yield f"{run['runtime']}: {counts}; {len(failing)} unexpected"


def _skip_lines(run: Run) -> Iterator[str]:
    ids: dict[str, list[str]] = defaultdict(list)
    for case in run["cases"]:
        if case["kind"] == "skipped":
            ids[case["detail"]].append(case["id"])
    reasons = sorted(ids, key=lambda reason: -len(ids[reason]))
    for reason in reasons[:_SKIP_REASONS_SHOWN]:
        yield f"{len(ids[reason])} skipped: {reason} (first {ids[reason][0]})"
    if rest := sum(len(ids[reason]) for reason in reasons[_SKIP_REASONS_SHOWN:]):
        yield f"{rest} skipped for other reasons, which --json lists"


def left_out_lines(run: Run) -> Iterator[str]:
    """A line for each reason, with its count, and its names unless they are many."""
    by_reason: dict[str, list[str]] = defaultdict(list)
    for each in run["left_out"]:
        by_reason[each["reason"]].append(each["id"])
    for reason, ids in by_reason.items():
        names = ", ".join(ids) if len(ids) <= _MOST_NAMED else f"first {ids[0]}"
        yield f"{len(ids)} left out: {reason} ({names})"
