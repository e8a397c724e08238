"""A second opinion on a model file, from the code that the FlatBuffers compiler generates for its schema.

A .circle file is read by circle-schema, and a .tflite file by ai-edge-litert. Each field that they find is
compared with the field of the same name in our model.
"""

import importlib
import re
from functools import cache
from typing import Any

import numpy as np
from circle_schema import circle

from circle_ref.model import schema
from circle_ref.model.graph import Buffer, IndexVector, Model, Operator, OperatorCode, Subgraph
from circle_ref.model.options import Options

_OUR_NAMES = {"adjX": "adjoint_lhs", "adjY": "adjoint_rhs"}
_ENUM_OF_FIELD = {
    "builtin_code": "BuiltinOperator",
    "compression_type": "CompressionType",
    "custom_options_format": "CustomOptionsFormat",
    "format": "DimensionType",
    "type": "TensorType",
}
# The table that a union's tag selects is compared instead of the tag.
_UNION_TAGS = {"detailsType", "arraySegmentsType", "arrayIndicesType", "builtinOptionsType", "builtinOptions2Type"}
_UNIONS = {"details", "array_segments", "array_indices", "builtin_options"}


def differences_from_bindings(model: Model, data: bytes) -> list[str]:
    """Where the bindings, reading the file `data`, find something other than `model`."""
    comparison = _Comparison(data)
    comparison.table(model, comparison.root, "model")
    return comparison.differences


@cache
def _our_name(attribute: str) -> str:
    return _OUR_NAMES.get(attribute) or re.sub("([A-Z])", r"_\1", attribute).lower()


@cache
def _generated(is_circle: bool, name: str) -> Any:
    """A generated class. circle-schema keeps each in a module of the same name."""
    if is_circle:
        return getattr(getattr(circle, name.removesuffix("T")), name)
    return getattr(importlib.import_module("ai_edge_litert.schema_py_generated"), name)


class _Comparison:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.is_circle = data[4:8] == b"CIR0"
        self.root = _generated(self.is_circle, "ModelT").InitFromPackedBuf(data, 0)
        self.differences: list[str] = []

    def table(self, ours: Any, theirs: Any, place: str) -> None:
        our_fields = self.our_fields(ours)
        for name, their_value in self.their_fields(ours, theirs).items():
            our_value = our_fields.get(name)
            if our_value is None or their_value is None:
                is_same = our_value is their_value
            else:
                is_same = self.is_same(our_value, their_value, ours, name, f"{place}.{name}")
            if not is_same:
                self.differences.append(f"{place}.{name}: ours {our_value!r:.80}, theirs {their_value!r:.80}")

    def our_fields(self, ours: Any) -> dict[str, Any]:
        if isinstance(ours, Options):
            return dict(ours)
        if isinstance(ours, Model | Subgraph):
            return vars(ours) | {name: None for name in ours.absent if not getattr(ours, name)}
        if isinstance(ours, OperatorCode):
            return vars(ours) | {"builtin_code": ours.name}
        if isinstance(ours, Operator):
            return vars(ours) | {"builtin_options": ours.options}
        return vars(ours)

    def their_fields(self, ours: Any, theirs: Any) -> dict[str, Any]:
        """The fields under our names, with those that only say where another is stored resolved."""
        fields = {_our_name(name): value for name, value in vars(theirs).items() if name not in _UNION_TAGS}
        if isinstance(ours, Model):
            del fields["version"]
        elif isinstance(ours, OperatorCode):
            byte = fields.pop("deprecated_builtin_code")
            fields["builtin_code"] = fields["builtin_code"] or byte
        elif isinstance(ours, Buffer):
            self.resolve_appended(fields, "data", "offset", "size")
        elif isinstance(ours, Operator):
            fields["code"] = self.root.operatorCodes[fields.pop("opcode_index")]
            fields["builtin_options"] = fields.pop("builtin_options2") or fields["builtin_options"]
            self.resolve_appended(fields, "custom_options", "large_custom_options_offset", "large_custom_options_size")
        return fields

    def resolve_appended(self, fields: dict[str, Any], name: str, offset_name: str, size_name: str) -> None:
        offset, size = fields.pop(offset_name), fields.pop(size_name)
        if offset > 1:
            fields[name] = np.frombuffer(self.data, np.uint8, size, offset)

    def is_same(self, ours: Any, theirs: Any, owner: Any, name: str, place: str) -> bool:
        if isinstance(theirs, bytes | str):
            text = theirs if isinstance(theirs, str) else theirs.decode("utf-8", "surrogateescape")
            return bool(ours == text)
        if isinstance(ours, str):
            return bool(self.enum_number(owner, name, ours) == theirs)
        if isinstance(ours, int | float):
            return repr(type(theirs)(ours)) == repr(theirs)
        if isinstance(ours, bytes | memoryview):
            return bytes(ours) == bytes(theirs)
        if isinstance(theirs, np.ndarray):
            numbers = [self.enum_number(owner, name, each) if isinstance(each, str) else each for each in ours]
            return np.array(numbers, theirs.dtype).tobytes() == theirs.tobytes()
        if isinstance(ours, tuple):
            for index, pair in enumerate(zip(ours, theirs, strict=False)):
                self.table(*pair, f"{place}[{index}]")
            return len(ours) == len(theirs)
        table = ours.table if isinstance(ours, Options | IndexVector) else type(ours).__name__
        if name in _UNIONS and type(theirs).__name__ != f"{table}T":
            return False
        self.table(ours, theirs, place)
        return True

    def enum_number(self, owner: Any, field: str, member: str) -> int | None:
        if member.startswith(schema.UNKNOWN):
            return int(member.removeprefix(schema.UNKNOWN))
        enum = schema.fields_of(owner.table)[field].enum if isinstance(owner, Options) else _ENUM_OF_FIELD[field]
        return getattr(_generated(self.is_circle, enum), member, None)
