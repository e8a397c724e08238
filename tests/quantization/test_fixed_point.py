import math

import numpy as np
import pytest

from circle_ref.quantization import fixed_point, transcendental

WORDS_16 = np.arange(-(2**15), 2**15)
WORDS_32 = np.arange(-(2**31), 2**31, 65521)


@pytest.mark.parametrize("bits", [16, 32])
def test_multiply_rounds_ties_up_and_saturates(bits):
    half, least = 2 ** (bits - 2), -(2 ** (bits - 1))
    assert fixed_point.multiply(np.array([-3, -1, 1, 3]), half, bits).tolist() == [-1, 0, 1, 2]
    assert fixed_point.multiply(np.array(least), least, bits) == -least - 1


@pytest.mark.parametrize("integer_bits", range(7))
@pytest.mark.parametrize(("words", "bits", "tolerance"), [(WORDS_16, 16, 2**-11), (WORDS_32, 32, 2**-20)])
def test_sigmoids_follow_the_real_functions(words, bits, tolerance, integer_bits):
    one = 2 ** (bits - 1)
    real = words / one * 2**integer_bits
    assert np.abs(fixed_point.tanh(words, integer_bits, bits) / one - np.tanh(real)).max() < tolerance
    assert (
        np.abs(fixed_point.logistic(words, integer_bits, bits) / one - transcendental.logistic(real)).max() < tolerance
    )


def test_functions_of_sums_hold_beyond_32_bits():
    sums = np.geomspace(2**19, 2**40, 5000).astype(np.int64)
    fraction, count = fixed_point.reciprocal(sums, 12)
    np.testing.assert_allclose(fraction * 2.0 ** (-31 - count), 2**19 / sums, rtol=1e-8)
    np.testing.assert_allclose(fixed_point.log(sums, 12, 5) / 2**26, np.log(sums / 2**19), rtol=0, atol=1e-7)
    mantissa, shift, ratio = fixed_point.inverse_sqrt(sums)
    np.testing.assert_allclose([mantissa * 2.0 ** (shift - 31), ratio], [1 / np.sqrt(sums)] * 2, rtol=2e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_erf_keeps_type_and_layout(dtype):
    x = np.array([[-6, -0.5, 0], [1e-20, 2, math.inf]], dtype).T
    result = transcendental.erf(x)
    assert result.dtype == dtype
    assert result.tolist() == [[dtype(math.erf(value)) for value in row] for row in x.tolist()]
