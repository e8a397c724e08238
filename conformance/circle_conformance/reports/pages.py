"""The pages of the suite: one run, or several side by side."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from circle_conformance.describing.outline import outline_lines
from circle_conformance.judging.verdict import FAILURES
from circle_conformance.levels import LEVELS
from circle_conformance.reports import wording, write_page
from circle_conformance.reports.record import Case, Run

_WORST_FIRST = ("wrong", "crashed", "timed out", "unsupported", "passed", "unchanged", "skipped")


def write_suite_report(path: str, run: Run) -> None:
    """The failures by cause, and a grid of operators by types, whose cells open into their failures."""
    grouped: dict[str, dict[str, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case in run["cases"]:
        grouped[case["operator"]][case["type"]].append(case)
    grid = {operator: {label: _cell(cases) for label, cases in row.items()} for operator, row in grouped.items()}
    labels = [label for label, _ in Counter(case["type"] for case in run["cases"]).most_common()]
    cases = {case["id"]: case for case in run["cases"]}
    write_page(path, "suite.html", run=run, cases=cases, grid=grid, labels=labels, say=wording, outline=outline_lines)


def write_comparison(path: str, runs: Sequence[Run], titles: Sequence[str]) -> None:
    """A grid of operators by runs, whose rows open into the cases that end differently."""
    by_operator: dict[str, list[list[Case]]] = defaultdict(lambda: [[] for _ in runs])
    for number, run in enumerate(runs):
        for case in run["cases"]:
            by_operator[case["operator"]][number].append(case)
    rows = [
        {"operator": name, "cells": [cases and _cell(cases) for cases in columns], "differing": differing(columns)}
        for name, columns in sorted(by_operator.items())
    ]
    levels = [level for level in LEVELS if any(level in run["scores"] for run in runs)]
    write_page(path, "comparison.html", runs=runs, titles=titles, rows=rows, levels=levels, say=wording)


def differing(columns: Sequence[Sequence[Case]]) -> dict[str, list[Case | None]]:
    """By id, the case in each run, if two runs judged it and their verdicts differ."""
    by_id: dict[str, list[Case | None]] = defaultdict(lambda: [None] * len(columns))
    for number, cases in enumerate(columns):
        for case in cases:
            by_id[case["id"]][number] = case
    return {id: row for id, row in by_id.items() if len({case["kind"] for case in row if case} - {"skipped"}) > 1}


def _cell(cases: Sequence[Case]) -> dict[str, Any]:
    kinds = Counter(case["kind"] for case in cases)
    return {
        "kind": next(kind for kind in _WORST_FIRST if kinds[kind]),
        "passed": kinds["passed"],
        "run": len(cases) - kinds["skipped"] - kinds["unchanged"],
        "is_surprise": any(case["fails"] for case in cases),
        "failures": [case for case in cases if case["surprise"] or case["kind"] in FAILURES],
    }
