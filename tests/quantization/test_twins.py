"""Each quicker twin in fast/ gives the numbers of the plain definition that names it."""

from typing import get_args
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from circle_conformance.cases.goldens import golden_problem
from circle_conformance.cases.reference import Reference
from circle_golden.store import Goldens
from circle_recipes.catalog import all_recipes
from circle_ref import products, windows
from circle_ref.dispatch.declaration import all_kernels
from circle_ref.fast import correlation, twins
from circle_ref.fast import products as fast_products
from circle_ref.fast import requantize as fast_requantize
from circle_ref.ops import addition, softmax
from circle_ref.ops.recurrent.lstm import integer_cells
from circle_ref.quantization import accumulators, fixed_point, hybrid, requantize
from circle_ref.quantization.requantize import Multiplier
from circle_ref.quantization.rounding import Mode
from circle_ref.quantization.rules import RULES, Rule

PROPERTIES = {}


def twin_of(definition):
    """Register a function that draws arguments for the definition."""

    def register(draw_arguments):
        PROPERTIES[definition] = st.composite(draw_arguments)()
        return draw_arguments

    return register


def integers(shape, low, high, dtype=np.int64):
    return arrays(np.int64, shape, elements=st.integers(low, high), fill=st.nothing()).map(lambda x: x.astype(dtype))


@st.composite
def bytes_as(draw, dtype, shape):
    """Drawn from one seed, which is far quicker than element by element."""
    return np.random.default_rng(draw(st.integers(0, 2**16))).integers(-128, 128, shape).astype(dtype)


SIZES, SUM_TYPES = st.integers(1, 4), st.sampled_from([np.float32, np.float64, np.int64])
MANTISSAS = st.sampled_from([0, 2**30, 2**31 - 1]) | st.integers(-(2**31) + 1, 2**31 - 1)
SHIFTS = st.integers(-4, 2) | st.integers(-31, 15) | st.integers(-70, 40)


@st.composite
def multipliers(draw, shape):
    mantissa, shift = draw(arrays(np.int64, shape, elements=MANTISSAS)), draw(arrays(np.int64, shape, elements=SHIFTS))
    return Multiplier(mantissa, shift, mantissa * 2.0 ** (shift - 31))


@st.composite
def rules(draw):
    if draw(st.booleans()):
        return draw(st.sampled_from(list(RULES.values())))
    modes = tuple(draw(st.lists(st.sampled_from(get_args(Mode)), min_size=1, max_size=2)))
    places = [{}, {"first_shift": 7}, {"second_shift": 2}, {"shift_first": True}] if len(modes) == 2 else [{}]
    return Rule(draw(st.sampled_from([2, 8, 16, 31, 32])), modes, **draw(st.sampled_from(places)))


@st.composite
def accumulator_values(draw, shape, bits):
    """Small ones land on ties, and the ends of a width test what fits."""
    peak = 2 ** draw(st.sampled_from(bits))
    return draw(arrays(np.int64, shape, elements=st.integers(-peak, peak) | st.sampled_from([-peak, peak])))


@twin_of(requantize.multiplied)
def requantization(draw):
    shape = draw(st.sampled_from([(), (8,)]))
    multiplier = draw(multipliers(draw(st.sampled_from([(), shape]))))
    rule = draw(rules())
    return draw(accumulator_values(shape, [4, 8, 31, 32, 47, 48, 60])), multiplier.for_rule(rule), rule


@twin_of(accumulators._output_stage)
def output_stage(draw):
    sum_type, bits = draw(st.sampled_from([(np.float32, [4, 24]), (np.float64, [4, 31, 47, 52])]))
    sums, bias = draw(accumulator_values((5, 3), bits)).astype(sum_type), draw(accumulator_values((3,), [2, 30, 60]))
    multiplier, rule = draw(multipliers(draw(st.sampled_from([(1,), (3,)])))), draw(rules())
    zero_point = draw(st.integers(-128, 127))
    clamp = draw(st.sampled_from([-(2**15), zero_point - 1, zero_point])), 2**15 - 1
    return sums, bias, multiplier.for_rule(rule), rule, zero_point, clamp, np.dtype(np.int16)


@twin_of(accumulators._in_accumulator_type)
def accumulator_type(draw):
    return draw(accumulator_values((4, 2), [7, 15, 32])), 2 ** draw(st.integers(7, 32))


@pytest.mark.parametrize(("terms", "greatest_input"), [(518, 255), (519, 255), (2**16 + 1, 2**31 - 1)])
def test_the_greatest_accumulator_is_exact(terms, greatest_input):
    weights = accumulators._in_accumulator_type(np.full((terms, 1), 127), greatest_input)
    assert int((np.full(terms, greatest_input, weights.dtype) @ weights).item()) == terms * 127 * greatest_input


@twin_of(products.matmul)
def matrix_product(draw):
    rows, depth, columns = (draw(st.integers(0, 5)) for _ in range(3))
    left, right = draw(st.sampled_from([(), (1,), (2,), (3, 1)])), draw(st.sampled_from([(), (1,), (2,), (1, 1, 1)]))
    x = draw(bytes_as(draw(SUM_TYPES), (*left, rows, depth)))
    return x, draw(bytes_as(draw(st.sampled_from([np.int8, x.dtype])), (*right, depth, columns)))


