"""Check the goldens against the reference interpreter, or bring them up to date.

check   shows each case whose result or tolerance has moved, each case with no golden and each golden with no case.
update  rewrites those lines and no others. A rewritten result is unconfirmed until --confirm finds a runtime
        that gives the same.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack

from circle_conformance.cases.goldens import expected_outputs, golden_problem, refreshed, with_confirmations
from circle_conformance.cases.reference import Reference
from circle_conformance.cli import options as shared
from circle_conformance.judging.comparison import STRICT
from circle_conformance.known_failures import KnownFailures
from circle_conformance.parallel import on_every_core
from circle_conformance.profiles.files import FORMER_NAMES, current_name
from circle_conformance.runners.choice import start_runtime
from circle_conformance.runners.runner import Runner, judge
from circle_conformance.selection import Selection
from circle_golden.store import Golden, Goldens
from circle_recipes.catalog import Recipe
from circle_ref import CircleError, InvalidInputError
from circle_ref.inner import Progress, frame


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["check", "update"])
    help = "with update: run each case on these runtimes, with commas between, and record which agree"
    parser.add_argument("--confirm", default="", metavar="NAMES", help=help)
    shared.add_selection(parser, with_claims=False)
    frame.add_limits(parser)


def main(options: argparse.Namespace) -> int:
    selection = shared.selection(options)
    if selection.golden_store is None:
        raise InvalidInputError("--recipes needs --goldens FOLDER here")
    for each in selection.left_out:
        print(frame.printable(f"left out {each.id}: {each.reason}"))
    if options.action == "check":
        if options.confirm:
            raise InvalidInputError("--confirm goes with update; to try a runtime, use circle-conformance test")
        return _check(selection, selection.golden_store)
    with ExitStack() as stack:
        workers = [stack.enter_context(start_runtime(name)) for name in options.confirm.split(",") if name]
        return _update(selection, selection.golden_store, workers)


def _orphans(selection: Selection, store: Goldens) -> dict[str, set[str]]:
    """By operator, the goldens that have no case. A partial run looks only at its own operators."""
    ids = {recipe.id for recipe in selection.available if not recipe.refusal}
    is_whole = len(selection.chosen) == len(selection.available)
    operators = {recipe.operator for recipe in selection.cases} | set(store.operators() if is_whole else ())
    return {operator: store.of(operator).keys() - ids for operator in sorted(operators)}


def _check(selection: Selection, store: Goldens) -> int:
    problems = [f"{id}: the golden has no case" for ids in _orphans(selection, store).values() for id in sorted(ids)]

    def problem_of(recipe: Recipe) -> str | None:
        try:
            problem = golden_problem(
                Reference(recipe.build()), store.of(recipe.operator).get(recipe.id), selection.is_suite
            )
        except CircleError as error:
            problem = str(error)
        return problem and f"{recipe.id}: {problem}"

    with selection.kernels(), Progress("cases", len(selection.cases)) as progress:
        for problem in on_every_core(problem_of, selection.cases):
            problems += [problem] if problem else []
            progress.advance()
    for problem in problems:
        print(frame.printable(problem))
    print(f"{len(selection.cases)} cases checked, {len(problems)} problems")
    return frame.FAILED if problems else frame.SUCCESS


def _update(selection: Selection, store: Goldens, workers: Sequence[Runner]) -> int:
    known = [KnownFailures.shipped(worker.name) if selection.is_suite else KnownFailures() for worker in workers]
    recipes: dict[str, list[Recipe]] = defaultdict(list)
    for recipe in selection.cases:
        recipes[recipe.operator].append(recipe)
    status = frame.SUCCESS
    with selection.kernels(), Progress("cases", len(selection.cases)) as progress:
        for operator, orphans in _orphans(selection, store).items():
            old = store.of(operator)
            new = {id: golden for id, golden in old.items() if id not in orphans}
            for recipe in recipes[operator]:
                try:
                    reference = Reference(recipe.build())
                    golden = refreshed(reference, old.get(recipe.id), store.edition)
                    new[recipe.id] = _confirmed(reference, golden, workers, known)
                except CircleError as error:
                    print(frame.printable(f"{recipe.id}: {error}"))
                    status = frame.FAILED
                progress.advance()
            store.replace(operator, new.values())
            changed = sum(_is_rewritten(old.get(id), golden) for id, golden in new.items())
            unconfirmed = sum(not golden.confirmed_by for golden in new.values())
            print(f"{operator}: {len(new)} cases, {changed} written, {len(orphans)} removed, {unconfirmed} unconfirmed")
    return status


def _is_rewritten(old: Golden | None, new: Golden) -> bool:
    return old is None or old.outputs is not new.outputs or old.bounds != new.bounds


def _confirmed(
    reference: Reference, golden: Golden, workers: Sequence[Runner], known: Sequence[KnownFailures]
) -> Golden:
    """The golden with the runtimes that give it exactly, floats within their bounds. Surprises are printed."""
    agreeing = []
    for worker, failures in zip(workers, known, strict=True):
        verdict = judge(worker, reference, expected_outputs(reference, golden), STRICT)
        if verdict.kind == "passed":
            agreeing.append(current_name(worker.name))
        if worker.comparison != STRICT and verdict.kind == "wrong":
            verdict = judge(worker, reference, expected_outputs(reference, golden), worker.comparison)
        entry = failures.expected(golden.id, verdict.kind, lambda: reference)
        expected_kind = entry.kind if entry else "passed"
        if reference.arithmetic == worker.arithmetic and verdict.kind not in ("skipped", expected_kind):
            listed = f" (listed as {entry.kind})" if entry else ""
            print(frame.printable(f"{golden.id}: {worker.name} {verdict.kind}{listed}: {verdict.detail[:260]}"))
    tried = [current_name(worker.name) for worker in workers]
    tried += [former for former, current in FORMER_NAMES.items() if current in tried]
    return with_confirmations(golden, tried, agreeing)
