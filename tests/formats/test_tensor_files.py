import io
import sys
import zipfile

import numpy as np
import pytest

from circle_ref.errors import InvalidInputError, LimitError, MalformedFileError, UnsupportedError
from circle_ref.formats.tensor_files import read_raw, read_samples, write_npz, write_raw, write_samples
from circle_ref.limits import Limits, limited_by
from circle_ref.model import Tensor
from circle_ref.model.types import dtype_of

pytestmark = pytest.mark.usefixtures("empty_folder")

X = Tensor("x", "FLOAT32", (2, 3))
X_VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)
TEXT = Tensor("text", "STRING", (3,))


@pytest.fixture
def h5py():
    return pytest.importorskip("h5py")


@pytest.fixture(params=["data", "data.", "data.npy", "data.npz", "data.h5"])
def name(request):
    if request.param.endswith(".h5"):
        request.getfixturevalue("h5py")
    return request.param


def read_one(path, tensor=X):
    ((values,),) = read_samples([path], [tensor])
    return values


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("shape", [(), (1,), (2, 3), (0, 2)])
@pytest.mark.parametrize("type_name", ["FLOAT32", "FLOAT16", "BFLOAT16", "COMPLEX64", "INT4", "UINT64", "BOOL"])
def test_round_trip(name, type_name, shape):
    tensor = Tensor("t\0é", type_name, shape)
    values = np.arange(np.prod(shape)).reshape(shape[::-1]).astype(dtype_of(type_name)).T
    write_samples(name, [[values]], [tensor], "input")
    assert_same(read_one(name, tensor), values)


def test_the_same_values_give_the_same_bytes(name, tmp_path):
    def written(values):
        write_samples(name, [[values]], [X])
        return {path: path.read_bytes() for path in tmp_path.iterdir()}

    assert written(X_VALUES) == written(np.asfortranarray(X_VALUES))


def test_strings(name):
    values = np.array([b"", b"a\0b", b"\xff"], object)
    if name in ("data", "data."):
        with pytest.raises(UnsupportedError, match="raw files cannot hold strings"):
            write_samples(name, [[values]], [TEXT])
        return
    write_samples(name, [[values]], [TEXT], "input")
    with pytest.raises(UnsupportedError, match="ends in a NUL"):
        write_samples(name, [[np.array([b"a\0"], object)]], [TEXT], "input")
    assert_same(read_one(name, TEXT), values)


def test_missing_file(name):
    with pytest.raises(InvalidInputError, match="data"):
        read_one(name)


@pytest.mark.parametrize("name", ["data.npy", "data.npz", "data.h5"], indirect=True)
def test_truncated_file(name, tmp_path):
    write_samples(name, [[X_VALUES]], [X], "input")
    data = (tmp_path / name).read_bytes()
    for size in (0, 7, len(data) // 2, len(data) - 1):
        (tmp_path / name).write_bytes(data[:size])
        with pytest.raises(MalformedFileError, match=name):
            read_one(name)


def test_a_file_for_each_tensor():
    np.save("a.npy", np.asfortranarray(X_VALUES).astype(">f4"))
    (X_VALUES + 1).tofile("b.bin")
    np.save("c.npy", np.array(["é", "", "z"]))
    ((a, b, c),) = read_samples(["a.npy", "b.bin", "c.npy"], [X, X, TEXT])
    assert_same(a, X_VALUES)
    assert_same(b, X_VALUES + 1)
    assert c.tolist() == ["é".encode(), b"", b"z"]
    with pytest.raises(InvalidInputError, match="number of files is 1, but the model has 2 input"):
        list(read_samples(["a.npy"], [X, X]))


def test_formats_that_cannot_hold_it_all():
    with pytest.raises(InvalidInputError, match="cannot hold 2 samples"):
        write_samples("out.npz", [[X_VALUES]] * 2, [X])
    with pytest.raises(InvalidInputError, match="cannot hold 2 outputs"):
        write_samples("out.npy", [[X_VALUES] * 2], [X, X])


def test_raw_files_are_those_of_luci_eval_driver(tmp_path):
    write_raw("m.output", [X_VALUES, np.array(True)])
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "m.output0": X_VALUES.tobytes(),
        "m.output0.shape": b"2,3",
        "m.output1": b"\1",
        "m.output1.shape": b"1",
    }


