import json
import shutil
import stat
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from circle_ref.errors import CircleError, InvalidModelError, LimitError, MalformedFileError, UnsupportedError
from circle_ref.formats import load, to_bytes
from circle_ref.formats.nnpackage import package_goldens, write_package
from circle_ref.limits import Limits
from circle_ref.model import (
    BlockwiseQuantization,
    Buffer,
    Model,
    Operator,
    OperatorCode,
    Options,
    Quantization,
    Subgraph,
    Tensor,
)

X, Y = Tensor("x", shape=(2,)), Tensor("y", shape=(2,))
ONE_MODEL = {"models": ["0.circle"]}
CHAIN = {
    "models": ["0.circle", "1.circle"],
    "pkg-inputs": ["0:0:0"],
    "pkg-outputs": ["1:0:0"],
    "model-connect": [{"from": "0:0:0", "to": ["1:0:0"]}],
}


def with_constant(name, constant, x=X):
    """y = name(x, constant)"""
    operator = Operator(OperatorCode(name), (0, 1), (2,), Options(f"{name.title()}Options"))
    graph = Subgraph((x, Tensor("constant", shape=(1,), buffer=1), Y), (operator,), (0,), (2,))
    return Model((graph,), (Buffer(), Buffer(np.float32(constant).tobytes())))


def in_a_branch(model):
    """The same function, computed by subgraph 1 of an IF."""
    options = Options("IfOptions", then_subgraph_index=1, else_subgraph_index=1)
    operator = Operator(OperatorCode("IF"), (1, 0), (2,), options)
    main = Subgraph((X, Tensor("condition", "BOOL", (1,), len(model.buffers)), Y), (operator,), (0,), (2,))
    return Model((main, *model.subgraphs), (*model.buffers, Buffer(b"\1")))


ADD_ONE, DOUBLE = with_constant("ADD", 1), with_constant("MUL", 2)


@pytest.fixture
def package(tmp_path):
    def write(manifest, models=(ADD_ONE, DOUBLE)):
        folder = tmp_path / "package"
        (folder / "metadata").mkdir(parents=True)
        data = manifest if isinstance(manifest, bytes) else json.dumps(manifest).encode()
        (folder / "metadata/MANIFEST").write_bytes(data)
        for number, model in enumerate(models):
            (folder / f"{number}.circle").write_bytes(to_bytes(model))
        return folder

    return write


def zipped(folder, *, with_top_folder=False):
    roots = (folder.parent, folder.name) if with_top_folder else (folder, ".")
    return shutil.make_archive(folder, "zip", *roots)


def run_in_litert(model, x):
    litert = pytest.importorskip("ai_edge_litert.interpreter")
    interpreter = litert.Interpreter(
        model_content=to_bytes(model, "tflite"), experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF
    )
    interpreter.allocate_tensors()
    interpreter.set_tensor(model.subgraphs[0].inputs[0], np.float32(x))
    interpreter.invoke()
    return [interpreter.get_tensor(index).tolist() for index in model.subgraphs[0].outputs]


def test_folder_and_zips(package):
    folder = package(ONE_MODEL)
    assert load(folder) == load(zipped(folder)) == load(zipped(folder, with_top_folder=True)) == ADD_ONE
    assert load(folder).path == folder.resolve() / "0.circle"
    assert package_goldens(folder) is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_manifest_saved_on_windows(package, encoding):
    folder = package('{\r\n  "models": [".\\\\모델.circle"]\r\n}\r\n'.encode(encoding))
    (folder / "0.circle").rename(folder / "모델.circle")
    assert load(folder) == load(zipped(folder)) == ADD_ONE


def test_the_first_of_unconnected_models_is_the_default(package):
    assert load(package({"models": ["1.circle", "0.circle"]})) == DOUBLE