@twin_of(products._centered_product)
def centered_product(draw):
    x, weights = draw(bytes_as(np.float64, (draw(SIZES), 5))), draw(bytes_as(np.uint8, (3, 5)))
    return x, weights, draw(integers(draw(st.sampled_from([1, 3])), 0, 255))


@st.composite
def sweeps(draw, rank=2):
    found = []
    for _ in range(rank):
        size, taps, stride, dilation = (draw(st.integers(1, most)) for most in (7, 6, 4, 5))
        fits = (taps - 1) * dilation + 1 < size + 2 * stride
        padding = draw(st.sampled_from(["SAME", "VALID"])) if fits else "SAME"
        found += windows.Window(padding, (stride,), (dilation,)).sweeps((size,), (taps,))
    return found


def image(draw, along, channels, dtype):
    return draw(bytes_as(dtype, (draw(st.integers(0, 3)), *along, channels)))


@twin_of(windows._pooled)
def pooling(draw):
    axes = draw(sweeps())
    x = image(draw, [axis.size for axis in axes], 2, draw(SUM_TYPES))
    return x, axes, *draw(st.sampled_from([(np.add, 0), (np.maximum, -128), (np.minimum, 127)]))


@twin_of(windows._correlated)
def convolution(draw):
    axes, groups, depth = draw(sweeps(draw(st.integers(2, 3)))), draw(SIZES), draw(st.integers(1, 2))
    x = image(draw, [axis.size for axis in axes], groups * depth, draw(SUM_TYPES))
    return x, draw(bytes_as(x.dtype, (groups * draw(SIZES), *(axis.taps for axis in axes), depth))), axes


@twin_of(windows._correlated_by_channel)
def depthwise_convolution(draw):
    axes = draw(sweeps())
    x = image(draw, [axis.size for axis in axes], draw(SIZES), draw(SUM_TYPES))
    return x, draw(bytes_as(x.dtype, (*(axis.taps for axis in axes), x.shape[-1]))), axes


@twin_of(windows._scattered)
def transposed_convolution(draw):
    axes = [axis._replace(positions=draw(SIZES)) for axis in draw(sweeps())]
    x = image(draw, [axis.positions for axis in axes], 2, draw(SUM_TYPES))
    return x, draw(bytes_as(x.dtype, (3, *(axis.taps for axis in axes), 2))), axes


@twin_of(addition._raised)
def common_scale(draw):
    stored = draw(bytes_as(draw(st.sampled_from([np.int8, np.uint8, np.int16])), (2, 9)))
    return (
        stored.T,
        draw(st.integers(-256, 256)),
        draw(st.sampled_from([7, 20])),
        draw(st.floats(2**-9, 0.5)),
        draw(rules()),
    )


@twin_of(softmax._fixed_exponents)
@twin_of(softmax._fixed_exponentials)
def softmax_steps(draw):
    return draw(bytes_as(np.uint8, 9)), draw(st.floats(2**-25, 64))


@twin_of(integer_cells._on_words)
def sigmoids(draw):
    words = draw(integers(9, -(2**15), 2**15 - 1, np.int16))
    return words, *draw(st.sampled_from([(fixed_point.logistic, 3), (fixed_point.tanh, 0)]))


@twin_of(fixed_point.reciprocal)
def one_reciprocal(draw):
    word = draw(st.integers(1, 2**31 - 1) | st.integers(0, 30).map(lambda bits: 2**bits))
    return np.full(draw(st.sampled_from([(), (1, 1)])), word), draw(st.integers(0, 12))


@twin_of(hybrid.quantize_rows)
def one_row(draw):
    ties = st.integers(-254, 254).map(lambda halves: halves / 2) | st.just(127.0)
    elements = draw(st.sampled_from([ties, st.floats(0, 8, width=32), st.floats(allow_nan=False, width=32)]))
    return draw(arrays(np.float64, draw(st.sampled_from([(6,), (1, 6)])), elements=elements)), False


def test_every_twin_has_a_property():
    all_kernels()
    assert set(twins.DEFINITIONS) == set(PROPERTIES)


@pytest.mark.parametrize("definition", PROPERTIES, ids=lambda definition: definition.__name__)
@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(data=st.data(), block=st.sampled_from([1, 7, 2**17]))
def test_a_twin_equals_its_definition(definition, data, block):
    arguments = data.draw(PROPERTIES[definition])
    with (
        mock.patch.object(correlation, "_BLOCK_ELEMENTS", block),
        mock.patch.object(fast_products, "_BLOCK_ELEMENTS", block),
        mock.patch.object(fast_requantize, "_BLOCK_ELEMENTS", block),
    ):
        quick = definition(*arguments)
    with mock.patch.object(twins, "ENABLED", False):
        plain = definition(*arguments)
    for ours, defined in zip(*(each if isinstance(each, tuple) else [each] for each in (quick, plain)), strict=True):
        assert ours.shape == defined.shape
        assert np.array_equal(ours, defined, equal_nan=True)


def test_the_definitions_alone_give_a_slice_of_the_goldens(monkeypatch):
    monkeypatch.setattr(twins, "ENABLED", False)
    goldens = Goldens()
    recipes = [each for each in all_recipes() if not each.refusal and each.operator in all_kernels()]
    assert len(recipes) > 5000
    for recipe in recipes[::29]:
        assert golden_problem(Reference(recipe.build()), goldens.of(recipe.operator).get(recipe.id)) is None, recipe.id
