"""The form of a target's data, and the findings that follow from it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Literal

from circle_ref.checking.targets import TARGETS
from circle_ref.dispatch.binding import BoundKernel
from circle_ref.dispatch.choosing import KernelChoice
from circle_ref.dispatch.lookup import definition_name
from circle_ref.errors import InvalidInputError
from circle_ref.execution.plan import Plan
from circle_ref.model import Model
from circle_ref.model.findings import Finding, Place

Severity = Literal["error", "warning"]
"""An error if the runtime refuses the model or crashes on it; a warning if it may give other values."""

ANY = "any"
"""In place of a list of types or operators."""

_WEIGHTS_AT = {
    **dict.fromkeys(["CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL"], 1),
    **dict.fromkeys(["SVDF", "RNN", "UNIDIRECTIONAL_SEQUENCE_RNN", "BIDIRECTIONAL_SEQUENCE_RNN"], 1),
    **dict.fromkeys(["LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", "BIDIRECTIONAL_SEQUENCE_LSTM"], 2),
}


@dataclass(frozen=True)
class OperatorRule:
    severity: Severity
    name: str
    operators: str
    applies: Callable[[KernelChoice], bool]
    message: str
    """A sentence without its subject, which is the runtime."""


@dataclass(frozen=True)
class TensorRule:
    severity: Severity
    name: str
    applies: Callable[[Model, Plan, int], bool]
    message: str


@dataclass(frozen=True)
class Target:
    name: str
    operators: Mapping[str, str]
    """For each operator that it has, the forms that it takes, as `form_of` writes them."""
    operator_rules: Sequence[OperatorRule]
    tensor_rules: Sequence[TensorRule] = ()

    def findings(self, model: Model, plan: Plan, kernels: Mapping[int, BoundKernel]) -> Iterator[Finding]:
        for index in range(len(plan.specs)):
            for rule in self.tensor_rules:
                if rule.applies(model, plan, index):
                    yield self._finding(Place(model, plan.number, tensor=index), rule.severity, rule.name, rule.message)
        for position, kernel in kernels.items():
            yield from self._of_operator(Place(model, plan.number, position), kernel.choice)

    def _of_operator(self, place: Place, choice: KernelChoice) -> Iterator[Finding]:
        name, form = definition_name(choice.node.operator), form_of(choice)
        if name not in self.operators:
            yield self._finding(place, "error", "operator", f"has no kernel for {name}")
        elif not _is_listed(form, self.operators[name]):
            message = f"has no {name} kernel for {form}; it takes {', '.join(self.operators[name].split())}"
            yield self._finding(place, "error", "type", message)
        else:
            for rule in self.operator_rules:
                if _is_listed(name, rule.operators) and rule.applies(choice):
                    yield self._finding(place, rule.severity, rule.name, rule.message)

    def _finding(self, place: Place, severity: Severity, rule: str, message: str) -> Finding:
        report = place.error if severity == "error" else place.warning
        return report(f"target-{rule}", f"{self.name} {message}")


def _is_listed(word: str, words: str) -> bool:
    return words == ANY or word in words.split()


def form_of(choice: KernelChoice) -> str:
    """The type of the main operand. A "+" adds that of weights of another type, or that of QUANTIZE's result."""
    if choice.main is None:
        return ANY
    name = choice.node.operator.name
    if name == "QUANTIZE":
        return "+".join(spec.label for spec in (choice.inputs[0][1], choice.node.output) if spec)
    weights = choice.inputs[_WEIGHTS_AT[name]][1] if name in _WEIGHTS_AT else None
    if weights is None or weights.label == choice.main.label:
        return choice.main.label
    return f"{choice.main.label}+{weights.label}"


def target_named(name: str) -> Target:
    if name not in TARGETS:
        raise InvalidInputError(f"there is no target {name!r}; choose from {', '.join(TARGETS)}")
    return import_module(f"{__package__}.{name}").TARGET
