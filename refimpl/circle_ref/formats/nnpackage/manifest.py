"""metadata/MANIFEST: which models a package holds, and how they are connected."""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from circle_ref.errors import LimitError, MalformedFileError, UnsupportedError
from circle_ref.formats.nnpackage.contents import inner_path

MAX_MODELS = 1024
_PORT = re.compile(r"\s*(\d+)\s*:\s*(\d+)\s*:\s*(\d+)\s*")


class Port(NamedTuple):
    """A position in the inputs or outputs of one model's main subgraph."""

    model: int
    position: int

    def __str__(self) -> str:
        return f"{self.model}:0:{self.position}"


@dataclass(frozen=True)
class Manifest:
    models: list[str]
    inputs: list[Port]
    outputs: list[Port]
    connections: list[tuple[Port, Port]]
    """Pairs of an output and an input that it feeds."""


def parse(data: bytes) -> Manifest:
    try:
        root = json.loads(data)
    except json.JSONDecodeError as error:
        raise MalformedFileError(f"not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}") from None
    if not isinstance(root, dict):
        raise MalformedFileError("it must be a JSON object")

    models = [str(inner_path(name)) for name in _list_of(str, root, "models")]
    if not models:
        raise MalformedFileError('"models" must name at least one file')
    if len(models) > MAX_MODELS:
        raise LimitError(f"{len(models)} models are over the limit of {MAX_MODELS}")
    _check_types(models, _list_of(str, root, "model-types"))
    for name in _list_of(str, root, "configs"):
        inner_path(name)  # they hold onert's settings, which change no result

    return Manifest(
        models,
        inputs=[_port(text) for text in _list_of(str, root, "pkg-inputs")],
        outputs=[_port(text) for text in _list_of(str, root, "pkg-outputs")],
        connections=[
            (_port(connection.get("from")), _port(text))
            for connection in _list_of(dict, root, "model-connect")
            for text in _list_of(str, connection, "to")
        ],
    )


def for_one_model(name: str) -> bytes:
    version = {"major-version": "1", "minor-version": "0", "patch-version": "0"}
    return (json.dumps(version | {"models": [name], "model-types": ["circle"]}, indent=2) + "\n").encode()


def _check_types(models: list[str], types: list[str]) -> None:
    """A file's own identifier tells Circle from TFLite, so only the other types matter."""
    for name in types:
        if name.lower() not in ("circle", "tflite"):
            raise UnsupportedError(f"models of type {name!r} cannot be run, only circle and tflite")
    for name in models[len(types) :]:
        if name.lower().endswith(".tvn"):
            raise UnsupportedError(f"{name!r} is an NPU binary, which cannot be run")


def _list_of(kind: type, table: dict[str, Any], key: str) -> list[Any]:
    values = [] if table.get(key) is None else table[key]
    if not isinstance(values, list) or not all(isinstance(value, kind) for value in values):
        raise MalformedFileError(f'"{key}" must be a list of {"strings" if kind is str else "objects"}')
    return values


def _port(text: object) -> Port:
    match = _PORT.fullmatch(text) if isinstance(text, str) else None
    if match is None:
        raise MalformedFileError(f'expected "model:subgraph:io", such as "0:0:1", not {json.dumps(text)}')
    model, subgraph, position = map(int, match.groups())
    if subgraph != 0:
        raise UnsupportedError(f"{text!r} names subgraph {subgraph}, but only main subgraphs can be connected")
    return Port(model, position)
