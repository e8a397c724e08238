"""An operator bound to its kernel: operands are converted on the way in, and results on the way out."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from circle_ref.dispatch.accuracy import KernelCall
from circle_ref.dispatch.choosing import KernelChoice, choose
from circle_ref.dispatch.context import Context
from circle_ref.dispatch.declaration import Parameter
from circle_ref.dispatch.roles import Role
from circle_ref.errors import CircleError, InvalidModelError, require
from circle_ref.formats.arithmetics import load_arithmetic
from circle_ref.model import types
from circle_ref.model.types import Array
from circle_ref.quantization.tensors import Operand, State, TensorSpec
from circle_ref.windows import Window

_LOADERS: dict[Role, Callable[[Operand], Any]] = {
    Role.REAL: lambda operand: operand.real,
    Role.WEIGHTS: lambda operand: operand.dequantized,
    Role.MOVED: lambda operand: operand.dequantized,
    Role.BITS: lambda operand: operand.values,
    Role.INTS: lambda operand: _as_int64(operand.values),
    Role.STORED: lambda operand: operand.values,
    Role.STATE: lambda operand: State(operand.spec, operand.values),
}


class BoundKernel:
    def __init__(
        self, choice: KernelChoice, context: Context, intermediates: Sequence[TensorSpec], place: Hashable
    ) -> None:
        self.choice = choice
        self._setting = context, intermediates, place
        self._others: dict[Hashable, BoundKernel | None] = {}
        self._function = choice.kernel.function
        self._moves_stored = choice.moves_stored_values
        zeroed = choice.zeroed
        loaders = [_zeros if spec in zeroed else self._loader(parameter) for parameter, spec in choice.inputs]
        self._loaders = [(at, load) for at, load in enumerate(loaders) if load]
        self._absent = [None] * len(loaders)
        self._states = [
            at for at, (parameter, spec) in enumerate(choice.inputs) if spec and parameter.role == Role.STATE
        ]
        self._gives_numbers = [
            role == Role.REAL or (role == Role.MOVED and not self._moves_stored) for role, _ in choice.outputs
        ]
        node = choice.node
        provided: dict[str, Callable[[], Any]] = {
            "output": lambda: node.output,
            "outputs": lambda: node.outputs,
            "intermediates": lambda: tuple(intermediates),
            "arithmetic": lambda: node.arithmetic,
            "rule": lambda: node.arithmetic.rule(node.operator.name, choice.main.label if choice.main else ""),
            "context": lambda: context,
            "place": lambda: place,
            "operator": lambda: node.operator,
            "window": lambda: Window.from_options(node.options),
            "zero": self._zero,
        }
        self._keywords: dict[str, Any] = {}
        for name, parameter in choice.kernel.keywords.items():
            if name in provided:
                self._keywords[name] = provided[name]()
            elif name in node.options:
                self._keywords[name] = node.options[name]
            else:
                require(parameter.is_optional, f"option {name} is missing")

    def _loader(self, parameter: Parameter) -> Callable[[Operand], Any] | None:
        """None if the kernel takes the operand itself."""
        role = Role.STORED if parameter.role == Role.MOVED and self._moves_stored else parameter.role
        load = _LOADERS.get(role)
        main = self.choice.main
        if role in (Role.WEIGHTS, Role.QUANTIZED_WEIGHTS) and main is not None and main.label in types.FLOAT:
            return (lambda operand: load(operand.as_hybrid_weights())) if load else Operand.as_hybrid_weights
        return load

    def _zero(self) -> Array:
        moved = self.choice.moved
        if not self._moves_stored:
            return np.zeros((), np.float32)
        if moved[0].type == "STRING":
            return np.array(b"", object)
        quantized = next((spec for spec in moved if spec.is_quantized), None)
        return quantized.store(0.0) if quantized else np.zeros((), moved[0].dtype)

    def _arguments(self, inputs: Sequence[Operand | None]) -> list[Any]:
        arguments: list[Any] = [*inputs, *self._absent][: len(self._absent)]
        for at, load in self._loaders:
            arguments[at] = arguments[at] and load(arguments[at])
        return arguments

    def _call(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Sequence[Any]:
        returned = self._function(*arguments, **keywords)
        return returned if isinstance(returned, (list, tuple)) else () if returned is None else (returned,)

    def __call__(self, inputs: Sequence[Operand | None]) -> tuple[list[Array], dict[int, Array]]:
        """The stored values of each output, and of each state operand that was updated, by its position."""
        arguments = self._arguments(inputs)
        results, outputs = self._call(arguments, self._keywords), self.choice.outputs
        if len(results) != len(outputs):
            raise InvalidModelError(f"it gives {len(results)} results but has {len(outputs)} outputs")
        stored = list(map(self._stored, results, range(len(results))))
        if not self._states:
            return stored, {}
        return stored, {at: arguments[at].updated for at in self._states if arguments[at].updated is not None}

    def _stored(self, result: Any, position: int) -> Array:
        spec = self.choice.outputs[position][1]
        if isinstance(result, Operand):
            return result.converted_to(spec).values
        values = np.asarray(result, object if isinstance(result, bytes) else None)
        if self._gives_numbers[position] and (spec.is_encoded or _are_alike_floats(spec.dtype, values.dtype)):
            return spec.store(values)
        if values.dtype != spec.dtype:
            given = types.type_of_dtype(values.dtype)
            raise InvalidModelError(f"it gives {given}, but tensor {spec.tensor.name!r} is {spec.type}")
        return values

    def gives_numbers(self, position: int) -> bool:
        """Whether the kernel returns this result as real numbers, and not as it is stored."""
        return self._gives_numbers[position]

    def under(self, arithmetic: str, **options: Any) -> "BoundKernel | None":
        """The same operator in a preset arithmetic, with some options changed. None if it has no kernel there."""
        key, node = (arithmetic, *options.items()), self.choice.node
        if key not in self._others:
            self._others[key] = None
            inputs = [spec for _, spec in self.choice.inputs]
            with suppress(CircleError):
                choice = choose(node.operator, inputs, node.outputs, load_arithmetic(arithmetic))
                choice = replace(choice, node=replace(choice.node, options={**node.options, **options}))
                self._others[key] = BoundKernel(choice, *self._setting)
        return self._others[key]

    def call_of(
        self, inputs: Sequence[Operand | None], position: int, result: Array | None, unit: float | None = None
    ) -> KernelCall:
        """The call that gave a stored result. Without one, the kernel is called, and its result is not rounded."""
        spec = self.choice.node.outputs[position]
        arguments, parameters = self._arguments(inputs), self.choice.kernel.operands
        named = {
            each.name: tuple(arguments[at:]) if each.is_variadic else arguments[at]
            for at, each in enumerate(parameters)
        }

        def rerun(**changes: Any) -> Array:
            given = named | {name: changes.pop(name) for name in named if name in changes}
            flat = [
                one for each in parameters for one in (given[each.name] if each.is_variadic else [given[each.name]])
            ]
            return np.asarray(self._call(flat, self._keywords | changes)[position])

        numbers = rerun() if result is None else Operand(spec, result).real
        unit = unit or types.precision_of(spec.dtype)[0]
        return KernelCall(named, self._keywords, numbers, position, unit, rerun, self.choice.node.operands, spec)


def _zeros(operand: Operand) -> Array:
    return np.zeros(operand.shape)


@cache
def _are_alike_floats(first: np.dtype[Any], second: np.dtype[Any]) -> bool:
    """Whether both are real floats, or both complex."""
    return (types.is_float(first) and types.is_float(second)) or first.kind == second.kind == "c"


def _as_int64(values: Array) -> Array:
    # The greatest uint64 values stay far out of range instead of turning negative.
    return np.asarray(np.minimum(values, 2**63 - 1) if values.dtype == np.uint64 else values).astype(np.int64)
