"""Small converters, right and wrong. As a script: converters.py FUNCTION INPUT OUTPUT."""

import os
import shutil
import sys
import time
from dataclasses import replace

import numpy as np

import circle_ref
from circle_ref.model import Buffer, Operator, OperatorCode, Tensor
from circle_ref.model.options import Options


def rewriting(change):
    """A converter from a function that takes the main graph and the list of buffers, and gives a new graph."""

    def convert(source, target):
        model = circle_ref.load(source)
        buffers = list(model.buffers)
        graph = change(model.subgraphs[0], buffers)
        circle_ref.save(replace(model, subgraphs=(graph,), buffers=tuple(buffers)), target)

    return convert


def _fused(graph, checks_readers):
    for relu in graph.operators:
        add = next((each for each in graph.operators if each.name == "ADD" and each.outputs == relu.inputs), None)
        if relu.name != "RELU" or not add or add.options["fused_activation_function"] != "NONE":
            continue
        readers = sum(add.outputs[0] in each.inputs for each in graph.operators) + (add.outputs[0] in graph.outputs)
        if readers == 1 or not checks_readers:
            fused = replace(add, options=Options("AddOptions", **{**add.options, "fused_activation_function": "RELU"}))
            return replace(graph, operators=tuple(fused if each is add else each for each in graph.operators))
    return graph


fuse_relu = rewriting(lambda graph, _: _fused(graph, checks_readers=True))
fuse_relu_carelessly = rewriting(lambda graph, _: _fused(graph, checks_readers=False))


@rewriting
def forget_the_upper_limit(graph, _):
    relu = OperatorCode("RELU")
    return replace(
        graph, operators=tuple(replace(op, code=relu) if op.name == "RELU6" else op for op in graph.operators)
    )


@rewriting
def renumber(graph, _):
    last = len(graph.tensors) - 1

    def new(indices):
        return tuple(index if index < 0 else last - index for index in indices)

    tensors = tuple(replace(tensor, name=f"t{at}") for at, tensor in enumerate(reversed(graph.tensors)))
    operators = tuple(replace(each, inputs=new(each.inputs), outputs=new(each.outputs)) for each in graph.operators)
    return replace(graph, tensors=tensors, operators=operators, inputs=new(graph.inputs), outputs=new(graph.outputs))


@rewriting
def to_nhwc(graph, _):
    """Right for elementwise operators."""
    tensors = tuple(replace(each, shape=tuple(each.shape[at] for at in (0, 2, 3, 1))) for each in graph.tensors)
    return replace(graph, tensors=tensors)


@rewriting
def transpose_in_nhwc(graph, buffers):
    """Takes its one input as NHWC."""
    [x], count = graph.inputs, len(graph.tensors)
    buffers.append(Buffer(np.int32([0, 3, 1, 2]).tobytes()))
    nhwc = replace(graph.tensors[x], shape=tuple(graph.tensors[x].shape[at] for at in (0, 2, 3, 1)))
    tensors = (*graph.tensors, nhwc, Tensor("axes", "INT32", (4,), len(buffers) - 1))
    transpose = Operator(OperatorCode("TRANSPOSE"), (count, count + 1), (x,))
    return replace(graph, tensors=tensors, operators=(transpose, *graph.operators), inputs=(count,))


def quantize(source, target):
    """Every tensor gets the range of the calibration data. That suits ABS and NEG."""
    samples = [np.load(each)["input0"] for each in source.with_name("calibration").iterdir()]
    fields = {"type": "INT8", "quantization": circle_ref.affine(float(np.abs(samples).max()) / 127)}
    rewriting(lambda graph, _: replace(graph, tensors=tuple(replace(each, **fields) for each in graph.tensors)))(
        source, target
    )


def copy(source, target):
    shutil.copy(source, target)


def to_circle(source, target):
    circle_ref.save(circle_ref.load(source), target)


def misbehave(source, target):
    model = circle_ref.load(source)
    graph = model.subgraphs[0]
    name = graph.operators[0].name
    if name == "SIN":
        os.abort()
    elif name == "COS":
        time.sleep(60)
    elif name == "EXP":
        raise ValueError("no EXP here")
    elif name == "ABS":
        target.write_bytes(b"not a model")
    elif name == "TANH":
        circle_ref.save(replace(model, subgraphs=(replace(graph, operators=()),)), target)
    elif name == "SQUARE":
        circle_ref.save(replace(model, subgraphs=(replace(graph, outputs=graph.outputs * 2),)), target)


if __name__ == "__main__":
    from pathlib import Path

    globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
