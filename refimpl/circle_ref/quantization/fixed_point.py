"""Functions on fixed-point numbers, with the roundings of gemmlowp, on which TFLite's integer kernels are built.

Numbers are int64 arrays of raw words of 16 or 32 `bits`. In the format Qm.n, which has a sign, m integer bits and n
fraction bits, a word w stands for `w / 2**n`. Qm is short for it. In Q0 the greatest word stands in for 1.
"""

import math

import numpy as np

from circle_ref.fast import single_rows
from circle_ref.fast.twins import quicker
from circle_ref.model.types import Array
from circle_ref.quantization.requantize import Multiplier
from circle_ref.quantization.rounding import shift_rounding


def saturate(words: Array, bits: int = 32) -> Array:
    return np.minimum(np.maximum(words, -(2 ** (bits - 1))), 2 ** (bits - 1) - 1)


def multiply(a: Array, b: Array | int, bits: int = 32) -> Array:
    """The rounding doubling high multiply: Qm times Qn as Q(m + n), with ties up. -1 times -1 saturates."""
    return np.minimum((a * b + 2 ** (bits - 2)) >> (bits - 1), 2 ** (bits - 1) - 1)


def shift_left(words: Array, count: Array | int, bits: int = 32) -> Array:
    """Multiplication by 2**count, which saturates."""
    return saturate(words << np.minimum(count, bits - 1), bits)


def shift(words: Array, count: Array) -> Array:
    """Multiplication by 2**count, for a count of either sign. Bits that leave on the right are dropped."""
    return (words << np.maximum(count, 0)) >> np.maximum(-count, 0)


def bit_length(values: Array) -> Array:
    """The number of binary digits of each non-negative integer below 2**53."""
    return np.frexp(values)[1].astype(np.int64)


def _word(value: float, integer_bits: int = 0, bits: int = 32) -> int:
    return min(round(value * 2 ** (bits - 1 - integer_bits)), 2 ** (bits - 1) - 1)


def exp_of_negative(x: Array, integer_bits: int, bits: int = 32) -> Array:
    """exp(x) in Q0, for x <= 0.

    x is split into a part in [-1/4, 0) and a whole number of quarters, each bit of which is a constant factor.
    """
    quarter = _word(1 / 4, integer_bits, bits)
    part = x % quarter - quarter
    quarters = (part - x) // quarter
    result = _exp_of_last_quarter(part << integer_bits, bits)
    for bit in range(integer_bits + 2):
        factor = _word(math.exp(-(2**bit) / 4), 0, bits)
        result = np.where((quarters >> bit) & 1, multiply(result, factor, bits), result)
    return np.where(x == 0, _word(1, 0, bits), result)


def _exp_of_last_quarter(x: Array, bits: int) -> Array:
    """The Taylor polynomial of degree 4 around -1/8, from Q0 to Q0."""
    at_center = _word(math.exp(-1 / 8), 0, bits)
    h = x + _word(1 / 8, 0, bits)
    square = multiply(h, h, bits)
    cube_and_up = multiply(square, h, bits) + shift_rounding(multiply(square, square, bits), 2)
    square_and_up = square + multiply(cube_and_up, _word(1 / 3, 0, bits), bits)
    return saturate(at_center + multiply(h + shift_rounding(square_and_up, 1), at_center, bits), bits)


def _two_over_one_plus(x: Array, bits: int) -> Array:
    """2 / (1 + x) in Q2, for x in Q0 from 0 to 1: three Newton steps from the best straight line."""
    divisor = shift_rounding(x + _word(1, 0, bits), 1)
    estimate = _word(48 / 17, 2, bits) + multiply(divisor, _word(-32 / 17, 2, bits), bits)
    for _ in range(3):
        error = _word(1, 2, bits) - multiply(divisor, estimate, bits)
        estimate = estimate + (multiply(estimate, error, bits) << 2)
    return estimate


def one_over_one_plus(x: Array, bits: int = 32) -> Array:
    """1 / (1 + x) from Q0 to Q0, for x from 0 to 1."""
    return shift_left(_two_over_one_plus(x, bits), 1, bits)


