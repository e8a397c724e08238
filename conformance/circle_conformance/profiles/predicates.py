"""The named conditions that a model alone decides. A profile or a fault gives their names under `when`."""

import math
from collections.abc import Callable, Iterable
from itertools import dropwhile

from circle_conformance.profiles.multipliers import greatest_requantized
from circle_ref.inner import KernelChoice, TensorSpec
from circle_ref.model import Model, types
from circle_ref.model.graph import Shape

OperatorPredicate = Callable[[KernelChoice], bool]
TensorPredicate = Callable[[Model, int, int], bool]
"""Takes the numbers of a subgraph and of a tensor in it."""

OF_OPERATORS: dict[str, OperatorPredicate] = {}
OF_TENSORS: dict[str, TensorPredicate] = {}


def _of_operator(predicate: OperatorPredicate) -> OperatorPredicate:
    return OF_OPERATORS.setdefault(predicate.__name__, predicate)


def _of_tensor(predicate: TensorPredicate) -> TensorPredicate:
    return OF_TENSORS.setdefault(predicate.__name__, predicate)


def operands(choice: KernelChoice, *positions: int) -> list[TensorSpec]:
    """Those of the operands that are given; all of them if no position is named."""
    return [spec for at, (_, spec) in enumerate(choice.inputs) if spec and (at in positions or not positions)]


def tensors(choice: KernelChoice) -> list[TensorSpec]:
    return [*operands(choice), *choice.node.outputs]


def shapes(specs: Iterable[TensorSpec]) -> list[Shape]:
    """Those that the file states."""
    return [spec.tensor.shape for spec in specs if spec.tensor.shape is not None]


def has_several_scales(spec: TensorSpec) -> bool:
    return spec.is_quantized and spec.scales.size > 1


def _zero_points(spec: TensorSpec) -> frozenset[int]:
    quantization = spec.tensor.quantization
    return frozenset(quantization.zero_point if quantization and quantization.zero_point else (0,))


@_of_operator
def broadcasts(choice: KernelChoice) -> bool:
    """The operands differ in shape."""
    return len(set(shapes(operands(choice)))) > 1


@_of_operator
def has_equal_shapes(choice: KernelChoice) -> bool:
    """The operands have one shape, apart from leading axes of size 1."""
    return len({tuple(dropwhile(lambda size: size == 1, shape)) for shape in shapes(operands(choice))}) == 1


@_of_operator
def has_empty_tensor(choice: KernelChoice) -> bool:
    """An operand or a result has no elements."""
    return any(0 in shape for shape in shapes(tensors(choice)))


@_of_operator
def has_empty_output(choice: KernelChoice) -> bool:
    """A result has no elements."""
    return any(0 in shape for shape in shapes(choice.node.outputs))


@_of_operator
def has_dynamic_shape(choice: KernelChoice) -> bool:
    """An operand or a result has a dynamic dimension."""
    return any(-1 in (spec.tensor.declared_shape or ()) for spec in tensors(choice))


@_of_operator
def has_variables(choice: KernelChoice) -> bool:
    """An operand is a variable tensor."""
    return any(spec.tensor.is_variable for spec in operands(choice))


@_of_operator
def is_quantized(choice: KernelChoice) -> bool:
    """The first operand or the first result is quantized."""
    return any(spec.is_quantized for spec in (*operands(choice, 0), *choice.node.outputs[:1]))


@_of_operator
def is_hybrid(choice: KernelChoice) -> bool:
    """The first operand is float32 and the second is quantized."""
    return [spec.label for spec in operands(choice, 0)] == ["f32"] and any(s.is_quantized for s in operands(choice, 1))


@_of_operator
def is_blockwise(choice: KernelChoice) -> bool:
    """An operand or a result has a scale for each block."""
    return any(spec.is_blockwise for spec in tensors(choice))


