import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import circle_ref
from circle_ref import Builder, Interpreter, InvalidInputError, InvalidModelError, LimitError, Limits, affine
from circle_ref.model import OperatorCode

X, Y = np.float32([[1, 2, 3], [4, 5, 6]]), np.float32([10, 20, 30])


def difference_squared(shape=(2, 3), names=("x", "y")):
    b = Builder()
    x, y = b.input("FLOAT32", shape, name=names[0]), b.input("FLOAT32", (3,), name=names[1])
    difference, square = b.tensor("FLOAT32", name="difference"), b.tensor("FLOAT32", name="square")
    b.operator("SUB", [x, y], [difference])
    b.operator("MUL", [difference, difference], [square])
    b.outputs = [square]
    b.signature("swapped", {"second": y, "first": x}, {"inner": difference, "outer": square})
    return b.build()


def running_sum():
    """Adds table[index] to a resource variable after adding 1 to it, so that a bad index fails half way."""
    b = Builder()
    start = b.subgraph()
    handle = start.tensor("RESOURCE", ())
    start.operator("VAR_HANDLE", [], [handle], {"shared_name": "sum"})
    start.operator("ASSIGN_VARIABLE", [handle, start.constant(np.int32(0))], [])
    index, handle = b.input("INT32", ()), b.tensor("RESOURCE", ())
    old, new, picked = (b.tensor("INT32", ()) for _ in range(3))
    b.operator("CALL_ONCE", [], [], {"init_subgraph_index": start.index})
    b.operator("VAR_HANDLE", [], [handle], {"shared_name": "sum"})
    b.operator("READ_VARIABLE", [handle], [old])
    b.operator("ADD", [old, b.constant(np.int32(1))], [new])
    b.operator("ASSIGN_VARIABLE", [handle, new], [])
    b.operator("GATHER", [b.constant(np.int32([7, 8])), index], [picked])
    b.outputs = [new, picked]
    return b.build()


def counting_to(limit):
    b = Builder()
    cond, body = b.subgraph(), b.subgraph()
    cond.outputs = [cond.tensor("BOOL", ())]
    cond.operator("LESS", [cond.input("INT32", ()), cond.constant(np.int32(limit))], cond.outputs)
    body.outputs = [body.tensor("INT32", ())]
    body.operator("ADD", [body.input("INT32", ()), body.constant(np.int32(1))], body.outputs)
    b.outputs = [b.tensor("INT32", ())]
    b.operator("WHILE", [b.constant(np.int32(0))], b.outputs, {"cond_subgraph_index": 1, "body_subgraph_index": 2})
    return b.build()


@pytest.mark.parametrize(
    "inputs",
    [[X, Y], (X, Y), {"y": Y, "x": X}, [np.asfortranarray(X), np.repeat(Y, 2)[::2]], [X.astype(">f4"), Y]],
    ids=["list", "tuple", "names", "strided", "big-endian"],
)
def test_inputs_bind_by_position_or_name(inputs):
    (square,) = circle_ref.run(difference_squared(), inputs)
    assert square.dtype == np.float32
    assert square.tolist() == ((X - Y) ** 2).tolist()


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ([X], r"takes 2 inputs \('x', 'y'\), but got 1"),
        (X, "but got 1"),
        ({"x": X, "z": Y}, "but got 'x', 'z'"),
        ([X.astype(np.float64), Y], r"input 0 \('x'\) must be float32, not float64"),
        ([X.tolist(), Y], "must be float32, not float64"),
        ([X.T, Y], r"must have shape \[2, 3\], not \[3, 2\]"),
        ([X, Y[None]], r"must have shape \[3\], not \[1, 3\]"),
    ],
)
def test_wrong_inputs_say_what_was_expected(inputs, expected):
    with pytest.raises(InvalidInputError, match=expected):
        circle_ref.run(difference_squared(), inputs)


def test_repeated_names_bind_only_by_position():
    with pytest.raises(InvalidInputError, match="by position"):
        circle_ref.run(difference_squared(names=("x", "x")), {"x": X})


def test_dynamic_sizes_come_from_the_input():
    interpreter = Interpreter(difference_squared(shape=(-1, 3)))
    assert [interpreter.run([X[:rows], Y])[0].shape for rows in (2, 1, 0)] == [(2, 3), (1, 3), (0, 3)]


def test_a_signature_has_its_own_names_and_order():
    model = difference_squared()
    for inputs in ([Y, X], {"first": X, "second": Y}):
        inner, outer = circle_ref.run(model, inputs, signature="swapped")
        assert (inner.tolist(), outer.tolist()) == ((X - Y).tolist(), ((X - Y) ** 2).tolist())
    with pytest.raises(InvalidInputError, match="it has 'swapped'"):
        circle_ref.run(model, [X, Y], signature="other")


