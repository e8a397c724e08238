"""What the cases say about each operator: who confirmed them, the constraints that they break, and an example."""

import json
import re
from collections import Counter, defaultdict

import numpy as np

from circle_conformance.cases.reference import run_case
from circle_golden.confirmation import OUR_OWN_REWRITING, confirmation
from circle_golden.store import Goldens
from circle_recipes.catalog import all_recipes
from circle_ref import CircleError
from circle_ref.inner import all_kernels, definition_name

MOST_ELEMENTS = 40
BEST_ELEMENTS = 12


def evidence():
    """The text of evidence.json, with a line for each operator."""
    goldens, recipes, lines = Goldens(), defaultdict(list), []
    for recipe in all_recipes():
        recipes[recipe.operator].append(recipe)
    for operator in sorted(all_kernels()):
        own = goldens.of(operator)
        classes = Counter(confirmation(golden.confirmed_by) for golden in own.values())
        facts = {
            "cases": len(own),
            "confirmed": classes["runtime"],
            "equivalent": classes["equivalent graph"],
            "confirmed_by": sorted({name for each in own.values() for name in each.confirmed_by} - {OUR_OWN_REWRITING}),
            "refusals": refusals(recipe for recipe in recipes[operator] if recipe.refusal),
            "example": example(operator, [recipe for recipe in recipes[operator] if recipe.id in own], own),
        }
        lines.append(f"{json.dumps(operator)}: {json.dumps(facts)}")
    return "{\n" + ",\n".join(lines) + "\n}\n"


def refusals(rejections):
    """The error of each rejection case. Errors that differ only in numbers or types count once."""
    by_pattern = {}
    for recipe in rejections:
        try:
            run_case(recipe.build())
        except CircleError as error:
            if "is not defined for types" not in error.message:  # The kernels' own entries list the types.
                message = re.sub(r"\S*/tmp\w+/", "", error.message)
                by_pattern.setdefault(re.sub(r"\[.*?\]|\S*\d\S*", "", message), f"{error.kind}: {message}")
    return sorted(by_pattern.values())


def example(operator, recipes, goldens):
    """The operands and results of the case that is easiest to read."""
    shortest = sorted(recipes, key=lambda recipe: (goldens[recipe.id].edition, elements_of(goldens[recipe.id])))
    small = [recipe for recipe in shortest if elements_of(goldens[recipe.id]) <= MOST_ELEMENTS] or shortest[:3]
    events = {recipe.id: first_event(operator, recipe.build()) for recipe in small}
    ranked = sorted((rank(event, goldens[id]), id) for id, event in events.items() if event)
    return ranked and {"case": ranked[0][1], "lines": list(lines_of(events[ranked[0][1]]))}


def elements_of(golden):
    return sum(int(np.prod(output.shape)) for call in golden.outputs for output in call) or MOST_ELEMENTS


def first_event(operator, case):
    events = []
    run_case(case, observer=events.append)
    return next((event for event in events if definition_name(event.operator) == operator), None)


def rank(event, golden):
    """A case whose name ends in `example` is first. Then come ordinary values, confirmed cases and small ones."""
    arrays = [*(each.values for each in event.inputs if each), *event.outputs]
    numbers = [np.abs(each.astype(complex)) for each in arrays if each.dtype.kind not in "Ob"]
    is_extreme = any(not (each < 1000).all() or ((each > 0) & (each < 1e-4)).any() for each in numbers)
    is_extreme |= any(each.size > MOST_ELEMENTS for each in arrays)
    is_extreme |= any(isinstance(each, int) and abs(each) > 8 for each in event.choice.node.options.values())
    variety = max((len(set(each.flat)) for each in event.outputs), default=0)
    is_dull = any(not each.size for each in arrays) or variety < (
        2 if event.outputs and event.outputs[0].dtype == bool else 3
    )
    label = event.choice.main and event.choice.main.label
    is_plain = label in ("f32", "i32", "bool") and event.choice.rule == "plain"
    distance = abs(sum(each.size for each in arrays) - BEST_ELEMENTS)
    if golden.id.endswith("example"):
        return (0,)
    return golden.edition, is_extreme, is_dull, confirmation(golden.confirmed_by) != "runtime", not is_plain, distance


def lines_of(event):
    for (parameter, spec), operand in zip(event.choice.inputs, event.inputs, strict=False):
        if operand:
            yield f"{parameter.name}: {array_text(spec, operand.values)}"
    if options := {
        name: value
        for name, value in event.choice.node.options.items()
        if value and value not in ("NONE", "FLOAT32", "DEFAULT")
    }:
        yield ", ".join(
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}" for name, value in options.items()
        )
    for spec, values in zip(event.output_specs, event.outputs, strict=True):
        yield f"result: {array_text(spec, values)}"


def array_text(spec, values):
    def text(item):
        if isinstance(item, list):
            return f"[{', '.join(map(text, item))}]"
        return f"{item:.4g}" if isinstance(item, float | complex) else repr(item)

    scale = f" (scale {spec.scale:.4g}, zero point {spec.zero_point})" if spec.is_per_tensor else ""
    listed = (
        text(values.tolist()) if values.size <= MOST_ELEMENTS else f"{text(values.ravel()[:4].tolist())[:-1]}, ...]"
    )
    return f"{spec.label}{list(values.shape)}{scale} = {listed}"
