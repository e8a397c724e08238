"""Show the cases that the options choose, with their level, edition and confirmations."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from circle_conformance.cli import options as shared
from circle_conformance.describing.facts import facts_of
from circle_conformance.levels import LEVELS, is_within
from circle_conformance.levels.index import entry_of
from circle_conformance.reports.wording import counted
from circle_conformance.runners.runner import FORMATS
from circle_conformance.selection import Selection, may_lack_a_result
from circle_recipes.catalog import Recipe
from circle_ref import CircleError
from circle_ref.inner import Progress, frame


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    parser.add_argument("--format", choices=FORMATS, help="only the cases that this kind of model file can hold")
    parser.add_argument("--json", action="store_true", help="print a JSON list, with an object for each case")
    frame.add_limits(parser)


def main(options: argparse.Namespace) -> int:
    shared.take_defaults_from_profile(options, "file_format")
    selection = shared.selection(options)
    left_out = [each.id for each in selection.left_out]
    rows = list(_rows(selection, options.format, left_out))
    if options.json:
        print("[" + ",".join(f"\n{json.dumps(row)}" for row in rows) + "\n]")
    else:
        for row in rows:
            by = ",".join(row["confirmed_by"]) or "unconfirmed"
            print(
                *map(frame.printable, (row["id"], row["level"], row["type"], f"edition {row['edition']}", by)), sep="\t"
            )
    levels = Counter(row["level"] for row in rows)
    beyond = ", ".join(f"{levels[level]} {level}" for level in LEVELS)
    others = f"; {len(left_out)} others have no result or lie outside the profile" if left_out else ""
    print(f"{counted(len(rows), 'case')}: {beyond}{others}", file=sys.stderr)
    return frame.SUCCESS


def _rows(selection: Selection, format: str | None, left_out: list[str]) -> Iterator[dict[str, Any]]:
    with Progress("cases", len(selection.cases)) as progress:
        for recipe in selection.cases:
            progress.advance()
            try:
                row = described(selection, recipe, format)
            except CircleError as error:
                if not may_lack_a_result(recipe, error):
                    raise
                left_out.append(recipe.id)
                continue
            if (format and format not in row["formats"]) or not is_within(row["level"], selection.level):
                continue
            if selection.claims and selection.claims.objection(recipe.build()):
                left_out.append(recipe.id)
            else:
                yield row


def described(selection: Selection, recipe: Recipe, format: str | None) -> dict[str, Any]:
    """A case of the suite is not built for it."""
    entry = selection.entry_of(recipe.id)
    entry = entry or entry_of(selection.reference(recipe, "litert"), recipe.operator)
    golden = selection.golden_store and selection.golden_store.find(recipe.operator, recipe.id)
    facts = facts_of(recipe, entry.grade, format, entry.edition, golden.confirmed_by if golden else ())
    named = {"id": recipe.id, "operator": recipe.operator, "type": entry.type}
    return {**named, **facts, "formats": entry.formats, "forms": entry.forms}
