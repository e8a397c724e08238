"""The folded rescaling rules, against the same rules spelled out on Python's integers."""

import numpy as np
import pytest

from circle_ref.quantization.requantize import Multiplier, rescale, rescale_wide
from circle_ref.seeded import Stream

FRACTIONS = [2**30, 2**31 - 1, 1583594044, -1234567891, 0]


def rounded_twice(value, fraction, exponent):
    product = ((value << max(exponent, 0)) * fraction + 2**30) >> 31
    divisor = 2 ** max(-exponent, 0)
    magnitude = min((abs(product) + divisor // 2) // divisor, 2**32)
    return magnitude if product >= 0 else -magnitude


def values_up_to(bits):
    stream = Stream(f"rescaling {bits}")
    spread = stream.integers((60,), -(2**bits), 2**bits) >> stream.integers((60,), 0, bits)
    return np.array([*range(-20, 21), *spread, 2**bits, -(2**bits)])


@pytest.mark.parametrize("bits", [31, 32, 60])
@pytest.mark.parametrize("fraction", FRACTIONS)
def test_rescale(fraction, bits):
    values = values_up_to(bits)
    for exponent in range(-32, 32):
        got = rescale(values, Multiplier(np.int64(fraction), np.int64(exponent)))
        assert got.tolist() == [rounded_twice(value, fraction, exponent) for value in values.tolist()], exponent


@pytest.mark.parametrize("bits", [47, 48, 60])
def test_rescale_wide(bits):
    values = values_up_to(bits)
    for exponent in range(-31, 15):
        got = rescale_wide(values, Multiplier(np.int64(2**31 - 1), np.int64(exponent)))
        exact = [(value * 32767 + 2 ** (14 - exponent)) >> (15 - exponent) for value in values.tolist()]
        assert got.tolist() == [min(max(each, -(2**62)), 2**62) for each in exact], exponent


def test_extreme_ratios():
    assert rescale_wide(np.array([-1, 0, 3]), 2.0**20).tolist() == [-(2**20), 0, 3 * 2**20]
    assert rescale(np.array([-4, 0, 4]), 2.0**40).tolist() == [-(2**32), 0, 2**32]
    assert not rescale(values_up_to(31), Multiplier(np.int64(2**31 - 1), np.int64(-50))).any()


def test_a_scalar_stays_one():
    assert rescale(np.array(-6), 0.25).shape == rescale(np.array(2**40), 2.0**-20).shape == ()
