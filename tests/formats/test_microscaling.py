import ml_dtypes
import numpy as np
import pytest

from circle_ref.errors import InvalidModelError
from circle_ref.model.storage.microscaling import round_to_grid

FP4_TIES = [0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5, 7]


@pytest.mark.parametrize("scale", [1, -1, 2.0**-40, -(2.0**100)])
@pytest.mark.parametrize(
    ("type_name", "values", "expected"),
    [
        ("MXFP4", FP4_TIES, [0.5, 1, 1.5, 2, 3, 4, 6, 6]),
        ("MXINT8", [0.5, 1.5, 2.5, 127.9], [1, 2, 3, 127]),
    ],
)
def test_ties_and_saturation(type_name, values, expected, scale):
    rounded = round_to_grid(np.float32(values) * scale, type_name, 0)
    np.testing.assert_array_equal(rounded, np.float32(expected) * scale, strict=True)


def test_fp4_elements_equal_ml_dtypes_off_the_ties():
    values = np.stack([np.arange(-383, 384, 2) / 64, np.full(384, 6)], axis=1)
    expected = values.astype(ml_dtypes.float4_e2m1fn).astype(np.float32)
    np.testing.assert_array_equal(round_to_grid(values, "MXFP4", -1), expected)


def test_each_block_along_the_axis_has_its_own_scale():
    values = np.ones((35, 2), np.float32)
    values[31, 0] = 64
    expected = values.copy()
    expected[:31, 0] = 0
    np.testing.assert_array_equal(round_to_grid(values, "MXFP4", 0), expected)
    np.testing.assert_array_equal(round_to_grid(values.T, "MXFP4", -1), expected.T)


def test_the_scale_stops_at_two_to_the_minus_127():
    assert round_to_grid(np.float32([2.0**-128, 2.0**-130]), "MXFP4", 0).tolist() == [2.0**-128, 0]


@pytest.mark.parametrize("special", [np.inf, np.nan])
def test_a_value_that_is_not_finite_spoils_only_its_block(special):
    rounded = round_to_grid(np.float32([[special, 1], [0, 0], [2, 1]]), "MXINT8", 1)
    np.testing.assert_array_equal(rounded, [[np.nan, np.nan], [0, 0], [2, 1]])


@pytest.mark.parametrize("axis", [0, 1])
def test_no_elements(axis):
    assert round_to_grid(np.zeros((0, 3)), "MXFP4", axis).shape == (0, 3)


def test_axis_out_of_range():
    with pytest.raises(InvalidModelError, match="axis 1 is out of range"):
        round_to_grid(np.zeros(3), "MXFP4", 1)
