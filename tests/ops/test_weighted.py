"""What the conformance cases of convolutions, matrix products and pooling cannot show."""

import tracemalloc
import warnings

import numpy as np
import pytest

import circle_ref
from circle_recipes import Graph, quantized
from circle_recipes.catalog import all_recipes
from circle_recipes.families.weighted.layers import Form, layer, operands
from circle_ref.seeded import Stream


def run(g, output, arithmetic="litert"):
    case = g.case("test", output)
    return circle_ref.run(case.model, case.calls[0].inputs, arithmetic=arithmetic)[0]


@pytest.mark.parametrize("op", ["CONV_2D", "DEPTHWISE_CONV_2D"])
def test_the_greatest_dilation_leaves_the_middle_tap(op):
    g = Graph(Stream(op))
    x, weights, _ = operands(g, op, Form("f32", "f32"), taps=(1, 3, 3), channels=(1, 1))
    got = run(g, layer(g, op, x, weights, dilations=(2**31 - 1, 2**31 - 1)))
    np.testing.assert_array_equal(got, x.values * weights.values[0, 1, 1, 0])


def test_the_greatest_pooling_window_covers_the_image():
    g, size = Graph(Stream("pool")), 2**31 - 1
    x = g.input("f32", (1, 4, 5, 1))
    got = run(g, g.op("MAX_POOL_2D", x, filter_height=size, filter_width=size, stride_h=1, stride_w=size))
    np.testing.assert_array_equal(got, np.full((1, 4, 1, 1), x.values.max()))


@pytest.mark.parametrize("op", ["FULLY_CONNECTED", "left", "right"])
def test_large_weights_are_never_widened_whole(op):
    g = Graph(Stream(op))
    x, weights = g.input("f32", (2, 1024)), g.constant(np.ones((1024, 1024)), "f32")
    if op == "FULLY_CONNECTED":
        output = g.op(op, x, weights)
    else:
        output = g.op("BATCH_MATMUL", *((weights, x) if op == "left" else (x, weights)), adjoint_rhs=True)
    case = g.case("test", output)
    interpreter = circle_ref.Interpreter(case.model)
    interpreter.run([x.values])
    tracemalloc.start()
    interpreter.run([x.values])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < weights.values.nbytes / 2


def test_integer_rules_that_no_runtime_confirms_are_near_the_real_result():
    recipes = [each for each in all_recipes() if "/one_scheme" in each.id or "/per_column_scales" in each.id]
    assert recipes
    for recipe in recipes:
        case = recipe.build()
        got, real = (
            circle_ref.run(case.model, case.calls[0].inputs, arithmetic=name)[0] for name in ("litert", "real")
        )
        assert np.abs(got.astype(int) - real).max() <= 1, recipe.id


def with_bias_scale(scale, value, arithmetic="litert"):
    g = Graph(Stream("bias"))
    x, weights = g.input(quantized("qi8", 0.5), values=[[0]]), g.constant([[1]], quantized("qi8", 0.5))
    bias = g.constant([value], quantized("qi32", scale))
    return run(g, g.op("FULLY_CONNECTED", x, weights, bias, out=quantized("qi8", 1)), arithmetic).item()


def test_a_bias_in_another_scale_is_added_as_stored_with_a_warning():
    with pytest.warns(UserWarning, match="the scale of bias"):
        assert with_bias_scale(1, 40) == 10
    assert with_bias_scale(1, 40, "real") == 40


@pytest.mark.parametrize(("scale", "value"), [(1, 0), (0.26, 40), (0.2500001, 2**30)])
def test_a_bias_scale_that_changes_nothing_draws_no_warning(scale, value):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert with_bias_scale(scale, value) == min(value // 4, 127)


def test_filter_scales_belong_to_the_output_channels_with_a_warning():
    g = Graph(Stream("axis"))
    x = g.input(quantized("qi8", 1), values=[[[[1, 10]]]])
    weights = g.constant(np.ones((2, 1, 1, 2)), quantized("qi8", [1, 2], axis=3))
    output = layer(g, "CONV_2D", x, weights, out=quantized("qi8", 1))
    with pytest.warns(UserWarning, match="quantized_dimension"):
        assert run(g, output).ravel().tolist() == [11, 22]
    assert run(g, output, "real").ravel().tolist() == [21, 21]


@pytest.mark.parametrize("op", ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "BATCH_MATMUL"])
def test_a_quantized_input_outside_the_contract_is_not_taken_for_a_hybrid_one(op):
    g, with_zero_point = Graph(Stream(op)), quantized("qi16", 0.001, 5)
    x = g.input(with_zero_point, (1, 4, 4, 1))
    shape, options = ((1, 1, 1, 1), {"stride_h": 1, "stride_w": 1}) if "CONV" in op else ((1, 1), {})
    output = g.op(op, x, g.constant(np.full(shape, 100), quantized("qi8", 0.005)), out=with_zero_point, **options)
    np.testing.assert_array_equal(run(g, output), run(g, output, "real"))


@pytest.mark.parametrize("uses_twins", [True, False])
@pytest.mark.parametrize("bad", [np.inf, -np.inf, np.nan])
@pytest.mark.parametrize("op", ["CONV_2D", "DEPTHWISE_CONV_2D"])
def test_a_hybrid_convolution_turns_an_image_without_a_scale_into_nan(monkeypatch, op, bad, uses_twins):
    monkeypatch.setattr("circle_ref.fast.twins.ENABLED", uses_twins)
    g = Graph(Stream(op))
    x = g.input("f32", values=np.reshape([1, bad, 0, 127], (2, 1, 2, 1)))
    y = run(g, g.op(op, x, g.constant(np.full((1, 1, 1, 1), 2), quantized("qi8", 0.5)), stride_h=1, stride_w=1))
    np.testing.assert_allclose(y.ravel(), [np.nan, np.nan, 0, 127], rtol=1e-6)
