"""Goldens pin the tolerances of floats. Those of `any-rounding` are held here, from both sides, for each operator."""

from collections import defaultdict
from contextlib import suppress

import numpy as np
import pytest

from circle_conformance.cases.reference import Reference, run_case
from circle_conformance.judging.comparison import Comparison
from circle_conformance.levels.index import indexed
from circle_recipes.catalog import all_recipes
from circle_ref import UndefinedResultError
from circle_ref.inner import PRESETS

ANY_ROUNDING = Comparison("any-rounding")
OFFSETS = {"qi8": 1, "qu8": 1, "qi16": 64}
"""In LSB. The tables of int16 kernels are far less precise than their type."""
FEEDING_BACK = ("SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM")
"""They compute on with rounded values, so a correct kernel may be several LSB off."""

RECIPES = defaultdict(list)
for each in all_recipes():
    entry = indexed().get(each.id)
    if entry and entry.type in OFFSETS and entry.grade.level() == "core" and len(entry.forms) == 1:
        RECIPES[entry.forms[0].partition(":")[0], entry.type].append(each)


def lowered(values, offset):
    return values - np.minimum(values.astype(int) - np.iinfo(values.dtype).min, offset).astype(values.dtype)


@pytest.mark.parametrize(("operator", "type"), RECIPES)
def test_every_preset_passes_and_an_offset_fails(operator, type):
    recipes, caught = RECIPES[operator, type], []
    offset = OFFSETS[type] * (8 if operator in FEEDING_BACK else 1)
    for recipe in recipes[:: len(recipes) // 5 + 1]:
        reference = Reference(recipe.build())
        for preset in PRESETS:
            with suppress(UndefinedResultError):  # such as the logarithm of a negative number, under `real`
                outputs = run_case(reference.case, preset)
                assert reference.verdict(outputs, ANY_ROUNDING).kind != "wrong", (recipe.id, preset)
        with suppress(UndefinedResultError):  # An arithmetic's own result always passes, so judge it by another.
            verdict = Reference(reference.case, "real").verdict(reference.outputs, ANY_ROUNDING)
            assert verdict.kind != "wrong", recipe.id
        if all(output.dtype.kind in "iu" for output in reference.outputs[0]):
            moved = [[lowered(output, offset) for output in call] for call in reference.outputs]
            caught.append(reference.verdict(moved, ANY_ROUNDING).kind == "wrong")
    assert not caught or 2 * sum(caught) > len(caught), caught
