import numpy as np
import pytest

from circle_conformance.cases.reference import Reference
from circle_conformance.fuzzing.faults import explanation, faults_of, strikes, uses_in
from circle_conformance.runners.runner import Runner
from circle_conformance.runtimes.names import BUILT_IN
from circle_recipes import Graph
from circle_recipes.catalog import all_recipes
from circle_ref.seeded import Stream

FAULTS = faults_of("litert")


def test_a_runtime_has_the_faults_that_it_inherits_and_does_not_lack():
    inherited = {fault.example for fault in faults_of("litert-optimized")}
    assert "MAXIMUM/nan" in inherited
    assert "LOCAL_RESPONSE_NORMALIZATION/alexnet" in {fault.example for fault in FAULTS} - inherited
    assert faults_of("mine.py:Runtime") == faults_of(None) == []


@pytest.mark.parametrize("runtime", BUILT_IN)
def test_each_fault_is_set_off_by_its_first_case(runtime):
    recipes = {recipe.id: recipe for recipe in all_recipes()}
    for fault in faults_of(runtime):
        if fault.cases and fault.owner == runtime:
            reference = Reference(recipes[fault.example].build())
            assert strikes(fault, reference, uses_in(reference)), fault.reason


class Answering(Runner):
    def __init__(self, values, dtype=np.float32):
        super().__init__("answering")
        self.values = np.array(values, dtype)

    def run(self, *_):
        return "ran", [[self.values]]


def test_a_fault_excuses_only_its_own_kind_inputs_and_elements():
    def explained(x, answer, kind="wrong"):
        g = Graph(Stream(0))
        case = g.case("MAXIMUM/two", g.op("MAXIMUM", g.input("f32", values=x), g.constant([1, 2], "f32")))
        with Answering(answer) as runner:
            return explanation(FAULTS, runner, Reference(case), kind) is not None

    assert explained([np.nan, 5], [1, 5])
    assert not explained([np.nan, 5], [1, 2])
    assert not explained([np.nan, 5], [1, 5], "crashed")
    assert not explained([4, 5], [1, 5])


def test_a_fault_with_a_greatest_error_excuses_no_more():
    g = Graph(Stream(0))
    reference = Reference(g.case("GELU/int16", g.op("GELU", g.input("qi16", (3,), (-1, 1)))))
    for steps, is_explained in [(1, True), (2, False)]:
        with Answering(reference.outputs[0][0] + steps, np.int16) as runner:
            assert (explanation(FAULTS, runner, reference, "wrong") is not None) == is_explained
