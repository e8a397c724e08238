"""A model of STABLEHLO_* operators as MLIR text. Options are only respelled, so the reader supplies the meaning."""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from circle_conformance.runtimes.adapter import NotApplicable
from circle_ref.model import Model, Operator, Subgraph, Tensor, storage, types
from circle_ref.model.types import Array

_ELEMENTS = {"bool": "i1", "c64": "complex<f32>", "c128": "complex<f64>"}
_ENUM_SPELLINGS = {"FLOAT_TOTAL_ORDER": "TOTALORDER", "THREEFRY": "THREE_FRY"}
_ENUMS = {
    "algorithm": ("rng_algorithm", "rng_algorithm", ""),
    "comparison_direction": ("comparison_direction", "comparison_direction", "STABLEHLO_COMPARISON_DIRECTION_"),
    "compare_type": ("compare_type", "comparison_type", "STABLEHLO_COMPARISON_TYPE_"),
}
"""Option: the attribute, its kind, and the prefix of the schema's values."""

_DIMENSION_NUMBERS = {
    "STABLEHLO_CONVOLUTION": ("dimension_numbers", "conv<raw", ("_dimension", "_dimensions")),
    "STABLEHLO_DOT_GENERAL": ("dot_dimension_numbers", "dot<", ("_dimensions",)),
    "STABLEHLO_GATHER": ("dimension_numbers", "gather<", ("_dim", "_dims", "_map")),
    "STABLEHLO_SCATTER": ("scatter_dimension_numbers", "scatter<", ("_dim", "_dims")),
}
"""Operator: the attribute that groups some of its options, how it opens, and the endings of those options' names."""

_MAY_BE_ABSENT = (
    "window_strides",
    "padding",
    "lhs_dilation",
    "rhs_dilation",
    "window_reversal",
    "base_dilations",
    "window_dilations",
    "precision_config",
)


def module_text(model: Model, inputs: Sequence[Array]) -> str:
    """A module whose `main` runs subgraph 0 on these inputs, and gives the outputs' bits as plain numbers."""
    for name in (operator.name for graph in model.subgraphs for operator in graph.operators):
        if not name.startswith("STABLEHLO_") or name == "STABLEHLO_CUSTOM_CALL":
            raise NotApplicable(f"{name} is not defined by StableHLO")
    functions = [_function(model, number) for number in range(1, len(model.subgraphs))]
    return "\n".join(itertools.chain(_main(model, inputs), *functions))


def _main(model: Model, inputs: Sequence[Array]) -> Iterator[str]:
    graph = model.subgraphs[0]
    yield f"func.func @main() -> ({', '.join(_plain_type(tensor) for tensor in model.outputs)}) {{"
    for index, values in zip(graph.inputs, inputs, strict=True):
        yield from _constant(f"%t{index}", graph.tensors[index], values)
    yield from _statements(model, graph)
    for at, index in enumerate(graph.outputs):
        yield from _as_plain(f"%plain{at}", f"%t{index}", graph.tensors[index])
    names = ", ".join(f"%plain{at}" for at in range(len(model.outputs)))
    yield f"return {names} : {', '.join(_plain_type(tensor) for tensor in model.outputs)} }}"


def _function(model: Model, number: int) -> Iterator[str]:
    graph = model.subgraphs[number]
    parameters = ", ".join(f"%t{index}: {_type(graph.tensors[index])}" for index in graph.inputs)
    yield f"func.func private @subgraph{number}({parameters}) -> ({_types(graph, graph.outputs)}) {{"
    yield from _statements(model, graph)
    yield f"return {_names(graph.outputs)} : {_types(graph, graph.outputs)} }}"


def _statements(model: Model, graph: Subgraph) -> Iterator[str]:
    written = {*graph.inputs, *(index for operator in graph.operators for index in operator.outputs or ())}
    for index, tensor in enumerate(graph.tensors):
        if index not in written:
            yield from _constant(f"%t{index}", tensor, storage.decode(tensor, model.data_of(tensor) or b""))
    for operator in graph.operators:
        yield _operation(model, graph, operator)


def _operation(model: Model, graph: Subgraph, operator: Operator) -> str:
    inputs, outputs, options = operator.inputs or (), operator.outputs or (), dict(operator.options or {})
    regions = []
    if operator.name == "STABLEHLO_CASE":
        inputs, captured = inputs[:1], inputs[1:]
        regions = [_region(model, number, captured) for number in options.pop("branch_subgraph_indices")]
    elif operator.name != "STABLEHLO_COMPOSITE":
        regions = [_region(model, options.pop(name)) for name in list(options) if name.endswith("_subgraph_index")]
    return (
        f'{_names(outputs)} = "{operator.name.lower().replace("_", ".", 1)}"({_names(inputs)})'
        + (f" ({', '.join(regions)})" if regions else "")
        + f" {{{', '.join(_attributes(operator.name, options))}}}"
        + f" : ({_types(graph, inputs)}) -> ({_types(graph, outputs)})"
    )


def _region(model: Model, number: int, captured: Sequence[int] | None = None) -> str:
    """A region that calls a subgraph, on its own parameters or on values from around it."""
    graph = model.subgraphs[number]
    parameters = {f"%p{index}": _type(graph.tensors[index]) for index in graph.inputs if captured is None}
    header = ", ".join(f"{name}: {type}" for name, type in parameters.items())
    call = _call(number, graph, ", ".join(parameters) if captured is None else _names(captured))
    results = ", ".join(f"%result#{at}" for at in range(len(graph.outputs)))
    return f"{{ ^entry({header}):\n{call}\nstablehlo.return {results} : {_types(graph, graph.outputs)} }}"


