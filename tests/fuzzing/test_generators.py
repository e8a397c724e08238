from collections import Counter
from itertools import islice

import pytest

from circle_conformance.cases.digest import case_digest
from circle_conformance.cases.reference import main_type
from circle_conformance.fuzzing.campaign import schedule
from circle_conformance.fuzzing.catalog import CHAIN, generators
from circle_conformance.fuzzing.strategies import seeded_model
from circle_recipes.families.patterns.kit.declaring import PATTERN
from circle_ref.dispatch.declaration import all_kernels


def test_every_builtin_operator_is_generated(references):
    """RUN_MODEL only calls another file."""
    builtins = {name for name in all_kernels() if "." not in name} - {"RUN_MODEL"}
    assert builtins == generators().keys() - {CHAIN, PATTERN}
    for name in builtins:
        models = [reference.model for reference in references(name, 4)]
        assert models, name
        assert all(name in {each.name for graph in model.subgraphs for each in graph.operators} for model in models)


def test_no_model_is_invalid_and_few_have_no_defined_result(references):
    assert sum(len(references(name, 4)) for name in generators()) > 0.98 * 4 * len(generators())


def test_chains_are_of_several_operators_and_types(references):
    chains = references(CHAIN, 40)
    assert Counter(len(each.model.subgraphs[0].operators) for each in chains).keys() == {1, 2, 3, 4, 5, 6}
    assert {main_type(each.case, CHAIN) for each in chains} == {"f32", "qi8", "qu8", "qi16"}


@pytest.mark.parametrize("name", [CHAIN, PATTERN])
def test_graphs_branch_and_share_constants(references, name):
    shared = set()
    for reference in references(name, 120):
        (graph,) = reference.model.subgraphs
        readers = Counter(index for operator in graph.operators for index in set(operator.inputs) - {-1, *graph.inputs})
        shared |= {"constant" if graph.tensors[at].buffer else "result" for at, count in readers.items() if count > 1}
    assert shared == {"constant", "result"}


@pytest.mark.parametrize("name", ["CONV_2D", "FULLY_CONNECTED", "ADD", PATTERN])
def test_some_models_have_more_channels_than_a_tile(references, name):
    outputs = [each.outputs[0][0] for each in references(name, 120)]
    assert any(each.ndim and each.shape[-1] > 64 for each in outputs)


def test_a_seed_fixes_the_models_and_none_repeats():
    def digests(seed):
        return [case_digest(seeded_model(*turn)) for turn in islice(schedule(["ADD", "PAD", CHAIN, PATTERN], seed), 30)]

    assert digests(1) == digests(1)
    assert len({*digests(1), *digests(2)}) == 60
