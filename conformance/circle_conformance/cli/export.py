"""Write cases as folders of plain files: models, inputs, expected outputs and tolerances.

With no SOURCE, the suite's own cases are written. OUT must be new, empty, or an earlier export with nothing added.
To judge what a device computed from them: circle-conformance test --exported OUT --outputs FOLDER
"""

import argparse
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import circle_ref
from circle_conformance.cases.reference import Reference
from circle_conformance.cases.replay import layers
from circle_conformance.cases.user_cases import LeftOut, model_recipe
from circle_conformance.cli import options as shared
from circle_conformance.export.layouts import EXPORT, LAYOUTS
from circle_conformance.export.writing import export
from circle_conformance.judging.comparison import STRICT
from circle_conformance.judging.tolerance import TOO_WIDE
from circle_conformance.reports.summary import left_out_lines
from circle_conformance.selection import Selection, may_lack_a_result
from circle_recipes.catalog import Recipe
from circle_ref import CircleError, InvalidInputError
from circle_ref.inner import (
    PRESETS,
    ArithmeticSource,
    Progress,
    calls_from,
    feeds_from,
    frame,
    keeping_inputs,
    name_or_value,
    require_outside,
    with_feeds,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", metavar="OUT", help="the folder to write")
    help = "your own models or cases, as with --recipes"
    parser.add_argument("sources", nargs="*", default=[], metavar="SOURCE", help=help)
    parser.add_argument("--layout", choices=LAYOUTS, default="raw", help="how arrays are stored (default: raw)")
    help = "the model file that every case must have, and that --layout c embeds (default: circle)"
    parser.add_argument("--format", choices=["circle", "tflite"], help=help)
    help = "with --layout c, split the cases into parts that each take at most N bytes of flash"
    parser.add_argument("--max-bytes", type=int, metavar="N", help=help)
    shared.add_comparison(parser, "exact")
    frame.add_arithmetic(parser)
    parser.set_defaults(compare=None, arithmetic=None)  # A profile's come before the defaults.
    shared.add_selection(parser)
    group = parser.add_argument_group("the calls of one model")
    help = "input files as for circle-ref run; give it again for each further call, with the state kept"
    group.add_argument("--inputs", nargs="+", action="append", default=[], metavar="FILE", help=help)
    frame.add_steps(group)
    group.add_argument("--seed", type=int, metavar="N", help="the seed of the first call's seeded inputs")
    help = "the signature to call; give it once for all calls, or once for each"
    group.add_argument("--signature", action="append", default=[], metavar="KEY", help=help)
    help = "write each operator as a case of its own, with the inputs that it gets when the model runs"
    group.add_argument("--layers", action="store_true", help=help)
    frame.add_limits(parser)


@keeping_inputs()
def main(options: argparse.Namespace) -> int:
    shared.take_defaults_from_profile(options)
    options.format, options.arithmetic = options.format or "circle", options.arithmetic or "litert"
    if (options.layout, options.format) == ("nnpackage", "tflite"):
        raise InvalidInputError("--layout nnpackage holds a .circle model, and does not go with --format tflite")
    if options.max_bytes is not None and options.layout != "c":
        raise InvalidInputError("--max-bytes needs --layout c")
    options.recipes += options.sources
    EXPORT.require_replaceable(Path(options.out))
    arithmetic_file = [] if options.arithmetic in PRESETS else [options.arithmetic]
    require_outside(Path(options.out), [*options.recipes, *arithmetic_file, *chain.from_iterable(options.inputs)])
    selection = shared.selection(options)
    has_calls = options.inputs or options.signature or options.steps is not None or options.seed is not None
    has_calls = has_calls or options.feed or options.sliding_window or options.quantize_inputs or options.layers
    recipes = [_one_model(options)] if has_calls else selection.cases
    comparison, is_shard = STRICT.but(options.compare, options.precision), options.shard[1] > 1
    with selection.kernels(), Progress("cases", len(recipes)) as progress:
        passed_over = [] if has_calls else [*_refusals(selection), *selection.left_out]
        arithmetic = name_or_value(options.arithmetic)
        references = chain(passed_over, _references(selection, recipes, arithmetic, options.format, progress))
        if options.layers:
            references = chain(_layers(selection, recipes[0], arithmetic, options.format))
        settings = options.layout, comparison, options.format
        manifest = export(Path(options.out), references, *settings, may_be_empty=is_shard, max_bytes=options.max_bytes)
    for line in left_out_lines(manifest, "manifest.json"):
        print(frame.printable(line))
    if wide := [case["id"] for case in manifest["cases"] if case.get("too_wide")]:
        print(frame.printable(f"{len(wide)} can pass only with the exact outputs: {TOO_WIDE} (first {wide[0]})"))
    left_out = f", and left out {len(manifest['left_out'])}" if manifest["left_out"] else ""
    parts = len({case["part"] for case in manifest["cases"] if "part" in case})
    in_parts = f" in {parts} part{'s' * (parts > 1)}" if parts else ""
    print(f"wrote {len(manifest['cases'])} cases{in_parts} to {options.out}{left_out}")
    return frame.SUCCESS


def _one_model(options: argparse.Namespace) -> Recipe:
    chooses_cases = (
        options.op or options.type or options.id or options.exclude or options.goldens or options.shard != (1, 1)
    )
    if len(options.recipes) != 1 or chooses_cases:
        raise InvalidInputError(
            "--layers, --inputs, --steps, --seed and --signature need exactly one model, and no other choice"
        )
    model = circle_ref.load(options.recipes[0])
    calls = calls_from(
        model,
        options.inputs,
        options.signature,
        options.steps,
        options.seed,
        quantize=options.quantize_inputs,
        is_fed=bool(options.feed),
    )
    calls = with_feeds(model, calls, feeds_from(options), options.arithmetic)
    return model_recipe(model, Path(options.recipes[0]).resolve().name, calls)


def _layers(
    selection: Selection, recipe: Recipe, arithmetic: ArithmeticSource, format: str
) -> Iterator[Reference | LeftOut]:
    case = recipe.build()
    if case.calls[1:]:
        raise InvalidInputError(f"--layers takes one call of the model, not {len(case.calls)}")
    for event, layer in layers(case, arithmetic):
        if isinstance(layer, str):
            yield LeftOut(str(event.place), layer)
        else:
            yield LeftOut(layer.case.id, objection) if (objection := selection.objection(layer, format)) else layer


def _refusals(selection: Selection) -> list[LeftOut]:
    reason = "It checks that the reference refuses a model, so it has no outputs."
    return [LeftOut(recipe.id, reason) for recipe in selection.chosen if recipe.refusal]


def _references(
    selection: Selection, recipes: Sequence[Recipe], arithmetic: ArithmeticSource, format: str, progress: Progress
) -> Iterator[Reference | LeftOut]:
    for recipe in recipes:
        progress.advance()
        try:
            reference = selection.reference(recipe, arithmetic)
        except CircleError as error:
            if (len(recipes) == 1 and selection.shard[1] == 1) or not may_lack_a_result(recipe, error):
                raise
            yield LeftOut(recipe.id, str(error))
            continue
        if objection := selection.objection(reference, format):
            yield LeftOut(recipe.id, objection)
        elif reference.arithmetic == arithmetic:
            reference.facts = selection.facts(recipe, reference, format)
            yield reference
        else:
            yield LeftOut(recipe.id, f"It is a case of the arithmetic {reference.arithmetic}, not {arithmetic}.")