def test_a_prefix_finds_either_naming_but_not_both():
    X_VALUES.tofile("in.0")
    assert_same(read_one("in"), X_VALUES)
    X_VALUES.tofile("in0")
    with pytest.raises(InvalidInputError, match=r"both in0 and in\.0 exist"):
        read_one("in")


@pytest.mark.parametrize("text", [b"3,2", b"3, 2\n", b"\xef\xbb\xbf3,2\r\n"])
def test_shape_file(text, tmp_path):
    X_VALUES.tofile("in0")
    (tmp_path / "in0.shape").write_bytes(text)
    assert_same(read_one("in"), X_VALUES.reshape(3, 2))


@pytest.mark.parametrize("text", [b"3x2", b"-1,2", b"3,,2", b"3 2", b"\xff"])
def test_broken_shape_file(text, tmp_path):
    X_VALUES.tofile("in0")
    (tmp_path / "in0.shape").write_bytes(text)
    with pytest.raises(MalformedFileError, match=r"in0\.shape"):
        read_one("in")


@pytest.mark.parametrize("size", [0, 23, 48])
def test_raw_file_of_the_wrong_size(size, tmp_path):
    (tmp_path / "in0").write_bytes(bytes(size))
    with pytest.raises(InvalidInputError, match=rf"in0: it holds {size} bytes, .*'x' of shape \[2, 3\] needs 24"):
        read_raw("in", [X])


def test_a_failed_write_leaves_every_raw_file_as_it_was(tmp_path):
    (tmp_path / "out0").write_bytes(b"old")
    (tmp_path / "out1").symlink_to(tmp_path / "no such folder" / "file")
    with pytest.raises(InvalidInputError, match="cannot write out1"):
        write_raw("out", [X_VALUES, X_VALUES])
    assert (tmp_path / "out0").read_bytes() == b"old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out0", "out1"]


def test_numpy_reads_our_npz():
    write_npz("io.npz", input=[X_VALUES], output=[X_VALUES + 1])
    with np.load("io.npz") as arrays:
        assert arrays.files == ["input0", "output0"]
        assert_same(arrays["output0"], X_VALUES + 1)
        assert {entry.date_time for entry in arrays.zip.infolist()} == {(1980, 1, 1, 0, 0, 0)}


def test_npz_ignores_other_arrays_but_not_other_inputs():
    np.savez_compressed("io.npz", input0=X_VALUES, output0=1, input_notes=np.array([{}]))
    assert_same(read_one("io.npz"), X_VALUES)
    for arrays in ({"arr_0": 1}, {"input0": 1, "input1": 2}):
        np.savez("io.npz", **arrays)
        with pytest.raises(InvalidInputError, match=r"needs the arrays \['input0'\], but the file holds"):
            read_one("io.npz")


def test_pickles_are_refused():
    np.save("x.npy", np.array([b"a"], object))
    with pytest.raises(MalformedFileError, match="pickled"):
        read_one("x.npy", TEXT)


