"""The `g` of a recipe: a builder that also draws the case's data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from circle_recipes.tensor_types import Range, Type, covering, drawn, quantized
from circle_ref.entry import Call as Call
from circle_ref.model import Model, types
from circle_ref.model.builder import Builder
from circle_ref.model.graph import Shape
from circle_ref.model.types import Array
from circle_ref.quantization.arithmetic import Arithmetic
from circle_ref.seeded import Stream

TypeLike = str | Type
_OPERATOR_FIELDS = ("custom_options", "mutating_variable_inputs", "omit_options")


@dataclass(frozen=True)
class Value:
    """A tensor in a recipe's graph. The shape of a computed one is None unless the recipe states it."""

    index: int
    type: Type
    shape: Shape | None
    between: Range | None = None
    values: Array | None = None
    """The stored values of a constant, or of an input in the first call."""


@dataclass(frozen=True)
class Case:
    """A model and the calls to make on it, in order and on one interpreter."""

    id: str
    model: Model
    calls: tuple[Call, ...]
    arithmetic: str | Arithmetic | None = None
    """Set for a case whose purpose is one named arithmetic."""
    files: Mapping[str, Model] = field(default_factory=dict)
    """Other models that must lie beside this one, by file name."""


class Graph:
    """A type is a label such as "f32" or "qi8", or a `Type` that fixes the quantization too."""

    def __init__(self, stream: Stream, builder: Builder | None = None) -> None:
        self.stream = stream
        self.builder = builder or Builder()
        self.inputs: list[Value] = []
        self.arithmetic: str | Arithmetic | None = None
        self.files: dict[str, Model] = {}
        self.misalignment = 0
        self._calls: list[Call] = []

    def type(self, dtype: TypeLike, between: Range | None = None) -> Type:
        """A quantized label gets a scale and zero point that cover the range."""
        return dtype if isinstance(dtype, Type) else covering(dtype, between or (-2, 2), self.stream)

    def random(self, dtype: TypeLike, shape: Shape, between: Range | None = None) -> Array:
        """Stored values whose real values lie in the range."""
        return drawn(self.type(dtype, between), shape, between, self.stream)

    def input(
        self,
        dtype: TypeLike,
        shape: Shape = (),
        between: Range | None = None,
        *,
        values: ArrayLike | None = None,
        dynamic: Sequence[int] = (),
        **fields: Any,
    ) -> Value:
        """A graph input: random, or with these stored values and their shape. `dynamic` lists axes of unknown size."""
        type = self.type(dtype, between)
        array = self.random(type, shape, between) if values is None else np.array(values, type.dtype)
        declared = [-1 if axis in dynamic else size for axis, size in enumerate(array.shape)]
        index = self.builder.input(type.name, declared, quantization=type.quantization, **fields)
        self.inputs.append(Value(index, type, array.shape, between, array))
        return self.inputs[-1]

    def constant(self, values: ArrayLike, dtype: TypeLike = "i32", **fields: Any) -> Value:
        """A constant with these stored values."""
        type = self.type(dtype)
        array = np.array(values, type.dtype)
        index = self.builder.constant(array, type.name, quantization=type.quantization, **fields)
        return Value(index, type, array.shape, values=array)

    def random_constant(self, dtype: TypeLike, shape: Shape, between: Range | None = None) -> Value:
        type = self.type(dtype, between)
        return self.constant(self.random(type, shape, between), type)

    def weights(self, dtype: TypeLike, shape: Shape, *, axis: int | None = None, limit: float = 1) -> Value:
        """Random weights within +-limit. Signed types are symmetric; `axis` gives each channel its own scale."""
        if isinstance(dtype, Type) or not dtype.startswith("q"):
            return self.random_constant(dtype, shape, (-limit, limit))
        least, greatest = types.range_of(types.type_of_label(dtype))
        channels = (1 if axis is None else shape[axis],)
        scales = self.stream.uniform(channels, 0.3, 1) * 2 * limit / (greatest - least)
        zero_points = 0 if least < 0 else self.stream.integers(channels, greatest * 2 // 5, greatest * 3 // 5)
        values = self.stream.integers(shape, max(least, -greatest), greatest)
        return self.constant(values, quantized(dtype, scales, zero_points, axis or 0))

    def bias(self, x: Value, weights: Value, *, size: int | None = None, dtype: str | None = None) -> Value:
        """A bias for each of `size` channels (by default the weights' first axis), in the scale x * weights."""
        shape = (weights.shape or (1,))[:1] if size is None else (size,)
        if not (x.type.label.startswith("q") and weights.type.label.startswith("q")):
            return self.random_constant(dtype or (x.type.label if x.type.label in types.FLOAT else "f32"), shape)
        scales = x.type.scale * weights.type.scales
        type = quantized(dtype or ("qi64" if x.type.label == "qi16" else "qi32"), scales)
        return self.constant(self.stream.uniform(shape, -1, 1) // scales, type)

    def tensor(self, dtype: TypeLike, shape: Shape | None = None, between: Range | None = None, **fields: Any) -> Value:
        """A tensor with no data. `is_variable=True` makes it state."""
        type = self.type(dtype, between)
        return Value(self.builder.tensor(type.name, shape, quantization=type.quantization, **fields), type, shape)

    def op(
        self,
        name: str,
        /,
        *inputs: Value | None,
        out: TypeLike | None = None,
        out_range: float | Range | None = None,
        out_shape: Shape | None = None,
        **options: Any,
    ) -> Value:
        """Add an operator with one output, of type `out` or else of the first input's type and quantization.

        `out_range` gives a quantized output its own scale. Shapes that are not stated are filled in from a run.
        """
        between = (-out_range, out_range) if isinstance(out_range, int | float) else out_range
        if out is None:
            first = next(value.type for value in inputs if value)
            out = first.label if between else first
        output = self.tensor(out, out_shape, between)
        return self.ops(name, *inputs, out=[output], **options)[0]

    def ops(
        self,
        name: str,
        /,
        *inputs: Value | None,
        out: Sequence[TypeLike | Value],
        intermediates: Sequence[Value] = (),
        op_version: int | None = None,
        **options: Any,
    ) -> list[Value]:
        """Add an operator with any number of outputs. A custom operator is named "CUSTOM.code"."""
        outputs = [each if isinstance(each, Value) else self.tensor(each) for each in out]
        code, _, custom_code = name.partition(".")
        fields = {key: options.pop(key) for key in _OPERATOR_FIELDS if key in options}
        self.builder.operator(
            code,
            [value.index if value else None for value in inputs],
            [value.index for value in outputs],
            options,
            version=op_version,
            custom_code=custom_code or None,
            intermediates=tuple(value.index for value in intermediates) or None,
            **fields,
        )
        return outputs

    def subgraph(self, name: str | None = None) -> "Graph":
        return Graph(self.stream, self.builder.subgraph(name))

    def returns(self, *outputs: Value) -> int:
        """Set this subgraph's outputs, and give its index."""
        self.builder.outputs = [value.index for value in outputs]
        return self.builder.index

    def signature(self, key: str, inputs: Mapping[str, Value], outputs: Mapping[str, Value]) -> None:
        self.builder.signature(key, *({name: v.index for name, v in side.items()} for side in (inputs, outputs)))

    def call(self, *inputs: Array | None, signature: str | None = None, reset: bool = False) -> None:
        """Add a call. Without inputs, the first call has the inputs' own values, and later ones draw new values."""
        if not inputs and signature is None:
            inputs = tuple(
                self.random(each.type, each.shape or (), each.between) if self._calls else each.values
                for each in self.inputs
            )
        self._calls.append(Call(tuple(np.asarray(each) for each in inputs), signature, reset))

    def case(self, id: str, outputs: Value | Sequence[Value]) -> Case:
        self.returns(*([outputs] if isinstance(outputs, Value) else outputs))
        if not self._calls:
            self.call()
        model = replace(self.builder.build(), misalignment=self.misalignment)
        return Case(id, model, tuple(self._calls), self.arithmetic, self.files)