@_of_operator
def has_per_channel_operand(choice: KernelChoice) -> bool:
    """An operand has several scales."""
    return any(map(has_several_scales, operands(choice)))


@_of_operator
def has_per_channel_output(choice: KernelChoice) -> bool:
    """A result has several scales."""
    return any(spec.scales.size > 1 for spec in choice.node.outputs)


@_of_operator
def scales_differ(choice: KernelChoice) -> bool:
    """The 8-bit and 16-bit operands and results do not all have the same scale and zero point."""
    specs = [spec for spec in tensors(choice) if spec.label in types.QUANTIZED]
    return len({(*spec.scales, _zero_points(spec)) for spec in specs}) > 1


@_of_operator
def has_other_probability_scale(choice: KernelChoice) -> bool:
    """The result's scale is not TFLite's 1/256, 1/32768 or 1/65536. ONE's quantizer writes such scales."""
    return any(spec.is_per_tensor and spec.scale not in (2**-8, 2**-15, 2**-16) for spec in choice.node.outputs)


@_of_operator
def multiplier_overflows(choice: KernelChoice) -> bool:
    """Some input makes a requantized value too large for int32, in which the multiplier's shift needs a spare bit."""
    return greatest_requantized(choice) >= 2**30


@_of_operator
def sum_multiplier_reaches_one(choice: KernelChoice) -> bool:
    """The multiplier from the common scale of a sum's two quantized operands to the output's is 1 or more."""
    specs = tensors(choice)
    if len(specs) != 3 or not all(spec.is_per_tensor for spec in specs):
        return False
    x, y, result = specs
    common = 2 * max(x.scale, y.scale)
    if choice.node.operator.name == "SQUARED_DIFFERENCE":
        return (common / 2**7) ** 2 >= result.scale
    is_sum = choice.node.operator.name in ("ADD", "SUB")
    return is_sum and common / 2 ** (15 if x.label == "qi16" else 20) >= result.scale


@_of_operator
def compares_from_scale_one(choice: KernelChoice) -> bool:
    """A comparison requantizes an operand whose scale is 1 or more."""
    labels = ("qi8", "qu8", "qi16") if choice.node.operator.name in ("EQUAL", "NOT_EQUAL") else ("qi8", "qu8")
    compares = [spec.label for spec in choice.node.outputs] == ["bool"]
    return compares and any(
        spec.label in labels and spec.is_per_tensor and spec.scale >= 1 for spec in operands(choice)
    )


@_of_operator
def has_scale_from_one_to_two(choice: KernelChoice) -> bool:
    """An operand's scale is at least 1 and below 2."""
    return any(spec.is_per_tensor and 1 <= spec.scale < 2 for spec in operands(choice))


@_of_operator
def has_int16_zero_point(choice: KernelChoice) -> bool:
    """An int16 operand or result has a zero point other than 0."""
    return any(spec.label == "qi16" and any(_zero_points(spec)) for spec in tensors(choice))


@_of_operator
def has_weight_zero_points(choice: KernelChoice) -> bool:
    """The second operand has a zero point other than 0."""
    return any(any(_zero_points(spec)) for spec in operands(choice, 1))


@_of_operator
def is_grouped(choice: KernelChoice) -> bool:
    """A CONV_2D filter reads only some of the input's channels."""
    is_convolution = choice.node.operator.name == "CONV_2D"
    return is_convolution and len({shape[-1:] for shape in shapes(operands(choice, 0, 1))}) > 1


@_of_operator
def is_lstm_variant(choice: KernelChoice) -> bool:
    """An LSTM lacks the input gate, or has peepholes, a projection or normalization."""
    return "LSTM" in choice.node.operator.name and (not operands(choice, 1) or bool(operands(choice, 10, 16, 21)))


@_of_operator
def has_several_table_rows(choice: KernelChoice) -> bool:
    """The tables of ROPE have more than one row."""
    is_rope = choice.node.operator.name == "ROPE"
    return is_rope and any(math.prod(shape[:-1]) > 1 for shape in shapes(operands(choice, 1, 2)))


