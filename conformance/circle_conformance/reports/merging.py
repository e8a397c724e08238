"""Reading the results of earlier runs, and joining the parts of each."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from circle_conformance.cases.user_cases import LeftOut
from circle_conformance.describing.facts import facts_in
from circle_conformance.describing.features import features_of
from circle_conformance.describing.outline import outline_lines
from circle_conformance.judging.verdict import KINDS, UNCHANGED
from circle_conformance.levels import LEVELS
from circle_conformance.levels.index import indexed
from circle_conformance.profiles.files import known, listed, typed
from circle_conformance.reports.record import JSON_FORMAT, SETUP, Case, Run, run_record
from circle_ref import MalformedFileError, UnsupportedError
from circle_ref.inner import reading

Part = tuple[str, Run]
"""A file's name, and what it holds."""

_MOST_NAMED = 10


def read_run(path: str) -> Run:
    """Without what `run_record` derives. What the first release did not record is filled in, or None."""
    with reading(path, "result file"):
        stored = json.loads(Path(path).read_bytes())
        if not (isinstance(stored, dict) and stored.keys() >= {"format", "passed", "cases"}):
            raise MalformedFileError("it is not a file that circle-conformance test --json wrote")
        if stored["format"] != JSON_FORMAT:
            raise UnsupportedError(f"it has format {stored['format']!r}; this release reads {JSON_FORMAT}")
        has_passed = typed(stored["passed"], bool, "passed")
        run: dict[str, Any] = {key: stored.get(key) for key in ("runtime", *SETUP)}
        run["cases"] = [_case(case, has_passed) for case in listed(stored["cases"], dict, "cases")]
        run["left_out"] = [LeftOut(str(each["id"]), str(each["reason"])) for each in stored.get("left_out", [])]
        run["objections"], run["notes"] = (listed(stored.get(key, []), str, key) for key in ("objections", "notes"))
        if not (has_passed or run["objections"] or any(case["fails"] for case in run["cases"])):
            run["objections"] = ["the run failed"]
        part, parts = listed(run["shard"] or [1, 1], int, "shard")
        if not 1 <= part <= parts:
            raise MalformedFileError(f"there is no shard {part}/{parts}")
        known(run["level"] or LEVELS[-1], LEVELS, "level")
        return run


def _case(stored: Mapping[str, Any], has_passed: bool) -> Case:
    case: dict[str, Any] = {"seconds": 0.0, "gates": True, "fails": bool(stored["surprise"]) and not has_passed}
    case |= {**stored, **facts_in(stored)}
    for key in ("id", "operator", "type", "detail", "reproduce", "level_reason"):
        typed(case[key], str, key)
    known(case["kind"], (*KINDS, UNCHANGED), "verdict")
    if "level" not in stored and (entry := indexed().get(stored["id"])):
        case |= {"level": entry.grade.level(), "level_reason": entry.grade.reason}
    known(case["level"] or LEVELS[-1], LEVELS, "level")
    if case["model"] and case["kind"] != "passed":  # A damaged outline is blamed on its file here, and not later.
        _ = features_of(case), list(outline_lines(case["model"]))
    return {"listed_kind": None, "listed_reason": None, **case}


def merged(parts: Sequence[Part]) -> list[tuple[list[str], Run]]:
    """Each run with the names of its files, in the order of the files."""
    runs: list[list[Part]] = []
    for part in parts:
        if (run := next((run for run in runs if _belongs_to(run, part[1])), None)) is None:
            runs.append(run := [])
        run.append(part)
    return [([name for name, _ in run], _joined(run)) for run in runs]


def _shard_of(run: Run) -> Sequence[int]:
    return run["shard"] or (1, 1)


def _belongs_to(parts: Sequence[Part], new: Run) -> bool:
    """Shards of one selection belong together. So do other runs of one setup, if no case is in two of them."""
    first, count = parts[0][1], _shard_of(new)[1]
    free = ("shard",) if count > 1 else ("shard", "selection")
    if _shard_of(first)[1] != count or any(first[key] != new[key] for key in ("runtime", *SETUP) if key not in free):
        return False
    ids = {case["id"] for case in new["cases"]}
    return count > 1 or not any(case["id"] in ids for _, run in parts for case in run["cases"])


def _joined(parts: Sequence[Part]) -> Run:
    first = parts[0][1]
    # Of a case that ran twice, the worse result counts.
    every = sorted((case for _, run in parts for case in run["cases"]), key=lambda case: (case["id"], case["fails"]))
    cases = list({case["id"]: case for case in every}.values())
    objections = [*dict.fromkeys(each for _, run in parts for each in run["objections"]), *_shard_problems(parts)]
    if not objections and not any(case["kind"] in ("passed", "wrong") for case in cases):
        objections.append("nothing was tested: no case gave outputs to compare")
    notes = list(dict.fromkeys(each for _, run in parts for each in run["notes"]))
    if len(parts) > 1 and not first["shard"]:
        notes.append("These files do not record their shards, so a missing one would not be noticed.")
    ran = {case["id"] for case in cases}
    left_out = list(dict.fromkeys(each for _, run in parts for each in run["left_out"] if each.id not in ran))
    setup = {**first, "shard": first["shard"] and [1, 1]}
    if any(run["selection"] != first["selection"] for _, run in parts):
        setup["selection"] = None
    return run_record(first["runtime"], objections, cases, left_out, setup, notes)


def _shard_problems(parts: Sequence[Part]) -> Iterator[str]:
    if (count := _shard_of(parts[0][1])[1]) == 1:
        return
    files: dict[int, list[str]] = defaultdict(list)
    for name, run in parts:
        files[_shard_of(run)[0]].append(name)
    if lacking := count - len(files):
        numbers = [number for number in range(1, min(count, len(files) + _MOST_NAMED) + 1) if number not in files]
        more = f" and {lacking - len(numbers)} more" if lacking > len(numbers) else ""
        yield f"missing shard{'s' * (lacking > 1)}: {', '.join(f'{number}/{count}' for number in numbers)}{more}"
    for number, names in sorted(files.items()):
        if len(names) > 1:
            yield f"doubled shard: {number}/{count} is in {' and '.join(names)}"
