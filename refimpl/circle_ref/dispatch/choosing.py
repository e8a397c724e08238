"""Choosing the one kernel, and so the one rule of arithmetic, that defines an operator for its types."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from circle_ref.dispatch.declaration import Kernel, Node, Parameter
from circle_ref.dispatch.delegation import arithmetic_for
from circle_ref.dispatch.lookup import kernels_of, options_of, why_not_executable
from circle_ref.dispatch.roles import Role
from circle_ref.errors import InvalidModelError, UnsupportedError, require
from circle_ref.model import Operator, types
from circle_ref.quantization.arithmetic import Arithmetic
from circle_ref.quantization.tensors import TensorSpec


@dataclass(frozen=True)
class KernelChoice:
    kernel: Kernel
    node: Node
    inputs: tuple[tuple[Parameter, TensorSpec | None], ...]
    """Each operand with the parameter that takes it."""
    outputs: tuple[tuple[Role, TensorSpec], ...]
    """Each output with the role of the result that fills it."""

    @property
    def main(self) -> TensorSpec | None:
        """The tensor whose type selects the kernel."""
        if self.kernel.main == "output" or not self.inputs:
            return self.node.outputs[0] if self.node.outputs else None
        return next(spec for parameter, spec in self.inputs if self.kernel.main in (None, parameter.name))

    @property
    def calls_subgraphs(self) -> bool:
        """Whether the kernel reaches beyond its operands, to subgraphs or to resources."""
        return "context" in self.kernel.keywords

    def specs(self, *roles: Role) -> list[TensorSpec]:
        """The operands and outputs that have one of these roles."""
        operands = [spec for parameter, spec in self.inputs if spec and parameter.role in roles]
        return operands + [spec for role, spec in self.outputs if role in roles]

    @property
    def moved(self) -> list[TensorSpec]:
        """The operands and outputs whose values are only selected or rearranged."""
        return self.specs(Role.MOVED)

    @property
    def zeroed(self) -> list[TensorSpec]:
        """Constants beside quantized operands whose scales are all 0, which is how quantizers write all zeros."""
        numbers = self.specs(Role.REAL, Role.WEIGHTS)
        quantized_types = {spec.type for spec in numbers if spec.is_quantized}
        constants = [spec for spec in numbers if spec.is_constant and spec.type in quantized_types]
        return [spec for spec in constants if spec.scales.size and not spec.is_quantized]

    @property
    def moves_stored_values(self) -> bool:
        moved = self.moved
        leader = next((spec for spec in moved if spec.is_quantized), moved[0] if moved else None)
        return leader is not None and all(leader.stores_like(spec) for spec in moved)

    @cached_property
    def rule(self) -> str:
        """litert, luci or hybrid for integer kernels; real for dequantize, compute, quantize; else plain."""
        if self.kernel.rule:
            return self.kernel.rule
        converted = self.specs(Role.REAL, Role.WEIGHTS) + ([] if self.moves_stored_values else self.moved)
        converted += self.specs(Role.OPERAND, Role.STATE) if self.kernel.computes_on_reals else []
        return "real" if any(spec.is_encoded for spec in converted) else "plain"


def choose(
    operator: Operator, inputs: Sequence[TensorSpec | None], outputs: Sequence[TensorSpec], arithmetic: Arithmetic
) -> KernelChoice:
    """The first kernel that declares the type and whose conditions hold; else the first that stands in for it."""
    kernels = kernels_of(operator)
    if not kernels:
        raise UnsupportedError(f"no kernel for {why_not_executable(operator)}")
    if any(kernel.computes_on_reals for kernel in kernels):
        kernels = [kernel for kernel in kernels if _is_used_by(arithmetic, kernel)]
    options, arithmetic = options_of(operator), arithmetic_for(operator.name, inputs, outputs, arithmetic)
    candidates, miscounts = [], []
    for kernel in kernels:
        try:
            paired, results = _paired_inputs(kernel, inputs), _paired_outputs(kernel, outputs)
        except InvalidModelError as error:
            miscounts.append((kernel, error))
            continue
        node = Node(operator, _by_name(kernel, paired), tuple(outputs), options, arithmetic)
        candidates.append(KernelChoice(kernel, node, paired, results))
    if not candidates:
        raise next((error for kernel, error in reversed(miscounts) if not kernel.is_special), miscounts[-1][1])
    for has_type in (_declares_type, _stands_in):
        for choice in candidates:
            if has_type(choice) and _meets_conditions(choice):
                _check_types_agree(choice)
                return choice
    given = ", ".join(spec.label if spec else "absent" for spec in inputs)
    accepted = ", ".join(sorted(frozenset().union(*(kernel.types for kernel in kernels))))
    results_given = ", ".join(spec.label for spec in outputs)
    raise InvalidModelError(f"it is not defined for types ({given}) to ({results_given}); it takes {accepted}")


def _is_used_by(arithmetic: Arithmetic, kernel: Kernel) -> bool:
    if kernel.rule == "hybrid":
        return arithmetic.hybrid_kernels
    return kernel.rule in (None, "plain", "real") or arithmetic.integer_kernels


def _paired_inputs(
    kernel: Kernel, inputs: Sequence[TensorSpec | None]
) -> tuple[tuple[Parameter, TensorSpec | None], ...]:
    parameters = [each for each in kernel.operands if not each.is_variadic]
    if len(parameters) < len(kernel.operands):
        parameters += [kernel.operands[-1]] * (len(inputs) - len(parameters))
    require(not any(inputs[len(parameters) :]), f"it takes at most {len(parameters)} operands, not {len(inputs)}")
    paired = tuple(zip(parameters, [*inputs, *[None] * len(parameters)], strict=False))
    for position, (parameter, spec) in enumerate(paired):
        if spec is None and not parameter.is_optional:
            raise InvalidModelError(f"operand {position} ({parameter.name}) is missing")
    return paired


def _paired_outputs(kernel: Kernel, outputs: Sequence[TensorSpec]) -> tuple[tuple[Role, TensorSpec], ...]:
    roles = kernel.result_roles(len(outputs))
    require(len(roles) == len(outputs), f"it must have {len(roles)} outputs, not {len(outputs)}")
    require(outputs or "output" not in kernel.keywords, "it must have an output")
    return tuple(zip(roles, outputs, strict=True))


def _by_name(kernel: Kernel, paired: Sequence[tuple[Parameter, TensorSpec | None]]) -> dict[str, Any]:
    specs: dict[str, Any] = {parameter.name: spec for parameter, spec in paired}
    if kernel.operands and kernel.operands[-1].is_variadic:
        specs[kernel.operands[-1].name] = tuple(spec for parameter, spec in paired if parameter.is_variadic)
    return specs


def _declares_type(choice: KernelChoice) -> bool:
    return not choice.kernel.types or (choice.main is not None and choice.main.label in choice.kernel.types)


def _stands_in(choice: KernelChoice) -> bool:
    """Whether it serves as dequantize, compute, quantize. A hybrid kernel does not: it rounds its input again."""
    kernel, main = choice.kernel, choice.main
    return kernel.computes_on_reals and kernel.rule != "hybrid" and main is not None and main.is_encoded


def _meets_conditions(choice: KernelChoice) -> bool:
    kernel, main = choice.kernel, choice.main
    in_contract = choice.specs(Role.QUANTIZED)
    if "output" in kernel.keywords and kernel.keywords["output"].role == Role.QUANTIZED:
        in_contract.append(choice.node.output)
    for spec in in_contract:
        if not (main and spec.is_per_tensor and spec.type == main.type):
            return False
        if spec.type == "INT16" and spec.zero_point != 0:
            return False
    if not all(spec.is_quantized for spec in choice.specs(Role.QUANTIZED_WEIGHTS)):
        return False
    return kernel.when is None or kernel.when(choice.node)


def _check_types_agree(choice: KernelChoice) -> None:
    """NumPy would promote mixed types, where a model must say what it means with CAST or DEQUANTIZE."""
    for parameter, spec in choice.inputs:
        if spec and parameter.role == Role.INTS and not types.is_integer(spec.type):
            raise InvalidModelError(f"{parameter.name} must be of an integer type, not {spec.type}")
    zeroed = choice.zeroed
    if len({spec.label for spec in choice.specs(Role.BITS)}) > 1:
        raise _mixed(choice.specs(Role.BITS))
    for role in (Role.REAL,) if choice.moves_stored_values else (Role.REAL, Role.MOVED):
        specs = [spec for spec in choice.specs(role) if spec not in zeroed]
        plain = {spec.label for spec in specs if not spec.is_encoded}
        encoded = any(spec.is_encoded for spec in specs)
        # Constants and results may be quantized beside floats, but computed operands are all one or the other.
        computed = {s.is_encoded for each, s in choice.inputs if s and each.role == role and not s.is_constant}
        if len(plain) > 1 or len(computed) > 1 or (encoded and not plain <= types.FLOAT):
            raise _mixed(specs)
    for spec in choice.specs(Role.WEIGHTS):
        is_real = spec.is_encoded or spec.label in types.FLOAT or spec in zeroed
        if not (is_real or (choice.main and spec.label == choice.main.label)):
            raise InvalidModelError(f"weights of type {spec.type} need a scale")


def _mixed(specs: Sequence[TensorSpec]) -> InvalidModelError:
    return InvalidModelError(f"its operands and results mix the types {', '.join(spec.label for spec in specs)}")
