from dataclasses import replace

import numpy as np
import pytest

import circle_ref
from circle_ref import Builder, affine
from circle_ref.checking.blame import blaming_seeded_inputs
from circle_ref.model import OperatorCode


def found(builder_or_model):
    model = builder_or_model.build() if isinstance(builder_or_model, Builder) else builder_or_model
    return [(each.severity, each.rule, each.operator, each.tensor) for each in circle_ref.check(model)]


def one_operator(name, *inputs, options=None, output=("FLOAT32", None), **fields):
    """Inputs are (type, shape) pairs or constant arrays."""
    b = Builder()
    operands = [b.constant(each) if isinstance(each, np.ndarray) else b.input(*each) for each in inputs]
    b.outputs = [b.tensor(*output)]
    b.operator(name, operands, b.outputs, options, **fields)
    return b


def with_graph(model, **changes):
    return replace(model, subgraphs=(replace(model.subgraphs[0], **changes),))


def test_a_sound_model_has_no_findings():
    assert found(one_operator("RELU", ("FLOAT32", (2,)), output=("FLOAT32", (2,)))) == []


def test_independent_faults_are_all_reported():
    b = Builder()
    x, n = b.input("FLOAT32", (4,)), b.input("INT64", (4,))
    b.outputs = [b.tensor("FLOAT32", shape) for shape in [(3,), (4,), (5,), (4,), (4,)]]
    b.operator("PAD", [x, b.constant(np.int32([[0, -1]]))], [b.outputs[0]])
    b.operator("DIV", [n, n], [b.outputs[1]])
    b.operator("RELU", [x], [b.outputs[2]])
    b.operator("ADD", [x], [b.outputs[3]])
    b.operator("ADD", [x, b.tensor("FLOAT32", (4,), data=b"short")], [b.outputs[4]])
    assert sorted(found(b), key=str) == [
        ("error", "constraint", 0, None),
        ("error", "operands", 1, None),
        ("error", "operands", 3, None),
        ("error", "tensor-data", None, 8),
        ("warning", "declared-shape", 2, 4),
    ]


def test_broken_indices_and_unwritten_tensors():
    b = one_operator("RELU", ("FLOAT32", (2,)))
    b.operator("RELU", [b.tensor("FLOAT32", (2,))], [b.tensor("FLOAT32")])
    assert found(b) == [("error", "read-before-write", 1, 2)]
    b.operator("RELU", [99], [-1])
    b.tensors[0] = replace(b.tensors[0], buffer=7)
    assert {rule for _, rule, _, _ in found(b)} == {"tensor-index", "buffer-index"}


def test_bad_quantization_is_an_error_and_odd_quantization_a_warning():
    b = Builder()
    b.constant(np.int8([1, 2]), quantization=affine(-1.0))
    b.constant(np.int8([[1, 2]]), quantization=affine([1, 2, 3], axis=1))
    b.constant(np.int8([1, 2]), quantization=affine(1.0, 200))
    b.constant(np.int32([1, 2]), quantization=affine([1, 2], axis=3))
    assert found(b) == [
        ("error", "quantization", None, 0),
        ("error", "tensor-data", None, 1),
        ("warning", "zero-point", None, 2),
        ("warning", "quantized-dimension", None, 3),
    ]


def test_a_failure_that_seeded_values_may_cause_is_only_a_warning():
    by_input = one_operator("RESHAPE", ("FLOAT32", (2, 3)), ("INT32", (2,)))
    by_constant = one_operator("RESHAPE", ("FLOAT32", (2, 3)), np.int32([1, 1]))
    assert found(by_input) == [("warning", "seeded-run", 0, None)]
    assert found(by_constant) == [("error", "constraint", 0, None)]


def test_deprecated_and_ambiguous_fields():
    model = one_operator("SOFTMAX", ("FLOAT32", (2,)), omit_options=True).build()
    operator = replace(model.subgraphs[0].operators[0], code=OperatorCode("SOFTMAX", stored=(0, 25)))
    odd = with_graph(model, data_format="CHANNELS_FIRST", operators=(operator,))
    assert {rule for _, rule, _, _ in found(odd)} == {"data-format", "operator-code", "missing-options", "zero-beta"}


def test_an_axis_that_does_not_exist_is_an_error_whatever_the_sizes_and_indices():
    dynamic = one_operator("CONCATENATION", ("FLOAT32", (-1, 2)), ("FLOAT32", (-1, 2)), options={"axis": 5})
    indexed = one_operator("GATHER", ("FLOAT32", (3, 2)), ("INT32", ()), options={"axis": 2})
    assert found(dynamic) == found(indexed) == [("error", "constraint", 0, None)]


def test_sizes_that_some_input_would_satisfy_are_no_error():
    joined = one_operator("CONCATENATION", ("FLOAT32", (-1, 2)), np.zeros((7, 2), np.float32), options={"axis": 1})
    assert found(joined) == [("warning", "seeded-run", 0, None)]


def branching(else_index, axis):
    b = Builder()
    for each in (0, axis):
        branch = b.subgraph()
        branch.outputs = [branch.tensor("FLOAT32", (2,))]
        branch.operator("CONCATENATION", [branch.input("FLOAT32", (2,))], branch.outputs, {"axis": each})
    b.outputs = [b.tensor("FLOAT32", (2,))]
    options = {"then_subgraph_index": 1, "else_subgraph_index": else_index}
    b.operator("IF", [b.constant(np.array(True)), b.input("FLOAT32", (2,))], b.outputs, options)
    return [(each.severity, each.rule, each.subgraph) for each in circle_ref.check(b.build())]


def test_a_branch_that_the_trial_run_does_not_take_is_checked_too():
    assert branching(else_index=2, axis=0) == []
    assert branching(else_index=9, axis=0) == [("error", "constraint", 0)]
    assert branching(else_index=2, axis=3) == [("error", "constraint", 2)]


def test_tensors_of_the_same_name():
    b = Builder()
    b.outputs = [b.tensor("FLOAT32", (2,), name="x")]
    b.operator("RELU", [b.input("FLOAT32", (2,), name="x")], b.outputs)
    assert found(b) == [("warning", "duplicate-name", None, 1)]


@pytest.mark.parametrize("name", ["MAXIMUM", "ADD"])
def test_an_operator_outside_the_quantization_contract(name):
    def rules(zero_point):
        b = Builder()
        x, y = (b.input("INT16", (2,), quantization=affine(0.3, each)) for each in (0, zero_point))
        b.outputs = [b.tensor("INT16", (2,), quantization=affine(0.3))]
        b.operator(name, [x, y], b.outputs)
        return [rule for _, rule, _, _ in found(b)]

    assert (rules(0), rules(5)) == ([], ["quantization-contract"])


def test_seeded_inputs_are_blamed_only_where_the_model_is_sound():
    def failure(builder):
        model = builder.build()
        with pytest.raises(circle_ref.InvalidModelError) as raised, blaming_seeded_inputs(model):
            circle_ref.run(model, circle_ref.seeded_inputs(model))
        return str(raised.value)

    assert "the seeded inputs do not suit" in failure(one_operator("RESHAPE", ("FLOAT32", (2, 3)), ("INT32", (2,))))
    assert failure(one_operator("RESHAPE", ("FLOAT32", (2, 3)), np.int32([1, 1]))).startswith("invalid model")
