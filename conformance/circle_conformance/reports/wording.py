"""The sentences that the terminal and the pages share."""

from collections.abc import Iterator, Mapping
from typing import Any

from circle_conformance.reports.record import Run

_SETUP_WORDS = {
    "runtime_version": "version {}",
    "file_format": ".{} files",
    "arithmetic": "arithmetic {}",
    "comparison": "comparison {}",
    "precision": "precision {}",
    "edition": "edition {} of the suite",
}


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def setup_text(run: Run) -> str:
    parts = [words.format(run[key]) for key, words in _SETUP_WORDS.items() if run[key]]
    if run["shard"] and run["shard"][1] > 1:
        parts.append("shard {}/{}".format(*run["shard"]))
    return ", ".join(parts)


def score_text(score: Mapping[str, int]) -> str:
    """The share is rounded down, so that only a full score is 100%."""
    if not score["judged"]:
        return "no case was judged"
    return f"{score['passed']} of {score['judged']} passed ({1000 * score['passed'] // score['judged'] / 10:.1f}%)"


def group_title(group: Mapping[str, Any]) -> str:
    alike = f", while {group['passing_alike']} like them passed" if group["passing_alike"] else ""
    return f"{group['cause']}: {counted(len(group['cases']), 'case')} {group['kind']}{alike}"


def remarks(run: Run) -> Iterator[str]:
    """What a reader must know, although it does not fail the run."""
    yield from run["notes"]
    if newer := [case for case in run["cases"] if not case["gates"]]:
        surprises = sum(bool(case["surprise"]) for case in newer)
        yield (
            f"The known failures were written for edition {run['known_failures_edition']} of the suite."
            f" {counted(len(newer), 'newer case')} ran, with {counted(surprises, 'unexpected result')}."
            " Newer cases do not gate until you update the list with --write-known-failures."
        )
