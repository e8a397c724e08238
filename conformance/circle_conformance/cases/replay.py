"""Each operator of a model, or a part of it, as a case of its own, fed what the reference fed it."""

from collections.abc import Iterator, Mapping, Sequence

from circle_conformance.cases.reference import Reference, run_case
from circle_recipes.graph import Call, Case
from circle_ref import CircleError
from circle_ref.inner import ArithmeticSource, Event, Progress, definition_name
from circle_ref.model import Model
from circle_ref.model.parts import Part, model_of
from circle_ref.model.types import Array

_RESOURCES = "it works on resources, so it cannot run alone"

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
    place, results = event.place, event.operator.outputs or ()
    given: dict[int, Array] = {}
    constants: dict[int, Array] = {}
    for index, operand in zip(event.operator.inputs or (), event.inputs, strict=True):
        if operand and (place.subgraph, index) in folded:
            constants[index] = operand.values
        elif operand and not (operand.spec.is_constant or operand.spec.tensor.is_variable):
            given[index] = operand.values
    part = Part((place.operator or 0,), tuple(given), results)
    values = given | dict(zip(results, event.outputs, strict=True))
    return case_of(place.model, place.subgraph or 0, part, values, constants)


def case_of(
    model: Model, subgraph: int, part: Part, values: Mapping[int, Array], constants: Mapping[int, Array] | None = None
) -> Case:
    """A part of a model with its inputs. Each tensor in `values` is declared with exactly its shape there."""
    first, last = part.operators[0], part.operators[-1]
    operator = definition_name(model.subgraphs[subgraph].operators[first]) if first == last else "GRAPH"
    id = f"{operator}/subgraph{subgraph}_operator{first}" + f"_to_{last}" * (first != last)
    lone = model_of(model, subgraph, part, {index: each.shape for index, each in values.items()}, constants)
    return Case(id, lone, (Call(tuple(values[index] for index in part.inputs)),))


def layers(case: Case, arithmetic: ArithmeticSource) -> Iterator[tuple[Event, Reference | str]]:
    """In the order in which they run, each operator with its case, or the reason why it has none."""
    events = first_events(case, arithmetic)
    folded = folded_constants(events)
    with Progress("operators", len(events)) as progress:
        for event in events:
            progress.advance()
            try:
                layer = _RESOURCES if needs_its_model(event) else Reference(alone(event, folded), arithmetic)
            except CircleError as error:
                layer = f"it cannot run alone: {error.message}"
            yield event, layer
