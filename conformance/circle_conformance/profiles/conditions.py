"""The language in which limits and faults say where they apply. Every key that is given must hold."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import filter as matching
from functools import cached_property
from typing import Any

import numpy as np

from circle_conformance.profiles import vocabulary
from circle_conformance.profiles.files import known, listed, typed, words
from circle_conformance.profiles.predicates import (
    OF_OPERATORS,
    OF_TENSORS,
    OperatorPredicate,
    has_several_scales,
    operands,
    shapes,
    tensors,
)
from circle_conformance.profiles.value_predicates import OF_VALUES, Use, ValuePredicate
from circle_ref import MalformedFileError
from circle_ref.inner import KernelChoice, definition_name, kernel_choices
from circle_ref.model import Model, types
from circle_ref.model.types import Array

# For each key that takes positions, what must hold for the operand at one of them.
OF_POSITIONS: dict[str, Callable[[Any], bool]] = {
    "absent": lambda spec: spec is None,
    "constant": lambda spec: spec is not None and spec.is_constant,
    "computed": lambda spec: spec is not None and not spec.is_constant,
    "per_tensor": lambda spec: spec is not None and spec.is_per_tensor,
    "per_channel": lambda spec: spec is not None and has_several_scales(spec),
}
KEYS = (
    *("operators", "type", "output_type", "operand_type", "tensor_type", "rank_above", "rank_outside"),
    *("option", "option_outside", "when", *OF_POSITIONS),
)


@dataclass(frozen=True)
class Condition:
    """About an operator, or about a tensor if it has `tensor_type` or a predicate of tensors."""

    keys: Mapping[str, Any]
    """As the file has them."""
    operators: frozenset[str] | None
    of_operator: tuple[OperatorPredicate, ...]
    of_tensor: tuple[Callable[[Model, int, int], bool], ...]
    of_values: tuple[ValuePredicate, ...]

    def may_hold_for(self, choice: KernelChoice) -> bool:
        """Whether it holds as far as the model alone can tell."""
        is_named = self.operators is None or definition_name(choice.node.operator) in self.operators
        return is_named and not self.of_tensor and all(holds(choice) for holds in self.of_operator)

    def holds_for_tensor(self, model: Model, subgraph: int, index: int) -> bool:
        return bool(self.of_tensor) and all(holds(model, subgraph, index) for holds in self.of_tensor)

    def may_hold_in(self, model: Model) -> bool:
        for number, graph in enumerate(model.subgraphs):
            if any(self.holds_for_tensor(model, number, index) for index in range(len(graph.tensors))):
                return True
            if not self.of_tensor and any(map(self.may_hold_for, kernel_choices(model, number).values())):
                return True
        return False

    def where(self, use: Use) -> Array:
        """Whether it holds in a run, for each element of the output if a predicate can tell them apart."""
        holds = np.asarray(self.may_hold_for(use.choice))
        with np.errstate(all="ignore"):
            for predicate in self.of_values:
                holds = holds & predicate(use) if holds.any() else holds
        return np.asarray(holds, bool)

    @cached_property
    def text(self) -> str:
        return ", ".join(f"{key} {_plain(value)}" for key, value in self.keys.items() if key != "operators")


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} = {_plain(each)}" for name, each in value.items())
    return str(value)


def condition_from(keys: Mapping[str, Any]) -> Condition:
    names = _operators(keys["operators"]) if "operators" in keys else None
    predicates = {**OF_OPERATORS, **OF_TENSORS, **OF_VALUES}
    named = [known(name, predicates, "condition") for name in (words(keys["when"], "when") if "when" in keys else ())]
    of_operator = [*_operator_tests(keys, names), *(OF_OPERATORS[name] for name in named if name in OF_OPERATORS)]
    of_tensor = [OF_TENSORS[name] for name in named if name in OF_TENSORS]
    of_values = [OF_VALUES[name] for name in named if name in OF_VALUES]
    if "tensor_type" in keys:
        labels = vocabulary.labels(keys["tensor_type"], "tensor_type")
        of_tensor.append(lambda model, number, at: types.label_of(model.subgraphs[number].tensors[at]) in labels)
    if of_tensor and (names or of_operator or of_values):
        raise MalformedFileError("a condition on a tensor cannot stand beside one on an operator")
    if of_values and not names:
        raise MalformedFileError("a condition on values must name its operators")
    return Condition(keys, names, tuple(of_operator), tuple(of_tensor), tuple(of_values))


def _operators(value: Any) -> frozenset[str]:
    patterns = words(value, "operators")
    return frozenset(
        name
        for pattern in patterns
        for name in ("*" in pattern and matching(vocabulary.operators(), pattern)) or [vocabulary.operator(pattern)]
    )


def _operator_tests(keys: Mapping[str, Any], names: frozenset[str] | None) -> Iterator[OperatorPredicate]:
    if "type" in keys:
        main = vocabulary.labels(keys["type"], "type")
        yield lambda choice: choice.main is not None and choice.main.label in main
    if "output_type" in keys:
        results = vocabulary.labels(keys["output_type"], "output_type")
        yield lambda choice: any(spec.label in results for spec in choice.node.outputs)
    if "operand_type" in keys:
        given = typed(keys["operand_type"], dict, "operand_type").items()
        at = {_position(position): vocabulary.labels(labels, "operand_type") for position, labels in given}
        yield lambda choice: any(spec.label in at[each] for each in at for spec in operands(choice, each))
    if "rank_above" in keys:
        most = typed(keys["rank_above"], int, "rank_above")
        yield lambda choice: any(len(shape) > most for shape in shapes(tensors(choice)))
    if "rank_outside" in keys:
        ranks = listed(keys["rank_outside"], int, "rank_outside")
        yield lambda choice: any(len(shape) not in ranks for shape in shapes(operands(choice, 0)))
    for key in ("option", "option_outside"):
        if key in keys:
            yield _option_test(vocabulary.option_values(typed(keys[key], dict, key), names), key == "option")
    for key, holds in OF_POSITIONS.items():
        if key in keys:
            yield _position_test([_position(each) for each in listed(keys[key], int, key)], holds)


def _position(value: int | str) -> int:
    if not str(value).isdecimal():
        raise MalformedFileError(f"an operand is given by its position from 0, not by {value!r}")
    return int(value)


def _option_test(values: Mapping[str, list[Any]], is_among: bool) -> OperatorPredicate:
    def holds(choice: KernelChoice) -> bool:
        options = choice.node.options
        if is_among:
            return all(name in options and options[name] in values[name] for name in values)
        return any(name in options and options[name] not in values[name] for name in values)

    return holds


def _position_test(positions: list[int], holds: Callable[[Any], bool]) -> OperatorPredicate:
    return lambda choice: any(holds(next(iter(operands(choice, at)), None)) for at in positions)
