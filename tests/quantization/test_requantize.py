import numpy as np
import pytest

from circle_ref.quantization.requantize import Multiplier, requantize
from circle_ref.quantization.rules import RULES


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_nothing_wraps_around(rule):
    assert requantize(np.array([-1, 0, 3]), 2.0**20, rule).tolist() == [-(2**20), 0, 3 * 2**20]
    assert requantize(np.array([-1, 0, 1]), 2.0**40, rule).tolist() == [-(2**32), 0, 2**32]
    assert requantize(np.array([-(2**60), 2**60]), 2.0**-30, rule).tolist() == [-(2**30), 2**30]


def test_a_long_right_shift_leaves_nothing():
    assert not requantize(np.array([-(2**31), 2**31]), Multiplier.of(0.99).shifted(-70)).any()


def test_a_scalar_stays_one():
    assert requantize(np.array(-6), 0.25).shape == requantize(np.array(2**40), 2.0**-20).shape == ()