@quicker(single_rows.reciprocal)
def reciprocal(x: Array, integer_bits: int) -> tuple[Array, Array]:
    """A Q0 fraction and a count such that 1 / x is `fraction / 2**count`, for x > 0 in the format of 32 bits."""
    length = bit_length(x)
    after_leading_one = shift(x, 32 - length) - 2**31
    return one_over_one_plus(after_leading_one), length + integer_bits - 32


def logistic(x: Array, integer_bits: int, bits: int = 32) -> Array:
    """1 / (1 + exp(-x)) in Q0."""
    upper_half = one_over_one_plus(exp_of_negative(-np.abs(x), integer_bits, bits), bits)
    return np.select([x > 0, x < 0], [upper_half, _word(1, 0, bits) - upper_half], _word(1 / 2, 0, bits))


def tanh(x: Array, integer_bits: int, bits: int = 32) -> Array:
    """tanh(x) in Q0, as 2 / (1 + exp(-2x)) - 1."""
    exp = exp_of_negative(-np.abs(x), integer_bits + 1, bits)
    return np.sign(x) * shift_left(_two_over_one_plus(exp, bits) - _word(1, 2, bits), 2, bits)


def inverse_sqrt(values: Array) -> Multiplier:
    """1 / sqrt(n) for integers n, as a multiplier for `requantize`. Both 0 and 1 give nearly 1.

    n is brought to 28 or 29 bits by a power of 4, and five Newton steps start from 1.
    """
    pairs = (29 - bit_length(values)) // 2
    normalized = shift(values, 2 * pairs)
    half = shift_rounding(normalized >> 1, 1)
    root = np.full_like(half, _word(1, 3))
    for _ in range(5):
        cube = shift_left(multiply(multiply(root, root), root), 6)
        root = shift_left(multiply(root, _word(3 / 2, 3)) - multiply(half, cube), 3)
    mantissa = multiply(root, _word(math.sqrt(1 / 2))) << np.maximum(pairs - 11, 0)
    is_small = values <= 1
    right_shift = np.where(is_small, 0, np.maximum(11 - pairs, 0))
    return Multiplier(np.where(is_small, _word(1), mantissa), -right_shift, np.maximum(values, 1) ** -0.5)


def log(x: Array, integer_bits: int, result_integer_bits: int) -> Array:
    """ln(x) for x >= 1, in the format of 32 bits; x itself may overflow them.

    x is `r * 2**power` with r from sqrt(1/2) to 1 and the power a multiple of 1/2. A rational function gives
    the logarithm of r around the middle of that range, 2**(-1/4).
    """
    sum_bits = result_integer_bits + 1
    sqrt_half, middle, fourth_root = _word(2**-0.5), _word(2**-0.25), 2**0.25
    excess = np.maximum(bit_length(x) - 31, 0)
    x = x >> excess
    whole_headroom, half_headroom = 31 - bit_length(x), 31 - bit_length(multiply(x, sqrt_half))
    r = np.minimum(shift_left(multiply(x << whole_headroom, sqrt_half), 1), shift_left(x, half_headroom))
    quarters = 4 * (integer_bits + excess) - np.minimum(4 * whole_headroom + 3, 4 * half_headroom + 1)
    whole_log = multiply(quarters * _word(1 / 4, sum_bits), _word(math.log(2)))

    mean, offset = shift_rounding(r + middle, 1), 2 * (r - middle)
    square = multiply(offset, offset)
    numerator = multiply(offset, r) + multiply(multiply(offset, square), _word(11 / 240 * fourth_root))
    factor = _word(2 / fourth_root - fourth_root) + offset + multiply(square, _word(fourth_root / 20))
    denominator_less_one = multiply(mean, factor) + multiply(offset, _word(fourth_root / 4))
    rest = multiply(shift_rounding(numerator, sum_bits), one_over_one_plus(denominator_less_one))
    return shift_left(whole_log + rest, 1)
