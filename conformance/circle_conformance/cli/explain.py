"""Show what a case tests, its model, its level, and who confirmed its result."""

import argparse
import difflib
import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from circle_conformance.cli import options as shared
from circle_conformance.cli.list import described
from circle_conformance.describing.facts import purpose_of, with_model
from circle_conformance.describing.outline import outline_lines
from circle_conformance.profiles import load_profile
from circle_conformance.profiles.files import FOLDERS
from circle_conformance.selection import Selection
from circle_golden.confirmation import CONFIRMATIONS, confirmation
from circle_recipes.catalog import Recipe
from circle_ref import InvalidInputError
from circle_ref.inner import frame


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the id of a case, as `list` and `test` print it")
    parser.add_argument("--recipes", action="append", default=[], metavar="SOURCE", help="your own cases")
    parser.add_argument("--goldens", metavar="FOLDER", help="the goldens of your own cases")
    parser.add_argument("--json", action="store_true", help="print the same as a JSON object")
    frame.add_limits(parser)


def main(options: argparse.Namespace) -> int:
    selection = shared.selection(argparse.Namespace(recipes=options.recipes, goldens=options.goldens))
    recipe = _recipe(selection, options.id.strip())
    if recipe.refusal:
        error, text = recipe.refusal
        refusal = f"{error.__name__}: {text}"
        about: Mapping[str, Any] = {"id": recipe.id, "tests": purpose_of(recipe), "refusal": refusal}
        lines = [recipe.id, about["tests"], f"It has no outputs. The reference must refuse it with {refusal}"]
    else:
        about = with_model(described(selection, recipe, None), selection.reference(recipe, "litert"))
        about = {**about, "known_faults": _faults(recipe.id) if selection.is_suite else {}}
        lines = list(_lines(about, options.recipes))
    print(json.dumps(about, indent=1) if options.json else "\n".join(map(frame.printable, lines)))
    return frame.SUCCESS


def _recipe(selection: Selection, id: str) -> Recipe:
    recipes = {recipe.id: recipe for recipe in selection.available}
    if id not in recipes:
        alike = [each for each in recipes if each.upper().startswith(id.partition("/")[0].upper())] or recipes
        nearest = "".join(f"; the nearest is {each}" for each in difflib.get_close_matches(id, alike, n=1, cutoff=0.4))
        raise InvalidInputError(f"there is no case {id!r}{nearest}. `circle-conformance list` takes patterns")
    return recipes[id]


def _faults(id: str) -> dict[str, str]:
    faults = {name: load_profile(name).fault_of(id) for name in FOLDERS}
    return {name: f"{fault.kind}: {fault.reason}" for name, fault in faults.items() if fault}


def _lines(about: Mapping[str, Any], sources: list[str]) -> Iterator[str]:
    runtimes = f" ({', '.join(about['confirmed_by'])})" if about["confirmed_by"] else ""
    yield from (about["id"], about["tests"], "")
    yield f"Level:    {about['level']}. {about['level_reason']}"
    yield f"Result:   {CONFIRMATIONS[confirmation(about['confirmed_by'])]}{runtimes}"
    yield f"Edition:  {about['edition']}"
    yield f"Formats:  {', '.join(about['formats'])}"
    yield from (f"Fault:    {name}, {fault}" for name, fault in about["known_faults"].items())
    yield from ("", "Model:", *(f"    {line}" for line in outline_lines(about["model"])), "")
    yield "To get the model, its inputs and its outputs as files:"
    yield "    " + shlex.join(["circle-conformance", "export", "case", *sources, "--id", about["id"]])
