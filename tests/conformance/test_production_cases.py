"""The production cases: their ids stay, their results depend on their data, and they notice lost channels."""

import itertools
from collections import defaultdict

import numpy as np
import pytest

from circle_conformance.cases.reference import Reference
from circle_conformance.judging.compare import first_mismatch
from circle_conformance.judging.comparison import Comparison
from circle_recipes.catalog import recipes_in
from circle_recipes.covering import covering_rows
from circle_recipes.families import production

RECIPES = defaultdict(list)
for each in recipes_in(production):
    RECIPES[each.operator].append(each)

FLOAT_ONLY = {
    *("ADD_N", "CEIL", "CONV_3D", "CONV_3D_TRANSPOSE", "COS", "CUMSUM", "DIV", "FLOOR", "INSTANCE_NORM", "L2_POOL_2D"),
    *("LOCAL_RESPONSE_NORMALIZATION", "LOG", "NEG", "POW", "RMS_NORM", "ROUND", "SIN", "SQRT", "SQUARE", "CAST"),
    "UNIDIRECTIONAL_SEQUENCE_RNN",
}


@pytest.fixture(scope="module", params=RECIPES)
def operator(request):
    return request.param


@pytest.fixture(scope="module")
def references(operator):
    return [Reference(recipe.build()) for recipe in RECIPES[operator]]


@pytest.mark.parametrize("sizes", [(9, 4, 5, 2, 3), (2, 2, 2, 2, 2, 2), (1, 7, 3), (4, 3)])
def test_few_rows_hold_every_pair(sizes):
    rows = covering_rows(sizes, "seed")
    for a, b in itertools.combinations(range(len(sizes)), 2):
        assert {(row[a], row[b]) for row in rows} == set(itertools.product(range(sizes[a]), range(sizes[b])))
    assert len(rows) <= 2 * np.prod(sorted(sizes)[-2:])


def test_every_recipe_says_what_it_tests():
    assert all(recipe.build.args[1].__doc__ for recipes in RECIPES.values() for recipe in recipes)


def is_lively(id, values):
    """Whether results are spread out. A rectifier, padding or an end of the type may account for some of them."""
    _, counts = np.unique(values, return_counts=True)
    if values.dtype == bool:
        return counts.max() <= 0.9 * values.size
    if "/many_classes/" in id:  # Probabilities add up to 1, so most of a thousand must be the least value.
        return len(counts) >= 5 and counts[1:].sum() >= 20
    return len(counts) >= min(values.size / 4, 5) and (values.size < 32 or max(counts) <= 0.6 * values.size)


def test_no_case_saturates(references):
    results = {each.case.id: np.concatenate([call[0].ravel() for call in each.outputs]) for each in references}
    assert [id for id, values in results.items() if not is_lively(id, values)] == []
    others = [values for id, values in results.items() if "/many_classes/" not in id]
    at_an_end = [np.isin(y, [y.min(), y.max()]).mean() for y in others if y.size >= 32 and y.dtype != bool]
    assert np.mean(at_an_end or [0]) < 0.3


def notices(reference, kept):
    """Whether the case fails a runtime that writes only the first `kept(channels)` channels, even by one step."""
    lost = [[output.copy() for output in call] for call in reference.outputs]
    for output in itertools.chain(*lost):
        if output.ndim:
            output[..., kept(output.shape[-1]) :] = 0
    return first_mismatch(lost, reference.outputs, lambda: reference.bounds(Comparison("one-step")))


@pytest.mark.parametrize("kept", [lambda _: 64, lambda n: n - n % 16 if n > 16 else n], ids=["past 64", "tail"])
def test_lost_channels_are_noticed(operator, references, kept):
    for type in ["FLOAT32"] if operator in FLOAT_ONLY else ["FLOAT32", "INT8"]:
        typed = (each for each in references if type in main_types(each))
        assert any(notices(each, kept) for each in typed), type


def main_types(reference):
    model = reference.case.model
    data = model.subgraphs[0].tensors if "LOOKUP" in reference.case.id else model.inputs + model.outputs
    return {tensor.type for tensor in data}
