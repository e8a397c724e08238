"""What must hold for any model, with no other runtime to ask."""

from dataclasses import replace

import numpy as np
import pytest

import circle_ref
from circle_conformance.cases.reference import run_case
from circle_conformance.cases.roundtrip import assert_recipe_round_trip, assert_round_trip
from circle_conformance.fuzzing.catalog import CHAIN, generators
from circle_conformance.fuzzing.faults import uses_in
from circle_conformance.judging.compare import first_mismatch
from circle_recipes import Graph, Type
from circle_ref.execution.interpreter import observed_run
from circle_ref.model import Options
from circle_ref.seeded import Stream


@pytest.fixture
def of_every_operator(references):
    return [each for name in generators() for each in references(name, 4)[:2]] + references(CHAIN, 40)


def test_models_survive_both_formats_and_a_recipe(of_every_operator):
    for reference in of_every_operator:
        assert_round_trip(reference.model)
        assert_recipe_round_trip(reference.model)


def test_kernels_change_neither_inputs_nor_constants(of_every_operator):
    for reference in of_every_operator:
        case = reference.case
        interpreter, watched = circle_ref.Interpreter(case.model), []

        def watch(event, watched=watched):
            watched.extend((values, values.copy()) for values in event.outputs)

        # A changed constant, or one that was prepared in place, would show in the second pass.
        for _ in range(2):
            interpreter.reset()
            outputs = []
            for call in case.calls:
                if call.reset:
                    interpreter.reset()
                inputs = [values.copy() for values in call.inputs]
                watched.extend(zip(inputs, call.inputs, strict=True))
                outputs.append(observed_run(interpreter, inputs, None, watch))
            assert first_mismatch(outputs, reference.outputs) is None, case.id
        now, before = [values for values, _ in watched], [copy for _, copy in watched]
        assert first_mismatch([now], [before]) is None, case.id


def as_input(g, operand):
    return g.input(Type(operand.spec.label, operand.spec.tensor.quantization), values=operand.values)


FUSING = "ADD SUB MUL DIV CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV CONV_3D CONV_3D_TRANSPOSE FULLY_CONNECTED"
FUSING += " AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D INSTANCE_NORM BCQ_FULLY_CONNECTED"


@pytest.mark.parametrize("name", FUSING.split())
def test_fused_equals_unfused(references, name):
    clamped = 0
    for reference in references(name, 24):
        (use,), (graph,) = uses_in(reference), reference.model.subgraphs
        activation = use.options["fused_activation_function"]
        if activation == "NONE" or use.y.spec.label in ("i32", "i64"):  # RELU takes no plain integers
            continue
        options = Options(use.options.table, **{**use.options, "fused_activation_function": "NONE"})
        graph = replace(graph, operators=(replace(graph.operators[0], options=options),))
        ((bare,),) = run_case(replace(reference.case, model=replace(reference.model, subgraphs=(graph,))))
        g = Graph(Stream(0))
        x = g.input(Type(use.y.spec.label, use.y.spec.tensor.quantization), values=bare)
        assert first_mismatch(run_case(g.case("unfused", g.op(activation, x))), reference.outputs) is None
        clamped += first_mismatch([[bare]], reference.outputs) is not None
    assert clamped


def again_as(name):
    """The inverse takes the same further operands and options."""
    return lambda g, use, y: g.op(name, y, *(as_input(g, each) for each in use.inputs[1:]), **use.options)


def reshaped(g, use, y):
    return g.op("RESHAPE", y, g.input("i32", values=use.x.shape))


def cropped(g, use, y):
    return g.op("SLICE", y, g.constant(use.inputs[1].values[:, 0]), g.constant(use.x.shape))


def transposed_back(g, use, y):
    return g.op("TRANSPOSE", y, g.constant(np.argsort(use.inputs[1].values % len(y.shape))))


def joined(g, use, *parts):
    axis = use.inputs[0 if use.name == "SPLIT" else 2].values.item()
    return g.op("CONCATENATION", *parts, axis=axis)


def requantized(g, use, y):
    type = Type(use.label, use.x.spec.tensor.quantization)
    return g.op("QUANTIZE" if type.quantization else "CAST", y, out=type)


INVERSES = {
    "SPACE_TO_DEPTH": again_as("DEPTH_TO_SPACE"),
    "DEPTH_TO_SPACE": again_as("SPACE_TO_DEPTH"),
    "SPACE_TO_BATCH_ND": again_as("BATCH_TO_SPACE_ND"),
    **{name: again_as(name) for name in ("REVERSE_V2", "REVERSE_SEQUENCE", "NEG", "LOGICAL_NOT")},
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS"), reshaped),
    **dict.fromkeys(("PAD", "PADV2", "MIRROR_PAD"), cropped),
    **dict.fromkeys(("SPLIT", "SPLIT_V"), joined),
    "TRANSPOSE": transposed_back,
    "DEQUANTIZE": requantized,
    "UNPACK": lambda g, use, *parts: g.op("PACK", *parts, values_count=len(parts), axis=use.options["axis"]),
    "UNIQUE": lambda g, _, values, indices: g.op("GATHER", values, indices),
}


@pytest.mark.parametrize("name", INVERSES)
def test_inverse_pairs_cancel(references, name):
    for reference in references(name, 16):
        (use,), g = uses_in(reference), Graph(Stream(0))
        restored = INVERSES[name](g, use, *(as_input(g, each) for each in use.outputs))
        original = use.inputs[1 if name == "SPLIT" else 0].values
        assert first_mismatch(run_case(g.case("inverse", restored)), [[original]]) is None
