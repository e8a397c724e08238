"""The prefill and the two decoders are one model."""

import numpy as np
import pytest

import circle_ref
from circle_recipes import Graph
from circle_recipes.families.llama import Sizes, attention_decoder, plain_decoder, prefill
from circle_ref.seeded import Stream

SIZES = Sizes()
IDS = np.array([[3, 9, 0, 3, 10, 5]], np.int32)


def built(builder, *arguments, **keywords):
    g = Graph(Stream("llama"))
    return g.case("llama", builder(g, SIZES, *arguments, **keywords)).model


def step(interpreter, position):
    return interpreter.run([IDS[:, [position]], np.array([position], np.int64)])[0]


def decoded(decoder):
    interpreter = circle_ref.Interpreter(built(decoder))
    return np.concatenate([step(interpreter, position) for position in range(IDS.size)], axis=1)


def assert_close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5)


def test_the_decoders_agree():
    assert_close(decoded(attention_decoder), decoded(plain_decoder))


@pytest.mark.parametrize("decoder", [attention_decoder, plain_decoder])
@pytest.mark.parametrize("circle_only", [False, True])
def test_decoding_agrees_with_the_prefill(decoder, circle_only):
    (logits,) = circle_ref.run(built(prefill, IDS.size, circle_only=circle_only), [IDS])
    assert_close(decoded(decoder), logits)


@pytest.mark.parametrize("decoder", [attention_decoder, plain_decoder])
def test_the_logits_depend_on_the_cache(decoder):
    without_past = step(circle_ref.Interpreter(built(decoder)), 3)
    assert np.abs(without_past - decoded(decoder)[:, 3]).max() > 0.1


def test_the_plain_decoder_has_constants_on_the_left():
    model = built(plain_decoder)
    graph = model.subgraphs[0]
    left_sides = [graph.tensors[each.inputs[0]] for each in graph.operators if each.name == "BATCH_MATMUL"]
    assert sum(model.data_of(tensor) is not None for tensor in left_sides) == 7 * SIZES.layers + 1
