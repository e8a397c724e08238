"""Data movement beyond LiteRT's reach, checked against the same model in a type that LiteRT does move."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import circle_ref
from circle_conformance.cases.reference import Reference
from circle_conformance.runners.worker import Worker
from circle_conformance.selection import Selection
from circle_recipes.graph import Call
from circle_ref.model.builder import Builder, affine

pytest.importorskip("ai_edge_litert")

OPERATORS = """
    BATCH_TO_SPACE_ND BROADCAST_TO CONCATENATION DEPTH_TO_SPACE DYNAMIC_UPDATE_SLICE EXPAND_DIMS FILL GATHER GATHER_ND
    MATRIX_DIAG MATRIX_SET_DIAG MIRROR_PAD ONE_HOT PACK PAD PADV2 RESHAPE REVERSE_SEQUENCE REVERSE_V2 SELECT SELECT_V2
    SLICE SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPARSE_TO_DENSE SPLIT SPLIT_V SQUEEZE STRIDED_SLICE TILE TRANSPOSE UNPACK
    ZEROS_LIKE
""".split()  # noqa: SIM905
RECIPES = {recipe.id: recipe for recipe in Selection(operators=OPERATORS).chosen}


@pytest.fixture(scope="module")
def litert():
    with Worker("litert") as worker:
        yield worker


def run_as_float(litert, reference, type_name, to_float):
    """LiteRT's outputs once every tensor of one type is float32."""
    (graph,), (call,) = reference.model.subgraphs, reference.case.calls
    floats = [replace(t, type="FLOAT32", quantization=None) if t.type == type_name else t for t in graph.tensors]
    model = replace(reference.model, subgraphs=(replace(graph, tensors=tuple(floats)),))
    inputs = [
        np.asarray(to_float(values, tensor), np.float32) if tensor.type == type_name else values
        for values, tensor in zip(call.inputs, reference.model.inputs, strict=True)
    ]
    status, outputs = litert.run(replace(reference.case, calls=(Call(tuple(inputs)),)), model)
    assert status == "ran", outputs
    return outputs[0]


def real(values, tensor):
    return (values.astype(np.float64) - tensor.quantization.zero_point[0]) * tensor.quantization.scale[0]


@pytest.mark.parametrize("operator", OPERATORS)
def test_differing_scales_give_the_nearest_stored_value(litert, operator):
    reference = Reference(RECIPES[f"{operator}/differing_scales"].build())
    moved = run_as_float(litert, reference, "UINT8", real)
    for ours, theirs, tensor in zip(reference.outputs[0], moved, reference.model.outputs, strict=True):
        clamped = np.clip(theirs, *real(np.array([0, 255]), tensor))
        np.testing.assert_allclose(real(ours, tensor), clamped, rtol=0, atol=0.5001 * tensor.quantization.scale[0])


@pytest.mark.parametrize("label", ["f64", "u64", "c128"])
@pytest.mark.parametrize("operator", OPERATORS)
def test_wide_types_move_as_floats_do(litert, operator, label):
    reference = Reference(RECIPES[f"{operator}/each_type/dtype={label}"].build())
    seen = [0]

    def numbered(values, _):
        seen.extend(values.ravel().tolist())
        return np.arange(len(seen) - values.size, len(seen)).reshape(values.shape)

    moved = run_as_float(litert, reference, reference.model.outputs[0].type, numbered)
    for ours, numbers in zip(reference.outputs[0], moved, strict=True):
        np.testing.assert_array_equal(ours, np.array(seen, ours.dtype)[numbers.astype(int)], strict=True)


@pytest.mark.parametrize("arithmetic", ["litert", "real"])
def test_gather_dequantizes_only_the_rows_it_picks(arithmetic):
    table = np.resize(np.arange(-100, 101, dtype=np.int8), (4096, 512))
    scales = np.linspace(0.5, 2, len(table), dtype=np.float32)
    builder = Builder()
    operands = [builder.constant(table, quantization=affine(scales)), builder.input("INT32", [2])]
    builder.outputs = [builder.tensor("FLOAT32", [2, 512])]
    builder.operator("GATHER", operands, builder.outputs)
    interpreter = circle_ref.Interpreter(builder.build(), arithmetic=arithmetic)
    rows = np.array([4095, 7], np.int32)

    tracemalloc.start()
    (result,) = interpreter.run([rows])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    np.testing.assert_array_equal(result, table[rows] * scales[rows, np.newaxis], strict=True)
    assert peak < table.size