@pytest.mark.parametrize(
    ("descr", "shape", "error"),
    [
        ("<f4", (2**40,), LimitError),
        ("|S1000000", (2**20,), LimitError),
        ("<f4", (2**30,), MalformedFileError),
        ("<f4", (-1,), MalformedFileError),
        ("|S0", (2**30,), InvalidInputError),
        ("|V2", (0,), InvalidInputError),
    ],
)
def test_npy_header_is_judged_first(descr, shape, error, tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": descr, "fortran_order": False, "shape": shape})
    (tmp_path / "x.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile("x.npz", "w") as archive:
        archive.write("x.npy", "input0.npy")
    for path in ("x.npy", "x.npz"):
        with pytest.raises(error):
            read_one(path)


def test_npz_expansion_is_limited():
    np.savez_compressed("x.npz", input0=np.zeros(10_000))
    with limited_by(Limits(zip_bytes=10_000)), pytest.raises(LimitError, match="zip_bytes"):
        read_one("x.npz")


def test_one_sample_is_written_as_onert_does(h5py):
    write_samples("out.h5", [[X_VALUES, np.array([True])]], [X, Tensor("flag", "BOOL", (1,))])
    with h5py.File("out.h5") as file:
        assert (file["value/0"].dtype, file["value/1"].dtype) == (">f4", "u1")
        assert dict(file["name"].attrs) == {"0": "x", "1": "flag"}


def test_many_samples_keep_their_numeric_order(h5py):
    tensors = [X, Tensor("flag", "BOOL", ())]
    write_samples("many.h5", [[X_VALUES + n, np.array(n == 10)] for n in range(12)], tensors)
    with h5py.File("many.h5") as file:
        assert_same(file["value/10/1"][...], np.array(True))
    samples = list(read_samples(["many.h5"], tensors))
    assert [(x[0, 0], flag) for x, flag in samples] == [(n, n == 10) for n in range(12)]


def test_raw_data(h5py):
    with h5py.File("raw.h5", "w") as file:
        file["value/0/0"] = bytearray(X_VALUES.tobytes())
        file["value/1/0"] = bytearray(5)
        file["value"].attrs["rawData"] = "1"
    samples = read_samples(["raw.h5"], [X])
    assert_same(next(samples)[0], X_VALUES)
    with pytest.raises(InvalidInputError, match=r"raw\.h5, /value/1/0: it holds 5 bytes, .* needs 24"):
        next(samples)


def test_hdf5_as_users_write_it(h5py):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("value/0", data=X_VALUES.astype(">f4"), compression="gzip", chunks=(1, 2))
        file["value/1"] = np.array(["é".encode(), b"", b"z"])
    ((x, text),) = read_samples(["in.h5"], [X, TEXT])
    assert_same(x, X_VALUES)
    assert text.tolist() == ["é".encode(), b"", b"z"]
    with pytest.raises(InvalidInputError, match="datasets in /value is 2, but the model has 1"):
        read_one("in.h5")


@pytest.mark.parametrize(
    ("fill", "message"),
    [
        (lambda _, file: file.update({"other": 1}), "no /value"),
        (lambda _, file: file.update({"value": 1}), "/value is not a group"),
        (lambda _, file: file.update({"value/0/0": 1, "value/2/0": 1}), "no /value/1"),
        (lambda h5py, file: file.update({"value/0": h5py.ExternalLink("other.h5", "/x")}), "is a link"),
        (lambda h5py, file: file.update({"value": h5py.SoftLink("/other")}), "is a link"),
        (lambda h5py, file: file.update({"value/0": h5py.Empty("f4")}), "no shape"),
        (lambda _, file: file.update({"value/0": ["text"]}), "variable-length"),
        (lambda _, file: file.create_dataset("value/0", (6,), "f4", external="other.bin"), "stored elsewhere"),
        (lambda h5py, file: file.create_virtual_dataset("value/0", h5py.VirtualLayout((6,), "f4")), "elsewhere"),
        (lambda _, file: file.create_dataset("value/0", (2**30,), "f4", chunks=True), "not all were written"),
        (lambda _, file: file.create_dataset("value/0", (2**40,), "f4", chunks=True), "over the limit"),
    ],
)
def test_refused_hdf5(h5py, fill, message):
    with h5py.File("in.h5", "w") as file:
        fill(h5py, file)
    with pytest.raises((MalformedFileError, UnsupportedError), match=message):
        list(read_samples(["in.h5"], [X]))


def test_without_h5py(monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(UnsupportedError, match="pip install h5py"):
        write_samples("out.h5", [[X_VALUES]], [X])
