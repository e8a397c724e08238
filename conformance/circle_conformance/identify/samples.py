"""Ordinary layers with random data. They settle an arithmetic's choices, and check the answer."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from circle_recipes.families.recurrent.lstm_layers import GATES, add_lstm, integer_layer
from circle_recipes.graph import Graph, Value
from circle_recipes.tensor_types import Type, quantized
from circle_ref.model import types
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array

# Whole vectors of 8, 16 and 32 channels, and a rest.
_CHANNELS = 61
_IMAGE = (1, 5, 7, _CHANNELS)


def limits_of(label: str) -> tuple[int, int]:
    return types.range_of(types.type_of_label(label))


def middle_of(label: str) -> int:
    return 128 if label == "qu8" else 0


@dataclass(frozen=True)
class Draw:
    """The making of one layer."""

    g: Graph
    operator: str
    label: str
    accumulator: int = 32
    has_short_scales: bool = False
    """Scales of a few bits put many results on a tie."""

    def number(self, low: float, high: float) -> float:
        return float(self.g.stream.uniform((), low, high))

    def scales(self, typical: float, count: int = 1) -> Array:
        fraction, exponent = np.frexp(typical * self.g.stream.uniform((count,), 0.7, 1.4))
        return np.ldexp(np.rint(fraction * 16) / 16 if self.has_short_scales else fraction, exponent)

    def type(self, span: float, label: str | None = None) -> Type:
        """For real values within about ±span."""
        label = label or self.label
        least, greatest = limits_of(label)
        zero_point = middle_of(label) + round(self.number(-20, 20)) if greatest < 256 else 0
        return quantized(label, self.scales(2 * span / (greatest - least)), zero_point)

    def input(self, shape: Shape = _IMAGE, span: float = 2) -> Value:
        return self.g.input(self.type(span), shape)

    def weights(self, shape: Shape, axis: int | None = None, label: str = "qi8") -> Value:
        """Within about ±1."""
        if self.label == "qu8":
            return self.g.random_constant(self.type(1), shape)
        greatest = limits_of(label)[1]
        type = quantized(label, self.scales(1 / greatest, 1 if axis is None else shape[axis]), 0, axis or 0)
        return self.g.constant(self.g.stream.integers(shape, -greatest, greatest), type)

    def op(self, *inputs: Value | None, out: Type | str | float | None = None, **options: Any) -> Value:
        """A number is the span of the output."""
        return self.g.op(self.operator, *inputs, out=self.type(out) if isinstance(out, int | float) else out, **options)

    def weighted_op(self, x: Value, weights: Value, bias: Array, out: Type | float) -> Value:
        """With the bias's stored values, no padding, and strides of 1."""
        label = "qi64" if self.accumulator == 64 else "qi32"
        operands = [x, weights, self.g.constant(bias, quantized(label, x.type.scale * weights.type.scales))]
        options: dict[str, Any] = {"padding": "VALID", "stride_w": 1, "stride_h": 1}
        if self.operator == "FULLY_CONNECTED":
            options = {}
        if self.operator == "DEPTHWISE_CONV_2D":
            options["depth_multiplier"] = 1
        elif self.label == "qi16" and self.accumulator == 32:
            options["quantized_bias_type"] = "INT32"
        if self.operator == "TRANSPOSE_CONV":
            sizes = np.add((x.shape or ())[1:3], (weights.shape or ())[1:3]) - 1
            operands[:2] = self.g.constant([1, *sizes, bias.size]), weights, x
        return self.op(*operands, out=out, **options)


def weighted(d: Draw) -> Value:
    x_shape, shape, axis, terms = {
        "FULLY_CONNECTED": ((16, 24), (_CHANNELS, 24), None, 24),
        "DEPTHWISE_CONV_2D": ((1, 6, 6, _CHANNELS), (1, 3, 3, _CHANNELS), 3, 9),
    }.get(d.operator, ((1, 5, 5, 8), (_CHANNELS, 2, 2, 8), 0, 32))
    x, weights = d.input(x_shape), d.weights(shape, axis)
    bias = d.g.stream.uniform((_CHANNELS,), -1, 1) // (x.type.scale * weights.type.scales)
    return d.weighted_op(x, weights, bias, 1.6 * math.sqrt(terms))


def matrix_product(d: Draw) -> Value:
    return d.op(d.input((2, 16, 12)), d.weights((12, _CHANNELS), label=d.label), out=6)


def product_of_inputs(d: Draw) -> Value:
    return d.op(d.input((2, 64, 4)), d.input((2, 4, _CHANNELS), 1), out=d.number(2, 8))


def addition(d: Draw) -> Value:
    return d.op(d.input(), d.input(span=2 ** d.number(-2, 3)), out=d.number(2, 6), pot_scale_int16=False)


def addition_in_powers_of_two(d: Draw) -> Value:
    x, y = (d.g.input(quantized(d.label, scale), _IMAGE) for scale in (2**-12, 2**-15))
    return d.op(x, y, pot_scale_int16=True)


def binary(d: Draw) -> Value:
    return d.op(d.input(), d.input(), out=d.number(2, 8))


def division(d: Draw) -> Value:
    """With no quotient near 0, where TFLite's kernels shift too far."""
    x, y = d.type(2), d.g.input(d.type(2), _IMAGE, (0.5, 2))
    sizes = d.g.stream.uniform(_IMAGE, 0.4, 1) // x.scale * (2 * d.g.stream.integers(_IMAGE, 0, 1) - 1)
    return d.op(d.g.input(x, values=sizes + x.zero_point), y, out=d.number(2, 4))


