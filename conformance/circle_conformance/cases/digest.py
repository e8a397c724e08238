"""A digest of what a case means. It leaves out defaults, so that a schema with more fields keeps it."""

import hashlib
from dataclasses import is_dataclass
from typing import Any

from circle_golden.arrays import digest_of
from circle_recipes.graph import Case
from circle_ref.model import Model, Options


def case_digest(case: Case) -> str:
    calls = [(call.signature, call.reset, [(x.shape, digest_of(x)) for x in call.inputs]) for call in case.calls]
    files = [(name, _logical(model)) for name, model in sorted(case.files.items())]
    arithmetic = case.arithmetic and str(case.arithmetic)
    return hashlib.sha256(ascii((_logical(case.model), calls, arithmetic, files)).encode()).hexdigest()[:16]


def _logical(model: Model) -> Any:
    def tensors(graph: Any) -> list[Any]:
        return [
            (
                t.type,
                t.declared_shape,
                t.is_variable,
                _plain(t.quantization),
                _plain(t.sparsity),
                data(model.data_of(t)),
            )
            for t in graph.tensors
        ]

    def operators(graph: Any) -> list[Any]:
        return [
            (o.name, o.code.custom_code, o.inputs, o.outputs, o.intermediates, _plain(o.options), o.custom_options)
            for o in graph.operators
        ]

    def data(content: bytes | memoryview | None) -> str | None:
        return hashlib.sha256(content).hexdigest() if content else None

    graphs = [(tensors(graph), operators(graph), graph.inputs, graph.outputs) for graph in model.subgraphs]
    return graphs, _plain(model.signature_defs)


def _plain(value: Any) -> Any:
    if isinstance(value, Options):
        return sorted(value.changed().items())
    if is_dataclass(value):
        return [(name, _plain(part)) for name, part in sorted(vars(value).items()) if part]
    if isinstance(value, tuple) and value and is_dataclass(value[0]):
        return [_plain(part) for part in value]
    return value
