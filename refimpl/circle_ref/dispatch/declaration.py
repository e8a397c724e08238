"""The `@kernel` declaration, and the table of all declared kernels."""

import importlib
import inspect
import json
import typing
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar

from circle_ref.dispatch.accuracy import EXACT, Accuracy
from circle_ref.dispatch.roles import Role
from circle_ref.model import Operator
from circle_ref.quantization.arithmetic import Arithmetic
from circle_ref.quantization.tensors import Operand, State, TensorSpec

F = TypeVar("F", bound=Callable[..., Any])

Struct = Mapping[str, Mapping[int, str] | None]
"""The int32 fields that a struct begins with, in order. An enum has the names of its values, and a number None."""

LITERT = "LiteRT's reference kernel"
LUCI = "luci-interpreter"

INDEX = Path(__file__).with_name("index.json")
"""Generated: the module of each operator's kernels, so that a run starts without importing the others."""


@dataclass(frozen=True)
class Node:
    """One operator in a model, as known before it runs. `node["weights"]` is an operand's spec, by parameter name."""

    operator: Operator
    operands: Mapping[str, Any]
    outputs: tuple[TensorSpec, ...]
    options: Mapping[str, Any]
    arithmetic: Arithmetic

    def __getitem__(self, name: str) -> Any:
        return self.operands[name]

    @property
    def output(self) -> TensorSpec:
        return self.outputs[0]


@dataclass(frozen=True)
class Parameter:
    name: str
    role: Role
    is_optional: bool = False
    is_variadic: bool = False


@dataclass(frozen=True)
class Kernel:
    operator: str
    function: Callable[..., Any]
    types: frozenset[str]
    accuracy: Accuracy = EXACT
    main: str | None = None
    when: Callable[[Node], bool] | None = None
    rule: str | None = None
    source: str = LITERT
    ignores: Mapping[str, str] = field(default_factory=dict)
    struct: Struct | None = None

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.function, eval_str=True)

    @cached_property
    def operands(self) -> tuple[Parameter, ...]:
        parameters = self._signature.parameters.values()
        return tuple(_described(each) for each in parameters if each.kind is not each.KEYWORD_ONLY)

    @cached_property
    def keywords(self) -> dict[str, Parameter]:
        parameters = self._signature.parameters.values()
        return {each.name: _described(each) for each in parameters if each.kind is each.KEYWORD_ONLY}

    def result_roles(self, count: int) -> list[Role]:
        """The role of each result, for an operator with this many outputs."""
        returned = self._signature.return_annotation
        if typing.get_origin(returned) is list:
            return [_role(typing.get_args(returned)[0])] * count
        if typing.get_origin(returned) is tuple:
            return [_role(each) for each in typing.get_args(returned)]
        return [] if returned is None else [_role(returned)]

    @cached_property
    def computes_on_reals(self) -> bool:
        """Whether it also serves as the dequantize, compute, quantize form of its operator."""
        roles = [each.role for each in self.operands] + (self.result_roles(1) if self.main == "output" else [])
        return "f32" in self.types and any(role in (Role.REAL, Role.MOVED) for role in roles)

    @cached_property
    def is_special(self) -> bool:
        """Whether it serves only some operands of its types."""
        demands = (Role.QUANTIZED, Role.QUANTIZED_WEIGHTS)
        return self.when is not None or any(each.role in demands for each in self.operands)

    @property
    def applies_when(self) -> str | None:
        """The words that complete "Applies when", with their full stop. None if the type alone decides."""
        conditions = []
        parameters = (*self.operands, *self.keywords.values())
        if contract := [each.name for each in parameters if each.role == Role.QUANTIZED]:
            names = ", ".join(f"`{name}`" for name in contract)
            conditions.append(f"TFLite's quantization contract holds for {names}")
        if self.when:
            conditions.append(" ".join((self.when.__doc__ or "").split()).removeprefix("Whether ").removesuffix("."))
        return "; and ".join(conditions) + "." if conditions else None


