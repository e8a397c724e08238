"""What the verdicts on a runtime amount to: the record of the run, which says whether it passes."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from circle_conformance.cases.user_cases import LeftOut
from circle_conformance.judging.verdict import LEFT_OUT, UNCHANGED
from circle_conformance.known_failures.writing import write_known_failures
from circle_conformance.reports.result_files import Run, run_record
from circle_conformance.suite.settings import Settings
from circle_conformance.suite.watcher import Watcher
from circle_recipes.catalog import all_recipes

_REJECTION = "the case checks that the reference refuses a model, so it has no outputs"
_NO_CHANGE = "NOTHING WAS TESTED: the converter changed no model; if it is not meant to, give --allow-unchanged"
_SMALL_SHARD = 10
"""A shard of so few cases may by chance hold only skipped cases and known failures."""


def outcome(settings: Settings, watcher: Watcher, stopped_by: str | None = None) -> Run:
    """Every chosen case has a verdict in it, or is named as left out."""
    selection = settings.selection
    missing = [recipe.id for recipe in selection.cases if recipe.id not in watcher.results]
    is_deselected = watcher.may_deselect and len(watcher.results) == watcher.collected and not stopped_by
    reason = "deselected by an option of pytest" if is_deselected else "the run gave no verdict"
    objections = [stopped_by] if stopped_by else list(_objections(settings, watcher))
    if missing and not is_deselected:
        objections.append(f"{len(missing)} of {len(selection.cases)} cases have no verdict")
    cases = [
        asdict(result)
        | {"surprise": result.surprise, "fails": settings.fails(result), "reproduce": settings.reproduction(id)}
        for id, result in sorted(watcher.results.items())
        if result.kind != LEFT_OUT
    ]
    left_out = selection.left_out + [LeftOut(id, reason) for id in missing]
    left_out += [LeftOut(id, each.detail) for id, each in sorted(watcher.results.items()) if each.kind == LEFT_OUT]
    left_out += [LeftOut(recipe.id, _REJECTION) for recipe in selection.chosen if recipe.refusal]
    return run_record(settings.runtime.name, objections, cases, left_out)


def _objections(settings: Settings, watcher: Watcher) -> Iterator[str]:
    """What fails the run apart from the verdicts."""
    selection, results = settings.selection, watcher.results.values()
    for text, tests in watcher.errors.items():
        yield f"error in {len(tests)} tests, first {tests[0]}: {text}"
    is_small_shard = selection.shard[1] > 1 and len(results) == len(selection.cases) <= _SMALL_SHARD
    kinds = {result.kind for result in results}
    if not (is_small_shard or kinds & {"passed", "wrong"}):
        yield _NO_CHANGE if UNCHANGED in kinds else "nothing was tested: no case gave outputs to compare"
    if not settings.write_known_failures:
        # One list may serve both the suite and the user's own cases.
        recipes = [
            *selection.available,
            *(all_recipes() if not selection.is_suite and settings.known.has_patterns else ()),
        ]
        for pattern in settings.known.unmatched(recipe.id for recipe in recipes):
            yield f"stale entry: the known failure {pattern!r} matches no case"


def rewrite_known_failures(path: str, settings: Settings, watcher: Watcher) -> None:
    results = [result for _, result in sorted(watcher.results.items()) if result.kind != LEFT_OUT]
    ids = (recipe.id for recipe in settings.selection.available if not recipe.refusal)
    write_known_failures(Path(path), results, ids, settings.known)
