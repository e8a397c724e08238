"""Every operator with a float kernel also runs on quantized tensors: one of its float cases is turned into int16."""

from dataclasses import replace

import numpy as np
import pytest

import circle_ref
from circle_recipes.catalog import all_recipes
from circle_ref.dispatch.declaration import all_kernels
from circle_ref.model import Buffer, types
from circle_ref.model.builder import affine

FLOAT_KERNELS = {
    name: kernel for name, kernels in all_kernels().items() for kernel in reversed(kernels) if "f32" in kernel.types
}
ABOUT_STORAGE = {"BITCAST", "QUANTIZE"}
"""Their results depend on how numbers are stored, so no float twin gives the same."""
NO_QUANTIZED_FORM = {"LSH_PROJECTION", "STABLEHLO_CONVERT", "CUSTOM.MaxPoolingWithArgmax2D", "CUSTOM.MaxUnpooling2D"}
PLAIN_TYPES = {"f32", "c64", "u8", "i32", "i64", "bool", "str", "resource"}


def float_case(operator):
    """A case of the operator on moderate float32 numbers, and the greatest magnitude in each float32 tensor."""
    recipes = [each for each in all_recipes() if each.operator == operator and not each.refusal]
    for recipe in sorted(recipes, key=lambda recipe: "each_type" not in recipe.id):
        case = recipe.build()
        tensors = case.model.subgraphs[0].tensors
        labels = {types.label_of(tensor) for tensor in tensors}
        if "f32" not in labels or not labels <= PLAIN_TYPES:
            continue
        interpreter = circle_ref.Interpreter(case.model, keep_intermediates=True)
        interpreter.run(case.calls[0].inputs)
        values = {at: interpreter.tensor(at) for at, tensor in enumerate(tensors) if tensor.type == "FLOAT32"}
        if all(each.size and (np.abs(each) < 1e6).all() for each in values.values()):
            return case, {at: float(np.abs(each).max()) for at, each in values.items()}
    pytest.fail(f"{operator} has no plain float32 case")


def twin(case, scales, quantized):
    """The model and its inputs with each float on its tensor's grid, stored as int16 or still as float32."""
    buffers = list(case.model.buffers)

    def on_grid(values, scale):
        steps = np.asarray(np.round(values / scale), np.int16)
        return steps if quantized else np.asarray(steps * scale, np.float32)

    def converted(tensor, scale):
        if tensor.type != "FLOAT32":
            return tensor
        if data := case.model.data_of(tensor):
            buffers.append(Buffer(on_grid(np.frombuffer(data, np.float32), scale).tobytes()))
            tensor = replace(tensor, buffer=len(buffers) - 1)
        return replace(tensor, type="INT16", quantization=affine(scale)) if quantized else tensor

    subgraphs = []
    for number, graph in enumerate(case.model.subgraphs):
        own, coarsest = scales if number == 0 else {}, max(scales.values())
        tensors = tuple(converted(tensor, own.get(at, coarsest)) for at, tensor in enumerate(graph.tensors))
        subgraphs.append(replace(graph, tensors=tensors))
    given = zip(subgraphs[0].inputs, case.calls[0].inputs, strict=True)
    inputs = [on_grid(values, scales[at]) if at in scales else values for at, values in given]
    return replace(case.model, subgraphs=tuple(subgraphs), buffers=tuple(buffers)), inputs


def scales_for(magnitudes):
    return {at: float(2 ** np.ceil(np.log2(max(each, 1) / 16000))) for at, each in magnitudes.items()}


@pytest.mark.parametrize("operator", sorted(FLOAT_KERNELS.keys() - ABOUT_STORAGE - NO_QUANTIZED_FORM))
def test_the_quantized_form_follows_the_float_one(operator):
    case, magnitudes = float_case(operator)
    scales, graphs = scales_for(magnitudes), case.model.subgraphs
    quantized, expected = twin(case, scales, quantized=True), circle_ref.run(*twin(case, scales, quantized=False))
    has_state = any(each.role == "state" for each in FLOAT_KERNELS[operator].operands)
    rounds_once = sum(len(graph.operators) for graph in graphs) == 1 and not has_state
    for at, got, wanted in zip(graphs[0].outputs, circle_ref.run(*quantized, arithmetic="real"), expected, strict=True):
        if at in scales:
            steps = np.clip(wanted / scales[at], -32768, 32767)
            np.testing.assert_allclose(got, steps, rtol=0, atol=0.5 if rounds_once else 8)
        else:
            np.testing.assert_array_equal(got, wanted)
    assert [each.shape for each in circle_ref.run(*quantized)] == [each.shape for each in expected]


@pytest.mark.parametrize("operator", sorted(NO_QUANTIZED_FORM))
def test_the_others_are_refused(operator):
    case, magnitudes = float_case(operator)
    with pytest.raises(circle_ref.InvalidModelError):
        circle_ref.run(*twin(case, scales_for(magnitudes), quantized=True))
