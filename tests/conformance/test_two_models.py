import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import circle_ref
from circle_conformance.cli import main
from circle_conformance.equivalence.fingerprint import is_unchanged
from circle_ref import affine

SHAPE = (4, 64)
THIRD = np.float32(1) / np.float32(3)


def chain(*steps, names="abc", type="FLOAT32", shape=SHAPE, **fields):
    """Each step is an operator, or an operator and a constant. The last result is named "y"."""
    b = circle_ref.Builder()
    x = b.input(type, shape, **fields)
    for at, (name, *constants) in enumerate(steps):
        y = b.tensor(type, shape, name="y" if at == len(steps) - 1 else names[at], **fields)
        operands = [b.constant(np.asarray(each, type.lower()), **fields) for each in constants]
        b.operator(name, [x, *operands], [y])
        x = y
    b.outputs = [x]
    return b.build()


@pytest.fixture
def diff(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(first, second, *flags, status):
        for name, model in {"a.circle": first, "b.circle": second}.items():
            Path(name).write_bytes(model) if isinstance(model, bytes) else circle_ref.save(model, name)
        found = main(["diff", "a.circle", "b.circle", *flags])
        said = "".join(capsys.readouterr())
        assert found == status, said
        return said

    return run


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([("MUL", 1.7), ("DIV", 0.3)], [("DIV", np.float32(0.3) / np.float32(1.7))]),
        ([("DIV", 3)], [("MUL", THIRD)]),
    ],
)
def test_a_rewrite_that_only_rounds_differently_passes(diff, first, second):
    assert "wrong" not in diff(chain(*first), chain(*second), "--seeds", "12", status=0)


def test_a_small_error_fails_unless_a_tolerance_allows_it(diff):
    first, second = chain(("MUL", 1.5), ("NEG",)), chain(("MUL", -1.50001))
    diff(first, second, status=1)
    diff(first, second, "--rtol", "1e-6", status=1)
    diff(first, second, "--rtol", "1e-5", status=0)


def test_a_reused_name_is_told_but_is_not_wrong(diff):
    said = diff(chain(("NEG",), ("MUL", 2)), chain(("MUL", 2), ("NEG",)), "--report", "page.html", status=0)
    assert "1 of 2 tensors of the same name differ" in said
    assert "wrong" not in said


def test_later_seeds_reach_a_clamp(diff):
    diff(chain(("RELU6",)), chain(("RELU",)), "--seeds", "1", status=0)
    assert "seed 1, floats times 8" in diff(chain(("RELU6",)), chain(("RELU",)), status=1)


def test_a_clamp_shows_on_a_few_elements(diff):
    for seed in range(0, 20, 5):
        diff(chain(("RELU6",), shape=(6,)), chain(("RELU",), shape=(6,)), "--seed", str(seed), status=1)


def test_noise_that_would_hide_any_fault_passes_nothing(diff):
    first = chain(("TANH",), ("ADD", 4e6), ("SUB", 4e6))
    assert "tests nothing" in diff(first, chain(("TANH",)), status=2)
    diff(first, chain(("TANH",)), "--tolerance", "0.2", status=0)


def test_quantized_outputs_are_exact_unless_steps_are_allowed(diff):
    first, second = (chain(("ADD", each), type="INT8", quantization=affine(0.25)) for each in (1, 3))
    assert "give --lsb 2" in diff(first, second, status=1)
    diff(first, second, "--lsb", "1", status=1)
    diff(first, second, "--lsb", "2", "--json", "out.json", status=0)
    record = json.loads(Path("out.json").read_text())
    assert (record["passed"], record["outputs"][0]["largest_error_lsb"], len(record["inputs"])) == (True, 2, 5)
    diff(b"not a model", second, "--json", "out.json", status=2)
    assert not json.loads(Path("out.json").read_text())["passed"]


def test_only_the_second_model_fails_the_gate_by_having_no_result(diff):
    sound, undefined = (chain(("FLOOR_DIV", each), type="INT32") for each in (1, 0))
    invalid = chain(("FLOOR_DIV", [1, 1, 1]), type="INT32")
    for broken in undefined, invalid, b"not a model":
        assert "Only the first model has a result" in diff(sound, broken, status=1)
        diff(broken, sound, status=2)


def test_outputs_that_are_all_nan_prove_nothing(diff):
    first, second = (chain(("ADD", -100), (name,)) for name in ("LOG", "SQRT"))
    assert "only NaN" in diff(first, second, status=2)


def test_an_output_must_have_its_declared_shape(diff):
    model = chain(("NEG",))
    graph = model.subgraphs[0]
    tensors = (graph.tensors[0], replace(graph.tensors[1], shape=(4, 1)))
    assert "is declared as [4, 1]" in diff(
        model, replace(model, subgraphs=(replace(graph, tensors=tensors),)), status=1
    )


def test_a_dynamic_output_is_judged_by_its_values_alone(diff):
    """ONE's programs declare such outputs with sizes of 1 or 0, and runtimes infer them anew."""
    model = chain(("NEG",))
    graph = model.subgraphs[0]
    first, second = (
        replace(model, subgraphs=(replace(graph, tensors=(graph.tensors[0], replace(graph.tensors[1], **fields))),))
        for fields in ({"shape": (1, 64), "shape_signature": (-1, 64)}, {"shape": (1, 64)})
    )
    diff(first, second, status=0)


def transposing(axes):
    b = circle_ref.Builder()
    b.outputs = [b.tensor("FLOAT32")]
    b.operator("TRANSPOSE", [b.input("FLOAT32", (1, 2, 3, 4)), b.constant(np.int32(axes))], b.outputs)
    return b.build()


def test_only_a_change_between_nchw_and_nhwc_is_taken_for_granted(diff):
    first = transposing([0, 1, 2, 3])
    assert "outputs are permuted by 0,2,3,1" in diff(first, transposing([0, 2, 3, 1]), status=0)
    diff(first, transposing([0, 2, 3, 1]), "--permute-outputs", "0,1,2,3", status=1)
    diff(first, transposing([0, 1, 3, 2]), status=1)
    diff(first, transposing([0, 1, 3, 2]), "--permute-outputs", "0,1,3,2", status=0)


def test_a_change_is_one_of_meaning():
    model = chain(("MUL", 2), ("ADD", 2))
    assert is_unchanged(model, chain(("MUL", 2), ("ADD", 2), names="other"))
    assert not is_unchanged(model, chain(("MUL", 2), ("ADD", 3)))
    assert not is_unchanged(model, chain(("ADD", 2), ("MUL", 2)))
    graph = model.subgraphs[0]
    mul, add = graph.operators
    sharing = replace(graph, operators=(mul, replace(add, inputs=(add.inputs[0], mul.inputs[1]))))
    assert not is_unchanged(model, replace(model, subgraphs=(sharing,)))
