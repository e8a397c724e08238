"""The conditions that the targets' rules are written in."""

import math
from collections.abc import Callable, Iterable

from circle_ref.dispatch.choosing import KernelChoice
from circle_ref.execution.plan import Plan
from circle_ref.model import Model, types
from circle_ref.model.graph import Shape
from circle_ref.quantization.tensors import TensorSpec

Condition = Callable[[KernelChoice], bool]


def _operands(choice: KernelChoice, *positions: int) -> list[TensorSpec]:
    """Those of the operands that are given; all of them if no position is named."""
    return [spec for at, (_, spec) in enumerate(choice.inputs) if spec and (at in positions or not positions)]


def _tensors(choice: KernelChoice) -> list[TensorSpec]:
    return [*_operands(choice), *choice.node.outputs]


def _shapes(specs: Iterable[TensorSpec]) -> list[Shape]:
    """Those that the file states."""
    return [spec.tensor.shape for spec in specs if spec.tensor.shape is not None]


def _zero_points(spec: TensorSpec) -> frozenset[int]:
    quantization = spec.tensor.quantization
    return frozenset(quantization.zero_point if quantization and quantization.zero_point else (0,))


def always(_: KernelChoice) -> bool:
    return True


def both(first: Condition, second: Condition) -> Condition:
    return lambda choice: first(choice) and second(choice)


def main_type(*labels: str) -> Condition:
    return lambda choice: choice.main is not None and choice.main.label in labels


def operand_type(label: str, *positions: int) -> Condition:
    return lambda choice: any(spec.label == label for spec in _operands(choice, *positions))


def output_type(*labels: str) -> Condition:
    return lambda choice: choice.node.output.label in labels


def option(name: str, *values: object) -> Condition:
    return lambda choice: choice.node.options.get(name) in values


def any_option_set(*names: str) -> Condition:
    return lambda choice: any(choice.node.options.get(name) for name in names)


def rank_above(rank: int) -> Condition:
    return lambda choice: any(len(shape) > rank for shape in _shapes(_tensors(choice)))


def rank_outside(*ranks: int) -> Condition:
    return lambda choice: any(len(shape) not in ranks for shape in _shapes(_operands(choice, 0)))


def absent(position: int) -> Condition:
    return lambda choice: not _operands(choice, position)


def constant(position: int) -> Condition:
    return lambda choice: any(spec.is_constant for spec in _operands(choice, position))


def computed(position: int) -> Condition:
    return lambda choice: any(not spec.is_constant for spec in _operands(choice, position))


def per_channel(*positions: int) -> Condition:
    return lambda choice: any(spec.is_quantized and spec.scales.size > 1 for spec in _operands(choice, *positions))


def per_tensor(position: int) -> Condition:
    return lambda choice: any(spec.is_per_tensor for spec in _operands(choice, position))


def per_channel_output(choice: KernelChoice) -> bool:
    return choice.node.output.scales.size > 1


def broadcasts(choice: KernelChoice) -> bool:
    return len(set(_shapes(_operands(choice)))) > 1


def has_variables(choice: KernelChoice) -> bool:
    return any(spec.tensor.is_variable for spec in _operands(choice))


def has_activation(choice: KernelChoice) -> bool:
    return choice.node.options["fused_activation_function"] != "NONE"


def is_quantized(choice: KernelChoice) -> bool:
    return any(spec.is_quantized for spec in (*_operands(choice, 0), choice.node.output))


def scales_differ(choice: KernelChoice) -> bool:
    """Whether a stored value means one thing in an operand and another in a result."""
    specs = [spec for spec in _tensors(choice) if spec.label in types.QUANTIZED]
    return len({(*spec.scales, _zero_points(spec)) for spec in specs}) > 1


def has_other_probability_scale(choice: KernelChoice) -> bool:
    """Whether the output departs from TFLite's steps of 1/256 or 1/32768, as that of ONE's quantizer does."""
    output = choice.node.output
    return output.is_per_tensor and output.scale not in (2**-8, 2**-15, 2**-16)


def is_lstm_variant(choice: KernelChoice) -> bool:
    """Whether it lacks the input gate, or has peepholes, a projection or normalization."""
    return not _operands(choice, 1) or bool(_operands(choice, 10, 16, 21))


def has_int16_zero_point(choice: KernelChoice) -> bool:
    return any(spec.label == "qi16" and any(_zero_points(spec)) for spec in _tensors(choice))


def has_weight_zero_points(choice: KernelChoice) -> bool:
    return any(any(_zero_points(spec)) for spec in _operands(choice, 1))


def is_grouped(choice: KernelChoice) -> bool:
    """Whether a convolution's filter reads only some of the input's channels."""
    return len({shape[-1:] for shape in _shapes(_operands(choice, 0, 1))}) > 1


def has_several_table_rows(choice: KernelChoice) -> bool:
    return any(math.prod(shape[:-1]) > 1 for shape in _shapes(_operands(choice, 1, 2)))


def has_several_sequences(choice: KernelChoice) -> bool:
    return any(math.prod(shape[1:-1]) > 1 for shape in _shapes(_operands(choice, 0)))


def tensor_type(*labels: str) -> Callable[[Model, Plan, int], bool]:
    return lambda _, plan, index: plan.specs[index].label in labels


def constant_type(*labels: str) -> Callable[[Model, Plan, int], bool]:
    return lambda _, plan, index: plan.specs[index].is_constant and plan.specs[index].label in labels


def is_sparse(_: Model, plan: Plan, index: int) -> bool:
    return plan.graph.tensors[index].sparsity is not None


def is_appended(model: Model, plan: Plan, index: int) -> bool:
    tensor = plan.graph.tensors[index]
    return model.data_of(tensor) is not None and model.buffers[tensor.buffer].appended


def is_dynamic_input(_: Model, plan: Plan, index: int) -> bool:
    return -1 in (plan.graph.tensors[index].declared_shape or ()) and index in plan.graph.inputs


def is_output_read_again(_: Model, plan: Plan, index: int) -> bool:
    graph = plan.graph
    if plan.number != 0 or index not in graph.outputs or index in graph.inputs:
        return False
    return any(index in (operator.inputs or ()) for operator in graph.operators)
