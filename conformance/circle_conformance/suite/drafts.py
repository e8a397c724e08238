"""The files that a run drafts for its user: known failures, and a profile."""

import hashlib
from pathlib import Path

from circle_conformance.judging.verdict import LEFT_OUT
from circle_conformance.known_failures.writing import write_known_failures
from circle_conformance.parallel import on_every_core
from circle_conformance.profiles.drafting import Usage, draft_profile, usage_of
from circle_conformance.reports.record import Run
from circle_conformance.suite.settings import Settings
from circle_conformance.suite.tally import Tally
from circle_recipes.catalog import Recipe
from circle_ref import InvalidInputError
from circle_ref.inner import PRESETS, Progress, write_text

_ACCEPTED = ("passed", "wrong")


def rewrite_known_failures(path: str, settings: Settings, tally: Tally, run: Run) -> None:
    """A new entry is a group of the run. Its reason is the likely cause, with the first message."""
    selection = settings.selection
    results = [result for _, result in sorted(tally.results.items()) if result.kind != LEFT_OUT]
    available = [recipe for recipe in selection.available if not recipe.refusal]
    reasons = {
        id: f"{group['cause']}. For example: {tally.results[group['cases'][0]].detail}"
        for group in run["groups"]
        for id in group["cases"]
    }
    out_of_scope = {recipe.id for recipe in available if not selection.is_in_scope(recipe)}
    out_of_scope |= {id for id, result in tally.results.items() if result.kind == LEFT_OUT}
    write_known_failures(Path(path), results, (each.id for each in available), settings.known, reasons, out_of_scope)


def write_profile(path: str, settings: Settings, run: Run) -> None:
    kinds = {case["id"]: case["kind"] for case in run["cases"]}
    recipes = [each for each in settings.selection.cases if kinds.get(each.id) in (*_ACCEPTED, "unsupported")]

    def usage(recipe: Recipe) -> list[Usage]:
        return usage_of(recipe.build())

    accepted: list[list[Usage]] = []
    refused: list[list[Usage]] = []
    with Progress("drafting the profile", len(recipes)) as progress:
        for recipe, model in zip(recipes, on_every_core(usage, recipes), strict=True):
            (accepted if kinds[recipe.id] in _ACCEPTED else refused).append(model)
            progress.advance()
    text = draft_profile(accepted, refused, **_settings_of(settings, run))
    require_replaceable_profile(path)
    write_text(path, _heading_for(text) + text)


def _settings_of(settings: Settings, run: Run) -> dict[str, str]:
    """An adapter's own arithmetic has no name that a profile could give, so it stays with the adapter."""
    given = settings.runtime.arithmetic
    arithmetic = run["arithmetic"] if run["arithmetic"] in PRESETS else given and str(Path(given).resolve())
    keys = {
        "release": run["runtime_version"],
        "file_format": run["file_format"],
        "arithmetic": arithmetic,
        "compare": run["comparison"],
        "precision": run["precision"],
    }
    return {key: value for key, value in keys.items() if value}


def _heading_for(text: str) -> str:
    return f"# Drafted by circle-conformance test --write-profile ({hashlib.sha256(text.encode()).hexdigest()[:8]}).\n"


def require_replaceable_profile(path: str) -> None:
    """The heading holds a digest of the rest, so it tells whether somebody has edited the draft."""
    if Path(path).is_file() and (text := Path(path).read_text("utf-8", errors="replace")):
        heading, _, rest = text.partition("\n")
        if f"{heading}\n" != _heading_for(rest):
            raise InvalidInputError(f"{path} is not an unedited draft, and --write-profile would replace all of it")
