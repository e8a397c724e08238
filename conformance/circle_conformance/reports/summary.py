"""A run of the suite as lines for the terminal. They fit a screen or two, however much has failed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from textwrap import shorten

from circle_conformance.judging.verdict import FAILURES
from circle_conformance.reports.record import Case, Run
from circle_conformance.reports.wording import counted, group_title, remarks, score_text, setup_text

_GROUPS_IN_FULL = 8
_GROUPS_BY_TITLE = 12
_REASONS_SHOWN = 4
_MOST_NAMED = 10
_LONGEST_DETAIL = 400


def summary_lines(run: Run) -> Iterator[str]:
    yield from _group_lines(run)
    yield from _stale_lines(run)
    yield from _remark_lines(run)
    yield from _skip_lines(run)
    yield from left_out_lines(run)
    yield from run["objections"][:_MOST_NAMED]
    if more := run["objections"][_MOST_NAMED:]:
        yield f"and {len(more)} more objections, which --json lists"
    yield from remarks(run)
    yield from score_lines(run)


def score_lines(run: Run) -> Iterator[str]:
    if setup := setup_text(run):
        yield f"Tested with: {setup}"
    for level, score in run["scores"].items():
        failures = "".join(f", {score[kind]} {kind}" for kind in FAILURES if score[kind])
        yield f"{level + ':':9} {score_text(score)}{failures}"
    counts = ", ".join(f"{count} {kind}" for kind, count in run["counts"].items())
    yield f"{run['runtime']}: {counts}; {sum(case['fails'] for case in run['cases'])} unexpected"


def _group_lines(run: Run) -> Iterator[str]:
    cases, groups = {case["id"]: case for case in run["cases"]}, run["groups"]
    shown = _GROUPS_IN_FULL + _GROUPS_BY_TITLE
    for number, group in enumerate(groups[:shown]):
        first = cases[group["cases"][0]]
        title = group_title(group) + ("" if first["gates"] else " (newer than the list)")
        if number < _GROUPS_IN_FULL:
            yield from (title, *_case_lines(first), "")
        else:
            yield f"{title} (first {first['id']})"
    if rest := groups[shown:]:
        kinds = Counter(group["kind"] for group in rest for _ in group["cases"])
        counts = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
        yield f"and {counted(len(rest), 'more group')} ({counts}), which --report and --json list"
    if len(groups) > _GROUPS_IN_FULL:
        yield ""


def _case_lines(case: Case, more: str = "") -> Iterator[str]:
    yield f"{case['kind'].upper()} ({case['surprise']}): {case['id']}{more}"
    detail = case["detail"] if len(case["detail"]) <= _LONGEST_DETAIL else shorten(case["detail"], _LONGEST_DETAIL)
    yield from (f"    {line}" for line in (detail, case["reproduce"]) if line)


def _stale_lines(run: Run) -> Iterator[str]:
    """The listed cases that pass, by their entry."""
    entries: dict[str, list[Case]] = defaultdict(list)
    for case in run["cases"]:
        if case["fails"] and case["kind"] not in FAILURES:
            entries[case["listed_reason"]].append(case)
    for reason, (first, *others) in list(entries.items())[:_REASONS_SHOWN]:
        yield from _case_lines({**first, "detail": f"listed: {reason}"}, f" and {len(others)} more" * bool(others))
    if rest := list(entries.values())[_REASONS_SHOWN:]:
        yield f"and {sum(map(len, rest))} cases of other stale entries, which --report and --json list"


def _remark_lines(run: Run) -> Iterator[str]:
    """What a converter did to the models that passed. A margin belongs to one case, and is left to the files."""
    details = (case["detail"] for case in run["cases"] if case["kind"] == "passed")
    said = Counter(detail for detail in details if detail and not detail.startswith("the error is "))
    yield from (f"{count} passed: {remark}" for remark, count in said.most_common(_REASONS_SHOWN))


def _skip_lines(run: Run) -> Iterator[str]:
    skipped = [(case["id"], case["detail"]) for case in run["cases"] if case["kind"] == "skipped"]
    return _by_reason(skipped, "skipped", _REASONS_SHOWN, 0, "--json")


def left_out_lines(run: Run, listed_by: str = "--json") -> Iterator[str]:
    left_out = [(each["id"], each["reason"]) for each in run["left_out"]]
    return _by_reason(left_out, "left out", 2 * _REASONS_SHOWN, _MOST_NAMED, listed_by)


def _by_reason(pairs: Sequence[tuple[str, str]], word: str, shown: int, named: int, listed_by: str) -> Iterator[str]:
    """A line for each of the commonest reasons, with its count, and its names unless they are many."""
    ids: dict[str, list[str]] = defaultdict(list)
    for id, reason in pairs:
        ids[reason].append(id)
    reasons = sorted(ids, key=lambda reason: -len(ids[reason]))
    for reason in reasons[:shown]:
        names = ", ".join(ids[reason]) if len(ids[reason]) <= named else f"first {ids[reason][0]}"
        yield f"{len(ids[reason])} {word}: {reason} ({names})"
    if rest := sum(len(ids[reason]) for reason in reasons[shown:]):
        yield f"{rest} {word} for other reasons, which {listed_by} lists"