def _call(number: int, graph: Subgraph, arguments: str) -> str:
    signature = f"({_types(graph, graph.inputs)}) -> ({_types(graph, graph.outputs)})"
    return f"%result:{len(graph.outputs)} = func.call @subgraph{number}({arguments}) : {signature}"


def _attributes(operator: str, options: Mapping[str, Any]) -> Iterator[str]:
    attribute, opening, endings = _DIMENSION_NUMBERS.get(operator, ("", "", ()))
    grouped = {name: value for name, value in options.items() if name.endswith(endings)}
    if grouped:
        fields = (f"{name} = {json.dumps([] if value is None else value)}" for name, value in grouped.items())
        yield f"{attribute} = #stablehlo.{opening} {', '.join(fields)}>"
    for name, value in options.items():
        is_left_out = name.startswith("composite_attributes") or (name in _MAY_BE_ABSENT and not value)
        if name not in grouped and not is_left_out:
            yield _attribute(name, value)


def _attribute(name: str, value: Any) -> str:
    if name in _ENUMS:
        attribute, kind, prefix = _ENUMS[name]
        word = value.removeprefix(prefix)
        return f"{attribute} = #stablehlo<{kind} {_ENUM_SPELLINGS.get(word, word)}>"
    if name == "precision_config":
        return f"{name} = [{', '.join(f'#stablehlo<precision {each}>' for each in value)}]"
    if name == "padding":
        return f"{name} = dense<{np.reshape(value, (-1, 2)).tolist()}> : tensor<{len(value) // 2}x2xi64>"
    if name == "decomposition_subgraph_index":
        return f"decomposition = @subgraph{value}"
    if isinstance(value, bool | str):
        return f"{name} = {json.dumps(value)}"
    if isinstance(value, int):
        return f"{name} = {value} : {'i32' if name == 'version' else 'i64'}"
    element = "i1" if name == "window_reversal" else "i64"
    return f"{name} = array<{element}: {', '.join(map(json.dumps, value))}>" if value else f"{name} = array<{element}>"


def _constant(name: str, tensor: Tensor, values: Array) -> Iterator[str]:
    digits = f'"0x{values.tobytes().hex()}"' if values.size else ""
    literal = json.dumps(values.tolist()) if values.dtype == bool and values.size else digits
    stored = _type(tensor, _stored_element(tensor))
    yield f"{name}_literal = stablehlo.constant dense<{literal}> : {stored}"
    # Without the barrier, the compiler would fold the operator away, and it folds comparisons in the wrong order.
    yield f"{name}_bits = stablehlo.optimization_barrier {name}_literal : {stored}"
    yield f"{name} = stablehlo.bitcast_convert {name}_bits : ({stored}) -> {_type(tensor)}"


def _as_plain(name: str, source: str, tensor: Tensor) -> Iterator[str]:
    """jaxlib hands NumPy no complex, bfloat16 or quantized values, so their bits go as other types."""
    plain = _plain_type(tensor)
    if types.label_of(tensor) not in types.COMPLEX:
        yield f"{name} = stablehlo.bitcast_convert {source} : ({_type(tensor)}) -> {plain}"
        return
    shape, element = tensor.shape or (), _plain_element(tensor)
    part, column = _shaped(shape, element), _shaped((*shape, 1), element)
    for which in ("real", "imag"):
        yield f"{name}_{which} = stablehlo.{which} {source} : ({_type(tensor)}) -> {part}"
        yield f"{name}_{which}s = stablehlo.reshape {name}_{which} : ({part}) -> {column}"
    signature = f"({column}, {column}) -> {plain}"
    yield f"{name} = stablehlo.concatenate {name}_reals, {name}_imags, dim = {len(shape)} : {signature}"


def _plain_element(tensor: Tensor) -> str:
    return {"c64": "f32", "c128": "f64", "bf16": "ui16"}.get(types.label_of(tensor), _stored_element(tensor))


def _plain_type(tensor: Tensor) -> str:
    parts = (2,) if types.label_of(tensor) in types.COMPLEX else ()
    return _shaped((*(tensor.shape or ()), *parts), _plain_element(tensor))


def _stored_element(tensor: Tensor) -> str:
    label = types.label_of(tensor).removeprefix("q")
    return _ELEMENTS.get(label, label.replace("u", "ui"))


def _type(tensor: Tensor, element: str | None = None) -> str:
    label, quantization = types.label_of(tensor), tensor.quantization
    if element is None and label.startswith("q") and quantization and quantization.scale:
        if len(quantization.scale) > 1:
            raise NotApplicable("the adapter does not translate per-channel scales")
        element = f"!quant.uniform<{label[1:]}:f32, {quantization.scale[0]:.17e}:{(quantization.zero_point or [0])[0]}>"
    return _shaped(tensor.shape or (), element or _stored_element(tensor))


def _shaped(shape: Iterable[int], element: str) -> str:
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def _types(graph: Subgraph, indices: Sequence[int]) -> str:
    return ", ".join(_type(graph.tensors[index]) for index in indices)


def _names(indices: Sequence[int]) -> str:
    return ", ".join(f"%t{index}" for index in indices)
