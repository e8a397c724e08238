"""Nine int8 operators, written from docs/quantization.md and `circle-ref ops` alone.

This file shows that the manual is enough. So it shares no code with the interpreter, and it must never be mended by
looking at a kernel: if it disagrees with a golden, mend the manual first, and then follow the manual.
"""

import math
from dataclasses import dataclass

import numpy as np

ACTIVATIONS = {"NONE": (-np.inf, np.inf), "RELU": (0, np.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
WEIGHTS_AXIS = {"CONV_2D": 0, "DEPTHWISE_CONV_2D": 3, "FULLY_CONNECTED": 0}
WORD_MAX = 2**31 - 1


@dataclass
class Operand:
    """A tensor. `stored` is absent for an output, and where only the contract is in question."""

    type: str
    scales: tuple
    zero_points: tuple
    axis: int = 0
    is_sparse: bool = False
    stored: np.ndarray | None = None

    @property
    def scale(self):
        (only,) = self.scales
        return only

    @property
    def zero_point(self):
        return self.zero_points[0]

    @property
    def centered(self):
        return self.stored.astype(np.int64) - self.zero_point


def is_inside_contract(operator, options, inputs, output):
    data = [*inputs[: 2 if operator in ("ADD", "MUL") else 1], output]
    types = {each.type for each in data}
    if any(len(each.scales) != 1 or each.scale == 0 for each in data):
        return False
    if operator == "SOFTMAX":
        steps = {"INT8": 2**8, "INT16": 2**16}.get(output.type)
        is_prescribed = steps and abs(1 / output.scale - steps) <= 1 / 4 and output.zero_point == -steps // 2
        return bool(is_prescribed) and options.beta * inputs[0].scale > 2**-26
    if types != {"INT8"} or getattr(options, "fused_activation_function", "NONE") not in ACTIVATIONS:
        return False
    if operator in ("ADD", "MUL") and any(abs(each.zero_point) > 256 for each in inputs):
        return False
    if operator == "ADD":
        return 2 * max(inputs[0].scale, inputs[1].scale) / 2**20 < output.scale
    if operator == "AVERAGE_POOL_2D":
        return (inputs[0].scale, inputs[0].zero_point) == (output.scale, output.zero_point)
    if operator in WEIGHTS_AXIS:
        return getattr(options, "weights_format", "DEFAULT") == "DEFAULT" and are_weights_inside(operator, *inputs[1:])
    return True


def are_weights_inside(operator, weights, bias=None):
    if bias is not None and (bias.type not in ("INT32", "INT64") or any(bias.zero_points)):
        return False
    if weights.type not in ("INT8", "INT4", "INT2"):
        return False
    if len(weights.scales) == 1:
        return operator == "FULLY_CONNECTED" or weights.zero_point == 0
    return weights.axis == WEIGHTS_AXIS[operator] and not any(weights.zero_points)


def nearest(reals):
    """Ties away from zero. The result is still a float, and may be infinite."""
    fraction, whole = np.modf(np.asarray(reals, np.float64))
    return whole + np.trunc(2 * fraction)


def divide_away(values, divisor):
    return np.sign(values) * ((2 * abs(values) + divisor) // (2 * divisor))


def high_half(a, b):
    return (a * b + 2**30) >> 31


def as_multiplier(ratio):
    fraction, shift = math.frexp(ratio)
    mantissa = int(nearest(math.ldexp(fraction, 31)))
    carry = mantissa >> 31
    return (mantissa >> carry, shift + carry) if shift + carry >= -31 else (0, 0)


def round_twice(accumulators, mantissa, shift):
    """The rule `double_rounding`, in Python's integers because nothing may wrap around."""
    up, down = 2 ** np.maximum(shift, 0, dtype=object), 2 ** np.maximum(-shift, 0, dtype=object)
    return divide_away(high_half(np.atleast_1d(accumulators).astype(object) * up, mantissa), down)


def requantize(accumulators, ratios):
    """`ratios` is one number, or one for each index of the last axis."""
    mantissas, shifts = np.array([as_multiplier(each) for each in np.atleast_1d(ratios)], object).reshape(-1, 2).T
    return round_twice(accumulators, mantissas, shifts).reshape(np.shape(accumulators))


def clamped(stored, output, activation):
    limits = nearest(np.float32(ACTIVATIONS[activation]) / np.float32(output.scale)) + output.zero_point
    return np.clip(np.asarray(stored, np.float64), *np.clip(limits, -128, 127)).astype(np.int8)


def finish(centered, output, activation="NONE"):
    return clamped(centered + output.zero_point, output, activation)


def tap_indices(size, taps, stride, dilation, padding):
    """[positions, taps] of indices into the input, with `size` for padding."""
    reach = dilation * (taps - 1)
    starts = np.arange(0, size if padding == "SAME" else size - reach, stride)
    overhang = max(starts[-1] + reach + 1 - size, 0) if starts.size else 0
    indices = starts[:, None] + dilation * np.arange(taps) - overhang // 2
    return np.where((indices >= 0) & (indices < size), indices, size)


def patches(image, height, width, options):
    """[N, H, W, C] as [N, rows, columns, height, width, C], with 0 for padding."""
    dilations = getattr(options, "dilation_h_factor", 1), getattr(options, "dilation_w_factor", 1)
    rows = tap_indices(image.shape[1], height, options.stride_h, dilations[0], options.padding)
    columns = tap_indices(image.shape[2], width, options.stride_w, dilations[1], options.padding)
    padded = np.pad(image, [(0, 0), (0, 1), (0, 1), (0, 0)])
    return padded[:, rows[:, None, :, None], columns[None, :, None, :]]


def output_stage(sums, options, output, x, weights, bias, rule=requantize):
    accumulators = sums if bias is None else sums + bias.stored.reshape(-1)
    ratios = x.scale * np.array(weights.scales) / output.scale
    return finish(rule(accumulators, ratios), output, options.fused_activation_function)


def conv_2d(options, output, x, weights, bias=None):
    _, height, width, depth = weights.stored.shape
    groups = x.stored.shape[3] // depth
    seen = patches(x.centered, height, width, options)
    pairs = zip(np.split(seen, groups, axis=5), np.split(weights.centered, groups), strict=True)
    sums = np.concatenate([np.tensordot(part, bank, [(3, 4, 5), (1, 2, 3)]) for part, bank in pairs], axis=3)
    return output_stage(sums, options, output, x, weights, bias)


def depthwise_conv_2d(options, output, x, weights, bias=None):
    _, height, width, filters = weights.stored.shape
    seen = patches(np.repeat(x.centered, filters // x.stored.shape[3], axis=3), height, width, options)
    return output_stage(np.einsum("nhwijo,ijo->nhwo", seen, weights.centered[0]), options, output, x, weights, bias)


def fully_connected(options, output, x, weights, bias=None):
    units, depth = weights.stored.shape
    rows = x.stored.size // depth if depth else math.prod(x.stored.shape[:-1])
    sums = x.centered.reshape(rows, depth) @ weights.centered.T
    if options.keep_num_dims:
        sums = sums.reshape(*x.stored.shape[:-1], units)
    rule = requantize if weights.is_sparse else lambda accumulators, ratios: nearest(accumulators * ratios)
    return output_stage(sums, options, output, x, weights, bias, rule)


def add(options, output, x, y):
    twice = 2 * max(x.scale, y.scale)
    total = sum(requantize(each.centered * 2**20, each.scale / twice) for each in (x, y))
    return finish(requantize(total, twice / 2**20 / output.scale), output, options.fused_activation_function)


def mul(options, output, x, y):
    product = requantize(x.centered * y.centered, x.scale * y.scale / output.scale)
    return finish(product, output, options.fused_activation_function)


def mean(options, output, x, axes):
    over = tuple({int(axis) % x.stored.ndim for axis in axes.stored.flat})
    count = math.prod(x.stored.shape[axis] for axis in over)
    sums = x.centered.sum(over, keepdims=options.keep_dims)
    if sums.size == 0:
        return sums.astype(np.int8)
    mantissa, shift = as_multiplier(x.scale / output.scale)
    k = math.floor(math.log2(count))
    in_fixed_point = round_twice(sums, mantissa * 2**k // count, shift - k).reshape(sums.shape)
    in_floats = nearest(sums * (x.scale / output.scale / count))
    return finish(np.where(np.maximum(abs(sums), abs(in_floats)) < 2**31, in_fixed_point, in_floats), output)


def average_pool_2d(options, output, x):
    def window_sums(image):
        return patches(image, options.filter_height, options.filter_width, options).sum((3, 4))

    stored = x.stored.astype(np.int64)
    means = divide_away(window_sums(stored), window_sums(np.ones_like(stored[:1, :, :, :1])))
    return clamped(means, output, options.fused_activation_function)


def word(real, fraction_bits=31):
    return round(real * 2**fraction_bits)


def exp_of_minus(magnitudes):
    """From Q5.26 to Q0.31."""
    quarters, rest = np.divmod(magnitudes - 1, 2**24)
    h = word(1 / 8) - 32 * (rest + 1)
    h2 = high_half(h, h)
    h3, h4 = high_half(h2, h), high_half(h2, h2)
    series = h + divide_away(h2 + high_half(h3 + divide_away(h4, 4), word(1 / 3)), 2)
    center = word(math.exp(-1 / 8))
    result = np.minimum(center + high_half(series, center), WORD_MAX)
    for bit in range(7):
        result = np.where(quarters & 2**bit, high_half(result, word(math.exp(-(2**bit) / 4))), result)
    return np.where(magnitudes == 0, WORD_MAX, result)


def reciprocal(totals):
    """1 / total, for totals in Q12.19, as a fraction in Q0.31 and a further right shift."""
    lengths = np.frexp(totals)[1].astype(np.int64)
    half = divide_away((totals << 32 - lengths) - 2**31 + WORD_MAX, 2)
    guess = word(48 / 17, 29) + high_half(half, word(-32 / 17, 29))
    for _ in range(3):
        guess = guess + 4 * high_half(guess, 2**29 - high_half(half, guess))
    return np.minimum(2 * guess, WORD_MAX), lengths - 20


def softmax(options, output, x):
    dtype = np.dtype(output.type.lower())
    bits = 8 * dtype.itemsize
    mantissa, shift = as_multiplier(min(options.beta * x.scale * 2**26, WORD_MAX))
    distances = np.arange(256)
    distances = distances[distances <= math.ldexp(31, 26 - shift)]
    table = np.zeros(256, np.int64)
    table[distances] = exp_of_minus(-round_twice(-distances, mantissa, shift).astype(np.int64))
    stored = x.stored.astype(np.int64)
    powers = table[stored.max(-1, keepdims=True, initial=-128) - stored]
    fractions, shifts = reciprocal(divide_away(powers, 2**12).sum(-1, keepdims=True))
    shares = divide_away(high_half(powers, fractions), 2 ** (shifts + 31 - bits))
    return (np.minimum(shares, 2**bits - 1) + output.zero_point).astype(dtype)


def logistic(_options, output, x):
    one = np.float32(1)
    reals = np.float32(x.scale) * x.centered.astype(np.float32)
    with np.errstate(over="ignore"):
        powers = np.exp(-reals.astype(np.float64)).astype(np.float32)
    return finish(nearest(one / (one + powers) * (one / np.float32(output.scale))), output)


KERNELS = {
    kernel.__name__.upper(): kernel
    for kernel in (conv_2d, depthwise_conv_2d, fully_connected, add, mul, mean, average_pool_2d, softmax, logistic)
}
