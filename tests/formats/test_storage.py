import numpy as np
import pytest

from circle_ref.errors import InvalidModelError, LimitError, UnsupportedError
from circle_ref.model import Tensor
from circle_ref.model.storage import decode, encode
from circle_ref.model.types import dtype_of, range_of

ONE_AND_BC = np.array([2, 16, 17, 19], "<i4").tobytes() + b"\0bc"


@pytest.mark.parametrize(
    ("type_name", "values", "data"),
    [
        ("FLOAT32", [1, -2], b"\0\0\x80\x3f\0\0\0\xc0"),
        ("FLOAT16", [1, -2], b"\0\x3c\0\xc0"),
        ("BFLOAT16", [1, -2], b"\x80\x3f\0\xc0"),
        ("COMPLEX64", [1 - 2j], b"\0\0\x80\x3f\0\0\0\xc0"),
        ("INT16", [[258], [-1]], b"\2\1\xff\xff"),
        ("UINT64", 2**64 - 1, b"\xff" * 8),
        ("BOOL", [True, False], b"\1\0"),
        ("INT4", [1, -1, 7], b"\xf1\x07"),
        ("INT4", [[-8, 2, 3], [4, 5, 6]], b"\x28\x43\x65"),
        ("INT4", -3, b"\x0d"),
        ("UINT4", [1, 15, 8], b"\xf1\x08"),
        ("INT2", [0, 1, -2, -1, 1], b"\xe4\x01"),
        ("STRING", [[b"\0", b"bc"]], ONE_AND_BC),
        ("STRING", b"", np.array([1, 12, 12], "<i4").tobytes()),
    ],
)
def test_layout(type_name, values, data):
    values = np.array(values, dtype_of(type_name))
    assert encode(type_name, values) == data
    np.testing.assert_array_equal(
        decode(Tensor(type=type_name, shape=values.shape), memoryview(data)), values, strict=True
    )


@pytest.mark.parametrize("type_name", ["INT2", "INT4", "UINT4"])
def test_packed_types_hold_their_range_and_no_more(type_name):
    low, high = range_of(type_name)
    values = np.arange(low, high + 1)
    assert decode(Tensor(type=type_name, shape=values.shape), encode(type_name, values)).tolist() == values.tolist()
    for outside in (low - 1, high + 1):
        with pytest.raises(InvalidModelError, match=f"from {low} to {high}"):
            encode(type_name, np.array([outside]))


@pytest.mark.parametrize("type_name", ["FLOAT32", "INT4", "BOOL", "STRING", "GGML_Q4_0", "GGML_Q8_1"])
def test_no_elements(type_name):
    tensor = Tensor(type=type_name, shape=(0, 32))
    values = np.zeros(tensor.shape, dtype_of(type_name))
    for data in (b"", encode(type_name, values)):
        np.testing.assert_array_equal(decode(tensor, data), values, strict=True)


def test_aligned_data_is_viewed_and_unaligned_data_is_copied():
    memory = np.zeros(3, np.float32).view(np.uint8)
    tensor = Tensor(shape=(2,))
    assert np.shares_memory(decode(tensor, memory.data[4:]), memory)
    assert decode(tensor, memory.data[1:9]).flags.aligned


def test_encoding_is_row_major_and_little_endian():
    assert encode("INT16", np.array([[1, 2], [3, 4]], ">i2").T) == b"\1\0\3\0\2\0\4\0"


def test_any_other_byte_than_zero_is_true():
    assert decode(Tensor(type="BOOL", shape=(3,)), b"\0\2\xff").tobytes() == b"\0\1\1"


def test_text_is_stored_as_utf8():
    assert decode(Tensor(type="STRING", shape=(1,)), encode("STRING", np.array(["é"]))).tolist() == [b"\xc3\xa9"]


def test_no_shape_is_a_scalar_and_spare_bytes_are_ignored():
    np.testing.assert_array_equal(decode(Tensor(type="INT8"), b"\5\6"), np.int8(5), strict=True)


@pytest.mark.parametrize(("type_name", "needed"), [("FLOAT32", 128), ("INT4", 16), ("GGML_Q8_1", 36)])
def test_short_buffer(type_name, needed):
    with pytest.raises(InvalidModelError, match=f"holds {needed - 1} bytes.* need {needed}"):
        decode(Tensor(type=type_name, shape=(32,)), bytes(needed - 1))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "too short"),
        ([-1, 8], "cannot hold -1 strings"),
        ([2**31 - 1, 8], "cannot hold 2147483647 strings"),
        ([1, 12, 13], "offsets must rise"),
        ([1, 4, 12], "offsets must rise"),
        ([1, 16, 12, 0], "offsets must rise"),
        ([2, 16, 16, 16], "holds 2 strings"),
    ],
)
def test_broken_strings(words, message):
    with pytest.raises(InvalidModelError, match=message):
        decode(Tensor(type="STRING", shape=(1,)), np.array(words, "<i4").tobytes())


@pytest.mark.parametrize("tensor", [Tensor(compression_type="HUFFMAN"), Tensor(type="MXFP4"), Tensor(type="VARIANT")])
def test_constants_with_no_defined_layout(tensor):
    with pytest.raises(UnsupportedError):
        decode(tensor, bytes(4))


def test_huge_shape():
    with pytest.raises(LimitError):
        decode(Tensor(shape=(2**20, 2**20)), bytes(4))
