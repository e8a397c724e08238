"""Show a model's inputs, outputs, signatures and operators.

Each operator is followed by the rule that defines its arithmetic: litert, luci or hybrid for an integer kernel,
real for dequantize, compute, quantize, and plain where nothing is requantized.
"""

import argparse
from collections import Counter

from circle_ref import CircleError, Model, load
from circle_ref.cli import frame
from circle_ref.cli.describe import tensor_line
from circle_ref.dispatch.lookup import definition_name
from circle_ref.execution.machine import Machine
from circle_ref.execution.plan import constant_bytes
from circle_ref.formats.arithmetics import load_arithmetic
from circle_ref.model.structure import structural_errors


def configure(parser: argparse.ArgumentParser) -> None:
    frame.add_model(parser)
    parser.add_argument("--tensors", action="store_true", help="list every tensor too")
    frame.add_arithmetic(parser)
    frame.add_limits(parser)


def main(options: argparse.Namespace) -> int:
    model = load(options.model)
    counts = Counter(definition_name(operator) for graph in model.subgraphs for operator in graph.operators)
    _show(f"{len(model.subgraphs)} subgraphs, {counts.total()} operators, {constant_bytes(model)} bytes of constants")
    _show("operators: " + ", ".join(f"{count} {name}" for name, count in counts.most_common()))
    for signature in model.signature_defs or ():
        inputs, outputs = ([each.name for each in side or ()] for side in (signature.inputs, signature.outputs))
        _show(f"signature {signature.signature_key!r}: subgraph {signature.subgraph_index}, {inputs} -> {outputs}")
    for entry in model.metadata or ():
        _show(f"metadata {entry.name!r}")
    broken = {finding.subgraph for finding in structural_errors(model) if finding.rule == "tensor-index"}
    for number, graph in enumerate(model.subgraphs):
        print(f"\nsubgraph {number} {graph.name or ''!r}")
        if number in broken:
            print("  its tensor indices are broken; see circle-ref check")
        else:
            _show_subgraph(model, number, options)
    return frame.SUCCESS


def _show_subgraph(model: Model, number: int, options: argparse.Namespace) -> None:
    graph = model.subgraphs[number]
    plan = Machine(model, load_arithmetic(options.arithmetic)).plan(number)
    tensors = range(len(graph.tensors)) if options.tensors else ()
    listed = {"input": graph.inputs, "output": graph.outputs, "tensor": tensors}
    for role, indices in listed.items():
        for index in indices:
            _show(f"  {role} %{index} {tensor_line(graph.tensors[index])}")
    for position, operator in enumerate(graph.operators):
        try:
            rule = plan.bind(position).choice.rule
        except CircleError as error:
            rule = f"{error.kind}: {error.message}"
        operands = ["-" if index < 0 else f"%{index}" for index in operator.inputs or ()]
        changed = operator.options.changed() if operator.options else {}
        settings = [f"{name}={value!r}" for name, value in changed.items()]
        results = ", ".join(f"%{index}" for index in operator.outputs or ())
        _show(f"  {position:4} {results} = {definition_name(operator)}({', '.join(operands + settings)}) [{rule}]")


def _show(line: str) -> None:
    print(frame.printable(line))
