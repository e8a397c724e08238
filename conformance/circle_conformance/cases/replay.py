"""Each operator of a model as a case of its own, fed what the reference fed it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from circle_conformance.cases.reference import run_case
from circle_recipes.graph import Call, Case
from circle_ref.inner import ArithmeticSource, Event
from circle_ref.model import BlockwiseQuantization, Buffer, Model, Subgraph, Tensor, storage
from circle_ref.model.blockwise import with_unset_zero_points_removed
from circle_ref.model.graph import ABSENT, Shape
from circle_ref.model.types import Array

Constants = Mapping[tuple[int | None, int], Array]
"""Values by subgraph and tensor."""


def first_events(case: Case, arithmetic: ArithmeticSource) -> list[Event]:
    """The first run of each of the model's operators, inside subgraphs too."""
    events: dict[object, Event] = {}

    def note(event: Event) -> None:
        place = event.place
        if place.model.subgraphs is case.model.subgraphs:
            events.setdefault((place.subgraph, place.operator), event)

    run_case(case, arithmetic, note)
    return list(events.values())


def needs_its_model(event: Event) -> bool:
    """Whether the operator works on resources that other operators set up."""
    specs = [*(each.spec for each in event.inputs if each), *event.output_specs]
    return not event.output_specs or any(spec.type == "RESOURCE" for spec in specs)


def folded_constants(events: Sequence[Event]) -> Constants:
    """The tensors that follow from constants alone, such as dequantized weights. Runtimes take them for constants."""
    folded: dict[tuple[int | None, int], Array] = {}
    for event in events:
        if is_folded(event, folded):
            results = zip(event.operator.outputs or (), event.output_specs, event.outputs, strict=True)
            for index, spec, values in results:
                has_plain_layout = spec.is_quantized or not spec.is_encoded
                if has_plain_layout and not spec.tensor.is_variable:
                    folded[event.place.subgraph, index] = values
    return folded


def is_folded(event: Event, folded: Constants) -> bool:
    operands = zip(event.operator.inputs or (), event.inputs, strict=True)
    return not (needs_its_model(event) or event.choice.calls_subgraphs) and all(
        operand is None or operand.spec.is_constant or (event.place.subgraph, index) in folded
        for index, operand in operands
    )


def alone(event: Event, folded: Constants) -> Case:
    place, model, original = event.place, event.place.model, event.operator
    operands, results = original.inputs or (), original.outputs or ()
    source = model.subgraphs[place.subgraph or 0]
    calls_subgraphs = event.choice.calls_subgraphs
    copy = _Copy(model, source, list(model.buffers) if calls_subgraphs else [Buffer()])
    given: dict[int, Array] = {}
    for index, operand in zip(operands, event.inputs, strict=True):
        if operand and (place.subgraph, index) in folded:
            copy.constant(index, operand.values)
        elif operand and not (operand.spec.is_constant or operand.spec.tensor.is_variable):
            given[copy.tensor(index, operand.shape)] = operand.values
    inputs = tuple(ABSENT if index == ABSENT else copy.tensor(index) for index in operands)
    outputs = tuple(copy.tensor(index, values.shape) for index, values in zip(results, event.outputs, strict=True))
    intermediates = original.intermediates and tuple(map(copy.tensor, original.intermediates))
    operator = replace(original, inputs=inputs, outputs=outputs, intermediates=intermediates, debug_metadata_index=-1)
    graph = Subgraph(tuple(copy.tensors), (operator,), tuple(given), outputs, "main")
    lone = Model((graph, *(model.subgraphs[1:] if calls_subgraphs else ())), tuple(copy.buffers), path=model.path)
    id = f"{event.choice.kernel.operator}/subgraph{place.subgraph}_operator{place.operator}"
    return Case(id, lone, (Call(tuple(given.values())),))


class _Copy:
    """Tensors copied into a new subgraph, each once."""

    def __init__(self, model: Model, source: Subgraph, buffers: list[Buffer]) -> None:
        self.tensors: list[Tensor] = []
        self.buffers = buffers
        self._model, self._source = model, source
        self._indices: dict[int, int] = {}

    def constant(self, index: int, values: Array) -> None:
        self.tensor(index, values.shape, storage.encode(self._source.tensors[index].type, values))

    def tensor(self, index: int, shape: Shape | None = None, folded: bytes | None = None) -> int:
        """With a shape, the tensor is computed or given, and is declared with exactly that shape."""
        if index not in self._indices:
            tensor = self._with_its_scales(with_unset_zero_points_removed(self._source.tensors[index], self._source))
            data = self._model.data_of(tensor) if shape is None else folded
            tensor = tensor if shape is None else replace(tensor, shape=shape, shape_signature=None)
            self.buffers.append(Buffer(data))
            self._indices[index] = len(self.tensors)
            self.tensors.append(replace(tensor, buffer=len(self.buffers) - 1 if data else 0))
        return self._indices[index]

    def _with_its_scales(self, tensor: Tensor) -> Tensor:
        quantization = tensor.quantization
        if not (quantization and isinstance(details := quantization.details, BlockwiseQuantization)):
            return tensor
        zero_points = self.tensor(details.zero_points) if details.zero_points >= 0 else details.zero_points
        details = replace(details, scales=self.tensor(details.scales), zero_points=zero_points)
        return replace(tensor, quantization=replace(quantization, details=details))
