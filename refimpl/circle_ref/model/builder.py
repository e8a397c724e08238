"""Building a model in Python."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from circle_ref.errors import require
from circle_ref.model import schema, storage, types
from circle_ref.model.graph import (
    ABSENT,
    Buffer,
    Model,
    Operator,
    OperatorCode,
    Quantization,
    Signature,
    Subgraph,
    Tensor,
    TensorMap,
)
from circle_ref.model.options import Options
from circle_ref.model.versions import with_needed_versions


def affine(scale: ArrayLike, zero_point: ArrayLike = 0, axis: int = 0) -> Quantization:
    """Quantization with one scale, or with one for each index of an axis. Scales are rounded to float32."""
    scales = np.asarray(scale, np.float32).ravel()
    return Quantization(tuple(scales.tolist()), tuple(np.broadcast_to(zero_point, scales.shape).tolist()), axis)


class Builder:
    """Collects the tensors and operators of one subgraph. Tensors are referred to by their index."""

    def __init__(self, name: str = "main") -> None:
        self.index = 0
        self.inputs: list[int] = []
        self.outputs: list[int] = []
        self.tensors: list[Tensor] = []
        self._name = name
        self._operators: list[Operator] = []
        self._family = [self]
        self._buffers: dict[bytes | None, int] = {None: 0}
        self._signatures: list[Signature] = []

    def subgraph(self, name: str | None = None) -> "Builder":
        """A builder for a further subgraph of the same model. Its `index` goes into options."""
        other = Builder(name or f"subgraph{len(self._family)}")
        other.index, other._family = len(self._family), self._family
        other._buffers, other._signatures = self._buffers, self._signatures
        self._family.append(other)
        return other

    def tensor(self, type: str, shape: Sequence[int] | None = None, *, data: bytes | None = None, **fields: Any) -> int:
        """Add a tensor. A size of -1 is dynamic; `fields` are those of `Tensor`. Equal data shares one buffer."""
        sizes = None if shape is None else tuple(int(size) for size in shape)
        if sizes and -1 in sizes:
            fields["shape_signature"], sizes = sizes, tuple(abs(size) for size in sizes)
        fields.setdefault("name", f"tensor{len(self.tensors)}")
        buffer = self._buffers.setdefault(data or None, len(self._buffers))
        self.tensors.append(Tensor(type=type, shape=sizes, buffer=buffer, **fields))
        return len(self.tensors) - 1

    def input(self, type: str, shape: Sequence[int] | None, **fields: Any) -> int:
        fields.setdefault("name", f"input{len(self.inputs)}")
        self.inputs.append(self.tensor(type, shape, **fields))
        return self.inputs[-1]

    def constant(self, values: ArrayLike, type: str | None = None, **fields: Any) -> int:
        """Add a constant from stored values. Without a type, it takes the array's."""
        array = np.asarray(values, types.dtype_of(type) if type else None)
        type = type or types.type_of_dtype(array.dtype)
        return self.tensor(type, array.shape, data=storage.encode(type, array), **fields)

    def operator(
        self,
        name: str,
        inputs: Sequence[int | None],
        outputs: Sequence[int],
        options: Mapping[str, Any] | None = None,
        *,
        version: int | None = None,
        custom_code: str | None = None,
        omit_options: bool = False,
        **fields: Any,
    ) -> None:
        """Add an operator. None is an absent operand; `fields` are those of `Operator`.

        Without a `version`, the operator gets the one that its types and options need in TFLite.
        """
        require(name in schema.operator_codes(), f"the schema has no operator {name}")
        table = schema.options_table_of(name)
        require(table or not options, f"{name} has no options")
        code = OperatorCode(name, custom_code, version or 1, is_version_open=not version)
        operands = tuple(ABSENT if index is None else index for index in inputs)
        filled = Options(table, **(options or {})) if table and not omit_options else None
        self._operators.append(Operator(code, operands, tuple(outputs), filled, **fields))

    def signature(self, key: str, inputs: Mapping[str, int], outputs: Mapping[str, int]) -> None:
        """Make this subgraph an entry point under the given names."""
        maps = [tuple(TensorMap(name, index) for name, index in side.items()) for side in (inputs, outputs)]
        self._signatures.append(Signature(key, self.index, maps[0], maps[1]))

    def build(self) -> Model:
        """The model with all its subgraphs."""
        subgraphs = tuple(
            Subgraph(tuple(each.tensors), tuple(each._operators), tuple(each.inputs), tuple(each.outputs), each._name)
            for each in self._family
        )
        buffers = tuple(Buffer(data) for data in self._buffers)
        return with_needed_versions(Model(subgraphs, buffers, signature_defs=tuple(self._signatures) or None))
