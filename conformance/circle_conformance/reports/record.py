"""The record of a run, as --json writes it. Every report is made from it, so none can disagree with another."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from circle_conformance.cases.user_cases import LeftOut
from circle_conformance.describing.causes import grouped
from circle_conformance.judging.verdict import FAILURES, KINDS, UNCHANGED
from circle_conformance.levels import ALL, LEVELS, is_within

JSON_FORMAT = 1
SETUP = (
    *("runtime_version", "file_format", "arithmetic", "comparison", "precision"),
    *("edition", "known_failures_edition", "level", "selection", "shard"),
)
"""What was tested, and how. A run that did not start knows only some of these."""

Run = Mapping[str, Any]
Case = Mapping[str, Any]


def run_record(
    runtime: str | None,
    objections: Sequence[str],
    cases: Sequence[Case] = (),
    left_out: Sequence[LeftOut] = (),
    setup: Mapping[str, Any] | None = None,
    notes: Sequence[str] = (),
) -> Run:
    setup = setup or {}
    return {
        "format": JSON_FORMAT,
        "passed": not objections and not any(case["fails"] for case in cases),
        "runtime": runtime,
        **{key: setup.get(key) for key in SETUP},
        "counts": _counts(cases),
        "scores": _scores(cases, setup.get("level") or ALL),
        "objections": objections,
        "notes": notes,
        "groups": _groups(cases),
        "left_out": [asdict(each) for each in left_out],
        "cases": cases,
    }


def _counts(cases: Iterable[Case]) -> dict[str, int]:
    counts = Counter(case["kind"] for case in cases)
    return {kind: counts[kind] for kind in (*KINDS, UNCHANGED) if kind in KINDS or counts[kind]}


def _scores(cases: Sequence[Case], chosen: str) -> dict[str, dict[str, int]]:
    """Each level includes the one before. A known failure counts as a failure, and a skipped case not at all."""
    scores = {}
    for level in LEVELS[: LEVELS.index(chosen) + 1] if cases else ():
        counts = _counts(case for case in cases if is_within(case["level"] or ALL, level))
        scores[level] = {"judged": sum(counts[kind] for kind in ("passed", *FAILURES)), **counts}
    return scores


def _groups(cases: Sequence[Case]) -> list[dict[str, Any]]:
    """Of the failures that are not listed as they happen. The most urgent come first, and so does each's best case."""
    surprises = {case["id"]: case for case in cases if case["surprise"] and case["kind"] in FAILURES}
    groups = grouped(cases, list(surprises.values()))

    def urgency(id: str) -> tuple[bool, bool, int]:
        case = surprises[id]
        return not case["fails"], case["kind"] == "unsupported", LEVELS.index(case["level"] or ALL)

    for group in groups:
        group["cases"].sort(key=lambda id: (urgency(id), (surprises[id]["model"] or {}).get("operator_count", 1)))
    return sorted(groups, key=lambda group: (urgency(group["cases"][0]), -len(group["cases"])))
