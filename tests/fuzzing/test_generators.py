from collections import Counter
from itertools import islice

from circle_conformance.cases.digest import case_digest
from circle_conformance.cases.reference import main_type
from circle_conformance.fuzzing.campaign import schedule
from circle_conformance.fuzzing.catalog import CHAIN, generators
from circle_conformance.fuzzing.strategies import seeded_model
from circle_ref.dispatch.declaration import all_kernels


def test_every_builtin_operator_is_generated(references):
    """RUN_MODEL only calls another file."""
    builtins = {name for name in all_kernels() if "." not in name} - {"RUN_MODEL"}
    assert builtins == generators().keys() - {CHAIN}
    for name in builtins:
        models = [reference.model for reference in references(name, 4)]
        assert models, name
        assert all(name in {each.name for graph in model.subgraphs for each in graph.operators} for model in models)


def test_no_model_is_invalid_and_few_have_no_defined_result(references):
    assert sum(len(references(name, 4)) for name in generators()) > 0.98 * 4 * len(generators())


def test_chains_are_of_several_operators_and_types(references):
    chains = references(CHAIN, 40)
    assert Counter(len(each.model.subgraphs[0].operators) for each in chains).keys() == {1, 2, 3, 4}
    assert {main_type(each.case, CHAIN) for each in chains} == {"f32", "qi8", "qu8", "qi16"}


def test_a_seed_fixes_the_models_and_none_repeats():
    def digests(seed):
        return [case_digest(seeded_model(*turn)) for turn in islice(schedule(["ADD", "PAD", CHAIN], seed), 30)]

    assert digests(1) == digests(1)
    assert len({*digests(1), *digests(2)}) == 60
