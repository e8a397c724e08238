"""What the verdicts on a runtime amount to: the record of the run, which says whether it passes."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from circle_conformance.cases.user_cases import LeftOut
from circle_conformance.describing.facts import facts_in
from circle_conformance.judging.verdict import LEFT_OUT, UNCHANGED, Result
from circle_conformance.reports.record import Case, Run, run_record
from circle_conformance.suite.settings import Settings
from circle_conformance.suite.tally import Tally
from circle_golden.store import EDITION
from circle_recipes.catalog import all_recipes

_REJECTION = "the case checks that the reference refuses a model, so it has no outputs"
_NO_CHANGE = "NOTHING WAS TESTED: the converter changed no model; if it is not meant to, give --allow-unchanged"
_SMALL_SHARD = 10
"""A shard of so few cases may by chance hold only skipped cases and known failures."""


def outcome(settings: Settings, tally: Tally, stopped_by: str | None = None) -> Run:
    """Every chosen case has a verdict in it, or is named as left out."""
    selection = settings.selection
    missing = [recipe.id for recipe in selection.cases if recipe.id not in tally.results]
    is_deselected = tally.may_deselect and len(tally.results) == tally.collected and not stopped_by
    reason = "deselected by an option of pytest" if is_deselected else "the run gave no verdict"
    objections = [stopped_by] if stopped_by else list(_objections(settings, tally))
    if missing and not is_deselected:
        objections.append(f"{len(missing)} of {len(selection.cases)} cases have no verdict")
    cases = [_case(result, settings) for _, result in sorted(tally.results.items()) if result.kind != LEFT_OUT]
    left_out = selection.left_out + [LeftOut(id, reason) for id in missing]
    left_out += [LeftOut(id, each.detail) for id, each in sorted(tally.results.items()) if each.kind == LEFT_OUT]
    left_out += [LeftOut(recipe.id, _REJECTION) for recipe in selection.chosen if recipe.refusal]
    notes = list(_notes(settings, tally))
    return run_record(settings.runtime.name, objections, cases, left_out, _setup(settings, tally), notes)


def _objections(settings: Settings, tally: Tally) -> Iterator[str]:
    """What fails the run apart from the verdicts."""
    selection, results = settings.selection, tally.results.values()
    for text, tests in tally.errors.items():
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


def _case(result: Result, settings: Settings) -> Case:
    verdict = {key: value for key, value in vars(result).items() if key != "facts"}
    gate = {"surprise": result.surprise, "gates": settings.gates(result), "fails": settings.fails(result)}
    return {**verdict, **gate, "reproduce": settings.reproduction(result.id), **facts_in(result.facts)}


def _setup(settings: Settings, tally: Tally) -> dict[str, Any]:
    selection = settings.selection
    chosen = {key: value for key, value in asdict(selection).items() if value and key not in ("shard", "level")}
    return {
        **tally.traits,
        "edition": EDITION,
        "known_failures_edition": settings.known.edition if settings.known.paths else None,
        "level": selection.level,
        "selection": chosen,
        "shard": list(selection.shard),
    }


def _notes(settings: Settings, tally: Tally) -> Iterator[str]:
    """A profile that was made for another release of the runtime may be wrong about this one."""
    version, built_in = (
        tally.traits.get("runtime_version"),
        None if settings.known_failures else settings.built_in_profile,
    )
    for profile in dict.fromkeys(filter(None, (settings.selection.claims, built_in))):
        if version and profile.release and not f"{version}.".startswith(f"{profile.release}."):
            yield (
                f"The profile and faults of {profile.name} were made for its release {profile.release}, but this is"
                f" {version}. New failures and stale entries may come from that."
                " --write-known-failures makes a list of your own."
            )