def test_intermediates_are_kept_on_request():
    interpreter = Interpreter(difference_squared(), keep_intermediates=True)
    interpreter.run([X, Y])
    assert interpreter.tensor("difference").tolist() == interpreter.tensor(2).tolist() == (X - Y).tolist()
    assert list(interpreter.tensors()) == [0, 1, 2, 3]
    frugal = Interpreter(difference_squared())
    frugal.run([X, Y])
    with pytest.raises(InvalidInputError, match="keep_intermediates"):
        frugal.tensor("difference")


def test_outputs_share_no_memory_with_inputs_or_constants():
    b = Builder()
    b.outputs = [b.input("FLOAT32", (3,)), b.constant(Y)]
    interpreter, given = Interpreter(b.build()), Y.copy()
    for output in interpreter.run([given]):
        output[:] = 0
    assert given.tolist() == interpreter.run([given])[1].tolist() == Y.tolist()


def test_state_lasts_until_a_reset_and_survives_a_failed_run():
    interpreter = Interpreter(running_sum())
    assert [interpreter.run([np.int32(0)])[0] for _ in range(2)] == [1, 2]
    with pytest.raises(circle_ref.UndefinedResultError, match=r"subgraph 0, operator 5 \(GATHER\)"):
        interpreter.run([np.int32(2)])
    assert interpreter.run([np.int32(1)]) == [3, 8]
    interpreter.reset()
    assert interpreter.run([np.int32(0)])[0] == 1


def test_the_iteration_limit_is_settable():
    assert circle_ref.run(counting_to(10), limits=Limits(loop_iterations=10)) == [10]
    with pytest.raises(LimitError, match="loop_iterations"):
        circle_ref.run(counting_to(11), limits=Limits(loop_iterations=10))


def test_the_memory_limit_counts_live_tensors():
    assert circle_ref.run(difference_squared(), [X, Y], limits=Limits(memory_bytes=48))
    with pytest.raises(LimitError, match="memory_bytes"):
        circle_ref.run(difference_squared(), [X, Y], limits=Limits(memory_bytes=47))


def test_all_operators_without_a_kernel_are_named_before_anything_runs():
    model = difference_squared()
    graph = model.subgraphs[0]
    codes = [OperatorCode("UNKNOWN_999"), OperatorCode("DELEGATE")]
    operators = tuple(replace(each, code=code) for each, code in zip(graph.operators, codes, strict=True))
    with pytest.raises(circle_ref.UnsupportedError, match=r"DELEGATE \(it stands for .*\), UNKNOWN_999"):
        Interpreter(replace(model, subgraphs=(replace(graph, operators=operators),)))


def test_operators_out_of_order_are_refused():
    model = difference_squared()
    graph = model.subgraphs[0]
    with pytest.raises(InvalidModelError, match=r"tensor 2 \('difference'\): it is read before it is written"):
        Interpreter(replace(model, subgraphs=(replace(graph, operators=graph.operators[::-1]),)))


def test_quantize_and_dequantize_follow_the_tensor():
    b = Builder()
    b.input("INT8", (6,), quantization=affine(0.5, 3))
    (tensor,) = b.build().inputs
    stored = circle_ref.quantize([0.25, -0.25, 1.25, 0.2, 1e9, -np.inf], tensor)
    assert (stored.dtype, stored.tolist()) == (np.int8, [4, 2, 6, 3, 127, -128])
    assert circle_ref.dequantize(stored, tensor).tolist() == [0.5, -0.5, 1.5, 0, 62, -65.5]
    with pytest.raises(InvalidInputError, match="must be int8"):
        circle_ref.dequantize([1.0], tensor)


def test_seeded_inputs_are_reproducible_and_valid():
    model = running_sum()
    assert {int(circle_ref.run(model, circle_ref.seeded_inputs(model, seed=seed))[1]) for seed in range(20)} == {7, 8}
    first, again, other = (circle_ref.seeded_inputs(difference_squared(), seed=seed)[0] for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()


def test_an_unknown_arithmetic_lists_the_known():
    with pytest.raises(InvalidInputError, match="litert, luci, tflite-micro, real"):
        Interpreter(difference_squared(), arithmetic="fast")


def test_running_a_model_imports_no_heavy_package(tmp_path):
    circle_ref.save(difference_squared(), tmp_path / "m.circle")
    program = "import sys, circle_ref as c; m = c.load('m.circle'); c.run(m, c.seeded_inputs(m)); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split()
    assert not {"pytest", "tensorflow", "ai_edge_litert", "torch", "jax", "ml_dtypes", "rich", "h5py"} & set(modules)