def _described(parameter: inspect.Parameter) -> Parameter:
    is_union = typing.get_origin(parameter.annotation) in (typing.Union, UnionType)
    choices = typing.get_args(parameter.annotation) if is_union else (parameter.annotation,)
    is_optional = NoneType in choices or parameter.default is not parameter.empty
    return Parameter(parameter.name, _role(choices[0]), is_optional, parameter.kind is parameter.VAR_POSITIONAL)


def _role(annotation: Any) -> Role:
    if typing.get_origin(annotation) is typing.Annotated:
        return typing.get_args(annotation)[1]
    return Role.OPERAND if annotation is Operand else Role.STATE if annotation is State else Role.STORED


_KERNELS: dict[str, list[Kernel]] = {}


def kernel(
    operator: str,
    *,
    types: Iterable[str],
    accuracy: Accuracy = EXACT,
    main: str | None = None,
    when: Callable[[Node], bool] | None = None,
    rule: str | None = None,
    source: str = LITERT,
    ignores: Mapping[str, str] | None = None,
    struct: Struct | None = None,
) -> Callable[[F], F]:
    """Declare a function as the meaning of an operator for some types. Its docstring is the specification.

    All kernels of an operator stand in one module, in the order in which they are tried.

    operator: the schema name, or "CUSTOM.code", or "STABLEHLO_CUSTOM_CALL.target".
    types:    the labels that the main operand may have. Empty for an operator that has no one type.
    main:     the parameter whose type selects the kernel, or "output". By default the first operand.
    when:     a further condition for choosing this kernel: a function whose docstring is one sentence, "Whether ...".
    rule:     "litert", "luci" or "hybrid" for integer arithmetic that a float kernel can stand in for.
              "litert" is implied when all types are quantized, unless the kernel says "real" or "plain".
    source:   where the definition comes from.
    ignores:  for each option that has no effect on the result, the reason.
    struct:   for a custom operator whose options are a C struct and no FlexBuffers map, the fields.
    """
    labels = frozenset(types)
    if rule is None and labels and all(label.startswith("q") for label in labels):
        rule = "litert"

    def declare(function: F) -> F:
        declared = Kernel(operator, function, labels, accuracy, main, when, rule, source, ignores or {}, struct)
        for earlier in _KERNELS.get(operator, ()):
            _check_order(earlier, declared)
        _KERNELS.setdefault(operator, []).append(declared)
        return function

    return declare


def _check_order(earlier: Kernel, later: Kernel) -> None:
    first, second = earlier.function, later.function
    if first.__module__ != second.__module__:
        raise TypeError(f"the kernels of {later.operator} belong in one module, and some are in {first.__module__}")
    share_a_type = earlier.types & later.types or not earlier.types
    if share_a_type and not earlier.is_special and later.is_special:
        raise TypeError(
            f"declare {second.__name__} before {first.__name__}, which takes the same types with no condition"
        )


@cache
def all_kernels() -> Mapping[str, list[Kernel]]:
    """Every module under `ops` is found by itself, so there is no list to keep."""
    package = Path(__file__).parents[1]
    for path in sorted(package.glob("ops/**/[!_.]*.py")):
        importlib.import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
    return dict(sorted(_KERNELS.items()))


@cache
def declared_kernels(operator: str) -> list[Kernel]:
    """One operator's kernels. The index only saves time: where it is out of date, all modules are imported."""
    if module := _index().get(operator):
        with suppress(ModuleNotFoundError):
            importlib.import_module(module)
    return _KERNELS.get(operator) or all_kernels().get(operator, [])


@cache
def _index() -> dict[str, str]:
    return json.loads(INDEX.read_text("utf-8"))


def index_text() -> str:
    """What `INDEX` should hold."""
    modules = {operator: kernels[0].function.__module__ for operator, kernels in all_kernels().items()}
    return json.dumps(modules, indent=1, sort_keys=True) + "\n"
