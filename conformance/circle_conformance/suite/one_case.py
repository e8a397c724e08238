"""One case on a runtime, from its recipe to its result."""

import time

from circle_conformance.cases.reference import Reference
from circle_conformance.judging.verdict import LEFT_OUT, Result, Verdict
from circle_conformance.runners.runner import Runner, judge
from circle_conformance.selection import may_lack_a_result
from circle_conformance.suite.settings import Settings
from circle_recipes.catalog import Recipe
from circle_ref import CircleError


def result_of(recipe: Recipe, runner: Runner, settings: Settings) -> Result:
    """It raises if the case itself is at fault."""
    start, selection = time.monotonic(), settings.selection
    if objection := selection.early_objection(recipe, runner.format):
        return Result(recipe.id, recipe.operator, "none", LEFT_OUT, objection)
    try:
        reference = selection.reference(recipe, runner.arithmetic)
    except CircleError as error:
        if not may_lack_a_result(recipe, error):
            raise
        return Result(recipe.id, recipe.operator, "none", "skipped", f"the reference has no result: {error}")
    verdict = _verdict(reference, runner, settings)
    if verdict.kind == LEFT_OUT:
        return Result(recipe.id, recipe.operator, "none", LEFT_OUT, verdict.detail)
    entry = settings.known.expected(recipe.id, verdict.kind, lambda: reference)
    return Result(
        recipe.id,
        recipe.operator,
        selection.type_of(recipe, reference.case),
        verdict.kind,
        verdict.detail,
        entry.kind if entry else None,
        entry.reason if entry else None,
        round(time.monotonic() - start, 3),
        selection.facts(recipe, reference, runner.format),
        verdict.margin if verdict.kind == "passed" else 0.0,
    )


def _verdict(reference: Reference, runner: Runner, settings: Settings) -> Verdict:
    if objection := settings.selection.objection(reference, runner.format):
        return Verdict(LEFT_OUT, objection)
    if reference.arithmetic != runner.arithmetic and not settings.selection.exported:
        return Verdict("skipped", f"the case is about the arithmetic {reference.arithmetic}")
    verdict = judge(runner, reference, reference.outputs, runner.comparison)
    if verdict.kind == "passed" and not any(reference.outputs):
        return Verdict("skipped", "the model has no outputs to compare")
    return verdict
