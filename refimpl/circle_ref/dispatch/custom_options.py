"""The options of custom operators, for which no schema vouches."""

import typing
from typing import Any

import numpy as np

from circle_ref.dispatch.declaration import Kernel, Struct
from circle_ref.errors import UnsupportedError, require
from circle_ref.formats.flexbuffer import decode_map
from circle_ref.model import Operator

# Writers are loose about numbers: a flag may be an integer, and a whole float may be one too.
_ACCEPTED: dict[type, tuple[type, ...]] = {bool: (bool, int), int: (int,), float: (float, int), str: (str,)}


def call_text(operator: Operator, field: str) -> str:
    """A string of STABLEHLO_CUSTOM_CALL's option table, which may be absent like the table itself."""
    return (operator.options and operator.options.get(field)) or ""


def option_bytes(operator: Operator) -> bytes:
    if operator.name == "CUSTOM":
        return operator.custom_options or b""
    return (operator.options and operator.options.get("custom_attributes")) or b""


def decoded_options(operator: Operator) -> dict[str, Any]:
    if operator.custom_options_format != "FLEXBUFFERS":
        raise UnsupportedError(f"its custom options have the format {operator.custom_options_format}")
    return decode_map(option_bytes(operator), "custom options")


def _struct_options(data: bytes, fields: Struct) -> dict[str, Any]:
    size = 4 * len(fields)
    require(len(data) >= size, f"its custom options must hold {', '.join(fields)} in {size} bytes, not {len(data)}")
    options: dict[str, Any] = {}
    for (name, enum), number in zip(fields.items(), np.frombuffer(data[:size], "<i4").tolist(), strict=True):
        if enum:
            known = ", ".join(f"{value} ({meaning})" for value, meaning in enum.items())
            require(number in enum, f"option {name} must be one of {known}, not {number}")
        options[name] = enum[number] if enum else number
    return options


def checked_options(operator: Operator, kernel: Kernel) -> dict[str, Any]:
    """The decoded options, once each that the kernel takes has the type that its annotation gives."""
    if kernel.struct:
        return _struct_options(option_bytes(operator), kernel.struct)
    options, annotations = decoded_options(operator), typing.get_type_hints(kernel.function)
    for name in sorted(options.keys() & kernel.keywords.keys()):
        value, wanted = options[name], annotations[name]
        if wanted == list[int]:
            is_list = isinstance(value, list) and all(type(each) is int for each in value)
            require(is_list, f"option {name} must be a list of integers")
        elif wanted in _ACCEPTED:
            rule = f"option {name} must be of type {wanted.__name__}, not {type(value).__name__}"
            require(type(value) in _ACCEPTED[wanted], rule)
        if wanted is float:
            with np.errstate(over="ignore"):
                options[name] = float(np.float32(value))  # as runtimes read it, and as builtin options are stored
    return options
