"""docs/quantization.md is normative: its worked numbers hold, and its pseudocode gives the interpreter's results."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import circle_ref
from circle_recipes import Graph, quantized
from circle_ref.quantization import fixed_point
from circle_ref.quantization.requantize import Multiplier, requantize
from circle_ref.quantization.rules import RULES
from circle_ref.seeded import Stream
from circle_ref.windows import Window

PAGE = Path(__file__).parents[2] / "docs" / "quantization.md"
BYTES = range(-128, 128)
SCALES = [(0.5, 0.125, 0.25), (0.0213, 0.0377, 0.0051), (0.9, 0.31, 0.07)]


@pytest.fixture(scope="module")
def page():
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)), names)
    return SimpleNamespace(**names)


@pytest.fixture(params=SCALES, ids=str)
def scales(request):
    return np.float32(request.param).tolist()


@pytest.fixture
def g():
    return Graph(Stream("page"))


def run(g, output, arithmetic="litert"):
    case = g.case("test", output)
    return circle_ref.run(case.model, case.calls[0].inputs, arithmetic=arithmetic)[0].ravel().tolist()


@pytest.mark.parametrize("ratio", [2.0**-33, 1e-7, 0.1, 0.25, 0.5, 1 - 2.0**-33, 3.0, 1e5])
def test_requantization(page, ratio):
    values = [*range(-40, 41), 20_011, -19_997]
    mantissa, shift, _ = Multiplier.of(ratio)
    assert page.multiplier(ratio) == (mantissa, shift)
    for rule in ("double_rounding", "double_rounding_up", "short_multiplier", "float64"):
        arguments = [ratio] if rule == "float64" else page.multiplier(ratio)
        assert requantize(np.array(values), ratio, RULES[rule]).tolist() == [
            getattr(page, rule)(v, *arguments) for v in values
        ]


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_windows(page, padding):
    for taps, stride, dilation in np.ndindex(4, 3, 2):
        (sweep,) = Window(padding, (stride + 1,), (dilation + 1,)).sweeps((7,), (taps + 1,))
        assert sweep.indices().tolist() == page.window(7, taps + 1, stride + 1, dilation + 1, padding)


def test_fixed_point_functions(page):
    words = [0, *range(-(2**31) + 1, 2**31, 7_654_321)]
    assert fixed_point.logistic(np.array(words), 4).tolist() == [page.fixed_logistic(word, 4) for word in words]
    assert fixed_point.tanh(np.array(words), 4).tolist() == [page.fixed_tanh(word, 4) for word in words]
    sums = [int(1.1**power) for power in range(250)]
    assert np.transpose(fixed_point.reciprocal(np.array(sums), 12)).tolist() == [
        [*page.reciprocal(s, 12)] for s in sums
    ]


@pytest.mark.parametrize("activation", ["NONE", "RELU6"])
@pytest.mark.parametrize("op", ["CONV_2D", "FULLY_CONNECTED"])
def test_output_stage(page, g, scales, op, activation):
    x = g.input(quantized("qi8", scales[0], 3), values=np.reshape(BYTES, (1, 16, 16, 1)))
    shape, options = ((1, 1, 1, 1), {"stride_h": 1, "stride_w": 1}) if op == "CONV_2D" else ((1, 1), {})
    weights = g.constant(np.full(shape, 3), quantized("qi8", scales[1]))
    bias = g.constant([17], quantized("qi32", scales[0] * scales[1]))
    y = g.op(
        op, x, weights, bias, out=quantized("qi8", scales[2], -10), fused_activation_function=activation, **options
    )
    assert run(g, y) == [page.output_stage((q - 3) * 3 + 17, *scales, -10, activation, op != "CONV_2D") for q in BYTES]


@pytest.mark.parametrize("op", ["ADD", "MUL"])
def test_add_and_mul(page, g, scales, op):
    first, second, scale = scales
    x, y = g.input(quantized("qi8", first, 3), values=BYTES), g.input(quantized("qi8", second, -2), values=[[-5], [9]])
    got = run(g, g.op(op, x, y, out=quantized("qi8", scale, 1), fused_activation_function="RELU"))
    rule = getattr(page, op.lower())
    assert got == [rule(a - 3, first, b + 2, second, scale, 1, "RELU") for b in (-5, 9) for a in BYTES]


def test_mean(page, g, scales):
    x = g.input(quantized("qi8", scales[0], 3), (60, 7))
    got = run(g, g.op("MEAN", x, g.constant([1]), out=quantized("qi8", scales[1], -1)))
    assert got == [page.mean([q - 3 for q in row], scales[0], scales[1], -1) for row in x.values.tolist()]


def test_average_pool(page, g):
    x = g.input(quantized("qi8", 0.125, -20), (60, 2, 2, 1))
    window = {"filter_height": 2, "filter_width": 2, "stride_h": 2, "stride_w": 2, "fused_activation_function": "RELU6"}
    got = run(g, g.op("AVERAGE_POOL_2D", x, out=quantized("qi8", 0.125, -20), **window))
    assert got == [page.average_pool(row, 0.125, -20, "RELU6") for row in x.values.reshape(60, 4).tolist()]


@pytest.mark.parametrize("bits", [8, 16])
def test_softmax(page, g, scales, bits):
    x = g.input(quantized("qi8", scales[0], 3), (40, 9))
    got = run(g, g.op("SOFTMAX", x, out=quantized(f"qi{bits}", 2**-bits, -(2 ** (bits - 1))), beta=0.75))
    assert got == [share for row in x.values.tolist() for share in page.softmax(row, scales[0], 0.75, bits)]


@pytest.mark.filterwarnings("ignore:overflow")
def test_logistic(page, g, scales):
    y = g.op("LOGISTIC", g.input(quantized("qi8", scales[0], 3), values=BYTES), out=quantized("qi8", 1 / 256, -128))
    assert run(g, y) == [page.byte_table(page.logistic, q, scales[0], 3, 1 / 256, -128) for q in BYTES]
    assert run(g, y, "micro") == [page.logistic_in_fixed_point(q - 3, scales[0]) for q in BYTES]
