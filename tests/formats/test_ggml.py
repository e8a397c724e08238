import numpy as np
import pytest

from circle_ref.errors import InvalidModelError
from circle_ref.model.storage import ggml

# The gguf package has no Q8_1 codec, so that type is checked against Q8_0.
IN_GGUF = ["Q4_0", "Q4_1", "Q8_0"]


def weights():
    random = np.random.default_rng(0)
    values = (random.normal(size=(40, 64)) * 10.0 ** random.integers(-6, 4, (40, 1))).astype(np.float32)
    values[0] = 0
    values[1] = 3
    values[2] = np.tile([127, *np.arange(-15, 16) + 0.5], 2)  # ties at 8 bits
    values[3] = np.tile(np.arange(-16, 16) / 2, 2)  # ties at 4 bits
    return values


@pytest.mark.parametrize("name", IN_GGUF)
def test_quantizing_equals_gguf(name):
    gguf = pytest.importorskip("gguf")
    expected = gguf.quantize(weights(), gguf.GGMLQuantizationType[name])
    assert ggml.quantize(f"GGML_{name}", weights()) == expected.tobytes()


@pytest.mark.parametrize("name", IN_GGUF)
def test_dequantizing_any_bytes_equals_gguf(name):
    gguf = pytest.importorskip("gguf")
    shape = (200, 64)
    data = np.random.default_rng(1).integers(0, 256, (200, ggml.byte_count(f"GGML_{name}", (64,))), np.uint8)
    with np.errstate(invalid="ignore"):
        expected = gguf.dequantize(data, gguf.GGMLQuantizationType[name])
    np.testing.assert_array_equal(ggml.dequantize(f"GGML_{name}", data.tobytes(), shape), expected, strict=True)


def test_q8_1_is_q8_0_with_a_sum_after_the_scale():
    values = np.array([254, -100, 6, *[0] * 29], np.float32)
    plain, with_sum = ggml.quantize("GGML_Q8_0", values), ggml.quantize("GGML_Q8_1", values)
    assert with_sum == plain[:2] + np.array(160, "<f2").tobytes() + plain[2:]
    np.testing.assert_array_equal(ggml.dequantize("GGML_Q8_1", with_sum, (32,)), values, strict=True)


@pytest.mark.parametrize("shape", [(), (32, 16)])
def test_rows_must_be_whole_blocks(shape):
    with pytest.raises(InvalidModelError, match="multiple of 32"):
        ggml.byte_count("GGML_Q4_0", shape)


@pytest.mark.parametrize("type_name", ggml.LAYOUTS)
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_values_that_no_block_can_hold(type_name, value):
    with pytest.raises(InvalidModelError, match="must be finite"):
        ggml.quantize(type_name, np.array([0] * 31 + [value]))
