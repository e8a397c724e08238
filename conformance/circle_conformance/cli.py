"""The circle-conformance command."""

import argparse
import itertools
import sys
from contextlib import ExitStack
from pathlib import Path

from circle_conformance.goldens import expected_outputs, golden_problem, refreshed, with_confirmations
from circle_conformance.known_failures import KnownFailures
from circle_conformance.reference import Reference
from circle_conformance.runtimes.worker import Worker
from circle_conformance.selection import selected
from circle_conformance.verdict import FAILURES, judge
from circle_golden import Goldens
from circle_ref.errors import CircleError


def test(arguments: list[str]) -> int:
    import pytest

    suite = Path(__file__).parent / "suite"
    file = "test_runtime.py" if any(each.startswith("--runtime") for each in arguments) else "test_reference.py"
    plugins = ["-p", "circle_conformance.suite.options", "-p", "no:cacheprovider"]
    return pytest.main([str(suite / file), *plugins, "-q", "--tb=short", *arguments])


def golden(options: argparse.Namespace) -> int:
    goldens, problems = Goldens(), 0
    recipes = [recipe for recipe in selected(options.op) if not recipe.refusal]
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(name)) for name in options.confirm.split(",") if name]
        known = {worker.name: KnownFailures.shipped(worker.name) for worker in workers}
        for operator, group in itertools.groupby(recipes, lambda recipe: recipe.operator):
            old, new = dict(goldens.of(operator)), []
            for recipe in group:
                before = old.pop(recipe.id, None)
                try:
                    reference = Reference(recipe.build())
                except CircleError as error:
                    print(f"{recipe.id}: {error}")
                    problems += 1
                    continue
                if options.action == "check" and (problem := golden_problem(reference, before)):
                    print(f"{recipe.id}: {problem}")
                    problems += 1
                fresh, agreeing = refreshed(reference, before), []
                for worker in workers:
                    verdict = judge(worker, reference, expected_outputs(reference, fresh), one_step=False)
                    agreeing += [worker.name] * (verdict.kind == "passed")
                    entry = known[worker.name].entry_for(recipe.id)
                    expected = entry.kind if entry else "passed"
                    is_comparable = reference.arithmetic == worker.arithmetic
                    if is_comparable and verdict.kind in (*FAILURES, "passed") and verdict.kind != expected:
                        listed = f" (listed as {expected})" if entry else ""
                        print(f"{recipe.id}: {worker.name} {verdict.kind}{listed}: {verdict.detail[:260]}")
                new.append(with_confirmations(fresh, [worker.name for worker in workers], agreeing))
            if options.action == "update":
                goldens.replace(operator, new)
                print(f"{operator}: {len(new)} cases, {sum(not each.confirmed_by for each in new)} unconfirmed")
            else:
                for id in old:
                    print(f"{id}: the golden has no case")
                    problems += 1
    return 1 if problems else 0


def main() -> int:
    if sys.argv[1:2] == ["test"]:
        return test(sys.argv[2:])
    parser = argparse.ArgumentParser(prog="circle-conformance")
    parser.add_argument("command", choices=["golden"])
    parser.add_argument("action", choices=["check", "update"])
    parser.add_argument("--op", action="append", default=[])
    parser.add_argument("--confirm", default="")
    return golden(parser.parse_args())
