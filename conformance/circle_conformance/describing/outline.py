"""A model's operators as plain data, and as lines of text."""

import math
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from circle_ref.inner import definition_name
from circle_ref.model import BlockwiseQuantization, Model, Operator, Subgraph, types
from circle_ref.model.graph import ABSENT

Outline = Mapping[str, Any]

_MOST_OPERATORS = 100


def outline_of(model: Model, calls: int) -> Outline:
    pairs = [(number, operator) for number, graph in enumerate(model.subgraphs) for operator in graph.operators]
    operators = [_operator(model, *pair) for pair in islice(pairs, _MOST_OPERATORS)]
    return {"calls": calls, "operator_count": len(pairs), "operators": operators}


def _operator(model: Model, number: int, operator: Operator) -> dict[str, Any]:
    graph = model.subgraphs[number]
    return {
        "name": definition_name(operator),
        **({"subgraph": number} if number else {}),
        "inputs": [None if index == ABSENT else _tensor(model, graph, index) for index in operator.inputs or ()],
        "outputs": [_tensor(model, graph, index) for index in operator.outputs or ()],
        "options": {name: _option(value) for name, value in (operator.options or {}).items() if value is not None},
    }


def _option(value: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else str(value)
    if isinstance(value, bytes):
        return f"{len(value)} bytes"
    return [_option(each) for each in value] if isinstance(value, tuple) else value


def _tensor(model: Model, graph: Subgraph, index: int) -> dict[str, Any]:
    tensor = graph.tensors[index]
    quantization = tensor.quantization
    traits = {
        "constant": model.data_of(tensor) is not None and not tensor.is_variable,
        "variable": tensor.is_variable,
        "dynamic": -1 in (tensor.shape_signature or ()),
        "sparse": tensor.sparsity,
        "per-channel": quantization and len(quantization.scale or ()) > 1,
        "blockwise": quantization and isinstance(quantization.details, BlockwiseQuantization),
        "asymmetric": quantization and any(quantization.zero_point or ()),
    }
    about = {"tensor": index, "type": types.label_of(tensor), "shape": [int(size) for size in tensor.shape or ()]}
    held = [name for name, holds in traits.items() if holds]
    return about | {"traits": held} if held else about


def outline_lines(outline: Outline) -> Iterator[str]:
    for operator in outline["operators"]:
        inputs, outputs = (", ".join(map(_tensor_text, operator[side])) for side in ("inputs", "outputs"))
        place = f"subgraph {operator['subgraph']}: " if "subgraph" in operator else ""
        yield f"{place}{operator['name']}({inputs}) -> {outputs or 'nothing'}"
        if operator["options"]:
            yield "    " + ", ".join(f"{name}={value}" for name, value in operator["options"].items())
    if more := outline["operator_count"] - len(outline["operators"]):
        yield f"and {more} more operators"
    if outline["calls"] > 1:
        yield f"The model is called {outline['calls']} times."


def _tensor_text(tensor: Mapping[str, Any] | None) -> str:
    if tensor is None:
        return "absent"
    shape = ",".join(map(str, tensor["shape"]))
    return " ".join([f"t{tensor['tensor']}", f"{tensor['type']}[{shape}]", *tensor.get("traits", ())])
