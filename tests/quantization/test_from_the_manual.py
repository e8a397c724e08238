"""The manual is enough: operators that were written from it alone give the goldens, bit for bit."""

from types import SimpleNamespace

import from_the_manual
import numpy as np
import pytest

import circle_ref
from circle_golden.arrays import Frozen
from circle_golden.store import Goldens
from circle_recipes.catalog import all_recipes
from circle_ref.inner import kernel_choices

LEAST_CASES = {
    "CONV_2D": 300,
    "DEPTHWISE_CONV_2D": 270,
    "FULLY_CONNECTED": 160,
    "ADD": 35,
    "MUL": 35,
    "MEAN": 40,
    "AVERAGE_POOL_2D": 65,
    "SOFTMAX": 40,
    "LOGISTIC": 15,
}


def operand(model, index, arrays=None):
    """The tensor's description, with its values if the arrays of a call are given."""
    if index < 0:
        return None
    graph = model.subgraphs[0]
    tensor = graph.tensors[index]
    table = tensor.quantization
    scaling = (table.scale or (), table.zero_point or (0,), table.quantized_dimension) if table else ((), (0,), 0)
    stored = None if arrays is None else values(model, index, arrays)
    return from_the_manual.Operand(tensor.type, *scaling, tensor.sparsity is not None, stored)


def values(model, index, arrays):
    graph = model.subgraphs[0]
    tensor = graph.tensors[index]
    if index in graph.inputs:
        return arrays[graph.inputs.index(index)]
    if tensor.sparsity or tensor.type in ("INT4", "INT2"):
        return circle_ref.Interpreter(model).tensor(index)
    return np.frombuffer(model.data_of(tensor) or b"", tensor.type.lower()).reshape(tensor.shape)


def int8_cases(name):
    """The cases that are this operator alone, on a quantized int8 input and under the default arithmetic."""
    for recipe in all_recipes():
        if recipe.operator == name and not recipe.refusal:
            case = recipe.build()
            operators = case.model.subgraphs[0].operators
            if case.arithmetic is None and [each.code.name for each in operators] == [name]:
                x = operand(case.model, operators[0].inputs[0])
                if x.type == "INT8" and any(x.scales):
                    yield recipe.id, case, operators[0]


@pytest.mark.parametrize("name", LEAST_CASES)
def test_the_manual_gives_every_int8_golden_inside_the_contract(name):
    goldens, kernel = Goldens().of(name), from_the_manual.KERNELS[name]
    compared = 0
    for id, case, operator in int8_cases(name):
        model, options = case.model, SimpleNamespace(**operator.options or {})
        inputs, output = [operand(model, index) for index in operator.inputs], operand(model, operator.outputs[0])
        is_inside = from_the_manual.is_inside_contract(name, options, inputs, output)
        assert is_inside == (kernel_choices(model, 0)[0].rule == "litert"), id
        if is_inside:
            for call, (golden,) in zip(case.calls, goldens[id].outputs, strict=True):
                result = kernel(options, output, *[operand(model, index, call.inputs) for index in operator.inputs])
                assert Frozen.of(result).to_json() == golden.to_json(), id
            compared += 1
    assert compared >= LEAST_CASES[name]