def test_connected_models_run_in_the_order_of_their_connections(package):
    manifest = {
        "models": ["0.circle", "1.circle", "0.circle"],
        "pkg-inputs": ["1:0:0"],
        "pkg-outputs": ["0:0:0", "1:0:0", "2:0:0"],
        "model-connect": [{"from": "1:0:0", "to": ["2:0:0"]}, {"from": "2:0:0", "to": ["0:0:0"]}],
    }
    model = load(zipped(package(manifest)))
    assert load(to_bytes(model)) == model
    assert [tensor.name for tensor in model.outputs] == ["0:y", "y", "2:y"]
    assert run_in_litert(model, [3, 5]) == [[8, 12], [6, 10], [7, 11]]


def test_each_model_keeps_its_own_subgraphs(package):
    model = load(package(CHAIN, [in_a_branch(ADD_ONE), in_a_branch(DOUBLE)]))
    assert run_in_litert(model, [3, 5]) == [[8, 12]]


def test_each_model_keeps_its_own_state_and_block_scales(package):
    blockwise = Quantization(details=BlockwiseQuantization(scales=1, zero_points=-1, block_size=2))
    operators = (
        Operator(OperatorCode("VAR_HANDLE"), options=Options("VarHandleOptions", shared_name="v")),
        Operator(OperatorCode("HASHTABLE"), options=Options("HashtableOptions", table_id=7)),
    )
    stateful = Model((Subgraph((X, Y, Tensor("w", quantization=blockwise)), operators, (0,), (1,)),))
    main = load(package(CHAIN, [stateful, stateful])).subgraphs[0]
    assert len({operator.options for operator in main.operators}) == 4
    details = main.tensors[-1].quantization.details
    assert (main.tensors[details.scales].name, details.zero_points) == ("1:y", -1)


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (b'{\n"major-version": "1"\n"models": []}', "MANIFEST: not valid JSON: .* line 3"),
        (b"", "not valid JSON"),
        (b'"\xff"', "MANIFEST: not a readable manifest"),
        pytest.param(b"[" * 100_000, "MANIFEST: not a readable manifest", id="deep"),
        ([], "must be a JSON object"),
        ({}, "at least one file"),
        ({"models": "0.circle"}, '"models" must be a list of strings'),
        ({"models": ["0.circle"] * 2000}, "over the limit"),
        ({"models": ["lost.circle"]}, "no file 'lost.circle'"),
        ({"models": ["."]}, "no file"),
        ({"models": ["metadata/MANIFEST"]}, "not a Circle or TFLite model"),
        ({"models": ["npu.tvn"]}, "NPU binary"),
        (ONE_MODEL | {"model-types": ["tvn"]}, "type 'tvn'"),
        ({"models": ["../package/0.circle"]}, "leave the package"),
        ({"models": ["..\\0.circle"]}, "leave the package"),
        ({"models": ["/0.circle"]}, "leave the package"),
        ({"models": ["C:0.circle"]}, "leave the package"),
        (ONE_MODEL | {"configs": ["../../config.cfg"]}, "leave the package"),
        (CHAIN | {"pkg-inputs": ["0:0"]}, "model:subgraph:io"),
        (CHAIN | {"pkg-inputs": ["0:1:0"]}, "only main subgraphs"),
        (CHAIN | {"pkg-inputs": ["0:0:1"]}, "input 0:0:1, which no model has"),
        (CHAIN | {"pkg-inputs": ["0:0:0", "1:0:0"]}, "input 1:0:0 twice"),
        (CHAIN | {"pkg-inputs": []}, "input 0:0:0 is in neither"),
        (CHAIN | {"pkg-outputs": ["2:0:0"]}, "output 2:0:0, which no model has"),
        (CHAIN | {"pkg-outputs": []}, "pkg-outputs"),
        (CHAIN | {"model-connect": [{"to": ["1:0:0"]}]}, "not null"),
        (CHAIN | {"model-connect": [{"from": "1:0:0", "to": ["1:0:0"]}]}, "cycle"),
    ],
)
def test_broken_manifest(package, manifest, message):
    folder = package(manifest)
    for path in (folder, zipped(folder)):
        with pytest.raises(CircleError, match=message):
            load(path)