def comparison(d: Draw) -> Value:
    """Only operands that are within 1/256 of each other show a rule."""
    span = limits_of(d.label)[1] * 2 ** d.number(-12, -6)
    x, other = d.input(span=span), d.type(span)
    assert x.values is not None
    nearest = np.rint((x.values - float(x.type.zero_point)) * x.type.scale / other.scale) + other.zero_point
    y = np.clip(nearest + d.g.stream.integers(_IMAGE, -1, 1), *limits_of(d.label))
    return d.op(x, d.g.input(other, values=y), out="bool")


def unary(d: Draw) -> Value:
    return d.op(d.input(), out=d.type(2 ** d.number(-0.5, 3), "qi16" if d.label == "qi32" else None))


def leaky_relu(d: Draw) -> Value:
    return d.op(d.input(), out=d.number(1, 4), alpha=float(d.scales(0.25)[0]))


def negative_leak(d: Draw) -> Value:
    x = d.input()
    return d.op(x, out=x.type, alpha=-round(d.number(1, 7)) / 8)


def prelu(d: Draw) -> Value:
    return d.op(d.input(), d.weights((1, 1, _CHANNELS)), out=d.number(1, 4))


def inverse_root(d: Draw) -> Value:
    return d.op(d.g.input(d.type(2), _IMAGE, (0.1, 2)), out=3)


def reduction(d: Draw) -> Value:
    """Over a count that is no power of two. Some runtimes treat the mean of an image apart."""
    x = d.input((16, 3, round(d.number(1, 3)), _CHANNELS))
    span = d.number(0.7, 2) if d.operator == "MEAN" else d.number(4, 12)
    return d.op(x, d.g.constant([1, 2]), out=span, keep_dims=d.number(0, 1) < 0.7)


def product(d: Draw) -> Value:
    return d.op(d.input((1024, 2)), d.g.constant([1]), out=4)


def normalization(d: Draw) -> Value:
    return d.op(d.input((512, 5)), out=quantized(d.label, 1 / 128, middle_of(d.label)))


def softmax(d: Draw) -> Value:
    least, greatest = limits_of(d.label)
    x = d.input((512 if d.label == "qi16" else 4096, 4), d.number(1, 6))
    if d.operator == "LOG_SOFTMAX":
        return d.op(x, out=quantized(d.label, 1 / 16, greatest))
    return d.op(x, out=quantized(d.label, *((2**-15, 0) if d.label == "qi16" else (1 / 256, least))), beta=1.0)


def sigmoid(d: Draw) -> Value:
    x = d.g.input(d.type(2 ** d.number(0, 8)), values=[np.arange(-128, 128)])
    return d.op(x, out=quantized(d.label, *((1 / 256, -128) if d.operator == "LOGISTIC" else (1 / 128, 0))))


def pooling(d: Draw) -> Value:
    size = 2 if d.operator == "AVERAGE_POOL_2D" else 1
    return d.op(d.input(), padding="VALID", stride_w=1, stride_h=1, filter_width=size, filter_height=size)


def resizing(d: Draw) -> Value:
    size = [round(d.number(5, 19)), round(d.number(5, 19))]
    return d.op(d.input((1, 6, 14, 8)), d.g.constant(size))


def nearest_pixels(d: Draw) -> Value:
    """Sizes with a common factor put some positions on the edge of a pixel."""
    sizes = 2 * d.g.stream.integers((2, 2), 5, 25)
    return d.op(d.input((1, *map(int, sizes[0]), 1)), d.g.constant(list(sizes[1])))


def quantization(d: Draw) -> Value:
    """Floats on and beside the ties."""
    out = d.type(2)
    ties = np.float32((d.g.stream.integers((503,), -100, 100) + 0.5) * out.scale)
    return d.op(d.g.input("f32", values=ties + np.spacing(ties) * d.g.stream.integers((503,), -1, 1)), out=out)


def hybrid(d: Draw) -> Value:
    """Each row spans 255 steps, and its other values are a quarter of a step from the grid."""
    steps = d.g.stream.integers((4, 32), -100, 100) + 0.25
    steps[:, :2] = -128, 127
    x = d.g.input("f32", values=steps / 64)
    return d.op(x, d.weights((16, 32)), d.g.constant(np.zeros(16), "f32"), asymmetric_quantize_inputs=True)


def svdf(d: Draw, state: str = "qi16") -> Value:
    x, features, times = d.input((16, 8)), d.weights((_CHANNELS, 8)), d.weights((_CHANNELS, 1), label=state)
    state_type = quantized(state, d.scales(6 / limits_of(state)[1]))
    bias = d.g.constant(np.zeros(_CHANNELS), quantized("qi32", state_type.scale * times.type.scale))
    memory = d.g.tensor(state_type, (16, _CHANNELS), is_variable=True)
    return d.op(x, features, times, bias, memory, out=1.5, rank=1, fused_activation_function="RELU")


def lstm(d: Draw) -> Value:
    """One step."""
    x, h = d.input((64, 8) if d.operator == "LSTM" else (64, 1, 8)), d.type(0.5)
    layer = integer_layer(d.g, x, h, h.scale, batch=64, cells=32)
    intermediates = [d.g.tensor(type, (0,)) for type in (*(quantized("qi16", 2**-12) for _ in GATES), h)]
    return add_lstm(d.g, d.operator, x, layer, d.g.tensor(h), intermediates=intermediates)
