"""The PATTERN cases tell a wrong rewrite from a right one, and are the models that they claim to be."""

from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
import pytest

import circle_ref
from circle_conformance.cases.digest import case_digest
from circle_conformance.cases.reference import Reference, run_case
from circle_conformance.judging.compare import first_mismatch
from circle_recipes import Graph
from circle_recipes.catalog import recipes_in
from circle_recipes.families import patterns
from circle_recipes.families.patterns.kit.declaring import all_patterns
from circle_recipes.families.patterns.kit.writing import written
from circle_ref.model import Options
from circle_ref.seeded import Stream


def recipes(name):
    return [each for each in recipes_in(patterns) if fnmatchcase(each.id, f"PATTERN/{name}")]


def with_options(operator, **changes):
    return replace(operator, options=Options(operator.options.table, **{**operator.options, **changes}))


def fuse_relu(graph):
    """Forgets the activation that is there already, and whoever else needs the result."""
    layer, relu, *rest = graph.operators
    layer = with_options(layer, fused_activation_function="RELU")
    return layer, relu, *rest


def merge_padding(graph):
    """Takes any PAD for the convolution's SAME padding."""
    pad, conv, *_ = graph.operators
    conv = with_options(replace(conv, inputs=(pad.inputs[0], *conv.inputs[1:])), padding="SAME")
    return pad, conv, *graph.operators[2:]


def drop_neutral_add(graph):
    """Looks at neither the fused activation nor the shape."""
    add, *rest = graph.operators
    x = next(each for each in add.inputs if each in graph.inputs)
    return replace(add, code=replace(add.code, name="MAXIMUM"), inputs=(x, x), options=None), *rest


def overwrite_operand(graph):
    """Runs the second operator in place, so that later readers of its operand see its result."""
    first, second, *rest = graph.operators
    renamed = {first.outputs[0]: second.outputs[0]}
    return first, second, *(replace(each, inputs=tuple(renamed.get(at, at) for at in each.inputs)) for each in rest)


def is_caught(recipe, rewrite):
    reference = Reference(recipe.build())
    (graph,) = reference.case.model.subgraphs
    model = replace(reference.case.model, subgraphs=(replace(graph, operators=rewrite(graph)),))
    try:
        outputs = run_case(replace(reference.case, model=model))
    except circle_ref.InvalidModelError:
        return True
    return first_mismatch(outputs, reference.outputs, reference.bounds) is not None


@pytest.mark.parametrize(
    ("rewrite", "name", "right", "wrong"),
    [
        (fuse_relu, "conv_relu/dtype=f32", "plain", "relu6_on_0 relu1_on_0 output_of_0 reader_of_0"),
        (merge_padding, "pad_conv/dtype=f32", "plain after_only", "same_padding before_only both_sides_strided uneven"),
        (merge_padding, "pad_average_pool/dtype=qi8", "", "plain"),
        (drop_neutral_add, "add_zero/dtype=f32", "plain swapped", "relu_on_0 nearly last_differs widens_batch"),
        (overwrite_operand, "in_place_relu/dtype=f32", "plain", "reader_of_0"),
        (overwrite_operand, "in_place_add/dtype=qi8", "plain", "reader_of_0"),
    ],
)
def test_a_careless_rewrite_passes_the_plain_form_and_fails_the_near_misses(rewrite, name, right, wrong):
    verdicts = {each: is_caught(*recipes(f"{name},variation={each}"), rewrite) for each in f"{right} {wrong}".split()}
    assert verdicts == dict.fromkeys(right.split(), False) | dict.fromkeys(wrong.split(), True)


def test_no_variation_repeats_another_model():
    """They get one seed here, since their ids would otherwise give them different data."""
    seen = {}
    for pattern in all_patterns().values():
        for variation, _ in pattern.docs("f32") if "f32" in pattern.kinds else ():
            g = Graph(Stream(0))
            digest = case_digest(g.case("", written(g, pattern.varied("f32", variation), "f32")))
            assert seen.setdefault(digest, (pattern.name, variation)) == (pattern.name, variation)


def test_quantized_cases_keep_the_contract_and_use_their_range():
    for recipe in recipes("*/dtype=q*"):
        reference = Reference(recipe.build())
        assert "quantization-contract" not in str(circle_ref.check(reference.model)), recipe.id
        for output in (each for each in reference.outputs[0] if each.dtype.kind != "f"):
            assert len(np.unique(output)) > 3, recipe.id
            assert np.mean(output == np.iinfo(output.dtype).max) < 0.2, recipe.id