def with_main(model, **changes):
    return replace(model, subgraphs=(replace(model.subgraphs[0], **changes),))


@pytest.mark.parametrize(
    ("second", "error", "message"),
    [
        (with_constant("ADD", 1, replace(X, type="INT8")), UnsupportedError, "FLOAT32 and INT8"),
        (with_constant("ADD", 1, replace(X, shape=(3,))), InvalidModelError, r"\[2\] and \[3\]"),
        (with_main(DOUBLE, operators=(Operator(OperatorCode("ABS"), (3,)),)), InvalidModelError, "no tensor 3"),
        (with_main(in_a_branch(DOUBLE)), InvalidModelError, "cannot call its subgraph 1"),
        (replace(DOUBLE, buffers=(Buffer(),)), InvalidModelError, "no buffer 1"),
    ],
)
def test_models_that_cannot_be_joined(package, second, error, message):
    with pytest.raises(error, match=message):
        load(package(CHAIN, [ADD_ONE, second]))


def test_connected_tensors_must_be_quantized_alike(package):
    tensors = [Tensor("x", "INT8", (2,), quantization=Quantization((scale,), (0,))) for scale in (1, 2)]
    with pytest.raises(UnsupportedError, match="scales or zero points differ"):
        load(package(CHAIN, [Model((Subgraph((tensor,), (), (0,), (0,)),)) for tensor in tensors]))


def test_a_link_may_stay_in_the_folder_but_not_leave_it(package, tmp_path):
    folder = package({"models": ["link.circle"]})
    (folder / "link.circle").symlink_to("0.circle")
    assert load(folder) == ADD_ONE
    (folder / "0.circle").rename(tmp_path / "outside.circle")
    (folder / "0.circle").symlink_to(tmp_path / "outside.circle")
    with pytest.raises(MalformedFileError, match="leaves the package"):
        load(folder)


@pytest.mark.parametrize(
    ("name", "attributes", "message"),
    [
        ("../outside", {}, "leave the package"),
        ("/outside", {}, "leave the package"),
        ("link", {"external_attr": stat.S_IFLNK << 16}, "is a link"),
        ("./package/0.circle", {}, "two entries"),
        ("other/metadata/MANIFEST", {}, "several packages"),
        ("notes", {"compress_type": zipfile.ZIP_BZIP2}, "stored or deflated"),
    ],
)
def test_refused_zip_entry(package, name, attributes, message):
    path = zipped(package(ONE_MODEL), with_top_folder=True)
    entry = zipfile.ZipInfo(name)
    for attribute, value in attributes.items():
        setattr(entry, attribute, value)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(entry, b"data")
    with pytest.raises(MalformedFileError, match=message):
        load(path)


def test_zip_expansion_is_limited(package):
    with pytest.raises(LimitError, match="zip_bytes"):
        load(zipped(package(ONE_MODEL)), limits=Limits(zip_bytes=100))


def test_a_folder_that_is_no_package(tmp_path):
    with pytest.raises(MalformedFileError, match="no file 'metadata/MANIFEST'"):
        load(tmp_path)


def test_written_package_holds_its_model_and_goldens(tmp_path):
    pytest.importorskip("h5py")
    folder = tmp_path / "new" / "package"
    write_package(folder, ADD_ONE, [np.float32([3, 5])], [np.float32([4, 6])])
    for path in (folder, zipped(folder)):
        assert load(path) == ADD_ONE
        np.testing.assert_array_equal(package_goldens(path), np.float32([[[3, 5]], [[4, 6]]]), strict=True)
    (folder / "metadata/tc/expected.h5").unlink()
    with pytest.raises(MalformedFileError, match=r"no file 'metadata/tc/expected\.h5'"):
        package_goldens(folder)