@_of_operator
def has_several_sequences(choice: KernelChoice) -> bool:
    """The batch of a GRU is above 1."""
    is_gru = choice.node.operator.name == "GRU"
    return is_gru and any(math.prod(shape[1:-1]) > 1 for shape in shapes(operands(choice, 0)))


@_of_operator
def is_no_global_pool(choice: KernelChoice) -> bool:
    """The result is not [N, 1, 1, C] for an operand [N, H, W, C]."""
    x, *result = shapes([*operands(choice, 0), *choice.node.outputs]) or [()]
    return bool(result) and (len(x) != 4 or result[0] != (x[0], 1, 1, x[3]))


@_of_operator
def has_several_axes(choice: KernelChoice) -> bool:
    """The second operand has more than one element."""
    return any(math.prod(shape) > 1 for shape in shapes(operands(choice, 1)))


@_of_operator
def has_scalar_index(choice: KernelChoice) -> bool:
    """The second operand has no axes."""
    return () in shapes(operands(choice, 1))


@_of_operator
def has_short_bounds(choice: KernelChoice) -> bool:
    """The second operand has fewer elements than the first has axes."""
    x, *bounds = shapes(operands(choice, 0, 1)) or [()]
    return any(math.prod(shape) < len(x) for shape in bounds)


@_of_operator
def misstates_cast_types(choice: KernelChoice) -> bool:
    """CAST has options, and they name other types than its tensors have."""
    stated = [choice.node.options.get(name) for name in ("in_data_type", "out_data_type")]
    return choice.node.operator.options is not None and stated != [spec.type for spec in tensors(choice)]


@_of_tensor
def is_constant(model: Model, subgraph: int, index: int) -> bool:
    """The tensor is a constant."""
    graph = model.subgraphs[subgraph]
    tensor = graph.tensors[index]
    return model.data_of(tensor) is not None and not tensor.is_variable and index not in graph.inputs


@_of_tensor
def is_variable_output(model: Model, subgraph: int, index: int) -> bool:
    """The tensor is a variable and also an output."""
    graph = model.subgraphs[subgraph]
    return graph.tensors[index].is_variable and index in graph.outputs


@_of_tensor
def is_shared_view(model: Model, subgraph: int, index: int) -> bool:
    """The tensor is a reshaped one that is reshaped again, and also has another reader."""
    operators, views = model.subgraphs[subgraph].operators, ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
    readers = [each.name for each in operators if index in (each.inputs or ())]
    is_view = any(each.name in views and index in (each.outputs or ()) for each in operators)
    return is_view and len(readers) > 1 and any(name in views for name in readers)


@_of_tensor
def is_sparse(model: Model, subgraph: int, index: int) -> bool:
    """The tensor is stored in a sparse format."""
    return model.subgraphs[subgraph].tensors[index].sparsity is not None


@_of_tensor
def is_appended(model: Model, subgraph: int, index: int) -> bool:
    """The tensor's data is stored after the flatbuffer."""
    tensor = model.subgraphs[subgraph].tensors[index]
    return model.data_of(tensor) is not None and model.buffers[tensor.buffer].appended


@_of_tensor
def is_dynamic_input(model: Model, subgraph: int, index: int) -> bool:
    """The tensor is an input with a dynamic dimension."""
    graph = model.subgraphs[subgraph]
    return -1 in (graph.tensors[index].declared_shape or ()) and index in graph.inputs


@_of_tensor
def is_output_read_again(model: Model, subgraph: int, index: int) -> bool:
    """The tensor is an output of the model that an operator also reads."""
    graph = model.subgraphs[subgraph]
    if subgraph != 0 or index not in graph.outputs or index in graph.inputs:
        return False
    return any(index in (operator.inputs or ()) for operator in graph.operators)
